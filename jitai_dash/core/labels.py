"""What actions, features and scales are called in sentences, in tables and on axes."""

import math

from jitai_dash.core.features import DAYS, INTERCEPT
from jitai_dash.core.results import EffectScale
from jitai_dash.core.spec import Design, Spec

SCALE_NAMES: dict[EffectScale, str] = {
    "difference": "difference",
    "log_ratio": "log ratio of means",
    "log_odds_ratio": "log odds ratio",
}
_BUILT_IN = {
    DAYS: "day in study",
    "@decision": "decision number",
    "@previous_outcome": "previous outcome",
    "@mean_outcome": "mean of earlier outcomes",
}


def action_name(design: Design, action: str) -> str:
    """An action's label, or else the log's own word for it; 0 and 1 are spelled out."""
    if design.action_labels and action in design.actions:
        return design.action_labels[design.actions.index(action)]
    if design.actions == ("0", "1"):
        return "treatment" if action == "1" else "no treatment"
    return action


def column_name(spec: Spec, column: str) -> str:
    """What a sentence calls a column: "steps in the next 30 minutes"."""
    return spec.label(column).name or _BUILT_IN.get(column, column)


def column_title(spec: Spec, column: str) -> str:
    """What an axis or a heading calls its values: "time asleep (minutes)", "steps (log)"."""
    label = spec.label(column)
    unit = " ".join(filter(None, ["log" * label.log, label.unit]))
    return column_name(spec, column) + f" ({unit})" * bool(unit)


def term_name(spec: Spec, term: str) -> str:
    """A model's term, such as "stress:place=home", with each column's label."""
    if term == INTERCEPT or spec.label(term).name:
        return column_title(spec, term)
    parts = (part.partition("=") for part in term.split(":"))
    return " × ".join(
        column_title(spec, column) + f": {level}" * bool(sign) for column, sign, level in parts
    )


def as_percentage(estimate: float, lower: float, upper: float) -> tuple[str, str]:
    """An effect on a logarithm, and its interval: "14% more" and "-1% to 31%"."""
    change, low, high = (100 * math.expm1(min(each, 700)) for each in (estimate, lower, upper))
    places = 0 if high - low >= 5 else 1 if high - low >= 0.5 else 2
    way = "less" if change < 0 else "more"
    return f"{abs(change):,.{places}f}% {way}", f"{low:z,.{places}f}% to {high:z,.{places}f}%"


def effect_title(spec: Spec, scale: EffectScale) -> str:
    """The title of an axis of effects on the outcome."""
    outcome = spec.columns.outcome_name
    label, kind = spec.label(outcome), SCALE_NAMES[scale]
    if scale == "difference" and (label.log or label.unit):
        kind += f" in {'logarithms' if label.log else label.unit}"
    return f"Effect on {column_name(spec, outcome)} ({kind})"
