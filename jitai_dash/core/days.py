"""Calendar dates and days in study."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.log import Log, per_log

DAY = 86_400.0


@per_log
def local_dates(log: Log) -> Floats | None:
    """Each row's date in the study's time zone, in days since 1970; NaN where unknown."""
    time, zone = log.time, log.spec.design.time_zone
    if time is None:
        return None
    return np.floor(local_clock(time, zone) / DAY)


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
