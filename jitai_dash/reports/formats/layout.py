"""A report as plain data, with numbered captions and drawn charts, for the formats with pages."""

import re
from collections.abc import Callable
from importlib.resources import files

from altair import Undefined

from jitai_dash.charts.theme import Chart, to_svg
from jitai_dash.core.results import Row
from jitai_dash.reports.formats.columns import PADDING, fit
from jitai_dash.reports.model import Report
from jitai_dash.views.blocks import Printed, Table, Text

TEMPLATES = files("jitai_dash.reports") / "templates"

_PRINT_HEIGHT = 185
_SHORT_ROWS, _SHORT_LETTERS = 12, 900
_IDS = re.compile(r'(?<= id=")|(?<==\"url\(#)')


def _as_svg(chart: Chart, label: str) -> Row:
    # Charts that share a web page must not share the ids of their clip paths.
    return {"svg": _IDS.sub(re.sub(r"\W", "", label) + "-", to_svg(chart))}


def layout(report: Report, draw: Callable[[Chart, str], Row] = _as_svg) -> Row:
    """`draw` takes a chart and its label, and gives what a figure holds beside its caption."""
    return {
        "title": report.title,
        "kind": report.kind,
        "byline": report.byline,
        "marks": report.marks,
        "sections": [
            {"title": section.title, "blocks": [_block(*each, draw) for each in blocks]}
            for section, blocks in report.labelled()
        ],
    }


def _block(label: str, block: Printed, draw: Callable[[Chart, str], Row]) -> Row:
    if isinstance(block, Text):
        return {"kind": block.style, "text": block.text}
    captioned = {"label": label, "caption": block.caption}
    if isinstance(block, Table):
        headings, cells, numeric = block.headings, block.cells, block.numeric
        letters = sum(len(cell) for row in cells for cell in row)
        return {
            "kind": "table",
            **captioned,
            "headings": headings,
            "cells": cells,
            "numeric": numeric,
            "padding": PADDING,
            **fit(headings, cells, numeric)._asdict(),
            "short": len(cells) <= _SHORT_ROWS and letters <= _SHORT_LETTERS,
        }
    # A chart with no sizing of its own is as tall as suits a screen, which wastes paper.
    chart = block.chart()
    if chart.autosize is Undefined:
        chart = chart.properties(height=_PRINT_HEIGHT)
    return {"kind": "figure", **captioned, **draw(chart, label)}
