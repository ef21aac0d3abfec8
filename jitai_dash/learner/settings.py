"""What a refit is asked to do: the study file's learner, with any changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any, Literal, TypeAlias, TypedDict

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec

Limits: TypeAlias = tuple[float, float]
Pooling: TypeAlias = Literal["participant", "study"]
Scaling: TypeAlias = Literal["standard", "none"] | Mapping[str, Mapping[str, float]]

NO_LIMITS = (0.0, 1.0)
PENALTIES = (1e-12, 1e12)
_LEARNER_KEYS = ("reward_features", "policy_features", "penalty", "pooling", "scale")


class Changes(TypedDict, total=False):
    """Departures from the study file's learner. None keeps what it says."""

    reward_features: Sequence[str] | None
    policy_features: Sequence[str] | None
    penalty: float | None
    pooling: Pooling | None
    scale: str | Mapping[str, Any] | None
    limits: Sequence[float] | None
    """(0, 1) lifts the design's limits."""
    participant: str | None
    """This participant's own learner."""
    participants: Sequence[str] | None
    until_decision: int | None
    until: date | str | None
    """The last date that counts, in the study's time zone."""


@dataclass(frozen=True)
class Settings:
    reward_features: Names
    policy_features: Names
    penalty: float
    pooling: Pooling
    scale: Scaling = field(hash=False)
    limits: Limits
    participants: Names | None = None
    until_decision: int | None = None
    until: date | None = None

    @classmethod
    def of(cls, spec: Spec, changes: Changes) -> "Settings":
        for key in changes.keys() - Changes.__optional_keys__:
            hint = suggest(key, sorted(Changes.__optional_keys__))
            raise SpecError(f'The learner has no setting "{key}". {hint}')
        asked: dict[str, Any] = {key: value for key, value in changes.items() if value is not None}
        if "participant" in asked:
            asked |= {"participants": [asked["participant"]], "pooling": "participant"}
        for key in asked.keys() & {"reward_features", "policy_features", "participants"}:
            names = [asked[key]] if isinstance(asked[key], str) else asked[key]
            asked[key] = tuple(dict.fromkeys(map(str, names)))
        if asked.get("participants") == ():
            raise SpecError("Choose at least one participant.")
        if own := {key: asked[key] for key in _LEARNER_KEYS if key in asked}:
            kept = {"deployed": False, "scale": spec.learner.scaling}
            spec = spec.changed("learner", **kept | own)
        if "limits" in asked:
            spec = spec.changed("design", limits=asked["limits"])
        learner, scale = spec.learner, spec.learner.scaling
        if not PENALTIES[0] <= learner.penalty <= PENALTIES[1]:
            raise SpecError("The penalty must be from 1e-12 to 1e12, such as 0.1.")
        return cls(
            reward_features=learner.reward_features,
            policy_features=learner.policy_features,
            penalty=learner.penalty,
            pooling=learner.pooling,
            scale=scale if isinstance(scale, str) else {k: dict(v) for k, v in scale.items()},
            limits=_limits(spec),
            participants=asked.get("participants"),
            until_decision=asked.get("until_decision"),
            until=_date(asked.get("until")),
        )

    @property
    def features(self) -> Names:
        return (*self.reward_features, *self.policy_features)

    def for_training(self) -> "Settings":
        """Without what only the actor uses, so that refits can share their rows and critics."""
        return replace(self, penalty=1.0, limits=NO_LIMITS)

    def on_all_rows(self) -> "Settings":
        return replace(self, participants=None, until_decision=None, until=None)


def _limits(spec: Spec) -> Limits:
    lower, upper = spec.design.limits or NO_LIMITS
    actions = len(spec.design.actions)
    if actions > 2 and not actions * lower <= 1 <= actions * upper:
        raise SpecError(
            f"With {actions} actions the limits bound every action's probability, and {actions} "
            f"probabilities from {lower:g} to {upper:g} cannot sum to 1. Choose limits on either "
            f"side of 1/{actions}."
        )
    return lower, upper


def _date(value: date | str | None) -> date | None:
    if isinstance(value, datetime):
        return value.date()
    if not isinstance(value, str):
        return value
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise SpecError(f'The cut-off "{value}" is not a date such as 2025-03-31.') from None
