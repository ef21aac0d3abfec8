"""A log as text, and the place that each of its rows came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints
from jitai_dash.core.arrow import Cells
from jitai_dash.core.errors import InputError, Problem
from jitai_dash.core.text import counted, fold
from jitai_dash.ingest import limits

SHOWN_PROBLEMS = 5
STORED = "the stored log"


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a table that came from one file."""

    name: str
    size: int
    lines: Callable[[], Ints] | None = None
    """Each row's line, worked out only for an error. Without it, rows count from 1."""
    separator: str | None = None
    coded: tuple[str, ...] = ()
    """The columns that hold codes, for all of which the file has labels."""
    frame: object = None
    """The data frame whose memory its cells share. While it lives, pandas copies on write."""

    def lines_of(self, rows: Ints) -> Ints:
        return self.lines()[rows] if self.lines and len(rows) else rows + 1


@dataclass(frozen=True, eq=False)
class TextTable:
    columns: Mapping[str, Cells]
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, columns: Mapping[str, Cells], size: int, name: str = STORED) -> "TextTable":
        """Rows that come from no file."""
        return cls(columns, (Part(name, size),))

    def __len__(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def name(self) -> str:
        return ", ".join(part.name for part in self.parts)

    def cells(self, column: str) -> Cells:
        return self.columns[column] if column in self.columns else arrow.absent(len(self))

    def take(self, rows: Ints) -> "TextTable":
        """Some rows, in rising order."""
        if len(rows) == len(self):
            return self
        parts, start = [], 0
        for part in self.parts:
            own = rows[(rows >= start) & (rows < start + part.size)] - start
            parts.append(_within(part, own))
            start += part.size
        taken = {name: arrow.take(cells, rows) for name, cells in self.columns.items()}
        return TextTable(taken, tuple(parts))

    def where(self, kept: Bools) -> "TextTable":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def spelled(self) -> "TextTable":
        """With text in place of any typed column."""
        return replace(self, columns={n: arrow.spelled(each) for n, each in self.columns.items()})

    def spelled_as(self, known: Iterable[str]) -> "TextTable":
        """With the headers in the letter case and spacing that the study already uses."""
        own = {fold(name): name for name in known}
        renamed = {own.get(fold(name), name): cells for name, cells in self.columns.items()}
        return replace(self, columns=renamed)

    def head(self, size: int = 20) -> list[dict[str, str | None]]:
        shown = [arrow.spelled(cells[:size]).to_pylist() for cells in self.columns.values()]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*shown, strict=True)]

    def problems(self, column: str, bad: Bools, why: str) -> list[Problem]:
        found, start, cells = [], 0, self.cells(column)
        for part in self.parts:
            rows = np.flatnonzero(bad[start : start + part.size])[: limits.PROBLEMS]
            values = arrow.filled(arrow.take(cells, rows + start)).to_pylist()
            found += [
                Problem(part.name, int(line), column, value[:200], why)
                for line, value in zip(part.lines_of(rows), values, strict=True)
            ]
            start += part.size
        return found

    def refuse(self, column: str, bad: Bools, why: str, remedy: str) -> None:
        """Raises if any cell of the column is bad."""
        if bad.any():
            raise unreadable(self.problems(column, bad, why), int(bad.sum()), remedy)


def _within(part: Part, rows: Ints) -> Part:
    return replace(part, size=len(rows), lines=lambda: part.lines_of(rows))


def concatenate(tables: Sequence[TextTable]) -> TextTable:
    """One table from several, with columns matched by name."""
    if len(tables) == 1:
        return tables[0]
    names: dict[str, None] = {}
    alike = []
    for table in tables:
        alike.append(table.spelled_as(names))
        names |= dict.fromkeys(alike[-1].columns)
    columns = {name: arrow.join([table.cells(name) for table in alike]) for name in names}
    return TextTable(columns, tuple(part for table in tables for part in table.parts))


def unreadable(problems: Sequence[Problem], count: int, remedy: str) -> InputError:
    """A refusal that shows the first few problems and carries the rest."""
    shown = [
        f"{p.file}, {'row' if p.file == STORED else 'line'} {p.line}"
        + (f', column "{p.column}"' if p.column else "")
        + f': "{p.value[:60]}" {p.why}.'
        for p in problems[:SHOWN_PROBLEMS]
    ]
    if count > len(shown):
        shown.append(f"That is {counted(count, 'problem')} in all.")
    return InputError("\n".join([*shown, ""]) + remedy, problems[: limits.PROBLEMS])


def damaged(name: str, kind: str, cause: object) -> InputError:
    return InputError(f"{name} is {kind} that is damaged or cut short ({cause}). Export it again.")
