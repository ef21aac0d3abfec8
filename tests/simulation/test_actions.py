"""Scenarios with three or more actions."""

import numpy as np
import pytest
from scipy import stats

from jitai_dash import SpecError, Store, Study, coverage, learning, power, simulate
from jitai_dash.api.simulation import scenario_of
from jitai_dash.simulation.engine import simulate_trial
from tests.dashboard import control, open_page, shown
from tests.support import run, run_json

ARMS = {"actions": 3, "effect": [0.2, -0.4]}


@pytest.mark.parametrize("sampler", ["fixed", "posterior", "actor-critic"])
def test_actions_follow_their_logged_probabilities_and_effects_are_recovered(sampler):
    size = {"participants": 100, "decisions": 100, "limits": (0.1, 0.8)}
    trial = simulate_trial("two-arm", sampler=sampler, **size, **ARMS)
    study = Study.from_frame(trial.frame(), trial.spec)
    chances, taken = study.log.probabilities, np.eye(3)[study.log.action]
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert 0.1 - 1e-9 <= chances.min() <= chances.max() <= 0.8 + 1e-9
    z = (taken - chances).sum(axis=0) / np.sqrt((chances * (1 - chances)).sum(axis=0))
    assert np.abs(z).max() < 4
    if sampler == "fixed":
        np.testing.assert_allclose(chances[0], [0.5, 0.25, 0.25])
    else:
        assert np.argsort(taken.sum(axis=0)).tolist() == [2, 0, 1]
    assert trial.truth["effects"] == pytest.approx([0.2, -0.4])
    for found, truth in zip(study.effects().estimates, [0.2, -0.4], strict=True):
        assert abs(found.estimate - truth) < 4 * found.std_error
    assert not study.check().urgent


def test_any_treatment_counts_towards_rest_and_habituation():
    size = {"participants": 3000, "decisions": 3, "sampler": "fixed", "noise_scale": 0}
    trial = simulate_trial("two-arm", actions=4, effect=[1], rest=1, habituation=1, **size)
    action, outcome = trial.action.reshape(-1, 3), trial.outcome.reshape(-1, 3)
    np.testing.assert_array_equal(trial.available.reshape(-1, 3)[:, 1:], action[:, :2] == 0)
    again = (action[:, 0] == 3) & (action[:, 2] > 0)
    assert outcome[again, 2].mean() == pytest.approx(0.8, abs=0.08)


def test_each_treatment_has_the_power_of_its_own_t_test():
    plain = {"sampler": "fixed", "decisions": 50, "repetitions": 300, "actions": 3}
    result = power("two-arm", participants=[30, 90], average_effect=[0.3, -0.12], **plain)
    for plan in result.plans:
        effect, df = abs(result.effects[int(plan.action) - 1]), plan.participants - 3
        shift = effect * (plan.participants * 50 / (1 / 0.5 + 1 / 0.25)) ** 0.5
        expected = stats.nct.sf(stats.t.ppf(0.975, df), df, shift)
        assert (plan.power, plan.treated) == pytest.approx((expected, 0.25), abs=0.08)
    assert result.needed("fixed").participants == 90
    by_hand = (1.96 + 0.842) ** 2 * 6 / 0.12**2 / 50
    assert result.closed_form.participants == pytest.approx(by_hand + 2, abs=1.5)


def test_learning_keeps_the_first_treatment():
    assert learning("two-arm", runs=1, decisions=5, **ARMS).best_mu == pytest.approx([0, 0.2])


def test_a_scenario_fitted_to_three_actions_has_each_effect():
    trial = simulate_trial("two-arm", participants=30, decisions=100, sampler="fixed", **ARMS)
    study = Study.from_frame(trial.frame(), trial.spec)
    fitted = scenario_of(study)
    assert (fitted.actions, fitted.sampler, fitted.probability) == (3, "fixed", 0.5)
    assert fitted.effect == pytest.approx([each.estimate for each in study.effects().estimates])


@pytest.mark.parametrize("name", ["two-arm", "burden"])
def test_coverage_runs_with_three_actions(name):
    result = coverage(name, actions=3, sampler="fixed", repetitions=60, anytime=False)
    assert result.covered[0].coverage > 0.8


@pytest.mark.parametrize(
    ("call", "settings", "message"),
    [
        (simulate, {"actions": 3, "effect": [1] * 12}, "or 2 such sets"),
        (simulate, {"actions": 5}, "1/5 must lie between"),
        (simulate, {"actions": 1}, "actions cannot be 1"),
        (power, {"actions": 3, "average_effect": [1, 2, 3]}, "each of the 2 treatments"),
    ],
)
def test_what_does_not_fit_the_actions_is_refused(call, settings, message):
    with pytest.raises(SpecError, match=message):
        call(**settings)


def test_the_commands_and_the_page_take_actions(store_path):
    flags = ["--scenario", "two-arm", "--actions", 3, "--decisions", 60]
    assert "0.200; -0.400" in run(store_path, "simulate", "s", *flags, "--set", "effect=[0.2,-0.4]")
    assert Store(store_path).study("s").log.probabilities.shape == (60, 3)
    sizes = ["--participants", 5, "--repetitions", 2]
    planned = run_json(store_path, "power", *flags, *sizes, "--effect", 1, "--effect", 2)
    assert planned["effects"] == [1, 2]
    with pytest.raises(SpecError, match="two actions"):
        run(store_path, "simulate", "t", *flags, "--fault", "miscalibrated")
    asked = {"scenario": "two-arm", "actions": "3", "effect": ["0.2", "-0.4"]}
    assert "0.200; -0.400" in shown(open_page(store_path, "simulate", **asked))
    app = open_page(store_path, "simulate", tab="power", sizes="5", power_repetitions="2", **asked)
    assert "treatment 2" in shown(control(app, "Work out the power").click().run())
