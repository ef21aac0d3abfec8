"""Simulate: how would a planned trial behave, and do the intervals cover?"""

import streamlit as st

from jitai_dash.api.simulation import save_trial, study_of
from jitai_dash.charts.policy import propensity_chart
from jitai_dash.core.work import Progress
from jitai_dash.pages import widgets
from jitai_dash.pages.session import Visit
from jitai_dash.pages.simulate import experiments
from jitai_dash.pages.simulate.settings import pick_scenario
from jitai_dash.pages.simulate.state import SimulateState
from jitai_dash.simulation.engine import simulate_trial
from jitai_dash.simulation.limits import is_quick
from jitai_dash.simulation.scenario import Scenario
from jitai_dash.simulation.simulated import Simulated
from jitai_dash.study import Study
from jitai_dash.views.simulation import simulated_trial

_TABS = {
    "trial": "One trial",
    "learning": "Learning",
    "power": "Power",
    "formula": "Sample size",
    "coverage": "Coverage",
}


def show(visit: Visit) -> None:
    st.title("Simulate")
    st.write("Rehearse a trial on made-up participants, where the truth is known.")
    page = visit.controls(SimulateState)
    scenario = pick_scenario(visit, page)
    with page.tabs("tab", _TABS) as tab:
        if tab == "trial":
            _one_trial(visit, scenario, page.state.seed)
        else:
            getattr(experiments, tab)(page, scenario)


def _one_trial(visit: Visit, scenario: Scenario, seed: int) -> None:
    quick = is_quick(scenario)
    made = experiments.run("Simulate the trial", _simulate, quick, scenario=scenario, seed=seed)
    if made is None:
        return
    trial, study = made
    widgets.draw(simulated_trial(study, trial.truth))
    with widgets.panel():
        widgets.chart(
            propensity_chart(study.propensities()),
            "simulated-probabilities",
            "How the policy's chance of treating moved. Bands show how participants differed.",
        )
    if visit.can_edit:
        _save(visit, trial, scenario.name)
    else:
        st.caption("An editor can save this trial as a study, and explore it on every page.")


def _simulate(scenario: Scenario, seed: int, progress: Progress) -> tuple[Simulated, Study]:
    trial = simulate_trial(scenario, seed=seed, progress=progress)
    return trial, study_of(trial)


def _save(visit: Visit, trial: Simulated, scenario: str) -> None:
    form = visit.form("save simulation", scenario)
    with form.fields():
        said = "Saved, the trial is a study like any other, on every page."
        usual = f"simulated-{scenario}"
        name = st.text_input(
            "Study name", usual, key=form.key("name"), width=300, help=said
        ).strip()
        replace = st.checkbox("Replace a simulated study of this name", key=form.key("replace"))

        def save() -> str:
            save_trial(visit.store, name, trial, replace=replace)
            visit.open("overview", name)
            return f'Saved the simulated trial as "{name}".'

        form.submit("Save and open", save, type="primary", icon=":material/save:")
