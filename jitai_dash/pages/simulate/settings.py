"""The controls that choose a scenario and change its settings."""

from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from jitai_dash.api.simulation import scenario_of
from jitai_dash.core.errors import SpecError
from jitai_dash.core.labels import term_name
from jitai_dash.core.section import OutcomeType
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.session import Visit
from jitai_dash.pages.simulate.state import SimulateState
from jitai_dash.simulation.scenario import Scenario
from jitai_dash.views.simulation import POLICIES

OUTCOMES = {kind: kind.capitalize() for kind in get_args(OutcomeType)}
_SETTINGS = SimulateState.model_fields.keys() & Scenario.model_fields.keys()
_SCENARIOS = {
    "trial": (
        "A realistic trial",
        "Walking suggestions, five times a day for six weeks. People join over a month, differ, "
        "are sometimes unavailable, and may drop out. The effect fades.",
    ),
    "burden": (
        "Prompts that tire people",
        "People get used to prompts, rest after each, and may leave because of one. Whether they "
        "answer depends on the prompt and the context.",
    ),
    "smoking": (
        "The smoking example",
        "Lei, Tewari and Murphy's example: a prompt to surf the urge lowers cigarettes an hour, by "
        "an amount that depends on urge and affect.",
    ),
    "no-effect": ("No effect", "The smoking example with a prompt that does nothing."),
    "two-arm": ("Two arms", "Two actions with the same mean outcome, and no context."),
    "contextual": ("Contextual", "Zhang, Janson and Murphy's experiment: two contexts, no effect."),
}
_CONDITIONS = {
    "availability": ("Availability", 1.0, "The share of decision points open to treatment."),
    "missing": ("Missing outcomes", 1.0, "The share that never arrive, at random."),
    "late": ("Late outcomes", 1.0, "The share that arrive 4 to 20 hours late."),
    "dropout": ("Drop-out", 1.0, "The share of participants who leave early, at random."),
    "baseline_sd": ("Baselines differ by", None, "The SD of participants' own levels."),
    "effect_sd": ("Effects differ by", None, "The SD of participants' own effects."),
    "fade": ("Fading", 1.0, "The share of the effect that is lost by the last decision."),
    "noise_scale": ("Noise", None, "What the random part of a continuous outcome is scaled by."),
    "habituation": (
        "Habituation",
        1.0,
        "The share of the effect lost after five prompts in a row.",
    ),
    "treatment_dropout": ("Drop-out per prompt", 1.0, "The chance of leaving after each prompt."),
}
_COEFFICIENTS = {
    "baseline": "Without treatment",
    "effect": "What treatment adds",
    "response": "Answers (log odds)",
    "response_effect": "Added if treated",
}
_SCALES = {"continuous": "the outcome's units", "binary": "log odds", "count": "log counts"}


