"""Runs of one value in a participant's rows, and how unusual a long one is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds, sum_before
from jitai_dash.core.log import Log

ENOUGH_RUNS = 5
"""Fewer completed runs than this say nothing of how long a run usually is."""


@dataclass(frozen=True, eq=False)
class RunLengths:
    """Run r covers `rows[start[r] : start[r] + length[r]]`."""

    rows: Ints
    start: Ints
    length: Ints
    value: Floats
    participant: Ints

    @classmethod
    def of(cls, log: Log, rows: Ints, values: Floats, moved: Bools | None = None) -> "RunLengths":
        """`values` are those of `rows`; `moved` says where each differs from the one before."""
        begins = np.append(changes(values) if moved is None else moved, True)
        begins[own := np.searchsorted(rows, log.bounds)] = True
        bounds = np.flatnonzero(begins)
        each = np.diff(np.searchsorted(bounds, own))
        codes = np.repeat(np.arange(len(each), dtype=np.int32), each)
        return cls(rows, bounds[:-1], np.diff(bounds), values[bounds[:-1]], codes)

    @cached_property
    def first(self) -> Bools:
        """The participant's opening run: a warm-up, or cut short by when they joined."""
        return changes(self.participant)

    @cached_property
    def ongoing(self) -> Bools:
        return np.roll(self.first, -1)

    @property
    def completed(self) -> Bools:
        """The runs whose whole length is known."""
        return ~(self.first | self.ongoing)

    def usual(self, among: Bools, quantile: float = 0.99) -> int:
        """The length that this share of some runs stay within; 0 if there are none."""
        reached = np.cumsum(np.bincount(self.length[among], minlength=1))
        return int(np.searchsorted(reached, quantile * reached[-1]))

    def rows_of(self, run: int) -> Ints:
        return self.rows[self.start[run] : self.start[run] + self.length[run]]

    def history(self, runs: Ints) -> tuple[Floats, Floats]:
        """For some runs: how many of the participant's earlier rows had the value, of how many."""
        alike = np.flatnonzero(np.isin(self.value, np.unique(self.value[runs])))
        alike = alike[np.argsort(self.value[alike], kind="stable")]
        groups = np.union1d(run_bounds(self.value[alike]), run_bounds(self.participant[alike]))
        same = np.zeros(len(self.start))
        same[alike] = sum_before(self.length[alike].astype(np.float64), groups)
        opening = np.searchsorted(self.participant, self.participant[runs])
        return same[runs], (self.start[runs] - self.start[opening]).astype(np.float64)


def changes(values: Floats | Ints) -> Bools:
    """Whether each value differs from the one before. The first does."""
    changed = np.ones(len(values), dtype=bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def chance_of_run(length: Floats | Ints, same: Floats, earlier: Floats) -> Floats:
    """The chance of a run so long, from a frequency of `same` in `earlier` (Laplace's rule)."""
    others = earlier - same + 1
    return np.asarray(np.exp(betaln(same + 1 + length, others) - betaln(same + 1, others)))
