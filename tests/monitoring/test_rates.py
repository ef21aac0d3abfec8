"""Small seeded versions of the experiment in docs/validation.md, and trials of other makes."""

import contextlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from benchmarks.alarm_rates import (
    KINDS,
    RECURRENCES,
    SAMPLERS,
    detection,
    false_alarms,
    outage_is_urgent,
    reopens,
)
from jitai_dash.api.simulation import save_trial
from jitai_dash.api.store import Store
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.snapshot import Change, Snapshot
from jitai_dash.learner import replay
from jitai_dash.monitoring.checks import CHECKS, check_health
from jitai_dash.monitoring.trial import Trial
from jitai_dash.simulation.engine import simulate_trial
from jitai_dash.simulation.faults import FAULTS, plant
from jitai_dash.study import Study
from tests.monitoring.logs import DAY, columns, found, log_of, only, study_of, thompson
from tests.support import CASES, case

OUTCOMES = {
    "normal": lambda random, mean: random.normal(mean),
    "binary": lambda random, mean: random.random(len(mean)) < expit(mean - 1.5),
    "count": lambda random, mean: random.poisson(np.exp(mean - 0.5)),
    "zero-inflated": lambda random, mean: random.lognormal(mean) * (random.random(len(mean)) < 0.3),
}


def test_healthy_trials_checked_every_day_stay_quiet():
    kinds = [kind for kind in KINDS if kind != "actor-critic"]
    rates = [false_alarms(kind, range(2 * i, 2 * i + 2)) for i, kind in enumerate(kinds)]
    assert sum(rate.alarmed for rate in rates) <= 0.05 * sum(rate.trials for rate in rates)
    assert max(rate.typical_watch for rate in rates if rate.kind in SAMPLERS) <= 2


def test_there_is_a_fault_for_every_check():
    # That one needs a status, which no log holds. test_status.py plants it.
    assert set(FAULTS) >= set(CHECKS) - {"randomised_while_away"}


@pytest.mark.parametrize(("people", "per_day"), [(12, 5), (12, 1)])
@pytest.mark.parametrize("days", [7, 365])
def test_an_outage_is_urgent_within_a_day_of_falling_due(people, per_day, days):
    assert all(outage_is_urgent(seed, people, per_day, days) for seed in range(3))


@pytest.mark.parametrize("fault", RECURRENCES)
def test_a_resolved_finding_returns_with_its_fault_and_not_otherwise(fault):
    assert [reopens(seed, fault, again) for seed in (0, 1) for again in (True, False)] == [
        True,
        False,
    ] * 2


# A shift of the outcomes shows only as clearly as the effect does, which is faint here.
@pytest.mark.parametrize("code", [fault for fault in FAULTS if fault != "shifted_outcomes"])
def test_each_planted_fault_is_found_for_the_right_participant(code):
    trials = 3 if code == "policy_mismatch" else 10
    assert detection(code, range(trials)).found >= 0.9 * trials


@pytest.mark.parametrize(
    "code",
    ["stale_data", "conflicting_duplicate", "fallback_policy", "repeated_decision", "future_time"],
)
def test_a_planted_fault_survives_the_store(store_path, code):
    planted, store = plant(simulate_trial("trial", participants=4), code), Store(store_path)
    save_trial(store, "trial", planted.trial)
    assert only(store.study("trial"), code).participant == planted.participant


def test_a_fault_that_the_scenario_cannot_have_is_refused():
    with pytest.raises(SpecError, match="stuck_policy needs a policy that learns"):
        plant(simulate_trial("trial", sampler="fixed"), "stuck_policy")
    with pytest.raises(SpecError, match='Did you mean "time_order"'):
        plant(simulate_trial("trial"), "timeorder")


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(("every", "decimals"), [(1, 2), (5, None), (35, 2), (35, None)])
def test_another_simulators_healthy_trials_stay_quiet(outcome, every, decimals):
    log = log_of(thompson(every, OUTCOMES[outcome], every, decimals=decimals))
    for now in np.arange(log.time.min() + DAY, log.time.max(), 2 * DAY):
        health = check_health(Trial(log.take(log.time <= now), now, running=True))
        assert health.urgent == ()
        assert len(health.open("watch")) <= 2


@pytest.mark.parametrize("spec", sorted(CASES.glob("*/*.toml")), ids=str)
def test_the_reference_logs_are_healthy(spec):
    health = Study.from_frame(pd.read_csv(spec.with_name("log.csv")), spec).check()
    # One lacks a third of its outcomes by design, and the other's come from a table not given here.
    if spec.parent.name in ("missing", "tables"):
        assert {finding.code for finding in health.urgent} == {"missing_outcomes"}
        return
    assert health.urgent == ()
    assert len(health.open("watch")) <= 1


