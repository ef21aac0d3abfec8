"""Checks that outcomes and contexts look like live measurements."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from jitai_dash.core.arrays import Bools, Categories, Floats, Ints, is_missing
from jitai_dash.core.features import BUILT_IN
from jitai_dash.core.text import fold
from jitai_dash.monitoring.runs import ENOUGH_RUNS, RunLengths, chance_of_run, changes
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial, per_statuses

_LOW_CODES = (-(2**31), -99999, -32768, -9999, -1024, -999, -888, -777, -99, -88, -77, -9)
_HIGH_CODES = (99, 888, 999, 9999, 32767, 65535, 99999, 999999, 2**31 - 1, 2**32 - 1)
SENTINELS = np.array([*_LOW_CODES, *_HIGH_CODES], dtype=np.float64)
_MOSTLY = 2 / 3
_FEW_BLANKS = 10


def constant_outcome(trial: Trial) -> Iterator[Signal]:
    if len(trial.log.participants) < 2:
        raise CannotCheck("few_participants")
    if _is_constant(trial):
        yield Signal(marks={})


def _is_constant(trial: Trial) -> bool:
    """Whether the outcome differs between participants, and for days has not within any."""
    runs = _outcome_runs(trial)
    if not runs.first.all():
        return False
    long = np.flatnonzero(runs.length >= trial.thresholds.flat_run)
    lasting = [run for run in long.tolist() if trial.lasts(runs.rows_of(run), 2)]
    return len(set(runs.value[lasting])) > 1


@per_statuses
def _outcome_runs(trial: Trial) -> RunLengths:
    log = trial.log
    rows = np.flatnonzero(trial.present(trial.trusted) & ~np.isnan(log.outcome))
    if len(rows) == 0:
        raise CannotCheck("no_outcomes")
    return RunLengths.of(log, rows, log.outcome[rows])


def flat_outcome(trial: Trial) -> Iterator[Signal]:
    log, thresholds = trial.log, trial.thresholds
    runs = _outcome_runs(trial)
    if log.spec.design.outcome_type == "binary" or np.all((runs.value == 0) | (runs.value == 1)):
        raise CannotCheck("binary_outcome")
    if _is_constant(trial):
        raise CannotCheck("constant_outcome")
    # An outcome that is measured once a day repeats on all of that day's rows.
    repeats = max(runs.usual(runs.completed, 0.5), 1)
    long = np.flatnonzero(runs.length >= max(thresholds.flat_run, 3 * repeats))
    if len(long) == 0:
        return
    same, earlier = runs.history(long)
    chance = chance_of_run(runs.length[long] / repeats, same / repeats, earlier / repeats)
    flat = (chance < thresholds.run_chance) & (same <= _MOSTLY * earlier)
    if log.spec.design.outcome_type == "continuous":
        flat |= _flat_from_the_start(runs, long, repeats, thresholds.run_chance)
    found = defaultdict(list)
    for run, count, of in zip(long[flat], same[flat], earlier[flat], strict=True):
        found[int(runs.participant[run])].append((run, count, of))
    for participant, own in found.items():
        run, count, of = max(own, key=lambda each: runs.length[each[0]])
        facts = {"value": runs.value[run], "length": runs.length[run], "same": count}
        facts |= {"earlier": of or None, "runs": len(own) if len(own) > 1 else None}
        yield Signal(participant, np.concatenate([runs.rows_of(each[0]) for each in own]), facts)


def _flat_from_the_start(runs: RunLengths, long: Ints, repeats: int, alpha: float) -> Bools:
    """A tracker that was never worn leaves no history, so the others' frequency stands in."""
    flat = np.zeros(len(long), dtype=bool)
    for value in np.unique(runs.value[long[runs.first[long]]]):
        these = runs.first[long] & (runs.value[long] == value)
        rest = len(runs.rows) - runs.length[long[these]].sum()
        same = runs.length[runs.value == value].sum() - (len(runs.rows) - rest)
        if same < 0.05 * rest:
            length = runs.length[long[these]] / repeats
            flat[these] = chance_of_run(length, same / repeats, rest / repeats) < alpha
    return flat


