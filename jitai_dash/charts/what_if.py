"""The What if charts: the penalty's path, the noise tests and the objective."""

from collections.abc import Sequence
from textwrap import wrap

import altair as alt
import numpy as np
import pandas as pd

from jitai_dash.charts.intervals import band
from jitai_dash.charts.policy import INTERVAL
from jitai_dash.charts.theme import HEIGHT, MUTED, SECOND, rules
from jitai_dash.learner.actor_critic.penalty import PenaltyPath
from jitai_dash.learner.actor_critic.surface import Surface
from jitai_dash.learner.nulls import NullTest

_LEVELS = 12
_TITLE_WIDTH = 30


def path_chart(
    path: PenaltyPath, rows: Sequence[tuple[object, ...]], title: str, chance: bool
) -> alt.LayerChart:
    """Rows of (penalty, series, estimate, lower, upper), which may be chances, along the path."""
    frame = pd.DataFrame(rows, columns=["x", "series", *INTERVAL])
    chart = band(
        frame,
        "Penalty λ",
        title,
        reference=None if chance else 0,
        y_domain=(0, 1) if chance else None,
    )
    ticks = alt.Axis(values=[fit.penalty for fit in path.fits[::2]], format=".3~g")
    x = alt.X("x:Q", title="Penalty λ", scale=alt.Scale(type="log", nice=False), axis=ticks)
    for layer in (chart.layer[0], chart.layer[-1]):
        layer.encoding.x = x
    area = chart.layer[0].encoding
    area.y = area.y.axis(format="%") if chance else area.y.title(wrap(title, _TITLE_WIDTH))
    chart.layer.append(rules([path.settings.penalty], "x", SECOND))
    return chart


def null_chart(test: NullTest) -> alt.LayerChart:
    chance = test.measure == "probability"
    factor, unit = (100, "points") if chance else (1, "of the advantage")
    values, observed = factor * np.array(test.resampled), factor * test.observed
    low, high = min(values.min(), observed), max(values.max(), observed)
    counts, edges = np.histogram(values, 40, (low, max(high, low + factor / 1000)))
    frame = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "reruns": counts, "zero": 0})
    what = "Distance from equal chances" if chance else "Distance from zero"
    what = what if test.question == "learning" else "SD across contexts"
    x = alt.X("from:Q", title=f"{what} ({unit})", scale=alt.Scale(padding=20, zero=False))
    bars = (
        alt.Chart(frame)
        .mark_rect(color=MUTED, opacity=0.7)
        .encode(x=x, x2="to:Q", y=alt.Y("reruns:Q", title="Reruns with noise only"), y2="zero:Q")
    )
    seen = alt.Chart(pd.DataFrame({"from": [observed]})).encode(x=x)
    label = seen.mark_text(text="This study", color=SECOND, y=-9)
    layers = [bars, seen.mark_rule(color=SECOND, strokeWidth=3), label]
    return alt.LayerChart(layer=layers, height=250)


def surface_chart(surface: Surface, names: Sequence[str], title: str) -> alt.LayerChart:
    """Filled contours, closer together near the top, where rival peaks have to be told apart."""
    frame = pd.DataFrame(surface.rows())
    for name, values in (("across", surface.across_values), ("up", surface.up_values)):
        step = values[1] - values[0]
        frame[name] -= step / 2
        frame[f"{name}_end"] = frame[name] + 1.08 * step  # An overlap hides the seams.
    shares = 1 - np.linspace(1, 0, _LEVELS + 1)[1:-1] ** 1.7
    levels = np.unique(np.quantile(surface.objective, shares)).tolist()
    scale = alt.Scale(type="threshold", domain=levels, scheme="viridis")
    tight = alt.Scale(nice=False, zero=False)
    cells = (
        alt.Chart(frame)
        .mark_rect(aria=False)
        .encode(
            x=alt.X("across:Q", title=f"{names[0]}: {title}", scale=tight),
            y=alt.Y("up:Q", title=f"{names[1]}: {title}", scale=tight),
            x2="across_end:Q",
            y2="up_end:Q",
            color=alt.Color(
                "objective:Q", scale=scale, title="Objective", legend={"format": ".3~g"}
            ),
            tooltip=alt.Tooltip("objective:Q", format=".4~g"),
        )
    )
    top = alt.Chart(pd.DataFrame([surface.maximum], columns=["across", "up"]))
    top = top.encode(x="across:Q", y="up:Q")
    marker = top.mark_point(shape="cross", filled=True, size=160, color="black", opacity=1)
    label = top.mark_text(text="Maximum", dy=-15, color="black")
    return alt.LayerChart(layer=[cells, marker, label], height=HEIGHT + 140)
