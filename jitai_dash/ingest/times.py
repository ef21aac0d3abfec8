"""Times in the usual spellings, as Unix seconds."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jitai_dash.core.arrays import Floats
from jitai_dash.core.days import DAY
from jitai_dash.ingest import arrow
from jitai_dash.ingest.arrow import Text
from jitai_dash.ingest.cells import UNREADABLE, numbers

DateOrder: TypeAlias = Literal["day_first", "month_first"]

EPOCH = datetime(1970, 1, 1)
EARLIEST, LATEST = -2_208_988_800, 7_258_118_400  # the years 1900 and 2200
SERIAL_EPOCH = 25_569  # 1970 in a spreadsheet's count of days
SERIALS = (36_526, 73_051)  # 2000 to 2100
QUARTER_HOUR = 900
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
ORDERED = r"^([0-9]{1,2})([-/.]) ?([0-9]{1,2})[-/.] ?([0-9]{4}|[0-9]{2})"
"""A date whose day and month could stand either way round."""

_PARTS = (
    r"(?i)^(?P<date>.+?)(?:(?:T|_|:|,? +)(?P<clock>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)"
    r"(?P<fraction>[.,][0-9]+)? *(?P<half>[ap]\.?m\.?)?"
    r" *(?P<zone>(?:Z|UTC|GMT)?(?: ?[-+][0-9]{1,2}(?::?[0-9]{2})?)?))?$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_WORDS = re.compile(r"([0-9]+)(?:st|nd|rd|th)?|([a-z]+)|[^ ,./-]")


def seconds(
    cells: Text,
    zone: str,
    order: DateOrder | None = None,
    missing: Sequence[str] = (),
    *,
    fold: int = 0,
) -> Floats:
    """NaN where missing, UNREADABLE where not a time. A time with no offset is in `zone`.

    In the hour that a clock change repeats, `fold` picks the first (0) or the second (1).
    """
    local = partial(_from_local, zone=zone, fold=fold)
    if not missing:
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                pc.cast(cells[:100], kind)
                clock = _plausible(arrow.floats(pc.cast(cells, kind).view(pa.int64())) / 1e6)
                return clock if kind.tz else local(clock)
    values = numbers(cells, missing)
    counts, spelled = np.isfinite(values), np.flatnonzero(np.isinf(values))
    values[counts] = _counted(values[counts], local)
    values[spelled] = _spelled(arrow.take(cells, spelled), local, order)
    return values


def _plausible(clock: Floats) -> Floats:
    return np.where((clock < EARLIEST) | (clock > LATEST), UNREADABLE, clock)


def _counted(values: Floats, local: Callable[[Floats], Floats]) -> Floats:
    """Unix time in any unit from 1985 to 2100, a spreadsheet's serial day, or YYYYMMDD."""
    read = np.full(len(values), UNREADABLE)
    for unit in (1, 1e3, 1e6, 1e9):
        fits = (values >= 4.7e8 * unit) & (values < 4.1e9 * unit)
        read[fits] = values[fits] / unit
    serial = (values >= SERIALS[0]) & (values < SERIALS[1])
    read[serial] = local(np.round((values[serial] - SERIAL_EPOCH) * DAY))
    compact = (values >= 19_000_000) & (values < 22_000_000) & (values % 1 == 0)
    days, codes = np.unique(values[compact].astype(np.int64), return_inverse=True)
    midnights = [_midnight(day // 10_000, day // 100 % 100, day % 100) for day in days]
    read[compact] = local(np.array(midnights)[codes])
    return read


def _spelled(cells: Text, local: Callable[[Floats], Floats], order: DateOrder | None) -> Floats:
    """Dates, clock times and offsets each repeat, so each distinct one is read once."""
    parts = pc.extract_regex(cells, _PARTS)

    def each(texts: Text, read: Callable[[str], float]) -> Floats:
        found = arrow.distinct(texts)
        return np.array([read(level.lower()) for level in found.levels])[found.codes]

    dates, clocks, fractions, halves, zones = map(arrow.filled, parts.flatten())
    clock = each(dates, lambda words: _date(words, order))
    clock += each(pc.binary_join_element_wise(clocks, halves, arrow.text([" "])[0]), _clock)
    clock += np.nan_to_num(numbers(pc.replace_substring(fractions, ",", ".")))
    clock, offset = _plausible(clock), each(zones, _offset)
    return np.where(np.isnan(offset), local(clock), clock - offset)


def _date(words: str, order: DateOrder | None) -> float:
    if match := re.fullmatch(ORDERED, words):
        if order is None:
            return UNREADABLE
        first, second = int(match[1]), int(match[3])
        month, day = (second, first) if order == "day_first" else (first, second)
        return _midnight(_year(match[4]), month, day)
    found = _WORDS.findall(_WEEKDAY.sub("", words))
    digits = [digit for digit, _ in found if 0 < len(digit) <= 4]
    months = [MONTHS.index(word[:3]) + 1 for _, word in found if word[:3] in MONTHS]
    if len(found) != 3 or len(digits) + len(months) != 3 or len(months) > 1:
        return UNREADABLE
    if len(digits[0]) == 4:
        return _midnight(int(digits[0]), months[0] if months else int(digits[1]), int(digits[-1]))
    return _midnight(_year(digits[1]), months[0], int(digits[0])) if months else UNREADABLE


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _midnight(year: int, month: int, day: int) -> float:
    try:
        return (date(year, month, day) - EPOCH.date()).days * DAY
    except ValueError:
        return UNREADABLE


def _clock(words: str) -> float:
    digits, _, half = words.partition(" ")
    if not digits:
        return 0.0
    hour, minute, second = (*map(int, digits.split(":")), 0)[:3]
    if minute > 59 or second > 60 or hour > (12 if half else 23):
        return UNREADABLE
    if half:
        hour = hour % 12 + (12 if half[0] == "p" else 0)
    return 3600.0 * hour + 60 * minute + second


def _offset(words: str) -> float:
    match = re.search(r"([-+])([0-9]{1,2})(?::?([0-9]{2}))?$", words)
    if not match:
        return 0.0 if words else math.nan
    return (3600.0 * int(match[2]) + 60 * int(match[3] or 0)) * (1 if match[1] == "+" else -1)


def _from_local(clock: Floats, zone: str, fold: int) -> Floats:
    if zone == "UTC":
        return clock
    known, rules = np.isfinite(clock), ZoneInfo(zone)
    quarters, codes = np.unique(clock[known] // QUARTER_HOUR, return_inverse=True)
    starts = (EPOCH + timedelta(seconds=QUARTER_HOUR * quarter) for quarter in quarters)
    both = np.array([[_ahead(rules, start, each) for each in (0, 1)] for start in starts])
    # An hour that a change skips has two offsets too, but only one reading.
    offsets = both.reshape(-1, 2).min(axis=1) if fold else both.reshape(-1, 2)[:, 0]
    shifted = clock.copy()
    shifted[known] -= offsets[codes]
    return shifted


def _ahead(rules: ZoneInfo, clock: datetime, fold: int) -> float:
    return (rules.utcoffset(clock.replace(fold=fold)) or timedelta()).total_seconds()
