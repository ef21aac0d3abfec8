"""Charts of how a trial is being conducted: enrolment, completeness, dose and randomisation."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from jitai_dash.charts.theme import (
    ALERT,
    BAND_OPACITY,
    HEIGHT,
    LEGEND,
    MAIN,
    MUTED,
    colours,
    dashes,
    rules,
    shapes,
)
from jitai_dash.monitoring.conduct import Completeness, Enrolment
from jitai_dash.monitoring.dose import Audit, Dose, MissingByAction

UNIT_TITLES = {"day": "Day in study", "decision": "Decision", "probability": "Logged probability"}
_SHARE = alt.Axis(format=".0%", values=[0, 0.25, 0.5, 0.75, 1])


def whole_numbers(values: Sequence[float], ticks: int = 6) -> alt.Axis:
    """An axis whose ticks never fall between the whole numbers that `values` span."""
    span = max(values, default=1) - min(values, default=0)
    return alt.Axis(tickCount=max(1, min(ticks, int(span))), format=",d")


def date_axis(field: str = "x") -> alt.X:
    # The dates are the study's own, and must not shift with the reader's time zone.
    axis = alt.Axis(format="%-d %b", tickCount=4, labelOverlap=True, labelSeparation=8)
    return alt.X(f"{field}:T", title="Date", scale=alt.Scale(type="utc"), axis=axis)


def _periods(frame: pd.DataFrame, unit: str) -> alt.X:
    scale = alt.Scale(zero=False, nice=False)
    return alt.X("x:Q", title=UNIT_TITLES[unit], scale=scale, axis=whole_numbers(list(frame["x"])))


def _lines(frame: pd.DataFrame, names: dict[str, str], x: alt.X, y: alt.Y, shown: str) -> alt.Chart:
    """A line for each of some columns, against the column `x`."""
    drawn = {column: name for column, name in names.items() if frame[column].notna().any()}
    tidy = frame[["x", *drawn]].rename(columns=drawn).melt("x", var_name="series")
    series = list(drawn.values())
    line = alt.Chart(tidy, height=HEIGHT).mark_line(strokeWidth=2, point=len(frame) < 2)
    colour, dash = colours("series", series), dashes("series", series)
    if len(series) > 1:  # These charts stand three abreast, where a legend in a row is cut.
        colour["legend"]["columns"] = dash["legend"]["columns"] = 1
    chart: alt.Chart = line.encode(
        x=x,
        y=y,
        color=colour,
        strokeDash=dash,
        tooltip=["series:N", alt.Tooltip("value:Q", format=shown)],
    )
    return chart


def enrolment_chart(result: Enrolment) -> alt.Chart:
    frame = pd.DataFrame(result.rows(), columns=["date", "enrolled", "active"])
    y = alt.Y("value:Q", title="Participants", axis=whole_numbers([0, result.participants], 5))
    names = {"enrolled": "Started", "active": "Still sending"}
    return _lines(frame.rename(columns={"date": "x"}), names, date_axis(), y, ",d")


def arrivals_chart(result: Enrolment) -> alt.LayerChart:
    """Rows by date, up to the present, so that a silence shows as empty space."""
    frame = pd.DataFrame(result.rows())[["date", "decisions"]]
    starts = pd.to_datetime(frame["date"])
    width = starts.diff().max() if len(frame) > 1 else pd.Timedelta(days=1)
    frame["end"] = (starts + 0.85 * width).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    title = "Rows a day" if width.days == 1 else f"Rows in {width.days} days"
    bars = (
        alt.Chart(frame)
        .mark_rect(color=MAIN)
        .encode(
            x=date_axis("date"),
            x2="end:T",
            y=alt.Y("decisions:Q", title=title, axis=whole_numbers([0, *frame["decisions"]])),
            y2=alt.datum(0),
            tooltip=["date:N", "decisions:Q"],
        )
    )
    now = alt.Chart(pd.DataFrame({"date": [f"{result.now:%Y-%m-%dT%H:%M:%SZ}"]})).encode(x="date:T")
    name = "Now" if result.running else "The study's last day"
    label = now.mark_text(text=name, align="right", dx=-5, baseline="top", color=ALERT)
    layers = [bars, now.mark_rule(color=ALERT, strokeDash=[4, 3]), label.encode(y=alt.value(2))]
    return alt.LayerChart(layer=layers, height=HEIGHT)


def completeness_chart(result: Completeness) -> alt.Chart:
    names = {"complete": "Outcomes in", "availability": "Available"}
    frame = pd.DataFrame(result.rows(), columns=["start", *names]).rename(columns={"start": "x"})
    y = alt.Y("value:Q", title="Share of decisions", scale=alt.Scale(domain=[0, 1]), axis=_SHARE)
    return _lines(frame, names, _periods(frame, result.unit), y, ".1%")


def dose_chart(result: Dose) -> alt.Chart:
    names = {"given": "Given", "expected": "Expected"}
    frame = pd.DataFrame(result.rows(), columns=["start", *names]).rename(columns={"start": "x"})
    y = alt.Y("value:Q", title="Treatments a day", axis=alt.Axis(tickCount=5))
    if result.unit == "decision":
        y = alt.Y("value:Q", title="Share treated", scale=alt.Scale(domain=[0, 1]), axis=_SHARE)
    return _lines(frame, names, _periods(frame, result.unit), y, ".2f")


def missing_by_action_chart(result: MissingByAction) -> alt.Chart:
    chart: alt.Chart = (
        alt.Chart(pd.DataFrame(result.rows()), height=60 + 40 * len(result.actions))
        .mark_bar(color=MAIN)
        .encode(
            x=alt.X("share:Q", title="Outcomes missing", axis=alt.Axis(format=".1~%", tickCount=6)),
            y=alt.Y("action:N", title=None, sort=None),
            tooltip=["action:N", "due:Q", "missing:Q"],
        )
    )
    return chart


def balance_chart(facts: Mapping[str, Any]) -> alt.Chart:
    """An imbalance finding's shares: as taken and as promised, on each side of its column."""
    sides = {
        "high": f"{facts['column']}: {facts.get('level', 'above average')}",
        "low": "Otherwise",
    }
    series = {"share": "Taken", "promised": "Promised"}
    rows = [
        {"side": label, "series": name, "value": facts.get(f"{side}_{key}")}
        for side, label in sides.items()
        for key, name in series.items()
    ]
    scale, names = alt.Scale(domain=[0, 1]), list(series.values())
    chart: alt.Chart = (
        alt.Chart(pd.DataFrame(rows), height=170)
        .mark_point(filled=True, size=140, opacity=1)
        .encode(
            x=alt.X(
                "value:Q", title="Share of decisions with that action", scale=scale, axis=_SHARE
            ),
            y=alt.Y("side:N", title=None, sort=None, axis=alt.Axis(labelLimit=300)),
            color=colours("series", names),
            shape=shapes("series", names),
        )
    )
    return chart


