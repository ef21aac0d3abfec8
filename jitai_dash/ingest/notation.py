"""How a file writes numbers and dates: its decimal mark and its date order."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from jitai_dash.core.arrays import Bools
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.ingest import arrow, cells, times
from jitai_dash.ingest.arrow import Text
from jitai_dash.ingest.roles import listed, resolve
from jitai_dash.ingest.table import Table


def standardised(table: Table, spec: Spec) -> Table:
    """One file's numbers with decimal points, and its dates with the year first.

    What only the whole file can settle is settled here, so stored text reads the same whichever
    file it came from. `spec` has its roles resolved.
    """
    spec = resolve(spec, list(table.columns))
    roles, columns = spec.columns, dict(table.columns)
    if roles.time in columns and roles.time:
        columns[roles.time] = _with_date(table, roles.time, roles.date or "date")
        table = replace(table, columns=dict(columns))
    dated = (*listed(roles.time), *listed(roles.decision))
    for name in columns.keys() & dated:
        columns[name] = _year_first(table, name, spec.file.date_order)
    words = (*listed(roles.participant), *listed(roles.policy), *roles.categories)
    others = {name: column for name, column in columns.items() if name not in words}
    columns |= _with_points(replace(table, columns=others), spec.file.decimal)
    return replace(table, columns=columns)


def _with_date(table: Table, time: str, date: str) -> Text:
    """A time of day alone is joined to the date beside it."""
    clock = table.columns[time]
    dates = {fold(name): column for name, column in table.columns.items()}.get(fold(date))
    if dates is None:
        return clock
    joined = pc.binary_join_element_wise(arrow.filled(dates), clock, arrow.text([" "])[0])
    return pc.if_else(arrow.wrap(arrow.matches(clock, "^[0-9]{1,2}:[0-9]{2}")), joined, clock)


def _year_first(table: Table, name: str, stated: times.DateOrder | None) -> Text:
    column = table.columns[name]
    ordered = arrow.matches(column, times.ORDERED)
    if not ordered.any():
        return column
    order = stated or _date_order(table, name, ordered)
    day, month = (r"\1", r"\3") if order == "day_first" else (r"\3", r"\1")
    column = pc.replace_substring_regex(column, times.ORDERED, rf"\4-{month}-{day}")
    for pattern, replacement in _PADDING:
        column = pc.replace_substring_regex(column, pattern, replacement)
    column = pc.if_else(arrow.wrap(ordered), column, table.columns[name])
    bad = ordered & np.isinf(times.seconds(column, "UTC"))
    remedy = "Correct the file, or set date_order under [file] in the study file."
    table.refuse(name, bad, f"is not a time with the {order.replace('_', ' ')}", remedy)
    return column


_PADDING = (
    (r"^([0-9]{2}-)", r"20\1"),
    (r"^([0-9]{4}-)([0-9]-)", r"\10\2"),
    (r"^([0-9]{4}-[0-9]{2}-)([0-9]([^0-9]|$))", r"\10\2"),
)


def _date_order(table: Table, name: str, ordered: Bools) -> times.DateOrder:
    """Settled by the whole column, or asked."""
    over_twelve = "(1[3-9]|[23][0-9])"
    column = table.columns[name]
    day_first = np.count_nonzero(arrow.matches(column, f"^{over_twelve}[-/.]") & ordered)
    month_first = np.count_nonzero(arrow.matches(column, f"^[0-9]+[-/.] ?{over_twelve}") & ordered)
    if not day_first and not month_first:
        remedy = 'Set date_order = "day_first" or "month_first" under [file] in the study file.'
        table.refuse(name, _first(ordered), "could have the day or the month first", remedy)
    return "day_first" if day_first >= month_first else "month_first"


def _first(rows: Bools) -> Bools:
    return rows & (np.cumsum(rows) <= 1)


_SIGN, _TAIL = "^[-+−]?", "([eE][-+]?[0-9]+)? ?%?$"
_SPACES = " '\u00a0\u202f"


def _marked(mark: str) -> str:
    """A number with this decimal mark, and perhaps with its thousands grouped."""
    group = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    return f"{_SIGN}([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)([{mark}][0-9]+)?{_TAIL}"


def _with_points(table: Table, stated: str | None) -> dict[str, Text]:
    """The columns that have decimal commas or grouped thousands, as plain numbers."""
    # Only a text file that is not comma-separated can have points that group thousands.
    foreign = table.parts[0].separator not in (None, ",")
    if not foreign and not any(_has_commas(column) for column in table.columns.values()):
        return {}
    fits = {
        name: {mark: arrow.matches(column, _marked(mark)) for mark in ".,"}
        for name, column in table.columns.items()
        if _has_commas(column) or arrow.holds(column, b".") or (foreign and _spaced(column))
    }
    fits = {name: fit for name, fit in fits.items() if _numeric(table.columns[name], fit)}
    mark = stated or _decimal_mark(table, fits)
    changed = {}
    for name, fit in fits.items():
        column = table.columns[name]
        rows = fit[mark]
        if mark == "," and (not foreign or (fit["."] & ~fit[","]).any()):
            rows = rows & arrow.matches(column, ",")
        if mark == "," or _has_commas(column) or _spaced(column):
            plain = pc.replace_substring_regex(column, f"[^-+−0-9eE%{mark}]", "")
            plain = pc.replace_substring(plain, ",", ".")
            changed[name] = pc.if_else(arrow.wrap(rows), plain, column)
    return changed


def _has_commas(column: Text) -> bool:
    return arrow.holds(column, b",")


def _spaced(column: Text) -> bool:
    return bool(arrow.matches(column[:1000], f"^[0-9]{{1,3}}[{_SPACES}][0-9]{{3}}").any())


def _numeric(column: Text, fit: dict[str, Bools]) -> bool:
    numeric = (fit["."] | fit[","]) & arrow.matches(column, "[0-9]")
    others = arrow.take(column, np.flatnonzero(~numeric))
    return bool(numeric.sum() > np.isinf(cells.numbers(others)).sum())


def _decimal_mark(table: Table, fits: dict[str, dict[str, Bools]]) -> str:
    """The mark of the cells that can be read only one way. Without any, 1,234 is asked about."""
    votes: Counter[str] = Counter()
    for fit in fits.values():
        votes["."] += int(np.count_nonzero(fit["."] & ~fit[","]))
        votes[","] += int(np.count_nonzero(fit[","] & ~fit["."]))
    if votes.total():
        return votes.most_common()[0][0]
    doubtful = "[.,]" if table.parts[0].separator == ";" else ","
    remedy = 'Set decimal = "." or "," under [file] in the study file.'
    for name, fit in fits.items():
        either = _first(fit["."] & arrow.matches(table.columns[name], doubtful))
        table.refuse(name, either, "could be a decimal or a whole number", remedy)
    return "."
