"""The Effects page and the `effects` command give what Python gives."""

import pickle

import pytest

from jitai_dash import JitaiError, Store
from jitai_dash.core.spec import Spec
from tests.dashboard import control, open_page, reopen, shown
from tests.inference.trials import LOGS
from tests.support import ROOT, case, run, run_json

TABS = ["anytime", "curve", "subgroups", "participants", "sensitivity", "region"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("effects") / "studies.duckdb")
    for name, folder, spec in [
        ("continuous", "adaptive_24", "study.toml"),
        ("binary", "adaptive_24", "binary.toml"),
        ("three", "three_actions", "study.toml"),
        ("blinded", "three_actions", "study.toml"),
    ]:
        store.load(name, case(folder) / "log.csv", case(folder) / spec)
    store.set_spec(
        "continuous", store.spec("continuous").changed("columns", secondary_outcomes=["opened"])
    )
    store.set_blinded("blinded")
    return store


def charts(page):
    return len(page.get("vega_lite_chart"))


def test_the_page_shows_the_reference_intervals_and_marks_other_analyses(store):
    page = open_page(store, "effects", "continuous")
    for words in ("Primary analysis", "0.122 (-0.063, 0.308)", "(-0.189, 0.434)"):
        assert words in shown(page)
    control(page, "Moderators").select("stress").run()
    assert "Exploratory analysis" in shown(page)
    assert "-0.099 (-0.337, 0.139)" in shown(page)


def test_pickers_offer_only_what_was_known_before_the_decision(store):
    page = open_page(store, "effects", "continuous")
    assert control(page, "Controls").options == ["stress", "home", "day in study"]


def test_a_ratio_and_an_odds_ratio_are_told_apart(store):
    text = shown(open_page(store, "effects", "binary"))
    for words in ("As a ratio of means", "As an odds ratio", "cannot be compared"):
        assert words in text


@pytest.mark.parametrize("tab", TABS)
def test_every_tab_draws_a_chart(store, tab):
    page = open_page(store, "effects", "continuous", tab=tab)
    assert not page.exception
    assert charts(page) == 2


def test_another_outcome_brings_its_own_type(store):
    page = open_page(store, "effects", "continuous", outcome_type="continuous", missing="drop")
    control(page, "Outcome").select("opened").run()
    assert control(page, "Outcome type").value == "binary"
    assert "0.422" in shown(page)
    assert shown(reopen(page, store, "effects")) == shown(page)


def test_a_log_without_days_has_an_effect_over_time(store):
    page = open_page(store, "effects", "three", tab="curve")
    assert "decision number" in control(page, "Effect along").options


def test_a_study_with_no_rows_says_so_once(store_path):
    run(store_path, "spec", "pilot", "--set", str(ROOT / "docs" / "service.toml"))
    page = open_page(store_path, "effects", "pilot", tab="curve")
    assert not page.error
    assert ["the log is empty" in each.value for each in page.info] == [True]


def test_the_study_file_can_plan_every_key(store_path):
    folder, keys = case("missing"), {"level": 0.9, "missing": "drop", "cluster": "row"}
    spec = Spec.read(folder / "study.toml")
    Store(store_path).load("trial", folder / "log.csv", spec.changed("effects", **keys))
    found = run_json(store_path, "effects", "trial")
    assert found.items() >= {"primary": True, **keys}.items()
    assert found["estimates"][0]["estimate"] == pytest.approx(0.3317406473803851)
    assert not run_json(store_path, "effects", "trial", "--missing", "weighted")["primary"]


def test_an_urgent_finding_travels_with_the_result(store_path):
    folder = LOGS / "effects-ignores-urgent"
    run(store_path, "load", "trial", folder / "log.csv", "--spec", folder / "study.toml")
    checked = run_json(store_path, "check", "trial", status=3)["findings"]
    (first, *_) = found = run_json(store_path, "effects", "trial")["findings"]
    assert found == [each for each in checked if each["severity"] == "urgent"]
    printed = run(store_path, "effects", "trial")
    assert printed.index(first["title"]) < printed.index("We estimate")
    study = Store(store_path).study("trial")
    for result in (study.effects(), study.anytime_band(), study.subgroup_effects("x")):
        assert pickle.loads(pickle.dumps(result)).findings[0].code == first["code"]
        assert first["title"] in repr(result)


def test_a_finished_trial_shows_its_planned_interval_alone(store_path):
    folder = case("few")
    run(store_path, "load", "trial", folder / "log.csv", "--spec", folder / "study.toml")
    assert "anytime" in run(store_path, "effects", "trial").lower()
    run(store_path, "finish", "trial")
    assert "anytime" not in run(store_path, "effects", "trial").lower()


def test_flags_replace_the_study_files_lists(store):
    found = run_json(store.path, "effects", "continuous", "--no-controls", "--moderator", "home")
    expected = store.study("continuous").effects(controls=[], moderators=["home"])
    assert found["estimates"] == expected.rows()
    assert (found["primary"], found["controls"]) == (False, [])


def test_a_secondary_outcome_gives_mrtanalysis_ratio(store):
    (found,) = run_json(store.path, "effects", "continuous", "--outcome", "opened")["estimates"]
    assert (found["scale"], found["estimate"]) == ("log_ratio", pytest.approx(0.4219224723))


def test_the_command_prints_each_exploration_that_is_asked_for(store):
    flags = ["--curve", "stress", "--subgroups", "stress", "--participants", "--sensitivity"]
    printed = run(store.path, "effects", "three", *flags)
    assert printed.count("(exploratory)") == 3
    assert "Leaving out each of the 20 participants" in printed


@pytest.mark.parametrize("command", ["effects", "policy", "what-if", "participants"])
def test_commands_keep_the_blind(store, command):
    with pytest.raises(JitaiError, match="is blinded"):
        run(store.path, command, "blinded")
