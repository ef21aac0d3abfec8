"""The commands, the saved runs, the charts and the two pages."""

import os
import shutil
import subprocess
import sys

import pytest

from jitai_dash import ActorCritic, JitaiError, SpecError, Store
from jitai_dash.api.runs import save_run, saved_runs
from jitai_dash.charts import policy as charts
from jitai_dash.charts import policy_lab
from jitai_dash.charts.theme import to_spec, to_svg
from tests.dashboard import open_page
from tests.learner.studies import frame, reference, spec, study
from tests.support import ROOT, case, run, run_json

VIEWS = {
    "policy": ["Over time", "Parameters", "Intervals"],
    "what_if": [
        "Side by side",
        "Would it do better?",
        "Choose the penalty",
        "More than noise?",
        "Objective",
        "Save and export",
    ],
}


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("learner") / "studies.duckdb")
    store.load("three", case("three_actions") / "log.csv", case("three_actions") / "study.toml")
    text = spec(reward_features=["place", "u"], policy_features=["place", "u"])
    rows = frame().drop(columns="probability").assign(slope=0.5)
    store.load("text", rows, text | {"columns": {"parameters": ["slope"]}})
    store.load("bare", frame(1, 3), {})
    store.load("idle", frame(2, 3).assign(available=0), spec())
    store.set_spec("new", spec())
    return store


@pytest.fixture
def store(store_path):
    store = Store(store_path)
    store.load("trial", frame(), spec(pooling="study"))
    return store


def test_what_if_on_the_command_line(store, tmp_path):
    flags = ["--floor", 0.3, 0.7, "--gain", "--path", "--tests", "--resamples", 19]
    flags += ["--contour", "u", "intercept", "--export", tmp_path / "policy.json"]
    found = run_json(store.path, "what-if", "trial", *flags)
    same = store.study("trial").policy(penalty=found["floor"]["penalty"]).policies[0]
    assert found["policies"][0]["theta"] == list(same.theta)
    assert tuple(ActorCritic.from_policy(tmp_path / "policy.json").theta) == same.theta
    assert [test["question"] for test in found["tests"]] == ["learning", "personalisation"]
    text = run(store.path, "what-if", "trial", *flags)
    assert f"{found['gain']['lower']:.3f} to {found['gain']['upper']:.3f}" in text
    bare = run_json(store.path, "what-if", "trial", "--policy-feature", "")
    assert bare["policies"][0]["theta_terms"] == ["intercept"]


def test_policy_says_why_a_participant_has_no_interval(store):
    flags = "--pooling", "participant", "--until-decision", 4, "--intervals"
    text = run(store.path, "policy", "trial", *flags)
    assert "Offline refit" in text
    assert text.count("4 used rows cannot support") == 3


def test_saved_runs_keep_their_revision_and_change_nothing(store):
    before = store.study("trial")
    run(store.path, "what-if", "trial", "--penalty", 0.02, "--save", "bold")
    assert (store.info("trial").revision, store.study("trial").spec) == (1, before.spec)
    store.load("trial", frame(4))
    run(store.path, "what-if", "trial", "--participant", "P4", "--save", "newcomer")
    bold, newcomer = saved_runs(store, "trial").runs
    assert (bold.revision, newcomer.revision) == (1, 2)
    assert bold.theta == before.what_if(penalty=0.02).theta
    assert bold.gain == before.policy_gain(penalty=0.02)
    with pytest.raises(SpecError, match="already saved"):
        save_run(store, before, "bold")
    store.withdraw("trial", "P4")
    assert [one["name"] for one in run_json(store.path, "runs", "trial")["runs"]] == ["bold"]
    store.set_blinded("trial", True)
    with pytest.raises(JitaiError, match="blinded"):
        run(store.path, "runs", "trial")
    store.set_blinded("trial", False)
    assert "No run is saved" in run(store.path, "runs", "trial", "--delete", "bold")


