"""Charts of treatment effects. The views give them their words."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import altair as alt
import numpy as np
import pandas as pd

from jitai_dash.charts import intervals
from jitai_dash.charts.theme import BAND_OPACITY, HEIGHT, MAIN, colours, rules, shapes
from jitai_dash.core.arrays import Floats
from jitai_dash.core.results import Estimate
from jitai_dash.inference.band import Look

_MOST_DRAWN = 400
_UPRIGHT_WIDTH = 34


Point: TypeAlias = tuple[Estimate | Look, float | str, str]
"""An interval, its label or its place along the chart, and its series."""


def _frame(points: Iterable[Point], place: str = "x") -> pd.DataFrame:
    rows = ((each.estimate, each.lower, each.upper, at, series) for each, at, series in points)
    return pd.DataFrame(rows, columns=["estimate", "lower", "upper", place, "series"])


def forest(points: Iterable[Point], title: str, legend: Sequence[str]) -> alt.LayerChart:
    """Intervals on one scale."""
    return intervals.forest(_frame(points, "label"), title, legend=legend)


def ranked_forest(estimates: Sequence[Estimate], title: str) -> alt.LayerChart:
    """Intervals sorted by estimate; of very many, evenly spaced ranks.

    One that is many times as wide as the usual is cut short, so that it cannot flatten the rest.
    """
    frame = _frame(((each, each.term, "") for each in estimates), "label")
    frame = frame.sort_values("estimate", ascending=False)
    frame = frame.iloc[np.unique(np.linspace(0, len(frame) - 1, _MOST_DRAWN).round().astype(int))]
    reach, middle = 2.5 * (frame["upper"] - frame["lower"]).median(), frame["estimate"]
    low, high = middle.quantile(0.05) - reach, middle.quantile(0.95) + reach
    drawn = intervals.forest(frame, title)
    if frame["lower"].min() >= low and frame["upper"].max() <= high:
        return drawn
    domain = [min(max(frame["lower"].min(), low), 0), max(min(frame["upper"].max(), high), 0)]
    drawn.layer[1].encoding.x["scale"] = alt.Scale(domain=domain, clamp=True)
    return drawn


def anytime_chart(points: Iterable[Point], title: str) -> alt.LayerChart:
    frame = _frame(points)
    # The first intervals are so wide that they would flatten the rest.
    later = frame[frame["x"] >= min(frame["x"].max() / 5, frame["x"].quantile(0.9))]
    low, high = min(later["lower"].min(), 0), max(later["upper"].max(), 0)
    limits = low - 0.15 * (high - low), high + 0.15 * (high - low)
    frame[["lower", "upper"]] = frame[["lower", "upper"]].clip(1e3 * limits[0], 1e3 * limits[1])
    return intervals.band(frame, "Decisions analysed so far", _upright(title), y_domain=limits)


def curve(points: Iterable[Point], along: str, title: str) -> alt.LayerChart:
    """Effects along a moderator, as lines inside bands."""
    return intervals.band(_frame(points), along, _upright(title))


def lag_chart(points: Sequence[Point], title: str) -> alt.LayerChart:
    """An interval at each lag, side by side for several actions."""
    names = list(dict.fromkeys(series for *_, series in points))
    base = alt.Chart(_frame(points)).encode(
        x=alt.X("x:O", title="Decisions later", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
        xOffset=alt.XOffset("series:N", sort=names),
        color=colours("series", names),
        tooltip=intervals.tooltip(),
    )
    lines = base.mark_rule(strokeWidth=2.5).encode(
        y=alt.Y("lower:Q", title=_upright(title)), y2="upper:Q"
    )
    dots = base.mark_point(filled=True, opacity=1, size=90)
    marked = dots.encode(y="estimate:Q", shape=shapes("series", names))
    return alt.LayerChart(layer=[rules([0]), lines, marked], height=HEIGHT)


def _upright(title: str) -> Any:
    """An axis title on two lines, with the scale on the second, so that it fits the height."""
    what, bracket, scale = title.rpartition("(")
    return [*textwrap.wrap(what, _UPRIGHT_WIDTH), bracket + scale]


def region_chart(edge: Floats, across: str, up: str) -> alt.LayerChart:
    frame = pd.DataFrame({"x": edge[:, 0], "y": edge[:, 1], "step": np.arange(len(edge))})
    scale = alt.Scale(zero=True, padding=16)
    x = alt.X("x:Q", title=across, scale=scale, axis=alt.Axis(tickCount=8))
    y = alt.Y("y:Q", title=up, scale=scale)
    outline = alt.Chart(frame).mark_line(color=MAIN, fill=MAIN, fillOpacity=BAND_OPACITY)
    centre = alt.Chart(frame[["x", "y"]].iloc[:-1].mean().to_frame().T)
    layers = [
        rules([0], "x"),
        rules([0], "y"),
        outline.encode(x=x, y=y, order="step:Q"),
        centre.mark_point(filled=True, size=80, color=MAIN, opacity=1).encode(x=x, y=y),
    ]
    return alt.LayerChart(layer=layers, height=360)
