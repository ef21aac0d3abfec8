"""The Policy and What if pages, without a browser."""

import pytest

from jitai_dash import Store, save_run, saved_runs
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import interval
from jitai_dash.pages.address import encode
from jitai_dash.pages.what_if import tabs
from jitai_dash.pages.what_if.state import address_of
from jitai_dash.views.pseudonyms import Pseudonyms
from tests.dashboard import control, open_page, reopen, shown
from tests.learner.studies import frame, spec
from tests.support import case

CHARTS = {
    # The charts on each tab, for a log with three actions and for one without probabilities.
    ("policy", "history"): (4, 4),
    ("policy", "parameters"): (4, 3),
    ("policy", "intervals"): (4, 1),
    ("what_if", "compare"): (2, 2),
    ("what_if", "gain"): (1, 0),
    ("what_if", "penalty"): (3, 2),
    ("what_if", "noise"): (0, 0),
    ("what_if", "objective"): (1, 1),
    ("what_if", "save"): (0, 0),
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


@pytest.mark.parametrize(("page", "view"), CHARTS)
def test_every_tab_draws_its_charts(shelf, page, view):
    for name, who, count in zip(("three", "text"), ("P001", "P1"), CHARTS[page, view], strict=True):
        whose = Pseudonyms(shelf.study(name))(who)
        app = open_page(shelf, page, study=name, view=view, policy_participant=whose)
        assert not app.exception
        assert len(app.get("vega_lite_chart")) == count
        assert [error.value for error in app.main.error if "Urgent" not in error.value] == []


@pytest.mark.parametrize(("page", "view"), CHARTS)
@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("bare", "the policy has no features"),
        ("idle", "no decision to learn from (unavailable"),
        ("new", "no rows yet"),
    ],
)
def test_a_study_with_little_in_it_says_so(shelf, page, view, name, said):
    app = open_page(shelf, page, study=name, view=view)
    assert not app.exception
    assert said in shown(app)
    assert [error.value for error in app.main.error if "Urgent" not in error.value] == []


def press(app, label):
    return control(app, label).click().run()


def test_the_floors_penalty_can_be_used(store):
    app = open_page(store, "what_if", study="trial", view="penalty")
    press(press(app, "Find the penalty"), "Use it")
    penalty = store.study("trial").penalty_for_floor((0.2, 0.8)).penalty
    assert control(app, "Penalty").value == penalty != 0.1


def test_a_run_is_saved_and_deleted_with_confirmation(store):
    app = open_page(store, "what_if", study="trial", view="save", penalty="0.03")
    control(app, "Name of the run").set_value("mine")
    assert 'Saved the run as "mine"' in shown(press(app, "Save"))
    assert saved_runs(store, "trial").runs[0].settings.penalty == 0.03
    viewer = reopen(app, store, "what_if", role="viewer")
    assert "Penalty,0.03" in shown(viewer)
    assert not [button for button in viewer.button if button.label in ("Save", "Delete")]
    control(app, "Delete a run").set_value("mine")
    assert 'Deleted the run "mine"' in shown(press(app, "Delete"))
    assert saved_runs(store, "trial").runs == ()


def test_the_noise_tests_keep_to_their_revision_and_their_settings(store):
    app = press(open_page(store, "what_if", study="trial", view="noise"), "Run both tests")
    results = [line for line in shown(app).splitlines() if "299 reruns" in line]
    assert len(results) == 2
    store.load("trial", frame(5, seed=1)[240:])
    later = shown(reopen(app, store, "what_if"))
    assert all(line in later for line in [*results, "are of revision 1"])
    assert "299 reruns" not in shown(control(app, "Penalty").set_value(0.5).run())


def test_only_what_was_chosen_departs_from_the_study_file(store):
    app = open_page(store, "what_if", study="trial")
    control(app, "Participants").set_value(["P2"]).run()
    control(app, "Everyone but these").set_value(True).run()
    store.set_spec("trial", spec(pooling="study", penalty=0.4))
    said = shown(reopen(app, store, "what_if"))
    assert "penalty of 0.4" in said
    assert store.study("trial").policy_summary(participants=["P1", "P3"]) in said


def test_a_fixed_scale_stays_until_another_is_chosen(store):
    store.set_spec("trial", spec(pooling="study", scale={"u": {"centre": 3, "sd": 9}}))
    app, study = open_page(store, "what_if", study="trial"), store.study("trial")
    assert study.policy_summary() in shown(app)
    control(app, "Scale").set_value("standard").run()
    assert study.policy_summary(scale="standard") in shown(app)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """The reference trial, the same under a wrong prior, and one of some unknown algorithm."""
    store, folder = Store(tmp_path_factory.mktemp("sampled") / "studies.duckdb"), case("posterior")
    planned = Spec.read(folder / "study.toml").changed("labels", stress="felt stress")
    store.load("ran", folder / "log.csv", planned)
    store.load("wrong", folder / "log.csv", planned.changed("learner", pooling="participant"))
    store.load(
        "unknown", folder / "log.csv", {"columns": {"available": False, "context": ["stress"]}}
    )
    return store


