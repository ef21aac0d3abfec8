"""Derived columns: the list of them, and building, previewing, changing or removing one."""

import re

import streamlit as st

from jitai_dash.core.definitions import PARTICIPANTS, Window
from jitai_dash.core.errors import JitaiError, SpecError
from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.derive.preview import ColumnPreview, engine, preview_column, users_of
from jitai_dash.derive.recipes import UNDEFINED, in_words
from jitai_dash.pages import widgets
from jitai_dash.pages.data import labels, uses
from jitai_dash.pages.data.pickers import KINDS, Draft, Pickers, kind_of
from jitai_dash.pages.data.remedies import in_the_pages_words
from jitai_dash.pages.data.state import DataState
from jitai_dash.pages.forms import Form
from jitai_dash.pages.session import Visit
from jitai_dash.views import derived as views

_USES = {
    "": "Nothing yet",
    "outcome": "The outcome",
    "secondary_outcomes": "A secondary outcome",
    "available": "The availability",
    "controls": "A control in the primary analysis",
}


def show(visit: Visit) -> None:
    log, page = visit.study.log, visit.controls(DataState)
    defined = log.spec.derive
    st.markdown("A derived column is worked out from others, and follows every new row.")
    with st.container():
        if defined:
            rows = [{k: widgets.escape(v) for k, v in _row(log, name).items()} for name in defined]
            st.table(rows, border="horizontal")
    options = {"": "A new column"} if visit.can_edit else {}
    options |= {name: uses.labelled(log.spec, name) for name in defined}
    if not options:
        st.caption("This study derives no column.")
        return
    name = page.select("column", "Add or change" if visit.can_edit else "Look at", options)
    form = visit.form("derive", name)
    with st.container(border=True), widgets.panel(), in_the_pages_words():
        if visit.can_edit:
            _build(visit, form, name)
        else:
            widgets.draw(views.preview(_previewed(form, log, name, defined[name])))
    if name and visit.can_edit:
        form.button("Remove this column", lambda: _remove(visit, name), icon=":material/delete:")


def _row(log: Log, name: str) -> dict[str, str]:
    definition = log.spec.derive[name]
    try:
        lies = "" if definition == UNDEFINED else engine(log).timing(name).lies
    except JitaiError:  # which its preview says
        lies = ""
    return {
        "Column": name,
        "Definition": in_words(definition),
        "Known": {"unknown": "unsure"}.get(lies, lies),
        "Used as": ", ".join(uses.uses_of(log.spec, name)),
    }


def _previewed(form: Form, log: Log, name: str, definition: str | Window) -> ColumnPreview:
    """Typing a label reruns the page, and must not work the column out again."""
    last, asked = form.hold("preview", dict[object, ColumnPreview]()), (log, name, definition)
    if asked not in last:
        last.clear()
        with st.spinner("Working it out…"):
            last[asked] = preview_column(log, name, definition)
    return last[asked]


def _build(visit: Visit, form: Form, name: str) -> None:
    log = visit.study.log
    stated = form.hold("definition", log.spec.derive.get(name))
    first = kind_of(stated)
    kinds = [
        k for k in KINDS if k != "participant" or k == first or PARTICIPANTS in engine(log).tables
    ]
    kind = st.radio(
        "Kind of column",
        kinds,
        kinds.index(first) if first else None,
        lambda kind: KINDS[kind][0],
        form.key("kind"),
        horizontal=True,
        captions=[KINDS[kind][1] for kind in kinds],
    )
    if kind is None:
        st.caption("You will see what it gives before anything is saved.")
        return
    barred = (name, *users_of(log.spec, name)) if name else ()
    with st.container():
        if (draft := Pickers(form, log, stated, barred).draw(kind)) is None:
            return
        own = name or _name(form, log, draft)
    with st.container(border=True):
        found = _previewed(form, log, own, draft.definition)
        widgets.draw(views.preview(found))
        if found.lies == "unknown":
            st.caption("If it was known, list it under “Roles”, and it can then be a control.")
    _offer_to_save(visit, form, draft, found)


def _name(form: Form, log: Log, draft: Draft) -> str:
    taken, free = set(map(fold, log.columns)), re.sub(r"\W+", "_", draft.name.replace("-", "minus"))
    while fold(free) in taken:
        free += "_2"
    about = "What formulas and exports call it. Readers see its label."
    typed = st.text_input("Name", key=form.key("name"), placeholder=free, help=about)
    name = " ".join(typed.split()) or free
    if fold(name) in {*taken, "day", "decision", "time"}:
        raise SpecError(f'The study has a column "{name}" already. Choose another name.')
    if name.startswith("@") or ":" in name:
        raise SpecError("A name cannot start with @ or hold a colon. Its label can.")
    return name


def _offer_to_save(visit: Visit, form: Form, draft: Draft, found: ColumnPreview) -> None:
    def save() -> str:
        spec = visit.study_file()
        if spec.derive.get(name) != form.hold("definition", None):
            raise SpecError(f'Someone has changed "{name}" since you opened it. Reload the page.')
        spec = uses.with_label(spec.changed("derive", **{name: draft.definition}), name, *label)
        with in_the_pages_words():
            said = f'Saved "{name}"' + f", as {_USES[use].lower()}" * bool(use)
            return uses.save(visit, _used(spec, name, use), f"{said}.")

    name, spec = found.column, visit.study.spec
    first, began = spec.label(name), form.hold("definition", None)
    if draft.definition != began and kind_of(draft.definition) != "formula":
        first = first.model_copy(update={"log": draft.logarithm})
    label = labels.fields(form, first, draft.label if kind_of(began) is None else "")
    with st.container():
        worded = [each for each in (name, *users_of(spec, name)) if spec.label(each).name]
        if worded and kind_of(began) and in_words(draft.definition) != in_words(began or ""):
            st.caption(
                widgets.escape(f"Check that the labels of these still fit: {', '.join(worded)}.")
            )
    offered = {
        "outcome": found.lies != "before" and found.kind != "text",
        "secondary_outcomes": found.lies != "before" and found.kind != "text",
        "available": found.lies != "after" and found.kind == "yes_no",
        "controls": found.lies == "before",
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        use = ""
        if not uses.uses_of(spec, name):
            options = [each for each in _USES if offered.get(each, True)]
            key = form.key(f"use {options}")
            use = st.selectbox("Use it as", options, format_func=_USES.__getitem__, key=key)
        form.button("Save the column", save, type="primary", icon=":material/check:")


def _used(spec: Spec, name: str, use: str) -> Spec:
    if use == "controls":
        return spec.changed("effects", controls=[*spec.effects.controls, name])
    if use == "secondary_outcomes":
        return spec.changed("columns", secondary_outcomes=[*spec.columns.secondary_outcomes, name])
    return uses.without_placeholders(spec.changed("columns", **{use: name})) if use else spec


def _remove(visit: Visit, name: str) -> str:
    spec = visit.study_file()
    if used := uses.uses_of(spec, name):
        raise SpecError(f'"{name}" is {" and ".join(used)}. Change that first.')
    if users := users_of(spec, name):
        raise SpecError(f'"{users[0]}" is worked out from "{name}". Change or remove that first.')
    spec = uses.with_label(spec.changed("derive", **{name: None}), name, "", "", False)
    if context := spec.columns.context:
        spec = spec.changed("columns", context=[n for n in context if fold(n) != fold(name)])
    with in_the_pages_words():
        said = uses.save(visit, spec, f'Removed "{name}". History can undo that.')
    visit.open("data", tab="derived")
    return said
