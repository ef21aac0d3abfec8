"""The settings of one fit: the study file's learner, with the caller's changes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import NO_LIMITS, SELECTION, LearnerSettings
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold

PENALTIES = (1e-12, 1e12)
CHANGEABLE = LearnerSettings.model_fields.keys() - {"kind", "initial_policy", "deployed"}


def settings_for(spec: Spec, keywords: Mapping[str, Any] | None = None) -> LearnerSettings:
    """The study file's learner with some settings changed, and every default filled in.

    Of a caller's `keywords`, it takes the changeable settings that are not None, and `participant`,
    which asks for one person's own learner.
    """
    given = {key: value for key, value in (keywords or {}).items() if value is not None}
    asked = {key: given[key] for key in given.keys() & CHANGEABLE}
    if "participant" in given:
        asked |= {"participants": [given["participant"]], "pooling": "participant"}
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
        raise SpecError(f"{first['loc'][0]} cannot be {first['input']!r}: {why}.") from None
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
