"""Priors and posteriors, as broad violet bars. A confidence interval is a dot on a line."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from jitai_dash.charts.policy import numbers
from jitai_dash.charts.theme import FIT_WIDTH, MUTED, PALETTE, rules
from jitai_dash.learner.history import CREDIBLE

VIOLET = PALETTE[2]
PRIOR = "Prior"
_HALF = 0.67449
_WIDEST_PRIOR = 4
"""In multiples of the posteriors' range. A vaguer prior runs off the chart."""


def beliefs_chart(rows: Sequence[tuple[str, str, float, float]], title: str) -> alt.LayerChart:
    """Rows of (label, series, mean, SD), as bars of their 50% and 95% credible intervals."""
    frame = pd.DataFrame(rows, columns=["label", "series", "mean", "sd"])
    for name, reach in (("outer", CREDIBLE), ("inner", _HALF)):
        frame[f"{name}_low"] = frame["mean"] - reach * frame["sd"]
        frame[f"{name}_high"] = frame["mean"] + reach * frame["sd"]
    own = frame[frame["series"] != PRIOR]
    low, high = min(own["outer_low"].min(), 0), max(own["outer_high"].max(), 0)
    room = (high - low) * _WIDEST_PRIOR / 2
    domain = [
        max(min(frame["outer_low"].min(), 0), low - room),
        min(max(frame["outer_high"].max(), 0), high + room),
    ]
    frame["end"] = domain[1]
    series, hues = list(dict.fromkeys(frame["series"])), iter([VIOLET, PALETTE[3], PALETTE[5]])
    shades = [MUTED if name == PRIOR else next(hues) for name in series]
    base = alt.Chart(frame).encode(
        y=alt.Y("label:N", sort=None, title=None).axis(ticks=False, domain=False, labelLimit=200),
        yOffset=alt.YOffset("series:N", sort=series),
        color=alt.Color("series:N", legend=None).scale(domain=series, range=shades),
        tooltip=["label:N", "series:N", *numbers("mean", "sd")],
    )
    scale, axis = alt.Scale(domain=domain, nice=False), alt.Axis(tickCount=6, grid=True)
    layers = [
        base.mark_rule(strokeWidth=13, opacity=opacity, clip=True).encode(
            x=alt.X(f"{name}_low:Q", title=title, scale=scale, axis=axis), x2=f"{name}_high:Q"
        )
        for name, opacity in (("outer", 0.35), ("inner", 0.9))
    ]
    named = base.mark_text(align="left", dx=6, fontSize=11).encode(x="end:Q", text="series:N")
    height = frame["label"].nunique() * (14 + 19 * len(series))
    layers += [rules([0], "x"), named]
    return alt.LayerChart(layer=layers, height=height, autosize=FIT_WIDTH)


def credible_chart(
    rows: Sequence[tuple[str, float, float, float, float]], title: str
) -> alt.LayerChart:
    """Rows of (term, x, mean, low, high) of one term: the mean inside a band with dotted edges."""
    frame = pd.DataFrame(rows, columns=["term", "x", "mean", "low", "high"])
    base = alt.Chart(frame).encode(
        x=alt.X(
            "x:Q",
            title="Decisions learned from",
            scale=alt.Scale(nice=False),
            axis=alt.Axis(tickCount=6),
        )
    )
    edge = base.mark_line(color=VIOLET, strokeWidth=1, strokeDash=[2, 2])
    tips = numbers("x", "mean", "low", "high")
    layers = [
        base.mark_area(color=VIOLET, opacity=0.22).encode(
            y=alt.Y("low:Q", title=title), y2="high:Q"
        ),
        edge.encode(y="low:Q"),
        edge.encode(y="high:Q"),
        rules([0]),
        base.mark_line(color=VIOLET, strokeWidth=2.4).encode(y="mean:Q", tooltip=tips),
    ]
    heading = alt.TitleParams(rows[0][0], anchor="start", fontSize=13, dy=5)
    return alt.LayerChart(layer=layers, height=260, title=heading)
