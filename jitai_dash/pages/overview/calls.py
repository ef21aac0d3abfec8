"""The work list: who needs a call today, with a note and a status one click away."""

import streamlit as st

from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.section import Section
from jitai_dash.core.snapshot import NoteStatus
from jitai_dash.core.tables import to_csv
from jitai_dash.monitoring.work_list import BLIND, Call, WorkList
from jitai_dash.pages import widgets
from jitai_dash.pages.health.notes import note_form
from jitai_dash.pages.session import Visit
from jitai_dash.pages.status import offer_status
from jitai_dash.pages.widgets import escape
from jitai_dash.views import status as views

_AT_ONCE = 5
_ABOUT = (
    "Those who have fallen silent, have not begun, have been paused for two weeks with no end "
    "date, or have had trouble in the last week with their outcomes, availability, sensors or "
    "dose. Nobody is listed for that while they are paused, or once they have left."
)


class CallsState(Section):
    calls: int | None = None
    """The place in the list of the first person shown."""


def show_calls(visit: Visit, work: WorkList) -> None:
    """Nobody moves or leaves while the page is open, so no click can land on another person."""
    listing = visit.form("calls")
    calls = {call.participant: call for call in work.calls}
    order = listing.hold("order", dict[str, None]())
    order.update(dict.fromkeys(calls))
    with st.container(border=True, key="calls"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(views.calls_due(work), anchor=False, help=_ABOUT, width="stretch")
            if work.everyone.people:
                offer_status(visit, work.everyone)
            if calls:
                widgets.download("Download", lambda: to_csv(work.rows()), f"calls-{work.today}.csv")
        st.caption(f"Participants by status: {views.tally(work.everyone) or 'none yet'}.")
        people, place = list(order), visit.controls(CallsState)
        at = min(max(place.state.calls or 0, 0), max(len(people) - 1, 0))
        with st.container(gap="xsmall"):
            for who in people[at : at + _AT_ONCE]:
                if who in work.everyone:
                    _row(visit, work, who, calls.get(who))
        with st.container(horizontal=True, vertical_alignment="center"):
            if len(people) > _AT_ONCE:
                st.caption(
                    f"{at + 1:,} to {min(at + _AT_ONCE, len(people)):,} of {len(people):,}",
                    width="content",
                )
                for label, to in (("Previous", at - _AT_ONCE), ("Next", at + _AT_ONCE)):
                    if st.button(label, disabled=not -_AT_ONCE < to < len(people), type="tertiary"):
                        place.set(calls=to if to > 0 else None)
            if people != list(calls):
                listing.button(
                    "Tidy the list",
                    lambda: "The list is in order again, without those who need no call.",
                    type="tertiary",
                    icon=":material/refresh:",
                )


def _row(visit: Visit, work: WorkList, who: str, call: Call | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(_why(work, who, call), width="stretch")
        with st.container(
            horizontal=True, vertical_alignment="center", wrap=False, width="content"
        ):
            if visit.can_edit:
                _offer_note(visit, work, who, call)
                offer_status(visit, work.everyone, who)
            visit.link("participants", "Open", ":material/person:", view="person", participant=who)


def _why(work: WorkList, who: str, call: Call | None) -> str:
    said = f"**{escape(who)}** &nbsp;"
    if call is None:
        now = escape(f"Status: {views.standing(work.everyone[who], work.everyone.today)}.")
        return f"{said}:green-badge[:material/check: No call needed]  \n{_faint(now)}"
    said += ":red-badge[:material/error: Urgent] " * call.urgent
    said += ":green-badge[:material/check: Noted today] " * call.noted_today
    said += ", ".join(dict.fromkeys(cause.title for cause in call.causes))
    said += f", since {calendar_day(call.since)}" if call.since else ""
    lines = [said, _faint(escape(" ".join(cause.sentence for cause in call.causes[:2])))]
    if note := call.last_note:
        by = f"{calendar_day(note.written)}, {note.by}".strip(", ")
        text = note.text[:200] + "…" * (len(note.text) > 200) or "A note that blinding hides."
        lines.append(f":small[:material/edit_note: {escape(f'{text} ({by})')}]")
    return "  \n".join(lines)


def _faint(markdown: str) -> str:
    return f":small[:gray[{markdown}]]"


def _offer_note(visit: Visit, work: WorkList, who: str, call: Call | None) -> None:
    form, causes = visit.form("call", who), call.causes if call else ()
    # A cause that comes while the note is being typed has not been seen, and so is not noted.
    seen = form.hold("causes", {(each.code, each.evidence["part"]) for each in causes})
    noted = [(c.code, c.evidence) for c in causes if (c.code, c.evidence["part"]) in seen]
    buttons: dict[str, NoteStatus] = {"Try again": "acknowledged", "Dealt with": "resolved"}
    with note_form(visit, form, "Note", f"participant {who}", buttons) as draft:
        st.caption(
            "Try again keeps them on the list for tomorrow. Dealt with takes them off it, until "
            "there is new evidence, or a week has passed with no row."
        )
        blind = {BLIND: True} if work.blinded else {}
        draft.subjects = [(code, who, {**on, **blind}) for code, on in noted or [("contact", {})]]
