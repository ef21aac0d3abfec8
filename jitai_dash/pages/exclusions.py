"""Leaving a participant, or a span of their decisions, out of every result."""

from functools import partial

import streamlit as st

from jitai_dash.core.days import decisions_between
from jitai_dash.core.errors import SpecError
from jitai_dash.core.findings import Finding
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.pages.session import Visit
from jitai_dash.pages.status import DATES
from jitai_dash.pages.widgets import escape
from jitai_dash.views.participants import span


def offer_exclusion(visit: Visit, participant: str, finding: Finding | None = None) -> None:
    """A form for one participant. It proposes the decisions that a finding first covered."""
    if not visit.can_edit:
        return
    form = visit.form("exclude", participant, finding and finding.key)
    ends = form.hold(
        "ends", (finding.first_decision, finding.last_decision) if finding else (None, None)
    )
    with (
        st.popover("Exclude", icon=":material/block:", key=form.key("open")),
        form.fields(width=380),
    ):
        st.markdown(f"**Exclude decisions of participant {escape(participant)}**")
        st.caption(
            "The rows stay in the store, and every result and report counts them as excluded by "
            "an investigator. A blank end is open, and takes in any rows still to come. Dates "
            "stand for the decisions that are logged on them so far."
        )
        left, right = st.columns(2)
        first = left.number_input("From decision", value=ends[0], step=1, key=form.key("first"))
        last = right.number_input("To decision", value=ends[1], step=1, key=form.key("last"))
        dates = [
            column.date_input(label, None, key=form.key(label), **DATES)
            for column, label in ((left, "Or from date"), (right, "Or to date"))
            if visit.study.log.time is not None
        ]
        reason = st.text_input(
            "Reason",
            key=form.key("reason"),
            help="A reason that depends on the action or the outcome can bias the effect.",
        )

        def exclude(whole: bool) -> str:
            chosen = (None, None) if whole else (first, last)
            if any(dates) and not whole:
                if chosen not in (ends, (None, None)):
                    raise SpecError("Give decisions or dates, and clear the other two boxes.")
                chosen = decisions_between(visit.study.log, participant, *dates)
            if not whole and chosen == (None, None):
                raise SpecError("Say from which decision or to which, or exclude the participant.")
            if not reason.strip():
                raise SpecError("Give a reason for the exclusion.")
            asked = Exclusion(participant, reason, *chosen)
            visit.store.exclude(visit.study.name, asked, by=visit.access.holder)
            return f"Excluded {span(asked)} of participant {participant}."

        form.submit("Exclude these decisions", partial(exclude, False), type="primary")
        form.submit("Exclude the whole participant", partial(exclude, True))


def show_exclusions(visit: Visit, participant: str) -> None:
    """A participant's exclusions, each with a button that lifts it."""

    def lift(exclusion: Exclusion) -> str:
        visit.store.undo(visit.study.name, exclusion.revision, by=visit.access.holder)
        return f"Included {span(exclusion)} of participant {participant} again."

    for each in visit.study.snapshot.exclusions:
        if each.participant == participant:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":material/block: **Excluded, {span(each)}:** {escape(each.reason)}")
                if visit.can_edit:
                    visit.form("include", each.revision).button(
                        "Include again", partial(lift, each)
                    )
