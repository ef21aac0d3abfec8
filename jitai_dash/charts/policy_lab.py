"""The What if charts: two policies side by side, the penalty's path, the nulls, the objective."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from jitai_dash.charts.intervals import band, forest
from jitai_dash.charts.policy import MOST_LINES
from jitai_dash.charts.theme import HEIGHT, MUTED, SECOND, rules
from jitai_dash.learner.actor_critic.penalty import PenaltyPath
from jitai_dash.learner.actor_critic.surface import Surface
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.nulls import NullTest
from jitai_dash.learner.refit import Policies, parameter_label
from jitai_dash.learner.rerun import parameters

_INTERVAL = ["estimate", "lower", "upper"]
_LEVELS = 12


def comparison_chart(policies: Mapping[str, Policies]) -> alt.LayerChart:
    """θ of each named policy that has the first one's units: two scales never share an axis."""
    units = next(iter(policies.values())).units
    rows = [
        (parameter_label(each.actions, one.action, one.term), name, one.value, one.low, one.high)
        for name, each in policies.items()
        if each.units == units
        for one in parameters(each)
    ]
    frame = pd.DataFrame(rows, columns=["label", "series", *_INTERVAL])
    return forest(frame, f"θ, in log odds ({units})")


def gains_chart(gains: Mapping[str, Gain]) -> alt.LayerChart:
    rows = [(name, gain.estimate, gain.lower, gain.upper) for name, gain in gains.items()]
    frame = pd.DataFrame(rows, columns=["label", *_INTERVAL])
    return forest(frame, _gain_title(next(iter(gains.values()))))


def _gain_title(gain: Gain) -> str:
    return f"Change in {gain.outcome} ({gain.better} is better)"


def path_charts(path: PenaltyPath) -> dict[str, alt.LayerChart]:
    """ "probability", "theta" and, where it can be estimated, "gain", each against the penalty."""
    stops = path.stops
    chances = [(s.penalty, "", s.outline.mean, s.outline.low, s.outline.high) for s in stops]
    theta = [
        (stop.penalty, parameter_label(path.actions, one.action, one.term), *[one.value] * 3)
        for stop in stops
        for one in stop.theta[:MOST_LINES]
    ]
    charts = {"probability": _along_penalty(path, chances, "Chance of treatment", (0, 1))}
    if gains := {stop.penalty: stop.gain for stop in stops if stop.gain}:
        rows = [(at, "", gain.estimate, gain.lower, gain.upper) for at, gain in gains.items()]
        charts["gain"] = _along_penalty(path, rows, f"Change in {gains[min(gains)].outcome}")
    return charts | {"theta": _along_penalty(path, theta, f"θ ({path.units})")}


def _along_penalty(
    path: PenaltyPath, rows: Sequence[Any], title: str, domain: tuple[float, float] | None = None
) -> alt.LayerChart:
    frame = pd.DataFrame(rows, columns=["x", "series", *_INTERVAL])
    chart = band(frame, "Penalty λ", title, reference=None if domain else 0, y_domain=domain)
    ticks = alt.Axis(values=[stop.penalty for stop in path.stops[::2]], format=".3~g")
    x = alt.X("x:Q", title="Penalty λ", scale=alt.Scale(type="log", nice=False), axis=ticks)
    for layer in (chart.layer[0], chart.layer[-1]):
        layer.encoding.x = x
    if domain:
        area = chart.layer[0].encoding
        area.y = area.y.axis(format="%")
    chart.layer.append(rules([path.penalty], "x", SECOND))
    return chart


def null_chart(test: NullTest) -> alt.LayerChart:
    values, observed = 100 * np.array(test.resampled), 100 * test.observed
    low, high = min(values.min(), observed), max(values.max(), observed)
    counts, edges = np.histogram(values, 40, (low, max(high, low + 0.1)))
    frame = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "reruns": counts, "zero": 0})
    what = "Distance from equal chances" if test.question == "learning" else "SD across contexts"
    x = alt.X(
        "from:Q", title=f"{what} (percentage points)", scale=alt.Scale(padding=20, zero=False)
    )
    bars = (
        alt.Chart(frame)
        .mark_rect(color=MUTED, opacity=0.7)
        .encode(x=x, x2="to:Q", y=alt.Y("reruns:Q", title="Reruns with noise only"), y2="zero:Q")
    )
    seen = alt.Chart(pd.DataFrame({"from": [observed]})).encode(x=x)
    label = seen.mark_text(text="This study", color=SECOND, y=-9)
    layers = [bars, seen.mark_rule(color=SECOND, strokeWidth=3), label]
    return alt.LayerChart(layer=layers, height=250)


def surface_chart(surface: Surface, units: str) -> alt.LayerChart:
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
            x=alt.X("across:Q", title=f"θ, {surface.across} ({units})", scale=tight),
            y=alt.Y("up:Q", title=f"θ, {surface.up} ({units})", scale=tight),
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
