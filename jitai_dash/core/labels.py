"""What actions, features and scales are called in sentences, in tables and on axes."""

from jitai_dash.core.features import DAYS
from jitai_dash.core.results import EffectScale
from jitai_dash.core.spec import Design

SCALE_NAMES: dict[EffectScale, str] = {
    "difference": "difference",
    "log_ratio": "log ratio of means",
    "log_odds_ratio": "log odds ratio",
}


def action_name(design: Design, action: str) -> str:
    """The log's own word for an action; 0 and 1 are spelled out."""
    if design.actions == ("0", "1"):
        return "treatment" if action == "1" else "no treatment"
    return action


def feature_name(name: str) -> str:
    """A column's own name, or words for a built-in clock."""
    return {DAYS: "day in study", "@decision": "decision number"}.get(name, name)


def axis_title(outcome: str | None, scale: EffectScale) -> str:
    """The title of an axis of effects."""
    return f"Effect on {outcome} ({SCALE_NAMES[scale]})"
