"""The policy across contexts and over time, its parameters, and the logged probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal, TypeVar

import altair as alt
import pandas as pd

from jitai_dash.charts.intervals import band, forest
from jitai_dash.charts.theme import (
    BAND_OPACITY,
    DASHES,
    HEIGHT,
    LONG_ENOUGH_FOR_A_DASH,
    MUTED,
    PALETTE,
    SHAPES,
    rules,
)
from jitai_dash.core.labels import action_name, column_title
from jitai_dash.core.learner import Limits
from jitai_dash.core.spec import Design
from jitai_dash.learner.curves import Curves
from jitai_dash.learner.history import PolicyHistory
from jitai_dash.learner.model import ParameterName, parameter_title
from jitai_dash.learner.propensities import Propensities

Channel = TypeVar("Channel", alt.Color, alt.Shape, alt.StrokeDash)

INTERVAL = ["estimate", "lower", "upper"]
_MOST_BANDS = 2
_AXES = {
    "learned": "Decisions learned from",
    "decision": "Decision number",
    "time": "Date",
    "update": "Update",
}
APART = alt.Resolve(
    scale=alt.ScaleResolveMap(color="independent", strokeDash="independent", shape="independent")
)


def curves_chart(compare: Mapping[str, Curves], column: str | None) -> alt.LayerChart:
    """Some named policies along one column. The first gives the band and the logged averages."""
    curves = next(iter(compare.values()))
    several = len(curves.actions) > 2
    lines = pd.DataFrame(
        {**asdict(point), "series": _series(curves, name, point.action), "order": order}
        for order, (name, each) in enumerate(compare.items())
        for point in each.points
        if point.column == column
    )
    styles = lines.drop_duplicates("series")
    names, hues = list(styles["series"]), [curves.actions.index(a) - 1 for a in styles["action"]]
    colour = styled(alt.Color, names, PALETTE, hues if several else None)
    text = isinstance(lines["value"].iloc[0], str)
    title = column and column_title(curves.spec, column)
    x = alt.X("value:Q", title=title, scale=alt.Scale(zero=False, nice=False, padding=8))
    if text:
        x = alt.X("value:N", title=title, sort=None, axis=alt.Axis(labelAngle=0, labelOverlap=True))
    base = alt.Chart(lines).encode(x=x, tooltip=_tips("series:N", "value:N"))
    y, plain = _probability("probability", curves.spec.design), colour.legend(None)
    if text:
        base = base.encode(xOffset=alt.XOffset("series:N", sort=names, scale=alt.Scale(padding=2)))
        spread = base.mark_rule(strokeWidth=2.5)
        middle = base.mark_point(filled=True, size=130, opacity=1).encode(
            shape=styled(alt.Shape, names, SHAPES)
        )
    else:
        spread = base.mark_area(opacity=BAND_OPACITY).transform_filter("datum.order == 0")
        middle = base.mark_line(strokeWidth=2.5).encode(
            strokeDash=styled(alt.StrokeDash, names, DASHES)
        )
    layers = [
        *_limit_rules(curves.settings.limits),
        spread.encode(y="low:Q", y2="high:Q", color=plain),
        middle.encode(y=y, color=colour),
        *_logged_dots(curves, column, x),
    ]
    height = HEIGHT + 50 + 20 * min(len(names), len(PALETTE)) + 40 * several
    return alt.LayerChart(layer=layers, height=height, resolve=APART)


def _series(curves: Curves, name: str, action: str) -> str:
    return f"{name}: {action_name(curves.spec.design, action)}" if len(curves.actions) > 2 else name


def _logged_dots(curves: Curves, column: str | None, x: alt.X) -> list[alt.Chart]:
    several = len(curves.actions) > 2
    name = "Logged probability" if curves.probabilities_known else "Share given"
    dots = pd.DataFrame(
        {**asdict(dot), "series": _series(curves, name, dot.action)}
        for dot in curves.logged
        if dot.column == column
    )
    if dots.empty:
        return []
    names = list(dict.fromkeys(dots["series"]))
    drawn = alt.Chart(dots).mark_point(size=45, strokeWidth=1.6, opacity=1)
    legend = _legend(names, "bottom")  # Half a page has no room for two legends abreast.
    return [
        drawn.encode(
            x=x,
            y="probability:Q",
            color=styled(alt.Color, names, PALETTE if several else [MUTED]).legend(legend),
            shape=styled(alt.Shape, names, SHAPES).legend(legend),
            tooltip=_tips("series:N", "decisions:Q"),
        )
    ]


def history_chart(
    history: PolicyHistory, part: ParameterName, title: str, most: int
) -> alt.LayerChart:
    """Up to `most` terms over time. The critic's baseline is left out."""
    reference = history.actions[0]
    frame = pd.DataFrame(
        {
            "x": step.at * 1000 if history.axis == "time" else step.at,
            "series": parameter_title(history.spec, step.action, step.term),
            "estimate": step.value,
            "lower": step.low,
            "upper": step.high,
        }
        for step in history.steps
        if step.action != reference and step.parameter == part
    )
    # The policy's terms come first, so that each looks the same in the critic's chart beside it.
    leading = {(step.action, step.term) for step in history.steps if step.parameter == "theta"}
    shared = {parameter_title(history.spec, *name) for name in leading}
    names = sorted(dict.fromkeys(frame["series"]), key=lambda name: name not in shared)[:most]
    frame = pd.concat(frame[frame["series"] == name] for name in names)
    if len(names) > _MOST_BANDS:
        frame = frame.assign(lower=frame["estimate"], upper=frame["estimate"])
    x_type: Literal["Q", "T"] = "T" if history.axis == "time" else "Q"
    chart = band(frame, _AXES[history.axis], title, x_type=x_type)
    line = chart.layer[-1].encoding
    line.color = styled(alt.Color, names, PALETTE)
    line.strokeDash = styled(alt.StrokeDash, names, DASHES)
    chart.height = HEIGHT + 20 * len(names)
    return chart


