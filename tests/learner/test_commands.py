"""The `policy`, `what-if` and `runs` commands."""

import pandas as pd
import pytest

from jitai_dash import ActorCritic, JitaiError, SpecError, Store, make_report
from jitai_dash.api.runs import save_run, saved_runs
from jitai_dash.core.spec import Spec
from tests.learner.studies import frame
from tests.support import case, run, run_json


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


def test_an_export_replaces_no_other_kind_of_file_unasked(store, tmp_path):
    (log := tmp_path / "log.csv").write_text("a,b\n1,2\n")
    with pytest.raises(JitaiError, match="another kind"):
        run(store.path, "what-if", "trial", "--export", log)
    assert log.read_text() == "a,b\n1,2\n"
    run(store.path, "what-if", "trial", "--export", log, "--overwrite")
    assert len(ActorCritic.from_policy(log).theta) == 2


def test_an_urgent_finding_stands_beside_the_policy(store):
    rows = pd.read_csv(case("smoking") / "log.csv")
    store.load("sound", rows, case("smoking") / "study.toml")
    chance = store.study("sound").spec.columns.probability
    rows.loc[200:, chance] -= 0.05
    store.load("off", rows, case("smoking") / "study.toml")
    assert run_json(store.path, "policy", "sound")["findings"] == []
    for command in ("policy", "what-if"):
        found = run_json(store.path, command, "off")["findings"]
        assert "policy_mismatch" in [finding["code"] for finding in found]
        text = run(store.path, command, "off")
        assert text.index("Urgent and unresolved") < text.index("of available decisions")


def test_a_samplers_run_is_saved_reopened_and_passed_on(store_path, tmp_path):
    folder, prior = case("posterior"), tmp_path / "prior.toml"
    run(store_path, "load", "ran", folder / "log.csv", "--spec", folder / "study.toml")
    assert "95% credible interval" in run(store_path, "policy", "ran", "--intervals")
    assert run_json(store_path, "policy", "ran", "--replay")["differing"] == 0
    assert run_json(store_path, "policy", "ran", "--logged")["drivers"][0]["term"] == "stress"
    flags = "--prior-sd", "0.3", "--smoothing", "0", "0", "--updates", "weekly", "--gain"
    first = run_json(store_path, "what-if", "ran", *flags, "--save", "tight")
    assert first["gain_over_current"]["compared_with"] == "current settings"
    assert "weekly, with decisions at least 12 hours old" in run(store_path, "runs", "ran")

    store = Store(store_path)
    store.set_spec("ran", store.study("ran").spec.changed("learner", noise_sd=5))
    again = run_json(store_path, "what-if", "ran", "--run", "tight", "--export-prior", prior)
    assert again["policies"] == first["policies"]
    advantage = [one["mean"] for one in first["policies"][0]["advantage"]]
    assert Spec.read(prior).learner.prior_mean[3:] == pytest.approx(advantage)


def words(report):
    return " ".join(str(block) for chapter in report.sections for block in chapter.blocks)


def test_a_report_has_a_learner_only_if_it_ran_or_is_asked_for(store):
    def printed(**asked):
        return words(make_report(store.study("trial"), **asked))

    assert "offline refit" not in printed()
    assert "In the trial, the chance of treatment" in printed()
    assert "An offline refit" in printed(sections=["policy"])
    store.load("ran", case("posterior") / "log.csv", case("posterior") / "study.toml")
    whole = make_report(store.study("ran"), sections=["policy", "propensities", "methods"])
    for said in ("credible", "should have done", "ran Bayesian posterior sampling"):
        assert said in words(whole)
    assert "actor" not in words(whole)
    assert "cannot be given" not in words(whole)
