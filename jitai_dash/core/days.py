"""Calendar dates and days in study."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.log import Log, per_log

DAY = 86_400.0


@per_log
def local_dates(log: Log) -> Floats | None:
    """Each row's date in the study's time zone, in days since 1970; NaN where unknown."""
    time, zone = log.time, log.spec.design.time_zone
    if time is None:
        return None
    return np.floor((time + _offsets(time, zone)) / DAY)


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


def local_time(seconds: float, zone: str) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).astimezone(ZoneInfo(zone))


def _offsets(time: Floats, zone: str) -> Floats | float:
    if zone == "UTC":
        return 0.0
    import pandas as pd

    moments = pd.to_datetime(np.floor(time), unit="s", utc=True)
    shift = moments.tz_convert(zone).tz_localize(None) - moments.tz_localize(None)
    return np.asarray(shift.total_seconds(), dtype=np.float64)
