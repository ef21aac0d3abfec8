import re

import numpy as np
import pytest
from scipy import stats

from jitai_dash import NotEstimable, SpecError, Study, simulate
from jitai_dash.api.simulation import coverage, learning, power
from jitai_dash.core.analysis import default_method
from jitai_dash.simulation.engine import simulate_trial
from jitai_dash.simulation.population import average_effect
from jitai_dash.simulation.presets import TRIALS, make_scenario
from jitai_dash.views.simulation import method_label


@pytest.fixture(scope="module")
def smoking():
    return learning("smoking", runs=200, decisions=1000)


def medians(result, measure):
    return {point.decisions: point.median for point in result.points if point.measure == measure}


def test_the_smoking_example_has_the_known_optimum(smoking):
    np.testing.assert_allclose(smoking.best_theta, [0.518061, 0.277767, 0.233864, 0.127118], 1e-5)
    np.testing.assert_allclose(smoking.best_mu, [1.2, 0.8, 0.5, 0, -0.5, -0.2, 0.3, -0.15], 0, 1e-9)
    assert smoking.best_objective == pytest.approx(1.5545326, abs=1e-6)
    assert smoking.uniform_objective == pytest.approx(1.60625, abs=1e-6)
    assert smoking.exact


def test_the_critic_learns_at_the_known_pace(smoking):
    error = medians(smoking, "critic_error")
    assert [error[100], error[300], error[1000]] == pytest.approx([0.345, 0.186, 0.079], rel=0.1)


def test_the_policy_converges_at_the_rate_of_the_theory(smoking):
    error, scaled = medians(smoking, "policy_error"), medians(smoking, "scaled_policy_error")
    assert error[1000] < 0.012 < error[300] < error[100]
    assert max(value for t, value in scaled.items() if t >= 100) < 0.35
    regret = medians(smoking, "regret")
    assert regret[100] / 100**0.5 > regret[300] / 300**0.5 > regret[1000] / 1000**0.5 > 0


def test_with_no_effect_the_policy_goes_to_uniform():
    result = learning("no-effect", runs=40, decisions=1000)
    error = medians(result, "policy_error")
    assert not result.best_theta.any()
    assert error[1000] < 0.015 < error[100]
    assert "coin toss" in repr(result)


def test_one_run_is_the_simulated_study_of_the_same_seed():
    result, study = learning("smoking", runs=1, seed=4), simulate("smoking", seed=4)
    (policy,) = study.policy().to_dict()["policies"]
    assert medians(result, "critic_error")[300] == pytest.approx(
        np.linalg.norm(policy["mu"] - result.best_mu)
    )
    assert medians(result, "policy_error")[300] == pytest.approx(
        np.linalg.norm(policy["theta"] - result.best_theta), abs=1e-6
    )
    urge, affect = study.log.column("urge"), study.log.column("affect")
    x = np.column_stack([np.ones(300), urge, affect, urge * affect])
    saved, best = x @ [0.5, 0.2, -0.3, 0.15], 1 / (1 + np.exp(-x @ result.best_theta))
    regret = saved @ (best - study.log.logged_probability)
    assert medians(result, "regret")[300] == pytest.approx(regret)


def test_a_critic_that_cannot_be_right_is_said_to_be_so():
    result = learning("trial", runs=3)
    assert "not the whole truth" in repr(result)


def table(result):
    return {(method_label(row), row.target): row for row in result.covered}


@pytest.mark.parametrize("outcome_type", ["continuous", "binary", "count"])
def test_adaptive_regions_cover_where_unweighted_ones_do_not(outcome_type):
    rows = table(coverage("contextual", outcome_type=outcome_type, repetitions=1000))
    for target in ("all", "effect"):
        assert 0.87 <= rows["adaptive", target].coverage <= 0.935
    assert rows["unweighted", "effect"].coverage < 0.87


