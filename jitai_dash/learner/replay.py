"""The probabilities that the study file's learner would have logged, decision by decision."""

from dataclasses import dataclass, replace

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, is_missing
from jitai_dash.core.features import feature_values
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.log import Log
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.model import term_rows
from jitai_dash.learner.protocol import Learner
from jitai_dash.learner.settings import settings_for
from jitai_dash.learner.training import Training, has_chance, model_of, rewarded
from jitai_dash.learner.updates import known_spans

EFFORT = 1_000_000_000
"""An actor-critic passes over all earlier rows at each update, so this affords it every
decision of a log of up to about 30,000 rows."""


@dataclass(frozen=True, eq=False)
class Course:
    """The decisions that a learner made, each learner's together, and what it knew at each."""

    learner: Learner
    training: Training
    decisions: Ints
    """Rows of the log."""
    starts: Ints
    stops: Ints
    g: Floats

    @classmethod
    def of(cls, training: Training, settings: LearnerSettings, decisions: Ints) -> "Course":
        log, training = training.log, training.in_study_order()
        if settings.pooling == "study":
            decisions = decisions[log.study_places(decisions)]
        values = feature_values(log, settings.policy_features, decisions)
        g = term_rows(training.model.policy, values, len(decisions))
        spans = known_spans(training, settings, decisions)
        return cls(LEARNERS[settings.kind](settings), training, decisions, *spans, g)

    def take(self, places: Ints | slice) -> "Course":
        """Some of the decisions."""
        own = {name: getattr(self, name)[places] for name in ("decisions", "starts", "stops")}
        return replace(self, g=self.g[:, places], **own)

    def replayed(self, effort: int | None = None) -> Floats:
        return self.learner.replay(self.training, (self.starts, self.stops), self.g, effort)


def deployed_course(log: Log, rows: Ints | None = None) -> Course | None:
    """The decisions of the study file's learner, or those among `rows`. None if it made none.

    It is taken to have seen each outcome on schedule, whatever the analysts later excluded.
    """
    if log.excluded.any():  # History features pass over excluded rows.
        log = replace(log, excluded=np.zeros(len(log), dtype=bool))
    settings = settings_for(log.spec)
    log = rewarded(log, settings)
    decided = log.available & ~_repeated(log) & complete(log, settings.policy_features)
    taught = decided & complete(log, settings.reward_features) & has_chance(log, settings)
    taught &= (log.action >= 0) & ~np.isnan(log.outcome)
    wanted = np.flatnonzero(decided & ~log.fallback)
    wanted = wanted if rows is None else np.intersect1d(wanted, rows)
    if len(wanted) == 0:
        return None
    known = taught if settings.scale == "standard" and taught.any() else decided
    model = model_of(log, settings, np.flatnonzero(known))
    return Course.of(Training.of(log, settings, model, np.flatnonzero(taught)), settings, wanted)


def replay(log: Log, rows: Ints | None = None) -> Floats:
    """Rows by actions; NaN where the learner made no decision, or it was not replayed.

    Without `rows`, a learner that is slow to replay may skip some decisions.
    """
    expected = np.full((len(log), len(log.spec.design.actions)), np.nan)
    if course := deployed_course(log, rows):
        expected[course.decisions] = course.replayed(EFFORT if rows is None else None)
        if log.spec.learner.scheduled and log.time is not None:
            expected[np.isnan(log.time)] = np.nan
    return expected


def complete(log: Log, features: tuple[str, ...]) -> Bools:
    """The rows that have every one of some features."""
    found = np.ones(len(log), dtype=bool)
    for column in feature_values(log, features, slice(None)).values():
        found &= ~is_missing(column)
    return found


def _repeated(log: Log) -> Bools:
    """Rows that share a key were one decision. The first stands for it."""
    key = log.decision if log.numbered or log.time is None else log.time
    same = (key[1:] == key[:-1]) & (np.diff(log.participant.codes) == 0)
    repeated: Bools = log.conflicting & np.append(False, same)[: len(log)]
    return repeated
