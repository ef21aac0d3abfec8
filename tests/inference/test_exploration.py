import numpy as np
import pytest
from numpy.testing import assert_allclose

from jitai_dash.charts import effects as charts
from jitai_dash.core.arrays import Categories
from jitai_dash.inference import readable, sensitivity
from tests.inference.trials import columns, numbers, study_of, subset

DATA = columns(11)
SIZE = len(DATA["x"])


def test_only_the_study_files_analysis_is_primary():
    study = study_of(DATA)
    assert study.effects().primary
    assert study.effects(moderators=[], method="wcls", level=0.95, cluster="participant").primary
    departures = [{"controls": ["z"]}, {"level": 0.9}, {"method": "adaptive"}, {"outcome": "z"}]
    assert not any(study.effects(**options).primary for options in departures)


def test_a_secondary_outcome_is_analysed_as_if_it_were_the_outcome():
    opened = 1.0 * (DATA["outcome"] > 0)
    secondary = study_of(DATA, opened=opened).effects(outcome="opened")
    assert secondary.method == "emee"
    assert secondary.estimates == study_of(DATA, "binary", outcome=opened).effects().estimates


def test_a_straight_curve_is_the_moderated_effect():
    study = study_of(DATA)
    intercept, slope = numbers(study.effects(moderators=["x"], controls=["z"]))
    line = study.effect_curve("x", smooth=False, controls=["x", "z"])
    assert_allclose(numbers(line), intercept + slope * np.array(line.values))


def test_a_smooth_curve_follows_a_bend():
    data = columns(12, 100, 400)
    noise = np.random.default_rng(0).normal(size=40_000)
    curve = study_of(data, outcome=data["action"] * np.tanh(data["x"]) + noise).effect_curve("x")
    middle = np.abs(curve.values) < 1.7
    assert_allclose(numbers(curve)[middle], np.tanh(curve.values)[middle], atol=0.1)


@pytest.mark.parametrize("by", ["x", "place"])
def test_subgroups_equal_separate_analyses(by):
    thirds = np.argsort(np.argsort(DATA["x"])) // (SIZE // 3)
    result = study_of(DATA, place=Categories(thirds, ("home", "out", "work"))).subgroup_effects(by)
    apart = [study_of(subset(DATA, thirds == third)).effects() for third in range(3)]
    assert_allclose(numbers(result), [numbers(each)[0] for each in apart])
    assert_allclose(numbers(result, "std_error"), [numbers(e, "std_error")[0] for e in apart])
    assert result.values == (400, 400, 400)


def test_participants_are_fitted_alone_even_with_a_baseline_control():
    result = study_of(DATA, age=DATA["who"] * 1.0).participant_effects(controls=["z", "age"])
    (alone,) = study_of(subset(DATA, DATA["who"] == 3)).effects(controls=["z"]).estimates
    own = next(each for each in result.estimates if each.term == "P3")
    assert (own.lower, own.upper) == pytest.approx((alone.lower, alone.upper))


def test_every_look_of_the_band_is_the_interval_on_the_rows_so_far():
    data = columns(13, 1, 500, 3)
    look = study_of(data).anytime_band().looks[40]
    then = study_of(subset(data, slice(look.rows_used))).effects(method="anytime").estimates[1]
    assert look.action == then.action
    assert (look.lower, look.upper) == pytest.approx((then.lower, then.upper))


def test_leaving_out_equals_analysing_the_rest():
    policy = Categories(1 * (np.arange(SIZE) % 7 == 0), ("v1", "default"))
    study = study_of(DATA, design={"fallback_policies": ["default"]}, roles={"policy": policy})
    cases = {(case.kind, case.participant): case for case in study.sensitivity().scenarios}
    assert len(cases) == 22
    for key, kept in [
        (("without_participant", "P4"), DATA["who"] != 4),
        (("without_fallback", None), policy.codes == 0),
    ]:
        (rest,) = study_of(subset(DATA, kept)).effects().estimates
        assert cases[key].estimate.lower == pytest.approx(rest.lower)


def test_a_large_study_still_finds_the_most_influential_participants(monkeypatch):
    def extremes(result):
        return [name for name, _, _ in readable.sensitivity_cases(result)]

    everyone = study_of(DATA).sensitivity()
    monkeypatch.setattr(sensitivity, "_REFITTED_ROWS", 5000)
    some = study_of(DATA).sensitivity()
    assert some.participants_left_out == 4
    assert extremes(some) == extremes(everyone)


def test_the_tipping_point_by_hand():
    missing = np.arange(SIZE) % 5 == 0
    study = study_of(
        DATA, chances=np.full((SIZE, 2), 0.5), outcome=np.where(missing, np.nan, DATA["outcome"])
    )
    (effect,), (point,) = study.effects().estimates, study.sensitivity().tipping
    # Half of the shift goes to each arm's missing rows, and moves its mean by their share.
    share = np.mean([missing[DATA["action"] == arm].mean() for arm in (0, 1)])
    assert point.shift == pytest.approx(-effect.lower / share, rel=1e-4)
    assert point.missing == 240


def test_a_few_missing_binary_outcomes_cannot_tip_a_clear_effect():
    data = columns(14, 40, 100, outcome_type="binary")
    data["outcome"][:3] = np.nan
    (point,) = study_of(data, "binary").sensitivity().tipping
    assert point.shift is None


@pytest.mark.parametrize("actions", [2, 3])
def test_charts_are_valid_and_hold_the_results(actions):
    study = study_of(columns(15, 30, 90, actions))
    result, design = study.effects(moderators=["x"]), study.spec.design
    drawn = [
        charts.effects_forest([result, study.effects(moderators=["x"], method="adaptive")], design),
        charts.anytime_chart(study.anytime_band(), design, "y"),
        charts.curve_chart(study.effect_curve("x"), design, "y"),
        charts.subgroup_forest(study.subgroup_effects("x"), design, "y"),
        charts.participant_forest(study.participant_effects(), "1", "y"),
        charts.sensitivity_forest(study.sensitivity(), design, "y"),
        charts.region_chart(result, design, 2, 3),
    ]
    forest, *_ = [chart.to_dict() for chart in drawn]
    uppers = {row.get("upper") for rows in forest["datasets"].values() for row in rows}
    assert set(numbers(result, "upper")) <= uppers
