"""Participants: what happened to each person?"""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from jitai_dash.charts.participants import MEASURES, MOST_HEAT_ROWS
from jitai_dash.core.snapshot import ENDED
from jitai_dash.monitoring.roster import Roster, RosterRow
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.participants.person import show_person
from jitai_dash.pages.participants.state import ParticipantsState
from jitai_dash.pages.session import Visit
from jitai_dash.views import participants as views
from jitai_dash.views.blocks import filled_columns

_VIEWS = {"everyone": "Everyone", "days": "Day by day", "person": "One person"}
_ORDERS: dict[str, tuple[str, Callable[[RosterRow], Any]]] = {
    "attention": (
        "Needs attention first",
        lambda each: (-each.urgent, -each.watch, each.status in ENDED),
    ),
    "id": ("By id", lambda person: 0),
    "dose": ("Highest dose first", lambda person: -(person.dose_7 or 0)),
    "available": ("Least available first", lambda person: person.availability or 0),
    "missing": ("Most outcomes missing first", lambda person: -(person.missing_outcomes or 0)),
}


def show(visit: Visit) -> None:
    page, roster = visit.controls(ParticipantsState), visit.study.roster()
    st.title("Participants")
    if not roster.people:
        st.info("No participant has a row yet.", icon=":material/info:")
        return
    st.markdown(f"##### {views.attention(roster)}", anchors=False)
    view = page.select("view", "View", _VIEWS, look="segments", label_visibility="collapsed")
    with widgets.panel():
        {"everyone": _table, "days": _days, "person": show_person}[view](visit, page, roster)


def _table(visit: Visit, page: Controls[ParticipantsState], roster: Roster) -> None:
    people = sorted(roster.people, key=_ORDERS["attention"][1])
    rows, key = list(map(views.roster_row, people)), visit.key("roster")

    def open_person() -> None:
        """A callback, so that a row means the person who was in it when it was clicked."""
        for place, _ in st.session_state[key].selection.cells:
            chosen = {"view": "person", "participant": people[place].participant, "start": None}
            visit.open("participants", None, **page.chosen | chosen)

    config, number = st.column_config, partial(st.column_config.NumberColumn, width=76)
    dose = "Treatments in the last {} days of their own time in the study."
    columns = {
        "Id": config.TextColumn(pinned=True),
        "Status": config.TextColumn(width=84),
        "Findings": config.TextColumn(width=240, help="Open, or urgent and not yet resolved."),
        "Days": number(width=50, help="From their first row to their last."),
        "Last seen": config.DatetimeColumn(format="D MMM YYYY", width=96),
        **{f"Dose {n} d": number(help=dose.format(n)) for n in (7, 14, 30)},
        "Available": number(help="When they could be treated.", format="percent"),
        "Missing": number(help="Outcomes due, but not in.", format="percent"),
        "Excluded": number(help="Rows that an investigator excluded."),
    }
    widgets.table(
        rows,
        f"participants-{visit.study.revision}",
        "Click a heading to sort, or a row to open that person.",
        Roster(tuple(people)).rows(),
        column_config=columns,
        column_order=[name for name in filled_columns(rows) if name != "Decisions"],
        key=key,
        on_select=open_person,
        selection_mode="single-cell",
        height=min(35 * len(rows) + 38, 598),
    )


def _days(visit: Visit, page: Controls[ParticipantsState], roster: Roster) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = page.select("show", "Show", MEASURES)
        order = page.select("order", "Order", {code: name for code, (name, _) in _ORDERS.items()})
        people = sorted(roster.people, key=_ORDERS[order][1])
        ids = [person.participant for person in people if person.decisions]
        places = {
            at: f"{at + 1:,} to {min(at + MOST_HEAT_ROWS, len(ids)):,}"
            for at in range(0, len(ids), MOST_HEAT_ROWS)
        }
        at = page.select("place", "Participants", places) if len(places) > 1 else 0
    if not ids:
        st.info("No participant has a row yet.", icon=":material/info:")
        return
    widgets.draw(views.days(visit.study.participant_days(measure, ids[at : at + MOST_HEAT_ROWS])))
