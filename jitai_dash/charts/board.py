"""The board's charts: the flow diagram, accrual and retention."""

from collections.abc import Sequence
from datetime import date
from textwrap import wrap
from typing import Any, TypeAlias

import altair as alt
import pandas as pd

from jitai_dash.charts.theme import (
    BAND_OPACITY,
    FIT_WIDTH,
    HEIGHT,
    MAIN,
    MUTED,
    PALETTE,
    colours,
    dashes,
)
from jitai_dash.monitoring.accrual import Accrual
from jitai_dash.monitoring.retention import Retention

Box: TypeAlias = Sequence[tuple[int, str, int]]
"""Its lines: how deep each is indented, its label and its count."""

_LINE, _MARGIN, _GAP, _INDENT = 16, 7, 14, 12
_LETTERS = 42
_MOST_REASONS = 8
_FEWEST_FOR_A_SHARE = 5
_PLACES = ((0.2, 47), (53, 99.8))
"""The left and right edges of a stage, and of those lost between stages, in hundredths."""
# A box has its own fill and ink, so it reads alike on light and dark pages.
_FILLS, _INK = ("#E4F4F2", "#F4F6F8"), "#1F2933"


def flow_diagram(boxes: Sequence[Box]) -> alt.LayerChart:
    """Stages down the left and, between each two, those who were lost on the right."""
    frames, texts, top = [], [], 1
    for place, box in enumerate(boxes):
        (left, right), lines = _PLACES[place % 2], _wrapped(box)
        bottom = top + _LINE * len(lines) + 2 * _MARGIN
        frames.append({"x": left, "x2": right, "y": top, "y2": bottom, "fill": _FILLS[place % 2]})
        texts += [
            {"x": left, "y": top + _MARGIN + _LINE * (n + 0.5), "depth": depth, "text": text}
            for n, (depth, text) in enumerate(lines)
        ]
        top = bottom + _GAP
    spine, arrows = sum(_PLACES[0]) / 2, []
    for above, aside, below in zip(frames[::2], frames[1::2], frames[2::2], strict=False):
        middle = (aside["y"] + aside["y2"]) / 2  # type: ignore[operator]
        arrows += [
            {"x": spine, "y": above["y2"], "x2": spine, "y2": below["y"]},
            {"x": spine, "y": middle, "x2": aside["x"], "y2": middle},
        ]
    height = top - _GAP + 1
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, 100], nice=False))
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[height, 0], nice=False))

    def at(rows: list[Any]) -> Any:
        return alt.Chart(pd.DataFrame(rows)).encode(x=x, y=y)

    head = {"filled": True, "color": MUTED, "opacity": 1, "size": 70}
    tips = [{"x": each["x2"], "y": each["y2"]} for each in arrows]
    layers = [
        at(arrows).mark_rule(color=MUTED, strokeWidth=1.2).encode(x2="x2:Q", y2="y2:Q"),
        at(tips[::2]).mark_point(shape="triangle-down", yOffset=-4, **head),
        at(tips[1::2]).mark_point(shape="triangle-right", xOffset=-4, **head),
        at(frames)
        .mark_rect(stroke=MUTED, cornerRadius=3)
        .encode(x2="x2:Q", y2="y2:Q", fill=alt.Fill("fill:N", scale=None)),
        at(texts)
        .mark_text(
            align="left",
            baseline="middle",
            color=_INK,
            fontSize=12,
            dx=alt.expr(f"{_MARGIN + 2} + {_INDENT} * datum.depth"),
            fontWeight=alt.expr("datum.depth ? 'normal' : 'bold'"),
            limit=alt.expr(f"0.46 * width - {2 * _MARGIN} - {_INDENT} * datum.depth"),
        )
        .encode(text="text:N"),
    ]
    return alt.LayerChart(layer=layers, height=height, autosize=FIT_WIDTH)