def test_heartsteps_has_nothing_urgent_and_four_gaps():
    folder = case("heartsteps")
    health = Study.from_frame(pd.read_csv(folder / "log.csv"), folder / "study.toml").check()
    assert health.urgent == ()
    gaps = {
        f.participant: f.first_decision for f in health.findings if f.code == "missing_decisions"
    }
    assert gaps == {"2": 54, "17": 179, "29": 182, "36": 59}


@pytest.fixture
def smoking():
    folder = case("smoking")
    return Study.from_frame(pd.read_csv(folder / "log.csv"), folder / "study.toml").log


def shifted(log, start, **changes):
    """The log with its probabilities slightly wrong from a row on."""
    chance = log.logged_probability + 0.002 * (np.arange(len(log)) >= start)
    return replace(log, logged_probability=chance, **changes)


def test_replay_names_the_first_decision_that_differs_whatever_is_excluded(smoking):
    assert "policy_mismatch" in Study(Snapshot(smoking)).check().passed
    excluded = smoking.decision < 50
    finding = only(Study(Snapshot(shifted(smoking, 120, excluded=excluded))), "policy_mismatch")
    assert (finding.severity, finding.first_decision) == ("urgent", 121)


def test_the_first_difference_is_exact_where_only_a_spread_is_replayed(smoking, monkeypatch):
    monkeypatch.setattr(replay, "EFFORT", 1)
    for start in (201, 202, 203):
        finding = only(Study(Snapshot(shifted(smoking, start))), "policy_mismatch")
        assert finding.first_decision == start + 1


@pytest.mark.parametrize(("revised", "severity"), [(100, "watch"), (121, "urgent")])
def test_only_an_earlier_revision_excuses_a_mismatch(smoking, revised, severity):
    log = shifted(smoking, 120, outcome_changed=smoking.decision == revised)
    finding = only(Study(Snapshot(log)), "policy_mismatch")
    assert finding.severity == severity
    assert ("late or revised" in finding.message) == (severity == "watch")


def test_a_withdrawal_excuses_a_pooled_learner():
    trial = simulate_trial("smoking", participants=4, decisions=30, pooling="study")
    assert found(Study(Snapshot(trial.log())), "policy_mismatch") == []
    log = trial.take(trial.participant.codes != 1).log()
    assert only(Study(Snapshot(log)), "policy_mismatch").severity == "urgent"
    changes = (Change(2, pd.Timestamp.now("UTC"), "withdrawal", ""),)
    assert only(Study(Snapshot(log, changes=changes)), "policy_mismatch").severity == "watch"


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 0.02, 0.3, 1]),
    st.sampled_from([0, 0.3, 1]),
    st.sets(st.sampled_from(["time", "decision", "logged_probability", "day", "policy"])),
    st.sampled_from([2, 3]),
)
def test_any_wreck_of_a_log_gets_answers_that_json_can_hold(seed, kept, damage, lacking, actions):
    table, random = columns(3, 12, seed), np.random.default_rng(seed)

    def some():
        return random.random((3, 60)) < damage * random.integers(2)

    table |= {"day": table["decision"] // 5 * 1.0, "policy": table["decision"] // 3}
    for name in ("time", "day", "logged_probability", "outcome", "stress"):
        table[name][some()] = np.nan
    table["action"][some()], table["policy"][some()] = -1, -1
    table |= {"available": ~some(), "excluded": some(), "conflicting": some()}
    design = {"actions": list("abc"[:actions]), "probability_of": "action_taken"}
    study = study_of(
        {name: values for name, values in table.items() if name not in lacking},
        random.random((3, 60)) < kept,
        design={**design, "limits": [0.3, 0.7], "decisions_per_day": 5},
    )
    with np.errstate(all="raise", under="ignore"):
        results = [study.check(), study.check("2026-04-01"), study.enrolment(), study.roster()]
        results += [study.completeness(), study.dose(), study.missing_by_action()]
        results += [study.timeline(name, context="stress") for name in study.log.participants]
        results.append(study.participant_days("treated", study.log.participants))
        with contextlib.suppress(NotEstimable):
            results += [study.audit(), study.audit(by="time")]
    for result in results:
        json.dumps(result.to_dict(), allow_nan=False)
    assert not any("nan" in finding.message for finding in results[1].findings)
