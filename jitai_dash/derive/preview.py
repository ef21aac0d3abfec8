"""What a definition would give on a study's rows, before it is saved."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Bools, Categories, Column, Ints, is_missing
from jitai_dash.core.days import local_time
from jitai_dash.core.definitions import PARTICIPANTS, Window
from jitai_dash.core.errors import SpecError
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.other_tables import Timing
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold, natural_key
from jitai_dash.derive import sources
from jitai_dash.derive.columns import DerivedColumns
from jitai_dash.derive.formulas import parse
from jitai_dash.derive.timing import described

Cell: TypeAlias = float | str | None
ValueKind: TypeAlias = Literal["yes_no", "number", "text"]

PENDING = "pending"
_BINS = 30
_LEVELS = 12
_LISTED = 6
_OFFERED = 200


@dataclass(frozen=True)
class Bin:
    """The decisions with one value, or with a number from `low` up to `high`."""

    decisions: int
    level: str = ""
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class WorkedRow:
    participant: str
    decision: int
    time: str
    inputs: dict[str, tuple[Cell, ...]]
    """For each column that it reads, the first of the values that went in."""
    more: int
    """How many more there are in its window."""
    value: Cell


@dataclass(frozen=True)
class ColumnPreview(Result):
    """Over the decisions that are neither excluded nor in conflict."""

    column: str
    kind: ValueKind
    decisions: int
    pending: int
    missing: int
    bins: tuple[Bin, ...]
    worked: tuple[WorkedRow, ...]
    lies: Literal["before", "after", "unknown"]
    why: Names
    too_late: int
    """The decisions at which a column that lies before is not yet known."""
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [vars(each) for each in self.bins]


@per_log
def engine(log: Log) -> DerivedColumns:
    """Gives any column of a log, and its timing, whether or not the study derives any."""
    return log.derived if isinstance(log.derived, DerivedColumns) else DerivedColumns(log, {})


def names_in(log: Log, table: str | None = None) -> Names:
    """The columns that a definition can read, in the log or in another table. New ones first."""
    spec = log.spec
    if table:
        found, own = engine(log).tables.get(table), spec.tables.get(table)
        keys = {fold(each) for each in ((own.time, own.day) if own else ()) if each}
        return tuple(sorted(found.columns if found else (), key=lambda name: fold(name) in keys))
    clocks = ["day"] * (log.time is not None and log.column_name("day") is None)
    names = dict.fromkeys([*reversed(spec.derive), *log.columns, *clocks])
    return tuple(name for name in names if name != spec.columns.participant)


def values_of(log: Log, name: str) -> tuple[ValueKind, Names]:
    """What kind of values a column has and, for text, which."""
    column = engine(log).column(name)
    levels = column.present() if isinstance(column, Categories) else ()
    return _kind(column), tuple(sorted(levels, key=natural_key)[:_OFFERED])


def users_of(spec: Spec, name: str) -> Names:
    """The derived columns that read a column, directly or through others."""
    found = [name]
    for used in found:
        found += [
            other
            for other in spec.derive
            if other not in found and fold(used) in map(fold, sources.reads(spec, other))
        ]
    return tuple(found[1:])


def preview_column(log: Log, name: str, definition: str | Window) -> ColumnPreview:
    """Works a column out as if the study file defined it so. Nothing is stored."""
    derived = base = engine(log)
    taken = (*base.log.columns, *log.spec.participants.columns)
    if fold(name) in map(fold, taken):
        raise SpecError(f'The study has a column "{name}" already. Choose another name.')
    if log.spec.derive.get(name) != definition:
        spec = log.spec.model_copy(update={"derive": {**log.spec.derive, name: definition}})
        derived = DerivedColumns(replace(base.log, spec=spec), base.tables)
    column, pending, timing = derived.column(name), derived.pending(name), derived.timing(name)
    return _summary(derived, name, definition, column, pending, timing)


def preview_rule(log: Log, formula: str) -> ColumnPreview:
    """The rows that a rule for rows would keep, as a column of yes and no."""
    derived = engine(log)
    kept = derived.condition(formula, sources.KEEP).astype(np.float64)
    return _summary(derived, "kept", formula, kept, np.zeros(len(log), bool), Timing("before"))


def _summary(
    derived: DerivedColumns,
    name: str,
    definition: str | Window,
    column: Column,
    pending: Bools,
    timing: Timing,
) -> ColumnPreview:
    missing = is_missing(column) & derived.log.trusted & ~pending
    known = np.flatnonzero(derived.log.trusted & ~pending & ~missing)
    rows = sorted(
        {*_examples(column, known), *np.flatnonzero(missing)[:1], *np.flatnonzero(pending)[:1]}
    )
    return ColumnPreview(
        column=name,
        kind=_kind(column),
        decisions=int(derived.log.trusted.sum()),
        pending=int(pending.sum()),
        missing=int(missing.sum()),
        bins=_bins(column[known]),
        worked=tuple(_worked(derived, definition, column, pending, int(row)) for row in rows),
        lies=timing.lies,
        why=timing.chain or (_unknown(derived, name) if timing.lies == "unknown" else ()),
        too_late=0 if timing.too_late is None else int(timing.too_late.sum()),
        spec=derived.spec,
    )


def _kind(column: Column) -> ValueKind:
    if isinstance(column, Categories):
        return "text"
    known = column[~np.isnan(column)]
    return "yes_no" if len(known) and ((known == 0) | (known == 1)).all() else "number"


def _examples(column: Column, known: Ints) -> Ints:
    """Rows from the lowest value to the highest, so that each answer of a rule has one."""
    if not len(known):
        return known
    values = (column.codes if isinstance(column, Categories) else column)[known]
    wanted = np.quantile(values, [0, 1 / 3, 2 / 3, 1], method="nearest")
    found = [np.flatnonzero(values == each) for each in wanted]
    return known[[rows[len(rows) * place // 4] for place, rows in enumerate(found)]]


def _bins(column: Column) -> tuple[Bin, ...]:
    if isinstance(column, Categories):
        counts = np.bincount(column.codes, minlength=len(column.levels))
        order = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
        rest = int(counts[order[_LEVELS:]].sum())
        common = (Bin(int(counts[code]), column.levels[code]) for code in order[:_LEVELS])
        return (*common, *[Bin(rest, "(all others)")] * bool(rest))
    if not len(column):
        return ()
    if _kind(column) == "yes_no":
        return Bin(int((column == 1).sum()), "yes"), Bin(int((column == 0).sum()), "no")
    low, high = column.min(), column.max()
    if (column % 1 == 0).all() and max(-low, high) < 1e12:  # each bin gets as many whole numbers
        width = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(low - 0.5, high + width, width)
    else:
        margin = max(abs(low), 1) / 2 * np.isclose(low, high, atol=0)
        edges = np.linspace(low - margin, high + margin, _BINS + 1)
    counts = np.histogram(column, edges)[0]
    return tuple(
        Bin(int(count), "", float(start), float(end))
        for count, start, end in zip(counts, edges, edges[1:], strict=False)
    )


def _worked(
    derived: DerivedColumns, definition: str | Window, column: Column, pending: Bools, row: int
) -> WorkedRow:
    log, here, more = derived.log, np.array([row]), 0
    if isinstance(definition, str):
        names = parse(definition, "").columns
        inputs = {name: _cells(derived, name, derived.column(name)[here]) for name in names}
        inputs |= {name: (PENDING,) for name in names if derived.pending(name)[row]}
    elif definition.table == PARTICIPANTS or definition.table not in (None, *derived.tables):
        inputs = {}
    else:
        name, inside = definition.column, derived.inside(definition, row)
        inputs = {name: _cells(derived, name, inside[:_LISTED])}
        more = max(len(inside) - _LISTED, 0)
    return WorkedRow(
        log.participants[log.participant.codes[row]],
        int(log.decision[row]),
        "" if log.time is None else _clock(derived, log.time[row]),
        inputs,
        more,
        PENDING if pending[row] else _cells(derived, "", column[here])[0],
    )


def _cells(derived: DerivedColumns, name: str, column: Column) -> tuple[Cell, ...]:
    if isinstance(column, Categories):
        return tuple(column.levels[code] if code >= 0 else None for code in column.codes)
    if (time := derived.spec.columns.time) and fold(name) in ("time", fold(time)):
        return tuple(_clock(derived, each) or None for each in column)
    return tuple(None if np.isnan(each) else float(each) for each in column)


def _clock(derived: DerivedColumns, seconds: float) -> str:
    zone = derived.spec.design.time_zone
    return "" if np.isnan(seconds) else f"{local_time(seconds, zone):%Y-%m-%d %H:%M}"


def _unknown(derived: DerivedColumns, name: str) -> Names:
    """Each step to what leaves a column's timing open."""
    own = sources.derived_name(derived.spec, name)
    if own is None:
        return (f'"{name}" is not among the columns known before the decision',)
    reads = sources.reads(derived.spec, own)
    if cause := next((each for each in reads if derived.timing(each).lies == "unknown"), None):
        return (f'"{own}" is worked out from "{cause}"', *_unknown(derived, cause))
    window = derived.spec.derive[own]
    if isinstance(window, str):
        return ()
    baseline = window.table == PARTICIPANTS
    why = "is not listed as baseline" if baseline else "may be from later on the decision's day"
    return (f'"{own}" is {described(window)}, which {why}',)
