"""The study's records: the account of rows, the history, and exclusions."""

import streamlit as st

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.snapshot import Change
from jitai_dash.core.text import counted
from jitai_dash.pages import exclusions, widgets
from jitai_dash.pages.data.state import DataState
from jitai_dash.pages.session import Visit
from jitai_dash.views.effects import flow_rows
from jitai_dash.views.participants import span

_CHANGES_LISTED = 1000


def show_rows(visit: Visit) -> None:
    study = visit.study
    account = study.account()
    st.markdown(
        f"The log has {counted(account.rows, 'row')} from "
        f"{counted(len(study.log.participants), 'participant')}. The primary analysis uses "
        f"{len(account.used):,}."
    )
    about = "Every row is stored. One that is left out counts under the first reason that applies."
    widgets.table(flow_rows(len(account.used), account.excluded), "rows", about)
    if waiting := study.snapshot.waiting_outcomes:
        st.info(f"Outcomes that are waiting for their decision to arrive: {waiting:,}.")


def show_history(visit: Visit) -> None:
    st.markdown("Every change makes a revision, and nothing is overwritten.")
    page, changes = visit.controls(DataState), list(visit.changes())
    if visit.can_edit and changes[0].revision > 1:  # posts must not push a load out of reach
        changes = visit.store.history(visit.info.name)
    with st.container():
        if any(each.kind == "feed" for each in changes) or page.state.posts:
            page.toggle("posts", "List the feed's posts too")
    changes = [each for each in changes[::-1] if page.state.posts or each.kind != "feed"]
    rows = [
        {
            "Revision": change.revision,
            "When (UTC)": f"{change.made:%Y-%m-%d %H:%M}",
            "Who": change.by,
            "What happened": change.summary + " (undone)" * change.undone,
        }
        for change in changes[:_CHANGES_LISTED]
    ]
    widgets.table(rows, "history")
    if visit.can_edit:
        _offer_undo(visit, {c.revision: c for c in changes[:_CHANGES_LISTED] if c.undoable})


def _offer_undo(visit: Visit, undoable: dict[int, Change]) -> None:
    def undo() -> str:
        if revision is None:
            raise JitaiError("Choose the change to undo.")
        made = visit.store.undo(visit.info.name, revision, by=visit.access.holder)
        return f"{visit.store.history(visit.info.name)[made - 1].summary}."

    form = visit.form("undo")
    with form.fields():
        revision = st.selectbox(
            "Undo a change",
            undoable,
            None,
            lambda revision: f"Revision {revision}: {undoable[revision].summary}",
            key=form.key("revision"),
            help="This makes a new revision, so it can itself be undone.",
        )
        form.submit("Undo", undo, icon=":material/undo:")


def show_exclusions(visit: Visit) -> None:
    study, page = visit.study, visit.controls(DataState)
    st.markdown(
        "Excluded rows stay in the store. Every result and report leaves them out, and counts them."
    )
    if rows := [
        {"Participant": each.participant, "Excluded": span(each), "Reason": each.reason}
        for each in study.snapshot.exclusions
    ]:
        widgets.table(rows, "exclusions")
    else:
        st.caption("Nobody is excluded.")
    label, ids = "Exclude a participant, or include them again", study.log.participants
    if visit.can_edit and (who := page.select("participant", label, ids, placeholder="Choose")):
        exclusions.show_exclusions(visit, who)
        exclusions.offer_exclusion(visit, who)
