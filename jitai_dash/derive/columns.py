"""The derived columns of one log, each worked out when it is first used."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, cached_property, reduce

import duckdb
import numpy as np
import pyarrow as pa

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Categories, Column, Floats, Ints
from jitai_dash.core.days import local_clock, local_dates, study_days
from jitai_dash.core.definitions import PARTICIPANTS, Axis, Window
from jitai_dash.core.errors import InputError, JitaiError, SpecError, suggest
from jitai_dash.core.log import Log
from jitai_dash.core.other_tables import OtherTable, Timing
from jitai_dash.core.section import Names
from jitai_dash.core.text import counted, fold
from jitai_dash.derive import sources
from jitai_dash.derive.formulas import Formula, FormulaError, parse
from jitai_dash.derive.timing import Timings, check_before
from jitai_dash.derive.windows import Series, at_rows, ends_after, summarise

AXES: tuple[Axis, ...] = ("time", "day", "decision")


@dataclass(frozen=True, eq=False)
class Values:
    column: Column
    pending: Bools
    """The rows that wait for data. They are missing, as is all that uses them."""


class DerivedColumns:
    """It is the `Derived` of a log. `log` itself has only what was logged."""

    def __init__(self, log: Log, tables: Mapping[str, OtherTable]) -> None:
        self.log, self.spec, self.tables = log, log.spec, tables
        self.names = (*sources.in_order(self.spec), *self.spec.participants.columns)
        self.values, self.series = cache(self._values), cache(self._series)
        self.timings = Timings(self.spec, log.participant.codes, log.bounds, self.axis)

    def column(self, name: str) -> Column:
        return self.values(name).column

    def pending(self, name: str) -> Bools:
        return self.values(name).pending & self.log.trusted

    def timing(self, name: str) -> Timing:
        return self.timings.of(name)

    def overlaps(self, name: str) -> bool:
        return self.timings.overlaps(name)

    @cached_property
    def before(self) -> Names:
        named = self.spec.columns
        roles = {named.available, named.probability, named.time, named.policy}
        return tuple(name for name in self.names if name not in roles and self._lies_before(name))

    def _lies_before(self, name: str) -> bool:
        try:
            return self.timing(name).lies == "before"
        except JitaiError:  # which its use will say
            return False

    def condition(self, formula: str, where: str) -> Bools:
        parsed = parse(formula, where)
        check_before(self.timings, parsed.columns, where)
        found = self._formula(parsed, where).column
        if isinstance(found, Categories):
            raise FormulaError(f"{where} must be true or false, such as 'day > 1', and gives text.")
        met: Bools = np.abs(found) > 0
        for late in (self.timing(name).too_late for name in parsed.columns):
            met &= True if late is None else ~late
        return met

    def axis(self, axis: Axis) -> Floats:
        """Each row's time, day in study, or decision."""
        role = self.spec.columns.day
        if axis == "day" and role and sources.derived_name(self.spec, role):
            found: Column | None = self.column(role)
        elif axis == "decision":
            found = self.log.decision.astype(np.float64)
        else:
            found = study_days(self.log) if axis == "day" else self.log.time
        if not isinstance(found, np.ndarray):
            if len(self.log):
                needs = "a time column" if axis == "time" else "a day or a time column"
                raise SpecError(f"The log needs {needs} for that. Give a column that role.")
            return np.zeros(0)
        return found

    def _values(self, name: str) -> Values:
        size = len(self.log)
        if own := sources.derived_name(self.spec, name):
            where, definition = sources.place_of(own), self.spec.derive[own]
            if isinstance(definition, str):
                return self._formula(parse(definition, where), where)
            return self._named(where, definition)
        if fold(name) in map(fold, self.spec.participants.columns):
            return self._named(
                "[participants]", Window.model_validate({"table": PARTICIPANTS, "value": name})
            )
        role = next((axis for axis in AXES if axis == fold(name)), None)
        if role and fold(name) not in map(fold, self.log.columns):
            return Values(self.axis(role), np.zeros(size, dtype=bool))
        if self.log.column_name(name) is None:
            if not size or fold(name) in map(fold, self._awaited):
                return Values(np.full(size, np.nan), np.ones(size, dtype=bool))
            hint = suggest(name, [*self.log.columns, *self.names])
            raise SpecError(f'There is no column "{name}". {hint}')
        return Values(self._logged(name), np.zeros(size, dtype=bool))

    def _logged(self, name: str) -> Column:
        """An action of 0 and 1 is that, however it is spelled."""
        action, log = self.spec.columns.action or "", self.log
        if fold(name) == fold(action) and self.spec.design.actions == ("0", "1"):
            return np.where(log.action < 0, np.nan, log.action)
        return log.column(name)

    @cached_property
    def _awaited(self) -> Names:
        """The outcomes, which may come later in a file of their own."""
        named = self.spec.columns
        outcomes = (named.outcome_name, *named.secondary_outcomes)
        inputs = sources.logged_inputs(self.spec, outcomes)
        spare = {*self.log.columns, *self.names} - {*inputs, *outcomes}
        return tuple(name for name in inputs if not get_close_matches(name, spare, cutoff=0.8))

    def _named(self, where: str, window: Window) -> Values:
        try:
            found = self._window(window)
        except JitaiError as error:
            raise _placed(where, error) from None
        known = np.where(found.pending | ~self.log.trusted, -1, np.arange(len(self.log)))
        return replace(found, column=at_rows(found.column, known))

    def _window(self, window: Window) -> Values:
        log, size = self.log, len(self.log)
        table = self.tables.get(window.table or "")
        if window.table and table is None:
            return Values(np.full(size, np.nan), np.ones(size, dtype=bool))
        if table and window.table == PARTICIPANTS:
            row = np.full(len(table.participant.levels) + 1, -1)
            row[table.participant.codes] = np.arange(len(table))
            row = row[self._owners(table)][log.participant.codes]
            return Values(at_rows(table.column(window.column), row), row < 0)
        read, summary = self._read(window), window.summary
        if isinstance(read.column, Categories) and summary in ("sum", "mean", "min", "max"):
            raise SpecError(f'"{window.column}" is text, so it has no {summary}.')
        at, series, first, last = self._ranges(window)
        if summary == "value" and (last - first > 1).any():
            raise SpecError(f"Some {window.axis}s have several rows. Use first, last or mean.")
        pending = np.isnan(at)
        if not table or not (self.spec.tables[table.name].complete or summary == "value"):
            # The rest of the log's last day may still come.
            end = at + window.extent[1] + (window.axis == "day" and not table)
            pending |= ends_after(end, series.newest[log.participant.codes])
        if read.pending.any():
            waiting = np.append(0, np.cumsum(read.pending[series.rows]))
            pending |= waiting[last] > waiting[first]
        return Values(summarise(read.column[series.rows], first, last, summary), pending)

    def inside(self, window: Window, row: int) -> Column:
        """The values in one decision's window."""
        _, series, first, last = self._ranges(window)
        return self._read(window).column[series.rows][first[row] : last[row]]

    def _read(self, window: Window) -> Values:
        if window.table:
            return Values(self.tables[window.table].column(window.column), np.zeros(0, bool))
        return self.values(window.column)

    def _ranges(self, window: Window) -> tuple[Floats, Series, Ints, Ints]:
        """Where each decision lies on the window's axis, and its range of the rows along it."""
        dated = window.table and self.tables[window.table].dated and window.axis != "time"
        dates = local_dates(self.log) if dated else self.axis(window.axis)
        at = self.axis("time") if dates is None else dates
        series = self.series(window.table, window.axis)
        return at, series, *series.ranges(window, at, self.log.bounds)

    def _owners(self, table: OtherTable) -> Ints:
        """For each of the log's participants, their code in a table, or -1."""
        everyone = Categories(np.arange(len(self.log.participants)), self.log.participants)
        return everyone.recoded(table.participant.levels).codes

    def _series(self, name: str | None, axis: Axis) -> Series:
        if name is None:
            owner = np.where(self.log.trusted, self.log.participant.codes, -1)
            return Series.of(owner, self.axis(axis), np.arange(len(self.log.participants)))
        table = self.tables[name]
        if (at := table.time if axis == "time" else table.day) is None:
            instead = "days" if axis == "time" else "from and to"
            raise SpecError(f'The table "{name}" has no {axis} column, so use {instead}.')
        return Series.of(table.participant.codes, at, self._owners(table))

    def _formula(self, formula: Formula, where: str) -> Values:
        size = len(self.log)
        try:
            inputs = [self.values(name) for name in formula.columns]
        except JitaiError as error:
            raise _placed(where, error) from None
        pending = reduce(np.logical_or, (each.pending for each in inputs), np.zeros(size, bool))
        rows = np.flatnonzero(self.log.trusted & ~pending)
        pairs = zip(formula.columns, inputs, strict=True)
        given = [self._typed(name, each.column[rows]) for name, each in pairs]
        try:
            found = _column(formula.run(given, len(rows)))
        except duckdb.Error as error:
            raise FormulaError(f"{where} cannot be worked out: {_cause(error, formula)}") from None
        if isinstance(found, np.ndarray) and (endless := int(np.isinf(found).sum())):
            raise FormulaError(
                f"{where} is not a finite number on {counted(endless, 'row')}. Add a constant "
                "before a logarithm, as in ln(x + 0.5), or make a division by 0 missing, as in "
                "x / nullif(y, 0)."
            )
        place = np.full(len(self.log), -1)
        place[rows] = np.arange(len(rows))
        return Values(at_rows(found, place), pending)

    def _typed(self, name: str, column: Column) -> pa.Array:
        """A column for DuckDB. The time is the study's local time, so that hour(time) is right."""
        if isinstance(column, Categories):
            return arrow.labels(column)
        known = ~np.isnan(column)
        if not known.any():
            return pa.nulls(len(column))
        typed = arrow.wrap(column)
        role = self.spec.columns.time
        if role and (fold(name) == fold(role) or self.log.column_name(name) == role):
            clock = np.nan_to_num(local_clock(column, self.spec.design.time_zone))
            typed = arrow.wrap(np.round(clock * 1e6).astype(np.int64)).view(pa.timestamp("us"))
        return arrow.where(known, typed)


def _column(found: pa.Array) -> Column:
    kind = found.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind):
        values = arrow.floats(found)
        return np.where(np.isnan(values) & arrow.flags(found.is_valid()), np.inf, values)
    if pa.types.is_interval(kind):
        raise duckdb.Error("it gives a length of time. Put epoch() round it, for seconds.")
    texts = arrow.distinct(found.cast(pa.string()))
    return texts.recoded(level for level in texts.levels if level)


def _cause(error: duckdb.Error, formula: Formula) -> str:
    cause = str(error).splitlines()[0].split("Error: ", 1)[-1].rstrip(".")
    for place, name in reversed(list(enumerate(formula.columns))):
        cause = cause.replace(f"column c{place}", f'column "{name}"')
    if isinstance(error, duckdb.ConversionException | duckdb.BinderException):
        return f"{cause.split('. You might')[0]}. Check that it does not mix text with numbers."
    return f"{cause}."


def _placed(where: str, error: JitaiError) -> JitaiError:
    """An error with the name of its definition. One from further down the chain has its own."""
    if isinstance(error, FormulaError | InputError):
        return error
    return FormulaError(f"{where}: {error}")