def pick_scenario(visit: Visit, page: Controls[SimulateState]) -> Scenario:
    """Draws the controls, and gives the scenario that they describe."""
    row = st.container(horizontal=True)
    with row:
        base, about = _pick_base(visit, page)
        page.select(
            "sampler",
            "Policy",
            {sampler: name.capitalize() for sampler, name in POLICIES.items()},
            default=base.sampler,
            width=200,
            help="What decides whom to treat. The actor-critic and posterior sampling learn as "
            "they go; a fixed probability does not.",
        )
        whole = partial(page.number, width=110)
        whole("participants", "Participants", 1, default=base.participants)
        whole("decisions", "Decisions", 1, default=base.decisions, help="For each person.")
        said = "How many there are to choose from, counting no treatment."
        whole("actions", "Actions", 2, 10, default=base.actions, clears=["effect"], help=said)
        whole("seed", "Seed", 0, width=80, help="The same seed gives the same trial.")
    st.caption(about)
    with st.expander("Change the truth, the conditions or the policy"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _policy(page, base)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for name, (label, most, said) in _CONDITIONS.items():
                _decimal(page, base, name, label, most, said)
            said = "How many decision points after a prompt are unavailable."
            page.number("rest", "Rest after a prompt", 0, default=base.rest, width=160, help=said)
        _coefficients(page, base)
    chosen = {name: value for name, value in page.state if name in _SETTINGS and value is not None}
    if limits := page.state.limits:
        inside = (max(limits[0], 1e-3), min(limits[1], 1 - 1e-3))
        chosen["limits"] = None if limits == (0, 1) else inside
    return base.changed(**chosen)


def _pick_base(visit: Visit, page: Controls[SimulateState]) -> tuple[Scenario, str]:
    """The scenario before any change, and what it is about."""
    scenarios, revision = dict(_SCENARIOS), None
    if visit.name:
        # The choice names a revision, so that new rows do not change the scenario under a reader.
        held = page.state.scenario.removeprefix("revision-")
        revision = int(held) if held.isdecimal() else visit.info.revision
        said = f"Made from the open study at revision {revision:,}, and as private as it is."
        scenarios[f"revision-{revision}"] = ("Like the open study", said)
    name = page.select(
        "scenario",
        "Scenario",
        {name: label for name, (label, _) in scenarios.items()},
        clears=_SETTINGS,
        width=220,
        help="The made-up truth: who the participants are, and what treatment does to them.",
    )
    if name not in _SCENARIOS and visit.key(name) not in st.session_state:
        st.session_state[visit.key(name)] = scenario_of(visit.study_at(revision))
    source = st.session_state.get(visit.key(name), name)
    kind = page.select(
        "outcome_type",
        "Outcome",
        OUTCOMES,
        default=scenario_of(source).outcome_type,
        clears=_COEFFICIENTS,
        disabled=name not in ("trial", "burden", "contextual", "two-arm"),
        width=140,
        help="Any number, yes or no, or a count of events.",
    )
    return scenario_of(source, outcome_type=kind), scenarios[name][1]


def _decimal(
    page: Controls[SimulateState], base: Scenario, name: str, label: str, most: Any, said: str
) -> None:
    given = float(getattr(base, name))
    page.number(name, label, 0.0, most, default=given, step=0.05, format="%g", width=160, help=said)


def _policy(page: Controls[SimulateState], base: Scenario) -> None:
    sampler = page.state.sampler or base.sampler
    said = "The chance of any treatment where it is fixed, as in the comparison that Power makes."
    _decimal(page, base, "probability", "Fixed probability", 1.0, said)
    if sampler == "fixed":
        return
    said = "Narrow limits keep the policy exploring, which protects power."
    limits = {"default": base.limits or (0.0, 1.0), "step": 0.01, "width": 220, "help": said}
    page.slider("limits", "Limits on the probability", 0.0, 1.0, **limits)
    often = {"step": "After every decision", "nightly": "Nightly", "weekly": "Weekly"}
    said = "How often the policy learns from new outcomes."
    page.select("updates", "Updates", often, default=base.updates, width=200, help=said)
    learners = {"participant": "One a participant", "study": "One for everyone"}
    said = "One learner for everyone learns sooner, but cannot tell people apart."
    page.select("pooling", "Learners", learners, default=base.pooling, width=200, help=said)
    if sampler == "actor-critic":
        said = "λ. A larger penalty keeps the policy nearer a coin toss."
        _decimal(page, base, "penalty", "Penalty", None, said)


def _coefficients(page: Controls[SimulateState], base: Scenario) -> None:
    actions = page.state.actions or base.actions
    chosen = {part: own for part in _COEFFICIENTS if (own := getattr(page.state, part))}
    base = base.changed(actions=actions, limits=None, **chosen)
    headings = {part: [said] for part, said in _COEFFICIENTS.items() if getattr(base, part)}
    if actions > 2:
        headings["effect"] = [f"Treatment {number} adds" for number in range(1, actions)]
    shown = pd.DataFrame(
        {
            heading: values
            for part, named in headings.items()
            for heading, values in zip(
                named, np.resize(getattr(base, part), (len(named), len(base.terms))), strict=True
            )
        },
        [term_name(base.spec, term) + ", per SD" * _is_scaled(base, term) for term in base.terms],
        dtype=float,
    )
    edited = st.data_editor(shown, disabled=["_index"], key=f"coefficients {shown.to_dict()}")
    st.caption(
        f"The true coefficients, in {_SCALES[base.outcome_type]}. Double-click to change one."
    )
    if edited.isna().any(axis=None):
        raise SpecError("A coefficient is blank. Give it a number, such as 0.")
    for part, named in headings.items():
        if not edited[named].equals(shown[named]):
            page.set(**{part: edited[named].to_numpy().T.ravel().tolist()})


def _is_scaled(base: Scenario, term: str) -> bool:
    return term in base.scale and (base.scale[term].centre, base.scale[term].sd) != (0, 1)