def interval_chart(rows: Sequence[tuple[object, ...]], title: str) -> alt.LayerChart:
    """A forest plot of rows of (label, series, estimate, lower, upper)."""
    return forest(pd.DataFrame(rows, columns=["label", "series", *INTERVAL]), title)


def propensity_chart(spread: Propensities, one: Propensities | None = None) -> alt.LayerChart:
    """The median, the middle 80% and the full range; and perhaps one participant's own line."""
    frame = _named(spread)
    actions = list(dict.fromkeys(frame["action"]))
    several, hues = len(actions) > 1, PALETTE[: max(len(actions), 2)]
    middle = "Median" if spread.participants > 1 else "Logged probability"
    lines = frame = frame.assign(series=frame["action"] if several else middle)
    if one:
        own = _named(one)
        own["series"] = "This participant" + (": " + own["action"] if several else "")
        lines = pd.concat([frame, own])
    names = list(dict.fromkeys(lines["series"]))
    plain = styled(alt.Color, names, hues).legend(None)
    x = alt.X("decision:Q", title="Decision number", scale=alt.Scale(zero=False, nice=False))
    area = alt.Chart(frame).mark_area(opacity=BAND_OPACITY * 0.7).encode(x=x, color=plain)
    y = _probability("median", spread.spec.design if actions[0] else None)
    line = (
        alt.Chart(lines)
        .mark_line(strokeWidth=1.8, point=len(frame) == len(actions))
        .encode(
            x=x,
            y=y,
            color=styled(alt.Color, names, hues),
            strokeDash=styled(alt.StrokeDash, names, DASHES),
            tooltip=numbers("decision", "median", form=".3~f"),
        )
    )
    layers = [
        area.encode(y="least:Q", y2="most:Q"),
        area.encode(y="low:Q", y2="high:Q"),
        *_limit_rules(spread.limits),
        line,
    ]
    return alt.LayerChart(layer=layers, height=HEIGHT + 40, resolve=APART)


def _named(spread: Propensities) -> pd.DataFrame:
    return pd.DataFrame(
        row | {"action": row["action"] and action_name(spread.spec.design, row["action"])}
        for row in spread.rows()
    )


def _probability(field: str, design: Design | None) -> alt.Y:
    of = "each action" if design else "the action taken"
    if design and len(design.actions) == 2:
        of = action_name(design, design.actions[1])
    axis = alt.Axis(format="%", tickCount=5)
    return alt.Y(f"{field}:Q", title=f"Chance of {of}", scale=alt.Scale(domain=[0, 1]), axis=axis)


def _limit_rules(limits: Limits) -> list[alt.Chart]:
    inside = [limit for limit in limits if 0 < limit < 1]
    return [rules(inside)] if inside else []


def styled(
    channel: type[Channel],
    names: Sequence[str],
    styles: Sequence[Any],
    picks: Sequence[int] | None = None,
) -> Channel:
    """A channel for the series, with a legend even for one: it says what the line is."""
    chosen = [styles[pick % len(styles)] for pick in picks or range(len(names))]
    scale = alt.Scale(domain=list(names), range=chosen)
    legend = _legend(names)
    if channel is alt.StrokeDash:
        legend.symbolSize = LONG_ENOUGH_FOR_A_DASH
    return channel("series:N", scale=scale, legend=legend)


def _legend(names: Sequence[str], side: Literal["top", "bottom"] = "top") -> alt.Legend:
    """A legend that is narrow enough for half a page."""
    columns = 2 if len(names) > 2 and max(map(len, names)) <= 17 else 1
    return alt.Legend(orient=side, title=None, labelLimit=220, columns=columns, rowPadding=2)


def numbers(*fields: str, form: str = ".4~g") -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{name}:Q", format=form) for name in fields]


def _tips(*fields: str) -> list[alt.Tooltip]:
    return [*map(alt.Tooltip, fields), alt.Tooltip("probability:Q", format=".1%")]
