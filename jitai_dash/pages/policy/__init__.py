"""Policy: what is it now, what does the critic believe, and how did both get here?"""

from typing import Literal

import streamlit as st

from jitai_dash.core.section import Section
from jitai_dash.pages import widgets
from jitai_dash.pages.health import show_urgent
from jitai_dash.pages.policy.parts import draw_in_pairs, headline, pick_column
from jitai_dash.pages.session import Visit
from jitai_dash.study import Study
from jitai_dash.views import policy as views

_TABS = {"history": "Over time", "parameters": "Parameters", "intervals": "Intervals"}


class PolicyState(Section):
    """What the reader chose on this page."""

    participant: str | None = None
    along: str | None = None
    view: Literal["history", "parameters", "intervals"] = "history"
    level: float = 0.95


def show(visit: Visit) -> None:
    study, controls = visit.study, visit.controls(PolicyState)
    who = controls.state.participant
    st.title("Policy")
    show_urgent(visit, affects="policy")
    if len(study.log.participants) > 1:
        about = "Shows a learner that is fitted on this participant's decisions alone."
        everyone = study.log.participants
        controls.select("participant", "Participant", everyone, placeholder="Everyone", help=about)
    top, (left, right), below = st.container(), st.columns(2, gap="large"), st.container()
    if len(study.log):
        with right, widgets.panel():
            st.markdown("**What the trial logged**")
            own = study.propensities(who) if who else None
            widgets.draw(views.propensities_view(study.propensities(), own))
    with top, widgets.panel():
        curves = headline(study, participant=who)
        along = pick_column(controls, curves.columns)
        with left:
            st.markdown("**The policy across contexts**")
            widgets.draw([views.curve_figure(curves, along)])
        with below, controls.tabs("view", _TABS) as tab:
            if tab == "history":
                _over_time(study, who)
            elif tab == "parameters":
                result = study.policy(participant=who)
                draw_in_pairs(views.parameters(result))
                widgets.draw([views.learners_table(result)])
            else:
                draw_in_pairs(views.intervals(study, controls.level(width=200), who))


def _over_time(study: Study, participant: str | None) -> None:
    with widgets.panel():
        if logged := study.logged_parameters(participant):
            widgets.draw(views.history_view(logged))
    draw_in_pairs(views.history_view(study.policy_history(participant=participant)))


def show_policy_of(visit: Visit, participant: str) -> None:
    """Draws one participant's policy and critic, for their own page."""
    with widgets.panel():
        curves = headline(visit.study, participant=participant)
        _, critic = views.history_view(visit.study.policy_history(participant=participant))
        draw_in_pairs([views.curve_figure(curves, next(iter(curves.columns), None)), critic])
