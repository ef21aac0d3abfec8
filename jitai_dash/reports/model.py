"""A report: one content, written out in four formats."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike
from pathlib import Path

from jitai_dash.core.errors import SpecError
from jitai_dash.core.private import write_private
from jitai_dash.core.results import Result, Row
from jitai_dash.reports.formats.csv import tidy_rows
from jitai_dash.views.blocks import Block, Printed, printed

FORMATS = ("pdf", "html", "xlsx", "csv")
SIMULATED = "Simulated data"
IDENTIFIED = "Names participants"


class Chapter:
    """One section of a report."""

    def __init__(self, key: str, title: str, blocks: Iterable[Block]) -> None:
        self.key, self.title = key, title
        self.blocks: tuple[Printed, ...] = tuple(printed(blocks))


@dataclass(frozen=True, eq=False)
class Report(Result):
    title: str
    kind: str
    byline: str
    marks: tuple[str, ...]
    """What every page must say of itself: simulated, exploratory, naming people."""
    sections: tuple[Chapter, ...] = field(repr=False)
    record: Row = field(repr=False)
    """What the store keeps of it once it is issued."""

    def rows(self) -> list[Row]:
        """What the CSV holds."""
        return tidy_rows(self)

    def to_dict(self) -> Row:
        return {"title": self.title, "kind": self.kind, "rows": self.rows()}

    def render(self, format: str) -> bytes:
        if format not in FORMATS:
            raise SpecError(f'A report cannot be "{format}". Choose from {", ".join(FORMATS)}.')
        content: bytes = import_module(f"jitai_dash.reports.formats.{format}").render(self)
        return content

    def save(self, path: str | PathLike[str]) -> None:
        """In the format that the file's ending names, and private to its owner."""
        write_private(Path(path), self.render(format_of(path)))


def format_of(path: str | PathLike[str], known: tuple[str, ...] = FORMATS) -> str:
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in known:
        endings = ", ".join(f".{name}" for name in known)
        raise SpecError(f"The name {path} does not say which format to write. End it in {endings}.")
    return ending
