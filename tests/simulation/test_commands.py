import runpy

import numpy as np
import pandas as pd
import pytest

from jitai_dash import JitaiError, Store, simulate
from jitai_dash.api.simulation import add_demos
from jitai_dash.simulation.demos import DEMOS, FOLDER
from tests.support import ROOT, case, run, run_json

SMOKING = ["--scenario", "smoking", "--participants", 2, "--decisions", 50, "--seed", 3]


def test_the_command_saves_the_log_that_python_gives(store_path):
    saved = run_json(store_path, "simulate", "s", *SMOKING)
    made = simulate("smoking", participants=2, decisions=50, seed=3)
    stored = Store(store_path).study("s")
    assert saved["rows"] == len(stored.log) == 100
    assert saved["truth"] == stored.snapshot.truth == made.snapshot.truth
    np.testing.assert_array_equal(stored.log.outcome, made.log.outcome)


def test_a_saved_smoking_log_replays_under_the_policy_command(store_path):
    run(store_path, "simulate", "s", *SMOKING)
    log = Store(store_path).study("s").log
    chosen = run_json(store_path, "policy", "s", "--participant", "P002", "--until-decision", 30)
    urge, affect = log.column("urge")[80], log.column("affect")[80]
    logit = np.dot(chosen["policies"][0]["theta"], [1, urge, affect, urge * affect])
    assert log.logged_probability[80] == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-7)


def test_settings_are_written_as_in_a_study_file(store_path):
    changes = ["effect=[0, 0, 0, 0]", "updates=weekly", "limits=none", "start=2024-01-01"]
    flags = [part for change in changes for part in ("--set", change)]
    truth = run_json(store_path, "simulate", "s", "--set", "effect_sd=0", *flags)["truth"]
    assert truth["effect"] == 0
    kept = [truth["scenario"][key] for key in ("updates", "limits", "start")]
    assert kept == ["weekly", None, "2024-01-01"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "s", "--set", "seed=3"], 'no setting "seed"'),
        (["simulate", "s", "--set", "fade"], "KEY=VALUE"),
        (["simulate", "s", "--scenario", "trial", "--from", "real"], "not both"),
        (["simulate", "s", "--fault", "stuck"], "no fault"),
        (["simulate", "s", "--live"], "No dashboard is running"),
        (["power", "--set", "participants=1.5"], "participants"),
        (["coverage", "--scenario", "tials"], 'Did you mean "trials"'),
    ],
)
def test_a_refusal_stores_nothing(store_path, arguments, message):
    with pytest.raises(JitaiError, match=message):
        run(store_path, *arguments)
    assert Store(store_path).studies() == []


def test_only_a_simulated_study_is_replaced_and_only_when_asked(store_path):
    store, log = Store(store_path), case("smoking") / "log.csv"
    store.load("real", log, case("smoking") / "study.toml")
    run(store_path, "simulate", "s", *SMOKING)
    for arguments in (["s"], ["real", "--replace"]):
        with pytest.raises(JitaiError, match="already"):
            run(store_path, "simulate", *arguments)
    with pytest.raises(JitaiError, match="simulated"):
        store.load("s", log)
    run(store_path, "simulate", "s", "--replace", "--participants", 3)
    assert len(store.study("s").log.participants) == 3


def test_a_planted_fault_is_found_in_the_saved_study(store_path):
    fault = run_json(store_path, "simulate", "s", "--fault", "conflicting_duplicate")["fault"]
    findings = run_json(store_path, "check", "s", status=3)["findings"]
    urgent = [{key: one[key] for key in fault} for one in findings if one["severity"] == "urgent"]
    assert urgent == [fault]


def test_experiments_print_words_or_json(store_path):
    rows = run_json(store_path, "coverage", "--repetitions", 20, "--decisions", 200)["rows"]
    assert [(row["method"], row["target"]) for row in rows] == [
        (method, target) for method in ("adaptive", "unweighted") for target in ("all", "effect")
    ]
    share = rows[0]["coverage"]
    assert rows[0]["mc_error"] == pytest.approx((share * (1 - share) / 20) ** 0.5)
    assert "95% interval" in run(store_path, "coverage", "--scenario", "five", "--repetitions", 5)
    assert "After 300 decisions" in run(store_path, "learning", "--runs", 2)
    planned = run(store_path, "power", "--participants", 30, "--effect", 1, "--repetitions", 5)
    assert "takes 30 participants under posterior sampling" in planned


def test_the_demos_are_healthy_and_show_an_effect(store_path):
    store = Store(store_path)
    add_demos(store)
    assert [(info.name, info.demo) for info in store.studies()] == [(name, True) for name in DEMOS]
    for name in DEMOS:
        study = store.study(name)
        assert len(study.log.participants) == 40
        assert not study.check().urgent
        assert study.effects().estimates[0].excludes_zero
        assert study.effects(moderators=["age"]).rows_used == study.effects().rows_used
    derived, logged = store.study("demo-activity"), simulate("trial", seed=1)
    np.testing.assert_allclose(np.exp(derived.log.outcome), np.exp(logged.log.outcome), atol=0.5)
    smoking = store.study("demo-smoking").log
    assert np.corrcoef(smoking.column("pulse_before"), smoking.column("urge"))[0, 1] > 0.4


@pytest.mark.parametrize("name", DEMOS)
def test_the_shipped_demos_are_what_the_engine_makes(name):
    for file, made in runpy.run_path(ROOT / "data" / "regenerate.py")["demo_files"](name).items():
        shipped = pd.read_parquet(FOLDER / file)
        pd.testing.assert_frame_equal(shipped, made, check_dtype=False, atol=2e-6)
        assert shipped.attrs.get("scenario") == made.attrs.get("scenario")


def test_the_example_is_what_the_engine_makes_and_is_healthy_with_or_without_its_tables(store_path):
    data = ROOT / "data"
    for file, made in runpy.run_path(data / "regenerate.py")["example_files"]().items():
        assert (data / file).read_text().splitlines() == made.splitlines()
    run(store_path, "load", "example", data / "example.csv", "--spec", data / "example.toml")
    alone = Store(store_path).study("example")
    Store(store_path).set_spec("example", data / "example-tables.toml")
    for table in ("participants", "steps"):
        run(store_path, "load", "example", data / f"example-{table}.csv", "--table", table)
    whole = Store(store_path).study("example")
    for study in (alone, whole):
        assert {each.code for each in study.check().findings} <= {"silent_participant"}
        assert study.effects().estimates[0].lower > 0
    steps = whole.log.column("steps_after")
    np.testing.assert_allclose(steps + 0.5, np.exp(whole.log.outcome), rtol=1e-3, atol=0.5)
