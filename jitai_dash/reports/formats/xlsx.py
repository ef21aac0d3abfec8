"""The workbook: a sheet for each section, with its words and its numbers at full precision."""

import io
from math import ceil
from typing import Any

import xlsxwriter

from jitai_dash.reports.model import Report
from jitai_dash.views.blocks import Table, Text, filled_columns

_WIDTHS = (34, *[20] * 15)
_TEXT_COLUMNS = 6
_LINE_HEIGHT = 15
# The quote prefix keeps text from turning into a formula when someone edits the cell.
_TEXT = {"text_wrap": True, "valign": "top", "quote_prefix": True}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {**_TEXT, "bold": True, "font_color": "#0B6B62"},
    "plain": _TEXT,
    "lead": {**_TEXT, "bold": True},
    "heading": {**_TEXT, "bold": True},
    "note": {**_TEXT, "font_color": "#5B6573"},
    "warning": {**_TEXT, "bg_color": "#FDF1E3"},
    "listing": {**_TEXT, "font_name": "Courier New"},
    "column": {**_TEXT, "bold": True, "bottom": 1},
    "int": {"num_format": "#,##0", "valign": "top", "align": "left"},
    "float": {"valign": "top", "align": "left"},
}


def render(report: Report) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for section in report.sections:
            sheet = _Sheet(book.add_worksheet(section.title), styles)
            sheet.paragraph(f"{report.title}: {section.title}", "title")
            sheet.paragraph(" · ".join((report.kind, *report.marks, report.byline)), "note")
            for block in section.blocks:
                sheet.row += 1
                if isinstance(block, Text):
                    for line in block.text.splitlines():
                        sheet.paragraph(line, block.style)
                elif isinstance(block, Table):
                    sheet.table(block)
                else:
                    sheet.row -= 1
    return content.getvalue()


class _Sheet:
    def __init__(self, sheet: Any, styles: dict[str, Any]) -> None:
        self.sheet, self.styles, self.row = sheet, styles, 0
        sheet.hide_gridlines(2)
        for column, width in enumerate(_WIDTHS):
            sheet.set_column(column, column, width)

    def paragraph(self, text: str, style: str) -> None:
        self.sheet.merge_range(self.row, 0, self.row, _TEXT_COLUMNS - 1, "", self.styles[style])
        # A spreadsheet does not fit a row's height to a merged cell.
        lines = max(1, ceil(len(text) / sum(_WIDTHS[:_TEXT_COLUMNS])))
        self.sheet.set_row(self.row, _LINE_HEIGHT * lines)
        self.cells([text], style)

    def table(self, table: Table) -> None:
        rows = table.exact or table.rows
        headings = filled_columns(rows)
        self.paragraph(table.caption, "heading")
        self.cells(headings, "column")
        for row in rows:
            self.cells([row.get(name) for name in headings], "plain")

    def cells(self, values: list[Any], style: str) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str):
                # XlsxWriter takes a string inside <r> and </r> for XML of its own.
                text = f"{value} " if value.endswith("</r>") else value
                self.sheet.write_string(self.row, column, text, self.styles[style])
            elif value is not None:
                kind = "int" if isinstance(value, int) else "float"
                self.sheet.write_number(self.row, column, value, self.styles[kind])
        self.row += 1
