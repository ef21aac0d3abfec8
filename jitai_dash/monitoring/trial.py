"""What the checks look at, and the form in which they answer."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds
from jitai_dash.core.calibration import randomised
from jitai_dash.core.days import DAY, as_day, local_clock, local_dates, local_time, study_days
from jitai_dash.core.features import columns_of
from jitai_dash.core.findings import Severity
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.snapshot import Change, StatusEntry, StatusSpan
from jitai_dash.core.text import fold
from jitai_dash.core.thresholds import Monitoring
from jitai_dash.monitoring.runs import RunLengths
from jitai_dash.monitoring.status import Away, absences

T = TypeVar("T")


class CannotCheck(Exception):
    """The log lacks what a check needs. The arguments are keys of `finding_text.NOT_CHECKED`."""


@dataclass(frozen=True, eq=False)
class Signal:
    """What a check saw, in rows and participants' codes. It becomes a `Finding`."""

    participant: int | None = None
    rows: Ints | None = None
    """The rows that it covers."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """For its sentences, besides the count of `rows`. One that is None is left out."""
    kind: str = ""
    severity: Severity | None = None
    """Where it is milder than the check's gravest."""
    who: Ints | None = None
    """The participants whom a signal about the whole study concerns."""
    part: str = ""
    span: tuple[int, int] | None = None
    """The first and last decision, where these are not those of `rows`."""
    marks: Mapping[str, float] | None = None
    """Numbers that rise only with new evidence: by default the count of rows, and the last."""
    slack: float = 0
    """How far a mark may rise without reopening a noted finding."""
    retest: "Retest | None" = None
    component: str | None = None


@dataclass(frozen=True, eq=False)
class Retest:
    """How a statistical check judges the rows that came after a note, by themselves."""

    rows: Ints
    """All that it judged, in order."""
    test: Callable[[Ints], Signal | None]


def _of_log(compute: Callable[["Trial"], T]) -> "cached_property[T]":
    """A property that does not depend on the clock, and so is computed once for a log."""
    once = per_log(lambda log: compute(Trial(log)))
    return cached_property(lambda trial: once(trial.log))


def per_statuses(compute: Callable[..., T]) -> Callable[..., T]:
    """Computes a function of a trial, but not of its clock, once for a log and its statuses.

    A log outlives many entries, so only what the latest statuses gave is kept.
    """
    latest = per_log(lambda log, *args: dict[tuple[StatusEntry, ...], T]())

    def once(trial: "Trial", *args: Hashable) -> T:
        kept = latest(trial.log, *args)
        if (found := kept.get(trial.statuses)) is None:
            found = compute(trial, *args)
            kept.clear()
            kept[trial.statuses] = found
        return found

    return once


