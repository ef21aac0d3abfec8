"""The array types that every analysis takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Ints | Bools | slice


@dataclass(frozen=True, eq=False)
class Categories:
    """A text column: for each row an index into `levels`, or -1 where it is missing."""

    codes: Ints
    levels: tuple[str, ...]

    def __getitem__(self, rows: Rows) -> "Categories":
        return Categories(self.codes[rows], self.levels)

    def __len__(self) -> int:
        return len(self.codes)

    def present(self) -> tuple[str, ...]:
        """The levels that some row has."""
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.codes] = True
        return tuple(compress(self.levels, used.tolist()))

    def recoded(self, levels: Iterable[str]) -> "Categories":
        """The same column against other levels. A value outside them becomes missing."""
        if (levels := tuple(levels)) == self.levels and self.codes.dtype == np.int32:
            return self
        new = {level: code for code, level in enumerate(levels)}
        table = np.array([*(new.get(level, -1) for level in self.levels), -1], dtype=np.int32)
        return Categories(table.take(self.codes), tuple(new))

    def labels(self) -> NDArray[np.object_]:
        return np.array([*self.levels, None], dtype=object)[self.codes]


Column: TypeAlias = Floats | Categories
"""Numbers with NaN where missing (yes and no are 1 and 0), or text."""


def is_missing(column: Column) -> Bools:
    return column.codes < 0 if isinstance(column, Categories) else np.isnan(column)


class LazyColumns(Mapping[str, Column]):
    """Columns that are each computed on first use, and then kept."""

    def __init__(self, names: Iterable[str], read: Callable[[str], Column]) -> None:
        self._columns: dict[str, Column | None] = dict.fromkeys(names)
        self._read = read

    def __getitem__(self, name: str) -> Column:
        column = self._columns[name]
        if column is None:
            column = self._columns[name] = self._read(name)
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def columns_at(columns: Mapping[str, Column], rows: Rows) -> LazyColumns:
    return LazyColumns(columns, lambda name: columns[name][rows])


def in_order(groups: Ints, values: NDArray[Any], step: np.ufunc = np.greater_equal) -> bool:
    """Whether rows are by group, and within each by value."""
    rises = step(values[1:], values[:-1]) | (groups[1:] != groups[:-1])
    return bool(rises.all() and (groups[1:] >= groups[:-1]).all())


def run_bounds(values: NDArray[Any]) -> Ints:
    """Where each run of equal values starts, and then the length: run r is [b[r], b[r + 1])."""
    if len(values) == 0:
        return np.zeros(1, dtype=np.int64)
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


class Runs:
    """The runs of equal values in an array. Each method answers for every element, by its run."""

    def __init__(self, values: Ints) -> None:
        bounds = run_bounds(values)
        self.starts, self.sizes = bounds[:-1], np.diff(bounds)
        self.run = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.place = np.arange(len(values))

    def most(self, values: NDArray[Any]) -> NDArray[Any]:
        """The largest value, NaN aside."""
        return np.fmax.reduceat(values, self.starts)[self.run]

    def any(self, flags: Bools) -> Bools:
        return np.logical_or.reduceat(flags, self.starts)[self.run]

    def last(self, flags: Bools) -> Ints:
        """The place of the last flagged element, or -1."""
        return self.most(np.where(flags, self.place, -1))


def sum_before(values: Floats, bounds: Ints) -> Floats:
    """For each row, the sum of the earlier rows of its run."""
    before = np.cumsum(values) - values
    return before - np.repeat(before[bounds[:-1]], np.diff(bounds))
