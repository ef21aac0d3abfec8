import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jitai_dash import Study
from jitai_dash.core.access import AccessError
from jitai_dash.core.arrays import Categories
from jitai_dash.inference import sensitivity, stacks, variation
from jitai_dash.views import effects, explorations, view
from jitai_dash.views.blocks import Figure
from tests.inference.trials import columns, numbers, study_of, subset, with_gaps

DATA = columns(11)
SIZE = len(DATA["x"])


def test_only_the_study_files_analysis_is_primary():
    study = study_of(DATA)
    assert study.effects().primary
    assert study.effects(moderators=[], method="wcls", level=0.95, cluster="participant").primary
    assert study.effects(method="anytime", missing="weighted").primary
    departures = [
        {"missing": "drop"},
        {"cluster": "row"},
        {"controls": ["z"]},
        {"level": 0.9},
        {"method": "adaptive"},
        {"outcome": "z"},
    ]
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
        return [name for name, _, _ in explorations.sensitivity_cases(result)]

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


def charted(blocks):
    """The rows of data in each of a view's charts."""
    specs = (block.chart().to_dict() for block in blocks if isinstance(block, Figure))
    return [[row for rows in spec["datasets"].values() for row in rows] for spec in specs]


@pytest.mark.parametrize("actions", [2, 3])
def test_each_chart_holds_its_result(actions):
    study = study_of(columns(15, 30, 90, actions))
    result = study.effects(moderators=["x"])
    others = [study.anytime_band(), study.effect_curve("x"), study.subgroup_effects("x")]
    for each in (result, *others, study.participant_effects()):
        (rows,) = charted(view(each))
        assert each.estimates[0].upper in {row.get("upper") for row in rows}
    assert len(charted(view(study.sensitivity()))[0]) > 3
    assert len(charted([effects.region(result, *effects.coefficient_names(result)[2:4])])[0]) > 100


def test_no_chart_of_many_actions_is_too_large_to_draw():
    study = study_of(columns(16, 1, 6000, 90))
    for result in (study.effects(), study.anytime_band(), study.effect_curve("x", smooth=False)):
        assert 0 < len(charted(view(result))[0]) <= 5000


def test_participants_without_an_estimate_get_their_true_reasons():
    data = columns(17, 30, 80, outcome_type="binary")
    data["outcome"][(data["who"] < 4) & (data["action"] == 0)] = 0
    kept = (data["who"] < 28) | (np.arange(2400) % 80 < 12)
    result = study_of(subset(data, kept), "binary").participant_effects()
    assert result.reasons == {"no_events": 4, "too_few_rows": 2}
    assert "4 with no event after some action; 2 with too few rows" in repr(result)


def test_one_very_wide_interval_does_not_flatten_the_participants_chart():
    noisy = np.where(DATA["who"] == 0, 5000, 1) * DATA["outcome"]
    (figure,) = (
        b
        for b in view(study_of(DATA, outcome=noisy).participant_effects())
        if isinstance(b, Figure)
    )
    low, high = figure.chart().to_dict()["layer"][1]["encoding"]["x"]["scale"]["domain"]
    assert high - low < 100


def test_days_in_study_can_moderate():
    day = np.arange(SIZE) % 60 // 5 + 1.0
    study = study_of(DATA, roles={"day": day}, logged_day=day)
    assert_allclose(
        numbers(study.effects(moderators=["@day"])),
        numbers(study.effects(moderators=["logged_day"])),
    )


def test_threads_that_ask_together_share_one_computation():
    study, calls = study_of(DATA), []

    def slow(done, total):
        calls.append(done)
        time.sleep(0.002)
        if len(calls) == 1:
            raise InterruptedError

    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(study.sensitivity, slow) for _ in range(4)]
    assert sum(each.exception() is not None for each in asked) == 1
    assert calls.count(1) == 2  # the one that was cancelled, and the one that took over


@pytest.mark.parametrize(
    ("kind", "actions", "settings"),
    [
        ("continuous", 2, {}),
        ("continuous", 3, {"span": 2}),
        ("binary", 2, {}),
        ("binary", 2, {"method": "adaptive"}),
        ("count", 3, {}),
    ],
)
def test_stacked_participants_equal_those_fitted_alone(monkeypatch, kind, actions, settings):
    data = with_gaps(columns(18, 24, 60 * actions, actions, kind))
    rng = np.random.default_rng(1)
    data |= {"age": 1.1 * data["who"], "rare": 1.0 * (rng.random(len(data["who"])) < 0.04)}
    data = subset(data, np.arange(len(data["who"])) % (60 * actions) < 30 + 9 * data["who"])
    alone = []
    monkeypatch.setattr(variation, "_alone", partial(_noting, alone, variation._alone))

    def fitted():
        return study_of(data, kind).participant_effects(controls=["x", "age", "rare"], **settings)

    together = fitted()
    assert len(alone) < 24
    monkeypatch.setattr(stacks, "MOST_STACKED_ROWS", 0)
    apart = fitted()
    assert (together.reasons, together.values) == (apart.reasons, apart.values)
    assert [e.term for e in together.estimates] == [e.term for e in apart.estimates]
    for field in ("lower", "upper", "p_value"):
        assert_allclose(numbers(together, field), numbers(apart, field), atol=1e-5)


def _noting(seen, function, argument):
    seen.append(argument)
    return function(argument)


def test_studies_of_one_log_share_its_fits_but_not_their_standing():
    study = study_of(DATA)
    running, finished = study.effects(), Study(replace(study.snapshot, finished=True)).effects()
    assert finished.fit is running.fit
    assert (running.finished, finished.finished) == (False, True)
    with pytest.raises(AccessError):
        Study(replace(study.snapshot, blinded=True)).effects()
