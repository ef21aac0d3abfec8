"""The anytime interval over the course of a trial."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from jitai_dash.core.analysis import ROBUST, Analysis
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.days import local_time
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.inference.effects import Estimating, Estimator
from jitai_dash.inference.estimators import ANYTIME_ROWS, RegressionFit
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.inference.sample import due_rows

_EVEN_LOOKS = 30
_EVEN_UP_TO = 10_000
"""Up to this many rows the looks are evenly spaced. Beyond, the gaps grow with the refits' cost."""


@dataclass(frozen=True)
class Look:
    action: str
    rows_used: int
    time: datetime | None
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Band(AnalysisResult):
    """An analysis's average effect with its anytime interval, refitted as the rows came in."""

    estimates: tuple[Estimate, ...]
    """At the last row."""
    looks: tuple[Look, ...]

    def rows(self) -> list[Row]:
        return [plain(look) for look in self.looks]


def band_analysis(analysis: Analysis) -> Analysis:
    """The analysis whose estimate a band follows: the average effect, by wcls or emee."""
    return analysis.averaged.changed(
        method=None if analysis.method in (*ROBUST, "dcee") else "anytime"
    )


def anytime_band(log: Log, analysis: Analysis, estimate: Estimating) -> Band:
    """Refits at a few dozen looks. `analysis` is from `band_analysis`."""
    last, model, level = estimate(analysis), Estimator(log, analysis), analysis.level
    if model.method == "dcee":
        raise NotEstimable(
            "distal",
            "A distal outcome is known only at the end, so it has no course over the trial.",
        )
    estimates = model.anytime(last.fit).estimates(level)
    rows = model.flow.eligible if model.weighted else model.flow.used
    clock = _clock(log)[rows]
    zone = last.design.time_zone if _timed(log) else None

    def looks(fitted: RegressionFit, used: int, until: float) -> list[Look]:
        time = local_time(until, zone) if zone else None
        found = model.anytime(fitted).estimates(level)
        return [Look(e.action, used, time, e.estimate, e.lower, e.upper) for e in found]

    made = looks(last.fit, last.rows_used, clock.max())
    for until in _moments(clock):
        # Each look narrows the rows of the one after it.
        earlier = np.flatnonzero(clock <= until)
        rows, clock = rows[earlier], clock[earlier]
        with suppress(NotEstimable):
            sample = model.sample(due_rows(model.log, rows))
            made += looks(model.fit(sample), sample.rows_used, until)
    made.sort(key=lambda look: (last.design.actions.index(look.action), look.rows_used))
    return Band(estimates, tuple(made), analysis=last.analysis, spec=last.spec)


def _timed(log: Log) -> bool:
    return log.time is not None and not np.isnan(log.time).all()


def _clock(log: Log) -> Floats | Ints:
    """Each row's time, or else its decision number. A row with no time takes the one before it."""
    if log.time is None or not _timed(log):
        return log.decision
    if not np.isnan(log.time).any():
        return log.time
    clock = np.empty(len(log))
    clock[log.study_order] = np.fmax.accumulate(log.time[log.study_order])
    return np.nan_to_num(clock, nan=np.nanmin(log.time))


def _moments(clock: Floats | Ints) -> list[float]:
    """When the earlier looks are, latest first. In a large log they are few among the late rows."""
    sizes, even = [len(clock)], max(min(len(clock), _EVEN_UP_TO) // _EVEN_LOOKS, 1)
    while (size := sizes[-1]) > ANYTIME_ROWS:
        step = max(even, int(size * min(size / (10 * _EVEN_UP_TO), 0.75)))
        sizes.append(max(size - step, ANYTIME_ROWS))
    moments = np.unique(np.sort(clock)[np.array(sizes) - 1])
    return [float(moment) for moment in moments[-2::-1]]