def drawn(app):
    assert not app.exception
    assert [error.value for error in app.main.error if "Urgent" not in error.value] == []
    return shown(app)


def test_the_page_leads_with_what_the_trial_did(sampled):
    unknown = drawn(open_page(sampled, "policy", study="unknown"))
    assert "It moved most with “stress”" in unknown
    assert "offline refit" not in unknown.lower()
    assert "Offline refit" in drawn(open_page(sampled, "policy", study="unknown", part="learner"))
    ran = drawn(open_page(sampled, "policy", study="ran"))
    assert "It moved most with “felt stress”" in ran
    assert "Deployed learner, with an action-centred model" in ran
    assert "penalty of 0.1" in drawn(open_page(sampled, "policy", study="ran", part="refit"))


@pytest.mark.parametrize(
    ("name", "state", "said"),
    [
        ("ran", {"view": "history"}, "95% credible band"),
        ("ran", {"view": "parameters"}, "-0.572 to -0.046"),
        ("ran", {"view": "intervals"}, "confidence intervals, which use no prior"),
        ("ran", {"part": "audit"}, "The log is what the deployed learner should have done"),
        ("ran", {"part": "trial"}, "By participant and day"),
        ("wrong", {"view": "history"}, "not a credible band"),
        ("wrong", {"view": "parameters"}, "Middle 80% of means"),
        ("wrong", {"part": "audit"}, "No one simple cause fits"),
    ],
)
def test_the_policy_page_of_a_posterior_sampler(sampled, name, state, said):
    assert said in drawn(open_page(sampled, "policy", study=name, **state))


def test_what_if_changes_a_samplers_prior_smoothing_and_schedule(sampled):
    study, app = sampled.study("ran"), open_page(sampled, "what_if", study="ran", view="gain")
    assert "Deployed learner" in drawn(app)
    assert control(app, "Prior SDs").value == "2, 1, 1, 0.5, 0.5"
    control(app, "Prior SDs").set_value("0.05").run()
    control(app, "Smoothing").set_value(False).run()
    control(app, "Updates").set_value("weekly").run()
    gain = study.policy_gain(against="current", prior_sd=0.05, smoothing="none", updates="weekly")
    assert interval(gain.estimate, gain.lower, gain.upper) in drawn(reopen(app, sampled, "what_if"))
    assert '"Prior SDs" takes positive' in shown(control(app, "Prior SDs").set_value("a").run())
    other = drawn(open_page(sampled, "what_if", study="ran", kind="actor-critic", sds="3"))
    assert study.policy_summary(kind="actor-critic") in other
    other = drawn(open_page(sampled, "what_if", study="unknown", kind="posterior", penalty="3"))
    assert sampled.study("unknown").policy_summary(kind="posterior") in other


@pytest.mark.parametrize(
    "changes",
    [{}, {"kind": "actor-critic", "penalty": 0.03}, {"smoothing": "none", "prior_sd": 1 / 3}],
)
def test_a_saved_run_opens_as_it_was_saved(sampled, changes):
    study, name = sampled.study("ran"), str(changes)
    save_run(sampled, study, name, **changes)
    run = saved_runs(sampled, "ran").named(name)
    assert study.what_if(**run.keywords).settings == run.settings
    state = address_of(run.settings, study)
    query = encode(state, None)
    app = open_page(sampled, "what_if", study="ran", view="save", run=name, **query)
    assert study.policy_summary(**changes) in drawn(app)
    assert ("next trial's prior" in shown(app)) == ("kind" not in changes)


def test_a_saved_run_is_described_with_everyone_in_it(store_path):
    store, chosen = Store(store_path), [f"P{n}" for n in range(1, 8)]
    store.load("trial", frame(8, 40), spec())
    save_run(store, store.study("trial"), "seven", participants=chosen, penalty=0.02)
    said = shown(open_page(store, "what_if", view="save", run="seven"))
    assert f"Participants: {', '.join(chosen)}." in said.replace("\\", "")
    assert "having learned from 280 rows" in said


def test_a_slow_path_over_the_penalty_waits_to_be_asked_for(store, monkeypatch):
    monkeypatch.setattr(tabs, "_QUICK_PATH", 100)
    app = open_page(store, "what_if", view="penalty")
    assert "Upright dashes" not in shown(app)
    assert "Upright dashes" in shown(control(app, "Try nine penalties").click().run())
    assert "Upright dashes" not in shown(control(app, "Penalty").set_value(0.2).run())
