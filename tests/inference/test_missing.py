"""Missing outcomes, few participants, closed actions and the anytime interval."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from jitai_dash import NotEstimable, Study
from jitai_dash.inference import equations, missing, products
from tests.inference.trials import LOGS, closed_from, columns, numbers, study_of, subset, with_gaps
from tests.support import case


def logged(folder):
    frame = pd.read_csv(folder / "log.csv", dtype=str, keep_default_na=False)
    return Study.from_frame(frame, folder / "study.toml")


@pytest.mark.parametrize("outcome_type", ["continuous", "count"])
def test_weighting_matches_the_stacked_equations_differentiated_numerically(outcome_type):
    """All five regressions as one M-estimator, whose sandwich needs no formula of ours."""
    data = with_gaps(columns(1, 60, 20, 2, outcome_type))
    data["outcome"][19::20] = 1.0  # Nobody has stopped.
    a, seen, y = data["action"], ~np.isnan(data["outcome"]), np.nan_to_num(data["outcome"])
    z = np.column_stack([np.ones(1200), stats.zscore(data["x"]), stats.zscore(data["z"])])
    x, weight = np.column_stack([z, a]), 1 / data["chances"][np.arange(1200), a]
    mean = np.exp if outcome_type == "count" else np.asarray

    def terms(theta):
        *nuisances, own = np.split(theta, [3, 6, 9, 12])
        e = special.expit(np.where(a, z @ nuisances[1], z @ nuisances[0]))
        m = mean(np.where(a, z @ nuisances[3], z @ nuisances[2]))
        blip = np.exp(-own[3] * a) if outcome_type == "count" else 1
        residuals = [(seen - e) * (a == k) for k in (0, 1)]
        residuals += [seen * weight * (y - m) * (a == k) for k in (0, 1)]
        last = weight * blip * (m + seen * (y - m) / e - mean(x @ own))
        return np.hstack([*(z * r[:, None] for r in residuals), x * last[:, None]])

    def equations(theta):
        return terms(theta).sum(axis=0) - theta * ([0, 1, 1] * 4 + [0] * 4)

    theta = optimize.root(equations, np.zeros(16), tol=1e-12).x
    bread = -optimize.approx_fprime(theta, equations, 1e-7)
    scores = terms(theta).reshape(60, 20, 16).sum(axis=1)
    (ours,) = study_of(data, outcome_type).effects(controls=["x", "z"]).estimates
    assert ours.estimate == pytest.approx(theta[-1], rel=1e-6)
    # emee is always corrected for small samples, by a few percent at 60 participants.
    error = np.linalg.norm(np.linalg.solve(bread, scores.T)[-1])
    assert 0.9999 < ours.std_error / error < (1.04 if outcome_type == "count" else 1.0001)


def test_weighting_removes_the_bias_that_dropping_has():
    data = columns(2, 400, 200)
    data["outcome"] += data["action"] * data["x"]
    study = study_of(with_gaps(data))
    (weighted,) = study.effects(controls=["x"]).estimates
    (dropped,) = study.effects(controls=["x"], missing="drop").estimates
    assert weighted.lower < 0.3 < weighted.upper
    assert dropped.lower > 0.35


def test_outcomes_that_are_not_due_yet_change_nothing():
    data = columns(3)
    late = np.arange(1200) % 60 >= 50 + data["who"] % 5
    waiting = study_of(data, outcome=np.where(late, np.nan, data["outcome"])).effects(
        controls=["x"]
    )
    assert waiting.estimates == study_of(subset(data, ~late)).effects(controls=["x"]).estimates
    assert waiting.rows_weighted_for == 0


def test_the_units_of_a_control_do_not_change_the_weighting():
    data = with_gaps(columns(4))
    plain, moved = (
        study_of(data, x=x).effects(controls=["x", "z"]) for x in (data["x"], data["x"] * 1e5 + 2e9)
    )
    assert_allclose(numbers(moved, "lower"), numbers(plain, "lower"), rtol=1e-7)


def test_a_context_with_hardly_any_outcomes_is_named():
    data = columns(5, 40, 100)
    away = np.arange(4000) % 4 == 0
    lost = away & (np.arange(4000) % 400 > 0)
    study = study_of(data, away=1.0 * away, outcome=np.where(lost, np.nan, data["outcome"]))
    with pytest.raises(NotEstimable, match='"away" is high') as refusal:
        study.effects(controls=["x", "away"])
    assert refusal.value.reason == "rarely_observed"
    assert study.effects(controls=["x", "away"], missing="drop").rows_used == 3010


def test_dropping_is_among_the_sensitivity_analyses():
    study = logged(case("missing"))
    (dropped,) = (each for each in study.sensitivity().scenarios if each.kind == "missing_drop")
    assert dropped.estimate.estimate == pytest.approx(0.3317406473803851)


@pytest.mark.parametrize(("participants", "df"), [(2, 1), (3, 2), (4, 3), (7, 3), (9, 5)])
def test_more_controls_never_switch_the_clusters(participants, df):
    result = study_of(columns(6, participants)).effects(controls=["x", "z"])
    assert (result.cluster, result.estimates[0].df) == ("participant", df)


def test_a_joint_test_of_more_coefficients_than_degrees_of_freedom_is_not_given():
    tests = study_of(columns(6, 5)).effects(moderators=["x", "z"]).tests
    assert [test.target for test in tests] == ["moderation"]


@pytest.mark.parametrize("outcome_type", ["continuous", "binary"])
def test_there_is_one_estimate_with_two_intervals(outcome_type):
    study = study_of(with_gaps(columns(7, outcome_type=outcome_type)), outcome_type)
    result, band = study.effects(controls=["z"]), study.anytime_band(controls=["z"])
    assert result.anytime == band.estimates
    assert result.anytime == study.effects(controls=["z"], method="anytime").estimates
    (fixed,), (wide,) = result.estimates, result.anytime
    assert (wide.estimate, wide.std_error, wide.p_value) == (fixed.estimate, fixed.std_error, None)
    assert wide.lower < fixed.lower
    assert (band.looks[-1].lower, band.looks[-1].rows_used) == (wide.lower, result.rows_used)


def test_the_anytime_interval_of_heartsteps():
    assert str(logged(case("heartsteps")).effects().anytime[0]) == "0.131 (-0.095, 0.358)"


def test_an_action_that_is_always_closed_costs_the_others_nothing():
    result = logged(LOGS / "zero-weight-arm").effects()
    assert [(e.action, e.estimate) for e in result.estimates] == [
        ("b", pytest.approx(-0.0248, abs=1e-4))
    ]
    assert (result.rows_used, list(result.actions_left_out)) == (90, ["c"])


def test_rounded_weights_of_six_actions():
    found = numbers(logged(LOGS / "rounded-weights").effects())
    assert_allclose(found, [0.4865, 0.6547, 0.6831, 1.031, 0.9812], rtol=5e-4)


def test_an_action_that_closes_is_compared_only_while_it_was_open():
    data = closed_from(columns(8, 20, 60, 3), 30)
    weight = 1 / data["chances"][np.arange(1200), data["action"]]

    def difference(action, rows):
        arms = (rows & (data["action"] == k) for k in (action, 0))
        return np.subtract(*(np.average(data["outcome"][i], weights=weight[i]) for i in arms))

    study, early = study_of(data), data["chances"][:, 2] > 0
    result = study.effects()
    assert result.rows_used == 1200
    assert_allclose(numbers(result), [difference(1, np.ones(1200, bool)), difference(2, early)])
    assert len(study.sensitivity().scenarios) == 42
    assert study.anytime_band().estimates == result.anytime


def test_an_action_that_closed_at_once_is_left_out_with_its_reason():
    data = closed_from(columns(8, 20, 60, 3), 0)
    data["chances"][0], data["action"][0] = 1 / 3, 2
    result = study_of(data).effects()
    assert [each.action for each in result.estimates] == ["1"]
    assert "1 used row cannot support" in result.actions_left_out["2"]


def test_a_first_decision_is_waiting_for_its_outcome_and_not_at_fault():
    with pytest.raises(NotEstimable, match="No outcome has arrived yet") as refusal:
        study_of(subset(columns(9), slice(1)), outcome=np.array([np.nan])).effects()
    assert "roles" not in str(refusal.value)


@pytest.mark.parametrize("outcome_type", ["binary", "count"])
def test_the_tipping_point_is_the_difference_that_is_really_made(outcome_type):
    """Rare events, so that the filled values of one arm stop at zero."""
    rng, data = np.random.default_rng(10), columns(10, 40, 100)
    treated, gap = data["action"] == 1, np.arange(4000) % 8 == 0
    outcome = 1.0 * (rng.random(4000) < np.where(treated, 0.14, 0.05))
    study = study_of(
        data, outcome_type, chances=np.full((4000, 2), 0.5), outcome=np.where(gap, np.nan, outcome)
    )
    (effect,), (point,) = study.effects().estimates, study.sensitivity().tipping
    high, low = (outcome[~gap & arm].mean() for arm in (treated, ~treated))
    assert point.shift < -2 * high
    filled = np.where(gap, np.where(treated, 0, low - point.shift - high), outcome)
    ratio = np.log(filled[treated].mean() / filled[~treated].mean())
    assert ratio == pytest.approx(effect.upper - effect.estimate, abs=1e-4)


def test_an_action_that_closed_early_does_not_hold_up_the_others_anytime_interval():
    study = study_of(closed_from(columns(8, 20, 60, 3), 3))
    result = study.effects()
    assert [[each.action for each in found] for found in (result.estimates, result.anytime)] == [
        ["1", "2"],
        ["1"],
    ]
    assert study.anytime_band().estimates == result.anytime
    assert "starts at 100 used rows" in repr(study.effects(method="anytime"))


@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_the_shortcuts_for_many_rows_change_no_number(monkeypatch, kind):
    data = with_gaps(columns(31, 60, 2000, outcome_type=kind))
    monkeypatch.setattr(products, "_WORTH_THREADS", 0)
    quick = study_of(data, kind).effects(moderators=["x"], controls=["z"])
    monkeypatch.setattr(equations, "_LARGE", np.inf)
    monkeypatch.setattr(missing, "CONVERGED", 1e-12)
    monkeypatch.setattr(products, "_WORTH_THREADS", np.inf)
    plain = study_of(data, kind).effects(moderators=["x"], controls=["z"])
    for field in ("estimate", "std_error"):
        np.testing.assert_allclose(numbers(quick, field), numbers(plain, field), rtol=1e-6)


@pytest.mark.parametrize("missing", ["weighted", "drop"])
def test_a_rare_subgroup_without_events_is_refused_however_gaps_are_treated(missing):
    """Its pseudo-outcomes are not all zero, and would give a log ratio of 16 with an error of 1."""
    rng, size = np.random.default_rng(20_040), 20_000
    action, rare = rng.integers(2, size=size), np.zeros(size)
    rare[rng.choice(size, 40, replace=False)] = 1
    outcome = (rng.random(size) < 0.3) * (1 - rare * (action == 0))
    outcome[rng.random(size) < 0.2] = np.nan
    data = {"who": np.arange(size) // 200, "chances": np.full((size, 2), 0.5), "rare": rare}
    study = study_of(data, "binary", action=action, outcome=outcome)
    with pytest.raises(NotEstimable) as refused:
        study.effects(moderators=["rare"], missing=missing)
    assert refused.value.reason == "separation"
