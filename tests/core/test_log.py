import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jitai_dash.core.account import account
from jitai_dash.core.arrays import Categories
from jitai_dash.core.days import study_days
from jitai_dash.core.features import FeatureMap, feature_column
from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec
from jitai_dash.core.tables import to_csv
from jitai_dash.core.text import interval, natural_key

NAN = np.nan


def build(design=None, **columns):
    arrays = {k: np.array(v) if isinstance(v, list) else v for k, v in columns.items()}
    size = len(next(iter(arrays.values())))
    defaults = {"action": np.zeros(size, int), "outcome": np.arange(size, dtype=float)}
    return Log.build(Spec.read({"design": design or {}}), **defaults | arrays)


def people(*names):
    levels, codes = np.unique(names, return_inverse=True)
    return Categories(codes, tuple(levels.tolist()))


def test_ids_are_in_natural_order_and_stay_distinct():
    ids = ["007", "1.1", "1.10", "7", "10", "NA", "P2", "P10"]
    assert sorted(ids, key=natural_key) == ["1.1", "1.10", "007", "7", "10", "NA", "P2", "P10"]


def test_study_order_is_by_time_then_decision_then_participant():
    log = build(
        participant=people("P10", "P2", "P2", "P10", "P2"),
        decision=[1, 2, 1, 2, 3],
        time=[5.0, NAN, 5.0, 6.0, 9.0],
    )
    assert log.participants == ("P2", "P10")
    assert_array_equal(log.outcome, [2, 1, 4, 0, 3])
    assert_array_equal(log.outcome[log.study_order], [2, 0, 1, 3, 4])


@pytest.mark.parametrize(
    ("reading", "taken"), [("treatment", [0.7, 0.4]), ("action_taken", [0.3, 0.4])]
)
def test_both_readings_of_the_probability(reading, taken):
    log = build({"probability_of": reading}, action=[0, 1], logged_probability=[0.3, 0.4])
    assert_allclose(log.probability, taken)
    assert_allclose(log.probabilities.sum(axis=1), 1)


def test_each_row_counts_under_the_first_reason_that_applies():
    row = np.arange(8)
    log = build(
        excluded=row < 1,
        conflicting=row < 2,
        available=row >= 3,
        action=np.where(row < 4, -1, 0),
        logged_probability=np.where(row < 5, 1.0, 0.5),
        outcome=np.where(row < 6, NAN, 1.0),
        columns={"x": np.where(row < 7, NAN, 1.0)},
    )
    counted = account(log, ["x"])
    assert counted.used.tolist() == [7]
    assert list(counted.excluded.values()) == [1] * 7


def test_history_uses_earlier_observed_outcomes_of_the_same_participant():
    log = build(
        participant=people(*"aaaabb"),
        outcome=[2.0, NAN, 4.0, 9.0, 7.0, 1.0],
        available=[True, True, False, True, True, True],
    )
    assert_array_equal(feature_column(log, "@previous_outcome"), [0, 2, 2, 4, 0, 7])
    assert_array_equal(feature_column(log, "@mean_outcome"), [0, 2, 2, 3, 0, 7])


def test_days_follow_the_studys_time_zone():
    # 23:30 and 00:30 in Detroit, which are one date in UTC.
    time = [1767328200.0, 1767331800.0]
    assert_array_equal(study_days(build({"time_zone": "America/Detroit"}, time=time)), [1, 2])
    assert_array_equal(study_days(build(time=time)), [1, 1])


def test_text_becomes_indicators_and_products_multiply():
    values = {
        "x": np.array([2.0, 3.0, 4.0]),
        "at": Categories(np.array([0, 1, 2]), ("work", "home", "out")),
    }
    features = FeatureMap.of(["x:at", "at:x"], values)
    assert features.terms == ("intercept", "x:at=out", "x:at=work")
    assert_array_equal(features.matrix(values, 3), [[1, 0, 2], [1, 0, 0], [1, 4, 0]])


def test_intervals_show_the_digits_that_their_width_deserves():
    assert interval(0.13123, -0.00577, 0.26823) == "0.131 (-0.006, 0.268)"
    assert interval(0.000412, 0.000101, 0.000723) == "0.00041 (0.00010, 0.00072)"
    assert interval(1520.44, 1011.1, 2029.78) == "1,520.4 (1,011.1, 2,029.8)"


def test_csv_keeps_formulas_as_text_and_numbers_exact():
    assert to_csv([{"=a": "=1+1", "b": -0.1, "c": NAN}]) == "'=a,b,c\r\n'=1+1,-0.1,\r\n".encode(
        "utf-8-sig"
    )
