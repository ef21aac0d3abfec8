"""The What if page's state, and the controls for the learner's settings."""

from itertools import combinations
from typing import Any, Literal, TypeAlias

import streamlit as st

from jitai_dash.core.features import BUILT_IN
from jitai_dash.core.learner import NO_LIMITS, LearnerSettings, Limits
from jitai_dash.learner.settings import CHANGEABLE, PENALTIES
from jitai_dash.pages.controls import Controls
from jitai_dash.study import Study

Changes: TypeAlias = dict[str, Any]
"""The settings that the reader changed, as keywords for a study's methods."""

_MOST_CROSSED = 8
_POOLINGS = {"participant": "A learner for each participant", "study": "One learner for everyone"}
_SCALES = {"standard": "Standardised", "none": "As logged"}


class WhatIfState(LearnerSettings):
    """The learner's settings, and what the reader asked to see of it."""

    others: bool = False
    """`participants` are left out, and not chosen."""
    view: Literal["compare", "gain", "penalty", "noise", "objective", "save"] = "compare"
    along: str | None = None
    floor: Limits | None = None
    find_penalty: bool = False
    tested: str | None = None
    tested_at: int | None = None
    """The revision on which the noise tests were run."""
    across: str | None = None
    up: str | None = None
    policy_participant: str | None = None
    """Whose policy is drawn or exported, where each participant has their own."""


def unchanged(study: Study) -> LearnerSettings:
    """The study file's learner, as the controls show it. A fixed scale shows as no choice."""
    own = study.spec.learner
    scale = own.scaling if isinstance(own.scaling, str) else None
    limits = study.spec.design.limits or NO_LIMITS
    return own.model_copy(update={"scale": scale, "limits": limits, "deployed": False})


def pick_settings(study: Study, controls: Controls[WhatIfState]) -> Changes:
    """Draws the controls. Changing any of them puts away the slow results of other settings."""
    slow: dict[str, Any] = {"clears": ("tested_at", "find_penalty")}
    crossed = [name for name in study.context if name not in BUILT_IN and ":" not in name]
    offered = [*study.context, *map(":".join, combinations(crossed[:_MOST_CROSSED], 2))]
    penalty, policy, reward = st.columns([1.2, 3, 3])
    with penalty:
        about = (
            "λ pulls the policy towards a coin toss. A smaller one acts more on what the critic "
            "believes, and explores less."
        )
        step = study.spec.learner.penalty / 10
        controls.number(
            "penalty", "Penalty", *PENALTIES, step=step, format="%g", help=about, **slow
        )
    with policy:
        about = (
            "What the chance of treatment may depend on. a:b is the product of two columns. Only "
            "columns known before the decision are offered; add more on the Data page."
        )
        controls.multiselect("policy_features", "Policy features", offered, help=about, **slow)
    with reward:
        about = "What the critic may use to predict the outcome and the effect."
        controls.multiselect("reward_features", "Reward features", offered, help=about, **slow)
    changes = {name: value for name, value in controls.chosen.items() if name in CHANGEABLE}
    hidden = changes.keys() - {"penalty", "policy_features", "reward_features"}
    with st.expander(
        "More settings: pooling, scale, limits, participants and cut-off", bool(hidden)
    ):
        _pick_more(study, controls, slow)
    chosen = changes["participants"] = changes.get("participants") or None
    if chosen and controls.state.others:
        changes["participants"] = [name for name in study.log.participants if name not in chosen]
    return changes


def _pick_more(study: Study, controls: Controls[WhatIfState], slow: dict[str, Any]) -> None:
    learner, rows = st.columns(2, gap="large")
    with learner:
        about = "One learner for everyone learns sooner, but cannot adapt to a person."
        controls.select("pooling", "Pooling", _POOLINGS, help=about, **slow)
        about = "The penalty depends on the units. Standardising puts every column in SDs."
        fixed = slow if unchanged(study).scale else slow | {"placeholder": "The study file's own"}
        controls.select("scale", "Scale", _SCALES, help=about, **fixed)
        about = (
            "The chance of treatment is clipped to these; with three or more actions, each one's."
        )
        controls.slider("limits", "Limits", *NO_LIMITS, step=0.01, help=about, **slow)
    with rows:
        if len(everyone := study.log.participants) > 1:
            controls.multiselect(
                "participants", "Participants", everyone, placeholder="Everyone", **slow
            )
            controls.toggle("others", "Everyone but these", **slow)
        about = "Later decisions are left out, as if the trial had stopped there."
        if study.log.time is not None:
            controls.day("until", "Cut-off date", help=about, **slow)
        controls.number(
            "until_decision", "Last decision number", 0, placeholder="All", help=about, **slow
        )


def one_learner(study: Study, controls: Controls[WhatIfState], changes: Changes) -> Changes | None:
    """Asks whose policy is meant, where each participant has their own. None until that is said."""
    learned = [policy.participant for policy in study.policy(**changes).learned]
    if len(learned) == 1:
        return changes
    who = controls.select("policy_participant", "Whose policy", learned, placeholder="Choose one")
    return changes | {"participant": who} if who else None
