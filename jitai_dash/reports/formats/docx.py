"""The Word document: real headings, captions and tables, to paste into a paper."""

import io
import json
import struct
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from jitai_dash.charts.theme import NOT_XML, Chart, to_png, to_spec
from jitai_dash.core.results import Row
from jitai_dash.reports.formats.columns import PAGE
from jitai_dash.reports.formats.fonts import undrawn
from jitai_dash.reports.formats.layout import layout
from jitai_dash.reports.model import Report

_INK, _MUTED, _ACCENT, _AMBER = "1F2933", "5B6573", "0B6B62", "A85A0A"
_STYLES = {  # points, colour, bold, and the points above and below
    "Normal": (9.5, _INK, False, 0, 6),
    "Title": (20, _INK, True, 0, 6),
    "Subtitle": (10, _ACCENT, True, 0, 4),
    "Heading 1": (13, _ACCENT, True, 18, 6),
    "Heading 2": (10.5, _INK, True, 12, 4),
    "Caption": (8.5, _MUTED, False, 8, 5),
    "Footer": (7.5, _MUTED, False, 0, 0),
    "Lead": (11, _INK, False, 0, 6),
    "Note": (8.5, _MUTED, False, 0, 6),
    "Warning": (9.5, _AMBER, True, 4, 8),
    "Listing": (7.5, _INK, False, 0, 6),
    "Table Text": (8.5, _INK, False, 2, 2),
    "Table Heading": (8.5, _INK, True, 2, 2),
}
_STYLE_OF = {"plain": "Normal", "heading": "Heading 2"}
_TALLEST = 590
"""Of a figure, in points."""


def render(report: Report) -> bytes:
    laid_out, document = layout(report, _as_png), _blank(report)
    _paragraph(document, report.kind, "Subtitle")
    _paragraph(document, report.title, "Title")
    _paragraph(document, report.byline, "Note")
    # Word finds a font for any text, but the charts are drawn here.
    drawn = (part.get("words", "") for each in laid_out["sections"] for part in each["blocks"])
    for warning in filter(None, [" · ".join(report.marks), undrawn("".join(drawn))]):
        _paragraph(document, warning, "Warning")
    for number, section in enumerate(laid_out["sections"], start=1):
        _paragraph(document, f"{number} {section['title']}", "Heading 1")
        for part in section["blocks"]:
            if part["kind"] == "table":
                _table(document, part)
            elif part["kind"] == "figure":
                _figure(document, part)
            else:
                _paragraph(
                    document, part["text"], _STYLE_OF.get(part["kind"], part["kind"].title())
                )
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _as_png(chart: Chart, _: str) -> Row:
    return {"png": to_png(chart), "words": json.dumps(to_spec(chart), ensure_ascii=False)}


def _blank(report: Report) -> Any:
    """An A4 document with the styles, and a footer that every page has."""
    document: Any = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments = _clean(report.title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    for name, (size, colour, bold, above, below) in _STYLES.items():
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles[
                "Normal"
            ]
        style = document.styles[name]
        style.element._remove_rPr()  # The template's own names theme fonts, which would win.
        font, spacing = style.font, style.paragraph_format
        # Arial is on readers' machines, and its letters are as wide as Arimo's.
        font.name = "Courier New" if name == "Listing" else "Arial"
        font.size, font.bold, font.color.rgb = Pt(size), bold, RGBColor.from_string(colour)
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(above), Pt(below), 1.08
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2.1)
    footer = page.footer.paragraphs[0]
    footer.add_run(_clean(" · ".join((report.title[:70], report.kind, *report.marks, "Page "))))
    _add(footer._p, "fldSimple", instr="PAGE").append(footer.add_run("1")._r)
    return document


def _clean(text: str) -> str:
    return NOT_XML.sub(" ", text)


def _add(parent: Any, tag: str, **attributes: object) -> Any:
    """Appends an element for which python-docx has no call."""
    child = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    parent.append(child)
    return child


def _paragraph(document: Any, text: str, style: str) -> Any:
    return document.add_paragraph(_clean(text), style)


def _caption(document: Any, part: Row) -> Any:
    caption = _paragraph(document, "", "Caption")
    caption.add_run(part["label"]).bold = True
    caption.add_run(f" {_clean(part['caption'])}")
    return caption


def _figure(document: Any, part: Row) -> None:
    wide, tall = struct.unpack(">II", part["png"][16:24])
    holder = document.add_paragraph()
    holder.alignment, holder.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    width = Pt(min(0.93 * PAGE, _TALLEST * wide / tall))
    picture = holder.add_run().add_picture(io.BytesIO(part["png"]), width=width)
    picture._inline.docPr.set("descr", _clean(part["caption"]))
    _caption(document, part)


def _table(document: Any, part: Row) -> None:
    _caption(document, part).paragraph_format.keep_with_next = True
    table = document.add_table(0, len(part["headings"]))
    table.autofit = False
    settings = table._tbl.tblPr
    layout_of, look = settings.find(qn("w:tblLayout")), settings.find(qn("w:tblLook"))
    borders, margins = _add(settings, "tblBorders"), _add(settings, "tblCellMar")
    layout_of.addprevious(borders)  # Word insists on the schema's order.
    look.addprevious(margins)
    for side, eighths, colour in (("top", 6, _INK), ("bottom", 6, _INK), ("insideH", 2, "D5DAE1")):
        _add(borders, side, val="single", sz=eighths, color=colour)
    for side in ("left", "right"):
        _add(margins, side, w=round(20 * part["padding"]), type="dxa")
    for column, width in zip(table.columns, part["widths"], strict=True):
        column.width = Pt(width)
    rows = [part["headings"], *part["cells"]]
    styles = [document.styles[name].style_id for name in ("Table Heading", "Table Text")]
    for place, texts in enumerate(rows):
        row = table.add_row()
        for rule in ("cantSplit", "tblHeader")[: 1 if place else 2]:
            _add(row._tr.get_or_add_trPr(), rule)
        for cell, text, numeric in zip(row.cells, texts, part["numeric"], strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = styles[place > 0]  # By name, each cell would search the styles.
            paragraph.add_run(_clean(text)).font.size = Pt(part["size"])
            if numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if place == 0 or (part["short"] and place < len(rows) - 1):
                paragraph.paragraph_format.keep_with_next = True
    _paragraph(document, "", "Table Text")
