"""The whole report as one tidy table: intervals first, then counts, then words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jitai_dash.core.results import Row
from jitai_dash.core.tables import to_csv
from jitai_dash.views.blocks import Printed, Table, Text

if TYPE_CHECKING:
    from jitai_dash.reports.model import Report

_PLACE = ("section", "table")
_INTERVAL = (
    *("analysis", "outcome", "method", "action", "term", "scale", "level"),
    *("estimate", "std_error", "lower", "upper", "df", "p_value", "rows_used"),
    *("ratio", "ratio_lower", "ratio_upper", "changes_conclusion"),
)
_OTHER = ("item", "row", "measure", "value", "text")


def render(report: "Report") -> bytes:
    return to_csv(tidy_rows(report))


def tidy_rows(report: "Report") -> list[Row]:
    cover = (report.title, report.kind, report.byline, *report.marks)
    rows: list[Row] = [{"section": "cover", "text": text} for text in cover]
    for section in report.sections:
        rows += [{"section": section.key, **row} for b in section.blocks for row in _rows(b)]
    rows.sort(key=lambda row: ("estimate" not in row, "table" not in row))
    columns = (*_PLACE, *(_INTERVAL if any("term" in row for row in rows) else ()), *_OTHER)
    return [{name: row.get(name) for name in columns} for row in rows]


def _rows(block: Printed) -> Iterator[Row]:
    if isinstance(block, Text):
        yield {"measure": block.style, "text": block.text}
    elif isinstance(block, Table):
        for number, row in enumerate(block.exact or block.rows, start=1):
            place = {"table": block.name, "row": number}
            if "term" in row:
                yield place | row
                continue
            (_, item), *cells = row.items()
            for measure, cell in cells:
                if cell not in (None, ""):
                    column = "text" if isinstance(cell, str) else "value"
                    yield place | {"item": item, "measure": measure, column: cell}
