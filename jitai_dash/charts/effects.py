"""Charts of treatment effects."""

from collections.abc import Callable, Sequence

import altair as alt
import numpy as np
import pandas as pd

from jitai_dash.charts.intervals import band, forest
from jitai_dash.charts.theme import BAND_OPACITY, MAIN, rules
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.results import EffectScale, Estimate
from jitai_dash.core.spec import Design
from jitai_dash.inference.band import Band
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.readable import label, sensitivity_cases
from jitai_dash.inference.sensitivity import Sensitivity
from jitai_dash.inference.variation import Variation
from jitai_dash.inference.wording import ABOUT, SCALE_NAMES, action_name, term_name

MOST_PARTICIPANTS = 400


def axis_title(outcome: str, scale: EffectScale) -> str:
    return f"Effect on {outcome} ({SCALE_NAMES[scale]})"


def _frame(estimates: Sequence[Estimate], **columns: object) -> pd.DataFrame:
    numbers = ("estimate", "lower", "upper")
    return pd.DataFrame(
        {**{name: [getattr(each, name) for each in estimates] for name in numbers}, **columns}
    )


def _by_action(estimates: Sequence[Estimate], design: Design, **columns: object) -> pd.DataFrame:
    return _frame(estimates, series=[action_name(design, e.action) for e in estimates], **columns)


def effects_forest(results: Sequence[Effects], design: Design) -> alt.LayerChart:
    """One or several estimators, which must be on one scale."""
    (scale,) = {each.scale for result in results for each in result.estimates}
    frames = [
        _frame(
            result.estimates,
            label=[label(each, design, bool(result.moderators)) for each in result.estimates],
            series=ABOUT[result.method].name,
        )
        for result in results
    ]
    return forest(pd.concat(frames), axis_title(results[0].outcome, scale))


def anytime_chart(result: Band, design: Design, outcome: str) -> alt.LayerChart:
    frame = pd.DataFrame(result.rows())
    frame = frame.assign(
        x=frame["rows_used"], series=[action_name(design, a) for a in frame["action"]]
    )
    # The first intervals are so wide that they would flatten the rest.
    later = frame[frame["x"] >= frame["x"].quantile(0.1)]
    low, high = min(later["lower"].min(), 0), max(later["upper"].max(), 0)
    margin = 0.05 * (high - low)
    title = axis_title(outcome, result.estimates[0].scale)
    return band(frame, "Decisions analysed so far", title, y_domain=(low - margin, high + margin))


def curve_chart(result: Variation, design: Design, outcome: str) -> alt.LayerChart:
    frame = _by_action(result.estimates, design, x=result.values)
    return band(frame, result.name, axis_title(outcome, result.estimates[0].scale))


def subgroup_forest(result: Variation, design: Design, outcome: str) -> alt.LayerChart:
    labels = [f"{result.name}: {each.term}" for each in result.estimates]
    frame = _by_action(result.estimates, design, label=labels)
    return forest(frame, axis_title(outcome, result.estimates[0].scale))


def participant_forest(result: Variation, action: str, outcome: str) -> alt.LayerChart:
    """Sorted by estimate. Of very many participants, evenly spaced ranks are drawn."""
    own = sorted((e for e in result.estimates if e.action == action), key=lambda e: -e.estimate)
    ranks = np.unique(np.linspace(0, len(own) - 1, MOST_PARTICIPANTS).round().astype(int))
    drawn = [own[rank] for rank in ranks]
    return forest(_frame(drawn, label=[e.term for e in drawn]), axis_title(outcome, own[0].scale))


def sensitivity_forest(
    result: Sensitivity, design: Design, outcome: str, alias: Callable[[str], str] = str
) -> alt.LayerChart:
    names, estimates, changes = zip(*sensitivity_cases(result, alias), strict=True)
    moderated = any(each.term != INTERCEPT for each in estimates)
    labels = [
        f"{label(each, design, moderated)}, {name[0].lower()}{name[1:]}"
        if moderated or len(design.actions) > 2
        else name
        for name, each in zip(names, estimates, strict=True)
    ]
    series = ["Conclusion changes" if changed else "Conclusion holds" for changed in changes]
    frame = _frame(estimates, label=labels, series=series)
    return forest(frame, axis_title(outcome, estimates[0].scale))


def coefficient_names(result: Effects, design: Design) -> list[str]:
    """In the order of the fit's coefficients: the controls, then the effects."""
    terms = result.fit.terms[: result.fit.effects[0]]
    effects = [
        f"{action_name(design, each.action).capitalize()}: "
        + term_name(each.term, bool(result.moderators)).lower()
        for each in result.estimates
    ]
    return [*(f"Control: {term}" for term in terms), *effects]


def region_chart(result: Effects, design: Design, first: int, second: int) -> alt.LayerChart:
    names, edge = coefficient_names(result, design), result.region(first, second)
    frame = pd.DataFrame({"x": edge[:, 0], "y": edge[:, 1], "step": np.arange(len(edge))})
    scale = alt.Scale(zero=True, padding=16)
    x = alt.X("x:Q", title=names[first], scale=scale, axis=alt.Axis(tickCount=8))
    y = alt.Y("y:Q", title=names[second], scale=scale)
    outline = alt.Chart(frame).mark_line(color=MAIN, fill=MAIN, fillOpacity=BAND_OPACITY)
    centre = alt.Chart(frame[["x", "y"]].iloc[:-1].mean().to_frame().T)
    layers = [
        rules([0], "x"),
        rules([0], "y"),
        outline.encode(x=x, y=y, order="step:Q"),
        centre.mark_point(filled=True, size=80, color=MAIN, opacity=1).encode(x=x, y=y),
    ]
    return alt.LayerChart(layer=layers, height=360)