@dataclass(frozen=True, eq=False)
class Trial:
    """A log at a moment."""

    log: Log
    clock: float | None = None
    """The present, in Unix seconds; None to judge the log as of its newest row."""
    running: bool = False
    changes: tuple[Change, ...] = ()
    """The study's history, as its snapshot has it."""
    statuses: tuple[StatusEntry, ...] = ()
    whole: Log | None = None
    """The log that this one is a part of, which alone has the participants' table."""

    @property
    def withdrawals(self) -> tuple[Change, ...]:
        """Each removed someone, whose outcomes a pooled learner had seen."""
        return tuple(change for change in self.changes if change.kind == "withdrawal")

    @property
    def thresholds(self) -> Monitoring:
        return self.log.spec.monitoring

    @property
    def now(self) -> float | None:
        return self.newest if self.clock is None else self.clock

    @cached_property
    def today(self) -> date:
        """The date on which statuses are read. With no clock, that of the latest row or change."""
        known = [self.newest or 0, *(change.made.timestamp() for change in self.changes[-1:])]
        now = self.clock or max(known) or time.time()
        return local_time(now, self.log.spec.design.time_zone).date()

    @cached_property
    def misdated(self) -> Ints:
        """A minority of rows that lie days ahead of the present, as a wrong clock gives."""
        times, present = self.log.time, time.time() if self.clock is None else self.clock
        if times is None or not (self._latest > present + DAY).any():
            return np.arange(0)
        ahead = np.flatnonzero(times > present + DAY)
        apart = times[ahead].min() > present + 3 * DAY and len(ahead) < len(times) / 2
        return ahead if apart else ahead[:0]

    @cached_property
    def times(self) -> Floats | None:
        """Each row's time; NaN where it is missing or misdated."""
        if self.log.time is None or len(self.misdated) == 0:
            return self.log.time
        times = self.log.time.copy()
        times[self.misdated] = np.nan
        return times

    @_of_log
    def _latest(self) -> Floats:
        return self.each(np.fmax, self.log.time)

    @cached_property
    def last_seen(self) -> Floats:
        """For each participant the time of their newest row; NaN where there is none."""
        return self.each(np.fmax, self.times) if len(self.misdated) else self._latest

    @cached_property
    def newest(self) -> float | None:
        newest = np.fmax.reduce(self.last_seen, initial=np.nan)
        return None if np.isnan(newest) else float(newest)

    @property
    def silence(self) -> Floats:
        """For each participant the days since their newest row."""
        return ((np.nan if self.now is None else self.now) - self.last_seen) / DAY

    @_of_log
    def trusted(self) -> Bools:
        """Excluded and conflicting rows are no evidence of a fault: nothing rests on them."""
        return ~(self.log.excluded | self.log.conflicting)

    @_of_log
    def available(self) -> Bools:
        return self.trusted & self.log.available

    @property
    def spans(self) -> Mapping[str, tuple[StatusSpan, ...]]:
        return absences(self.log if self.whole is None else self.whole, self.statuses)

    @cached_property
    @per_statuses
    def absent(self) -> Away:
        return Away.of(self.log, self.spans)

    @cached_property
    @per_statuses
    def away(self) -> Bools:
        """The rows dated while their participant was paused, or after they left or completed."""
        away, codes = np.zeros(len(self.log), dtype=bool), self.log.participant.codes
        if len(self.absent) and (dates := local_dates(self.log)) is not None:
            rows = np.flatnonzero(self.spread(np.isin(self.everyone, self.absent.code)))
            away[rows] = self.absent.on(codes[rows], dates[rows])
        return away

    def present(self, rows: Bools) -> Bools:
        """Some rows, less those of people who were away, from whom nothing is expected."""
        return rows & ~self.away if len(self.absent) else rows

    @property
    def everyone(self) -> Ints:
        return np.arange(len(self.log.participants))

    @cached_property
    def active(self) -> Bools:
        """For each participant, whether their status today is active."""
        return ~self.absent.on(self.everyone, as_day(self.today))

    @cached_property
    def expected_since(self) -> Floats:
        """For each participant their newest row's time or, if later, the end of their pause."""
        absent, since = self.absent, self.last_seen.copy()
        if (over := absent.stop <= as_day(self.today)).any():
            midnight = absent.stop[over] * DAY
            midnight -= local_clock(midnight, self.log.spec.design.time_zone) - midnight
            np.maximum.at(since, absent.code[over], midnight)
        return since

    @_of_log
    def dates(self) -> tuple[Floats, Floats]:
        """For each participant, the dates of their first row and of their last."""
        dates = local_dates(self.log)
        return self.each(np.fmin, dates), self.each(np.fmax, dates)

    @_of_log
    def randomised(self) -> Bools:
        if not self.log.has_probabilities:
            raise CannotCheck("no_probabilities")
        return randomised(self.log)

    @_of_log
    def context(self) -> tuple[str, ...]:
        """The columns that the study file names as context, or uses as features."""
        spec = self.log.spec
        named = columns_of([*(spec.columns.context or ()), *spec.named_features], self.log.columns)
        return tuple({fold(name): name for name in named}.values())

    def settled(self, name: str) -> Bools:
        """The trusted rows on which a column is not waiting for another table's data."""
        derived = self.log.derived
        return self.trusted & ~derived.pending(name) if derived else self.trusted

    @_of_log
    def followed(self) -> Bools:
        """For each participant, whether any of their rows is not excluded."""
        return self.count(~self.log.excluded) > 0

    @_of_log
    def stuck_days(self) -> Ints:
        """The rows over which the day column stood still, or was blank, for over two days."""
        log = self.log
        if log.day is None or log.time is None or len(log) == 0:
            return np.arange(0)
        runs = RunLengths.of(log, np.arange(len(log)), np.floor(np.nan_to_num(log.day, nan=-1e9)))
        ends = runs.start + runs.length - 1
        long = log.time[ends] - log.time[runs.start] > 2.1 * DAY
        if not long.any():
            return np.arange(0)
        # A pause in the study counts as one day at most: a day column may rightly skip it.
        elapsed = np.nancumsum(np.clip(np.diff(log.time, prepend=np.nan), 0, DAY))
        return np.flatnonzero(
            np.repeat(long & (elapsed[ends] - elapsed[runs.start] > 2.1 * DAY), runs.length)
        )

    @_of_log
    def day(self) -> Floats | None:
        """Each row's whole day in study; NaN where unknown. Dates replace a stuck day column."""
        log = self.log
        days, per_day = study_days(log), log.spec.design.decisions_per_day
        if days is not None and len(self.stuck_days) and (dates := local_dates(log)) is not None:
            first_day = np.nan_to_num(self.each(np.fmin, days), nan=1)
            by_date = dates + self.spread(first_day - self.each(np.fmin, dates))
            stuck = np.isin(log.participant.codes, self.people(self.stuck_days))
            days = np.where(stuck, by_date, days)
        if days is not None and np.isfinite(days).any():
            return np.floor(days)
        if per_day is None or len(log) == 0:
            return None
        return np.asarray((log.decision - log.decision.min()) // per_day + 1, dtype=np.float64)

    @_of_log
    def days_back(self) -> Floats | None:
        """How many days each row lies before its participant's last."""
        return None if self.day is None else self.spread(self.each(np.fmax, self.day)) - self.day

    @_of_log
    def days_in_study(self) -> Floats:
        return self.each(np.fmax, self.days_back) + 1

    @cached_property
    def due(self) -> Bools:
        """The available rows whose outcome should have arrived."""
        log, wait = self.log, self.thresholds.outcome_due_hours * 3600
        if log.time is not None and self.now is not None and self.newest is not None:
            return self.available & ~(log.time > self.now - wait)
        if wait == 0:
            return self.available
        if log.day is not None and (back := self.days_back) is not None:
            return self.available & ~(back <= wait / DAY)
        later = self.spread(log.bounds[1:]) - np.arange(len(log)) - 1
        return self.available & (later >= (log.spec.design.decisions_per_day or 1) * wait / DAY)

    @cached_property
    def owed(self) -> Bools:
        """The rows whose outcome is due, from someone who was taking part."""
        return self.present(self.due)

    @cached_property
    def missing(self) -> Bools:
        """The rows whose outcome is owed and has not arrived."""
        return self.owed & np.isnan(self.log.outcome)

    def of(self, participant: str | None) -> "Trial":
        """One participant's rows at the same moment; for None, everyone's."""
        if participant is None:
            return self
        own = self.log.take(self.log.rows_of(participant))
        return replace(self, log=own, clock=self.now, whole=self.log)

    def moment(self, seconds: float | None) -> datetime | None:
        if seconds is None or np.isnan(seconds):
            return None
        return local_time(seconds, self.log.spec.design.time_zone)

    def count(self, rows: Bools) -> Ints:
        """For each participant, how many of some rows are theirs."""
        return np.diff(np.searchsorted(np.flatnonzero(rows), self.log.bounds))

    def each(self, reduce: np.ufunc, values: Floats | None) -> Floats:
        """A reduction over each participant's rows; NaN for one who has none."""
        bounds = self.log.bounds
        result = np.full(len(bounds) - 1, np.nan)
        present = np.diff(bounds) > 0
        if values is not None and present.any():
            result[present] = reduce.reduceat(values, bounds[:-1][present])
        return result

    def spread(self, values: Floats | Ints | Bools) -> Floats:
        """One value a participant, repeated for each of their rows."""
        return np.repeat(np.asarray(values, dtype=np.float64), np.diff(self.log.bounds))

    def own(self, participant: int, rows: Bools) -> Ints:
        """Those of some rows that are one participant's."""
        start, stop = self.log.bounds[participant : participant + 2]
        return np.asarray(start + np.flatnonzero(rows[start:stop]))

    def by_participant(self, rows: Ints) -> Iterator[tuple[int, Ints]]:
        codes = self.log.participant.codes[rows]
        bounds = run_bounds(codes).tolist()
        for start, stop in pairwise(bounds):
            yield int(codes[start]), rows[start:stop]

    def in_study_order(self, rows: Bools) -> Ints:
        order = self.log.study_order
        return order[rows[order]]

    def people(self, rows: Ints) -> Ints:
        """The participants who have some rows."""
        return np.flatnonzero(np.bincount(self.log.participant.codes[rows]))

    def days_over(self, rows: Ints) -> float | None:
        """The days from the first of some rows to the last; None where the log cannot tell."""
        for values, unit in ((self.times, DAY), (self.day, 1)):
            if values is not None and not np.isnan(some := values[rows]).all():
                return float(np.nanmax(some) - np.nanmin(some)) / unit
        return None

    def lasts(self, rows: Ints, days: float) -> bool:
        """Whether some rows span so many days, for all that the log can tell."""
        over = self.days_over(rows)
        return over is None or over >= days

    def signals(
        self, faulty: Bools, facts: Callable[[Ints], Mapping[str, Any]] = lambda rows: {}
    ) -> Iterator[Signal]:
        """One signal for each participant who has faulty rows."""
        for participant, rows in self.by_participant(np.flatnonzero(faulty)):
            yield Signal(participant, rows, facts(rows))

    def gathered(
        self, rows: Ints, facts: Callable[[Ints], Mapping[str, Any]], part: str = ""
    ) -> Iterator[Signal]:
        """One signal for the study if most participants have some rows, and else one for each."""
        who = self.people(rows)
        if len(who) > max(1, np.count_nonzero(self.followed) / 2):
            yield Signal(None, rows, facts(rows), who=who, part=part)
        else:
            for participant, own in self.by_participant(rows):
                yield Signal(participant, own, facts(own), part=part)
