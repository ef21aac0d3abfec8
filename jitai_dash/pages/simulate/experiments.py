"""The Simulate page's experiments, each of which repeats a trial many times."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from jitai_dash.api import simulation
from jitai_dash.core.errors import SpecError
from jitai_dash.core.results import Result
from jitai_dash.core.text import number
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.policy.parts import draw_in_pairs
from jitai_dash.pages.simulate.settings import OUTCOMES
from jitai_dash.pages.simulate.state import SimulateState
from jitai_dash.simulation.limits import is_quick
from jitai_dash.simulation.population import average_effect
from jitai_dash.simulation.presets import EVERY_TRIAL, STREAMS
from jitai_dash.simulation.sample_size import assumptions_of, closed_form
from jitai_dash.simulation.scenario import Scenario
from jitai_dash.views import view

T = TypeVar("T")

_EXPERIMENTS = {
    "two-arm": "Two arms",
    "contextual": "Contextual",
    EVERY_TRIAL: "Trial-like",
    "above": "As set above",
}
_THOUSANDS = re.compile(r"(?<![\d,])(\d,\d{3}|\d\d,0\d\d)(?!,?\d)")
_REPETITIONS: dict[str, Any] = {
    "step": 100,
    "width": 150,
    "help": "How many trials to simulate. More take longer, and give steadier figures.",
}


def run(label: str, compute: Callable[..., T], at_once: bool = False, **settings: Any) -> T | None:
    """The result for these settings. It waits for a button unless `at_once`, and is then kept."""
    key, place = f"simulated {label}", st.empty()
    kept: tuple[object, T] | None = st.session_state.get(key)
    if kept is None or kept[0] != settings:
        if at_once and widgets.cancelled(label):
            return None
        if not (at_once or place.button(label, type="primary", icon=":material/play_arrow:")):
            return None
        with place.container(), widgets.progress(label) as progress:
            kept = st.session_state[key] = (settings, compute(progress=progress, **settings))
        place.empty()
    return kept[1]


def learning(page: Controls[SimulateState], scenario: Scenario) -> None:
    st.caption(
        "How fast does the actor-critic find the best policy for this scenario? Each run is one "
        "participant with a learner of their own."
    )
    said = "More runs show better how much learners differ by chance."
    runs = page.number("runs", "Runs", 1, width=150, help=said)
    quick = is_quick(scenario.changed(participants=runs, sampler="actor-critic"))
    settings = {"scenario": scenario, "runs": runs, "seed": page.state.seed}
    _draw(run("Follow the learners", simulation.learning, quick, **settings))


def power(page: Controls[SimulateState], scenario: Scenario) -> None:
    st.caption(
        "How many participants would it take to detect the effect? A policy that adapts is "
        "compared with a fixed probability, on the same simulated people."
    )
    sign = scenario.spec.design.sign
    units = "the outcome's units" if scenario.outcome_type == "continuous" else "log ratios"
    with st.container(horizontal=True):
        benefit = page.number(
            "benefit",
            "Improvement to detect",
            step=0.05,
            format="%g",
            width=260,
            placeholder=f"The scenario's: {number(round(sign * average_effect(scenario), 9) + 0)}",
            help=f"The smallest {'rise' if sign > 0 else 'fall'} that matters, in {units}.",
        )
        said = "The sizes of trial to try, in place of the number above. Put a space after commas."
        typed = page.text("sizes", "Numbers of participants", help=said)
        repetitions = page.number("power_repetitions", "Repetitions", 1, **_REPETITIONS)
    sizes = _whole_numbers(typed)
    st.caption(f"Trials of {' or '.join(map(str, sizes))} participants.")
    result = run(
        "Work out the power",
        simulation.power,
        scenario=scenario,
        participants=sizes,
        average_effect=None if benefit is None else sign * benefit,
        repetitions=repetitions,
        seed=page.state.seed,
    )
    _draw(result)


def formula(page: Controls[SimulateState], scenario: Scenario) -> None:
    st.caption(
        "The closed-form size that grant applications cite, for a continuous outcome. It takes the "
        "decisions, the availability and the fixed probability from the scenario above."
    )
    decimal = partial(page.number, step=0.05, format="%g", width=160)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        said = "The average effect, divided by the outcome's SD."
        effect = decimal("standardised_effect", "Effect in SDs", help=said)
        wanted = decimal("wanted_power", "Power wanted", 0.0, 1.0)
        said = "With one, the effect is quadratic in the day, and largest on this day."
        peak = page.number("peak_day", "Peak day", 1, placeholder="Constant", width=160, help=said)
        shape = {"initial_effect": decimal("initial_effect", "Effect on day 1")} if peak else {}
    given = assumptions_of(scenario, 0) | shape | {"effect": effect}
    _draw(closed_form(**given, peak_day=peak, power=wanted))


def coverage(page: Controls[SimulateState], scenario: Scenario) -> None:
    st.caption(
        "Can the intervals be trusted when the policy adapts? This runs the dashboard's own "
        "estimators on many simulated trials, and counts how often they hold the truth."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = page.select(
            "experiment",
            "Experiment",
            _EXPERIMENTS,
            look="segments",
            clears=["coverage_repetitions"],
            help="The first three have settings of their own. The trial-like scenarios have people "
            "who differ, tire of prompts or fail to answer, and pooled policies.",
        )
        source = scenario if name == "above" else name
        settings: dict[str, Any] = {"scenario": source, "seed": page.state.seed}
        if name in ("contextual", EVERY_TRIAL):
            kind = page.select("experiment_outcome", "Its outcome", OUTCOMES, width=140)
            settings["outcome_type"] = kind
        usual = 1000 if name in STREAMS else 200
        settings["repetitions"] = page.number(
            "coverage_repetitions", "Repetitions", 1, default=usual, **_REPETITIONS
        )
        if name not in STREAMS:
            said = "Also tests the anytime interval, by refitting each trial every day. It is slow."
            settings["anytime"] = page.toggle("daily", "Look every day", help=said)
    settings["curve"] = name == "contextual"
    _draw(run("Count the coverage", simulation.coverage, **settings))


def _whole_numbers(text: str) -> list[int]:
    """Reads "50,100" as two numbers, but "1,100" and "10,000" as one each."""
    parts = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text).replace(",", " ").split()
    if not parts or not all(re.fullmatch(r"[1-9]\d{0,8}", part) for part in parts):
        raise SpecError("Give whole numbers of participants, as in 20, 40, 60.")
    return sorted(set(map(int, parts)))


def _draw(result: Result | None) -> None:
    draw_in_pairs(view(result) if result else ())