def audit_chart(result: Audit) -> alt.LayerChart:
    """Each point with the range that chance allows it. A point outside its range is ringed."""
    frame = pd.DataFrame(result.rows()).rename(columns={"at": "x"})
    actions = list(dict.fromkeys(frame["action"]))
    frame["outside"] = [point.outside for point in result.points]
    by_probability = result.against == "probability"
    unit = alt.Scale(domain=[0, 1])
    if by_probability:
        x = alt.X("x:Q", title=UNIT_TITLES[result.against], scale=unit, axis=_SHARE)
    else:
        x = _periods(frame, result.against)
    chosen = "Share treated" if len(actions) == 1 else "Share chosen"
    y = alt.Y("lower:Q", title=chosen, scale=unit, axis=_SHARE)
    if result.weighted:
        y = alt.Y("lower:Q", title="Chosen ÷ expected")
    base = alt.Chart(frame).encode(x=x)
    ranges = base.mark_area(color=MUTED, opacity=BAND_OPACITY / len(actions))
    if len(frame) <= 2 * len(actions):
        ranges = base.mark_rule(color=MUTED, opacity=2 * BAND_OPACITY, strokeWidth=18)
    ranges = ranges.encode(y=y, y2="upper:Q", detail="action:N")
    tooltip = [
        "action:N",
        "decisions:Q",
        *(alt.Tooltip(f"{name}:Q", format=".3f") for name in ("observed", "expected")),
    ]
    points = base.mark_point(filled=True, opacity=1, size=55).encode(
        y="observed:Q",
        color=colours("action", actions),
        shape=shapes("action", actions),
        tooltip=tooltip,
    )
    outside = (
        alt.Chart(frame[frame["outside"]].assign(verdict="Beyond chance"))
        .mark_point(shape="circle", size=230, strokeWidth=2, opacity=1)
        .encode(
            x="x:Q",
            y="observed:Q",
            stroke=alt.Stroke("verdict:N", scale=alt.Scale(range=[ALERT]), legend=LEGEND),
            tooltip=tooltip,
        )
    )
    if result.weighted:
        expected = rules([1])
    else:
        line = pd.DataFrame({"x": [0, 1], "expected": [0, 1], "action": ""})
        expected = (
            alt.Chart(line if by_probability else frame)
            .mark_line(color=MUTED, strokeDash=[4, 3], strokeWidth=1.2)
            .encode(x="x:Q", y="expected:Q", detail="action:N")
        )
    layers = [ranges, expected, points, *[outside] * bool(frame["outside"].any())]
    return alt.LayerChart(layer=layers, height=HEIGHT)
