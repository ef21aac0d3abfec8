"""The two ways in which intervals are drawn: a forest plot, and a line inside a band."""

import textwrap
from collections.abc import Sequence
from typing import Literal

import altair as alt
import pandas as pd

from jitai_dash.charts.theme import BAND_OPACITY, FIT_WIDTH, HEIGHT, colours, dashes, rules, shapes

_ROW = 30
_MOST_LABELS = 60
_LABEL_WIDTH = 48
_TITLE_WIDTH = 45


def tooltip(*first: alt.Tooltip) -> list[alt.Tooltip]:
    numbers = ("estimate", "lower", "upper")
    return [*first, *(alt.Tooltip(f"{name}:Q", format=".4~g") for name in numbers)]


def forest(
    frame: pd.DataFrame, axis_title: str, reference: float | None = 0.0, legend: Sequence[str] = ()
) -> alt.LayerChart:
    """From `label`, `estimate`, `lower`, `upper` and, to compare several, `series`.

    Rows keep the frame's order. With very many, they are drawn close together without labels.
    `legend` fixes the series' colours, for a chart that is continued in another.
    """
    frame = _with_series(frame)[["label", "series", "estimate", "lower", "upper"]]
    frame["label"] = [textwrap.fill(label, _LABEL_WIDTH) for label in frame["label"]]
    labels, series = (list(dict.fromkeys(frame[name])) for name in ("label", "series"))
    crowded = len(labels) > _MOST_LABELS
    lines_each = 1 + max(label.count("\n") for label in labels)
    axis = alt.Axis(
        labelExpr="split(datum.label, '\\n')",
        labelLimit=300,
        labelOverlap=False,
        labelFlush=False,
        ticks=False,
        domain=False,
    )
    base = alt.Chart(frame).encode(
        y=alt.Y("label:N", sort=None, title=None, axis=None if crowded else axis),
        color=colours("series", legend or series),
        tooltip=tooltip(alt.Tooltip("label:N"), *[alt.Tooltip("series:N")] * (len(series) > 1)),
    )
    dodged = bool(frame["label"].duplicated().any())
    if dodged:
        base = base.encode(yOffset=alt.YOffset("series:N", sort=series))
    scale = alt.Scale(zero=reference == 0, nice=True, padding=12)
    title = (
        textwrap.wrap(axis_title, _TITLE_WIDTH) if len(axis_title) > _TITLE_WIDTH else axis_title
    )
    x = alt.X("lower:Q", title=title, scale=scale, axis=alt.Axis(tickCount=7, grid=True))
    lines = base.mark_rule(strokeWidth=1 if crowded else 2.5, opacity=0.4 if crowded else 1)
    points = base.mark_point(filled=True, opacity=1, size=10 if crowded else 90)
    layers = [
        *([] if reference is None else [rules([reference], "x")]),
        lines.encode(x=x, x2="upper:Q"),
        points.encode(x="estimate:Q", shape=shapes("series", legend or series)),
    ]
    step = max(_ROW if len(labels) <= 12 else 18, 6 + 14 * lines_each)
    height = 420 if crowded else len(labels) * (step + dodged * 12 * (len(series) - 1))
    return alt.LayerChart(layer=layers, height=max(height, 50), autosize=FIT_WIDTH)


def band(
    frame: pd.DataFrame,
    x_title: str,
    y_title: str,
    *,
    x_type: Literal["Q", "T"] = "Q",
    reference: float | None = 0.0,
    y_domain: tuple[float, float] | None = None,
) -> alt.LayerChart:
    """From `x`, `estimate`, `lower`, `upper` and, to compare several, `series`."""
    frame = _with_series(frame)[["x", "series", "estimate", "lower", "upper"]]
    series = list(dict.fromkeys(frame["series"]))
    x_scale = alt.Scale(zero=False, nice=False) if x_type == "Q" else alt.Undefined
    y_scale = alt.Scale(domain=list(y_domain)) if y_domain else alt.Scale(zero=False)
    base = alt.Chart(frame).encode(
        x=alt.X(f"x:{x_type}", title=x_title, scale=x_scale, axis=alt.Axis(tickCount=8)),
        color=colours("series", series),
    )
    area = base.mark_area(opacity=BAND_OPACITY, clip=True).encode(
        y=alt.Y("lower:Q", title=y_title, scale=y_scale),
        y2="upper:Q",
        color=colours("series", series).legend(None),
    )
    line = base.mark_line(strokeWidth=2.2, clip=True).encode(
        y="estimate:Q",
        strokeDash=dashes("series", series),
        tooltip=tooltip(alt.Tooltip(f"x:{x_type}", title=x_title)),
    )
    layers = [area, *([] if reference is None else [rules([reference])]), line]
    # Scales of their own give the lines one legend, with both colour and dash.
    apart = alt.Resolve(scale=alt.ScaleResolveMap(color="independent", strokeDash="independent"))
    return alt.LayerChart(layer=layers, height=HEIGHT, resolve=apart)


def _with_series(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if "series" in frame else frame.assign(series="")
