"""What the checks look at, and the form in which they answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds
from jitai_dash.core.calibration import randomised
from jitai_dash.core.days import DAY, local_time, study_days
from jitai_dash.core.findings import Severity
from jitai_dash.core.log import Log
from jitai_dash.core.thresholds import Monitoring


class CannotCheck(Exception):
    """The log lacks what a check needs. The message is the reason, as a sentence."""


@dataclass(frozen=True, eq=False)
class Sign:
    """What a check saw, before it is dressed as a finding."""

    sentence: str
    participant: int | None = None
    rows: Ints | None = None
    """The rows that it covers."""
    severity: Severity | None = None
    """Where it differs from the check's usual one."""
    marks: Mapping[str, float] | None = None
    """Numbers that rise only with new evidence: by default the count of rows, and the last."""
    slack: float = 0
    """How far a mark may rise without reopening a noted finding."""
    who: tuple[str, ...] = ()
    part: str = ""
    span: tuple[int, int] | None = None
    """The first and last decision, where these are not those of `rows`."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A log at a moment."""

    log: Log
    clock: float | None = None
    """The present, in Unix seconds; None to judge the log as of its newest row."""
    running: bool = False
    withdrawals: bool = False
    """Someone has been removed, whose outcomes a pooled learner had seen."""

    @property
    def thresholds(self) -> Monitoring:
        return self.log.spec.monitoring

    @property
    def now(self) -> float | None:
        return self.newest if self.clock is None else self.clock

    @cached_property
    def newest(self) -> float | None:
        newest = np.fmax.reduce(self.last_seen, initial=np.nan)
        return None if np.isnan(newest) else float(newest)

    @property
    def last_seen(self) -> Floats:
        """For each participant the time of their newest row; NaN where there is none."""
        return self.log.memo("last seen", lambda: self.each(np.fmax, self.log.time))

    @property
    def silence(self) -> Floats:
        """For each participant the days since their newest row."""
        return ((np.nan if self.now is None else self.now) - self.last_seen) / DAY

    @property
    def trusted(self) -> Bools:
        """Excluded and conflicting rows are no evidence of a fault: nothing rests on them."""
        return self.log.memo("trusted", lambda: ~(self.log.excluded | self.log.conflicting))

    @property
    def available(self) -> Bools:
        return self.log.memo("trusted, available", lambda: self.trusted & self.log.available)

    @property
    def randomised(self) -> Bools:
        if not self.log.has_probabilities:
            raise CannotCheck("The log has no probabilities.")
        return self.log.memo("randomised", lambda: randomised(self.log))

    @property
    def followed(self) -> Bools:
        """For each participant, whether any of their rows is not excluded."""
        return self.log.memo("followed", lambda: self.count(~self.log.excluded) > 0)

    @property
    def day(self) -> Floats | None:
        """Each row's whole day in study; NaN where unknown."""
        return self.log.memo("whole days", lambda: _whole_days(self.log))

    @property
    def days_back(self) -> Floats | None:
        """How many days each row lies before its participant's last."""
        day = self.day
        if day is None:
            return None
        return self.log.memo("days back", lambda: self.spread(self.each(np.fmax, day)) - day)

    @property
    def days_in_study(self) -> Floats:
        return self.log.memo("days in study", lambda: self.each(np.fmax, self.days_back) + 1)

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

    def of(self, participant: str | None) -> "Trial":
        """One participant's rows at the same moment; for None, everyone's."""
        if participant is None:
            return self
        return Trial(self.log.take(self.log.rows_of(participant)), self.now, self.running)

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

    def spread(self, values: Floats | Ints) -> Floats:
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

    def signs(self, faulty: Bools, describe: Callable[[Ints], str]) -> Iterator[Sign]:
        """One sign for each participant who has faulty rows."""
        for participant, rows in self.by_participant(np.flatnonzero(faulty)):
            yield Sign(describe(rows), participant, rows)


def _whole_days(log: Log) -> Floats | None:
    days, per_day = study_days(log), log.spec.design.decisions_per_day
    if days is not None and np.isfinite(days).any():
        return np.floor(days)
    if per_day is None or len(log) == 0:
        return None
    return np.asarray((log.decision - log.decision.min()) // per_day + 1, dtype=np.float64)
