"""The anytime interval over the course of a trial."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from jitai_dash.core.analysis import ROBUST, Analysis
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.days import local_time
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log
from jitai_dash.core.results import INTERNAL, Estimate, Result, Row, plain
from jitai_dash.inference.effects import Effects, Estimator
from jitai_dash.inference.estimators import ANYTIME_ROWS
from jitai_dash.inference.sample import due_rows

_EVEN_LOOKS = 30
_EVEN_UP_TO = 10_000
_LATER_STEP = 3
"""Beyond `_EVEN_UP_TO` rows, each look has this many times the rows of the one before."""


@dataclass(frozen=True)
class Look:
    action: str
    rows_used: int
    time: datetime | None
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Band(Result):
    """An analysis's average effect with its anytime interval, refitted as the rows came in."""

    level: float
    outcome: str
    estimates: tuple[Estimate, ...]
    """At the last row."""
    fixed: tuple[Estimate, ...]
    """The same estimates, with the intervals for one planned look."""
    looks: tuple[Look, ...] = field(repr=False)
    analysis: Analysis = field(metadata=INTERNAL, repr=False)

    def rows(self) -> list[Row]:
        return [plain(look) for look in self.looks]


def band_analysis(analysis: Analysis) -> Analysis:
    """The analysis whose estimate a band follows: the average effect, by wcls or emee."""
    return analysis.averaged.changed(method=None if analysis.method in ROBUST else "anytime")


def anytime_band(log: Log, last: Effects) -> Band:
    """Refits at a few dozen looks. `last` is the result of `band_analysis` on all the rows."""
    model, level = Estimator(log, last.analysis), last.level
    estimates = model.anytime(last.fit).estimates(level)
    rows = model.flow.eligible if model.weighted else model.flow.used
    clock = _clock(log)[rows]
    zone = log.spec.design.time_zone

    def looks(found: tuple[Estimate, ...], used: int, until: float) -> list[Look]:
        time = local_time(until, zone) if _timed(log) else None
        return [Look(e.action, used, time, e.estimate, e.lower, e.upper) for e in found]

    made = looks(estimates, last.rows_used, clock.max())
    for until in _moments(clock):
        # Each look narrows the rows of the one after it.
        rows, clock = rows[clock <= until], clock[clock <= until]
        with suppress(NotEstimable):
            sample = model.sample(due_rows(model.log, rows))
            made += looks(
                model.anytime(model.fit(sample)).estimates(level), sample.rows_used, until
            )
    made.sort(key=lambda look: (log.spec.design.actions.index(look.action), look.rows_used))
    fixed = replace(last.fit, planned_decisions=None).estimates(level)
    return Band(level, last.outcome, estimates, fixed, tuple(made), last.analysis)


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
    """When the earlier looks are, latest first. Together they refit a bounded share of the rows."""
    sizes = [len(clock)]
    while sizes[-1] > _LATER_STEP * _EVEN_UP_TO:
        sizes.append(sizes[-1] // _LATER_STEP)
    even = np.linspace(ANYTIME_ROWS, sizes[-1], _EVEN_LOOKS).astype(int)
    ordered = np.sort(clock)
    moments = np.unique(ordered[np.array([*sizes, *even]) - 1])
    return [float(moment) for moment in moments[-2::-1]]
