"""The Data page's records: the account of rows, the history, and exclusions."""

import time

import streamlit as st

from jitai_dash.core.text import counted
from jitai_dash.pages import participants_exclusions as exclusions
from jitai_dash.pages import widgets
from jitai_dash.pages.session import Visit
from jitai_dash.views.effects import flow_rows

_DONE = "data done"
_NEWS_SECONDS = 30
"""New rows can redraw the page at any moment, so a message must outlast a single run."""


def done(visit: Visit, message: str, study: str | None = None) -> None:
    """Redraws the page from the changed study, with a word on what happened."""
    visit.go("data", study, **{_DONE: (message, time.monotonic() + _NEWS_SECONDS)})


def show_news(visit: Visit) -> None:
    message, until = st.session_state.get(_DONE, ("", 0))
    with st.container(horizontal=True, vertical_alignment="center"):
        if time.monotonic() < until:
            st.success(widgets.escape(message), icon=":material/check_circle:")
            visit.link("overview", "Overview", ":material/arrow_forward:")


def show_rows(visit: Visit) -> None:
    study = visit.study
    account = study.account()
    st.markdown(
        f"The log has {counted(account.rows, 'row')} from "
        f"{counted(len(study.log.participants), 'participant')}. The primary analysis uses "
        f"{len(account.used):,}."
    )
    widgets.table(
        flow_rows(len(account.used), account.excluded),
        "rows",
        "Every row is stored. One that is left out counts under the first reason that applies.",
        column_config={"Count": st.column_config.NumberColumn(format="localized")},
    )
    if waiting := study.snapshot.waiting_outcomes:
        st.info(f"Outcomes that are waiting for their decision to arrive: {waiting:,}.")


def show_history(visit: Visit) -> None:
    changes = visit.changes()[::-1]
    st.markdown("Every change makes a revision, and nothing is overwritten.")
    rows = [
        {
            "Revision": change.revision,
            "When (UTC)": f"{change.made:%Y-%m-%d %H:%M}",
            "What happened": change.summary + " (undone)" * change.undone,
        }
        for change in changes
    ]
    earlier = "For earlier revisions, use the commands history and undo."
    widgets.table(rows, "history", earlier if changes[-1].revision > 1 else "")
    undoable = {change.revision: change.summary for change in changes if change.undoable}
    if visit.can_edit and undoable:
        _offer_undo(visit, undoable)


def _offer_undo(visit: Visit, summaries: dict[int, str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        revision = st.selectbox(
            "Undo a change",
            list(summaries),
            None,
            lambda revision: f"Revision {revision}: {summaries[revision]}",
            key="data undo",
            help="This makes a new revision, so it can itself be undone.",
        )
        pressed = st.button("Undo", icon=":material/undo:", disabled=revision is None)
    if pressed and revision is not None:
        visit.store.undo(visit.info.name, revision)
        done(visit, f"Revision {revision} is undone.")


def show_exclusions(visit: Visit) -> None:
    study = visit.study
    st.markdown(
        "Excluded rows stay in the store. Every result and report leaves them out, and counts them."
    )
    if rows := [
        {"Participant": each.participant, "Excluded": exclusions.span(each), "Reason": each.reason}
        for each in study.snapshot.exclusions
    ]:
        widgets.table(rows, "exclusions")
    else:
        st.caption("Nobody is excluded.")
    if not visit.can_edit:
        return
    label = "Exclude a participant, or include them again"
    if participant := st.selectbox(label, study.log.participants, None, key="data excluded"):
        exclusions.show_exclusions(visit, participant)
        exclusions.offer_exclusion(visit, participant)
