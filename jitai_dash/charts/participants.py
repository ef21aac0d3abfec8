"""Charts of participants: all of them day by day, and one of them decision by decision."""

import json
from collections.abc import Sequence
from textwrap import wrap
from typing import TypeAlias

import altair as alt
import pandas as pd

from jitai_dash.charts.health import UNIT_TITLES, date_axis, whole_numbers
from jitai_dash.charts.theme import ALERT, FIT_WIDTH, MAIN, MUTED, SECOND, colours, dashes, rules
from jitai_dash.core.arrays import Floats
from jitai_dash.core.days import DAY
from jitai_dash.core.finding_text import calendar_day, day_and_time
from jitai_dash.core.labels import column_title
from jitai_dash.monitoring.roster import Measure, ParticipantDays
from jitai_dash.monitoring.timeline import Panel, Timeline

MOST_HEAT_ROWS = 50
MEASURES: dict[Measure, str] = {
    "treated": "Share treated",
    "probability": "Chance of treatment",
    "available": "Share available",
    "missing": "Outcomes missing",
    "outcome": "Mean outcome",
    "decisions": "Rows logged",
}
_FLAGS = {
    "policy_changed": "Policy id changed",
    "after_gap": "Follows a gap",
    "invalid_probability": "No valid probability",
    "treated_while_unavailable": "Treated while unavailable",
    "delivery_mismatch": "Delivery differs",
    "fallback_policy": "Fallback policy",
    "missing_outcome": "Outcome missing",
    "conflicting": "Conflicting rows",
    "excluded": "Excluded",
    "away": "Paused or left",
}
_CELL = 14
_LANE = 20
_PANEL = 110
_ALONE = 200
_UNAVAILABLE = "Unavailable"


def heat_map(result: ParticipantDays) -> alt.Chart:
    """One scale of lightness, so that it reads in grey too."""
    frame = pd.DataFrame(result.rows(), columns=["participant", "start", "value"])
    frame = frame.assign(left=frame["start"] - 0.46, right=frame["start"] + result.width - 0.54)
    shown = ".4~g" if result.measure in ("outcome", "decisions") else ".0%"
    scale = alt.Scale(scheme="oranges" if result.measure == "missing" else "teals")
    if shown == ".0%":
        scale["domain"] = [0, 1]
    title, unit = MEASURES[result.measure], UNIT_TITLES[result.unit]
    legend = alt.Legend(
        orient="top", format=shown, titleOrient="left", gradientLength=180, tickCount=3
    )
    axis = whole_numbers(list(frame["start"]), 12)
    axis["grid"] = False
    chart: alt.Chart = (
        alt.Chart(
            frame,
            height=max(_CELL * len(result.participants), 40),
            autosize=FIT_WIDTH,
        )
        .mark_rect()
        .encode(
            x=alt.X("left:Q", title=unit, scale=alt.Scale(zero=False, nice=False), axis=axis),
            x2="right:Q",
            y=alt.Y(
                "participant:N",
                title="Participant",
                scale=alt.Scale(domain=list(result.participants), paddingInner=0.1),
                axis=alt.Axis(
                    ticks=False,
                    domain=False,
                    labelOverlap=False,
                    labelFlush=False,
                    labelFontSize=11,
                    # Long ids tend to share their start.
                    labelExpr="truncate(datum.label, 24, 'left')",
                ),
            ),
            color=alt.Color("value:Q", title=title, scale=scale, legend=legend),
            tooltip=[
                "participant:N",
                alt.Tooltip("start:Q", title=unit),
                alt.Tooltip("value:Q", title=title, format=shown),
            ],
        )
    )
    return chart


def timeline_chart(
    result: Timeline, panels: Sequence[Panel], span: tuple[int, int] | None = None
) -> alt.VConcatChart:
    """Panels above one another, on one axis of decisions. `span` is shaded."""
    frame = pd.DataFrame([vars(step) for step in result.steps])
    frame["when"] = [step.time and day_and_time(step.time) for step in result.steps]
    frame["date"] = [step.time and calendar_day(step.time) for step in result.steps]
    ends = [frame["decision"].min() - 1, frame["decision"].max() + 1]
    drawn = [panel for panel in panels if frame[panel].notna().any() or panel == "action"]
    charts = []
    for panel in drawn:
        last = panel == drawn[-1]
        axis = whole_numbers(ends, 12)
        axis["labels"], axis["grid"] = last, False
        scale = alt.Scale(domain=ends, nice=False, zero=False)
        if last and (dates := _dates_at(frame)):
            axis["values"] = list(dates)
            axis["labelExpr"] = f"[datum.label, {json.dumps(dates)}[datum.value]]"
        x = alt.X("decision:Q", title="Decision" if last else None, scale=scale, axis=axis)
        if panel in ("context", "outcome"):
            layers, height = _values(
                frame, panel, x, column_title(result.spec, getattr(result, panel))
            )
        else:
            layers, height = _PANELS[panel](result, frame, x)
        if span:
            shaded = pd.DataFrame({"decision": [span[0] - 0.5], "end": [span[1] + 0.5]})
            shade = alt.Chart(shaded).mark_rect(color=SECOND, opacity=0.15, clip=True)
            layers.insert(0, shade.encode(x=x, x2="end:Q"))
        charts.append(
            alt.LayerChart(
                layer=layers, height=_ALONE if len(drawn) == 1 and panel != "action" else height
            )
        )
    apart = alt.Resolve(scale={"color": "independent", "strokeDash": "independent"})
    return alt.VConcatChart(vconcat=charts, spacing=22, resolve=apart, autosize=FIT_WIDTH)


