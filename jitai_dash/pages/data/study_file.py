"""The study file: reading it, amending it, and editing its text."""

from difflib import unified_diff

import streamlit as st

from jitai_dash.core.errors import SpecError
from jitai_dash.core.spec import Spec
from jitai_dash.pages import widgets
from jitai_dash.pages.data import settings, uses
from jitai_dash.pages.data.questions import Questions
from jitai_dash.pages.session import Visit


def show(visit: Visit) -> None:
    stated = visit.study_file()
    st.markdown(
        "The study file says which column plays which role, how the trial was designed, and which "
        "analysis is the primary one. Earlier versions stay in the history."
    )
    widgets.download("Download the study file", stated.to_toml, f"{visit.info.name}.toml")
    if not visit.can_edit:
        st.code(stated.to_toml(), "toml")
        return
    with st.container():
        if not visit.blinded:
            _amend(visit, stated)
    _edit(visit, stated.to_toml())


def _save(visit: Visit, spec: Spec) -> str:
    return uses.save(visit, spec, "The study file is saved.")


def _amend(visit: Visit, stated: Spec) -> None:
    ask = Questions(visit.form("amend"), stated, tuple(visit.study.log.columns))
    with st.expander("Change a setting without typing", icon=":material/tune:"):
        settings.amend(ask, visit.study.spec.columns)
        settings.target(ask)
        ask.form.button("Apply", lambda: _save(visit, ask.spec()))


def _edit(visit: Visit, stored: str) -> None:
    def save() -> str:
        if begun != stored and not overrule:
            raise SpecError("Not saved. Tick “Save over that change”, or start again from it.")
        return _save(visit, Spec.from_toml(draft))

    form = visit.form("study file")
    begun, overrule = form.hold("text", stored), False
    with st.container():
        if begun != stored:
            st.warning("The study file has changed since you opened it. Your draft is kept below.")
            changes = list(unified_diff(begun.splitlines(), stored.splitlines(), n=1, lineterm=""))
            st.code("\n".join(changes[3:]), "diff")
            overrule = st.checkbox("Save over that change", key=form.key(f"over {hash(stored)}"))
            form.button("Start again from the saved file", lambda: "The draft is discarded.")
    with form.fields():
        draft = st.text_area("Study file", begun, "content", key=form.key("text"))
        form.submit("Save", save, type="primary")
