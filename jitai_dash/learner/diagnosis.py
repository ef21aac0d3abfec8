"""Looks for one simple fault of a service that would have logged what the replay misses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.learner.replay import EFFORT, Course

Cause: TypeAlias = Literal["skipped_update", "doubled_update", "stale_state", "lost_prior", "reset"]

FEWEST_MISSES = 3
"""Among the many faults that are tried, one would fit fewer by chance."""
_PROBES = 6
_MOST_UPDATES = 100
"""Tried before the first difference, since a fault can hide while the probability is clipped."""
_PATIENCE = 50
"""How many more faults are tried after one fits, in case another fits better."""
_ROWS_TO_SPEND = 20_000_000
_ROWS_A_TRY = 4000
"""What trying a fault costs besides its rows."""


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    row: int
    """The first decision that was made under the fault, which may come before the first miss."""


class Diagnoser:
    """Diagnoses learners one after another, until a few seconds' worth of work is spent."""

    def __init__(self, logged: Floats, miss: Floats, tolerance: float) -> None:
        """`logged` is the log's rows by actions. `miss` is NaN where nothing can be compared."""
        self._logged, self._miss, self._tolerance = logged, miss, tolerance
        self._left = _ROWS_TO_SPEND

    @property
    def exhausted(self) -> bool:
        return self._left <= 0

    def diagnose(self, course: Course) -> Diagnosis | None:
        """The fault under which one learner's course gives the log, if one does."""
        course = course.take(np.flatnonzero(~np.isnan(self._miss[course.decisions])))
        misses = np.flatnonzero(self._miss[course.decisions] > self._tolerance)
        if len(misses) < FEWEST_MISSES or self.exhausted:
            return None
        course = _with_rows(course, np.arange(course.starts[0], course.stops[-1]))
        course = replace(course, starts=0 * course.starts, stops=course.stops - course.starts)
        updates = np.flatnonzero(np.diff(course.stops, prepend=0))
        before = updates[updates <= misses[0]][::-1][:_MOST_UPDATES].tolist()
        best, least, patience = None, np.inf, _PATIENCE
        for cause, faulty, begin in _faults(course, before, int(misses[0])):
            # A stale state may have been mended; any other fault stays in the posterior.
            end = int(misses[-1]) + 1 if cause == "stale_state" else None
            if (error := self._error(faulty, misses, slice(begin, end), least)) < least:
                caught_up = end and not ((updates > begin) & (updates < end)).any()
                named = "skipped_update" if caught_up else cause
                best, least = Diagnosis(named, int(course.decisions[begin])), error
            patience -= best is not None
            if self.exhausted or not patience or least < self._tolerance / 1000:
                break
        return best

    def _error(self, faulty: Course, misses: Ints, lasting: slice, rival: float) -> float:
        """Its mean error at some of the misses. Infinite unless it gives the log while it lasts."""
        probes = faulty.take(misses[np.linspace(0, len(misses) - 1, _PROBES).astype(int)])
        self._left -= len(faulty.training.rows) + _ROWS_A_TRY
        errors, healthy = self._errors(probes), self._miss[probes.decisions].mean()
        if errors.max() > self._tolerance or errors.mean() >= min(rival, healthy / 3):
            return np.inf
        self._left -= len(faulty.decisions)
        fits = not (self._errors(faulty.take(lasting)) > self._tolerance).any()
        return float(errors.mean()) if fits else np.inf

    def _errors(self, course: Course) -> Floats:
        apart = np.abs(course.replayed(EFFORT // 10) - self._logged[course.decisions])
        return np.asarray(np.fmax.reduce(apart, axis=1))


def _faults(course: Course, updates: list[int], miss: int) -> Iterator[tuple[Cause, Course, int]]:
    """Each fault to try, with the course under it and its first decision. The latest come first."""
    for learner in course.learner.without_prior():
        for begin in dict.fromkeys([0, *updates[:1], miss]):
            yield "lost_prior", replace(course, learner=learner), begin
    for update in updates:
        for cause, faulty in _faults_of(course, update):
            yield cause, faulty, update


def _faults_of(course: Course, update: int) -> Iterator[tuple[Cause, Course]]:
    """The course under each fault of the update that first served this decision."""
    stops, rows = course.stops, np.arange(len(course.training.rows))
    old, new = int(stops[update - 1]) if update else 0, int(stops[update])
    after = stops >= new
    skipped = _with_rows(course, np.delete(rows, slice(old, new)))
    yield "skipped_update", replace(skipped, stops=stops - (new - old) * after)
    doubled = _with_rows(course, np.insert(rows, new, rows[old:new]))
    yield "doubled_update", replace(doubled, stops=stops + (new - old) * after)
    yield "stale_state", replace(course, stops=np.minimum(stops, old))
    for forgotten in filter(None, (old, new)):
        yield "reset", replace(course, starts=forgotten * after)


def _with_rows(course: Course, rows: Ints) -> Course:
    return replace(course, training=course.training.take(rows))
