"""What a view is made of. Every string is plain text, wherever it is drawn."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.text import number

if TYPE_CHECKING:
    from jitai_dash.charts.theme import Chart

_NUMERIC = re.compile(r"(< |\()?[-+]?\d([-+\d.,()e% ]|to |of )*")


@dataclass(frozen=True)
class Text:
    """A paragraph. The lead is the plain sentence that answers the reader's question."""

    text: str
    style: Literal["plain", "lead", "note", "warning", "heading", "listing"] = "plain"


class Refusal(Text):
    """Why something cannot be given. Its message may name a participant."""


@dataclass(frozen=True)
class Table:
    """Rows under headings. A column that is empty throughout is left out."""

    name: str
    """Unique on its page and in its chapter. It names the download, and rows of a report's CSV."""
    caption: str
    rows: Sequence[Row]
    """As readers see them. A float is rounded for reading."""
    exact: Sequence[Row] | None = None
    """The same rows at full precision, where `rows` holds numbers as text."""

    @property
    def headings(self) -> list[str]:
        return filled_columns(self.rows)

    @property
    def cells(self) -> list[list[str]]:
        headings = self.headings
        return [[_shown(row.get(name)) for name in headings] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it is set right. The first names the row, and never is."""
        columns = list(zip(*self.cells, strict=True))
        return [False, *(all(map(_NUMERIC.fullmatch, filter(None, c))) for c in columns[1:])]


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart, which is built only where it is drawn. The terminal leaves it out."""

    name: str
    caption: str
    chart: Callable[[], "Chart"]


@dataclass(frozen=True)
class Metric:
    """A headline number, and what it means."""

    label: str
    value: str
    about: str = ""


@dataclass(frozen=True)
class Metrics:
    """Headline numbers: side by side on a page, and a table elsewhere."""

    name: str
    metrics: Sequence[Metric]


@dataclass(frozen=True)
class Details:
    """Blocks for the statistician: one click away on a page, and under a heading elsewhere."""

    title: str
    blocks: Sequence["Block"]


Printed: TypeAlias = Text | Table | Figure
Block: TypeAlias = Printed | Metrics | Details


def printed(blocks: Iterable[Block]) -> Iterator[Printed]:
    """The blocks as they stand where nothing can be clicked."""
    for block in blocks:
        if isinstance(block, Details):
            yield Text(block.title, "heading")
            yield from printed(block.blocks)
        elif isinstance(block, Metrics):
            rows = [{"Item": m.label, "Value": m.value, "Note": m.about} for m in block.metrics]
            yield Table(block.name, "", rows)
        elif not isinstance(block, Table) or block.rows:
            yield block


def attempt(what: str, make: Callable[[], Iterable[Block]]) -> list[Block]:
    """The blocks that can be made and then, if the rest is refused, the reason."""
    blocks: list[Block] = []
    try:
        for block in make():
            blocks.append(block)
    except JitaiError as error:
        blocks.append(Refusal(f"{what} cannot be given. {error}"))
    return blocks


def interval_rows(estimates: Iterable[Estimate], **shared: object) -> list[Row]:
    """The exact rows of a table of intervals."""
    return [{**shared, **plain(estimate)} for estimate in estimates]


def filled_columns(rows: Sequence[Row]) -> list[str]:
    """The columns that are not empty throughout."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [name for name in names if any(row.get(name) not in (None, "") for row in rows)]


def _shown(cell: object) -> str:
    cell = plain(cell)
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return f"{cell:,}"
    return number(cell) if isinstance(cell, float) else str(cell or "")
