"""Whether two cells say the same thing, however each is spelled."""

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.arrow import Cells
from jitai_dash.core.days import DAY
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import cells, roles, times

DIGITS = 2e-14
"""A spreadsheet keeps 15 significant digits of a number."""


def value_codes(column: Cells, name: str, spec: Spec, all_numbers: bool = False) -> Ints:
    """The same code for cells that agree, and -1 where missing. They hold within one call only.

    The codes of a category, and long ids, are compared as text unless `all_numbers` is set.
    """
    design, named = spec.design, spec.columns
    if name == named.participant:
        return cells.identifiers(column).codes
    if name == named.time:
        return _coded(times.seconds(column, design.time_zone, spec.file.date_order, design.missing))
    numeric = name in roles.compared_as_numbers(named)
    values = cells.numbers(column, () if name in roles.key_columns(named) else design.missing)
    action, dates = np.full(len(values), -1), np.full(len(values), np.nan)
    if name in (named.action, named.delivered):
        action = cells.choices(column, design.actions)
        values[action >= 0] = 0
    if (rows := np.flatnonzero(np.isinf(values))).size:
        values[rows] = dates[rows] = _dates(arrow.take(column, rows))
    words = np.isinf(values)
    if not numeric and (words.any() or np.isnan(values).all()):
        words |= np.isnan(values)  # "none" is a level here
    if not numeric and not all_numbers and name not in roles.key_columns(named):
        words |= name in (named.policy, *named.categories) or arrow.matches(column, "^[0-9]{16,}$")
    levels = np.full(len(values), -1)
    levels[words] = cells.categories(arrow.take(column, words.nonzero()[0]), design.missing).codes
    kind = np.select([action >= 0, words, np.isfinite(dates)], [0, 1, 2], 3)
    code = np.select([action >= 0, words], [action, levels], _coded(values))
    return np.where(code < 0, -1, 4 * code + kind)


def _coded(values: Floats) -> Ints:
    known = np.isfinite(values)
    distinct, place = np.unique(values[known], return_inverse=True)
    codes = np.full(len(values), -1)
    codes[known] = np.cumsum(~close(np.append(distinct[:1], distinct[:-1]), distinct))[place]
    return codes


def _dates(column: Cells) -> Floats:
    """Outside the time column the order of day and month is unsettled, so either way agrees."""
    read = times.either_way(column)
    known = np.isfinite(read)
    days = (read[known] // DAY).astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    day, month = (days - months).astype(int), (months - years).astype(int)
    unordered = (years.astype(int) * 12 + np.minimum(day, month)) * 31 + np.maximum(day, month)
    read[known] = unordered * DAY + read[known] % DAY
    return read


def close(left: Floats, right: Floats) -> Bools:
    return np.isclose(left, right, rtol=DIGITS, atol=0, equal_nan=True)
