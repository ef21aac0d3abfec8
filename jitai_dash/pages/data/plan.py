"""The later questions about a new log: the context, the planned analyses and the design."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from jitai_dash.core.analysis import Analysis, AnalysisKeys
from jitai_dash.core.features import HISTORY
from jitai_dash.core.section import Names
from jitai_dash.ingest.proposal import Proposal
from jitai_dash.ingest.roles import listed
from jitai_dash.pages.data import settings
from jitai_dash.pages.data.questions import Questions

_NEVER_CONTEXT = ("participant", "available", "action", "probability", "outcome", "delivered")


def show(ask: Questions, proposal: Proposal) -> None:
    st.subheader("2. What was known before each decision?", anchor=False)
    columns = ask.answers["columns"]
    taken = {name for role in _NEVER_CONTEXT for name in listed(columns[role])}
    taken |= set(columns["secondary_outcomes"])
    with st.container(border=True):
        offered = [name for name in proposal.context + ask.headings if name not in taken]
        columns["context"] = known = context(ask, offered)
        _primary_analysis(ask, known)
    with st.expander("The policy to fit"):
        _learner(ask, known)
    with st.expander("The design: size, schedule, limits, time zone and missing values"):
        _design(ask)


def context(ask: Questions, offered: list[str], stated: Names = ()) -> list[str]:
    return ask.several(
        "Columns known before the decision",
        "Only these can explain or adjust an effect. Something measured afterwards may have "
        "been changed by the treatment, and would bias the result.",
        offered,
        stated,
    )


def features(
    ask: Questions, known: list[str], stated: AnalysisKeys, **more: Any
) -> dict[str, list[str]]:
    """The controls and moderators of the primary analysis."""
    abouts = {
        "controls": "What predicts the outcome, such as its value just before. It narrows the "
        "interval.",
        "moderators": "What the effect is expected to depend on. With none, you get the average "
        "effect.",
    }
    ask.row(2)
    return {
        key: ask.several(
            f"{key.capitalize()} for the primary analysis",
            about,
            known,
            getattr(stated, key),
            **more,
        )
        for key, about in abouts.items()
    }


def _primary_analysis(ask: Questions, known: list[str]) -> None:
    ask.answers["effects"] = effects = features(ask, known, Analysis())
    history = ask.one_of(
        "Is each outcome complete before that person's next decision?",
        "If so, the previous outcome, the running mean and the decision number join the controls, "
        "which often narrows the interval. If one outcome's window runs past the next decision, "
        "they would bias it.",
        {(): "No, or not sure", HISTORY: "Yes: control for earlier outcomes"},
        (),
    )
    effects["controls"] = [*effects["controls"], *history]


def _learner(ask: Questions, context: list[str]) -> None:
    ask.row(2)
    about = "Policy features. With none, it treats with one probability throughout."
    policy = ask.several("The policy may depend on", about, context)
    others = ask.several(
        "The outcome may also depend on",
        "With the policy's features these make the reward features, from which the learner "
        "predicts the outcome of each action.",
        [name for name in context if name not in policy],
    )
    label = "One policy for all participants"
    pooled = st.toggle(label, key=ask.key(label), help="Otherwise each has their own.")
    ask.answers["learner"] = {
        "reward_features": others + policy,
        "policy_features": policy,
        "pooling": "study" if pooled else None,
    }


def _design(ask: Questions) -> None:
    design, usual = ask.answers["design"], ask.stated.design
    settings.target(ask)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        design["decisions_per_day"] = ask.number("Decisions a day", 1)
        design["days_per_participant"] = ask.number("Days a participant", 1)
        low = ask.number("Lowest probability allowed", 0.0, 1.0, step=0.05, format="%g")
        high = ask.number("Highest probability allowed", 0.0, 1.0, step=0.05, format="%g")
    if (low, high) != (None, None):
        design["limits"] = [low or 0.0, 1.0 if high is None else high]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        about, key = "Of times that state none, and for counting days.", ask.key("zone")
        design["time_zone"] = st.selectbox(
            "Time zone", _zones(), None, key=key, help=about, placeholder=usual.time_zone
        )
        settings.missing(ask)
        design["planned_decisions"] = ask.number(
            "Decisions planned in all",
            1,
            placeholder=str(usual.planned_decisions),
            help="Where the interval for daily looks is tightest. Take it from the protocol, not "
            "from the data.",
        )


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
