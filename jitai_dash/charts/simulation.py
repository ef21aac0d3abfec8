"""Charts of simulated trials: learning, power and coverage."""

import altair as alt
import numpy as np
import pandas as pd

from jitai_dash.charts.intervals import band, forest
from jitai_dash.charts.theme import (
    BAND_OPACITY,
    FIT_WIDTH,
    HEIGHT,
    MAIN,
    MUTED,
    SECOND,
    colours,
    dashes,
    rules,
    shapes,
)
from jitai_dash.core.labels import column_title
from jitai_dash.core.results import Estimate
from jitai_dash.simulation.coverage import Coverage, Covered
from jitai_dash.simulation.learning import Learning
from jitai_dash.simulation.power import ENOUGH, Power

_Z_EDGES = np.linspace(-4, 4, 33)
_Z_TOP = 0.55
_POWER_HEIGHT = 360


def _share(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """A simulated share, with the 95% range of its Monte Carlo error."""
    share, margin = frame[column], 1.96 * frame["mc_error"]
    return frame.assign(
        estimate=share, lower=(share - margin).clip(0), upper=(share + margin).clip(upper=1)
    )


def truth_forest(estimates: dict[str, Estimate], truth: float, title: str) -> alt.LayerChart:
    """Each method's interval, with a solid line at the truth."""
    rows = [
        {"label": name, "estimate": each.estimate, "lower": each.lower, "upper": each.upper}
        for name, each in estimates.items()
    ]
    mark = alt.Chart(pd.DataFrame({"at": [truth], "text": ["truth"]})).encode(x="at:Q")
    chart = forest(pd.DataFrame(rows), title)
    chart.layer += [
        mark.mark_rule(color=SECOND, strokeWidth=2),
        mark.mark_text(color=SECOND, y=0, dy=-8).encode(text="text:N"),
    ]
    return chart


def learning_chart(result: Learning, measure: str, label: str, title: str) -> alt.LayerChart:
    frame = result.to_frame().rename(columns={"decisions": "x", "median": "estimate"})
    frame = frame[frame["measure"] == measure]
    reference = result.best_objective if measure == "objective" else 0.0
    return band(frame, "Decisions (t)", label, reference=reference).properties(title=title)


def power_chart(result: Power, series: list[str]) -> alt.LayerChart:
    frame = _share(result.to_frame(), "power")
    frame["series"] = series
    names = list(dict.fromkeys(frame["series"]))
    base = alt.Chart(frame[["participants", "series", "estimate", "lower", "upper"]]).encode(
        x=alt.X("participants:Q", title="Participants", scale=alt.Scale(zero=False, padding=12)),
        color=colours("series", names).legend(orient="top", title=None, columns=1),
    )
    y = alt.Y("estimate:Q", title="Power", scale=alt.Scale(domain=[0, 1]), axis={"format": "%"})
    tooltip = ["series:N", "participants:Q", alt.Tooltip("estimate:Q", title="power", format=".1%")]
    layers = [
        rules([ENOUGH]),
        base.mark_line().encode(y=y, strokeDash=dashes("series", names).legend(None)),
        base.mark_rule().encode(y="lower:Q", y2="upper:Q"),
        base.mark_point(filled=True, opacity=1, size=70).encode(
            y=y, shape=shapes("series", names), tooltip=tooltip
        ),
    ]
    return alt.LayerChart(layer=layers, height=_POWER_HEIGHT + 24 * (len(names) - 2))


def gain_chart(result: Power, policies: dict[str, str]) -> alt.Chart:
    settings = result.settings
    gains = {policies[plan.sampler].capitalize(): plan.gain for plan in result.plans}
    frame = pd.DataFrame({"series": list(gains), "gain": list(gains.values())})
    chart: alt.Chart = (
        alt.Chart(frame, height=_POWER_HEIGHT)
        .mark_bar(size=50)
        .encode(
            x=alt.X("series:N", sort=None, title=None, axis=alt.Axis(labelAngle=0, labelLimit=140)),
            y=alt.Y(
                "gain:Q", title=f"Improvement in {column_title(settings.spec, settings.outcome)}"
            ),
            color=colours("series", list(gains)).legend(None),
            tooltip=["series:N", alt.Tooltip("gain:Q", format=".3~g")],
        )
    )
    return chart


def coverage_chart(result: Coverage, labels: list[str]) -> alt.LayerChart:
    """A row for each scenario. The band is where chance leaves an interval that is just right."""
    frame = pd.DataFrame(
        {
            "scenario": [result.titles[row.scenario] for row in result.covered],
            "series": labels,
            "coverage": [row.coverage for row in result.covered],
        }
    )
    names, margin = list(dict.fromkeys(frame["series"])), 2 * result.chance_error()
    chance = pd.DataFrame({"low": [result.level - margin], "high": [min(result.level + margin, 1)]})
    low = min(frame["coverage"].min(), result.level - margin) - 0.02
    title = "Intervals that held the truth"
    scale = alt.Scale(domain=[low, 1], nice=False, zero=False)
    points = alt.Chart(frame).mark_point(filled=True, opacity=0.85, size=90)
    layers = [
        alt.Chart(chance)
        .mark_rect(color=MUTED, opacity=BAND_OPACITY)
        .encode(x="low:Q", x2="high:Q"),
        rules([result.level], "x"),
        points.encode(
            x=alt.X("coverage:Q", title=title, scale=scale, axis={"format": "%", "tickCount": 8}),
            y=alt.Y("scenario:N", sort=None, title=None, axis={"grid": True, "labelLimit": 300}),
            color=colours("series", names).legend(orient="top", title=None, columns=3),
            shape=shapes("series", names),
            tooltip=["scenario:N", "series:N", alt.Tooltip("coverage:Q", format=".1%")],
        ),
    ]
    return alt.LayerChart(layer=layers, height=max(26 * len(result.titles), 60), autosize=FIT_WIDTH)


def curve(result: Coverage, target: str, column: str) -> alt.LayerChart:
    """Each method's `coverage` or `size`, against the number of decisions."""
    frame = result.to_frame().rename(columns={"decisions": "x", "method": "series"})
    frame = frame[frame["target"] == target]
    if column == "coverage":
        return band(_share(frame, column), "Decisions (T)", "Coverage", reference=result.level)
    frame = frame.assign(estimate=frame["size"], lower=frame["size"], upper=frame["size"])
    return band(frame, "Decisions (T)", "Radius of the region")


def z_histogram(row: Covered) -> alt.LayerChart:
    """The z-statistic over the repetitions, under the standard normal curve."""
    density = np.histogram(row.z, _Z_EDGES)[0] / len(row.z) / np.diff(_Z_EDGES)
    bars = pd.DataFrame({"z": _Z_EDGES[:-1], "end": _Z_EDGES[1:], "density": density, "base": 0})
    z = np.linspace(_Z_EDGES[0], _Z_EDGES[-1], 161)
    normal = pd.DataFrame({"z": z, "density": np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)})
    x = alt.X("z:Q", title="z-statistic", axis=alt.Axis(tickCount=8))
    y = alt.Y("density:Q", title="Density", scale={"domain": [0, max(_Z_TOP, density.max())]})
    colour = MAIN if row.method == "adaptive" else SECOND
    layers = [
        alt.Chart(bars)
        .mark_rect(color=colour, opacity=0.6)
        .encode(x=x, x2="end:Q", y=y, y2="base:Q"),
        alt.Chart(normal).mark_line(color=MUTED, strokeWidth=2.5).encode(x=x, y=y),
    ]
    return alt.LayerChart(layer=layers, height=HEIGHT)
