"""Windows: for each decision a range of another table's sorted rows, and a summary of it."""

from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import Bools, Categories, Column, Floats, Ints, is_missing
from jitai_dash.core.definitions import Summary, Window

_TOLERANCE = 5e-7
"""Times are kept to the microsecond, and sums of them are rounded more finely than this."""


@dataclass(frozen=True, eq=False)
class Series:
    """A table's rows in order along one axis, for each of the log's participants in turn."""

    rows: Ints | slice
    at: Floats
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, owner: Ints, at: Floats, owners: Ints) -> "Series":
        """`owner` is each row's participant, or -1, and `owners` the code of each of the log's."""
        rows: Ints | slice = slice(None)
        if owner.min(initial=0) < 0 or np.isnan(at).any():
            rows = np.flatnonzero((owner >= 0) & ~np.isnan(at))
        own, place = owner[rows], at[rows]
        if (own[1:] < own[:-1]).any():
            order = np.argsort(own.astype(np.min_scalar_type(own.max())), kind="stable")
            rows = order if isinstance(rows, slice) else rows[order]
            own, place = own[order], place[order]
        starts, ends = (
            np.searchsorted(own, owners.astype(own.dtype), s) for s in ("left", "right")
        )
        if len(back := np.flatnonzero((place[1:] < place[:-1]) & (own[1:] == own[:-1]))):
            rows, place = np.arange(len(at))[rows], place.copy()
            for code in np.unique(own[back]):
                theirs = slice(*np.searchsorted(own, np.array([code, code + 1], dtype=own.dtype)))
                order = np.argsort(place[theirs], kind="stable")
                rows[theirs], place[theirs] = rows[theirs][order], place[theirs][order]
        return cls(rows, place, starts, ends)

    @property
    def newest(self) -> Floats:
        """For each participant; NaN for one with no row."""
        last = self.at[np.maximum(self.ends - 1, 0)] if len(self.at) else 0
        return np.where(self.ends > self.starts, last, np.nan)

    def ranges(self, window: Window, at: Floats, bounds: Ints) -> tuple[Ints, Ints]:
        """Where the window of each decision, `at` its place, starts and stops among the rows."""
        low, high = window.extent
        edges = np.array([at + low, at + high + (window.axis != "time")]) - _TOLERANCE
        found = np.empty(edges.shape, dtype=np.int64)
        for start, end, first, last in zip(
            self.starts, self.ends, bounds, bounds[1:], strict=False
        ):
            found[:, first:last] = start + self.at[start:end].searchsorted(edges[:, first:last])
        return found[0], found[1]


def ends_after(end: Floats, newest: Floats) -> Bools:
    """Also where either is unknown."""
    return ~(end - _TOLERANCE <= newest)


def summarise(column: Column, low: Ints, high: Ints, summary: Summary) -> Column:
    """The summary of each range of a column, passing over its missing values."""
    if (missing := is_missing(column)).any():
        kept = np.flatnonzero(~missing)
        column, low, high = column[kept], kept.searchsorted(low), kept.searchsorted(high)
    count = high - low
    if summary == "count":
        return count.astype(np.float64)
    if isinstance(column, Categories) or summary in ("first", "last", "value"):
        return at_rows(column, np.where(count > 0, high - 1 if summary == "last" else low, -1))
    combine = {"min": np.fmin, "max": np.fmax}.get(summary, np.add)
    total = _reduced(combine, column, low, count)
    return total / np.maximum(count, 1) if summary == "mean" else total


def at_rows(column: Column, rows: Ints) -> Column:
    """Missing where the row is -1."""
    if isinstance(column, Categories):
        codes = column.codes[rows] if len(column) else rows
        return Categories(np.where(rows < 0, -1, codes), column.levels)
    return np.where(rows < 0, np.nan, column[rows] if len(column) else 0.0)


def _reduced(combine: np.ufunc, values: Floats, low: Ints, count: Ints) -> Floats:
    """Each range as blocks of 1, 2, 4… rows: long ones are cheap, and no sum is a difference."""
    total, start = np.full(len(low), 0.0 if combine is np.add else np.nan), low.copy()
    for power in range(int(count.max(initial=0)).bit_length()):
        if power:
            values = combine(values[: -(2 ** (power - 1))], values[2 ** (power - 1) :])
        rows = np.flatnonzero(count & 2**power)
        total[rows] = combine(total[rows], values[start[rows]])
        start[rows] += 2**power
    return np.where(count > 0, total, np.nan)
