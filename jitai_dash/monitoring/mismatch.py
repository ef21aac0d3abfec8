"""The check that the logged probabilities are those of the learner that the trial deployed."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import pairwise

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.spec import Spec
from jitai_dash.learner.curves import sample_places
from jitai_dash.learner.diagnosis import Cause, Diagnoser, Diagnosis
from jitai_dash.learner.replay import deployed_course, replay
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial

_POINTS = 1000
_NO_EXCUSE = ("doubled_update", "lost_prior", "reset")
"""The causes that no late or missing outcome could imitate."""


@dataclass(frozen=True)
class Divergence:
    """Where one learner's log leaves its replay."""

    learner: str | None
    """Its participant; None for a pooled one."""
    participant: str
    """Whose decision it starts at."""
    decision: int
    time: datetime | None
    """Where a cause fits, the first decision under it; otherwise the first that differs."""
    differing: int
    largest: float
    cause: Cause | None
    searched: bool
    """False if so many learners differ that no cause was looked for in this one."""


@dataclass(frozen=True)
class ReplayedPoint:
    decision: int
    time: float
    """Unix seconds; NaN where unknown."""
    logged: float
    replayed: float
    differs: bool


@dataclass(frozen=True)
class ReplayAudit(Result):
    """The deployed learner's probabilities, replayed from the log, against those it logged."""

    participant: str | None
    replayed: int
    differing: int
    largest: float
    tolerance: float
    divergences: tuple[Divergence, ...]
    """The earliest first."""
    points: tuple[ReplayedPoint, ...] = field(metadata=INTERNAL)
    """A sample of the decisions that agree, and one of those that differ."""
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [asdict(divergence) for divergence in self.divergences]


@per_log
def replayed(log: Log) -> Floats:
    """Rows by actions: what the deployed learner should have logged; NaN where not replayed.

    A long learner is only sampled, so the stretch before its first miss is filled in.
    """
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
    miss = np.full(len(log), np.nan)
    for should, logged in zip(expected.T, log.probabilities.T, strict=True):
        np.fmax(miss, np.abs(should - logged), out=miss)
    return np.where(log.valid_probability & ~log.conflicting, miss, np.nan)


@per_log
def _diagnoses(log: Log) -> dict[int | None, Diagnosis | None]:
    """For each learner that differs and was looked into, by participant's code: what fits."""
    miss, tolerance = _miss(log, replayed(log)), log.spec.monitoring.probability_tolerance
    course, diagnoser = deployed_course(log), Diagnoser(log.probabilities, miss, tolerance)
    if course is None:
        return {}
    if log.spec.learner.pooling == "study":
        return {None: diagnoser.diagnose(course)}
    found: dict[int | None, Diagnosis | None] = {}
    codes, differs = log.participant.codes[course.decisions], miss[course.decisions] > tolerance
    for first, last in pairwise(run_bounds(codes).tolist()):
        if differs[first:last].any() and not diagnoser.exhausted:
            found[int(codes[first])] = diagnoser.diagnose(course.take(slice(first, last)))
    return found


def _compared(log: Log, rows: Ints) -> tuple[Floats, Floats]:
    """The replayed and logged chance of treatment or, with more actions, of the one most apart."""
    should, logged = replayed(log)[rows], log.probabilities[rows]
    k = 1 if should.shape[1] == 2 else np.nanargmax(np.abs(should - logged), axis=1)
    return should[np.arange(len(rows)), k], logged[np.arange(len(rows)), k]


def _when(trial: Trial, row: int) -> datetime | None:
    return None if trial.log.time is None else trial.moment(trial.log.time[row])


