"""Effects: does it work, for whom and when, and how sure are we?"""

import streamlit as st

from jitai_dash.core.analysis import PRIMARY, Analysis, AnalysisKeys
from jitai_dash.inference.effects import Effects
from jitai_dash.pages import widgets
from jitai_dash.pages.effects import planning, tabs
from jitai_dash.pages.effects.picker import PickedKeys, pick_analysis
from jitai_dash.pages.health import show_urgent
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views import effects, plan

__all__ = ["pick_analysis", "show"]

_MOST_LINKS = 20


def show(visit: Visit) -> None:
    st.title("Effects")
    show_urgent(visit, "effects")
    page, spec = visit.controls(PickedKeys), visit.study.spec
    if spec.analyses:
        explored = page.chosen.keys() - {"based_on"} or visit.controls(tabs.Exploration).chosen
        names = {"": "The whole plan"} | {name: plan.title(spec, name) for name in spec.planned}
        opened = page.select(
            "based_on",
            "Analysis",
            names,
            default=PRIMARY if explored and not page.state.based_on else "",
            clears=[*AnalysisKeys.model_fields, *tabs.Exploration.model_fields],
        )
        if not opened:
            _plan(visit)
            return
    chosen = pick_analysis(visit)
    with widgets.panel():
        _analysis(visit, chosen, visit.study.effects(chosen))
    planning.offer_removal(visit, chosen)


def _plan(visit: Visit) -> None:
    with st.spinner("Running the plan"):
        result = visit.study.plan()
    widgets.draw(plan.summary(result))
    first, rest = result.analyses[:_MOST_LINKS], result.analyses[_MOST_LINKS:]

    def links(names: list[str]) -> None:
        with st.container(horizontal=True, gap="xsmall"):
            for name in names:
                title = escape(plan.title(result.spec, name))
                visit.link("effects", title, ":material/arrow_forward:", based_on=name)

    links([each.name for each in first])
    if rest:
        with st.expander(f"{len(rest):,} more"):
            links([each.name for each in rest])
    widgets.draw([*plan.forests(result), plan.table(result)])
    if result.amendments:
        st.subheader("Audit trail", anchor=False)
        widgets.draw(plan.audit(result))
    planning.offer_multiplicity(visit)


def _analysis(visit: Visit, chosen: Analysis, result: Effects) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        planned = result.role != "exploratory"
        st.badge(
            effects.standing(result) + ", not in the plan" * (result.name is None),
            icon=":material/verified:" if planned else ":material/explore:",
            color="green" if planned else "orange",
            help="The planned analyses are those in the study file. Any other is exploratory: "
            "with enough tries, something will look significant by chance.",
        )
        planning.offer_adding(visit, result)
    standing = plan.standing_in(visit.study, result.name) if result.name else ()
    widgets.draw([*effects.headline(result), *standing, *effects.estimates(result)])
    visit.link("reports", "Export this analysis", ":material/description:", **chosen.spelled)
    tabs.Tabs(visit, chosen, result).show()