def test_only_the_weighted_z_statistic_is_normal():
    rows = table(coverage("two-arm", repetitions=1500))
    weighted, plain = (rows[method, "effect"].z for method in ("adaptive", "unweighted"))
    assert stats.kstest(plain, "norm").pvalue < 1e-6
    assert weighted.std() == pytest.approx(1, abs=0.07)
    assert plain.std() > 1.15


def test_without_adaptivity_the_textbook_interval_has_its_textbook_width():
    rows = table(coverage("two-arm", sampler="fixed", decisions=400, effect=[3], repetitions=600))
    assert rows["unweighted", "effect"].size == pytest.approx(1.645 * 2 / 20, rel=0.01)
    assert rows["unweighted", "effect"].coverage == pytest.approx(0.9, abs=0.04)


def test_regions_shrink_along_the_curve():
    frame = coverage("contextual", repetitions=50, curve=True).to_frame()
    path = frame[(frame["method"] == "adaptive") & (frame["target"] == "all")]
    assert path["decisions"].tolist() == [100, 250, 500, 750, 1000]
    assert path["size"].is_monotonic_decreasing


@pytest.mark.parametrize("name", TRIALS)
def test_the_default_interval_covers_in_trial_like_scenarios(name):
    default = table(coverage(name, repetitions=100, anytime=False))["wcls", "effect"]
    assert (default.refused, default.missing) == (0, "weighted")
    assert default.coverage >= 0.87


def test_the_experiment_can_fail_an_interval():
    result = coverage("baselines-differ", repetitions=100, anytime=False)
    assert table(result)["unweighted", "effect"].coverage < 0.8
    assert re.search(r"\(unweighted\): .*, too seldom", repr(result))


def test_dropping_rows_fails_where_outcomes_go_missing_by_action_and_context():
    result = coverage("nonresponse", participants=400, effect_sd=0, repetitions=40, anytime=False)
    rows = table(result)
    assert rows["wcls, dropping rows", "effect"].coverage < 0.5
    assert rows["wcls", "effect"].coverage > 0.85


def test_only_the_anytime_interval_survives_daily_looks():
    rows = table(coverage("looks-differ", participants=20, decisions=60, repetitions=200))
    assert rows["anytime, daily looks", "effect"].coverage >= 0.95
    assert rows["wcls, daily looks", "effect"].coverage < 0.92


def test_the_population_effect_under_feedback_is_that_worked_by_hand():
    """The second decision is available after no treatment, or else has a dose of 1 in 5."""
    plain = {"participants": 500, "decisions": 2, "effect": [1], "sampler": "fixed"}

    def effect(**settings):
        return coverage("two-arm", repetitions=1, **plain, **settings).effects["two-arm"]

    assert effect(habituation=1, probability=0.8) == pytest.approx(1 - 0.8 / 5 / 2, abs=0.003)
    assert effect(fade=1, rest=1, probability=0.8) == pytest.approx(1 / 1.2, abs=0.01)
    assert effect(fade=1, treatment_dropout=0.5) == pytest.approx(1 / 1.75, abs=0.01)
    assert effect(fade=1, response=[-1], response_effect=[2]) == pytest.approx(0.5)


@pytest.mark.parametrize("outcome_type", ["continuous", "binary", "count"])
def test_without_feedback_the_simulated_population_effect_is_the_integral(outcome_type):
    scenario = make_scenario("trial", outcome_type=outcome_type, participants=400, decisions=30)
    simulated = coverage(scenario, repetitions=1, anytime=False).effects["trial"]
    assert simulated == pytest.approx(average_effect(scenario), abs=0.004)