def replay_audit(trial: Trial, participant: str | None = None) -> ReplayAudit:
    log, tolerance = trial.log, trial.thresholds.probability_tolerance
    if not log.spec.learner.deployed:
        raise NotEstimable(
            "not_deployed",
            "The study file does not say that the trial ran its learner, so there is nothing to "
            "replay. Describe the trial's learner there, and mark it as deployed.",
        )
    own = slice(0, len(log)) if participant is None else log.rows_of(participant)
    miss = _miss(log, replayed(log)) if len(log) else np.zeros(0)
    rows = np.flatnonzero(~np.isnan(miss[own])) + own.start
    if len(rows) == 0:
        raise NotEstimable("too_few_rows", "No decision with a logged probability can be replayed.")
    wrong, right = rows[miss[rows] > tolerance], rows[miss[rows] <= tolerance]
    shown = np.concatenate([part[sample_places(len(part), _POINTS)] for part in (right, wrong)])
    should, logged = _compared(log, shown)
    times = np.full(len(shown), np.nan) if log.time is None else log.time[shown]
    columns = [log.decision[shown], times, logged, should, miss[shown] > tolerance]
    points = map(ReplayedPoint, *(np.asarray(part).tolist() for part in columns))
    groups: list[tuple[int | None, Ints]] = list(trial.by_participant(wrong))
    if log.spec.learner.pooling == "study" and groups:
        groups = [(None, wrong[log.study_places(wrong)])]
    divergences = []
    for code, differing in groups:
        found = _diagnoses(log).get(code)
        row = found.row if found else int(differing[0])
        divergences.append(
            Divergence(
                learner=None if code is None else log.participants[code],
                participant=log.participants[log.participant.codes[row]],
                decision=int(log.decision[row]),
                time=_when(trial, row),
                differing=len(differing),
                largest=float(miss[differing].max()),
                cause=found.cause if found else None,
                searched=code in _diagnoses(log),
            )
        )
    divergences.sort(key=lambda one: (one.time.timestamp() if one.time else 0, one.decision))
    return ReplayAudit(
        participant=participant,
        replayed=len(rows),
        differing=len(wrong),
        largest=float(miss[rows].max()),
        tolerance=tolerance,
        divergences=tuple(divergences),
        points=tuple(points),
        spec=log.spec,
    )


def policy_mismatch(trial: Trial) -> Iterator[Signal]:
    log, pooled = trial.log, trial.log.spec.learner.pooling == "study"
    if not log.spec.learner.deployed:
        raise CannotCheck("not_deployed")
    if not log.has_probabilities:
        raise CannotCheck("no_probabilities")
    if log.spec.learner.scheduled and log.time is None:
        raise CannotCheck("no_times")
    miss = _miss(log, replayed(log))
    if np.isnan(miss).all():
        raise CannotCheck("not_replayed")
    differs = miss > trial.thresholds.probability_tolerance
    groups: list[tuple[int | None, Ints]] = list(trial.by_participant(np.flatnonzero(differs)))
    if pooled and len(groups) > max(1, len(log.participants) / 2):
        groups = [(None, log.study_order[differs[log.study_order]])]
    excuses = _excuses(trial) if groups else {}
    for participant, own in groups:
        first, found = own[0], _diagnoses(log).get(None if pooled else participant)
        excuse = next((why for why, after in excuses.items() if after[first]), None)
        excuse = None if found and found.cause in _NO_EXCUSE else excuse
        (should,), (logged,) = _compared(log, own[:1])
        facts = {
            "decision": log.decision[first],
            "replayed": should,
            "logged": logged,
            "excuse": excuse,
            "cause": found and found.cause,
            "since": _when(trial, found.row if found else first),
        }
        yield Signal(
            participant,
            own,
            facts,
            severity="watch" if excuse else None,
            # Once a learner has seen another history, every later decision differs too.
            marks={} if excuse else None,
            who=_in_turn(log.participant.codes[own]) if participant is None else None,
        )


def _in_turn(codes: Ints) -> Ints:
    """Each participant once, in the order in which they first occur."""
    return np.asarray(codes[np.sort(np.unique(codes, return_index=True)[1])])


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
