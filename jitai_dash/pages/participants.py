"""Participants: what happened to each person?"""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from jitai_dash.charts.participants import MEASURES, heat_map, timeline_chart
from jitai_dash.core.features import HISTORY
from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.results import Row
from jitai_dash.core.text import counted
from jitai_dash.monitoring.roster import Person, Roster
from jitai_dash.monitoring.timeline import WINDOW
from jitai_dash.pages import widgets
from jitai_dash.pages.health_cards import CHOSEN, badges
from jitai_dash.pages.health_evidence import MOST_HEAT_ROWS
from jitai_dash.pages.participants_exclusions import offer_exclusion, show_exclusions
from jitai_dash.pages.policy_person import MU, show_policy_of
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.study import Study

_PERSON, _VIEW = "participant", "view"
_VIEWS = ["Everyone", "Day by day", "One person"]
_ORDERS: dict[str, Callable[[Person], Any]] = {
    "Needs attention first": lambda person: (-person.urgent, -person.watch),
    "By id": lambda person: 0,
    "Highest dose first": lambda person: -(person.dose_7 or 0),
    "Least available first": lambda person: person.availability or 0,
    "Most outcomes missing first": lambda person: -(person.missing_outcomes or 0),
}


def show(visit: Visit) -> None:
    study = visit.study
    st.title("Participants")
    roster = study.roster()
    if not roster.people:
        st.info("No participant has a row yet.", icon=":material/info:")
        return
    flagged = sum(bool(person.urgent or person.watch) for person in roster.people)
    st.markdown(
        f"##### {counted(len(roster.people), 'participant')}; "
        + (f"{counted(flagged, 'has', 'have')}" if flagged else "none has")
        + " an open finding.",
        anchors=False,
    )
    # Not tabs: the browser ignores a change of tab that a click in the table asks for.
    view = st.segmented_control(
        "View",
        _VIEWS,
        default=_VIEWS[0],
        required=True,
        key=_VIEW,
        bind="query-params",
        label_visibility="collapsed",
    )
    with widgets.panel():
        if view == "Everyone":
            _table(study, roster)
        elif view == "Day by day":
            _days(study, roster)
        else:
            _person(visit, roster)


def _table(study: Study, roster: Roster) -> None:
    people = sorted(roster.people, key=_ORDERS["Needs attention first"])
    rows = list(map(_cells, people))
    columns = _columns()
    shown = [name for name in columns if any(row[name] is not None for row in rows)]

    def open_person() -> None:
        for place, _ in st.session_state["roster"].selection.cells:
            st.session_state.update({_PERSON: people[place].participant, _VIEW: "One person"})

    widgets.table(
        rows,
        f"participants-{study.revision}",
        "Click a heading to sort, or a row to open that person.",
        [vars(person) for person in people],
        column_config=columns,
        column_order=shown,
        key="roster",
        on_select=open_person,
        selection_mode="single-cell",
        height=min(35 * len(rows) + 38, 598),
    )


def _cells(person: Person) -> Row:
    first, *others = person.findings.split("; ")
    attention = "Urgent: " * bool(person.urgent) + first + f" +{len(others)}" * bool(others)
    shares = {"availability": person.availability, "missing_outcomes": person.missing_outcomes}
    return {
        **vars(person),
        **{name: share and round(share, 3) for name, share in shares.items()},
        "attention": attention or None,
        "excluded": person.excluded or None,
    }


def _columns() -> dict[str, Any]:
    config = st.column_config
    number = partial(config.NumberColumn, width=76)
    dose = "Treatments in the last {} days of their own time in the study."
    return {
        "participant": config.TextColumn("Id", pinned=True),
        "attention": config.TextColumn("Open findings", width=262),
        "days": number("Days", width=50, help="From their first row to their last."),
        "last_seen": config.DatetimeColumn("Last seen", format="D MMM YYYY", width=96),
        **{f"dose_{n}": number(f"Dose {n} d", help=dose.format(n)) for n in (7, 14, 30)},
        "availability": number("Available", help="When they could be treated.", format="percent"),
        "missing_outcomes": number("Missing", help="Outcomes due, but not in.", format="percent"),
        "excluded": number("Excluded", help="Rows that an investigator excluded."),
    }


def _days(study: Study, roster: Roster) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = st.selectbox(
            "Show",
            list(MEASURES),
            format_func=MEASURES.__getitem__,
            key="show",
            bind="query-params",
        )
        order = st.selectbox("Order", list(_ORDERS), key="order", bind="query-params")
        ids = [person.participant for person in sorted(roster.people, key=_ORDERS[order])]
        start = 0
        if len(ids) > MOST_HEAT_ROWS:
            start = st.selectbox(
                "Participants",
                range(0, len(ids), MOST_HEAT_ROWS),
                format_func=lambda at: f"{at + 1:,} to {min(at + MOST_HEAT_ROWS, len(ids)):,}",
                key="heat rows",
            )
    grid = study.participant_days(measure, ids[start : start + MOST_HEAT_ROWS])
    cell = counted(grid.width, grid.unit)
    widgets.chart(heat_map(grid), f"{measure}-by-day", f"A cell is {cell}. A gap has no data.")


def _person(visit: Visit, roster: Roster) -> None:
    study = visit.study
    people = {p.participant: p for p in sorted(roster.people, key=_ORDERS["By id"])}
    contexts = [name for name in study.context if name not in HISTORY]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Participant", list(people), key=_PERSON, persist_state="page")
        context = None
        if contexts:
            context = st.selectbox(
                "Context",
                contexts,
                key="context",
                bind="query-params",
                help="What was known before each decision.",
            )
        offer_exclusion(visit, name)
    st.markdown(_story(people[name]))
    show_exclusions(visit, name)
    for finding in study.check().findings:
        if name in (finding.participant, *finding.who):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                said = escape(finding.sentence) if finding.participant else ""
                st.markdown(f"{badges(finding)} &nbsp;**{finding.title}.** {said}", width="stretch")
                if st.button(
                    "Evidence",
                    key=f"see {finding.key}",
                    type="tertiary",
                    icon=":material/arrow_forward:",
                ):
                    visit.go("health", **{"health check": finding.code, CHOSEN: name})
    _timeline(study, people[name], context)
    st.subheader(
        "Their policy and critic",
        anchor=False,
        help=f"The policy is their chance of treatment in each context. {MU}",
    )
    show_policy_of(visit, name)


def _story(person: Person) -> str:
    story = counted(person.decisions, "decision")
    if person.days:
        story += f" over {counted(person.days, 'day')}"
    if person.last_seen:
        story += f", the latest on {calendar_day(person.last_seen)}"
    story += f". Available at {person.availability:.0%} of them"
    if person.dose_7 is not None:
        story += f", and treated {counted(person.dose_7, 'time')} in their last week"
    return f"{story}."


def _timeline(study: Study, person: Person, context: str | None) -> None:
    name = person.participant
    timeline = study.timeline(name, context=context)
    if (
        person.decisions > WINDOW
        and (latest := timeline.steps[0].decision) > timeline.first_decision
    ):
        start = st.slider(
            f"Show {WINDOW} decisions from",
            timeline.first_decision,
            latest,
            latest,
            key=f"timeline {name}",
        )
        timeline = study.timeline(name, context=context, start=start)
    drawn = timeline_chart(timeline, ("context", "probability", "action", "outcome"))
    caption = "Dashed lines are the design's limits." if timeline.limits else ""
    widgets.chart(drawn, "timeline", caption)
