"""What a study can be asked about the policy."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.learner import LearnerSettings, Limits, Pooling, Scaling
from jitai_dash.core.work import Progress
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
from jitai_dash.learner.gain import Gain, estimate_gain
from jitai_dash.learner.history import PolicyHistory, logged_history, policy_history
from jitai_dash.learner.nulls import RESAMPLES, NullTest, Question, null_test
from jitai_dash.learner.policies import Policies, final_policies
from jitai_dash.learner.propensities import Propensities, propensities
from jitai_dash.learner.refit import Refit, recent_refits, treatment_chance
from jitai_dash.learner.rerun import Rerun, rerun
from jitai_dash.learner.settings import settings_for
from jitai_dash.study.base import StudyBase

T = TypeVar("T")


class PolicyAnalyses(StudyBase):
    def policy(
        self,
        *,
        intervals: bool = False,
        level: float = 0.95,
        progress: Progress | None = None,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> Policies:
        """Fits the learner to the log, and gives each learner's critic μ and policy θ.

        Args:
            intervals: Add intervals for θ and the advantage.
            level: The confidence level.
            progress: Told (done, total). Raising from it cancels the work.
            penalty: λ. A larger one keeps the policy nearer to equal chances. Here and below,
                None keeps what the study file says.
            policy_features: What the chance of treatment may depend on; `[]` for nothing.
            reward_features: What the critic may use; `[]` for nothing.
            scale: "standard", "none", or a `centre` and `sd` by column.
            pooling: "participant" for a learner each, or "study" for one.
            limits: The lowest and highest probability; (0, 1) lifts the design's.
            participant: Fit only this participant's own learner.
            participants: Use only their rows.
            until: The last date that counts, in the study's time zone.
            until_decision: The last decision number that counts.

        Example:
            >>> study.policy(pooling="study", intervals=True).to_frame()
        """
        if intervals:
            return self._of_refit(locals(), with_intervals, level, progress=progress)
        return self._of_refit(locals(), final_policies)

    def policy_summary(
        self,
        *,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> str:
        """Says what the policy does, in plain words.

        Args:
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> print(study.policy_summary())
        """
        curves = self._of_refit(locals(), policy_curves, ())
        return str(import_module("jitai_dash.views.policy").summary(curves))

    def policy_curves(
        self,
        columns: Sequence[str] | None = None,
        *,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> Curves:
        """Gives the probability of treatment along each column, beside the logged one.

        Args:
            columns: By default, those that the policy depends on.
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_curves(["stress"]).to_frame()
        """
        return self._of_refit(locals(), policy_curves, tuple(columns or ()))

    def policy_history(
        self,
        *,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> PolicyHistory:
        """Gives θ and μ as the decisions came in.

        Args:
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_history(pooling="study").to_frame()
        """
        return self._of_refit(locals(), policy_history)

    def logged_parameters(self, participant: str | None = None) -> PolicyHistory | None:
        """Gives the parameters that the trial's own learner logged, or None if it logged none.

        Args:
            participant: Only theirs.

        Example:
            >>> study.logged_parameters()
        """
        logged, actions = self.snapshot.parameters, self.spec.design.actions
        if logged is None:
            return None
        return self._cached(
            (logged_history, participant), lambda: logged_history(logged, actions, participant)
        )

    def propensities(self, participant: str | None = None) -> Propensities:
        """Gives percentiles of the logged probabilities at each decision number.

        Args:
            participant: Only theirs.

        Example:
            >>> study.propensities().to_frame()
        """
        return self._cached(
            (propensities, participant), lambda: propensities(self.log, participant)
        )

    def what_if(
        self,
        *,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> Rerun:
        """Refits the policy under other settings, beside the current one and the log.

        Args:
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.what_if(penalty=0.02, limits=(0.1, 0.9))
        """
        current = None
        with suppress(JitaiError):
            current = self._of_refit({}, treatment_chance)
        return self._of_refit(locals(), rerun, current, self.revision)

    def policy_gain(
        self,
        *,
        level: float = 0.95,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> Gain:
        """Estimates how the mean outcome would have changed, had this policy run instead.

        Args:
            level: The confidence level.
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_gain(pooling="study", penalty=0.02)
        """
        return self._of_refit(locals(), estimate_gain, level)

    def penalty_path(
        self,
        *,
        level: float = 0.95,
        progress: Progress | None = None,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> PenaltyPath:
        """Gives θ, the range of probabilities and the gain, at nine penalties around this one.

        Args:
            level: The confidence level.
            progress: Told (done, total). Raising from it cancels the work.
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.penalty_path(pooling="study").to_frame()
        """
        return self._of_refit(locals(), penalty_path, level, progress=progress)

    def penalty_for_floor(
        self,
        floor: Limits,
        *,
        progress: Progress | None = None,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> Floor:
        """Finds the smallest penalty that keeps the probability in a range in 95% of contexts.

        Args:
            floor: The lowest and highest probability.
            progress: Told (done, total). Raising from it cancels the work.
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.penalty_for_floor((0.2, 0.8)).penalty
        """
        return self._of_refit(locals(), penalty_for_floor, tuple(floor), progress=progress)

    def policy_test(
        self,
        question: Question,
        *,
        feature: str | None = None,
        resamples: int = RESAMPLES,
        seed: int = 0,
        progress: Progress | None = None,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> NullTest:
        """Tests whether the policy is more than noise.

        Args:
            question: "learning" for any effect, or "personalisation" for one that varies.
            feature: Test the personalisation by this column alone.
            resamples: How many times the trial is rerun under the null.
            seed: The same seed gives the same result.
            progress: Told (done, total). Raising from it cancels the work.
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_test("personalisation", feature="stress", resamples=99).p_value
        """
        asked = question, feature, resamples, seed
        return self._of_refit(locals(), null_test, *asked, progress=progress)

    def objective_surface(
        self,
        across: str | None = None,
        up: str | None = None,
        *,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> Surface:
        """Gives one learner's objective over two of its parameters.

        Args:
            across: A term of the policy; by default the first.
            up: Another; by default the next.
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.objective_surface("intercept", "stress", pooling="study")
        """
        return self._of_refit(locals(), objective_surface, across, up)

    def export_policy(
        self,
        *,
        penalty: float | None = None,
        policy_features: Sequence[str] | None = None,
        reward_features: Sequence[str] | None = None,
        scale: Scaling | None = None,
        pooling: Pooling | None = None,
        limits: Sequence[float] | None = None,
        participant: str | None = None,
        participants: Sequence[str] | None = None,
        until: date | str | None = None,
        until_decision: int | None = None,
    ) -> dict[str, Any]:
        """Gives one learner's policy, for `json.dump` and `ActorCritic.from_policy`.

        Args:
            penalty, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.export_policy(pooling="study")["theta"]
        """
        return self._of_refit(locals(), export_policy, self.name, self.revision).model_dump(
            mode="json"
        )

    def _of_refit(
        self, keywords: Mapping[str, Any], analysis: Callable[..., T], *args: Hashable, **how: Any
    ) -> T:
        """Analyses the refit that a method's keywords ask for. `how` does not change the result."""
        at = settings_for(self.spec, keywords)
        return self._cached((analysis, at, args), lambda: analysis(self._refits(at), *args, **how))

    @cached_property
    def _refits(self) -> Callable[[LearnerSettings], Refit]:
        return recent_refits(self.log)
