"""What tells a participant's rows apart: numbers, dates, event ids and named slots."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Categories, Floats, Ints, in_order
from jitai_dash.core.arrow import Cells
from jitai_dash.core.spec import DateOrder
from jitai_dash.core.text import fold, natural_key
from jitai_dash.ingest import cells, times

LARGEST = 2**53
SLOTS = "wake morning am noon midday lunch afternoon pm dinner evening night bed"
"""In the order of the day."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_DATED = r"^[0-9]{1,4}[-/. ]|^[0-9]{1,2}[A-Za-z]{3}[0-9]{2,4}(:|$)|^[A-Za-z]{3,9}\.?,? .*[0-9]"


@dataclass(frozen=True, eq=False)
class KeyPart:
    """One column of the key. Each cell is read by itself, so any rows give the same keys."""

    values: Floats
    """Numbers and times; 0 for a word, and NaN where missing."""
    counts: Bools
    """The cell is a number."""
    words: Categories | None = None

    @classmethod
    def read(cls, column: Cells, slot: bool, order: DateOrder | None) -> "KeyPart":
        """A slot's name is read whatever its letter case, and an event's id exactly."""
        values = cells.numbers(column)
        other = np.abs(values) > LARGEST
        if arrow.holds(column, b"e") or arrow.holds(column, b"E"):
            other |= arrow.matches(column, "^[0-9]+[eE][0-9]+$")  # hexadecimal, not a power of ten
        if not other.any():
            return cls(values, ~other)
        dated = np.flatnonzero(other & arrow.matches(column, _DATED))
        values[other] = np.inf
        values[dated] = times.seconds(arrow.take(column, dated), "UTC", order)
        worded = np.isinf(values)
        if not worded.any():
            return cls(values, ~other)
        found = arrow.distinct(arrow.take(column, np.flatnonzero(worded)))
        if slot:
            found = Categories(found.codes, tuple(map(fold, found.levels)))
            found = found.recoded(_by_time_of_day(list(dict.fromkeys(found.levels))))
        codes = np.full(len(values), -1, dtype=np.int32)
        codes[worded], values[worded] = found.codes, 0
        return cls(values, ~other, Categories(codes, found.levels))

    @property
    def columns(self) -> list[Floats]:
        """Numbers that tell its cells apart, and that order them as far as they have an order."""
        words = [] if self.words is None else [self.words.codes.astype(np.float64)]
        return [self.values, *words]


def _by_time_of_day(slots: list[str]) -> list[str]:
    """Times of day in their order, numbered names in theirs, and others as they came."""
    day = SLOTS.split()
    if all(slot.removesuffix("time") in day for slot in slots):
        return sorted(slots, key=lambda slot: day.index(slot.removesuffix("time")))
    if all(slot[-1].isdigit() for slot in slots):
        return sorted(slots, key=natural_key)
    return slots


def numbered(ids: Categories | None, parts: Sequence[KeyPart], size: int) -> Ints:
    """A number for each row, the same for rows with the same key."""
    columns = [column for part in parts for column in part.columns]
    codes = np.zeros(size, dtype=np.int32) if ids is None else ids.codes
    if not columns or not size or in_order(codes, columns[0], np.greater):
        return np.arange(size)
    key = codes.astype(np.int64)
    for column in columns:
        if key.max() > size:
            key = ranks(key)
        whole = np.ptp(column) < 2**31 and (column == np.floor(column)).all()
        rank = (column - column.min()).astype(np.int64) if whole else ranks(column)
        key = key * (rank.max() + 1) + rank
    return key


def repeats(key: Ints) -> int:
    """How many rows have the key of an earlier one."""
    return 0 if (key[1:] > key[:-1]).all() else int(np.count_nonzero(np.diff(np.sort(key)) == 0))


def ranks(values: Ints | Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def buckets(ids: Categories | None, parts: Sequence[KeyPart], size: int) -> Ints:
    """A hash of each row's key, by which the store finds the rows that a load may touch.

    It is stored, so changing it needs a migration.
    """
    mixed = np.zeros(size, dtype=np.uint64) if ids is None else _hashed(ids)
    for part in parts:
        bits = (part.values + 0.0).view(np.uint64)
        mixed = mixed * _MIXER ^ (bits if part.words is None else bits ^ _hashed(part.words))
        mixed = (mixed ^ mixed >> np.uint64(32)) * _MIXER
    return (mixed >> np.uint64(2)).astype(np.int64)


def _hashed(words: Categories) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
    sums = [zlib.crc32(word.encode()) for word in words.levels]
    return np.array([*sums, 0], dtype=np.uint64)[words.codes]
