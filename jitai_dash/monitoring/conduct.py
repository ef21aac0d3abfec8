"""Enrolment, availability and completeness.

Nothing here reads an action, a probability or an outcome's value, so a blinded reader may see it.
"""

import time
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import compress
from math import ceil

import numpy as np

from jitai_dash.core.days import DAY, local_dates
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import Result, Row, plain
from jitai_dash.monitoring.participation import people
from jitai_dash.monitoring.periods import Unit, periods_of, share
from jitai_dash.monitoring.trial import Trial

_MOST_DATES = 200


@dataclass(frozen=True)
class Headcount:
    """From one date up to the next."""

    date: date
    enrolled: int
    active: int
    """Those between their first row and their last."""
    decisions: int


@dataclass(frozen=True)
class Enrolment(Result):
    participants: int
    active: int | None
    """Of `expected`, those with a row in the last `silent_days`. None without times."""
    expected: int
    """Those whose status is active, whether or not they have started."""
    decisions: int
    first: datetime | None
    newest: datetime | None
    now: datetime | None
    running: bool
    dates: tuple[Headcount, ...] = field(repr=False)
    """Empty where the log has no times."""

    def rows(self) -> list[Row]:
        return [plain(headcount) for headcount in self.dates]


@dataclass(frozen=True)
class PeriodCompleteness:
    start: int
    decisions: int
    availability: float | None
    complete: float | None


@dataclass(frozen=True)
class Completeness(Result):
    """Over the rows that are neither excluded nor in conflict, of people who were taking part."""

    decisions: int
    available: int
    due: int
    """Available rows whose outcome should have arrived."""
    missing: int
    """Of those that are due."""
    arrived: int
    """Available rows that have their outcome, whether or not it is due."""
    availability: float | None
    complete: float | None
    """The share of the outcomes due that have arrived. While none is due, 1 once any has."""
    away: int
    """The rows that are left out here because their participant was paused or had left."""
    unit: Unit
    stretches: tuple[PeriodCompleteness, ...] = field(repr=False)

    def rows(self) -> list[Row]:
        return [plain(stretch) for stretch in self.stretches]


def is_long_over(log: Log) -> bool:
    """Whether the newest row is too old for the log to be a late export of a trial under way."""
    newest = Trial(log).newest
    return newest is not None and time.time() - newest > 90 * DAY


def enrolment(trial: Trial) -> Enrolment:
    log, timed = trial.log, trial.newest is not None
    recent = compress(log.participants, trial.silence < trial.thresholds.silent_days)
    everyone = people(log if trial.whole is None else trial.whole, trial.statuses)
    expected = {each.participant for each in everyone if not each.span_on(trial.today)}
    if trial.whole is not None:
        expected &= {*compress(log.participants, np.diff(log.bounds))}
    return Enrolment(
        participants=int(np.count_nonzero(np.diff(log.bounds))),
        active=len(expected.intersection(recent)) if timed else None,
        expected=len(expected),
        decisions=len(log),
        first=None if log.time is None else trial.moment(np.fmin.reduce(log.time, initial=np.nan)),
        newest=trial.moment(trial.newest),
        now=trial.moment(trial.now),
        running=trial.running,
        dates=_headcounts(log, tuple(trial.misdated.tolist())) if timed else (),
    )


@per_log
def _headcounts(log: Log, misdated: tuple[int, ...]) -> tuple[Headcount, ...]:
    trial, dates = Trial(log), np.array(local_dates(log))
    dates[list(misdated)] = np.nan
    joined, left = (np.sort(trial.each(reduce, dates)) for reduce in (np.fmin, np.fmax))
    first, last = int(joined[0]), int(np.nanmax(left))
    width = ceil((last - first + 1) / _MOST_DATES)
    starts = np.arange(first, last + 1, width)
    enrolled = np.searchsorted(joined, starts + width)
    active = enrolled - np.searchsorted(left, starts)
    decisions = np.bincount(((dates[~np.isnan(dates)] - first) / width).astype(np.int64))
    columns = (part.tolist() for part in (starts, enrolled, active, decisions))
    return tuple(
        Headcount(date(1970, 1, 1) + timedelta(days=start), *counts)
        for start, *counts in zip(*columns, strict=True)
    )


def completeness(trial: Trial) -> Completeness:
    periods, known = periods_of(trial.log), ~np.isnan(trial.log.outcome)
    masks = (*map(trial.present, (trial.trusted, trial.available)), trial.owed, trial.owed & known)
    decisions, available, due, came = (int(np.count_nonzero(mask)) for mask in masks)
    everything = int(np.count_nonzero(trial.present(trial.available) & known))
    stretches = tuple(
        PeriodCompleteness(int(start), int(size), share(free, size), share(seen, owed))
        for start, size, free, owed, seen in zip(
            periods.starts, *map(periods.total, masks), strict=True
        )
    )
    return Completeness(
        decisions=decisions,
        available=available,
        due=due,
        missing=due - came,
        arrived=everything,
        availability=share(available, decisions),
        complete=share(came, due) if due else share(everything, everything),
        away=int(np.count_nonzero(trial.trusted)) - decisions,
        unit=periods.unit,
        stretches=stretches,
    )
