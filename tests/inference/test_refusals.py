import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitai_dash import NotEstimable, SpecError
from jitai_dash.core.arrays import Categories
from tests.inference.trials import columns, numbers, study_of, subset

DATA = columns(0)
BINARY = columns(0, outcome_type="binary")
SIZE = len(DATA["x"])
RARE = np.arange(SIZE) % 50 == 0
FIRST_TREATED = np.arange(SIZE) == np.argmax(DATA["action"])

DESIGNS = {
    "twin": ("collinear", study_of(DATA, w=2 * DATA["x"] + 1), {"controls": ["x", "w"]}),
    "constant": ("collinear", study_of(DATA, w=np.full(SIZE, 0.1)), {"controls": ["w"]}),
    "one level": (
        "collinear",
        study_of(DATA, w=Categories(np.zeros(SIZE, int), ("a", "b"))),
        {"moderators": ["w"]},
    ),
    "copy of the action": (
        "collinear",
        study_of(DATA, w=DATA["action"] * 1.0),
        {"controls": ["w"]},
    ),
    "varies in one arm": (
        "collinear",
        study_of(DATA, w=DATA["x"] * DATA["action"]),
        {"moderators": ["w"]},
    ),
    "one action": ("one_action", study_of(subset(DATA, DATA["action"] == 1)), {}),
    "flat": ("constant_outcome", study_of(DATA, outcome=np.full(SIZE, 3.0)), {}),
    "copy of the outcome": ("perfect_fit", study_of(DATA, w=DATA["outcome"]), {"controls": ["w"]}),
    "no events": (
        "no_events",
        study_of(BINARY, "binary", outcome=BINARY["outcome"] * BINARY["action"]),
        {},
    ),
    "separated": (
        "separation",
        study_of(BINARY, "binary", outcome=1.0 * (BINARY["x"] > 0)),
        {"controls": ["x"], "method": "adaptive"},
    ),
    "a subgroup without events": (
        "separation",
        study_of(BINARY, "binary", w=(1 - BINARY["outcome"]) * (BINARY["x"] > 1)),
        {"moderators": ["w"]},
    ),
    "three rows": ("too_few_rows", study_of(subset(DATA, slice(3))), {}),
    "no outcomes": ("too_few_rows", study_of(DATA, outcome=np.full(SIZE, np.nan)), {}),
    "one treated row": (
        "too_few_rows",
        study_of(subset(DATA, (DATA["who"] == 0) & (FIRST_TREATED | (DATA["action"] == 0)))),
        {},
    ),
    "many coefficients": (
        "too_few_participants",
        study_of(columns(0, 4)),
        {"moderators": ["x", "z", "x:z"]},
    ),
    "a trait of one among few": (
        "too_few_participants",
        study_of(columns(0, 4), trait=1.0 * (np.arange(240) < 60)),
        {"controls": ["trait"]},
    ),
    "an action a participant": (
        "too_few_participants",
        study_of(columns(0, 2), action=np.arange(120) // 60),
        {},
    ),
    "measured once a person": ("not_proximal", study_of(DATA, outcome=DATA["who"] / 7), {}),
    "a subgroup without outcomes": (
        "collinear",
        study_of(DATA, w=1.0 * RARE, outcome=np.where(RARE, np.nan, DATA["outcome"])),
        {"moderators": ["w"]},
    ),
    "two participants, anytime": (
        "too_few_participants",
        study_of(columns(0, 2)),
        {"method": "anytime"},
    ),
    "few events, anytime": (
        "no_events",
        study_of(BINARY, "binary", outcome=1.0 * (np.arange(SIZE) % 64 == 0)),
        {"method": "anytime"},
    ),
    "a site of one": (
        "too_few_participants",
        study_of(columns(0, 60, 20), site=1.0 * (np.arange(1200) < 20)),
        {"moderators": ["site"]},
    ),
    "negative": ("negative_outcome", study_of(DATA), {"method": "emee"}),
    "too early": ("too_few_rows", study_of(subset(DATA, slice(99))), {"method": "anytime"}),
}


@pytest.mark.parametrize(("reason", "study", "options"), DESIGNS.values(), ids=DESIGNS)
def test_a_design_that_cannot_be_estimated_is_named(reason, study, options):
    with pytest.raises(NotEstimable) as refusal:
        study.effects(**options)
    assert refusal.value.reason == reason


@pytest.mark.parametrize("participants", [1, 20])
def test_a_control_that_one_cluster_informs_leaves_the_effect_as_without_its_row(participants):
    data = columns(1, participants)
    odd = np.arange(len(data["x"])) == 5
    with_control = study_of(data, odd=1.0 * odd).effects(controls=["odd"])
    without_row = study_of(subset(data, ~odd)).effects()
    assert numbers(with_control) == pytest.approx(numbers(without_row))
    assert numbers(with_control, "std_error") == pytest.approx(numbers(without_row, "std_error"))


@given(
    seed=st.integers(0, 10_000),
    participants=st.integers(1, 9),
    decisions=st.integers(1, 14),
    outcome_type=st.sampled_from(["continuous", "binary", "count"]),
    method=st.sampled_from([None, "adaptive", "unweighted"]),
)
def test_tiny_studies_get_a_finite_interval_or_a_reason(
    seed, participants, decisions, outcome_type, method
):
    study = study_of(columns(seed, participants, decisions, 2, outcome_type), outcome_type)
    try:
        result = study.effects(moderators=["x"], method=method)
    except NotEstimable:
        # This much of a continuous outcome always has an interval.
        assert outcome_type != "continuous" or participants < 5 or decisions < 8
        return
    assert all(
        -np.inf < each.lower < each.estimate < each.upper < np.inf for each in result.estimates
    )


@pytest.mark.parametrize("name", ["outcome", "Action", "x:outcome", "delivered"])
def test_nothing_measured_after_the_decision_is_a_feature(name):
    with pytest.raises(SpecError, match="not known before the decision"):
        study_of(DATA).effects(controls=[name])


def test_the_primary_outcome_cannot_control_a_secondary_one():
    with pytest.raises(SpecError, match="not known before the decision"):
        study_of(DATA).effects(outcome="z", controls=["outcome"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "such as 0.95"),
        ({"method": "wlcs"}, 'Did you mean "wcls"'),
        ({"controls": ["xx"]}, 'Did you mean "x"'),
        ({"outcome": "z", "outcome_type": "binary"}, "not a binary outcome"),
    ],
)
def test_wrong_settings_name_the_remedy(options, message):
    with pytest.raises(SpecError, match=message):
        study_of(DATA).effects(**options)
