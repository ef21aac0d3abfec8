"""Policy: what did the trial do, what does its learner believe, and does the log replay?"""

from typing import Any, Literal

import streamlit as st

from jitai_dash.core.section import Section
from jitai_dash.learner.settings import KINDS
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.health import show_urgent
from jitai_dash.pages.policy.parts import draw_in_pairs, headline, pick_column
from jitai_dash.pages.session import Visit
from jitai_dash.study import Study
from jitai_dash.views import policy as views
from jitai_dash.views import trial_policy
from jitai_dash.views.blocks import Text
from jitai_dash.views.participants import days

_PEOPLE_A_MAP = 40


class PolicyState(Section):
    """What the reader chose on this page."""

    participant: str | None = None
    part: Literal["trial", "learner", "audit", "refit"] | None = None
    people: int = 0
    """Which of the heat maps, where one cannot hold everyone."""
    along: str | None = None
    view: Literal["history", "parameters", "intervals"] = "history"
    level: float = 0.95


def show(visit: Visit) -> None:
    study, controls = visit.study, visit.controls(PolicyState)
    who, learner = controls.state.participant, study.spec.learner
    st.title("Policy")
    show_urgent(visit, affects="policy")
    if len(study.log.participants) > 1:
        about = "Shows their own probabilities, and a learner fitted on their decisions alone."
        everyone = study.log.participants
        controls.select("participant", "Participant", everyone, placeholder="Everyone", help=about)
    with st.container(), widgets.panel():
        if len(study.log) and study.log.has_probabilities:
            widgets.draw([Text(trial_policy.trial_summary(study.probability_drivers(who)), "lead")])
    kind = KINDS[learner.kind]
    titles = {
        "trial": "What the trial did",
        "learner": f"The deployed {kind}" if learner.deployed else f"{kind.capitalize()} refit",
        **({"audit": "Replay audit"} if learner.deployed else {}),
        **({"refit": "Actor-critic refit"} if learner.kind != "actor-critic" else {}),
    }
    first = "learner" if learner.featured or "view" in controls.chosen else "trial"
    with controls.tabs("part", titles, default=first, clears=["along"]) as part:
        if part == "trial":
            _trial(study, controls)
        elif part == "audit":
            with st.spinner("Replaying the learner"):
                audit = study.replay_audit(who)
            draw_in_pairs(trial_policy.replay_view(audit))
        else:
            _learner(study, controls, kind="actor-critic" if part == "refit" else None)


def _trial(study: Study, controls: Controls[PolicyState]) -> None:
    who, everyone, logged = controls.state.participant, study.log.participants, study.log
    if not len(logged):
        st.info("This study has no rows yet. Load or post some first.")
        return
    with st.container(), widgets.panel():
        if blocks := list(trial_policy.weekly(study.probability_drivers(who))):
            st.markdown("**Which contexts moved the chance, week by week**")
            draw_in_pairs(blocks)
    with st.container(), widgets.panel():
        _logged(study, who)
        if history := study.logged_parameters(who):
            widgets.draw(views.history_view(history))
    with st.container(), widgets.panel():
        st.markdown("**By participant and day**")
        groups = [
            everyone[at : at + _PEOPLE_A_MAP] for at in range(0, len(everyone), _PEOPLE_A_MAP)
        ]
        shown = (who,) if who else groups[0]
        if len(groups) > 1 and not who:
            names = {number: f"{own[0]} to {own[-1]}" for number, own in enumerate(groups)}
            shown = groups[controls.select("people", "Participants", names, width=420)]
        known = logged.has_probabilities
        widgets.draw(days(study.participant_days("probability" if known else "treated", shown)))


def _logged(study: Study, who: str | None) -> None:
    st.markdown("**What the trial logged**")
    own = study.propensities(who) if who else None
    widgets.draw(views.propensities_view(study.propensities(), own))


def _learner(study: Study, controls: Controls[PolicyState], **changes: Any) -> None:
    changes["participant"] = who = controls.state.participant
    curves = headline(study, **changes)
    along = pick_column(controls, curves.columns, study.spec)
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**The policy across contexts**")
        widgets.draw([views.curve_figure(curves, along)])
    with right, widgets.panel():
        _logged(study, who)
    own = "Prior and posterior" if curves.settings.kind == "posterior" else "Parameters"
    titles = {"history": "Over time", "parameters": own, "intervals": "Confidence intervals"}
    with controls.tabs("view", titles) as tab:
        if tab == "history":
            with widgets.panel():
                if logged := study.logged_parameters(who):
                    widgets.draw(views.history_view(logged))
            draw_in_pairs(views.history_view(study.policy_history(**changes)))
        elif tab == "parameters":
            result = study.policy(**changes)
            widgets.draw([*views.parameters(result), views.learners_table(result)])
        else:
            widgets.draw(views.intervals(study, controls.level(width=200), **changes))


def show_policy_of(visit: Visit, participant: str) -> None:
    """Draws what the trial did for one participant, for their own page; or their learner."""
    study = visit.study
    with widgets.panel():
        if study.spec.learner.featured and study.spec.learner.pooling == "participant":
            curves = headline(study, participant=participant)
            figures = list(views.history_view(study.policy_history(participant=participant)))
            history = figures[0 if curves.settings.kind == "posterior" else 1]
            draw_in_pairs([views.curve_figure(curves, next(iter(curves.columns), None)), history])
        else:
            widgets.draw(trial_policy.drivers_view(study.probability_drivers(participant)))
    visit.link("policy", "More on the Policy page", participant=participant)
