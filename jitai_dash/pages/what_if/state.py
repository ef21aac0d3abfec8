"""The What if page's state, and the controls for the learner's settings."""

from contextlib import suppress
from itertools import combinations, groupby
from typing import Any, Literal, TypeAlias

import streamlit as st

from jitai_dash.core.errors import JitaiError, SpecError
from jitai_dash.core.features import BUILT_IN
from jitai_dash.core.labels import column_name, term_name
from jitai_dash.core.learner import NO_LIMITS, PRIOR, LearnerSettings, Limits, Positive
from jitai_dash.learner.posterior.prior import prior_terms
from jitai_dash.learner.settings import (
    CHANGEABLE,
    KINDS,
    PENALTIES,
    as_keywords,
    foreign_keys,
    settings_for,
)
from jitai_dash.learner.training import study_model
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.study import Study

Changes: TypeAlias = dict[str, Any]
"""The settings that the reader changed, as keywords for a study's methods."""

_MOST_CROSSED = 8
_POOLINGS = {"participant": "A learner for each participant", "study": "One learner for everyone"}
_SCALES = {"standard": "Standardised", "none": "As logged"}
_MODELS = {"centred": "Action-centred", "per_action": "One for each action"}
_UPDATES = {"step": "After each decision", "nightly": "Nightly", "weekly": "Weekly"}
_TYPED = {"prior_mean": ("means", "Prior means"), "prior_sd": ("sds", "Prior SDs")}
"""The settings that are typed as text, each with its field and its control."""
_SLOW: dict[str, Any] = {"clears": ("tested_at", "find_penalty", "path")}
_MORE = {"pooling", "scale", "limits", "participants", "until", "until_decision"}
_MORE |= {"updates", "delay_hours", "reward"}


class WhatIfState(LearnerSettings):
    """The learner's settings, and what the reader asked to see of it."""

    means: str | None = None
    sds: str | None = None
    smooth: bool = False
    steepness: Positive = 1
    offset: Positive = 1
    others: bool = False
    """`participants` are left out, and not chosen."""
    view: Literal["compare", "gain", "penalty", "noise", "objective", "save"] = "compare"
    along: str | None = None
    floor: Limits | None = None
    find_penalty: bool = False
    path: bool = False
    tested: str | None = None
    tested_at: int | None = None
    """The revision on which the noise tests were run."""
    across: str | None = None
    up: str | None = None
    policy_participant: str | None = None
    """Whose policy is drawn or exported, where each participant has their own."""
    run: str | None = None
    """The saved run to open."""


def unchanged(study: Study) -> WhatIfState:
    """The study file's learner. A default that follows from other settings is left open."""
    own = study.spec.learner
    shown = dict(own.without("scale", "model", "deployed", "smoothing", *PRIOR))
    shown |= {"limits": study.spec.design.limits or NO_LIMITS, "smooth": bool(own.smoothing)}
    return WhatIfState.model_validate(shown | dict(own.smoothing or ()))


def address_of(settings: LearnerSettings, study: Study) -> dict[str, Any]:
    """The state that gives these settings. A fixed scale can only be the study file's."""
    state = as_keywords(settings) | {"reward": settings.reward or study.spec.columns.outcome_name}
    for key in _TYPED.keys() & state.keys():
        state[_TYPED[key][0]] = ", ".join(
            repr(value).removesuffix(".0") for value in state.pop(key)
        )
    if state.pop("smoothing", None):
        state |= {"smooth": bool(settings.smoothing), **dict(settings.smoothing or ())}
    if isinstance(settings.scale, dict):
        del state["scale"]
    return state