@pytest.mark.parametrize("name", ["trial", "burden"])
@pytest.mark.parametrize("outcome_type", ["continuous", "binary"])
def test_experiments_analyse_a_trial_as_its_study_would(name, outcome_type):
    settings = {"outcome_type": outcome_type, "late": 0.3, "decisions": 50}
    rows = table(coverage(name, repetitions=1, seed=5, **settings))
    trial = simulate_trial(name, seed=(5, 0), **settings)
    last_midnight = np.ceil(trial.time.max() / 86_400) * 86_400
    for label, log, asked in [
        (default_method(outcome_type), trial, {}),
        ("anytime, daily looks", trial.until(last_midnight), {"method": "anytime"}),
    ]:
        (shown,) = Study.from_frame(log.frame(), log.spec).effects(**asked).estimates
        assert rows[label, "effect"].size == pytest.approx((shown.upper - shown.lower) / 2)


def test_refusals_are_counted_and_not_hidden():
    rows = table(coverage("contextual", outcome_type="binary", decisions=25, repetitions=60))
    assert 0 < rows["adaptive", "all"].refused < 60
    with pytest.raises(NotEstimable, match="No repetition"):
        coverage("contextual", decisions=3, repetitions=5)


def test_power_at_a_fixed_probability_is_that_of_a_t_test():
    sizes, effect, decisions = [12, 40], 0.15, 50
    result = power(
        "two-arm", participants=sizes, average_effect=effect, decisions=decisions, repetitions=400
    )
    plans = {(plan.sampler, plan.participants): plan for plan in result.plans}
    for size in sizes:
        df, shift = size - 2, effect * (size * decisions) ** 0.5 / 2
        expected = stats.nct.sf(stats.t.ppf(0.975, df), df, shift)
        assert plans["fixed", size].power == pytest.approx(expected, abs=0.07)
        assert plans["fixed", size].gain == pytest.approx(effect / 2, abs=0.002)
        assert plans["posterior", size].power < plans["fixed", size].power
        assert plans["posterior", size].gain > plans["fixed", size].gain
    assert result.needed("fixed").participants == 40
    assert "40 participants under a fixed probability" in repr(result)


def test_with_no_average_effect_power_is_the_rate_of_false_alarms():
    result = power("trial", effect=[0, 0, 0, 0], participants=30, decisions=30, repetitions=400)
    assert result.effect == 0
    assert [plan.power for plan in result.plans] == pytest.approx([0.05, 0.05], abs=0.03)


def test_a_lower_cost_is_a_gain_and_a_detection():
    (plan,) = power("smoking", sampler="fixed", participants=10, repetitions=5).plans
    assert (plan.power, plan.gain) == pytest.approx((1, 0.4875 / 2), abs=0.01)


def test_a_rise_in_a_cost_is_called_a_harm():
    said = repr(power("smoking", average_effect=0.1, participants=5, decisions=30, repetitions=3))
    assert "is a harm" in said
    assert "worsens by 0.0" in said
    assert "improves" not in said


def test_power_says_what_habituation_leaves_of_the_effect():
    settings = {"sampler": "fixed", "habituation": 1, "participants": 10, "repetitions": 5}
    (plan,) = power("two-arm", average_effect=0.4, **settings).plans
    assert plan.effect == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("experiment", "settings", "message"),
    [
        (coverage, {"repetitions": 0}, "1 to 100,000"),
        (coverage, {"repetitions": 100_000, "decisions": 100_000}, "rows in all"),
        (coverage, {"level": 90}, "level must be"),
        (coverage, {"scenario": "trial", "curve": True}, "have a curve"),
        (coverage, {"scenario": "one", "decisions": 100_000}, "daily looks"),
        (learning, {"runs": 10**7}, "1 to 100,000"),
        (learning, {"runs": 160, "decisions": 30_000}, "visits of the actor"),
        (power, {"participants": []}, "from 1 to 20"),
        (power, {"outcome_type": "binary", "average_effect": 3}, "cannot have an average effect"),
        (power, {"average_effect": float("nan")}, "cannot have an average effect"),
    ],
)
def test_bad_experiments_are_refused(experiment, settings, message):
    with pytest.raises(SpecError, match=message):
        experiment(**settings)
