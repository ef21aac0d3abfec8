import json
from datetime import date
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jitai_dash import SpecError, Store, Study, simulate
from jitai_dash.learner.replay import replay
from jitai_dash.simulation.engine import run_trial, simulate_trial
from jitai_dash.simulation.population import average_effect, with_effect
from jitai_dash.simulation.presets import PRESETS, make_scenario
from jitai_dash.simulation.scenario import SamplerName

DAY, HOUR = 86_400, 3600


def known_by(arrival, updates):
    """When an outcome reaches the learner: at once, at 03:00, or at 03:00 on a Monday."""
    if updates == "step":
        return arrival
    moment = pd.Timestamp(arrival, unit="s")
    update = moment.normalize() + pd.Timedelta(hours=3)
    while update < moment or (updates == "weekly" and update.day_name() != "Monday"):
        update += pd.Timedelta(days=1)
    return update.timestamp()


@given(
    updates=st.sampled_from(["step", "nightly", "weekly"]),
    pooling=st.sampled_from(["participant", "study"]),
    better=st.sampled_from(["higher", "lower"]),
    late=st.sampled_from([0, 0.5]),
    use_context=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_posterior_sampling_matches_bayes_rule_on_what_was_known(seed, **settings):
    small = {"participants": 3, "decisions": 45, "enrolment_days": 3, "missing": 0.2}
    feedback = {"carryover": 0.5, "habituation": 0.8, "rest": seed % 2, "treatment_dropout": 0.02}
    answers = {"response": [1, 1, 0, 0], "response_effect": [1, 0, 0, 0]}
    scenario = make_scenario("trial", dropout=0.5, **small, **feedback, **answers, **settings)
    trial = simulate_trial(scenario, seed=seed)
    columns = [
        (trial.context[name] - scenario.scale[name].centre) / scenario.scale[name].sd
        for name in scenario.features * scenario.use_context
    ]
    x = np.column_stack([np.ones(len(trial)), *columns])
    reward = (trial.outcome - 5) * (1 if scenario.better == "higher" else -1)
    observed = np.flatnonzero(trial.available & ~np.isnan(trial.outcome))
    ready = np.array([known_by(trial.arrival[row], scenario.updates) for row in observed])
    who, place = trial.participant.codes, np.argsort(trial.log().study_order)
    for row in np.flatnonzero(trial.available):
        own = (who[observed] == who[row]) | (scenario.pooling == "study")
        seen = observed[own & (ready <= trial.time[row]) & (place[observed] < place[row])]
        mean = variance = 0
        for action, sign in [(0, -1), (1, 1)]:
            arm = seen[trial.action[seen] == action]
            covariance = np.linalg.inv(np.eye(x.shape[1]) + x[arm].T @ x[arm])
            mean += sign * x[row] @ covariance @ x[arm].T @ reward[arm]
            variance += x[row] @ covariance @ x[row]
        expected = np.clip(stats.norm.cdf(mean / variance**0.5), 0.2, 0.8)
        assert trial.probability[row] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("smoking", {"participants": 2, "decisions": 900}),
        ("smoking", {"participants": 3, "decisions": 60, "pooling": "study", "limits": (0.4, 0.6)}),
        ("trial", {"participants": 4, "updates": "step", "late": 0, "missing": 0.2}),
        ("trial", {"participants": 4, "updates": "step", "late": 0, "use_context": False}),
        ("smoking", {"participants": 2, "rest": 1, "response": [0, 1, 0, 0]}),
        ("contextual", {"decisions": 150, "outcome_type": "binary"}),
    ],
)
def test_an_actor_critic_log_replays(name, settings):
    log = simulate(name, seed=2, sampler="actor-critic", **settings).log
    assert log.spec.learner.deployed
    np.testing.assert_allclose(replay(log)[:, 1], log.logged_probability, atol=1e-7)


