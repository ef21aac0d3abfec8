"""What a study can be asked about the policy. Every method takes changes to the learner."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Unpack

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import columns_of
from jitai_dash.core.learner import LearnerSettings, Limits
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names
from jitai_dash.core.work import Progress
from jitai_dash.learner import wording
from jitai_dash.learner.actor_critic.exported import export_policy
from jitai_dash.learner.actor_critic.intervals import with_intervals
from jitai_dash.learner.actor_critic.penalty import (
    Floor,
    PenaltyPath,
    penalty_for_floor,
    penalty_path,
)
from jitai_dash.learner.actor_critic.surface import Surface, objective_surface
from jitai_dash.learner.curves import Curves, policy_curves
from jitai_dash.learner.gain import Gain, blocks, estimate_gain
from jitai_dash.learner.history import (
    History,
    Propensities,
    logged_history,
    policy_history,
    propensities,
)
from jitai_dash.learner.nulls import RESAMPLES, NullTest, Question, null_test
from jitai_dash.learner.refit import Policies, Refit
from jitai_dash.learner.rerun import Outline, Rerun, outline, rerun
from jitai_dash.learner.settings import Changes, settings_for
from jitai_dash.learner.training import select
from jitai_dash.study.base import StudyBase


class PolicyAnalyses(StudyBase):
    def policy(
        self,
        *,
        intervals: bool = False,
        level: float = 0.95,
        progress: Progress | None = None,
        **changes: Unpack[Changes],
    ) -> Policies:
        """Each learner's critic μ and policy θ at the end of the log."""
        at = settings_for(self.spec, **changes)
        policies = self._cached(("policy", at), lambda: Policies.of(self._refit(at)))
        if not intervals:
            return policies
        return self._cached(
            ("policy intervals", at, level),
            lambda: with_intervals(policies, self._refit(at).training, level, progress),
        )

    def policy_summary(self, **changes: Unpack[Changes]) -> str:
        """What the policy does, in plain words."""
        shape = self._outline(settings_for(self.spec, **changes))
        return wording.summary(shape, self.policy_curves(**changes), self.spec.design)

    def policy_columns(self, **changes: Unpack[Changes]) -> Names:
        """The columns that the policy depends on."""
        return columns_of(settings_for(self.spec, **changes).policy_features, self.log.columns)

    def policy_curves(
        self, columns: Sequence[str] | None = None, **changes: Unpack[Changes]
    ) -> Curves:
        """The probability of treatment along each column of the policy, or along `columns`."""
        at, along = settings_for(self.spec, **changes), tuple(columns or ())
        return self._cached(("curves", at, along), lambda: policy_curves(self._refit(at), along))

    def policy_history(self, **changes: Unpack[Changes]) -> History:
        """θ and μ as the decisions came in."""
        at = settings_for(self.spec, **changes)
        return self._cached(("policy history", at), lambda: policy_history(self._refit(at)))

    def logged_parameters(self, participant: str | None = None) -> History | None:
        """The deployed policy's own parameters, if the trial logged them."""
        logged, actions = self.snapshot.parameters, self.spec.design.actions
        if logged is None:
            return None
        return self._cached(
            ("logged parameters", participant), lambda: logged_history(logged, actions, participant)
        )

    def propensities(self, participant: str | None = None) -> Propensities:
        """How the logged probabilities were spread, decision by decision."""
        return self._cached(
            ("propensities", participant), lambda: propensities(self.log, participant)
        )

    def what_if(self, **changes: Unpack[Changes]) -> Rerun:
        """The policy under other settings, beside the current one and the logged probabilities."""
        at, current = settings_for(self.spec, **changes), None
        with suppress(JitaiError):
            current = self._outline(settings_for(self.spec))
        return self._cached(
            ("what if", at),
            lambda: rerun(
                self._refit(at), self.policy(**changes), self._outline(at), current, self.revision
            ),
        )

    def policy_gain(self, *, level: float = 0.95, **changes: Unpack[Changes]) -> Gain:
        """How the mean outcome would have changed, had this policy run instead."""
        return self._gain(settings_for(self.spec, **changes), level)

    def penalty_path(
        self, *, level: float = 0.95, progress: Progress | None = None, **changes: Unpack[Changes]
    ) -> PenaltyPath:
        """θ, the range of probabilities and the gain, at penalties around this one."""
        at = settings_for(self.spec, **changes)
        return self._cached(
            ("penalty path", at, level),
            lambda: penalty_path(self._refit(at), lambda each: self._gain(each, level), progress),
        )

    def penalty_for_floor(
        self, floor: Limits, *, progress: Progress | None = None, **changes: Unpack[Changes]
    ) -> Floor:
        """The smallest penalty that keeps the probability within `floor` in 95% of contexts."""
        at, (lower, upper) = settings_for(self.spec, **changes), floor
        return self._cached(
            ("floor", at.without("penalty", "limits", "deployed"), lower, upper),
            lambda: penalty_for_floor(self._refit(at).training, at, (lower, upper), progress),
        )

    def policy_test(
        self,
        question: Question,
        *,
        feature: str | None = None,
        resamples: int = RESAMPLES,
        seed: int = 0,
        progress: Progress | None = None,
        **changes: Unpack[Changes],
    ) -> NullTest:
        """ "learning": has it learned anything? "personalisation": is that real?"""
        at = settings_for(self.spec, **changes)
        return self._cached(
            ("null test", at, question, feature, resamples, seed),
            lambda: null_test(self._refit(at), question, feature, resamples, seed, progress),
        )

    def objective_surface(
        self, across: str | None = None, up: str | None = None, **changes: Unpack[Changes]
    ) -> Surface:
        """One learner's objective over two parameters; by default, the first two."""
        at = settings_for(self.spec, **changes)
        return self._cached(
            ("surface", at, across, up), lambda: objective_surface(self._refit(at), across, up)
        )

    def export_policy(self, **changes: Unpack[Changes]) -> dict[str, Any]:
        """One learner's policy, for `json.dump` and `ActorCritic.from_policy`."""
        return export_policy(
            self._refit(settings_for(self.spec, **changes)), self.name, self.revision
        )

    def _outline(self, at: LearnerSettings) -> Outline:
        return self._cached(("outline", at), lambda: outline(self._refit(at)))

    def _gain(self, at: LearnerSettings, level: float) -> Gain:
        made = self._latest.blocks
        return self._cached(
            ("gain", at, level),
            lambda: estimate_gain(made(at.without("penalty", "limits", "deployed")), at, level),
        )

    def _refit(self, at: LearnerSettings) -> Refit:
        self.require_unblinded()
        return self._latest.refit(at)

    @cached_property
    def _latest(self) -> "_Latest":
        return _Latest(self.log)


class _Latest:
    """Steps that hold arrays as long as the log, so that only the latest few are kept."""

    def __init__(self, log: Log) -> None:
        training = lru_cache(2)(lambda at: select(log, at))
        self.refit = lru_cache(2)(
            lambda at: Refit.of(training(at.without("penalty", "limits", "deployed")), at)
        )
        self.blocks = lru_cache(1)(lambda at: blocks(training(at), at))
