"""Checks that the policy goes on learning: no freeze, no fallback, and no resting on a limit."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.calibration import only_taken
from jitai_dash.core.log import Log
from jitai_dash.monitoring.randomisation import limited
from jitai_dash.monitoring.runs import ENOUGH_RUNS, RunLengths, chance_of_run
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial

_EQUAL = 1e-12
_RECENT_RUNS = 8
_REST = 12


def fallback_policy(trial: Trial) -> Iterator[Signal]:
    if trial.log.policy is None:
        raise CannotCheck("no_policy_ids")
    if not trial.log.spec.design.fallback_policies:
        raise CannotCheck("no_fallbacks")
    return trial.signals(trial.available & trial.log.fallback)


def stuck_policy(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    # Decisions by a fallback are a finding of their own.
    own = trial.available & ~log.fallback
    signals: dict[int | None, Signal] = {}
    reasons: list[str] = []
    for look in (_stuck_ids, _stuck_probabilities):
        try:
            for signal in look(trial, own):
                if signal.severity is None or signal.participant not in signals:
                    signals[signal.participant] = signal
        except CannotCheck as reason:
            reasons += reason.args
    if len(reasons) == 2:
        raise CannotCheck(*reasons)
    return iter(signals.values())


def _stuck_ids(trial: Trial, own: Bools) -> Iterator[Signal]:
    policy, thresholds = trial.log.policy, trial.thresholds
    if policy is None:
        raise CannotCheck("no_policy_ids")
    rows = np.flatnonzero(own & (policy.codes >= 0))
    runs = RunLengths.of(trial.log, rows, policy.codes[rows].astype(np.float64))
    # An id that only switches between two values names a policy, and not its version.
    if np.count_nonzero(runs.completed) < ENOUGH_RUNS or len(policy[rows].present()) < 3:
        raise CannotCheck("ids_static")
    usual = runs.usual(runs.completed)
    # An opening run may be a warm-up, or a whole arm that never learns.
    opening = max(usual, runs.usual(runs.first & ~runs.ongoing), runs.usual(runs.first, 0.9))
    later = _multiple(trial, runs, runs.completed) * usual
    needed = np.where(runs.first, thresholds.stuck_multiple * opening, later)
    stuck = (runs.length > needed) & (runs.length >= thresholds.policy_id_run)
    for run in np.flatnonzero(stuck).tolist():
        yield _freeze(runs, run, what="policy_id", usual=usual)


def _stuck_probabilities(trial: Trial, own: Bools) -> Iterator[Signal]:
    log, thresholds = trial.log, trial.thresholds
    rows, chances = _varying_chances(trial, own)
    step = _steps(log, rows, chances)
    runs = RunLengths.of(log, rows, chances[:, 0], step > _EQUAL)
    on_limit = np.logical_or(*_on_limits(trial, chances))
    free = ~np.logical_or.reduceat(on_limit, runs.start)
    if np.count_nonzero(runs.completed) < ENOUGH_RUNS:
        raise CannotCheck("probability_static")
    among = runs.completed & free
    among = among if np.count_nonzero(among) >= ENOUGH_RUNS else runs.completed
    usual, unit = runs.usual(among), _rounding_unit(chances)
    # Rounding can hide an update, so a rounded probability's schedule is not to be trusted.
    multiple = thresholds.stuck_multiple if unit > 1e-4 else _multiple(trial, runs, among)
    needed = max(thresholds.stuck_run, multiple * usual)
    long = np.flatnonzero((runs.length >= needed) & free & ~runs.first)
    if len(long) == 0:
        return
    same, earlier = runs.history(long)
    # A policy of a few contexts returns to the same values, and may rightly stay on one.
    habit = (same > 0) & (chance_of_run(runs.length[long], same, earlier) > thresholds.run_chance)
    for run in long[~habit]:
        if not _is_resting(runs, run, step, unit):
            value = None if len(log.spec.design.actions) > 2 else runs.value[run]
            yield _freeze(runs, run, what="probability", usual=usual, value=value)


def _multiple(trial: Trial, runs: RunLengths, among: Bools) -> float:
    """How many usual runs long a freeze must be: fewer where updates keep to a schedule."""
    regular = runs.usual(among) <= 1.5 * runs.usual(among, 0.5)
    return trial.thresholds.scheduled_multiple if regular else trial.thresholds.stuck_multiple


def _freeze(runs: RunLengths, run: int, **facts: object) -> Signal:
    ongoing = runs.ongoing[run]
    return Signal(
        int(runs.participant[run]),
        runs.rows_of(run),
        {**facts, "ongoing" if ongoing else "ended": runs.length[run]},
        severity=None if ongoing else "watch",
    )


def _steps(log: Log, rows: Ints, chances: Floats) -> Floats:
    """How far the probabilities moved since they were last logged."""
    if not only_taken(log):
        return np.append(0, reduce(np.maximum, (np.abs(np.diff(each)) for each in chances.T)))
    step, action = np.zeros(len(rows)), log.action[rows]
    for k in range(len(log.spec.design.actions)):
        taken = np.flatnonzero(action == k)
        same_person = np.diff(log.participant.codes[rows[taken]]) == 0
        step[taken[1:]] = np.abs(np.diff(chances[taken, 0])) * same_person
    return step


def _rounding_unit(chances: Floats) -> float:
    """The last decimal place to which the probabilities were logged, if it is a coarse one."""
    for unit in (0.1, 0.05, 0.01, 0.001, 0.0001):
        some = chances[:: max(1, len(chances) // 1000)] / unit
        if np.mean(np.abs(some - np.rint(some)) < 1e-6) > 0.99:
            return unit
    return 0.0


def _is_resting(runs: RunLengths, run: int, step: Floats, unit: float) -> bool:
    """A learner that creeps by a unit of rounding at a time can rest on one value for long."""
    recent = np.arange(max(run - _RECENT_RUNS, 0), run)
    recent = recent[runs.participant[recent] == runs.participant[run]]
    creeps = np.median(step[runs.start[recent + 1]]) < 2.5 * unit
    return bool(creeps and runs.length[run] <= _REST * runs.length[recent].mean())


def pinned_at_limit(trial: Trial) -> Iterator[Signal]:
    log, window = trial.log, trial.thresholds.pinned_decisions
    rows, chances = _varying_chances(trial, trial.available)
    bounds = np.searchsorted(rows, log.bounds)
    people = np.flatnonzero(np.diff(bounds) >= window)
    if len(people) == 0:
        raise CannotCheck("few_decisions")
    last = bounds[people + 1, None] - np.arange(1, window + 1)
    low, high = (
        on[last].mean(axis=1) >= trial.thresholds.pinned_share for on in _on_limits(trial, chances)
    )
    pinned = low | high
    if log.spec.design.limits is None:
        # With no limits declared, an arm with a fixed probability only looks like one.
        spans = [f.reduceat(chances[:, 0], bounds[people]) for f in (np.maximum, np.minimum)]
        pinned &= np.subtract(*spans) > _EQUAL
    if count := int(pinned.sum()):
        upper = int((pinned & high).sum())
        facts: dict[str, float] = {"pinned": count, "upper": upper, "lower": count - upper}
        facts |= {"share": trial.thresholds.pinned_share, "window": window}
        yield Signal(facts=facts, who=people[pinned], marks={"participants": count})


def _varying_chances(trial: Trial, among: Bools) -> tuple[Ints, Floats]:
    rows = np.flatnonzero(among & trial.randomised)
    chances = limited(trial.log)[rows]
    if len(rows) == 0 or np.ptp(chances, axis=0).max() <= _EQUAL:
        raise CannotCheck("probability_static")
    return rows, chances


def _on_limits(trial: Trial, chances: Floats) -> tuple[Bools, Bools]:
    """Which rows are on the lower limit, and on the upper. The extremes stand in for limits."""
    low, high = trial.log.spec.design.limits or (chances.min(), chances.max())
    near = trial.thresholds.probability_tolerance + _EQUAL
    return chances.min(axis=1) <= low + near, chances.max(axis=1) >= high - near
