"""One finding: what was seen, its evidence, its notes, and what can be done about it."""

from collections.abc import Sequence

import streamlit as st

from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.findings import Finding
from jitai_dash.core.snapshot import NoteStatus
from jitai_dash.core.text import counted
from jitai_dash.pages import widgets
from jitai_dash.pages.exclusions import offer_exclusion
from jitai_dash.pages.health.badges import ICONS, badges
from jitai_dash.pages.health.evidence import show_evidence
from jitai_dash.pages.health.notes import note_form
from jitai_dash.pages.session import Visit
from jitai_dash.pages.status import offer_status
from jitai_dash.pages.widgets import escape
from jitai_dash.views.findings import extent, subject, whose

_MOST_AT_ONCE = 100


def show_finding(visit: Visit, finding: Finding, group: Sequence[Finding]) -> None:
    # All that new rows can add or remove is in one container, so the forms below stay in place.
    with st.container():
        st.markdown(f"{badges(finding)} &nbsp;**{finding.title}** · {escape(subject(finding))}")
        st.markdown(escape(f"{finding.message} {extent(finding)}"))
        with widgets.panel():
            show_evidence(visit.study, finding)
        st.markdown(f"**What to do.** {finding.advice}")
        for note in finding.notes:
            when = f"{note.status.capitalize()} on {calendar_day(note.written)}"
            when += f" by {escape(note.by)}" * bool(note.by)
            st.markdown(f"{ICONS[note.status]} **{when}:** {escape(note.text)}")
        if finding.status == "reopened":
            st.caption("There has been new evidence since the last note.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if visit.can_edit:
            _offer_note(visit, finding, group)
        if (who := finding.participant) is not None:
            offer_status(visit, visit.study.participation(), who)
            offer_exclusion(visit, who, finding)
            state = {"view": "person", "participant": who}
            visit.link("participants", "Open participant", ":material/person:", **state)


def _offer_note(visit: Visit, finding: Finding, group: Sequence[Finding]) -> None:
    form = visit.form("note", finding.key)
    alike = [each for each in group if each.is_open or each is finding]
    buttons: dict[str, NoteStatus] = {"Acknowledge": "acknowledged", "Resolve": "resolved"}
    with note_form(visit, form, "Add a note", whose([finding]), buttons) as draft:
        st.caption(
            "An acknowledged finding has been seen, and still stands beside the results. A "
            "resolved one has been dealt with. Either reopens only on new evidence."
        )
        chosen = [finding]
        if 1 < len(alike := form.hold("alike", alike)) <= _MOST_AT_ONCE:
            label = f"For all {len(alike)} findings, of {escape(whose(alike))}"
            if st.checkbox(label, key=form.key("all")):
                offered = {each.key for each in alike}
                chosen = [each for each in group if each.key in offered]
        draft.subjects = [(each.code, each.participant, each.evidence) for each in chosen]
        draft.about, draft.done = whose(chosen), counted(len(chosen), "finding") + " {status},"
