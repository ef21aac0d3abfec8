import pytest

from jitai_dash import Exclusion, Store, simulate
from jitai_dash.api.simulation import add_demos, coverage, learning, power
from jitai_dash.views import view
from jitai_dash.views.blocks import Figure
from jitai_dash.views.simulation import simulated_trial
from tests.dashboard import control, open_page, reopen, shown
from tests.support import case


def words(app):
    assert not app.exception
    return shown(app)


def press(app, label):
    return control(app, label).click().run()


def effect(*source, **settings):
    return f"is {simulate(*source, **settings).snapshot.truth['effect']:.3f}"


def test_an_empty_store_can_simulate_and_save(store_path):
    app = open_page(store_path, "simulate")
    assert effect() in words(app)
    control(app, "Participants").set_value(12).run()
    press(app, "Save and open")
    study = Store(store_path).study("simulated-trial")
    assert study.snapshot.truth == simulate(participants=12).snapshot.truth
    assert not study.snapshot.demo


def test_the_address_holds_every_setting_and_another_scenario_clears_them(store_path):
    app = open_page(store_path, "simulate", effect=["0.5", "0", "0", "0"])
    control(app, "Policy").set_value("actor-critic").run()
    control(app, "Habituation").set_value(0.5).run()
    control(app, "Limits on the probability").set_value((0.0, 1.0)).run()
    chosen = {"sampler": "actor-critic", "habituation": 0.5, "limits": None}
    assert effect(effect=[0.5, 0, 0, 0], **chosen) in words(reopen(app, store_path, "simulate"))
    assert effect("smoking") in words(control(app, "Scenario").set_value("smoking").run())


def test_a_guest_can_simulate_but_not_save(store_path):
    add_demos(Store(store_path))
    app = open_page(store_path, "simulate", role="guest", scenario="revision-1", seed="1")
    assert f"{Store(store_path).study('demo-activity').snapshot.truth['effect']:.3f}" in words(app)
    assert "Save and open" not in [button.label for button in app.button]


def test_a_scenario_fitted_on_the_page_keeps_its_revision_and_its_source(store_path):
    store = Store(store_path)
    store.load("real", case("adaptive_24") / "log.csv", case("adaptive_24") / "study.toml")
    app = open_page(store, "simulate")
    before = effect(store.study("real"))
    assert before in words(control(app, "Scenario").set_value("revision-1").run())
    store.exclude("real", Exclusion(store.study("real").log.participants[0], "a test"))
    assert effect(store.study("real")) != before
    assert before in words(reopen(app, store, "simulate"))
    press(app, "Save and open")
    store.set_blinded("real", True)
    assert store.info("simulated-fitted").blinded


def test_a_result_is_dropped_when_its_settings_change(store_path):
    app = open_page(store_path, "simulate", tab="power", power_repetitions="3")
    assert "To detect an effect" in words(press(app, "Work out the power"))
    assert "To detect an effect" in words(app.run())
    assert "To detect" not in words(control(app, "Seed").set_value(1).run())


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("1,100", "Trials of 1100 participants"),
        ("50,100", "Trials of 50 or 100 participants"),
        ("5,100,200", "Trials of 5 or 100 or 200 participants"),
        ("10,000, 20 2,500", "Trials of 20 or 2500 or 10000 participants"),
        *[(typed, "Give whole numbers") for typed in ("ten", "1.100", "1 000", "")],
    ],
)
def test_sizes_are_read_as_people_write_them(store_path, typed, read):
    assert read in words(open_page(store_path, "simulate", tab="power", sizes=typed))


@pytest.mark.parametrize("name", ["two-arm", "contextual", "trials", "above"])
def test_each_coverage_experiment_draws(store_path, name):
    asked = {"tab": "coverage", "experiment": name, "coverage_repetitions": "2"}
    app = open_page(store_path, "simulate", **asked)
    assert "in 2 simulated trials" in words(press(app, "Count the coverage"))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"effect": "1"}, "one number for each of"),
        ({"availability": "0"}, "availability cannot be"),
        ({"scenario": "nothing"}, 'no choice "nothing"'),
    ],
)
def test_a_bad_address_is_refused_with_its_cause(store_path, asked, message):
    assert message in words(open_page(store_path, "simulate", **asked))


def test_too_large_a_trial_is_refused_on_the_page(store_path):
    app = open_page(store_path, "simulate", participants="100000000")
    assert "limit is 5,000,000" in words(press(app, "Simulate the trial"))


def test_charts_are_valid():
    study = simulate()
    views = [
        simulated_trial(study, study.snapshot.truth),
        view(learning(runs=2)),
        view(power(repetitions=2)),
        view(coverage(repetitions=5, curve=True)),
        view(coverage("two-arm", repetitions=5)),
        view(coverage("burden", repetitions=1)),
    ]
    figures = [block for blocks in views for block in blocks if isinstance(block, Figure)]
    assert len(figures) == 1 + 5 + 2 + 4 + 2 + 1
    for figure in figures:
        assert all(0 < len(rows) <= 5000 for rows in figure.chart().to_dict()["datasets"].values())
