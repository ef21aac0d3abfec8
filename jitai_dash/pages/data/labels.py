"""Labels: what sentences, tables and axes call each column and each action."""

import streamlit as st

from jitai_dash.core.definitions import Label
from jitai_dash.core.errors import SpecError
from jitai_dash.core.labels import action_name
from jitai_dash.derive.preview import names_in
from jitai_dash.pages import widgets
from jitai_dash.pages.data import uses
from jitai_dash.pages.data.state import DataState
from jitai_dash.pages.forms import Form
from jitai_dash.pages.session import Visit


def show(visit: Visit) -> None:
    spec = visit.study.spec
    st.markdown("Every sentence, table and chart uses these words. They change no number.")
    rows = [
        {"Column": column, "Label": each.name, "Unit": each.unit, "Is a logarithm": each.log}
        for column, each in ((column, spec.label(column)) for column in spec.labels)
    ]
    with st.container():
        if rows:
            widgets.table(rows, "labels")
    if visit.can_edit:
        with st.container(border=True):
            _column(visit)
        with st.container(border=True):
            _actions(visit)


def fields(form: Form, first: Label, otherwise: str = "") -> tuple[str, str, bool]:
    """A column's label, its unit, and whether it is a logarithm. A blank label is `otherwise`."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Label",
            first.name or "",
            key=form.key("label"),
            placeholder=otherwise or "As in a sentence",
            help="Such as “steps in the next 30 minutes”.",
        )
        unit = st.text_input("Unit", first.unit or "", key=form.key("unit"), width=110)
        about = "A natural one. An effect on it is then also said as a percentage."
        log = st.checkbox("Is a logarithm", first.log, key=form.key(f"log {first.log}"), help=about)
    return name.strip() or otherwise, unit.strip(), log


def _column(visit: Visit) -> None:
    def save() -> str:
        spec = uses.with_label(visit.study_file(), column, *label)
        return uses.save(visit, spec, f'Saved the label of "{column}".')

    log = visit.study.log
    names = [*dict.fromkeys([log.spec.columns.outcome_name, *names_in(log), *log.spec.labels])]
    column = visit.controls(DataState).select("column", "Column", names)
    form = visit.form("label", column)
    with form.fields():
        label = fields(form, form.hold("label", log.spec.label(column)))
        form.submit("Save the label", save)


def _actions(visit: Visit) -> None:
    def save() -> str:
        if any(typed) and len(set(typed) - {""}) < len(typed):
            raise SpecError("Give each action a label of its own, or leave them all blank.")
        spec = visit.study_file().changed("design", action_labels=typed if any(typed) else None)
        return uses.save(visit, spec, "Saved the actions' labels.")

    design = visit.study.spec.design
    form, plain = (
        visit.form("actions", design.actions),
        design.model_copy(update={"action_labels": ()}),
    )
    stated = form.hold("labels", design.action_labels or ("",) * len(design.actions))
    with form.fields():
        with st.container(horizontal=True):
            typed = [
                st.text_input(
                    widgets.escape(f"Label for {action_name(plain, action)}"),
                    first,
                    key=form.key(f"action {action}"),
                    placeholder="Such as “a suggestion”" if place else "Such as “no suggestion”",
                ).strip()
                for place, (action, first) in enumerate(zip(design.actions, stated, strict=True))
            ]
        form.submit("Save the actions' labels", save)
