"""The whole report as one tidy table: intervals first, then counts, then words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jitai_dash.core.results import Row
from jitai_dash.core.tables import to_csv
from jitai_dash.views.blocks import Table, Text

if TYPE_CHECKING:
    from jitai_dash.reports.model import Report

_PLACE = ("section", "table")
_INTERVAL = (
    *("analysis", "outcome", "method", "action", "term", "scale", "level"),
    *("estimate", "std_error", "lower", "upper", "df", "p_value", "rows_used"),
    *("ratio", "ratio_lower", "ratio_upper", "changes_conclusion"),
    *("name", "versus", "analysis_p_value", "adjusted_p_value"),
)
_OTHER = ("item", "row", "measure", "value", "text")


def render(report: "Report") -> bytes:
    return to_csv(tidy_rows(report))


def tidy_rows(report: "Report") -> list[Row]:
    cover = (report.title, report.kind, report.byline, *report.marks)
    rows: list[Row] = [{"section": "cover", "text": text} for text in cover]
    for section, blocks in report.labelled():
        for label, block in blocks:
            own: list[Row] = []
            if isinstance(block, Text):
                own = [{"measure": block.style, "text": block.text}]
            elif isinstance(block, Table):
                caption = {"item": block.name, "text": f"{label} {block.caption}".strip()}
                own = [{"measure": "caption", **caption}, *_rows(block)]
            rows += [{"section": section.key, **row} for row in own]
    rows.sort(key=lambda row: ("estimate" not in row, "table" not in row))
    columns = (*_PLACE, *(_INTERVAL if any("term" in row for row in rows) else ()), *_OTHER)
    return [{name: row.get(name) for name in columns} for row in rows]


def _rows(table: Table) -> Iterator[Row]:
    headings, exact = table.headings, table.exact or table.rows
    rounded = {name for name, numeric in zip(headings, table.numeric, strict=True) if numeric}
    for number, (row, cells) in enumerate(zip(exact, table.cells, strict=True), start=1):
        place = {"table": table.name, "row": number}
        shown = {name: cell for name, cell in zip(headings, cells, strict=True) if cell}
        if "term" in row:
            if "term_p_value" in row:
                row = row | {"analysis_p_value": row["p_value"], "p_value": row["term_p_value"]}
            yield place | row | {"text": "; ".join(f"{k}: {cell}" for k, cell in shown.items())}
            continue
        printed = table.rows[number - 1].items()
        kept = {k: v for k, v in printed if k in row or not (k in rounded and isinstance(v, str))}
        (_, item), *others = (kept | row).items()
        for measure, cell in others or [("", item)]:
            if cell not in (None, ""):
                column = "text" if isinstance(cell, str) else "value"
                yield place | {"item": item, "measure": measure, column: cell}
