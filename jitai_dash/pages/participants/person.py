"""One participant: their findings and exclusions, their timeline, and their policy."""

import streamlit as st

from jitai_dash.monitoring.roster import Roster
from jitai_dash.monitoring.timeline import WINDOW
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.exclusions import offer_exclusion, show_exclusions
from jitai_dash.pages.health.badges import address_of, badges
from jitai_dash.pages.participants.state import ParticipantsState
from jitai_dash.pages.policy import show_policy_of
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views import participants as views


def show_person(visit: Visit, page: Controls[ParticipantsState], roster: Roster) -> None:
    study, people = visit.study, {person.participant: person for person in roster.people}
    contexts = [name for name in study.context if study.log.column_name(name)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        who = page.select(
            "participant", "Participant", list(people), placeholder="Choose one", clears=["start"]
        )
        if who is None:
            return
        about = "What was known before each decision."
        context = page.select("context", "Context", contexts, help=about) if contexts else None
        offer_exclusion(visit, who)
    with st.container():
        st.markdown(views.story(people[who]))
        show_exclusions(visit, who)
        for finding in study.check().findings:
            if who in (finding.participant, *finding.who):
                with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                    said = (
                        f"{badges(finding)} &nbsp;**{finding.title}.** {escape(finding.sentence)}"
                    )
                    st.markdown(said, width="stretch")
                    state = {"check": finding.code, "finding": address_of(visit, finding)}
                    visit.link("health", "Evidence", ":material/arrow_forward:", **state)
    with st.container():
        if people[who].decisions > WINDOW:
            label = f"Show {WINDOW} decisions from number"
            page.number("start", label, step=1, placeholder="The latest", width=260)
    widgets.draw(views.timeline(study.timeline(who, context=context, start=page.state.start)))
    about = "The policy is their chance of treatment in each context."
    st.subheader("Their policy", anchor=False, help=about)
    show_policy_of(visit, who)
