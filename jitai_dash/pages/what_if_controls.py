"""The What if page's settings."""

from itertools import combinations

import streamlit as st

from jitai_dash.core.features import HISTORY
from jitai_dash.core.learner import NO_LIMITS
from jitai_dash.learner.settings import PENALTIES, Changes
from jitai_dash.pages import widgets
from jitai_dash.study import Study

PENALTY = "penalty"
"""The penalty's key in the session state and in the address."""
_MOST_CROSSED = 8
_POOLINGS = {"participant": "A learner for each participant", "study": "One learner for everyone"}
_SCALES = {"standard": "Standardised", "none": "As logged", "fixed": "The study file's own"}


def pick(study: Study) -> Changes:
    own, changes = study.spec.learner, Changes()
    penalty, policy, reward, more = st.columns([1.6, 3, 3, 1.3], vertical_alignment="bottom")
    changes["penalty"] = penalty.number_input(
        "Penalty",
        *PENALTIES,
        value=own.penalty,
        step=own.penalty / 10,
        format="%g",
        key=PENALTY,
        bind="query-params",
        help="λ pulls the policy towards a coin toss. A smaller one acts more on what the critic "
        "believes, and explores less.",
    )
    offered = _offered(study)
    with policy:
        changes["policy_features"] = widgets.pick_columns(
            "Policy features",
            offered,
            own.policy_features,
            "policy_features",
            "What the chance of treatment may depend on. a:b is the product of two columns. Only "
            "columns known before the decision are offered; add more on the Data page.",
        )
    with reward:
        changes["reward_features"] = widgets.pick_columns(
            "Reward features",
            offered,
            own.reward_features,
            "reward_features",
            "What the critic may use to predict the outcome and the effect. A policy feature can "
            "only follow an effect that the critic sees, so list it here too.",
        )
    with more.popover("More", icon=":material/tune:", width="stretch"):
        learner, rows = st.columns(2, gap="large")
        with learner:
            changes |= _pick_learner(study)
        with rows:
            changes |= _pick_rows(study)
    return changes


def _offered(study: Study) -> list[str]:
    crossed = [name for name in study.context if name not in HISTORY and ":" not in name]
    pairs = combinations(crossed[:_MOST_CROSSED], 2)
    return [*study.context, *(":".join(pair) for pair in pairs)]


def _pick_learner(study: Study) -> Changes:
    own = study.spec.learner
    planned = own.scaling if isinstance(own.scaling, str) else "fixed"
    scales = list(dict.fromkeys([planned, "standard", "none"]))
    pooling = st.selectbox(
        "Pooling",
        sorted(("participant", "study"), key=own.pooling.__ne__),
        format_func=_POOLINGS.__getitem__,
        key="pooling",
        bind="query-params",
        help="One learner for everyone learns sooner, but cannot adapt to a person.",
    )
    scale = st.selectbox(
        "Scale",
        scales,
        format_func=_SCALES.__getitem__,
        key="scale",
        bind="query-params",
        help="The penalty depends on the units. Standardising puts the outcome and every feature "
        "in SDs.",
    )
    limits = st.slider(
        "Limits",
        *NO_LIMITS,
        study.spec.design.limits or NO_LIMITS,
        0.01,
        key="limits",
        bind="query-params",
        help="The probability is clipped to these. With three or more actions they bound every "
        "action's probability.",
    )
    return {
        "pooling": "study" if pooling == "study" else "participant",
        "scale": None if scale == planned else scale,
        "limits": limits,
    }


def _pick_rows(study: Study) -> Changes:
    changes, everyone = Changes(), study.log.participants
    if len(everyone) > 1:
        chosen = st.multiselect(
            "Participants", everyone, key="what if participants", placeholder="Everyone"
        )
        if st.toggle("Everyone but these", key="what if others") and chosen:
            changes["participants"] = [name for name in everyone if name not in chosen]
        elif chosen:
            changes["participants"] = chosen
    explanation = "Later decisions are left out, as if the trial had stopped there."
    if study.log.time is not None:
        changes["until"] = st.date_input(
            "Cut-off date",
            None,
            "1970-01-01",
            "2100-01-01",
            key="until",
            bind="query-params",
            help=explanation,
        )
    changes["until_decision"] = st.number_input(
        "Last decision number",
        0,
        value=None,
        placeholder="All",
        key="until_decision",
        bind="query-params",
        help=explanation,
    )
    return changes
