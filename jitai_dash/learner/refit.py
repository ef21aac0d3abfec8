"""A learner fitted to a log."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.days import study_days
from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import SELECTION, TUNING, LearnerSettings
from jitai_dash.core.log import Log, per_log
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.protocol import Fit, Learner
from jitai_dash.learner.settings import KINDS
from jitai_dash.learner.training import Training, select, selected


@dataclass(frozen=True)
class TreatmentChance:
    """The probability of any treatment, over the logged contexts."""

    mean: float
    low: float | None
    """The 5th percentile; None where only the actions are known."""
    high: float | None
    prompts_per_day: float | None
    """For one participant; None where the log has neither days nor decisions_per_day."""


@dataclass(frozen=True, eq=False)
class Refit:
    """Each participant's learner, or the pooled one, at the end of its rows."""

    training: Training
    settings: LearnerSettings
    log: Log
    """The study's own. That of the training rows has the reward as its outcome."""

    @classmethod
    def of(cls, training: Training, settings: LearnerSettings, log: Log) -> "Refit":
        """Calls the learner deployed only if no row that it learned from is left out."""
        if settings.deployed and (~log.trusted & selected(log, settings)).any():
            settings = settings.without("deployed")
        return cls(training, settings, log)

    @property
    def learner(self) -> Learner:
        return LEARNERS[self.settings.kind](self.settings)

    @cached_property
    def fit(self) -> Fit:
        return self.learner.fit(self.training)

    def changed(self, **settings: Any) -> "Refit":
        """The same rows, under settings that change neither them nor their terms."""
        return replace(
            self, settings=self.settings.model_copy(update=settings | {"deployed": False})
        )

    @cached_property
    def chances(self) -> Floats:
        """Rows by actions: what each learner's final policy would do in its logged contexts."""
        return self.fit.probabilities(self.training.g, self.training.bounds, self.settings.limits)

    @cached_property
    def treatment(self) -> TreatmentChance:
        return self.chance(self.chances[:, 0], self.chances[:, 0])

    def chance(self, untreated: Floats, known: Floats | None) -> TreatmentChance:
        """Sums up each row's chance of no treatment. Only those `known` give the percentiles."""
        self.training.require_rows()
        mean, low, high = 1 - float(untreated.mean()), None, None
        if known is not None:
            treated, tail = 1 - known, (len(known) - 1) // 20
            treated.sort()  # Several times as fast as np.quantile's partition.
            low, high = float(treated[tail]), float(treated[-1 - tail])
        rows = LearnerSettings(**self.settings.model_dump(include=SELECTION))
        rate = _available_a_day(self.training.log, rows)
        return TreatmentChance(mean, low, high, rate and rate * mean)

    def require_kind(self, kind: str, what: str) -> None:
        """Refuses what only another kind of learner has."""
        if self.settings.kind != kind:
            raise SpecError(
                f"Only the {KINDS[kind]} has {what}, and this learner is the "
                f"{KINDS[self.settings.kind]}. Choose the other kind of learner."
            )

    def only_learner(self) -> int:
        """The index of the one learner that has rows. Refuses if there are several."""
        self.training.require_rows()
        learned = np.flatnonzero(self.training.sizes)
        if len(learned) > 1:
            raise SpecError(
                f"Each of {len(learned):,} participants has a policy of their own. Choose one "
                "participant, or pool the study."
            )
        return int(learned[0])


def recent_refits(log: Log) -> Callable[[LearnerSettings], Refit]:
    """A function from settings to a refit. It keeps just two, as each is as large as the log."""
    training = lru_cache(2)(lambda settings: select(log, settings))
    return lru_cache(2)(lambda at: Refit.of(training(at.without(*TUNING)), at, log))


@per_log
def _available_a_day(log: Log, settings: LearnerSettings) -> float | None:
    """A participant's available decisions a day, counting those that no analysis can use."""
    keep = selected(log, settings) & ~log.excluded
    days = study_days(log)
    if days is None or np.isnan(days[keep]).all():
        planned = log.spec.design.decisions_per_day
        return planned and planned * float(log.available[keep].mean())
    keep &= ~np.isnan(days)
    changes = (np.diff(days[keep]) != 0) | (np.diff(log.participant.codes[keep]) != 0)
    return int(log.available[keep].sum()) / (1 + int(changes.sum()))