@pytest.mark.parametrize(
    "settings",
    [
        {"updates": "step", "pooling": "study", "actions": 3},
        {"updates": "step", "delay_hours": 5, "better": "lower", "use_context": False},
        {"updates": "nightly", "delay_hours": 12, "model": "centred", "prior_sd": 0.5},
        {"updates": "weekly", "model": "centred", "smoothing": {"steepness": 8}, "noise_sd": 2},
        {"updates": "nightly", "sampler": "actor-critic", "actions": 3, "delay_hours": 7},
    ],
)
def test_a_log_replays_under_any_schedule_model_and_number_of_actions(settings):
    study = simulate("burden", participants=4, decisions=80, **settings)
    log = study.log
    assert log.spec.learner.deployed
    assert np.ptp(log.probabilities[log.available, 1]) > 0.1
    np.testing.assert_allclose(
        replay(log)[log.available], log.probabilities[log.available], 0, 1e-6
    )


@pytest.mark.parametrize("settings", [{"sampler": "fixed"}, {"late": 0.1}, {"decimals": 2}])
def test_a_log_that_cannot_replay_does_not_claim_to(settings):
    assert not make_scenario("smoking", **settings).spec.learner.deployed


@pytest.mark.parametrize(("sampler", "participants"), [("actor-critic", 60), ("posterior", 2500)])
def test_threads_do_not_change_the_log(sampler, participants):
    scenario = make_scenario("trial", sampler=sampler, participants=participants)
    one, many, other = (
        run_trial(scenario, seed, threads=threads).decided
        for seed, threads in [(1, 1), (1, 5), (2, 5)]
    )
    np.testing.assert_array_equal(one.probability, many.probability)
    np.testing.assert_array_equal(one.outcome, many.outcome)
    assert not np.array_equal(one.outcome[:100], other.outcome[:100], equal_nan=True)


@pytest.mark.parametrize("sampler", get_args(SamplerName))
@pytest.mark.parametrize("name", PRESETS)
def test_every_scenario_runs_under_every_sampler_and_reads_back(name, sampler):
    trial = simulate_trial(name, sampler=sampler, participants=3, decisions=40)
    direct, read = trial.log(), Study.from_frame(trial.frame(), trial.spec).log
    assert direct.participants == read.participants == ("P001", "P002", "P003")
    for part in ("decision", "time", "day", "available", "action", "probability", "outcome"):
        np.testing.assert_allclose(getattr(read, part), getattr(direct, part), rtol=1e-14)
    assert direct.valid_probability[direct.available].all()
    assert not direct.action[~direct.available].any()


def test_the_realistic_trial_has_the_conditions_that_it_states():
    trial = simulate_trial("trial", participants=2000, start=date(2024, 2, 29), seed=3)
    frame = trial.frame()
    people = frame.groupby("participant")
    assert frame["available"].mean() == pytest.approx(0.8, abs=0.005)
    assert frame["log_steps"].isna().mean() == pytest.approx(0.02, abs=0.002)
    assert (people.size() < 210).mean() == pytest.approx(0.1, abs=0.02)
    assert (trial.arrival - trial.time >= 4 * HOUR).mean() == pytest.approx(0.098, abs=0.003)
    entry = people["time"].min().dt.date
    assert (entry.min(), entry.nunique()) == (date(2024, 2, 29), 28)
    assert frame.groupby(["participant", frame["time"].dt.date]).size().max() == 5
    treated = frame[frame["available"] == 1].groupby(frame["probability"].round(1))
    np.testing.assert_allclose(treated["action"].mean(), treated["probability"].mean(), atol=0.015)


def test_the_log_at_a_moment_lacks_what_had_not_arrived():
    trial = simulate_trial("trial", late=1, missing=0)
    moment = trial.time.min() + 20 * DAY + 12 * HOUR
    past = trial.until(moment)
    assert past.time.max() <= moment < trial.time.max()
    assert np.isnan(past.outcome[past.time > moment - 4 * HOUR]).all()
    assert not np.isnan(past.outcome[past.time < moment - 20 * HOUR]).any()


