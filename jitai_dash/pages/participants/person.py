"""One participant: their status and findings, their rows and other data, and all that was noted."""

from functools import partial

import streamlit as st

from jitai_dash.core.labels import column_title
from jitai_dash.core.snapshot import StatusEntry
from jitai_dash.core.tables import to_csv
from jitai_dash.core.text import counted
from jitai_dash.monitoring.participation import Person
from jitai_dash.monitoring.person import Readings, baseline
from jitai_dash.monitoring.roster import Roster
from jitai_dash.monitoring.timeline import WINDOW
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.exclusions import offer_exclusion, show_exclusions
from jitai_dash.pages.health.badges import address_of, badges
from jitai_dash.pages.health.notes import note_form, show_notes
from jitai_dash.pages.participants.state import ParticipantsState
from jitai_dash.pages.policy import show_policy_of
from jitai_dash.pages.session import Visit
from jitai_dash.pages.status import offer_status
from jitai_dash.pages.widgets import escape
from jitai_dash.views import participants as views
from jitai_dash.views import status
from jitai_dash.views.findings import extent

_TABS = {
    "timeline": "Timeline",
    "rows": "Rows",
    "data": "Baseline and other data",
    "notes": "Notes and status",
    "policy": "Their policy",
}
_TIME = {"Time": st.column_config.DatetimeColumn(format="D MMM YYYY, HH:mm")}


def show_person(visit: Visit, page: Controls[ParticipantsState], roster: Roster) -> None:
    study, everyone = visit.study, visit.study.participation()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        who = page.select(
            "participant", "Participant", everyone.ids, placeholder="Choose one", clears=["start"]
        )
        if who is None:
            return
        person = everyone[who]
        if visit.can_edit:
            form, about = visit.form("contact", who), f"participant {who}"
            with note_form(visit, form, "Note", about, {"Save the note": "acknowledged"}) as draft:
                draft.subjects = [("contact", who, {})]
        offer_status(visit, everyone, who)
        if person.decisions:
            offer_exclusion(visit, who)
    with st.container():
        row = next(each for each in roster.people if each.participant == who)
        now = escape(status.standing(person, everyone.today))
        st.markdown(f"**{now[0].upper()}{now[1:]}.** {views.story(person, row)}")
        show_exclusions(visit, who)
        for finding in study.check().findings:
            if who == finding.participant or who in finding.who:
                with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                    seen = escape(f"{finding.sentence} {extent(finding)}")
                    st.markdown(
                        f"{badges(finding)} &nbsp;**{finding.title}.** {seen}", width="stretch"
                    )
                    state = {"check": finding.code, "finding": address_of(visit, finding)}
                    visit.link("health", "Evidence", ":material/arrow_forward:", **state)
    with page.tabs("tab", _TABS) as tab:
        if tab == "data":
            _other_data(visit, page, who)
        elif tab == "notes":
            _status_history(visit, person)
            show_notes(visit, who)
        elif not person.decisions:
            st.info("They have no row in the log yet.", icon=":material/hourglass_empty:")
        elif tab == "policy":
            show_policy_of(visit, who)
        else:
            _decisions(visit, page, person, table=tab == "rows")


def _decisions(
    visit: Visit, page: Controls[ParticipantsState], person: Person, table: bool
) -> None:
    study, who, context = visit.study, person.participant, None
    names = [name for name in study.context if study.log.column_name(name)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if names and not table:
            titles = {name: column_title(study.spec, name) for name in names}
            about = "What was known before each decision."
            context = page.select("context", "Context", titles, help=about, width=260)
        if person.decisions > WINDOW:
            label = f"Show {WINDOW} decisions from number"
            page.number("start", label, step=1, placeholder="The latest", width=260)
    timeline = study.timeline(who, context=context, start=page.state.start)
    if not table:
        widgets.draw(views.timeline(timeline))
        return
    zone = study.spec.design.time_zone
    caption = f"Times are in {zone}." * (study.log.time is not None)
    widgets.table(timeline.table(False), "rows", caption, column_config=_TIME, height=458)
    if person.decisions > WINDOW:
        label = f"Download all {person.decisions:,} rows"
        widgets.download(label, lambda: to_csv(timeline.table(True)), "all-rows.csv")


def _other_data(visit: Visit, page: Controls[ParticipantsState], who: str) -> None:
    log = visit.study.log
    tables = [name for name in log.spec.tables if log.derived and name in log.derived.tables]
    if measures := baseline(log, who):
        widgets.draw([views.baseline(measures)])
    elif not tables:
        said = "The study has no baseline or other data on them. Add tables on the Data page."
        st.info(said, icon=":material/info:")
    if not tables:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = page.select("table", "Table", tables, width=260, clears=["column"])
        readings = Readings.of(log, name, who, every_column=visit.can_edit)
        charted = readings.numeric if len(readings.rows) > 1 else ()
        titles = {each: column_title(log.spec, each) for each in charted}
        column = page.select("column", "Column", titles, width=260) if titles else None
    if not (size := len(readings.rows)):
        st.info("This table has no row of theirs.", icon=":material/info:")
        return
    if column:
        widgets.draw(views.course(readings, column))
    caption = (
        f"The latest {WINDOW} of {size:,} rows." if size > WINDOW else f"{counted(size, 'row')}."
    )
    widgets.table(readings.listed(WINDOW), "readings", caption, column_config=_TIME)
    if size > WINDOW:
        label = f"Download all {size:,} rows"
        widgets.download(label, lambda: to_csv(readings.listed()), "all-readings.csv")


def _status_history(visit: Visit, person: Person) -> None:
    study, who = visit.study, person.participant

    def undo(entry: StatusEntry) -> str:
        visit.store.undo(study.name, entry.revision, by=visit.access.holder)
        return f"Took back the entry for participant {who}: {status.span(entry.span)}."

    st.markdown("##### Status", anchors=False)
    entries = [each for each in study.snapshot.statuses if each.participant == who]
    if lines := status.on_record(person, study.log):
        st.markdown("\n".join(f"- {escape(line)}" for line in lines))
    elif not entries:
        st.caption("They have been active throughout.")
    for entry in entries:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"- {escape(status.entry(entry, study.spec.design.time_zone))}")
            if visit.can_edit:
                visit.form("take back", entry.revision).button("Take back", partial(undo, entry))
    st.markdown("##### Notes", anchors=False)
