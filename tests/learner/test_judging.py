"""Intervals, the gain, the penalty and the resampling tests; with small, seeded error rates."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from benchmarks import policy_checks as checks
from benchmarks.policy_checks import Trial, loss, optimum
from jitai_dash import NotEstimable, SpecError, Study, simulate
from tests.learner.studies import frame, reference, spec, study


def test_three_action_intervals_agree_with_a_jackknife():
    made = Trial(1, 150, "fixed", actions=3).study("varying", 1)
    log = made.log
    x = np.array([np.ones(150), log.columns["u"], log.columns["v"]])
    f = np.vstack([x, x * (log.action == 1), x * (log.action == 2)]).T
    root = log.probability**-0.5

    def theta(keep):
        beta = np.linalg.lstsq(f[keep] * root[keep, None], (log.outcome * root)[keep])[0]
        return optimum(beta[3:].reshape(2, 3) @ x[:, keep], x[:, keep])

    whole = theta(np.arange(150))
    moves = [theta(np.arange(150) != row) - whole for row in range(150)]
    intervals = made.policy(intervals=True).policies[0].intervals
    assert [one.estimate for one in intervals] == pytest.approx(whole, abs=1e-6)
    errors = [one.std_error for one in intervals]
    assert errors == pytest.approx(np.linalg.norm(moves, axis=0), rel=0.03)


def test_advantage_intervals_are_hc3():
    rows = frame(1, 200)
    terms = np.column_stack([rows.u**0, rows.u, rows.action, rows.action * rows.u])
    root = np.where(rows.action, rows.probability, 1 - rows.probability) ** -0.5
    fit = sm.OLS(rows.outcome.to_numpy() * root, terms * root[:, None]).fit(cov_type="HC3")
    found = study(rows, scale="none").policy(intervals=True).policies[0].advantage_intervals
    assert [(one.lower, one.upper) for one in found] == pytest.approx(fit.conf_int()[2:])


def test_a_pooled_learner_is_clustered_by_participant():
    result = study(frame(12, 30), pooling="study").policy(intervals=True)
    assert {one.df for one in result.policies[0].intervals} == {8}


def test_intervals_name_what_they_lack():
    rows = frame(1).assign(flat=1.0)
    with pytest.raises(NotEstimable, match='"flat" is the same'):
        study(rows, policy_features=["flat"]).policy(intervals=True)
    blind = study(rows.drop(columns="probability"))
    assert blind.what_if().logged.mean == pytest.approx(rows.action.mean())
    for analysis in (
        lambda: blind.policy(intervals=True),
        blind.policy_gain,
        lambda: blind.policy_test("learning"),
    ):
        with pytest.raises(NotEstimable, match="does not say what chance"):
            analysis()
    assert "does not say what chance" in blind.penalty_path().no_gain


def test_policy_intervals_cover():
    assert 0.92 <= np.mean([checks.smoking_intervals_cover(seed) for seed in range(150)]) <= 0.98
    trial = Trial(30, 40, "fixed", "study", actions=3, rough=True, scale="standard")
    studies = (trial.study("varying", seed) for seed in range(100))
    assert 0.92 <= np.mean([checks.intervals_cover(trial, made) for made in studies]) <= 0.98


def test_uncertain_three_action_intervals_are_widened_until_they_cover():
    trial = Trial(1, 300, "fixed", actions=3)
    studies = (trial.study("varying", seed) for seed in range(300))
    assert np.mean([checks.intervals_cover(trial, made)[:6] for made in studies]) >= 0.92


@pytest.mark.parametrize("pooling", ["participant", "study"])
def test_the_gain_by_hand(pooling):
    rows = frame(6, 43).sort_values(["decision", "participant"])
    learner = rows.participant if pooling == "participant" else rows.available
    for _, own in rows.groupby(learner):
        for block, index in enumerate(np.array_split(own.index.to_numpy(), 5)):
            rows.loc[index, "block"] = block
    for block in range(1, 5):
        seen = rows[rows.block < block]
        centre, sd = seen[["u", "outcome"]].mean(), seen[["u", "outcome"]].std(ddof=0)
        for _, own in rows.groupby(learner):
            u, y = ((own[["u", "outcome"]] - centre) / sd).to_numpy().T
            x, a, before = (
                np.array([u**0, u]),
                own.action.to_numpy(),
                (own.block < block).to_numpy(),
            )
            f = np.vstack([x, x * a])
            mu = np.linalg.solve(
                np.eye(4) + f[:, before] @ f[:, before].T, f[:, before] @ y[before]
            )
            new = special.expit(optimum((mu[2:] @ x)[None, before], x[:, before]) @ x).clip(
                0.4, 0.9
            )
            taken = np.where(a, own.probability, 1 - own.probability)
            effect = mu[2:] @ x + (2 * a - 1) * (y - mu @ f) / taken
            now = own.block == block
            rows.loc[now[now].index, "gain"] = (sd.outcome * (new - own.probability) * effect)[now]
            rows.loc[now[now].index, "w"] = (np.where(a, new, 1 - new) / taken)[now]
    scored = rows.dropna()
    gain = study(frame(6, 43), pooling=pooling).policy_gain(limits=(0.4, 0.9))
    assert gain.estimate == pytest.approx(scored.gain.mean(), abs=1e-6)
    assert gain.effective_sample_size == pytest.approx(scored.w.sum() ** 2 / (scored.w**2).sum())
    moves = [
        own.gain.mean() for own in (scored[scored.participant != f"P{n}"] for n in range(1, 7))
    ]
    assert gain.std_error == pytest.approx(np.linalg.norm(moves - scored.gain.mean()), rel=1e-4)
    assert (gain.df, gain.rows_scored) == (5, len(scored))


@pytest.mark.parametrize("trial", [Trial(1, 200, "posterior"), Trial(20, 40, "fixed", "study", 3)])
def test_the_gains_interval_covers(trial):
    studies = (trial.study("varying", seed) for seed in range(150))
    assert np.mean([checks.gain_covers(trial, made) for made in studies]) >= 0.91


def test_the_gain_needs_rows():
    with pytest.raises(NotEstimable, match="Only 16 decisions"):
        study(frame(1, 20)).policy_gain()


def test_prompts_a_day_count_every_available_decision():
    rows = frame(2, 40)
    rows = rows.assign(
        day=(rows.decision - 1) // 4, available=rows.decision % 4 != 0, probability=0.6
    )
    rows.loc[::9, "outcome"] = np.nan
    run = study(rows).what_if(limits=(0.1, 0.2))
    assert (run.logged.prompts_per_day, run.new.prompts_per_day) == pytest.approx((1.8, 0.6))


def test_the_floor_is_the_smallest_penalty_that_keeps_it():
    smoking = reference("smoking")
    urge, affect = smoking.log.columns["urge"], smoking.log.columns["affect"]

    def inside(penalty):
        theta = smoking.policy(penalty=penalty).policies[0].theta
        return np.mean(
            special.expit(theta @ np.array([urge**0, urge, affect, urge * affect])) <= 0.8
        )

    floor = smoking.penalty_for_floor((0.2, 0.8))
    assert inside(floor.penalty) >= 0.95 > inside(floor.penalty * 0.998)
    with pytest.raises(NotEstimable, match="No penalty"):
        smoking.penalty_for_floor((0.1, 0.3))
    with pytest.raises(SpecError, match="needs limits"):
        smoking.penalty_for_floor((0.8, 0.2))


def test_the_path_passes_through_single_reruns():
    made = study(pooling="study")
    stop = made.penalty_path().fits[2]
    assert stop.penalty == pytest.approx(0.01)
    assert [one.value for one in stop.theta] == pytest.approx(
        made.policy(penalty=0.01).policies[0].theta
    )
    assert stop.gain.estimate == pytest.approx(made.policy_gain(penalty=0.01).estimate)


def test_the_surface_is_the_objective_and_lies_below_the_maximum():
    rows = frame(1)
    made, x = study(rows, scale="none"), np.array([rows.u**0, rows.u])
    (policy,), surface = made.policy().policies, made.objective_surface("u", "intercept")
    problem = (policy.mu[2:] @ x)[None], x, 0.1
    point = np.array([surface.up_values[9], surface.across_values[3]])
    assert surface.objective[3, 9] == pytest.approx(-loss(point, *problem)[0])
    assert surface.objective.max() <= -loss(np.array(policy.theta), *problem)[0]


@pytest.mark.parametrize(
    ("trial", "runs"),
    [
        (Trial(1, 80, "actor-critic", rough=True), 100),
        (Trial(5, 40, "fixed", "study", rough=True, scale="standard"), 100),
        (Trial(60, 40, "posterior", scale="standard"), 30),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("question", "kind"), [("learning", "none"), ("personalisation", "constant")]
)
def test_false_alarms_are_rare(trial, runs, question, kind):
    alarms = sum(checks.alarms(trial, question, kind, seed) for seed in range(runs))
    assert special.bdtrc(alarms - 1, runs, 0.05) > 0.01


def test_real_personalisation_is_found_and_put_down_to_the_right_feature():
    rows = frame(5, 200).assign(idle=np.random.default_rng(5).normal(size=1000))
    features = ["place", "idle"]
    made = study(rows, pooling="study", reward_features=features, policy_features=features)
    p_values = [
        made.policy_test("personalisation", feature=feature, resamples=99).p_value
        for feature in (None, "place", "idle")
    ]
    assert p_values[:2] == [0.01, 0.01]
    assert p_values[2] > 0.05
    assert reference("smoking").policy_test("learning", resamples=99).p_value == 0.01


def test_a_test_follows_its_seed_and_can_be_cancelled():
    first, again = (study().policy_test("learning", resamples=19, seed=3) for _ in "ab")
    assert first == again != study().policy_test("learning", resamples=19, seed=4)

    def cancel(done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        study().policy_test("learning", resamples=9999, progress=cancel)


def test_rows_in_which_an_action_had_no_chance_are_not_weighted():
    rows = frame(1, 300)
    rows.loc[rows.index % 3 == 0, "action"] = 2
    rows = rows.assign(p0=0.3, p1=0.3, p2=0.4).drop(columns="probability")
    closed = (rows.index % 4 == 0) & (rows.action < 2)
    rows.loc[closed, ["p0", "p1", "p2"]] = 0.5, 0.5, 0.0
    file = spec({"actions": [0, 1, 2]}, scale="none") | {
        "columns": {"probability": ["p0", "p1", "p2"]}
    }
    whole, possible = (Study.from_frame(own, file) for own in (rows, rows[~closed]))
    assert whole.policy().rows_used == 300
    assert whole.policy_gain() == possible.policy_gain()
    assert whole.policy_test("learning", resamples=19) == possible.policy_test(
        "learning", resamples=19
    )


@pytest.mark.parametrize(
    ("actions", "kind"), [(2, "actor-critic"), (3, "actor-critic"), (2, "posterior")]
)
def test_stacked_intervals_are_those_of_each_learner_alone(actions, kind):
    made = simulate("trial", participants=12, decisions=45, dropout=0.7, actions=actions, seed=3)
    changes = {
        "kind": kind,
        "intervals": True,
        "reward_features": ["stress"],
        "policy_features": ["stress"],
    }
    together = made.policy(**changes).policies
    assert {one.no_intervals is None for one in together} == {True, False}
    for one in together:
        if one.no_intervals:
            with pytest.raises(NotEstimable, match=re.escape(one.no_intervals)):
                made.policy(participant=one.participant, **changes)
            continue
        (alone,) = made.policy(participant=one.participant, **changes).policies
        ends = [
            [(at.lower, at.upper) for at in (*(own.intervals or ()), *own.advantage_intervals)]
            for own in (one, alone)
        ]
        assert np.array(ends[0]) == pytest.approx(np.array(ends[1]), abs=1e-7)
