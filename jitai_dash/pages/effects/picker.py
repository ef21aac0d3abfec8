"""The controls of an analysis, which Effects and Reports share."""

from contextlib import suppress
from typing import Any

import streamlit as st
from pydantic import field_validator

from jitai_dash.core.analysis import CHOICES, MAX_DECISIONS_AHEAD, PRIMARY, Analysis
from jitai_dash.core.components import KEYS
from jitai_dash.core.days import has_days
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import DAYS
from jitai_dash.core.labels import term_name
from jitai_dash.core.section import Names, Section
from jitai_dash.core.text import fold
from jitai_dash.inference.resolving import as_asked
from jitai_dash.pages.address import AddressError
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.session import Visit
from jitai_dash.study import Study

_LEADING = ("based_on", "moderators", "outcome", "action")
"""The keys whose values decide what the others are when they go unsaid."""


class PickedKeys(Analysis):
    """An analysis whose `at` is not read yet, so that a slip in it leaves the controls standing."""

    at: Names = ()  # type: ignore[assignment]

    @field_validator("at", mode="before")
    @classmethod
    def _points(cls, points: Any) -> object:
        return [*map(str, points)]


class TypedKeys(Section):
    """The keys that are typed as one text, which `Analysis` then reads from the address."""

    at: str = ""
    actions: str = ""
    probability: str = ""


def pick_analysis(visit: Visit) -> Analysis:
    """Draws the controls of an analysis, and gives what the reader has chosen with them."""
    study, chosen = visit.study, visit.controls(PickedKeys).chosen
    if (name := chosen.get("based_on") or PRIMARY) not in study.spec.planned:
        raise AddressError(f'The plan has no analysis "{name}".', "based_on")
    page = visit.controls(PickedKeys, as_asked(study.spec, Analysis(based_on=name)))
    leading = Analysis.of(**{key: chosen.get(key) for key in _LEADING})
    unsaid = as_asked(study.spec, leading)
    with suppress(JitaiError):  # which the result will say
        unsaid = unsaid.changed(outcome_type=study.analysis(leading).outcome_type)
    rest = visit.controls(PickedKeys, unsaid)
    spelled = {key: str(v) for key, v in unsaid.spelled.items() if key in TypedKeys.model_fields}
    typed = visit.controls(TypedKeys, TypedKeys(**spelled))

    features = named(study, [*study.context, *[DAYS] * has_days(study.log)])
    moderators, controls, level, more = st.columns([3, 3, 1.7, 1.6], vertical_alignment="bottom")
    with moderators:
        about = (
            "What the effect may depend on. Only columns known before the decision are offered; "
            "add more on the Data page."
        )
        page.multiselect(
            "moderators", "Moderators", features, clears=["at"], help=about, select_all=False
        )
    with controls:
        about = (
            "What predicts the outcome, or whether it goes missing. Good controls narrow the "
            "interval, and do not change what is being estimated."
        )
        page.multiselect("controls", "Controls", features, help=about, select_all=False)
    with level:
        page.level()
    with more.popover("More", icon=":material/tune:", width="stretch"):
        left, right = st.columns(2)
        with left:
            _outcome(study, page, rest)
        with right:
            _rows_and_test(study, rest, typed)
        with st.expander("Another randomised component", expanded=bool(unsaid.probability)):
            _component(study, page, rest, typed)
    return Analysis.of(**chosen)


def named(study: Study, features: list[str]) -> dict[str, str]:
    """Features with their labels. Two with one label are told apart by their own names."""
    labels = {name: term_name(study.spec, name) for name in features}
    shared = [*labels.values()]
    return {n: label + f" ({n})" * (shared.count(label) > 1) for n, label in labels.items()}


def _outcome(study: Study, page: Controls[PickedKeys], rest: Controls[PickedKeys]) -> None:
    spec = study.spec
    outcomes = [spec.columns.outcome_name, *spec.columns.secondary_outcomes]
    outcomes += [
        *spec.participants.distal_outcomes,
        *filter(None, (e.outcome for e in spec.planned.values())),
    ]
    about = "Secondary and distal outcomes are named on the Data page."
    page.select("outcome", "Outcome", named(study, outcomes), clears=["outcome_type"], help=about)
    about = "Binary and count outcomes give ratios; continuous ones give differences."
    rest.select("outcome_type", "Outcome type", CHOICES["outcome_type"], help=about)
    about = "Take the outcome this many decisions later, for a delayed effect."
    rest.number("lag", "Lag", 0, MAX_DECISIONS_AHEAD, help=about)
    about = (
        "How many decisions the outcome spans. The effect is then that of treating now, and not "
        "at the rest of them."
    )
    rest.number("span", "Span", 1, MAX_DECISIONS_AHEAD, help=about)
    rest.select(
        "missing",
        "Missing outcomes",
        {"weighted": "Weight for them", "drop": "Drop their rows"},
        help="Dropping them biases the effect if answering depends on the action and the context.",
    )


def _rows_and_test(study: Study, rest: Controls[PickedKeys], typed: Controls[TypedKeys]) -> None:
    about = "A condition on columns that are known before the decision, such as day > 7."
    rest.text("where", "Only the decisions where", placeholder="All", help=about)
    about = "Values of the moderators. Part the points by semicolons, and moderators by commas."
    typed.text("at", "Give the effect at", placeholder="day=1; day=15", help=about)
    rest.select(
        "alternative",
        "Test",
        {
            "two-sided": "Two-sided",
            "greater": "One-sided: above zero",
            "less": "One-sided: below zero",
        },
        help="Choose the side before you see the data. Intervals stay two-sided.",
    )
    rest.select(
        "cluster",
        "Cluster by",
        {"participant": "Participant, for a population", "row": "Row, for these participants only"},
        default="row" if len(study.log.participants) == 1 else "participant",
        help="What counts as independent. By row, the interval says nothing of other people.",
    )
    rest.toggle("show_controls", "Show the controls' coefficients")


def _component(
    study: Study, page: Controls[PickedKeys], rest: Controls[PickedKeys], typed: Controls[TypedKeys]
) -> None:
    own = study.spec.columns.action or "action"
    planned = (n for each in study.spec.planned.values() for n in each.component_columns)
    columns = [*dict.fromkeys([own, *study.log.columns, *planned])]
    about = "The column that holds what was randomised."
    action = page.select("action", "Component", columns, clears=KEYS, help=about)
    if fold(action) == fold(own) and not rest.state.probability:
        return
    typed.text("actions", "Its actions, the reference first", placeholder="0, 1")
    about = "The chance of treatment as a number or a column, or one of those for each action."
    typed.text("probability", "Its probability", placeholder="0.5, or 0.4, 0.3, 0.3", help=about)
    choices = {False: "At every decision"} | {name: name for name in columns}
    rest.select("available", "Its availability", choices, placeholder="The study's")
