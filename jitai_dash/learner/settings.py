"""The settings of one fit: the study file's learner, with the caller's changes."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, TypedDict

from pydantic import ValidationError

from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import NO_LIMITS, SELECTION, LearnerSettings, Pooling
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold

PENALTIES = (1e-12, 1e12)


def settings_for(spec: Spec, participant: str | None = None, **changes: Any) -> LearnerSettings:
    """The study file's learner with some settings changed, and every default filled in.

    None keeps what the study file says. `participant` asks for one person's own learner.
    """
    asked = {key: value for key, value in changes.items() if value is not None}
    if participant is not None:
        asked |= {"participants": [participant], "pooling": "participant"}
    for key in asked.keys() & {"reward_features", "policy_features", "participants"}:
        names = [asked[key]] if isinstance(asked[key], str) else asked[key]
        asked[key] = tuple(dict.fromkeys(map(str, names)))
    if isinstance(asked.get("until"), datetime):
        asked["until"] = asked["until"].date()
    filled = {"scale": spec.learner.scaling, "limits": spec.design.limits or NO_LIMITS}
    planned = LearnerSettings.model_validate(dict(spec.learner) | filled | {"deployed": False})
    try:
        settings = LearnerSettings.model_validate(dict(planned) | asked)
    except ValidationError as error:
        first = error.errors()[0]
        why = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        raise SpecError(f"The {first['loc'][0]} cannot be {first['input']!r}: {why}.") from None
    _check(settings, len(spec.design.actions))
    if [*map(fold, settings.policy_features)] != [*map(fold, planned.policy_features)]:
        settings = settings.without("initial_policy")  # It was written for other terms.
    same = settings.without(*SELECTION) == planned
    all_its_rows = settings.pooling == "participant" or settings.participants is None
    return settings.model_copy(update={"deployed": spec.learner.deployed and same and all_its_rows})


def _check(settings: LearnerSettings, actions: int) -> None:
    lower, upper = settings.limits
    if settings.participants == ():
        raise SpecError("Choose at least one participant.")
    if not PENALTIES[0] <= settings.penalty <= PENALTIES[1]:
        raise SpecError("The penalty must be from 1e-12 to 1e12, such as 0.1.")
    if actions > 2 and not actions * lower <= 1 <= actions * upper:
        raise SpecError(
            f"With {actions} actions the limits bound every action's probability, and {actions} "
            f"probabilities from {lower:g} to {upper:g} cannot sum to 1. Choose limits on either "
            f"side of 1/{actions}."
        )


class Changes(TypedDict, total=False):
    """Departures from the study file's learner. None keeps what it says."""

    reward_features: Sequence[str] | None
    policy_features: Sequence[str] | None
    penalty: float | None
    pooling: Pooling | None
    scale: str | Mapping[str, Any] | None
    limits: Sequence[float] | None
    participant: str | None
    participants: Sequence[str] | None
    until_decision: int | None
    until: date | str | None
