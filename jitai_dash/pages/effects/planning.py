"""Changing the plan from the Effects page. Each change is a revision, and so in the audit trail."""

from typing import Any, get_args

import streamlit as st

from jitai_dash.core.analysis import PRIMARY, Analysis, PlannedAnalysis, Standing
from jitai_dash.core.errors import SpecError
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.resolving import as_planned
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views import plan

_RECORDED = "The audit trail will record who did this, and how many outcomes the study held."


def _editable(visit: Visit) -> bool:
    return visit.can_edit and visit.study.revision == visit.info.revision


def _save(visit: Visit, spec: Spec, opened: str | None) -> None:
    visit.store.set_spec(visit.info.name, spec, by=visit.access.holder)
    visit.open("effects", visit.info.name, **({"based_on": opened} if opened else {}))


def _with(spec: Spec, name: str, keys: dict[str, Any]) -> Spec:
    if name != PRIMARY:
        return spec.changed("analyses", **{name: keys})
    return spec.changed("effects", **dict.fromkeys(PlannedAnalysis.model_fields) | keys)


def offer_adding(visit: Visit, result: Effects) -> None:
    """Lets an editor add the analysis on screen to the plan, or put it in another's place."""
    study, analysis = visit.study, result.analysis
    base = analysis.based_on or PRIMARY
    if not _editable(visit) or (result.name and analysis == study.analysis(base)):
        return
    form = visit.form("plan", analysis)

    def add() -> str:
        spec, own = visit.study_file(), name.strip()
        if not own or fold(own) in map(fold, spec.planned):
            raise SpecError("Give the analysis a name that no other in the plan has.")
        keys = as_planned(study.spec, analysis, own) | {"role": role}
        _save(visit, _with(spec, own, keys | ({"title": title} if title.strip() else {})), own)
        return f"Added {own} to the plan."

    def amend() -> str:
        spec = visit.study_file()
        if base not in spec.planned:
            raise SpecError(f'"{base}" is no longer in the plan. Add this one instead.')
        kept = {k: v for k, v in spec.planned[base].stated.items() if k in ("title", "role")}
        _save(visit, _with(spec, base, as_planned(study.spec, analysis, base) | kept), base)
        return f"Changed {base} in the plan."

    with st.popover("Add to the plan", icon=":material/playlist_add:"):
        with form.fields():
            name = st.text_input("Name", placeholder="Such as fading", key=form.key("name"))
            title = st.text_input("The question that it answers", key=form.key("title"))
            about = "Primary and secondary analyses are adjusted for their number."
            role = st.selectbox("Role", get_args(Standing)[::-1], key=form.key("role"), help=about)
            form.submit("Add it", add, type="primary")
        form.button(f"Or let it replace “{escape(plan.title(study.spec, base))}”", amend)
        st.caption(_RECORDED)


def offer_removal(visit: Visit, chosen: Analysis) -> None:
    """Lets an editor take a named analysis out of the plan, even one that cannot be run."""
    name = chosen.based_on or PRIMARY
    if not _editable(visit) or name == PRIMARY:
        return

    def remove() -> str:
        _save(visit, visit.study_file().changed("analyses", **{name: None}), None)
        return f"Removed {name} from the plan."

    with st.popover("Remove from the plan", icon=":material/playlist_remove:", type="tertiary"):
        st.caption(_RECORDED)
        title = escape(plan.title(visit.study.spec, name))
        visit.form("unplan", name).button(f"Remove “{title}”", remove)


def offer_multiplicity(visit: Visit) -> None:
    if not _editable(visit):
        return
    other = "none" if visit.study.spec.plan.multiplicity == "holm" else "holm"
    label = "Stop adjusting p-values" if other == "none" else "Adjust p-values by Holm's method"

    def change() -> str:
        _save(visit, visit.study_file().changed("plan", multiplicity=other), None)
        return "Changed how the plan's p-values are adjusted."

    with st.popover("Change the plan", icon=":material/edit:", type="tertiary"):
        st.markdown("To add or change an analysis, open one, set its controls, and add it.")
        visit.form("multiplicity", other).button(label, change)
        st.caption(_RECORDED)
