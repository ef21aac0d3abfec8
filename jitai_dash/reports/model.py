"""A report: one content, written out in five formats."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike
from pathlib import Path

from jitai_dash.core.errors import SpecError
from jitai_dash.core.results import Result, Row
from jitai_dash.reports.formats.csv import tidy_rows
from jitai_dash.reports.saving import write_report
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Printed, Table, Text, printed

FORMATS = ("pdf", "docx", "html", "xlsx", "csv")
SIMULATED = "Simulated data"
IDENTIFIED = "Names participants"
UNBLINDED = "Closed session: shows interim results"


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
    """What every page must say of itself: simulated, interim, exploratory, naming people."""
    sections: tuple[Chapter, ...] = field(repr=False)
    record: Row = field(repr=False)
    """What the store keeps of it once it is issued."""

    def labelled(self) -> Iterator[tuple[Chapter, list[tuple[str, Printed]]]]:
        """Each section's blocks, with the "Table 3." or "Figure 1." that all formats share."""
        seen: Counter[str] = Counter()

        def label(block: Printed) -> str:
            kind = "Table" if isinstance(block, Table) else "Figure"
            seen[kind] += 1
            return f"{kind} {seen[kind]}."

        for chapter in self.sections:
            yield chapter, [("" if isinstance(b, Text) else label(b), b) for b in chapter.blocks]

    def rows(self) -> list[Row]:
        """What the CSV holds."""
        return tidy_rows(self)

    def to_dict(self) -> Row:
        return {"title": self.title, "kind": self.kind, "rows": self.rows()}

    def render(self, format: str) -> bytes:
        """The file's content, as "pdf", "docx", "html", "xlsx" or "csv"."""
        if format not in FORMATS:
            raise SpecError(f'A report cannot be "{format}". Choose from {", ".join(FORMATS)}.')
        content: bytes = import_module(f"jitai_dash.reports.formats.{format}").render(self)
        return content

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the report to a file that only its owner can read.

        Args:
            path: Its ending names the format: .pdf, .docx, .html, .xlsx or .csv.
            overwrite: Whether to replace a file that is not an earlier report.

        Example:
            >>> report.save("report.pdf")
        """
        write_report(path, self.render(format_of(path)), overwrite)


@shows(Report)
def _whole(report: Report) -> Iterator[Block]:
    yield Text(" · ".join((report.title, report.kind, *report.marks)), "lead")
    for chapter in report.sections:
        yield Details(chapter.title, chapter.blocks)


def format_of(path: str | PathLike[str], known: tuple[str, ...] = FORMATS) -> str:
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in known:
        endings = ", ".join(f".{name}" for name in known)
        raise SpecError(f"The name {path} does not say which format to write. End it in {endings}.")
    return ending
