"""One web page that holds everything, runs nothing and fetches nothing."""

from base64 import b64encode

from jinja2 import Environment, StrictUndefined

from jitai_dash.charts.theme import FONT, font_file
from jitai_dash.reports.formats.layout import TEMPLATES, layout
from jitai_dash.reports.model import Report


def render(report: Report) -> bytes:
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = jinja.from_string((TEMPLATES / "report.html").read_text(encoding="utf-8"))
    embedded = b64encode(font_file().read_bytes()).decode()
    return template.render(layout(report), font=FONT, font_file=embedded).encode()
