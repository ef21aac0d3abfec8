"""The What if page's tabs that judge a policy. Only the open one is computed."""

from functools import partial

import streamlit as st

from jitai_dash.core.labels import column_name
from jitai_dash.learner.gain import Rival
from jitai_dash.learner.model import parameter_label, parameter_title
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.policy.parts import draw_in_pairs, pick_column
from jitai_dash.pages.session import Visit
from jitai_dash.pages.what_if.state import Changes, WhatIfState, one_learner
from jitai_dash.views import what_if as views
from jitai_dash.views.policy import curve_figure, parameter_figure

_RIVALS: dict[Rival, str] = {"log": "Against the log", "current": "Against the current settings"}
_QUICK_PATH = 50_000
"""With more rows the path over the penalty takes seconds, and waits to be asked for."""
_PATH = "Rerunning the actor at nine penalties"
_SEARCH = "Searching for the penalty"
_TESTS = "Rerunning the trial with nothing to find"


def compare(visit: Visit, controls: Controls[WhatIfState], changes: Changes) -> None:
    study = visit.study
    run = study.what_if(**changes)
    asked: dict[str, Changes] = {views.NEW: changes} | ({views.CURRENT: {}} if run.current else {})
    curves = {name: study.policy_curves(**own) for name, own in asked.items()}
    columns = list(dict.fromkeys(column for own in curves.values() for column in own.columns))
    along = pick_column(controls, columns, study.spec)
    for name, own in asked.items():
        if along and along not in curves[name].columns:
            curves[name] = study.policy_curves([along], **own)
    fits = {name: study.policy(**own) for name, own in asked.items()}
    figures = (
        curve_figure(curves[views.NEW], along, curves),
        parameter_figure("theta", "theta", fits),
    )
    widgets.draw([*figures, *views.theta_blocks(run)])


def gain(visit: Visit, _: Controls[WhatIfState], changes: Changes) -> None:
    for rival, title in _RIVALS.items():
        with st.container(border=True), widgets.panel():
            st.markdown(f"**{title}**")
            with st.spinner("Scoring the policy on decisions that it has not seen"):
                found = visit.study.policy_gain(against=rival, **changes)
            widgets.draw(views.gain_view(found), rival)


def penalty(visit: Visit, controls: Controls[WhatIfState], changes: Changes) -> None:
    study = visit.study
    with st.container(border=True), widgets.panel():
        about = (
            "A policy that is nearly certain stops learning, and leaves little to analyse. This "
            "finds the smallest penalty that keeps the chance in this range for 95% of contexts."
        )
        usual = study.spec.design.limits or (0.2, 0.8)
        floor = controls.slider(
            "floor",
            "Exploration floor",
            0.0,
            1.0,
            step=0.01,
            default=usual,
            help=about,
            clears=["find_penalty"],
        )
        if not controls.state.find_penalty:
            if st.button("Find the penalty", icon=":material/search:"):
                controls.set(find_penalty=True)
        elif not widgets.cancelled(_SEARCH):
            with widgets.progress(_SEARCH) as progress:
                found = study.penalty_for_floor(
                    floor, progress=progress, **changes | {"penalty": None}
                )
            widgets.draw(views.floor_view(found))
            if st.button("Use it", type="primary"):
                controls.set(penalty=found.penalty, tested_at=None, path=False)
    if not (controls.state.path or study.policy(**changes).rows_used <= _QUICK_PATH):
        if st.button("Try nine penalties", icon=":material/play_arrow:"):
            controls.set(path=True)
    elif not widgets.cancelled(_PATH):
        with widgets.progress(_PATH) as progress:
            path = study.penalty_path(progress=progress, **changes)
        draw_in_pairs(views.path_view(path))


def noise(visit: Visit, controls: Controls[WhatIfState], changes: Changes) -> None:
    """The tests stay on the revision that they were run on: each is one look, and slow."""
    st.markdown(
        "A learner finds patterns in pure noise too. These tests run the trial again a few hundred "
        "times with nothing to find, and show where this study falls among those reruns."
    )
    columns, feature = visit.study.policy_curves(**changes).columns, None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(columns) > 1:
            about = "With one feature chosen, the others keep their part in the effect."
            feature = controls.select(
                "tested",
                "Personalisation by",
                {column: column_name(visit.study.spec, column) for column in columns},
                placeholder="Any feature",
                width=260,
                help=about,
                clears=["tested_at"],
            )
        if st.button("Run both tests", type="primary", icon=":material/play_arrow:"):
            controls.set(tested_at=visit.study.revision)
    revision = controls.state.tested_at
    if revision is None or widgets.cancelled(_TESTS):
        return
    if revision != visit.study.revision:
        st.info(f"These tests are of revision {revision:,}. Run them again for the data above.")
    kept, key = st.session_state.setdefault("noise tests", {}), repr((changes, feature, revision))
    if key not in kept:
        study = visit.study_at(None if revision == visit.study.revision else revision)
        with widgets.progress(_TESTS) as progress:
            test = partial(study.policy_test, progress=progress, **changes)
            kept[key] = [test(question="learning")] + (
                [test(question="personalisation", feature=feature)] if columns else []
            )
    for column, result in zip(st.columns(2, gap="large"), kept[key], strict=False):
        with column:
            widgets.draw(views.null_view(result))


def objective(visit: Visit, controls: Controls[WhatIfState], changes: Changes) -> None:
    study = visit.study
    st.markdown(
        "The actor picks the parameters that score highest: the advantage that the critic expects, "
        "less the penalty."
    )
    policies = study.policy(**changes)
    labels = {
        parameter_label(policies.actions, *name): parameter_title(study.spec, *name)
        for name in policies.names("theta")
    }
    own = one_learner(study, controls, changes)
    with st.container(horizontal=True):
        across = controls.select("across", "Across", labels, width=260)
        others = {name: title for name, title in labels.items() if name != across}
        up = controls.select("up", "Up", others, width=260)
    if own is not None:
        widgets.draw(views.surface_view(study.objective_surface(across, up, **own)))
