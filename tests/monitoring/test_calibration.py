import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from jitai_dash.core import calibration
from jitai_dash.core.calibration import departures, fitting_reading
from tests.monitoring.logs import columns, found, log_of, only, study_of

THREE = {"actions": ["none", "tip", "walk"], "probability_of": "action_taken"}


def as_taken(table):
    chance = table["logged_probability"]
    return {**table, "logged_probability": np.where(table["action"] == 1, chance, 1 - chance)}


def three_actions(seed=0, people=6):
    table, random = columns(people, 60, seed), np.random.default_rng(seed)
    chances = 0.1 + 0.7 * random.dirichlet([1, 1, 1], table["action"].shape)
    table["action"] = (random.random((people, 300, 1)) > chances.cumsum(axis=2)).sum(axis=2)
    taken = np.take_along_axis(chances, table["action"][..., None], 2)[..., 0]
    return table, chances, taken


@given(st.floats(0.001, 0.999), st.floats(-0.005, 0.005))
def test_no_bet_gains_on_average_under_any_chance_that_rounds_to_the_logged_one(logged, error):
    logged = round(logged, 2)
    truth = min(max(logged + error, 0), 1)
    passed, taken = calibration._cells(np.array([logged] * 2), np.array([False, True]))
    factors = np.exp(calibration._tilts())
    assert np.all(truth * factors[taken] + (1 - truth) * factors[passed] <= 1 + 1e-12)


@given(st.floats(0.02, 0.98))
def test_bets_on_the_weights_are_fair_at_best(chance):
    passed, taken = calibration._cells(np.array([0.5, chance]), np.array([False, True]))
    for table in calibration._weight_bets(0.02):
        factors = np.exp(table)
        assert np.all(chance * factors[taken] + (1 - chance) * factors[passed] <= 1 + 1e-12)


def test_evidence_is_just_below_that_of_the_martingale_worked_row_by_row():
    table = columns(1, 10, seed=2)
    p = table["logged_probability"] = np.where(table["stress"] > 0, 0.8, 0.2)
    action = table["action"] = (p < 0.5).astype(np.int8)
    stakes = [sign * 2.0**power for sign in (1, -1) for power in range(-4, 4)]
    products = [
        np.sum(stake * w * action - np.log(1 - p + p * np.exp(stake * w)))
        for w in (1, p - 0.5)
        for stake in stakes
    ]
    exact = logsumexp(products) - np.log(32)
    [seen] = departures(
        calibration.calibration_bets(log_of(table), np.arange(50)),
        np.arange(50),
        np.array([0, 50]),
        0.01,
        block=50,
    )
    assert 0.95 * exact < seen.evidence < exact


def test_balance_weights_are_the_values_standardised_by_the_earlier_rows():
    random = np.random.default_rng(0)
    z = pd.Series(1e6 + random.exponential(size=9000)).mask(random.random(9000) < 0.1)
    earlier = z.shift().expanding()
    w = ((z - earlier.mean()) / earlier.std(ddof=0)).clip(-1, 1).fillna(0)
    [bets] = calibration.balance_bets([np.zeros(9000, dtype=int)], z.to_numpy())
    assert list(calibration._WEIGHTS[bets.cells // calibration._CELLS]) == list((2 * w).round() / 2)


@given(st.integers(1, 99), st.floats(-0.005, 0.005))
def test_no_bet_on_balance_gains_on_average(percent, error):
    passed, taken = calibration._cells(np.array([percent / 100] * 2), np.array([False, True]))
    factors = np.exp(calibration._balance_tilts()).reshape(5, calibration._CELLS, -1)
    truth = percent / 100 + error
    assert np.all(truth * factors[:, taken] + (1 - truth) * factors[:, passed] <= 1 + 1e-12)


@pytest.mark.parametrize("chance", [None, 0.6, 0.3])
def test_the_reading_that_fits_is_named_both_ways(chance):
    table, taken = columns(chance=chance), {"probability_of": "action_taken"}
    assert fitting_reading(log_of(table)) is None
    assert fitting_reading(log_of(as_taken(table), design=taken)) is None
    assert fitting_reading(log_of(as_taken(table))) == "action_taken"
    assert fitting_reading(log_of(table, design=taken)) == "treatment"


def test_no_reading_is_offered_where_neither_fits_or_both_are_the_same():
    table = columns()
    table["logged_probability"] = 1 - table["logged_probability"]
    assert fitting_reading(log_of(table)) is None
    even = columns(chance=0.5)
    even["action"][:] = 1
    assert fitting_reading(log_of(even)) is None


def test_a_misread_column_is_one_finding_with_the_setting_to_change():
    finding = only(study_of(as_taken(columns())), "miscalibrated")
    assert finding.participant is None
    assert 'probability_of = "action_taken"' in finding.message


def test_rounding_raises_no_alarm_however_long_the_log():
    table = columns(2, 40_000, chance=0.125)
    table["logged_probability"][:] = 0.12
    assert found(study_of(table), "miscalibrated") == []


def test_a_fault_that_begins_late_is_found_and_placed():
    table = columns(3, 2000)
    table["logged_probability"][1, -300:] = 1 - table["logged_probability"][1, -300:]
    finding = only(study_of(table), "miscalibrated")
    assert finding.participant == "P1"
    assert 9650 <= finding.first_decision <= 9760


def test_a_small_bias_in_everyone_is_the_whole_studys():
    table = columns(50, 30, chance=0.55)
    table["logged_probability"][:] = 0.5
    assert found(study_of(table), "miscalibrated") == [("miscalibrated", "urgent", None)]


@pytest.mark.parametrize("columns_logged", ["all", "taken"])
def test_three_actions(columns_logged):
    table, chances, taken = three_actions()
    table["logged_probability"] = chances if columns_logged == "all" else taken
    assert found(study_of(table, design=THREE)) == []
    table["action"][2] = 1
    assert ("miscalibrated", "urgent", "P2") in found(study_of(table, design=THREE))


def test_chances_of_the_action_taken_that_are_all_too_large():
    table, _, taken = three_actions()
    table["logged_probability"] = 1 - taken
    assert ("miscalibrated", "urgent", None) in found(study_of(table, design=THREE))


def test_an_action_that_has_died_out_is_no_alarm():
    table, _, taken = three_actions()
    table["action"][:, 50:] = columns(6, 60, seed=5, chance=0.5)["action"][:, 50:]
    taken[:, 50:] = 0.4999
    table["logged_probability"] = taken
    assert found(study_of(table, design=THREE), "miscalibrated") == []
