"""Moving to `views.blocks`."""

from jitai_dash.charts.theme import Chart
from jitai_dash.views import blocks
from jitai_dash.views.blocks import Block, Table, Text, attempt, interval_rows

__all__ = ["Block", "Figure", "Table", "Text", "attempt", "interval_rows"]


def Figure(name: str, caption: str, chart: Chart) -> blocks.Figure:
    return blocks.Figure(name, caption, lambda: chart)
