"""The chart of a derived column's values."""

import altair as alt
import pandas as pd

from jitai_dash.charts.theme import FIT_WIDTH, MAIN
from jitai_dash.derive.preview import ColumnPreview

_HEIGHT = 150
_BAR = 26


def histogram(result: ColumnPreview, title: str) -> alt.Chart:
    frame, axis = pd.DataFrame(result.rows()), alt.Axis(tickMinStep=1, format=",d", tickCount=4)
    bars: alt.Chart = alt.Chart(frame, autosize=FIT_WIDTH).mark_bar(color=MAIN, binSpacing=1)
    if result.kind == "number":
        bars = bars.properties(height=_HEIGHT).encode(
            alt.X("low:Q", bin="binned", title=title, axis=alt.Axis(format=",~f", tickCount=8)),
            alt.X2("high:Q"),
            alt.Y("decisions:Q", title="Decisions", axis=axis),
            tooltip=[
                alt.Tooltip("low:Q", title="From", format=",.4~g"),
                alt.Tooltip("high:Q", title="Up to", format=",.4~g"),
                alt.Tooltip("decisions:Q", title="Decisions", format=","),
            ],
        )
    else:
        bars = bars.properties(height=_BAR * len(frame)).encode(
            alt.X("decisions:Q", title="Decisions", axis=axis),
            alt.Y("level:N", title=None, sort=None),
            tooltip=[alt.Tooltip("decisions:Q", title="Decisions", format=",")],
        )
    return bars
