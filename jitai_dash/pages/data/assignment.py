"""Roles in a study that has rows: its outcome, availability, controls, and rule for rows."""

import streamlit as st

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import HISTORY, after_decision
from jitai_dash.core.labels import column_name
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names
from jitai_dash.derive.preview import engine, names_in, preview_rule
from jitai_dash.derive.recipes import in_words
from jitai_dash.ingest.roles import role_columns
from jitai_dash.pages import widgets
from jitai_dash.pages.data import plan, roles, settings, uses
from jitai_dash.pages.data.pickers import Pickers, kind_of
from jitai_dash.pages.data.questions import Questions
from jitai_dash.pages.data.remedies import in_the_pages_words
from jitai_dash.pages.session import Visit
from jitai_dash.views import derived as views

_OWN_COLUMN = ("participant", "decision", "time", "action", "probability", "policy", "delivered")


def show(visit: Visit) -> None:
    with st.container(border=True):
        _roles(visit)
    with st.container(border=True), widgets.panel(), in_the_pages_words():
        _rule(visit)


def _lying(log: Log, *where: str) -> Names:
    """The columns that lie there. Only a role says so of a logged one."""

    def lies(name: str) -> str:
        try:
            if name in engine(log).names:
                return engine(log).timing(name).lies
        except JitaiError:  # which its preview says
            return ""
        return "after" if after_decision(log.spec, name) else "unknown"

    return tuple(name for name in names_in(log) if lies(name) in where)


def _roles(visit: Visit) -> None:
    def save() -> str:
        ask.stated = visit.study_file()
        with in_the_pages_words():
            return uses.save(visit, uses.without_placeholders(ask.spec()), "The roles are saved.")

    log = visit.study.log
    spec, ask = log.spec, Questions(visit.form("roles"), visit.study_file())
    named, columns = spec.columns, ask.answers["columns"]
    taken = (*role_columns(named, _OWN_COLUMN), *spec.participants.distal_outcomes)
    later = tuple(n for n in _lying(log, "after", "unknown") if n not in (*taken, named.day))
    earlier = tuple(n for n in _lying(log, "before", "unknown") if n not in taken)
    ask.row(3)
    with ask.place():
        columns["outcome"] = ask.column(*settings.ROLES["outcome"][:2], named.outcome, first=later)
        label, about, none = settings.ROLES["available"]
        columns["available"] = ask.column(label, about, named.available, none, earlier)
    roles.outcome(ask, spec.design.outcome_type, spec.design.better)
    others = [n for n in (*later, *named.secondary_outcomes) if n != columns["outcome"]]
    columns["secondary_outcomes"] = roles.secondary(ask, others, named.secondary_outcomes)
    unsure = (n for n in _lying(log, "unknown") if n not in (*taken, columns["available"]))
    columns["context"] = context = plan.context(ask, [*unsure], named.context or ())
    known = [*context, *visit.study.context, *HISTORY]
    ask.answers["effects"] = plan.features(
        ask, known, spec.effects, format_func=lambda n: column_name(spec, n) if n in HISTORY else n
    )
    st.caption("Reports list each change to the primary analysis, with its date.")
    ask.form.button("Save the roles", save, type="primary", icon=":material/check:")


def _rule(visit: Visit) -> None:
    def save(formula: str | None) -> str:
        with in_the_pages_words():
            spec = visit.study_file().changed("rows", keep=formula)
            return uses.save(
                visit, spec, f"The rule for rows is {'saved' if formula else 'removed'}."
            )

    log = visit.study.log
    stated = log.spec.rows.keep
    form = visit.form("keep", stated)
    st.markdown("**Rule for rows**")
    now = f"Now: {in_words(stated).replace('yes where', 'keep a row where', 1)}." if stated else ""
    st.caption(
        widgets.escape(
            "Analyses use only the rows that it keeps, such as those after a run-in day. It may "
            f"read only what was known before the decision. {now}"
        )
    )
    first = kind_of(stated) not in ("rule", None)
    typed = st.toggle("Type a formula", first, key=form.key("typed"))
    draft = Pickers(form, log, stated, _lying(log, "after"), keeping=True).draw(
        "formula" if typed else "rule"
    )
    formula = str(draft.definition) if draft else None
    with st.container(), widgets.panel(), in_the_pages_words():
        if formula:
            widgets.draw(views.rule(preview_rule(log, formula)))
    with st.container(horizontal=True):
        more = {
            "type": "primary",
            "icon": ":material/check:",
            "disabled": formula in (None, stated),
        }
        form.button("Save the rule", lambda: save(formula), **more)
        if stated:
            form.button("Remove the rule", lambda: save(None), icon=":material/delete:")
