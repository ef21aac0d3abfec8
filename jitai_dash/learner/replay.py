"""The probabilities that the study file's learner would have logged, decision by decision."""

from dataclasses import replace

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, is_missing
from jitai_dash.core.features import feature_values
from jitai_dash.core.log import Log
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.model import term_rows
from jitai_dash.learner.settings import settings_for
from jitai_dash.learner.training import Training, model_of

EFFORT = 1_000_000_000
"""An actor-critic passes over all earlier rows at each decision, so this affords it every
decision of a log of up to about 30,000 rows."""


def replay(log: Log, rows: Ints | None = None) -> Floats:
    """Rows by actions; NaN where the learner made no decision, or it was not replayed.

    The learner is taken to have seen each outcome before its next decision, whatever the analysts
    later excluded. Without `rows`, a learner that is slow to replay may skip some decisions.
    """
    if log.excluded.any():  # History features pass over excluded rows.
        log = replace(log, excluded=np.zeros(len(log), dtype=bool))
    settings = settings_for(log.spec)
    expected = np.full((len(log), len(log.spec.design.actions)), np.nan)
    seen = log.available & ~_repeated(log)
    decided = seen & _complete(log, settings.policy_features)
    taught = decided & _complete(log, settings.reward_features)
    taught &= (log.action >= 0) & ~np.isnan(log.outcome)
    decisions = np.flatnonzero(decided)
    if len(decisions) == 0:
        return expected

    known = np.flatnonzero(taught) if settings.scale == "standard" and taught.any() else decisions
    model = model_of(log, settings, known)
    training = Training.of(log, settings, model, np.flatnonzero(taught)).in_study_order()
    if settings.pooling == "study":
        decisions = decisions[log.study_places(decisions)]
        learner = np.zeros(len(decisions), dtype=np.int64)
    else:
        learner = log.participant.codes[decisions].astype(np.int64)
    starts = training.bounds[learner]
    stops: Ints = np.cumsum(taught[decisions]) - taught[decisions]
    wanted = ~log.fallback[decisions] & (rows is None or np.isin(decisions, rows))
    decisions, spans = decisions[wanted], (starts[wanted], stops[wanted])
    if len(decisions):
        values = feature_values(log, settings.policy_features, decisions)
        g = term_rows(model.policy, values, len(decisions))
        deployed = LEARNERS[settings.kind](settings)
        expected[decisions] = deployed.replay(training, spans, g, EFFORT if rows is None else None)
    return expected


def _complete(log: Log, features: tuple[str, ...]) -> Bools:
    complete = np.ones(len(log), dtype=bool)
    for column in feature_values(log, features, slice(None)).values():
        complete &= ~is_missing(column)
    return complete


def _repeated(log: Log) -> Bools:
    """Rows that share a key were one decision. The first stands for it."""
    key = log.decision if log.numbered or log.time is None else log.time
    same = (key[1:] == key[:-1]) & (np.diff(log.participant.codes) == 0)
    repeated: Bools = log.conflicting & np.append(False, same)[: len(log)]
    return repeated
