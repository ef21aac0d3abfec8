"""The settings of one fit: the study file's learner, with the caller's changes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import (
    NO_LIMITS,
    OWN_KEYS,
    PRIOR,
    SELECTION,
    UNIT_PRIOR,
    LearnerSettings,
)
from jitai_dash.core.log import Log
from jitai_dash.core.section import validated
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.learner.posterior.prior import carried_prior
from jitai_dash.learner.training import study_model

PENALTIES = (1e-12, 1e12)
CHANGEABLE = LearnerSettings.model_fields.keys() - {"initial_policy", "deployed"}
KINDS = {"actor-critic": "actor-critic", "posterior": "posterior sampler"}
"""What each kind is called in a sentence."""


def settings_for(
    spec: Spec, keywords: Mapping[str, Any] | None = None, log: Log | None = None
) -> LearnerSettings:
    """The study file's learner with some settings changed, and every default filled in.

    Of a caller's `keywords`, it takes the changeable settings that are not None, and `participant`,
    which asks for one person's own learner. With the `log`, a prior that was written term by term
    is carried over to other terms.
    """
    asked = _asked(keywords or {})
    planned, settings = _completed(spec, {}), _completed(spec, asked)
    _check(settings, asked, len(spec.design.actions))
    if _folded(settings.policy_features) != _folded(planned.policy_features):
        settings = settings.without("initial_policy")  # It was written for other terms.
    written = [key for key in PRIOR[:2] if len(getattr(settings, key) or ()) > 1]
    other_terms = _terms_of(settings) != _terms_of(planned)
    if log is not None and other_terms and (kept := set(written) - asked.keys()):
        carried = carried_prior(planned, study_model(log, planned), study_model(log, settings))
        settings = settings.model_copy(update={key: carried[key] for key in kept})
    same = settings.without(*SELECTION) == planned
    all_its_rows = settings.pooling == "participant" or settings.participants is None
    return settings.model_copy(update={"deployed": spec.learner.deployed and same and all_its_rows})


def current_on_same_rows(spec: Spec, settings: LearnerSettings) -> LearnerSettings:
    """The study file's learner, for the participants and the cut-off that `settings` choose."""
    return settings_for(spec, settings.model_dump(include=SELECTION))


def as_keywords(settings: LearnerSettings) -> dict[str, Any]:
    """The keywords that ask for these settings, whatever the study file says."""
    keywords = settings.model_dump(mode="json", include=set(CHANGEABLE), exclude_none=True)
    keywords.setdefault("reward", "")
    if settings.kind == "posterior":
        keywords.setdefault("smoothing", "none")
        del keywords["penalty"]
    return keywords


def _asked(keywords: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in keywords.items() if value is not None}
    asked = {key: given[key] for key in given.keys() & CHANGEABLE}
    if "participant" in given:
        asked |= {"participants": [given["participant"]], "pooling": "participant"}
    for key in asked.keys() & {"reward_features", "policy_features", "participants"}:
        names = [asked[key]] if isinstance(asked[key], str) else asked[key]
        asked[key] = tuple(dict.fromkeys(map(str, names)))
    if isinstance(asked.get("until"), datetime):
        asked["until"] = asked["until"].date()
    if asked.get("smoothing") == "none":
        asked["smoothing"] = None
    return asked


def _completed(spec: Spec, asked: Mapping[str, Any]) -> LearnerSettings:
    own, limits = spec.learner, spec.design.limits or NO_LIMITS
    given = dict(own) | {"limits": limits, "deployed": False} | dict(asked)
    settings = validated(LearnerSettings, given)
    settings = settings.without(*foreign_keys(settings.kind))
    live = own.deployed and settings.kind == own.kind
    filled: dict[str, Any] = {"scale": settings.model_copy(update={"deployed": live}).scaling}
    if fold(settings.reward or "") in ("", fold(spec.columns.outcome_name)):
        filled["reward"] = None
    if settings.kind == "posterior":
        filled |= {key: value for key, value in UNIT_PRIOR.items() if not getattr(settings, key)}
        filled["model"] = settings.model or (
            "centred" if len(spec.design.actions) == 2 else "per_action"
        )
        if filled["model"] == "per_action":
            filled["policy_features"] = settings.reward_features
    return settings.model_copy(update=filled)


def foreign_keys(kind: str) -> list[str]:
    """The settings that only other kinds of learner have."""
    return [key for other, keys in OWN_KEYS.items() if other != kind for key in keys]


def _folded(names: tuple[str, ...]) -> list[str]:
    return [*map(fold, names)]


def _terms_of(settings: LearnerSettings) -> object:
    return settings.model, _folded(settings.reward_features), _folded(settings.policy_features)


def _check(settings: LearnerSettings, asked: Mapping[str, Any], actions: int) -> None:
    lower, upper = settings.limits
    for key in foreign_keys(settings.kind):
        if asked.get(key) is not None:
            raise SpecError(
                f"The {KINDS[settings.kind]} has no {key}. Leave it out, or choose the other kind "
                "of learner."
            )
    if settings.participants == ():
        raise SpecError("Choose at least one participant.")
    if not PENALTIES[0] <= settings.penalty <= PENALTIES[1]:
        raise SpecError("The penalty must be from 1e-12 to 1e12, such as 0.1.")
    if actions > 2 and (settings.model == "centred" or settings.smoothing):
        raise SpecError(
            f"The centred model and smoothing are for two actions, and this study has {actions}. "
            "Use the per-action model, without smoothing."
        )
    if actions > 2 and not actions * lower <= 1 <= actions * upper:
        raise SpecError(
            f"With {actions} actions the limits bound every action's probability, and {actions} "
            f"probabilities from {lower:g} to {upper:g} cannot sum to 1. Choose limits on either "
            f"side of 1/{actions}."
        )