@pytest.mark.parametrize(("updates", "count"), [("nightly", 28), ("weekly", 4), ("step", 140)])
def test_the_policy_id_advances_with_each_update(updates, count):
    calm = {"availability": 1, "missing": 0, "late": 0, "dropout": 0}
    trial = simulate_trial("trial", participants=1, decisions=140, updates=updates, **calm)
    assert len(trial.policy.present()) == count


def test_noise_has_the_stated_shape():
    def noise(name, **settings):
        run = run_trial(make_scenario(name, sampler="fixed", **settings), 0)
        return run.decided.outcomes[0, 0] - run.means[0]

    smoking = noise("smoking", decisions=20_000)
    assert stats.kstest(smoking / 0.1, stats.truncnorm(-1, 1).cdf).pvalue > 0.001
    assert stats.kstest(noise("contextual", decisions=20_000), stats.t(5).cdf).pvalue > 0.001
    carried = noise("two-arm", decisions=100_000, autocorrelation=0.7)
    moments = [np.mean(carried[lag:] * carried[: len(carried) - lag]) for lag in range(6)]
    np.testing.assert_allclose(moments, 0.7 ** np.arange(6), atol=0.03)


def test_treatment_carries_over_within_a_participant_only():
    settings = {"participants": 50, "decisions": 3, "noise_scale": 0, "carryover": 2}
    trial = simulate_trial("two-arm", sampler="fixed", **settings)
    action, outcome = trial.action.reshape(50, 3), trial.outcome.reshape(50, 3)
    np.testing.assert_array_equal(outcome, np.column_stack([np.zeros(50), 2 * action[:, :2]]))


def test_the_average_effect_by_hand():
    assert average_effect(make_scenario("smoking")) == pytest.approx(-0.4875, abs=1e-6)
    # Half of the two decision points keep the whole effect, less the quarter who have left.
    fading = make_scenario("two-arm", decisions=2, effect=[1], fade=1, dropout=0.5)
    assert average_effect(fading) == pytest.approx(1 / 1.75, abs=1e-3)


@pytest.mark.parametrize("outcome_type", ["continuous", "binary", "count"])
def test_the_average_effect_is_that_of_a_very_large_trial(outcome_type):
    varied = {"dropout": 0.6, "drift": 0.5, "effect_sd": 0.4, "decisions": 10}
    scenario = make_scenario("trial", outcome_type=outcome_type, sampler="fixed", **varied)
    scenario = with_effect(scenario, 0.25).changed(participants=100_000)
    assert run_trial(scenario, 0).true_effects()[0] == pytest.approx(0.25, abs=0.004)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"participants": 10**9}, "limit is 5,000,000"),
        ({"participants": 200_000, "decisions": 1}, "limit is 100,000"),
        ({"participants": 1, "decisions": 10**6, "decisions_per_day": 1}, "days a participant"),
        ({"participants": 500, "sampler": "actor-critic", "pooling": "study"}, "one actor-critic"),
        ({"participants": 0}, "participants cannot be 0"),
        ({"availabilty": 0.5}, 'Did you mean "availability"'),
        ({"effect": [1]}, "one number for each of: intercept, log_steps_before"),
        ({"effect": [float("nan"), 0, 0, 0]}, "effect cannot be"),
        ({"features": ["mood"]}, '"mood" is not a context'),
        ({"limits": [0.9, 0.1]}, "lower limit first"),
        ({"outcome": "action"}, "distinct names"),
        ({"correlation": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "positive definite"),
        ({"response": [1]}, "response needs one number for each of"),
        ({"response_effect": [1, 0, 0, 0]}, "needs response"),
        ({"outcome_type": "count", "baseline": [500, 0, 0, 0]}, "log scale"),
        ({"prior_sd": [1, 2]}, "prior SD has 2 numbers"),
        ({"model": "centred", "actions": 3}, "two actions"),
        ({"seed": -1}, "whole number from 0"),
        ({"seed": None}, "whole number from 0"),
        ({"scenario": "smokin"}, 'Did you mean "smoking"'),
    ],
)
def test_bad_settings_are_refused_with_the_cause(settings, message):
    with pytest.raises(SpecError, match=message):
        simulate(**settings)