def outcome_out_of_range(trial: Trial) -> Iterator[Signal]:
    outcome, allowed = trial.log.outcome, trial.thresholds.outcome_range
    if not (known := trial.trusted & ~np.isnan(outcome)).any():
        raise CannotCheck("no_outcomes")
    codes = _sentinels(outcome[known])
    faulty = np.isin(outcome, codes)
    if allowed:
        faulty |= (outcome < allowed[0]) | (outcome > allowed[1])
    for participant, rows in trial.by_participant(np.flatnonzero(faulty & trial.trusted)):
        values = np.unique(outcome[rows])
        facts = {"values": tuple(values[:3].tolist())}
        if allowed and not np.isin(values, codes).all():
            yield Signal(participant, rows, {**facts, "low": allowed[0], "high": allowed[1]})
        else:
            yield Signal(participant, rows, facts, "missing_code")


def _sentinels(values: Floats) -> Floats:
    """The usual codes for "no reading" that lie well apart from the real values."""
    suspect = np.isin(values, SENTINELS)
    real = values[~suspect]
    if not suspect.any() or len(real) < 20:
        return SENTINELS[:0]
    low, high = real.min(), real.max()
    apart = (low - (high - low) / 2 > SENTINELS) | (high + (high - low) < SENTINELS)
    return np.asarray(SENTINELS[apart | ((SENTINELS < 0) & (low >= 0))])


def stuck_context(trial: Trial) -> Iterator[Signal]:
    found = [each for name in _context_columns(trial) for each in _stuck_column(trial, name)]
    return _at_source(trial, found)


def missing_context(trial: Trial) -> Iterator[Signal]:
    return _at_source(trial, list(_blank_columns(trial)))


def _at_source(trial: Trial, signals: list[Signal]) -> Iterator[Signal]:
    """Less those that repeat, for a derived column, the fault of a column that it is made from."""
    defined = {fold(name): fold(str(how)) for name, how in trial.log.spec.derive.items()}
    found = defaultdict(list)
    for each in signals:
        found[each.participant].append(each)

    def repeats(derived: Signal, source: Signal) -> bool:
        own, theirs = (np.arange(0) if s.rows is None else s.rows for s in (derived, source))
        reads = source is not derived and fold(source.part) in defined.get(fold(derived.part), "")
        return reads and bool(np.isin(own, theirs).all())

    return (s for s in signals if not any(repeats(s, other) for other in found[s.participant]))


def _blank_columns(trial: Trial) -> Iterator[Signal]:
    available = trial.present(trial.available)
    decisions = trial.count(available)
    for name in _context_columns(trial):
        blank = available & trial.settled(name) & is_missing(trial.log.column(name))
        lacking = trial.count(blank) >= np.maximum(decisions / 2, _FEW_BLANKS)
        # A column that varied and then went blank is a frozen context.
        for frozen in _stuck_column(trial, name):
            lacking[frozen.participant] &= "blank" not in frozen.facts

        def facts(rows: Ints, name: str = name) -> dict[str, object]:
            return {"column": name, "decisions": decisions[trial.people(rows)].sum()}

        rows = np.flatnonzero(blank)
        yield from trial.gathered(rows[lacking[trial.log.participant.codes[rows]]], facts, name)


def _context_columns(trial: Trial) -> list[str]:
    names = [name for name in trial.context if name not in BUILT_IN]
    if not names:
        raise CannotCheck("no_context")
    return names


@per_statuses
def _stuck_column(trial: Trial, name: str) -> list[Signal]:
    log, column = trial.log, trial.log.column(name)
    thresholds, blank = trial.thresholds, is_missing(column)
    rows = np.flatnonzero(trial.present(trial.settled(name)) & (log.available | ~blank))
    values = column.codes if isinstance(column, Categories) else column
    # A quick screen: a run that is long enough holds two neighbours among these rows.
    spaced = rows[:: thresholds.context_run // 2]
    if changes(np.where(blank[spaced], np.inf, values[spaced])).all():
        return []
    runs = RunLengths.of(log, rows, np.where(blank, np.inf, values)[rows])
    if runs.length.max(initial=0) < thresholds.context_run or runs.completed.sum() < ENOUGH_RUNS:
        return []
    usual = runs.usual(runs.completed)
    needed = max(thresholds.context_run, thresholds.stuck_multiple * usual)
    long = np.flatnonzero((runs.length >= needed) & ~runs.first)
    long = long[chance_of_run(runs.length[long], *runs.history(long)) < thresholds.run_chance]
    signals = {}
    for run in long.tolist():
        value, participant = runs.value[run], int(runs.participant[run])
        facts = {"column": name, "blank" if np.isinf(value) else "same": runs.length[run]}
        if np.isfinite(value) and not isinstance(column, Categories):
            facts["value"] = value
        rows = runs.rows_of(run)
        signals[participant] = Signal(participant, rows, {**facts, "usual": usual}, part=name)
    return list(signals.values())
