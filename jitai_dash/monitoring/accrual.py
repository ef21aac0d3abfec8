"""Enrolment against its target, and when the target will be reached.

Enrolments are taken to be a Poisson process of constant, unknown rate, with Jeffreys' prior. After
n of them in t days the rate is Gamma(n + 1/2, t), and the wait for m more is t times a beta prime
(m, n + 1/2) variable. So the interval allows both for chance and for the rate being estimated.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate

import numpy as np
from scipy import special

from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.monitoring.cohort import CohortAnalysis

LEVEL = 0.9
RECENT_DAYS = 56
FEWEST, SHORTEST_DAYS = 3, 14
"""The enrolments after the first day, and the days, from which a pace is estimated."""
FURTHEST_YEARS = 10


@dataclass(frozen=True)
class Projection:
    """When the target is reached, if the pace holds. A date over ten years off is None."""

    per_week: float
    end: date | None
    """The median."""
    earliest: date | None
    latest: date | None
    chance_in_time: float | None
    """Of reaching the target by `enrolment_ends`, while that lies ahead."""
    needed_per_week: float | None
    recent: int | None
    """Enrolments in the last eight weeks, if chance hardly allows them at the overall pace."""


@dataclass(frozen=True)
class Accrual(Result):
    as_of: date
    enrolled: int
    undated: int
    """How many of them have no date: those who withdrew, and any that the data leave blank."""
    later: int
    """Those whose date of enrolment is still to come. They are not counted."""
    target: int | None
    enrolment_ends: date | None
    finished: bool
    projection: Projection | None
    totals: dict[date, int] = field(repr=False, metadata=INTERNAL)
    """On each date with an enrolment, those so far who have a date."""

    def rows(self) -> list[Row]:
        return [{"date": day.isoformat(), "enrolled": n} for day, n in self.totals.items()]

    def to_dict(self) -> Row:
        return super().to_dict() | {"totals": self.rows()}


class AccrualAnalysis(CohortAnalysis[Accrual]):
    """Enrolment against the planned number and date, with a projected end."""

    def run(self, snapshot: Snapshot) -> Accrual:
        design, cohort = snapshot.log.spec.design, self.cohort(snapshot)
        today, target, ends = (
            self.cut_off(cohort),
            design.planned_participants,
            design.enrolment_ends,
        )
        known = sorted(each.enrolled for each in cohort.people if each.enrolled)
        if not (known or target):
            raise NotEstimable("no_dates", "Neither the log nor a table says when anyone enrolled.")
        dates = [day for day in known if day <= today]
        undated = len(cohort.people) - len(known) + cohort.withdrawn
        enrolled, by_date = len(dates) + undated, Counter(dates)
        wanted = 0 if snapshot.finished else (target or 0) - enrolled
        return Accrual(
            as_of=today,
            enrolled=enrolled,
            undated=undated,
            later=len(known) - len(dates),
            target=target,
            enrolment_ends=ends,
            finished=snapshot.finished,
            projection=project(dates, today, wanted, ends, undated) if wanted > 0 else None,
            totals=dict(zip(by_date, accumulate(by_date.values()), strict=True)),
        )


def project(
    dates: list[date], today: date, wanted: int, ends: date | None = None, undated: int = 0
) -> Projection | None:
    """From the sorted dates so far. The first day starts the clock, and is no evidence of pace."""
    ago = np.array([(today - day).days for day in dates if day > dates[0]])
    if len(ago) < FEWEST or (days := (today - dates[0]).days) < SHORTEST_DAYS:
        return None
    count, left = len(ago) + undated, (ends - today).days if ends and ends > today else None
    shares = special.betaincinv(wanted, count + 0.5, [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2])
    end, earliest, latest = (
        today + timedelta(days=wait) if wait < 365.25 * FURTHEST_YEARS else None
        for wait in np.ceil(days * shares / (1 - shares)).tolist()
    )
    return Projection(
        per_week=7 * count / days,
        end=end,
        earliest=earliest,
        latest=latest,
        chance_in_time=left and float(special.betainc(wanted, count + 0.5, left / (left + days))),
        needed_per_week=left and 7 * wanted / left,
        recent=_unlike_the_rest(int((ago < RECENT_DAYS).sum()), len(ago), days),
    )


def _unlike_the_rest(recent: int, count: int, days: int) -> int | None:
    """At a constant pace the recent enrolments are a binomial share of all."""
    if days <= RECENT_DAYS:
        return None
    share = RECENT_DAYS / days
    tails = special.bdtr(recent, count, share), special.bdtrc(recent - 1, count, share)
    return recent if min(tails) < 0.025 else None