@pytest.mark.parametrize("size", [{"participants": 3000}, {"decisions": 30_000}])
def test_raising_from_progress_cancels(size):
    def cancel(done, total):
        raise InterruptedError(done, total)

    with pytest.raises(InterruptedError) as raised:
        simulate("smoking", progress=cancel, **size)
    done, total = raised.value.args
    assert done == 1 < total


def fixed(participants=4000, decisions=12, **settings):
    """A trial without noise or context, as participants by decisions."""
    sizes = {"participants": participants, "decisions": decisions}
    frame = simulate_trial("two-arm", sampler="fixed", noise_scale=0, **sizes, **settings).frame()
    return frame.pivot(index="participant", columns="decision")


def test_the_effect_wears_off_with_the_last_five_treatments():
    trial = fixed(effect=[2], habituation=0.8)
    action, outcome = trial["action"].to_numpy(), trial["outcome"].to_numpy()
    recent = action[:, 6:11].sum(axis=1)
    for count in (1, 2, 3, 4):
        treated = (recent == count) & (action[:, 11] == 1)
        assert outcome[treated, 11].mean() == pytest.approx(2 - 0.32 * count, abs=0.15)
    np.testing.assert_array_equal(outcome[:, 0], 2 * action[:, 0])


def test_a_treatment_is_followed_by_its_rest_and_no_more():
    trial = fixed(200, rest=2)
    action = np.pad(trial["action"].to_numpy(), [(0, 0), (2, 0)])
    np.testing.assert_array_equal(trial["available"], 1 - action[:, :-2] - action[:, 1:-1])


def test_people_leave_only_after_a_treatment():
    action = fixed(treatment_dropout=0.2)["action"]
    left = action[action[12].isna()]
    assert (left.ffill(axis=1)[12] == 1).all()
    assert len(left) / 4000 == pytest.approx(1 - 0.9**11, abs=0.025)


def test_outcomes_go_missing_by_action_and_context():
    answers = {"response": [0, 0, 1, 0], "response_effect": [1, 0, -3, 0], "missing": 0.1}
    frame = simulate_trial("trial", participants=500, **answers).frame()
    seen = frame["log_steps"].notna().groupby([frame["action"], frame["at_home"]]).mean()
    np.testing.assert_allclose(seen, 0.9 * stats.logistic.cdf([0, 1, 1, -1]), atol=0.012)


@pytest.mark.parametrize("outcome_type", ["continuous", "binary", "count"])
def test_the_true_means_are_those_of_the_outcomes_whatever_came_before(outcome_type):
    feedback = {"habituation": 1, "carryover": 0.5, "autocorrelation": 0.5, "noise_scale": 0.5}
    scenario = make_scenario(
        "trial", outcome_type=outcome_type, participants=1000, effect=[1, 0, 0, 0], **feedback
    )
    run = run_trial(scenario, 0)
    action = run.decided.action
    error = run.decided.outcome - np.where(action, run.means[1], run.means[0])
    errors = pd.Series(error).groupby([action, np.roll(action, 1)])
    assert (errors.mean().abs() < 5 * errors.sem()).all()


@pytest.mark.parametrize("name", ["trial", "smoking"])
def test_a_truth_stored_by_the_first_release_opens_and_makes_the_same_trial(store_path, name):
    stored = json.loads(Path(__file__).with_name("released_truths.json").read_text())[name]
    store, other = Store(store_path), simulate_trial("two-arm", decisions=20)
    store.save_simulated("old", other.frame(), other.spec, stored["truth"])
    study = store.study("old")
    assert study.snapshot.truth == stored["truth"]
    again = simulate(study, seed=study.snapshot.truth["seed"])
    np.testing.assert_allclose(again.log.outcome[:20:4], stored["outcomes"])
