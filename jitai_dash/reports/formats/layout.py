"""A report as plain data, with numbered captions and drawn charts, for the two page templates."""

import re
from collections import Counter
from importlib.resources import files

from altair import Undefined

from jitai_dash.charts.theme import to_svg
from jitai_dash.core.results import Row
from jitai_dash.reports.model import Report
from jitai_dash.views.blocks import Printed, Table, Text

TEMPLATES = files("jitai_dash.reports") / "templates"

_PRINT_HEIGHT = 185
_IDS = re.compile(r'(?<= id=")|(?<==\"url\(#)')


def layout(report: Report) -> Row:
    seen: Counter[str] = Counter()
    return {
        "title": report.title,
        "kind": report.kind,
        "byline": report.byline,
        "marks": report.marks,
        "sections": [
            {"title": section.title, "blocks": [_block(block, seen) for block in section.blocks]}
            for section in report.sections
        ],
    }


def _block(block: Printed, seen: Counter[str]) -> Row:
    if isinstance(block, Text):
        return {"kind": block.style, "text": block.text}
    kind = "table" if isinstance(block, Table) else "figure"
    seen[kind] += 1
    captioned = {"kind": kind, "label": f"{kind.title()} {seen[kind]}.", "caption": block.caption}
    if isinstance(block, Table):
        return captioned | {
            "headings": block.headings,
            "cells": block.cells,
            "numeric": block.numeric,
        }
    # A chart with no sizing of its own is as tall as suits a screen, which wastes paper.
    chart = block.chart()
    if chart.autosize is Undefined:
        chart = chart.properties(height=_PRINT_HEIGHT)
    # Charts that share a web page must not share the ids of their clip paths.
    return captioned | {"svg": _IDS.sub(f"figure{seen[kind]}-", to_svg(chart))}
