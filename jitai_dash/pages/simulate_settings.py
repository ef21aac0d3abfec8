"""The Simulate page's choice of scenario."""

from typing import Any, NamedTuple, get_args

import pandas as pd
import streamlit as st

from jitai_dash.api.simulation import scenario_of
from jitai_dash.core.errors import SpecError
from jitai_dash.core.section import OutcomeType
from jitai_dash.pages.session import Visit
from jitai_dash.simulation.scenario import SAMPLERS, Scenario, Updates

OPEN_STUDY = "study"
SCENARIOS = {
    "trial": "A realistic trial",
    "smoking": "The smoking example",
    "no-effect": "No effect",
    "two-arm": "Two arms",
    "contextual": "Contextual",
    OPEN_STUDY: "Like the open study",
}
_ABOUT = {
    "trial": "Walking suggestions, five times a day for six weeks. People join over a month, "
    "differ, are sometimes unavailable, and may drop out. The effect fades.",
    "smoking": "Lei, Tewari and Murphy's example: a prompt to surf the urge lowers cigarettes an "
    "hour, by an amount that depends on urge and affect.",
    "no-effect": "The smoking example with a prompt that does nothing.",
    "two-arm": "Two actions with the same mean outcome, and no context.",
    "contextual": "Zhang, Janson and Murphy's experiment: two context variables, and no effect.",
    OPEN_STUDY: "Made from the open study, and as private as that study is.",
}
_SCALES = {"continuous": "the outcome's units", "binary": "log odds", "count": "log counts"}


class _Dial(NamedTuple):
    label: str
    explanation: str
    most: float | None = None


_CONDITIONS = {
    "availability": _Dial("Availability", "The share of decision points open to treatment.", 1.0),
    "missing": _Dial("Missing outcomes", "The share that never arrive.", 1.0),
    "late": _Dial("Late outcomes", "The share that arrive 4 to 20 hours late.", 1.0),
    "dropout": _Dial("Drop-out", "The share of participants who leave early.", 1.0),
    "baseline_sd": _Dial("Baselines differ by", "The SD of participants' own levels."),
    "effect_sd": _Dial("Effects differ by", "The SD of participants' own effects."),
    "fade": _Dial("Fading", "The share of the effect that is lost by the last decision.", 1.0),
    "noise_scale": _Dial("Noise", "What the random part of a continuous outcome is scaled by."),
}


def pick_scenario(visit: Visit) -> tuple[Scenario, int]:
    """The scenario and the seed."""
    names = [name for name in SCENARIOS if name != OPEN_STUDY or visit.name]
    first, policy, outcome, participants, decisions, last = st.columns([5, 5, 4, 3, 3, 2.4])
    name = first.selectbox(
        "Scenario",
        names,
        format_func=SCENARIOS.__getitem__,
        key="scenario",
        bind="query-params",
        help="The made-up truth: who the participants are, and what treatment does to them.",
    )
    st.caption(_ABOUT[name])
    base = _like_open_study(visit) if name == OPEN_STUDY else scenario_of(name)
    outcome_type = outcome.selectbox(
        "Outcome",
        get_args(OutcomeType),
        get_args(OutcomeType).index(base.outcome_type),
        str.capitalize,
        key=f"simulate {name} outcome",
        disabled=name not in ("trial", "contextual", "two-arm"),
        help="Any number, yes or no, or a count of events.",
    )
    if outcome_type != base.outcome_type:
        base = scenario_of(name, outcome_type=outcome_type)
    key = f"simulate {name}"
    settings: dict[str, Any] = {
        "sampler": policy.selectbox(
            "Policy",
            list(SAMPLERS),
            list(SAMPLERS).index(base.sampler),
            lambda sampler: SAMPLERS[sampler].capitalize(),
            key=f"{key} sampler",
            help="What decides whom to treat. The actor-critic and posterior sampling learn as "
            "they go; a fixed probability does not.",
        ),
        "participants": participants.number_input(
            "Participants", 1, None, base.participants, key=f"{key} participants"
        ),
        "decisions": decisions.number_input(
            "Decisions", 1, None, base.decisions, key=f"{key} decisions", help="For each person."
        ),
    }
    seed = last.number_input("Seed", 0, key="seed", help="The same seed gives the same trial.")
    with st.expander("Change the truth, the conditions or the policy"):
        settings |= _policy(base, settings["sampler"], key)
        settings |= _conditions(base, key)
        settings |= _coefficients(base, f"{key} {outcome_type} {base.terms}")
    return base.changed(**settings), seed