def test_a_version_1_run_still_opens(store):
    settings = {"reward_features": [], "policy_features": [], "penalty": 0.5, "pooling": "study"}
    content = {
        "version": 1,
        "settings": settings | {"scale": "none", "limits": [0, 1], "until": "2025-03-01"},
        "actions": ["0", "1"],
        "units": "original units",
        "rows_used": 9,
        "theta": [{"action": "1", "term": "intercept", "value": 0.2, "low": 0.2, "high": 0.2}],
        "outline": {"label": "", "mean": 0.55, "low": 0.5, "high": 0.6, "prompts_per_day": 2},
        "gain": None,
    }
    store.save_document("trial", "run", "old", content, revision=1)
    (row,) = saved_runs(store, "trial").rows()
    assert (row["Cut-off"], row["Prompts a day"], row["θ intercept"]) == ("2025-03-01", "2.00", 0.2)


@pytest.mark.parametrize("name", ["three", "text", "bare", "idle", "new"])
@pytest.mark.parametrize("page", VIEWS)
def test_every_view_opens(shelf, name, page):
    for view in VIEWS[page]:
        app = open_page(shelf, page, study=name, view=view)
        assert not app.exception
        assert [error.value for error in app.main.error if "Urgent" not in error.value] == []
        assert (
            bool(app.get("vega_lite_chart"))
            or name in ("bare", "idle", "new")
            or view in VIEWS["what_if"][1::2]
        )


def press(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def test_the_floors_penalty_can_be_used_and_the_run_saved(store):
    app = open_page(store, "what_if", study="trial", view="Choose the penalty")
    press(press(app, "Find the penalty"), "Use it")
    penalty = store.study("trial").penalty_for_floor((0.2, 0.8)).penalty
    assert app.number_input(key="penalty").value == penalty
    app = open_page(store, "what_if", study="trial", view="Save and export", penalty="0.03")
    app.text_input[0].set_value("mine")
    press(app, "Save")
    assert saved_runs(store, "trial").runs[0].settings.penalty == 0.03
    viewer = open_page(store, "what_if", study="trial", role="viewer", view="Save and export")
    assert list(viewer.dataframe[0].value["Run"]) == ["mine"]
    assert not [button for button in viewer.button if button.label in ("Save", "Delete")]


def test_the_page_runs_both_tests(store):
    app = press(
        open_page(store, "what_if", study="trial", view="More than noise?"), "Run both tests"
    )
    assert sum("299 reruns" in text.value for text in app.markdown) == 2


def test_charts_follow_the_schema_and_draw():
    three, text = reference("three_actions"), study(policy_features=["place"])
    for made, one in ((three, "P001"), (text, "P1")):
        drawn = [
            charts.curves_chart(made.policy_curves()),
            charts.history_chart(made.policy_history(), "mu"),
            charts.parameters_chart(made.policy(intervals=True)),
            charts.propensity_chart(made.propensities(), made.propensities(one)),
            policy_lab.comparison_chart({"a": made.policy(), "b": made.policy(penalty=1)}),
            policy_lab.null_chart(made.policy_test("learning", resamples=19)),
            *policy_lab.path_charts(made.penalty_path()).values(),
        ]
        for chart in drawn:
            chart.to_dict(validate=True)
            assert "role-mark" in to_svg(chart)


def test_reruns_that_all_agree_still_draw():
    certain = study(frame().assign(u=1.7e9), scale="none").policy_test("learning", resamples=19)
    assert certain.observed == pytest.approx(0.5)
    assert "role-mark" in to_svg(policy_lab.null_chart(certain))


def test_kernels_compile_where_nothing_can_be_written(tmp_path):
    shutil.copytree(ROOT / "jitai_dash", tmp_path / "jitai_dash", ignore=lambda *_: ["__pycache__"])
    # Files where the folders should be stop even root from writing.
    blocked = tmp_path / "jitai_dash/learner/kernels/__pycache__"
    blocked.touch()
    code = "from jitai_dash.learner.kernels.ridge import *; print(new_ridge(1).trace())"
    environment = {**os.environ, "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert float(printed) == 2


def test_a_term_looks_the_same_in_the_policys_history_and_the_critics(store_path):
    store = Store(store_path)
    store.load("walking", ROOT / "data" / "example.csv", ROOT / "data" / "example.toml")
    history = store.study("walking").policy_history()
    policy, critic = (
        to_spec(charts.history_chart(history, part))["layer"][-1]["encoding"]["strokeDash"]["scale"]
        for part in ("theta", "mu")
    )
    assert policy["domain"] == ["intercept", "at_home", "stress"]
    assert critic["domain"] == [*policy["domain"], "log_steps_before"]
    assert critic["range"][:3] == policy["range"]
