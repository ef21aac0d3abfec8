"""The check that the logged probabilities are those of the learner that the trial deployed."""

from collections.abc import Iterator

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.log import Log, per_log
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial


@per_log
def replayed(log: Log) -> Floats:
    """Rows by actions: what the deployed learner should have logged; NaN where not replayed.

    A long learner is only sampled, so the stretch before its first miss is filled in.
    """
    from jitai_dash.learner.replay import replay

    expected = replay(log)
    pooled = log.spec.learner.pooling == "study"
    order = log.study_order if pooled else np.arange(len(log))
    miss = _miss(log, expected)[order]
    done = np.flatnonzero(~np.isnan(miss))
    misses = np.flatnonzero(miss[done] > log.spec.monitoring.probability_tolerance)
    learners = log.participant.codes[order[done[misses]]] * (not pooled)
    firsts = misses[np.unique(learners, return_index=True)[1]]
    stretches = [order[done[i - 1] + 1 : done[i]] for i in firsts if i > 0]
    skipped = np.concatenate([order[:0], *stretches])
    if log.available[skipped].any():
        expected[skipped] = replay(log, skipped)[skipped]
    return expected


def _miss(log: Log, expected: Floats) -> Floats:
    """How far each row's probabilities are from those expected; NaN where unknown."""
    miss = np.fmax.reduce(np.abs(expected - log.probabilities), axis=1)
    return np.where(log.valid_probability & ~log.conflicting, miss, np.nan)


def policy_mismatch(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    if not log.spec.learner.deployed:
        raise CannotCheck("not_deployed")
    if not log.has_probabilities:
        raise CannotCheck("no_probabilities")
    expected = replayed(log)
    miss = _miss(log, expected)
    if np.isnan(miss).all():
        raise CannotCheck("not_replayed")
    differs = miss > trial.thresholds.probability_tolerance
    groups: list[tuple[int | None, Ints]] = list(trial.by_participant(np.flatnonzero(differs)))
    if log.spec.learner.pooling == "study" and len(groups) > max(1, len(log.participants) / 2):
        groups = [(None, log.study_order[differs[log.study_order]])]
    excuses = _excuses(trial) if groups else {}
    for participant, own in groups:
        first = own[0]
        excuse = next((why for why, after in excuses.items() if after[first]), None)
        should, logged = expected[first], log.probabilities[first]
        k = 1 if len(logged) == 2 else np.nanargmax(np.abs(should - logged))
        facts = {"decision": log.decision[first], "replayed": should[k], "logged": logged[k]}
        yield Signal(
            participant,
            own,
            {**facts, "excuse": excuse},
            severity="watch" if excuse else None,
            # Once a learner has seen another history, every later decision differs too.
            marks={} if excuse else None,
            who=trial.people(own[:1]) if participant is None else None,
        )


def _excuses(trial: Trial) -> dict[str, Bools]:
    """For each way that the learner's history may differ from the log: the rows that follow it."""
    log = trial.log
    awaited = trial.available & np.isnan(log.outcome) & ~trial.due
    excuses = {
        "late_outcome": _after(trial, log.outcome_changed & log.available),
        "awaited_outcome": _after(trial, awaited),
        "conflict": _after(trial, log.conflicting),
    }
    if trial.withdrawals and log.spec.learner.pooling == "study":
        excuses["withdrawal"] = np.ones(len(log), dtype=bool)
    return excuses


def _after(trial: Trial, events: Bools) -> Bools:
    """The rows that a learner decided after one of the events."""
    log, place = trial.log, np.arange(len(trial.log), dtype=np.float64)
    if log.spec.learner.pooling == "participant":
        return place > trial.spread(trial.each(np.fmin, np.where(events, place, np.inf)))
    place[log.study_order] = place.copy()
    return np.asarray(place > place[events].min(initial=np.inf))
