"""How a file writes numbers and dates: its decimal mark and its date order.

What each column shows is noted once, from the whole file. Cells are stored as they were logged,
and are read by those notes and the study file whenever a log is built.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, TypeVar

import numpy as np
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints
from jitai_dash.core.arrow import Cells
from jitai_dash.core.errors import Advice
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.ingest import cells, roles, times
from jitai_dash.ingest.table import TextTable

Rule = TypeVar("Rule", bound=Hashable)
Marks: TypeAlias = Literal[".", ",", "both", "1.234", "1,234", "1,2", "1 234"]
"""A decimal point; a decimal comma, with points in some cells if "both"; or an example of all
that the column has: numbers that read two ways, what may be ticked boxes, or grouped thousands."""

ASK = "ask"
FIX_DECIMAL = Advice('Set decimal = "." or "," under [file] in the study file.', "decimal")
_FIX_ORDER = Advice(
    'Set date_order = "day_first" or "month_first" under [file] in the study file.', "date_order"
)
_BOXES = 20
_SPACES = " '\u00a0\u202f"
_OVER_TWELVE = "(1[3-9]|[23][0-9])"
_PROOF = {"day_first": f"^{_OVER_TWELVE}[-/.]", "month_first": f"^[0-9]+[-/.] ?{_OVER_TWELVE}"}
_PADDING = (
    (r"^([0-9]{2}-)", r"20\1"),
    (r"^([0-9]{4}-)([0-9]-)", r"\10\2"),
    (r"^([0-9]{4}-[0-9]{2}-)([0-9]([^0-9]|$))", r"\10\2"),
)


@dataclass(frozen=True)
class Notation:
    """What the columns of one file show. It is empty where all of them can be read as they are."""

    separator: str | None = None
    numbers: Mapping[str, Marks] = field(default_factory=dict)
    dates: Mapping[str, str] = field(default_factory=dict)
    """The order of day and month, or ASK."""

    @classmethod
    def of(cls, table: TextTable, spec: Spec) -> "Notation":
        separator, columns, dated = table.parts[0].separator, table.columns, _dated(table, spec)
        looked_at = {
            name: column if name in dated else column[:100]
            for name, column in columns.items()
            if arrow.is_text(column)
        }
        if len(table) <= 100 and looked_at:  # one search is quicker than one for each column
            found = arrow.matches(arrow.join(list(looked_at.values())), times.ORDERED).any()
            looked_at = looked_at if found else {}
        dates = {
            name: _date_order(columns[name])
            for name, some in looked_at.items()
            if arrow.matches(some, times.ORDERED).any()
        }
        numbers = {}
        if _foreign(separator) or any(arrow.holds(column, b",") for column in columns.values()):
            shown = {name: _marks(column, separator) for name, column in columns.items()}
            numbers = {name: marks for name, marks in shown.items() if marks}
        return cls(separator if numbers else None, numbers, dates)

    def decimal_marks(self, spec: Spec) -> dict[str, str]:
        """The mark, or ASK, of each column that may hold numbers. `spec` has its roles resolved."""
        named = spec.columns
        words = (named.participant, named.policy, *named.categories)
        numeric = roles.number_columns(named)
        shown = {name: marks for name, marks in self.numbers.items() if name not in words}
        own = {
            name: "." if marks == "." else ","
            for name, marks in shown.items()
            if marks in (".", ",", "both") or (marks == "1,2" and name in numeric)
        }
        # Only columns that the study reads say how the file writes numbers.
        used = roles.used_columns(spec, list(shown))
        votes = {own[name] for name in used if name in own}
        marks = {}
        for name, example in shown.items():
            if spec.file.decimal or name in own or len(votes) == 1:
                marks[name] = spec.file.decimal or own.get(name) or min(votes)
            elif example == "1,2":
                doubt = _foreign(self.separator) and name in used and not votes
                marks[name] = "," if self.separator == ";" and not votes else ASK if doubt else "."
            else:
                doubt = example == "1,234" or (example == "1.234" and self.separator == ";")
                marks[name] = ASK if doubt or (votes and example == "1.234") else "."
        return marks


def standardised(
    table: TextTable,
    spec: Spec,
    notations: Sequence[Notation] | None = None,
    file: Ints | None = None,
) -> TextTable:
    """The table with decimal points in its numbers, and the year first in its dates.

    `file` is each row's place among `notations`. Without them, the table is one whole file.
    """
    spec = roles.resolve(spec, list(table.columns))
    if notations is None:
        notations = [Notation.of(table, spec)]
        if notations[0].numbers and not all(map(arrow.is_text, table.columns.values())):
            return standardised(table.spelled(), spec)  # whose numbers show their decimal point
    place = np.zeros(len(table), dtype=np.int8) if file is None else file
    columns = dict(table.columns)

    def rewritten(
        name: str, rules: Sequence[Rule | None], rewrite: Callable[[str, Rule, Bools], Cells]
    ) -> Cells:
        column = columns[name]
        for rule in dict.fromkeys(rule for rule in rules if rule is not None):
            rows = np.array([each == rule for each in rules])[place]
            if (changed := rewrite(name, rule, rows)) is not table.columns[name]:
                column = arrow.where(rows, changed, column)
        return column

    def with_points(name: str, rule: tuple[str, bool], rows: Bools) -> Cells:
        if rule[0] != ASK:
            return _with_points(table.columns[name], *rule)
        if name in roles.used_columns(spec, list(columns)):
            either = rows & arrow.matches(table.columns[name], "[0-9][.,][0-9]")
            table.refuse(name, _first(either), "could be a decimal or a whole number", FIX_DECIMAL)
        return table.columns[name]

    def year_first(name: str, needed: Bools | bool = True) -> Cells:
        shown = [each.dates.get(name) for each in notations]
        orders = [order and (spec.file.date_order or order) for order in shown]
        return rewritten(
            name, orders, lambda _, o, rows: _year_first(table, name, o, rows & needed)
        )

    marks = [each.decimal_marks(spec) if each.numbers else {} for each in notations]
    for name in [name for name in columns if any(name in own for own in marks)]:
        rules = [
            (own[name], _foreign(each.separator) and each.numbers[name] not in (".", "both"))
            if name in own
            else None
            for each, own in zip(notations, marks, strict=True)
        ]
        columns[name] = rewritten(name, rules, with_points)
    time, date = spec.columns.time, _date_column(table, spec)
    for name in _dated(table, spec) - ({date} - set(_keys_and_days(spec))):
        columns[name] = year_first(name)
    if time and time in columns and date and arrow.is_text(columns[time]):
        clock = arrow.matches(columns[time], "^[0-9]{1,2}:[0-9]{2}")
        if clock.any():
            days = arrow.filled(year_first(date, clock))
            joined = pc.binary_join_element_wise(days, columns[time], arrow.text([" "])[0])
            columns[time] = arrow.where(clock, joined, columns[time])
    return replace(table, columns=columns)


def unsettled(notations: Sequence[Notation], spec: Spec) -> set[str]:
    """The columns whose numbers read two ways. They are stored, but cannot be analysed."""
    marks = (each.decimal_marks(spec) for each in notations if each.numbers)
    return {name for own in marks for name, mark in own.items() if mark == ASK}


def _foreign(separator: str | None) -> bool:
    """Only a text file that is not comma-separated can have points that group thousands."""
    return separator not in (None, ",")


def _date_column(table: TextTable, spec: Spec) -> str | None:
    """The date to which a time of day alone is joined."""
    return next((n for n in table.columns if fold(n) == fold(spec.columns.date or "date")), None)


def _keys_and_days(spec: Spec) -> tuple[str, ...]:
    named = spec.columns
    days = (
        (*named.dates, *roles.listed(named.days)) if isinstance(named, roles.TableColumns) else ()
    )
    return (*roles.listed(named.decision), *days)


def _dated(table: TextTable, spec: Spec) -> set[str]:
    named = roles.role_columns(spec.columns, ("time", "updated")) + _keys_and_days(spec)
    return table.columns.keys() & {*named, _date_column(table, spec)}


def _date_order(column: Cells) -> str:
    ordered = arrow.matches(column, times.ORDERED)
    proofs = {
        order: (arrow.matches(column, sign) & ordered).sum() for order, sign in _PROOF.items()
    }
    return max(proofs, key=proofs.__getitem__) if any(proofs.values()) else ASK


def _year_first(table: TextTable, name: str, order: str, rows: Bools) -> Cells:
    column = table.columns[name]
    ordered = arrow.matches(column, times.ORDERED) & rows
    if order == ASK:
        table.refuse(name, _first(ordered), "could have the day or the month first", _FIX_ORDER)
        return column
    [other] = _PROOF.keys() - {order}
    why = f"is not a time with the {order.replace('_', ' ')}"
    remedy = Advice("Correct the file, or set date_order under [file] in the study file.", "time")
    table.refuse(name, ordered & arrow.matches(column, _PROOF[other]), why, remedy)
    day, month = (r"\1", r"\3") if order == "day_first" else (r"\3", r"\1")
    turned = pc.replace_substring_regex(column, times.ORDERED, rf"\4-{month}-{day}")
    for pattern, replacement in _PADDING:
        turned = pc.replace_substring_regex(turned, pattern, replacement)
    return arrow.where(ordered, turned, column)


def _first(rows: Bools) -> Bools:
    return rows & (np.cumsum(rows) <= 1)


def _fits(column: Cells, mark: str) -> Bools:
    """The cells that are numbers with this decimal mark, perhaps with their thousands grouped."""
    group = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    whole = f"([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    return arrow.matches(column, f"^[-+−]?{whole}([{mark}][0-9]+)?([eE][-+]?[0-9]+)? ?%?$")


def _spaced(column: Cells) -> bool:
    return bool(arrow.matches(column, f"^[-+−]?[0-9]{{1,3}}[{_SPACES}][0-9]{{3}}").any())


def _marks(column: Cells, separator: str | None) -> Marks | None:
    commas, points = arrow.holds(column, b","), arrow.holds(column, b".")
    if not (commas or points or (_foreign(separator) and _spaced(column))):
        return None
    point, comma = _fits(column, "."), _fits(column, ",")
    numeric = (point | comma) & arrow.matches(column, "[0-9]")
    if numeric.sum() <= np.isinf(cells.numbers(arrow.take(column, np.flatnonzero(~numeric)))).sum():
        return None
    only_point, only_comma = np.flatnonzero(point & ~comma), np.flatnonzero(comma & ~point)
    if len(only_point):
        return "." if len(only_point) >= len(only_comma) else "both"
    if len(only_comma):
        return "1,2" if _ticked(arrow.take(column, only_comma)) else ","
    if commas and (point & arrow.matches(column, ",")).any():
        return "1,234"
    return "1.234" if (comma & arrow.matches(column, r"\.")).any() else "1 234"


def _ticked(column: Cells) -> bool:
    """Whether every cell could be the numbers of two ticked boxes."""
    if not arrow.matches(column, "^[0-9]{1,2},[1-9][0-9]?$").all():
        return False
    pairs = [[*map(int, cell.split(","))] for cell in arrow.distinct(column).levels]
    return all(first != second and max(first, second) <= _BOXES for first, second in pairs)


def _with_points(column: Cells, mark: str, points_group: bool) -> Cells:
    if mark == "." and not arrow.holds(column, b",") and not _spaced(column):
        return column
    rows = _fits(column, mark)
    if mark == "," and not points_group:
        rows &= arrow.matches(column, ",")
    plain = pc.replace_substring_regex(column, f"[^-+−0-9eE%{mark}]", "")
    return arrow.where(rows, pc.replace_substring(plain, ",", "."), column)
