"""Any result as text and as HTML, for Python's prompt and for notebooks."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from html import escape

from jitai_dash.core.results import Result
from jitai_dash.views import view
from jitai_dash.views.blocks import Printed, Table, Text, printed
from jitai_dash.views.terminal import as_text

_MOST_ROWS = 40
_TAGS = {"heading": "h4", "lead": "strong", "note": "small", "warning": "mark", "listing": "pre"}


def text(result: Result) -> str:
    """The result's words and tables."""
    return as_text(_shortened(result), 120)


def html(result: Result) -> str:
    """The result's words, tables and charts."""
    parts = (f'<div style="margin: 0.7em 0">{_html(each)}</div>' for each in _shortened(result))
    return "\n".join(parts)


def _shortened(result: Result) -> Iterator[Printed]:
    for block in printed(view(result)):
        if isinstance(block, Table) and len(block.rows) > _MOST_ROWS:
            yield replace(block, rows=block.rows[:_MOST_ROWS])
            yield Text(f"… {len(block.rows):,} rows in all. to_frame() has every one.", "note")
        else:
            yield block


def _html(block: Printed) -> str:
    if isinstance(block, Text):
        return _tag(_TAGS.get(block.style, "span"), block.text)
    if isinstance(block, Table):
        lines = [("th", block.headings), *(("td", row) for row in block.cells)]
        rows = "".join(f"<tr>{''.join(_tag(tag, c) for c in row)}</tr>" for tag, row in lines)
        return f"{_tag('small', block.caption)}<table>{rows}</table>"
    from jitai_dash.charts.theme import to_svg

    image = b64encode(to_svg(block.chart()).encode()).decode()
    return f'<img src="data:image/svg+xml;base64,{image}"><br>{_tag("small", block.caption)}'


def _tag(name: str, content: str) -> str:
    return f"<{name}>{escape(content)}</{name}>"