def _wrapped(box: Box) -> list[tuple[int, str]]:
    """The reasons for leaving come last in a box, and the rarest of many are put together."""
    reasons = [line for line in box if line[0] == 2]
    if len(reasons) > _MOST_REASONS:
        rare = reasons[_MOST_REASONS - 1 :]
        box = [*box[: -len(rare)], (2, "Other reasons", sum(count for *_, count in rare))]
    return [
        (depth + (n > 0), text)
        for depth, label, count in box
        for n, text in enumerate(wrap(f"{label} (n\xa0=\xa0{count:,})", _LETTERS - depth))
    ]


def accrual_chart(result: Accrual) -> alt.LayerChart:
    """Those enrolled, an even pace to the target, and the projection."""
    first, target, ends = min(result.totals), result.target, result.enrolment_ends
    dated, found = result.enrolled - result.undated, result.projection
    lines: dict[str, list[tuple[date, int]]] = {
        "Enrolled": [(first, 0), *[*result.totals.items()][:: len(result.totals) // 2000 + 1]]
    }
    lines["Enrolled"].append((result.as_of, dated))
    ahead = (found.end, found.latest) if found else ()
    last = max(filter(None, [result.as_of, ends, *ahead]))
    if target:
        even = [(first, 0), (ends, target)] if ends and ends > first else [(first, target)]
        lines["Target"] = [*even, (last, target)]
    if target and found and found.end:
        lines["Projected"] = [(result.as_of, result.enrolled), (found.end, target)]
    # The dates are the study's own, and must not shift with the reader's time zone.
    axis = alt.Axis(format="%-d %b %Y", tickCount=5, labelOverlap=True, labelSeparation=8)
    x = alt.X("x:T", title="Date", scale=alt.Scale(type="utc"), axis=axis)
    y = alt.Y("y:Q", title="Participants", axis=alt.Axis(tickMinStep=1, format=",d", tickCount=5))
    series = {"color": colours("series", [*lines]), "strokeDash": dashes("series", [*lines])}
    layers = [
        alt.Chart(pd.DataFrame([{"x": str(day), "y": n, "series": name} for day, n in points]))
        .mark_line(strokeWidth=2, interpolate="step-after" if name == "Enrolled" else "linear")
        .encode(x=x, y=y, **series)
        for name, points in lines.items()
    ]
    if found and found.end:
        bar = pd.DataFrame(
            [{"x": str(found.earliest), "x2": str(found.latest or last), "y": target}]
        )
        thick = alt.Chart(bar).mark_rule(color=PALETTE[2], strokeWidth=9, opacity=0.45)
        layers.append(thick.encode(x=x, x2="x2:T", y=y))
    return alt.LayerChart(layer=layers, height=HEIGHT)


def retention_chart(result: Retention) -> alt.LayerChart:
    names = ["Not recorded as having left", "Of those, with a decision point"]
    rows = [
        {"x": each.week, "y": each.retained, "series": names[0], "lo": each.lower, "hi": each.upper}
        for each in result.weeks
    ]
    rows += [
        {"x": each.week, "y": (each.logged or 0) / each.expected, "series": names[1]}
        for each in result.weeks
        if each.expected and each.expected >= min(_FEWEST_FOR_A_SHARE, result.participants)
    ]
    frame = pd.DataFrame(rows).astype({"lo": float, "hi": float})
    drawn = [*frame["series"].unique()]
    ticks = alt.Axis(tickCount=min(8, len(result.weeks) - 1), format="d")
    x = alt.X(
        "x:Q", title="Week since enrolment", scale=alt.Scale(zero=False, nice=False), axis=ticks
    )
    share = alt.Axis(format=".0%", values=[0, 0.25, 0.5, 0.75, 1])
    y = alt.Y("y:Q", title="Participants", scale=alt.Scale(domain=[0, 1]), axis=share)
    band = alt.Chart(frame.assign(y=frame["lo"]).dropna()).mark_area(
        color=MAIN, opacity=BAND_OPACITY
    )
    line = alt.Chart(frame).mark_line(strokeWidth=2)
    return alt.LayerChart(
        layer=[
            band.encode(x=x, y=y, y2="hi:Q"),
            line.encode(
                x=x, y=y, color=colours("series", drawn), strokeDash=dashes("series", drawn)
            ),
        ],
        height=HEIGHT,
    )
