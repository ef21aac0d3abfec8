"""Recording that someone is paused, has left, has completed, or is back."""

from datetime import date
from typing import Any

import streamlit as st

from jitai_dash.core.days import read_date
from jitai_dash.core.errors import SpecError
from jitai_dash.core.snapshot import LONGEST_LABEL, ParticipantStatus
from jitai_dash.monitoring.participation import Participation
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views import status as views

_STATUSES: dict[ParticipantStatus, str] = {
    "paused": "Paused",
    "left": "Left",
    "completed": "Completed",
    "active": "Active again",
}
_REASONS = ("travel", "illness", "device problem", "too much burden", "lost to follow-up")
DATES: dict[str, Any] = {
    "min_value": date(1970, 1, 1),
    "max_value": date(2100, 1, 1),
    "format": "YYYY-MM-DD",
}


def offer_status(visit: Visit, everyone: Participation, participant: str | None = None) -> None:
    """A form for one participant or, with None, for whomever the editor picks."""
    if not visit.can_edit:
        return
    form, name = visit.form("status", participant), visit.info.name
    label = "Status" if participant else "Record a status"
    with st.popover(label, icon=":material/badge:", key=form.key("open")), form.fields(width=400):
        if participant:
            st.markdown(f"**Status of participant {escape(participant)}**")
        who = participant or st.selectbox(
            "Whose status", everyone.ids, None, key=form.key("who"), placeholder="Choose one"
        )
        status = st.radio(
            "New status",
            _STATUSES,
            None,
            _STATUSES.__getitem__,
            key=form.key("status"),
            horizontal=True,
        )
        today = form.hold("today", max(everyone.today, read_date(None, everyone.zone)))
        left, right = st.columns(2)
        start = left.date_input("From", today, key=form.key("start"), **DATES)
        end = right.date_input("Last day of a pause", None, key=form.key("end"), **DATES)
        usual = form.hold("reasons", [*dict.fromkeys([*everyone.reasons[:4], *_REASONS])])
        chosen = st.pills("Reason", usual, format_func=escape, key=form.key("reason"))
        typed = st.text_input(
            "Or another, in a few words", max_chars=LONGEST_LABEL, key=form.key("typed")
        )
        st.caption(f"Reports count the reasons and print them, so name nobody. {views.UNCHANGED}")

        def record() -> str:
            if who is None or status is None or start is None:
                raise SpecError("Choose whose status it is, the new status, and its first day.")
            if chosen and typed.strip():
                raise SpecError("Choose a reason or type one, but not both.")
            when: dict[str, Any] = {"start": start, "end": end, "reason": chosen or typed}
            visit.store.set_status(name, who, status, **when, by=visit.access.holder)
            now = visit.store.study(name).participation()
            return views.recorded(now[who], now.today)

        form.submit("Record the status", record, type="primary")