def _dates_at(frame: pd.DataFrame) -> dict[int, str]:
    """The first decisions of some dates, evenly spread, and the first with its year."""
    days = frame.dropna(subset="when").drop_duplicates("date")
    apart, dates = (frame["decision"].max() - frame["decision"].min()) / 10, dict[int, str]()
    for decision, date in zip(days["decision"], days["date"], strict=True):
        if not dates or decision - max(dates) > apart:
            dates[int(decision)] = date.rsplit(" ", 1)[0] if dates else date
    return dates


def course_chart(at: Floats, values: Floats, title: str, dated: bool) -> alt.Chart:
    """`at` counts the seconds of the study's own clock or, if not `dated`, of days in study."""
    x = date_axis() if dated else alt.X("x:Q", title=UNIT_TITLES["day"], axis=alt.Axis(format=",d"))
    frame = pd.DataFrame({"x": at * 1000 if dated else at / DAY, "value": values})
    y = alt.Y("value:Q", title=title, scale=alt.Scale(zero=False, padding=6))
    dots = alt.Chart(frame, height=_ALONE).mark_circle(size=18, color=MAIN, opacity=0.8)
    chart: alt.Chart = dots.encode(x=x, y=y, tooltip=[alt.Tooltip("value:Q", title=title)])
    return chart


_Drawn: TypeAlias = tuple[list[alt.Chart], int]


def _values(frame: pd.DataFrame, column: str, x: alt.X, title: str) -> _Drawn:
    frame = (
        frame[["decision", "when", column]].dropna(subset=column).rename(columns={column: "value"})
    )
    text = isinstance(frame["value"].iloc[0], str)
    if text:
        y = alt.Y("value:N", title=title, axis=alt.Axis(labelOverlap=True, labelLimit=120))
    else:
        scale = alt.Scale(zero=False, padding=6)
        y = alt.Y(
            "value:Q", title=wrap(title, 20, max_lines=3), scale=scale, axis=alt.Axis(tickCount=3)
        )
    tooltip = [*_where(frame), alt.Tooltip("value:N" if text else "value:Q", title=title)]
    colour = MAIN if column == "outcome" else MUTED
    dots = alt.Chart(frame).mark_circle(size=22, color=colour, opacity=0.9)
    return [dots.encode(x=x, y=y, tooltip=tooltip)], _PANEL


def _where(frame: pd.DataFrame) -> list[str]:
    return ["decision:Q", *["when:N"] * bool(frame["when"].notna().any())]


def _time(result: Timeline, frame: pd.DataFrame, x: alt.X) -> _Drawn:
    times = pd.to_datetime(frame["time"].dropna(), utc=True)
    hours = times.diff() / pd.Timedelta(hours=1)
    layers, height = _values(frame.assign(hours=hours.fillna(0)), "hours", x, "Hours since last")
    return [rules([0], colour=ALERT), *layers], height


def _probability(result: Timeline, frame: pd.DataFrame, x: alt.X) -> _Drawn:
    names = {"probability": "Logged", "replayed": "Replayed"}
    tidy = frame[["decision", *names]].rename(columns=names).melt("decision", var_name="series")
    tidy = tidy.dropna()
    series = list(dict.fromkeys(tidy["series"]))
    ends = [min(0, tidy["value"].min()), max(1, tidy["value"].max())]
    axis = alt.Axis(values=[0, 0.5, 1], format=".0%")
    title = ["Chance of", "treatment" if result.probability_of == "treatment" else "action taken"]
    line = (
        alt.Chart(tidy)
        .mark_line(strokeWidth=1.4, point=len(tidy) < 2)
        .encode(
            x=x,
            y=alt.Y("value:Q", title=title, scale=alt.Scale(domain=ends), axis=axis),
            color=colours("series", series),
            strokeDash=dashes("series", series),
            tooltip=["decision:Q", alt.Tooltip("value:Q", title="probability", format=".4f")],
        )
    )
    return [*([rules(result.limits)] if result.limits else []), line], _PANEL


def _actions(result: Timeline, frame: pd.DataFrame, x: alt.X) -> _Drawn:
    """A lane for each action, and one for each kind of flag that occurs."""
    actions = [name[:1].upper() + name[1:] for name in result.actions]
    lane_of = dict(zip([None, *result.actions], ["No valid action", *actions], strict=True))
    marks = [
        (step.decision, when, lane)
        for step, when in zip(result.steps, frame["when"], strict=True)
        for lane in (
            lane_of[step.action] if step.available else _UNAVAILABLE,
            *map(_FLAGS.get, step.flags),
        )
    ]
    tidy = pd.DataFrame(marks, columns=["decision", "when", "lane"])
    quiet = [actions[0], _UNAVAILABLE, *(_FLAGS[n] for n in ("policy_changed", "excluded", "away"))]
    seen = dict.fromkeys(tidy["lane"])
    lanes = list(dict.fromkeys([*actions[1:], actions[0], *(n for n in quiet if n in seen), *seen]))
    tones = [MAIN if lane in actions[1:] else MUTED if lane in quiet else ALERT for lane in lanes]
    ticks = (
        alt.Chart(tidy)
        .mark_tick(thickness=2.5 if len(frame) < 250 else 1.5, size=_LANE - 7, opacity=1)
        .encode(
            x=x,
            y=alt.Y(
                "lane:N",
                title=None,
                scale=alt.Scale(domain=lanes),
                axis=alt.Axis(ticks=False, domain=False, labelOverlap=False, labelFlush=False),
            ),
            color=alt.Color("lane:N", scale=alt.Scale(domain=lanes, range=tones), legend=None),
            tooltip=[*_where(frame), alt.Tooltip("lane:N", title="what")],
        )
    )
    return [ticks], _LANE * len(lanes)


_PANELS = {"probability": _probability, "action": _actions, "time": _time}