def _like_open_study(visit: Visit) -> Scenario:
    """Fitted once, so that rows arriving do not change the scenario under the reader."""
    study = visit.study
    key = f"simulate fitted {study.snapshot.id}"
    if key not in st.session_state:
        st.session_state[key] = scenario_of(study)
    scenario: Scenario = st.session_state[key]
    return scenario


def _policy(base: Scenario, sampler: str, key: str) -> dict[str, Any]:
    first, second, third, fourth = st.columns(4, vertical_alignment="bottom")
    if sampler == "fixed":
        label = "Probability of treatment"
        chance = first.number_input(label, 0.0, 1.0, base.probability, 0.05, key=f"{key} chance")
        return {"probability": chance}
    low, high = first.slider(
        "Limits on the probability",
        0.0,
        1.0,
        base.limits or (0.0, 1.0),
        0.01,
        key=f"{key} limits",
        help="Narrow limits keep the policy exploring, which protects power.",
    )
    settings = {
        "limits": None if (low, high) == (0, 1) else (max(low, 1e-3), min(high, 1 - 1e-3)),
        "updates": second.selectbox(
            "Updates",
            get_args(Updates),
            get_args(Updates).index(base.updates),
            lambda when: "After every decision" if when == "step" else when.capitalize(),
            key=f"{key} updates",
            help="How often the policy learns from new outcomes.",
        ),
        "pooling": third.selectbox(
            "Learners",
            ["participant", "study"],
            int(base.pooling == "study"),
            lambda pooling: "One for everyone" if pooling == "study" else "One a participant",
            key=f"{key} pooling",
            help="One learner for everyone learns sooner, but cannot tell people apart.",
        ),
    }
    if sampler == "actor-critic":
        settings["penalty"] = fourth.number_input(
            "Penalty",
            0.0,
            None,
            base.penalty,
            0.05,
            "%g",
            key=f"{key} penalty",
            help="λ. A larger penalty keeps the policy nearer a coin toss.",
        )
    return settings


def _conditions(base: Scenario, key: str) -> dict[str, Any]:
    columns = [*st.columns(4), *st.columns(4)]
    return {
        name: column.number_input(
            dial.label,
            0.0,
            dial.most,
            float(getattr(base, name)),
            0.05,
            "%.3g",
            key=f"{key} {name}",
            help=dial.explanation,
        )
        for column, (name, dial) in zip(columns, _CONDITIONS.items(), strict=True)
    }


def _coefficients(base: Scenario, key: str) -> dict[str, Any]:
    scaled = {name for name, scale in base.scale.items() if (scale.centre, scale.sd) != (0, 1)}
    terms = [f"{term} (per SD)" if term in scaled else term for term in base.terms]
    frame = pd.DataFrame({"term": terms, "baseline": base.baseline, "effect": base.effect})
    units = _SCALES[base.outcome_type]
    edited = st.data_editor(
        frame.astype({"baseline": float, "effect": float}),
        hide_index=True,
        disabled=["term"],
        key=f"{key} coefficients",
        column_config={
            "term": "Term",
            "baseline": st.column_config.NumberColumn("Without treatment", required=True),
            "effect": st.column_config.NumberColumn("What treatment adds", required=True),
        },
    )
    st.caption(f"The true coefficients, in {units}. Double-click one to change it.")
    if edited[["baseline", "effect"]].isna().any(axis=None):
        raise SpecError("A coefficient is blank. Give it a number, such as 0.")
    return {part: edited[part].tolist() for part in ("baseline", "effect")}
