"""Effects: does it work, for whom and when, and how sure are we?"""

import streamlit as st

from jitai_dash.core.analysis import CHOICES, Analysis
from jitai_dash.core.days import has_days
from jitai_dash.core.features import DAYS
from jitai_dash.core.labels import feature_name
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.effects import tabs
from jitai_dash.pages.health import show_urgent
from jitai_dash.pages.session import Visit
from jitai_dash.study import Study
from jitai_dash.views import effects


def show(visit: Visit) -> None:
    study = visit.study
    st.title("Effects")
    show_urgent(visit, "effects")
    chosen = pick_analysis(visit)
    with widgets.panel():
        result = study.effects(chosen)
        st.badge(
            effects.standing(result),
            icon=":material/verified:" if result.primary else ":material/explore:",
            color="green" if result.primary else "orange",
            help="The primary analysis is the one in the study file. Any other is exploratory: "
            "with enough tries, something will look significant by chance.",
        )
        widgets.draw([*effects.headline(result), *effects.estimates(result)])
        visit.link("reports", "Export this analysis", ":material/description:", **chosen.stated)
        tabs.show(visit, result)


def pick_analysis(visit: Visit) -> Analysis:
    """Draws the controls of an analysis, and gives what the reader has chosen with them."""
    study, planned = visit.study, visit.study.spec.effects
    page = visit.controls(Analysis, base=planned)
    offered = [*study.context, *[DAYS] * has_days(study.log)]
    features = {name: feature_name(name) for name in offered}
    moderators, controls, level, more = st.columns([3, 3, 1.7, 1.6], vertical_alignment="bottom")
    with moderators:
        about = (
            "What the effect may depend on. Only columns known before the decision are offered; "
            "add more on the Data page."
        )
        page.multiselect("moderators", "Moderators", features, help=about)
    with controls:
        about = (
            "What predicts the outcome, or whether it goes missing. Good controls narrow the "
            "interval, and do not change what is being estimated."
        )
        page.multiselect("controls", "Controls", features, help=about)
    with level:
        page.level()
    with more.popover("More", icon=":material/tune:", width="stretch"):
        _pick_more(visit, page, study)
    return Analysis.of(**page.chosen)


def _pick_more(visit: Visit, page: Controls[Analysis], study: Study) -> None:
    roles, about = study.spec.columns, "Secondary outcomes are named on the Data page."
    named = [study.analysis().outcome, roles.outcome_name, *roles.secondary_outcomes]
    page.select("outcome", "Outcome", [*dict.fromkeys(named)], clears=["outcome_type"], help=about)
    # The type that goes unsaid depends on the outcome.
    typed = visit.controls(
        Analysis, study.analysis(Analysis.of(outcome=page.chosen.get("outcome")))
    )
    about = "Binary and count outcomes give ratios; continuous ones give differences."
    typed.select("outcome_type", "Outcome type", CHOICES["outcome_type"], help=about)
    page.select(
        "missing",
        "Missing outcomes",
        {"weighted": "Weight for them", "drop": "Drop their rows"},
        help="Dropping them biases the effect if answering depends on the action and the context.",
    )
    page.select(
        "cluster",
        "Cluster by",
        {"participant": "Participant, for a population", "row": "Row, for these participants only"},
        default="row" if len(study.log.participants) == 1 else "participant",
        help="What counts as independent. By row, the interval says nothing of other people.",
    )
