"""How wide a table's columns are on paper, so that no cell runs into the next."""

from collections.abc import Sequence
from typing import NamedTuple

from jitai_dash.reports.formats.fonts import width

PAGE = 476.0
"""The width of the text on A4, in points."""
PADDING = 4.5
"""On each side of a cell."""
_SIZES = (8.5, 8.0, 7.5, 7.0)
_BOLD = 1.12
_LONGEST_WORD = 13
"""In ems. A longer one is broken, if room is short."""


class ColumnWidths(NamedTuple):
    size: float
    """Of the type, in points."""
    widths: list[float]
    breaks: list[int]
    """For each column, from how many letters on a word may be broken; 0 if all of them fit."""


def fit(
    headings: Sequence[str], cells: Sequence[Sequence[str]], numeric: Sequence[bool]
) -> ColumnWidths:
    """Wraps the text first, then the numbers, and then makes the type smaller."""
    words: list[dict[str, float]] = []
    whole, unbroken = [], []
    for heading, column, number in zip(headings, zip(*cells, strict=True), numeric, strict=True):
        lines = {line for cell in column for line in cell.splitlines()}
        own = {word: width(word) for line in lines for word in line.split()}
        words.append(own | {word: _BOLD * width(word) for word in heading.split()})
        longest = max(map(width, lines), default=0)
        whole.append(max(longest, _BOLD * width(heading)))
        unbroken.append(longest if number or longest < 7 else min(longest, 9))
    least = [min(max(own.values(), default=1), _LONGEST_WORD) for own in words]
    tidy = [max(pair) for pair in zip(least, unbroken, strict=True)]
    margin = min(2 * PADDING + 1, PAGE / len(headings) / 2)
    room = PAGE - margin * len(headings)
    tries = [*((size, tidy) for size in _SIZES[:2]), *((size, least) for size in _SIZES[1:])]
    size, needed = next(((s, ems) for s, ems in tries if s * sum(ems) <= room), tries[-1])
    ems = _shared(room / size, needed, whole)
    too_long = (
        (word for word, wide in own.items() if wide > em + 0.01)
        for own, em in zip(words, ems, strict=True)
    )
    breaks = [min(map(len, found), default=0) for found in too_long]
    return ColumnWidths(size, [size * em + margin for em in ems], breaks)


def _shared(room: float, needed: list[float], whole: list[float]) -> list[float]:
    """Each column gets what it needs, and the rest goes to those whose text would wrap."""
    whole = [max(pair) for pair in zip(needed, whole, strict=True)]
    if not sum(needed) < room < sum(whole):
        scaled = whole if sum(whole) <= room else needed
        return [each * room / sum(scaled) for each in scaled]
    wanted = [min(most - least, room) for least, most in zip(needed, whole, strict=True)]
    share = (room - sum(needed)) / sum(wanted)
    return [least + more * share for least, more in zip(needed, wanted, strict=True)]
