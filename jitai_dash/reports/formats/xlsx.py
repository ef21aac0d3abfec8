"""The workbook: a sheet for each section, with its words and its numbers at full precision."""

import io
from math import ceil
from typing import Any

import xlsxwriter

from jitai_dash.core.results import plain
from jitai_dash.reports.model import Report
from jitai_dash.views.blocks import Table, Text, filled_columns

_HEADINGS = {
    "level": "Confidence level",
    "std_error": "Std. error",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "df": "df",
    "p_value": "p",
    "term_p_value": "The term's two-sided p",
    "adjusted_p_value": "Adjusted p",
    "ratio_lower": "Ratio's lower limit",
    "ratio_upper": "Ratio's upper limit",
}
_WIDTHS = (34, *[22] * 23)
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
        for section, blocks in report.labelled():
            sheet = _Sheet(book.add_worksheet(section.title), styles)
            sheet.paragraph(f"{report.title}: {section.title}", "title")
            sheet.paragraph(" · ".join((report.kind, *report.marks, report.byline)), "note")
            for label, block in blocks:
                sheet.row += 1
                if isinstance(block, Text):
                    for line in block.text.splitlines():
                        sheet.paragraph(line, block.style)
                elif isinstance(block, Table):
                    sheet.table(label, block)
                else:
                    sheet.row -= 1
    return content.getvalue()


def _columns(table: Table) -> dict[str, list[Any]]:
    """The table as it is printed, with its numbers at full precision in place or to the right."""
    columns: dict[str, list[Any]] = {}
    for place, heading in enumerate(table.headings):
        cells = zip((plain(row.get(heading)) for row in table.rows), table.cells, strict=True)
        columns[heading] = [raw if _is_number(raw) else shown[place] for raw, shown in cells]
    numeric = dict(zip(table.headings, table.numeric, strict=True))
    for key in filled_columns(table.exact or ()):
        values = [plain(row.get(key)) for row in table.exact or ()]
        if all(each is None or _is_number(each) for each in values):
            heading = _HEADINGS.get(key) or key[:1].upper() + key[1:].replace("_", " ")
            in_words = heading in columns and not numeric.get(heading)
            columns[f"{heading}, in full" if in_words else heading] = values
    return columns


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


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

    def table(self, label: str, table: Table) -> None:
        columns = _columns(table)
        self.paragraph(f"{label} {table.caption}", "heading")
        self.cells([*columns], "column")
        for row in zip(*columns.values(), strict=True):
            self.cells([*row], "plain")

    def cells(self, values: list[Any], style: str) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str) and value:
                # XlsxWriter takes a string inside <r> and </r> for XML of its own.
                text = f"{value} " if value.endswith("</r>") else value
                self.sheet.write_string(self.row, column, text, self.styles[style])
            elif _is_number(value):
                kind = "int" if isinstance(value, int) else "float"
                self.sheet.write_number(self.row, column, value, self.styles[kind])
        self.row += 1
