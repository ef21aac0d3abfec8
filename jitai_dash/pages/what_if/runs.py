"""The What if page's saved runs, and its export."""

import json

import streamlit as st

from jitai_dash.api import runs
from jitai_dash.core.errors import SpecError
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.session import Visit
from jitai_dash.pages.what_if.state import Changes, WhatIfState, address_of, one_learner
from jitai_dash.views.pseudonyms import Pseudonyms
from jitai_dash.views.what_if import run_description, runs_view


def show(visit: Visit, controls: Controls[WhatIfState], changes: Changes) -> None:
    with st.container(border=True), widgets.panel():
        st.markdown("**Export this policy**")
        live = "PosteriorSampler" if controls.state.kind == "posterior" else "ActorCritic"
        st.caption(f"With its features and scale, for `{live}.from_policy` to start from.")
        if (own := one_learner(visit.study, controls, changes)) is not None:
            _export(visit, own)
    if controls.state.kind == "posterior":
        with st.container(border=True), widgets.panel():
            _export_prior(visit, changes)
    with st.container(border=True):
        _save(visit, changes)
    saved = runs.SavedRuns.of(visit.documents(runs.KIND))
    with st.container():
        widgets.draw(runs_view(saved, spec=visit.study.spec))
    if saved.runs:
        with st.container(border=True), widgets.panel():
            _open(visit, controls, saved)
    if visit.can_edit and saved.runs:
        _delete(visit, [run.name for run in saved.runs])


def _save(visit: Visit, changes: Changes) -> None:
    st.markdown("**Save this run**")
    if not visit.can_edit:
        st.caption("Only an editor can save a run. This page's address holds its settings.")
        return

    def save() -> str:
        runs.save_run(visit.store, visit.study, name, **changes)
        return f'Saved the run as "{name}", at revision {visit.study.revision:,}.'

    st.caption("Keeps its settings, its results and the data's revision, to compare later.")
    form = visit.form("save run")
    with form.fields(), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the run", max_chars=100, key=form.key("name")).strip()
        form.submit("Save", save, type="primary")


def _export(visit: Visit, changes: Changes) -> None:
    """The file's name has a pseudonym, as a browser keeps the names of its downloads."""
    policy = visit.study.export_policy(**changes)
    whose = "pooled"
    if who := policy["source"].get("participant"):
        whose = Pseudonyms(visit.study)(who)
        st.markdown(widgets.escape(f"The file holds the policy of {who}, and names them."))
    name = f"policy-{whose}-revision-{visit.study.revision}.json"
    widgets.download(
        "Policy as JSON", lambda: json.dumps(policy, indent=2), name, key=f"policy {whose}"
    )


def _export_prior(visit: Visit, changes: Changes) -> None:
    st.markdown("**Use it as the next trial's prior**")
    st.caption(
        "The means and SDs of one posterior, pooled over the chosen participants, as a part of a "
        "study file. Widen the SDs if the next trial's people or setting may differ."
    )
    pooled: Changes = changes | {"pooling": "study"}
    text = runs.prior_text(visit.study, **pooled)
    widgets.download("Prior as TOML", lambda: text, f"prior-revision-{visit.study.revision}.toml")


def _open(visit: Visit, controls: Controls[WhatIfState], saved: runs.SavedRuns) -> None:
    st.markdown("**Open a saved run**")
    st.caption("The page then has its settings and its revision, and can export it.")
    names = [run.name for run in saved.runs]
    if name := controls.select("run", "Saved run", names, placeholder="Choose one", width=320):
        run = saved.named(name)
        widgets.draw(run_description(run, visit.study.spec))
        study = visit.study_at(run.revision)
        if isinstance(run.settings.scale, dict) and run.settings.scale != study.spec.learner.scale:
            raise SpecError(
                "This run has a fixed scale of its own. Open it in Python or by command."
            )
        state = address_of(run.settings, study) | {"revision": run.revision, "view": "save"}
        visit.link("what_if", f"Open {widgets.escape(name)}", ":material/open_in_new:", **state)


def _delete(visit: Visit, names: list[str]) -> None:
    def delete() -> str:
        if name is None:
            raise SpecError("Choose the run to delete.")
        runs.delete_run(visit.store, visit.study.name, name)
        return f'Deleted the run "{name}".'

    form = visit.form("delete run")
    with form.fields(), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Delete a run", names, None, key=form.key("name"), width=300)
        form.submit("Delete", delete, icon=":material/delete:")
