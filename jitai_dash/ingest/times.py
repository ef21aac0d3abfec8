"""Times in the usual spellings, as Unix seconds."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Floats
from jitai_dash.core.arrow import Cells
from jitai_dash.core.days import DAY
from jitai_dash.core.spec import DateOrder
from jitai_dash.ingest.cells import UNREADABLE, numbers

EPOCH = datetime(1970, 1, 1)
EARLIEST, LATEST = -2_208_988_800, 7_258_118_400  # the years 1900 and 2200
SERIAL_EPOCH = 25_569  # 1970 in a spreadsheet's count of days
SERIALS = (36_526, 73_051)  # 2000 to 2100
QUARTER_HOUR = 900
ORDERED = r"^([0-9]{1,2})([-/.]) ?([0-9]{1,2})[-/.] ?([0-9]{4}|[0-9]{2})"
"""A date whose day and month could stand either way round."""

_OTHER = datetime(1972, 3, 20)
_SPLIT = r"^(?P<date>.+?)(?P<clock>(?:[Tt_:]|,?\pZ+)[0-9]{1,2}:[0-9]{2}.*|T[0-9]{4}.*)?$"
_DATE = re.compile(
    r"(?i)[0-9]{4}([-/. ]+(0?[1-9]|1[0-2])[-/. ]+|0[1-9]|1[0-2])[0-9]{1,2}\.?"
    r"|.{0,20}(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).{0,25}"
)
_CLOCK = (
    r"(?i)^(?:[T_:, ]+(?P<hour>[0-9]{1,2}):?(?P<minute>[0-5][0-9])(?::?(?P<second>[0-5][0-9]|60))?"
    r"(?:[.,](?P<fraction>[0-9]+))? *(?:(?P<half>[ap])\.? ?m\.?)? *(?P<utc>Z|UTC|GMT)? ?"
    r"(?:(?P<sign>[-+])(?P<hours>[0-9]{1,2})(?::?(?P<minutes>[0-9]{2}))?(?: \(.*\))?)?)?$"
)


def seconds(
    cells: Cells,
    zone: str,
    order: DateOrder | None = None,
    missing: Sequence[str] = (),
    *,
    fold: int = 0,
) -> Floats:
    """NaN where missing, UNREADABLE where not a time. A time with no offset is in `zone`.

    In the hour that a clock change repeats, `fold` picks the first (0) or the second (1).
    """
    local = partial(from_local, zone=zone, fold=fold)
    typed = pa.types.is_timestamp(cells.type)
    if (typed or arrow.is_text(cells)) and not any("-" in code[1:] for code in missing):
        for kind in map(partial(pa.timestamp, "us"), [cells.type.tz] if typed else [None, "UTC"]):
            with suppress(pa.ArrowInvalid):
                pc.cast(cells[:100], kind)
                clock = _plausible(arrow.floats(pc.cast(cells, kind).view(pa.int64())) / 1e6)
                return clock if kind.tz else local(clock)
    values = numbers(cells, missing)
    counts, spelled = np.isfinite(values), np.flatnonzero(np.isinf(values))
    values[counts] = _counted(values[counts], local)
    values[spelled] = _spelled(arrow.take(cells, spelled), local, order)
    return values


def either_way(cells: Cells) -> Floats:
    """The earlier of a time's readings, with the day first and with the month first."""
    return np.minimum(seconds(cells, "UTC", "day_first"), seconds(cells, "UTC", "month_first"))


def _plausible(clock: Floats) -> Floats:
    clock[(clock < EARLIEST) | (clock > LATEST)] = UNREADABLE
    return clock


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
    read[compact] = local(np.array([_date(str(day), None) for day in days])[codes])
    return read


def _spelled(cells: Cells, local: Callable[[Floats], Floats], order: DateOrder | None) -> Floats:
    """Dates and clock times each repeat, so each different one is read once."""
    dates, clocks = map(arrow.distinct, pc.extract_regex(arrow.spelled(cells), _SPLIT).flatten())
    midnight = np.array([_date(" ".join(words.split()), order) for words in dates.levels])
    since, offset = (each[clocks.codes] for each in _clocks(arrow.text(clocks.levels)))
    clock = _plausible(midnight[dates.codes] + since)
    return np.where(np.isnan(offset), local(clock), clock - offset)


def _clocks(cells: Cells) -> tuple[Floats, Floats]:
    """The seconds since midnight, and those ahead of UTC where a cell says."""
    found = pc.extract_regex(pc.replace_substring_regex(cells, r"\pZ", " "), _CLOCK)

    def part(name: str, meaning: Callable[[str], float] = float, blank: float = 0) -> Floats:
        texts = arrow.distinct(found.field(name))
        return np.array([meaning(each) if each else blank for each in texts.levels])[texts.codes]

    hour, half = part("hour"), part("half", lambda half: 12 * (half in "pP"), np.nan)
    possible = arrow.flags(found.is_valid()) & (hour <= np.where(np.isnan(half), 23, 12))
    since = 3600 * np.where(np.isnan(half), hour, hour % 12 + half) + 60 * part("minute")
    since += part("second") + part("fraction", lambda digits: float(f".{digits}"))
    offset = part("sign", lambda sign: int(f"{sign}60"), np.nan) * (
        60 * part("hours") + part("minutes")
    )
    offset = np.where(np.isnan(offset), part("utc", lambda _: 0, np.nan), offset)
    return np.where(possible, since, UNREADABLE), offset


def _date(words: str, order: DateOrder | None) -> float:
    """The date's midnight. No order of day and month is guessed, and no part is filled in."""
    if order and (match := re.fullmatch(ORDERED, words)):
        month, day = match.group(3, 1) if order == "day_first" else match.group(1, 3)
        words = f"{match[4] if len(match[4]) == 4 else '20' + match[4]}-{month}-{day}"
    if _DATE.fullmatch(words):
        from dateutil.parser import parse

        with suppress(ValueError, OverflowError):
            date, other = (parse(words, default=each, ignoretz=True) for each in (EPOCH, _OTHER))
            if date == other:
                return (date - EPOCH).total_seconds()
    return UNREADABLE


def from_local(clock: Floats, zone: str, fold: int) -> Floats:
    if zone == "UTC":
        return clock
    known, rules, shifted = np.isfinite(clock), ZoneInfo(zone), clock.copy()
    quarters, codes = np.unique(clock[known] // QUARTER_HOUR * QUARTER_HOUR, return_inverse=True)
    starts = (EPOCH.replace(tzinfo=rules) + timedelta(seconds=quarter) for quarter in quarters)
    # An hour that a change skips has two offsets too, but only the later reading.
    moments = [max(start.timestamp(), start.replace(fold=fold).timestamp()) for start in starts]
    shifted[known] += (moments - quarters)[codes]
    return shifted
