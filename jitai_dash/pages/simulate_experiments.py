"""The Simulate page's experiments, each of which repeats a trial many times."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, get_args

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from jitai_dash.api import simulation
from jitai_dash.charts import simulation as charts
from jitai_dash.core.errors import SpecError
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.text import number
from jitai_dash.core.work import Progress
from jitai_dash.pages import widgets
from jitai_dash.pages.widgets import escape
from jitai_dash.simulation import readable
from jitai_dash.simulation.coverage import Coverage
from jitai_dash.simulation.experiments import EVERY_TRIAL
from jitai_dash.simulation.learning import Learning
from jitai_dash.simulation.limits import is_quick
from jitai_dash.simulation.population import average_effect
from jitai_dash.simulation.power import SIZES
from jitai_dash.simulation.scenario import Scenario

T = TypeVar("T")

_FIGURES = {
    "critic_error": ("The critic's error", "How far its coefficients μ are from the true ones."),
    "policy_error": ("The policy's error", "How far its parameters θ are from the best ones."),
    "objective": (
        "How good the policy is",
        "The mean outcome, made worse by the penalty. The dashed line is the best policy's.",
    ),
    "scaled_policy_error": (
        "The rate of learning",
        "This stays bounded if the policy's error shrinks like 1/√t, as theory says.",
    ),
    "regret": (
        "What learning cost",
        "The total outcome lost by not knowing the best policy from the start.",
    ),
}
_ABOVE = "above"
_EXPERIMENTS = {
    "two-arm": "Two arms",
    "contextual": "Contextual",
    EVERY_TRIAL: "Trial-like",
    _ABOVE: "As set above",
}


def outcome_of(
    label: str, settings: object, compute: Callable[[Progress], T], *, at_once: bool = False
) -> T | None:
    """Work that waits for a button unless it is quick, and is kept until its settings change."""
    key, place = f"simulated {label}", st.empty()
    kept: tuple[object, T] | None = st.session_state.get(key)
    if kept is None or kept[0] != settings:
        if at_once and widgets.cancelled(label):
            return None
        if not (at_once or place.button(label, type="primary", icon=":material/play_arrow:")):
            return None
        with place.container(), st.spinner("Simulating"), widgets.progress(label) as progress:
            kept = st.session_state[key] = (settings, compute(progress))
        place.empty()
    return kept[1]


def _lead(sentences: list[str]) -> None:
    first, *others = map(escape, sentences)
    st.markdown(" ".join([f"**{first}**", *others]))


def learning(scenario: Scenario, seed: int) -> None:
    st.caption(
        "How fast does the actor-critic find the best policy for this scenario? Each run is one "
        "participant with a learner of their own."
    )
    runs = st.number_input(
        "Runs",
        1,
        None,
        50,
        key="simulate runs",
        width=200,
        help="More runs show better how much learners differ by chance.",
    )
    result = outcome_of(
        "Follow the learners",
        (scenario, seed, runs),
        lambda progress: simulation.learning(scenario, runs=runs, seed=seed, progress=progress),
        at_once=is_quick(scenario.changed(participants=runs, sampler="actor-critic")),
    )
    if result is None:
        return
    _lead(readable.learning_sentences(result))
    spread = "Medians of the runs, and their middle 95%." if runs > 1 else ""
    if spread:
        st.caption(spread)
    cells = [cell for _ in range(3) for cell in st.columns(2, gap="large")]
    for cell, (measure, (title, explanation)) in zip(cells, _FIGURES.items(), strict=False):
        with cell:
            st.markdown(f"**{title}**")
            widgets.chart(charts.learning_chart(result, measure), measure, explanation)
    with cells[-1]:
        _targets(result)
    widgets.table(readable.learning_table(result), "learning", spread, exact=result.rows())


def _targets(result: Learning) -> None:
    st.markdown("**What there is to learn**")
    baseline, effect = result.best_mu.reshape(2, -1)
    shown = partial(number, beside=float(abs(result.best_mu).max()))
    rows = [
        {"term": term, "μ*, baseline": shown(b), "μ*, effect": shown(e), "θ*": shown(theta)}
        for term, b, e, theta in zip(result.terms, baseline, effect, result.best_theta, strict=True)
    ]
    widgets.table(rows, "targets", "The true critic and the best policy, on the learner's scale.")


def power(scenario: Scenario, seed: int) -> None:
    st.caption(
        "How many participants would it take to detect the effect? A policy that adapts is "
        "compared with a fixed probability, on the same simulated people."
    )
    first, second, third = st.columns([3, 6, 3])
    units = "the outcome's units" if scenario.outcome_type == "continuous" else "log ratios"
    effect = first.number_input(
        "Average effect",
        value=None,
        step=0.05,
        format="%g",
        key="simulate effect",
        placeholder=f"The scenario's: {number(round(average_effect(scenario), 9))}",
        help=f"The smallest effect worth detecting, in {units}.",
    )
    sizes = second.text_input(
        "Numbers of participants",
        ", ".join(map(str, SIZES)),
        key="simulate sizes",
        help="The sizes of trial to try, in place of the number above.",
    )
    repetitions = _repetitions(third, 200, "power")
    result = outcome_of(
        "Work out the power",
        (scenario, seed, effect, sizes, repetitions),
        lambda progress: simulation.power(
            scenario,
            participants=_whole_numbers(sizes),
            average_effect=effect,
            repetitions=repetitions,
            seed=seed,
            progress=progress,
        ),
    )
    if result is None:
        return
    _lead(readable.power_sentences(result))
    left, right = st.columns([3, 2], gap="large")
    with left:
        caption = "How often the 95% interval excludes zero. Bars show the simulation's own error."
        widgets.chart(charts.power_chart(result), "power", caption)
    with right:
        caption = "Over no treatment, at an available decision."
        widgets.chart(charts.gain_chart(result, scenario.outcome), "gain", caption)
    widgets.table(readable.power_table(result), "power", exact=result.rows())


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise SpecError("Give whole numbers of participants, as in 20, 40, 60.") from None


def _repetitions(place: DeltaGenerator, usual: int, key: str) -> int:
    return place.number_input(
        "Repetitions",
        1,
        None,
        usual,
        100,
        key=f"simulate repetitions {key}",
        help="How many trials to simulate. More take longer, and give steadier figures.",
    )


def coverage(scenario: Scenario, seed: int) -> None:
    st.caption(
        "Can the intervals be trusted when the policy adapts? This runs the dashboard's own "
        "estimators on many simulated trials, and counts how often they hold the truth."
    )
    first, second, third = st.columns([6.4, 2.6, 3])
    name = first.segmented_control(
        "Experiment",
        list(_EXPERIMENTS),
        default="two-arm",
        required=True,
        format_func=_EXPERIMENTS.__getitem__,
        key="coverage",
        bind="query-params",
        help="The first three have settings of their own. The trial-like scenarios have people "
        "who differ, drift, carry-over, a pooled policy, and many looks at the data.",
    )
    settings = {}
    if name == "contextual":
        settings["outcome_type"] = second.selectbox(
            "Its outcome", get_args(OutcomeType), format_func=str.capitalize, key="simulate link"
        )
    stream = name in ("two-arm", "contextual")
    repetitions = _repetitions(third, 1000 if stream else 200, name)
    source = scenario if name == _ABOVE else name
    result = outcome_of(
        "Count the coverage",
        (source, settings, seed, repetitions),
        lambda progress: simulation.coverage(
            source,
            repetitions=repetitions,
            seed=seed,
            curve=name == "contextual",
            progress=progress,
            **settings,
        ),
    )
    if result is None:
        return
    lead, *methods = readable.coverage_sentences(result)
    st.markdown("\n".join([f"**{escape(lead)}**\n", *(f"- {escape(line)}" for line in methods)]))
    if name == "two-arm":
        _histograms(result)
    elif name == "contextual":
        _curves(result)
    else:
        caption = "An interval that keeps its promise lies in the grey band, or to its right."
        widgets.chart(charts.coverage_chart(result), "coverage", caption)
    widgets.table(readable.coverage_table(result), "coverage", exact=result.rows())


def _histograms(result: Coverage) -> None:
    titles = {"adaptive": "With adaptive weights", "unweighted": "Without weights"}
    rows = [row for row in result.covered if row.target == "effect"]
    for cell, row in zip(st.columns(2, gap="large"), rows, strict=False):
        with cell:
            st.markdown(f"**{titles[row.method]}**")
            caption = "The estimate's error in standard errors. It should follow the curve."
            widgets.chart(charts.z_histogram(row), f"z-{row.method}", caption)


def _curves(result: Coverage) -> None:
    for target, title in {"effect": "The effect's coefficients", "all": "All coefficients"}.items():
        st.markdown(
            f"**{title}**",
            help="A region is an interval for several coefficients at once. Its radius is that of "
            "a ball with the same volume; smaller is more precise.",
        )
        left, right = st.columns(2, gap="large")
        with left:
            widgets.chart(charts.coverage_curve(result, target), f"coverage-{target}")
        with right:
            widgets.chart(charts.size_curve(result, target), f"size-{target}")