def pick_settings(study: Study, controls: Controls[WhatIfState]) -> Changes:
    """Draws the controls. Changing any of them puts away the slow results of other settings."""
    kinds = {kind: name.capitalize() for kind, name in KINDS.items()}
    clears = [*_SLOW["clears"], *["view"] * (controls.state.view in ("penalty", "objective"))]
    kind = controls.select("kind", "Learner", kinds, look="segments", clears=clears)
    foreign = set(foreign_keys(kind))
    changes = {key: at for key, at in controls.chosen.items() if key in CHANGEABLE - foreign}
    crossed = [name for name in study.context if name not in BUILT_IN and ":" not in name]
    named = [*study.context, *map(":".join, combinations(crossed[:_MOST_CROSSED], 2))]
    offered = {name: term_name(study.spec, name) for name in named}
    own, policy, reward = st.columns([2.4 if kind == "posterior" else 1.7, 3, 3])
    with own:
        model = _pick_model(study, controls) if kind == "posterior" else None
        if model is None:
            _pick_penalty(study, controls)
    with policy:
        about = (
            "What the chance of treatment may depend on. a × b is the product of two columns. Only "
            "columns known before the decision are offered; add more on the Data page."
        )
        if model == "per_action":
            st.caption(
                "With a regression for each action, the reward features are the policy's too."
            )
        else:
            controls.multiselect("policy_features", "Policy features", offered, help=about, **_SLOW)
    with reward:
        about = "What the learner may use to predict the reward."
        controls.multiselect("reward_features", "Reward features", offered, help=about, **_SLOW)
    picked, slips = _pick_prior(study, controls, changes) if kind == "posterior" else ({}, [])
    changes |= picked
    title = "More settings: updates, pooling, scale, limits, participants and cut-off"
    with st.expander(title, bool(changes.keys() & _MORE)):
        _pick_more(study, controls, changes)
    for slip in slips:
        raise SpecError(slip)
    chosen = changes["participants"] = changes.get("participants") or None
    if chosen and controls.state.others:
        changes["participants"] = [name for name in study.log.participants if name not in chosen]
    return changes


def _pick_penalty(study: Study, controls: Controls[WhatIfState]) -> None:
    about = (
        "λ pulls the policy towards a coin toss. A smaller one acts more on what the critic "
        "believes, and explores less."
    )
    step = study.spec.learner.penalty / 10
    controls.number("penalty", "Penalty", *PENALTIES, step=step, format="%g", help=about, **_SLOW)


def _pick_model(study: Study, controls: Controls[WhatIfState]) -> str:
    about = (
        "Centring each action on its logged probability keeps the advantage right even where the "
        "model of the baseline is wrong. It is for two actions."
    )
    two = len(study.spec.design.actions) == 2
    models = _MODELS if two else {"per_action": _MODELS["per_action"]}
    usual = study.spec.learner.model if two else None
    return str(controls.select("model", "Model", models, default=usual, help=about, **_SLOW))


def _pick_prior(
    study: Study, controls: Controls[WhatIfState], changes: Changes
) -> tuple[Changes, list[str]]:
    """Also gives what is wrong with a typed prior, which is said once all controls are drawn."""
    usual, terms = study.spec.learner, ""
    with suppress(JitaiError):
        usual = settings_for(study.spec, changes | {"participants": None}, study.log)
        order = prior_terms(study_model(study.log, usual))
        terms = "; then ".join(
            f"the {part}'s " * usual.centred
            + ", ".join(term_name(study.spec, at.term) for at in own)
            for part, own in groupby(order, lambda at: at.part)
        )
    *columns, noise = st.columns([3, 3, 1.7])
    typed = {}
    for column, (key, (field, label)) in zip(columns, _TYPED.items(), strict=True):
        with column:
            default = ", ".join(f"{value:g}" for value in getattr(usual, key) or ())
            typed[key] = controls.text(field, label, default=default, **_SLOW)
    with noise:
        about = "How far the sampler takes the reward to stray from its mean. More learns slower."
        shape: dict[str, Any] = {"step": 0.1, "format": "%g", **_SLOW}
        controls.number(
            "noise_sd", "Noise SD", *PENALTIES, default=usual.noise_sd or 1.0, help=about, **shape
        )
    st.caption(widgets.escape(f"One number for all terms, or one for each, with commas: {terms}."))
    picked: Changes = {}
    if len(study.spec.design.actions) == 2:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            about = (
                "Without it, the chance that treatment is better is clipped to the limits. With "
                "it, the chance moves between them along a logistic curve in the advantage."
            )
            picked["smoothing"] = "none"
            if controls.toggle("smooth", "Smoothing", help=about, **_SLOW):
                picked["smoothing"] = {
                    key: controls.number(key, key.capitalize(), *PENALTIES, width=160, **shape)
                    for key in ("steepness", "offset")
                }
    slips = []
    for key, (field, label) in _TYPED.items():
        least, kind = (1e-12, "positive numbers") if key == "prior_sd" else (-1e12, "numbers")
        if controls.chosen.get(field) and not picked.setdefault(key, _numbers(typed[key], least)):
            slips.append(f'"{label}" takes {kind} with commas between them, such as 0.5, 1, 2.')
    return picked, slips


