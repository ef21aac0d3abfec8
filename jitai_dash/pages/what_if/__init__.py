"""What if: what would a learner do with other settings, and would that be better?"""

import streamlit as st

from jitai_dash.pages import widgets
from jitai_dash.pages.health import show_urgent
from jitai_dash.pages.policy.parts import headline
from jitai_dash.pages.session import Visit
from jitai_dash.pages.what_if import runs, tabs
from jitai_dash.pages.what_if.state import WhatIfState, pick_settings, unchanged
from jitai_dash.views.what_if import chances_table

_TABS = {
    "compare": ("Side by side", tabs.compare),
    "gain": ("Would it do better?", tabs.gain),
    "penalty": ("Choose the penalty", tabs.penalty),
    "noise": ("More than noise?", tabs.noise),
    "objective": ("Objective", tabs.objective),
    "save": ("Save and export", runs.show),
}
_ACTORS_OWN = ("penalty", "objective")


def show(visit: Visit) -> None:
    study = visit.study
    st.title("What if")
    st.caption("Nothing here changes the log, the study file or the trial.")
    show_urgent(visit, affects="policy")
    controls = visit.controls(WhatIfState, unchanged(study))
    with widgets.panel():
        changes = pick_settings(study, controls)
        with st.container():
            headline(study, **changes)
            widgets.draw([chances_table(study.what_if(**changes))])
        lacking = _ACTORS_OWN * (controls.state.kind != "actor-critic")
        titles = {code: title for code, (title, _) in _TABS.items() if code not in lacking}
        with controls.tabs("view", titles) as tab:
            _TABS[tab][1](visit, controls, changes)
