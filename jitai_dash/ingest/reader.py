"""A text table's columns, each converted by its role. A cell that does not fit is refused."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Categories, Column, Floats, Ints
from jitai_dash.core.days import near_clock_change
from jitai_dash.core.errors import Advice, InputError
from jitai_dash.core.spec import Spec
from jitai_dash.core.work import run_all
from jitai_dash.derive import sources
from jitai_dash.ingest import cells, keys, times
from jitai_dash.ingest.keys import KeyPart
from jitai_dash.ingest.roles import (
    EXCLUDED,
    inputs,
    key_columns,
    listed,
    position_columns,
    role_columns,
)
from jitai_dash.ingest.table import TextTable

_FIX = Advice(
    "Correct the file, or list the value under [design] missing if it means missing.", "missing"
)
_FIX_NUMBER = Advice(f'{_FIX} For decimal commas, set decimal = "," under [file].', "number")
FIX_KEY = "Every row needs its key. Correct the file, and remove any totals or notes from it."
_FIX_TIME = Advice(
    "Write times as 2026-01-31 14:05, or set date_order under [file]. Under [columns], name the "
    "date if it has a column of its own; or name this one as decision if it counts decisions; or "
    "set time = false to do without it.",
    "time",
)
_FALLIBLE = (
    "participant",
    "position",
    "time",
    "day",
    "available",
    "probability",
    "outcome",
    "delivered",
    "updated",
)
_FIRST_UNIX_TIME = 4.7e8
LONG = 50_000
"""With fewer rows, threads cost more than they save."""


class Reader:
    def __init__(self, table: TextTable, spec: Spec) -> None:
        """`spec` has its roles resolved."""
        self._read: dict[str, Floats] = {}
        self.table, self.spec, self.roles = table, spec, spec.columns
        self._columns: dict[str, Column] = {}

    def numbers(self, name: str) -> Floats:
        values = self._numbers(name)
        self.table.refuse(name, np.isinf(values), "is not a finite number", _FIX_NUMBER)
        return values

    def _numbers(self, name: str) -> Floats:
        if name not in self._read:
            self._read[name] = cells.numbers(self.table.cells(name), self.spec.design.missing)
        return self._read[name]

    def column(self, name: str, number: bool = False) -> Column:
        """Numbers or text, whichever the column holds. `number` says that it has held numbers."""
        if name not in self._columns:
            self._columns[name] = self._column(name, number)
        return self._columns[name]

    def _column(self, name: str, number: bool) -> Column:
        text, missing = self.table.cells(name), self.spec.design.missing
        if name == self.roles.participant:
            return cells.identifiers(text)
        if name == self.roles.time and self.time is not None:
            return self.time
        if name not in self.roles.categories:
            values = self._numbers(name)
            if number or cells.mostly_numbers(text, values):
                text_instead = f'If "{name}" is text, list it under [columns] categories.'
                remedy = Advice(f"{_FIX_NUMBER} {text_instead}", "number")
                self.table.refuse(name, np.isinf(values), "is not a finite number", remedy)
                return values
        return cells.categories(text, missing)

    @cached_property
    def participant(self) -> Categories | None:
        if not self.roles.participant:
            return None
        ids = cells.identifiers(self.table.cells(self.roles.participant))
        self.table.refuse(self.roles.participant, ids.codes < 0, "is not an id", FIX_KEY)
        return ids

    @cached_property
    def position(self) -> list[KeyPart]:
        """The parts of the key after the participant; none where rows have no key."""
        return [self.key_part(name) for name in position_columns(self.roles)]

    def key_part(self, name: str) -> KeyPart:
        if name == self.roles.time and self.time is not None:
            part, why = KeyPart(self.time, np.isfinite(self.time)), "is not a time"
        else:
            slot, order = not isinstance(self.roles.decision, str), self.spec.file.date_order
            part, why = KeyPart.read(self.table.cells(name), slot, order), "is missing"
        self.table.refuse(name, np.isnan(part.values), why, FIX_KEY)
        return part

    @cached_property
    def key(self) -> Ints:
        return keys.numbered(self.participant, self.position, len(self.table))

    @cached_property
    def buckets(self) -> Ints:
        return keys.buckets(self.participant, self.position, len(self.table))

    @property
    def ordered(self) -> bool:
        """Whether the rows' own cells put them in order, whatever their order in the file."""
        worded = any(part.words is not None for part in self.position)
        return bool(self.position) and (bool(self.roles.time) or not worded)

    @cached_property
    def time(self) -> Floats | None:
        zone = self.spec.design.time_zone
        return self.seconds(self.roles.time, zone) if self.roles.time else None

    def seconds(self, name: str, zone: str) -> Floats:
        values = self._seconds(self.table.cells(name), zone=zone)
        self.table.refuse(name, np.isinf(values), "is not a time", _FIX_TIME)
        return values

    def _seconds(self, text: arrow.Cells, fold: int = 0, zone: str | None = None) -> Floats:
        design, order = self.spec.design, self.spec.file.date_order
        return times.seconds(text, zone or design.time_zone, order, design.missing, fold=fold)

    def repeated_hour(self) -> tuple[Ints, Floats]:
        """The rows whose time came twice, when the clocks went back, and its second reading."""
        if self.time is None:
            return np.zeros(0, dtype=np.int64), np.zeros(0)
        rows = near_clock_change(self.time, self.spec.design.time_zone)
        later = self._seconds(arrow.take(self.table.cells(self.roles.time or ""), rows), fold=1)
        return rows[later > self.time[rows]], later[later > self.time[rows]]

    @cached_property
    def updated(self) -> Floats | None:
        """A version number, or a time."""
        if not self.roles.updated:
            return None
        text = self.table.cells(self.roles.updated)
        values = cells.numbers(text, self.spec.design.missing)
        timed = np.flatnonzero(values >= _FIRST_UNIX_TIME)
        seconds = self._seconds(arrow.take(text, timed))
        values[timed] = np.where(np.isfinite(seconds), seconds, values[timed])
        remedy = "Write times as 2026-01-31 14:05, or name another column as updated."
        self.table.refuse(self.roles.updated, np.isinf(values), "is no time or version", remedy)
        return values

    @cached_property
    def day(self) -> Floats | None:
        if not self.roles.day:
            return None
        values = self._numbers(self.roles.day)
        remedy = Advice(
            "If it does not count days in study, set day = false under [columns].", "day"
        )
        self.table.refuse(self.roles.day, np.isinf(values), "is not a day's number", remedy)
        return values

    @cached_property
    def available(self) -> Floats | None:
        """1, 0, or NaN where the log does not say."""
        if not self.roles.available:
            return None
        name = self.roles.available
        codes = [code for code in self.spec.design.missing if cells.number(code) not in (0, 1)]
        values = cells.numbers(self.table.cells(name), codes)
        bad = (values < 0) | (values > 0) & (values != 1)
        self.table.refuse(self.roles.available, bad, "is not yes or no (1 or 0)", _FIX)
        return values

    @cached_property
    def action(self) -> Ints:
        return cells.choices(self.table.cells(self.roles.action or ""), self.spec.design.actions)

    @cached_property
    def probability(self) -> Floats | None:
        columns = [self.numbers(name) for name in listed(self.roles.probability)]
        if len(columns) > 1:
            return np.array(columns).T
        return columns[0] if columns else None

    @cached_property
    def outcome(self) -> Floats:
        name, kind = self.roles.outcome or "", self.spec.design.outcome_type
        values = self.numbers(name)
        if kind != "continuous":
            bad = (values < 0) | (values > np.floor(values)) | (values > 1) & (kind == "binary")
            why = "is not 0 or 1" if kind == "binary" else "is not a count"
            remedy = Advice(
                f'{_FIX} If the outcome is not "{kind}", change [design] outcome_type.',
                "outcome_type",
            )
            self.table.refuse(name, bad, why, remedy)
        return values

    @cached_property
    def policy(self) -> Categories | None:
        if not self.roles.policy:
            return None
        return cells.categories(self.table.cells(self.roles.policy), self.spec.design.missing)

    @cached_property
    def delivered(self) -> Ints | None:
        if not self.roles.delivered:
            return None
        found = arrow.distinct(self.table.cells(self.roles.delivered))
        text = arrow.text(found.levels)
        action = cells.choices(text, self.spec.design.actions)
        codes = np.where(action >= 0, action, cells.choices(text, ("0", "1")))
        bad = ((codes < 0) & ~np.isnan(cells.numbers(text, self.spec.design.missing)))[found.codes]
        remedy = Advice(
            f"{_FIX} To do without the column, set delivered = false under [columns].", "delivered"
        )
        self.table.refuse(self.roles.delivered, bad, "is neither an action nor yes or no", remedy)
        return codes[found.codes]

    @cached_property
    def excluded(self) -> Bools:
        if EXCLUDED not in self.table.columns:
            return np.zeros(len(self.table), dtype=bool)
        return np.abs(cells.numbers(self.table.cells(EXCLUDED))) > 0

    @cached_property
    def decided(self) -> Bools:
        """The rows that record a decision. The others only bring an outcome for one."""
        spec, names = self.spec, list(self.table.columns)
        logged = sources.logged_inputs(spec, listed(self.roles.action))
        decided = np.full(len(self.table), not logged)
        for name in inputs(spec, logged, names):
            decided |= arrow.given(self.table.cells(name))
        for name in inputs(spec, role_columns(self.roles, ("available", "probability")), names):
            if not decided.all() and name not in key_columns(self.roles):
                decided |= arrow.not_blank(self.table.cells(name))
        return decided

    def check(self, features: Iterable[str], numeric: Collection[str] = ()) -> None:
        """Converts every role and these features, and refuses with the problems of them all."""
        steps = [partial(getattr, self, role) for role in _FALLIBLE]
        steps += [partial(self.column, name, name in numeric) for name in dict.fromkeys(features)]
        errors = {str(error): error for error in attempt(steps, len(self.table))}
        if errors:
            problems = [problem for error in errors.values() for problem in error.problems]
            said, first = "\n".join(list(errors)[:3]), next(iter(errors.values())).args[0]
            if isinstance(first, Advice):
                said = Advice(said, first.key, first.cause)
            raise InputError(said, problems)

    def read_ahead(self) -> None:
        """Converts the roles of a long table side by side. Each is refused when it is used."""
        if len(self.table) >= LONG:
            roles = (*_FALLIBLE, "action", "policy")
            attempt([partial(getattr, self, role) for role in roles], len(self.table))


def attempt(steps: Sequence[Callable[[], object]], rows: int) -> list[InputError]:
    """Takes steps that each read a column of so many rows, and gives their refusals."""

    def refusal(step: Callable[[], object]) -> InputError | None:
        try:
            step()
        except InputError as error:
            return error
        return None

    return list(filter(None, run_all(refusal, steps, threads=None if rows >= LONG else 1)))
