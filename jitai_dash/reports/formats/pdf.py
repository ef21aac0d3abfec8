"""The PDF. The report reaches the template as JSON, so no text of it is ever read as markup."""

import json

import typst

from jitai_dash.charts.theme import FONT, font_file
from jitai_dash.reports.formats.fonts import undrawn
from jitai_dash.reports.formats.layout import TEMPLATES, layout
from jitai_dash.reports.model import Report


def render(report: Report) -> bytes:
    content = json.dumps(layout(report), ensure_ascii=False)
    return typst.compile(
        (TEMPLATES / "report.typ").read_bytes(),
        font_paths=typst.Fonts(font_paths=[font_file().parent]),
        sys_inputs={"report": content, "font": FONT, "warning": undrawn(content)},
    )
