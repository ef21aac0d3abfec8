"""Which of its rows a learner knows at each decision, under its schedule of updates."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from jitai_dash.core.arrays import Floats, Ints, run_bounds
from jitai_dash.core.days import DAY, local_clock
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import LearnerSettings, Updates
from jitai_dash.core.log import Log
from jitai_dash.learner.training import Spans, Training

HOUR = 3600
UPDATE_HOUR = 3
A_MONDAY = 4
"""In days since 1970."""


def known_spans(training: Training, settings: LearnerSettings, decisions: Ints) -> Spans:
    """The training rows that each decision knows: the earlier ones that an update has taken in.

    Both the training rows and the decisions, which are rows of the log, must have each learner's
    together and in study order. A row without a time has that of the row before it.
    """
    log, taught = training.log, training.rows
    if training.learners == (None,):
        place = np.empty(len(log), dtype=np.int64)
        place[log.study_order] = np.arange(len(log))
        starts = np.zeros(len(decisions), dtype=np.int64)
        stops = np.searchsorted(place[taught], place[decisions])
    else:
        starts = np.searchsorted(taught, log.bounds)[log.participant.codes[decisions]]
        stops = np.searchsorted(taught, decisions)
    if not settings.scheduled:
        return starts, stops
    made = _times(log, decisions)
    updated = last_updates(made, settings.updates, log.spec.design.time_zone)
    ready = _times(log, taught) + settings.delay_hours * HOUR
    # Learners with no rows share a start with the next one, and know nothing.
    for first, last in pairwise(run_bounds(starts).tolist()):
        own, start = slice(first, last), starts[first]
        if len(rows := ready[start : stops[own].max()]):
            taken_in = start + np.searchsorted(rows, updated[own], "right")
            stops[own] = np.minimum(stops[own], taken_in)
    return starts, stops


def last_updates(moments: Floats, updates: Updates, zone: str) -> Floats:
    """The latest update at or before each moment: 03:00, Monday at 03:00, or the moment itself."""
    if updates == "step":
        return moments
    days = np.floor((local_clock(moments, zone) - UPDATE_HOUR * HOUR) / DAY)
    if updates == "weekly":
        days -= (days - A_MONDAY) % 7
    distinct, clock = np.unique(days), time(UPDATE_HOUR, tzinfo=ZoneInfo(zone))
    dates = (date(1970, 1, 1) + timedelta(day) for day in distinct.tolist())
    at = np.array([datetime.combine(day, clock).timestamp() for day in dates])
    return at[np.searchsorted(distinct, days)]


def _times(log: Log, rows: Ints) -> Floats:
    if log.time is None or np.isnan(log.time).all():
        raise NotEstimable(
            "no_times",
            "Nightly, weekly and delayed updates need the time of each decision, and this log has "
            "no times. Give a column that role, or update at every step with no delay.",
        )
    return log.ordering_time(log.time)[rows]
