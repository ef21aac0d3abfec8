"""Calendar dates and days in study."""

from datetime import UTC, date, datetime
from math import isnan
from zoneinfo import ZoneInfo

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import SpecError
from jitai_dash.core.log import Log, per_log

DAY = 86_400.0
_EPOCH = date(1970, 1, 1).toordinal()


@per_log
def local_dates(log: Log) -> Floats | None:
    """Each row's date in the study's time zone, in days since 1970; NaN where unknown."""
    return None if log.time is None else local_days(log.time, log.spec.design.time_zone)


def local_days(time: Floats, zone: str) -> Floats:
    return np.floor(local_clock(time, zone) / DAY)


def as_date(day: float) -> date | None:
    """The date that is so many days after 1970 began; None for NaN."""
    return None if isnan(day) else date.fromordinal(_EPOCH + int(day))


def as_day(day: date) -> int:
    return day.toordinal() - _EPOCH


def read_date(day: date | str | None, zone: str) -> date:
    """A date that someone gave, as the zone's calendar has it. By default, today."""
    if isinstance(day, str):
        try:
            day = datetime.fromisoformat(day.strip())
        except ValueError:
            raise SpecError(f'"{day}" is not a date. Write it as 2026-01-31.') from None
    day = day or datetime.now(UTC)
    if not 1900 <= day.year < 2200:
        raise SpecError(f"The year {day.year} is out of range. Write a date as 2026-01-31.")
    if isinstance(day, datetime):
        return (day.astimezone(ZoneInfo(zone)) if day.tzinfo else day).date()
    return day


def decisions_between(
    log: Log, participant: str, start: date | None, end: date | None
) -> tuple[int | None, int | None]:
    """Someone's first decision from one date, and their last up to another. None is open."""
    if (dates := local_dates(log)) is None:
        raise SpecError("The log has no times, so give the decisions by their numbers.")
    own = log.rows_of(participant)
    dates, numbers = dates[own], log.decision[own]
    inside = (dates >= as_day(start or date.min)) & (dates <= as_day(end or date.max))
    if not inside.any():
        raise SpecError(f'"{participant}" has no decision on those dates. Choose other dates.')
    first, last = int(numbers[inside].min()), int(numbers[inside].max())
    spanned = (numbers >= (first if start else -np.inf)) & (numbers <= (last if end else np.inf))
    if (spanned & ~inside & ~np.isnan(dates)).any():
        raise SpecError(
            f"The decisions on those dates run from {first} to {last}, but some between them have "
            "other dates. Give the decisions by their numbers."
        )
    return first if start else None, last if end else None


def has_days(log: Log) -> bool:
    """Whether `study_days` can tell them."""
    return log.day is not None or log.time is not None


def study_days(log: Log) -> Floats | None:
    """The `day` column, or else days since the participant's first date, which is day 1."""
    if log.day is not None:
        return log.day
    dates = local_dates(log)
    if dates is None:
        return None
    first = np.full(len(log.participants), np.nan)
    np.fmin.at(first, log.participant.codes, dates)
    days: Floats = dates - first[log.participant.codes] + 1
    return days


def local_clock(time: Floats, zone: str) -> Floats:
    """What the zone's clocks showed, in seconds since they showed 1970."""
    return time + _offsets(time, zone)


def local_time(seconds: float, zone: str) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).astimezone(ZoneInfo(zone))


def near_clock_change(time: Floats, zone: str) -> Ints:
    """The places of the times that lie within a day of when the zone's clocks went back."""
    known = time[~np.isnan(time)]
    if zone == "UTC" or not len(known):
        return np.zeros(0, dtype=np.int64)
    days = np.arange(known.min() // DAY, known.max() // DAY + 3)
    ahead = np.array([local_time(day * DAY, zone).utcoffset() for day in days], "timedelta64[s]")
    return np.flatnonzero(np.isin(time // DAY, days[:-2][ahead[:-2] > ahead[2:]]))


def _offsets(time: Floats, zone: str) -> Floats | float:
    if zone == "UTC":
        return 0.0
    import pandas as pd

    moments = pd.to_datetime(np.floor(time), unit="s", utc=True)
    shift = moments.tz_convert(zone).tz_localize(None) - moments.tz_localize(None)
    return np.asarray(shift.total_seconds(), dtype=np.float64)