def _numbers(text: str, least: float) -> list[float] | None:
    with suppress(ValueError):
        values = [float(part) for part in text.replace(",", " ").split()]
        return values if all(least <= each <= 1e12 for each in values) else None
    return None


def _pick_more(study: Study, controls: Controls[WhatIfState], changes: Changes) -> None:
    learner, rows = st.columns(2, gap="large")
    with learner:
        about = "It bears on the gain: the final policy has learned from every row."
        controls.select("updates", "Updates", _UPDATES, help=about, **_SLOW)
        about = "How old a decision must be before an update takes it in."
        controls.number(
            "delay_hours", "Delay in hours", 0.0, 1e6, step=1.0, format="%g", help=about, **_SLOW
        )
        about = "One learner for everyone learns sooner, but cannot adapt to a person."
        controls.select("pooling", "Pooling", _POOLINGS, help=about, **_SLOW)
        about = (
            "A penalty and a prior depend on the units. Standardising puts every column in SDs. A "
            "prior that you give is in the logged units, unless you choose otherwise."
        )
        usual = study.spec.learner.scaling
        with suppress(JitaiError):
            usual = settings_for(
                study.spec, changes | {"scale": None, "participants": None}
            ).scaling
        own = (
            {"default": usual}
            if isinstance(usual, str)
            else {"placeholder": "The study file's own"}
        )
        controls.select("scale", "Scale", _SCALES, help=about, **own | _SLOW)
        about = (
            "The chance of treatment stays within these; with three or more actions, each one's."
        )
        controls.slider("limits", "Limits", *NO_LIMITS, step=0.01, help=about, **_SLOW)
    with rows:
        spec = study.spec
        known = [spec.columns.outcome_name, *spec.columns.secondary_outcomes, *spec.named_outcomes]
        rewards = {
            name: column_name(spec, name) for name in [*known, controls.state.reward] if name
        }
        if len(rewards) > 1:
            controls.select(
                "reward", "Reward", rewards, help="What the learner learns from.", **_SLOW
            )
        if len(everyone := study.log.participants) > 1:
            controls.multiselect(
                "participants", "Participants", everyone, placeholder="Everyone", **_SLOW
            )
            controls.toggle("others", "Everyone but these", **_SLOW)
        about = "Later decisions are left out, as if the trial had stopped there."
        if study.log.time is not None:
            controls.day("until", "Cut-off date", help=about, **_SLOW)
        controls.number(
            "until_decision", "Last decision number", 0, placeholder="All", help=about, **_SLOW
        )


def one_learner(study: Study, controls: Controls[WhatIfState], changes: Changes) -> Changes | None:
    """Asks whose policy is meant, where each participant has their own. None until that is said."""
    learned = [policy.participant for policy in study.policy(**changes).learned]
    if len(learned) == 1:
        return changes
    who = controls.select("policy_participant", "Whose policy", learned, placeholder="Choose one")
    return changes | {"participant": who} if who else None
