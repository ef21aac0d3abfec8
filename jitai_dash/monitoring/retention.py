"""Retention by week since enrolment: who has not left, and who still has decisions logged."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
from scipy import special

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.days import as_day, local_dates
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log
from jitai_dash.core.results import Result, Row, plain
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.monitoring.cohort import CohortAnalysis
from jitai_dash.monitoring.participation import Person

MOST_WEEKS = 520


@dataclass(frozen=True)
class Week:
    week: int
    """1 is the first seven days."""
    at_risk: int
    """Those who had enrolled long enough ago to begin it, and had not left before it."""
    left: int
    retained: float
    """The Kaplan-Meier estimate at its end, or as far into it as anyone has come."""
    lower: float | None
    upper: float | None
    """The 95% limits, once someone has left."""
    expected: int | None
    """Those who have reached its end, and had by then neither left nor completed."""
    logged: int | None
    """How many of them have a decision point in it. Both are None for a log without times."""


@dataclass(frozen=True)
class Retention(Result):
    as_of: date
    participants: int
    left: int
    undated: int
    """Those whom it leaves out: they withdrew, or have no date of enrolment."""
    planned_days: int | None
    """The planned stay. Without it, those who finish go on being expected."""
    weeks: tuple[Week, ...] = field(repr=False)

    def rows(self) -> list[Row]:
        return [plain(week) for week in self.weeks]


class RetentionAnalysis(CohortAnalysis[Retention]):
    """The share who have not left, and who still have decisions logged, by week since enrolment.

    Someone who has not left is censored at the cut-off, so a late enrolment is no drop-out. That
    holds too for those who completed, who stay retained.
    """

    def run(self, snapshot: Snapshot) -> Retention:
        log, cohort = snapshot.log, self.cohort(snapshot)
        today = self.cut_off(cohort)
        people = [each for each in cohort.people if each.enrolled and each.enrolled <= today]
        if not people:
            raise NotEstimable("no_dates", f"Nobody has a date of enrolment up to {today}.")
        start = _days([each.enrolled for each in people])
        left_on, completed_on, last_row = (
            _days(dates) - start
            for dates in (
                [_since(each, "left", today) for each in people],
                [_since(each, "completed", today) for each in people],
                [each.last_row for each in people],
            )
        )
        gone = ~np.isnan(left_on)
        # Day 0 is that of enrolment. A departure dated before it counts on it.
        followed = np.where(gone, np.fmax(left_on, 0), as_day(today) - start).astype(np.int64)
        # Nothing changes after the last departure, and the planned stay or else the last row.
        stay = (log.spec.design.days_per_participant or np.inf) - 1
        rows_end = np.inf if np.isnan(last_row).all() else np.nanmax(last_row)
        reach = max(min(stay, rows_end, followed.max()), followed[gone].max(initial=0))
        size = min(int(reach) // 7 + 1, MOST_WEEKS)
        columns = (
            *kaplan_meier(followed, gone, size),
            *_logging(log, people, start, np.fmin(left_on, completed_on), as_day(today), size),
        )
        return Retention(
            as_of=today,
            participants=len(people),
            left=int(gone.sum()),
            undated=sum(not each.enrolled for each in cohort.people) + cohort.withdrawn,
            planned_days=log.spec.design.days_per_participant,
            weeks=tuple(
                Week(*row) for row in zip(range(1, size + 1), *plain(columns), strict=True)
            ),
        )


def _days(dates: list[date | None]) -> Floats:
    return np.array([as_day(day) if day else np.nan for day in dates], dtype=np.float64)


def _since(person: Person, status: str, today: date) -> date | None:
    span = person.span_on(today)
    return span.start if span and span.status == status else None


def kaplan_meier(days: Ints, left: Bools, weeks: int) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """By week: those at risk and who left, the estimate, and Greenwood's limits on log(-log)."""
    size = 7 * weeks
    at_risk = len(days) - np.searchsorted(np.sort(days), np.arange(size))
    events = np.bincount(days[left & (days < size)], minlength=size)
    with np.errstate(divide="ignore", invalid="ignore"):
        retained = np.cumprod(1 - events / np.maximum(at_risk, 1), dtype=np.float64)[6::7]
        greenwood = np.cumsum(np.where(events, events / at_risk / (at_risk - events), 0))[6::7]
        width = np.exp(special.ndtri(0.975) * np.sqrt(greenwood) / -np.log(retained))
    lower, upper = (
        np.where(np.isnan(width), np.nan, retained**each) for each in (width, 1 / width)
    )
    return at_risk[::7], events.reshape(weeks, 7).sum(axis=1), retained, lower, upper


def _logging(
    log: Log, people: list[Person], start: Floats, ended_on: Floats, today: int, weeks: int
) -> tuple[Ints, Ints] | tuple[list[None], list[None]]:
    """A week counts once the log has passed its end, so a late export silences nobody."""
    dates, newest = local_dates(log), _days([each.last_row for each in people])
    if dates is None or np.isnan(newest).all():
        return [None] * weeks, [None] * weeks
    owner = log.participant.recoded(each.participant for each in people).codes
    week = np.floor((dates - start[owner]) / 7)
    counted = (owner >= 0) & (week >= 0) & (week < weeks)
    logged = np.zeros((len(people), weeks), dtype=bool)
    logged[owner[counted], week[counted].astype(np.int64)] = True
    ends = 7 * np.arange(weeks) + 6
    passed = start[:, None] + ends <= min(today, np.nanmax(newest))
    expected = passed & ~(ended_on[:, None] <= ends)
    return expected.sum(axis=0), (logged & expected).sum(axis=0)
