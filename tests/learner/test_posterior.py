"""The posterior sampler's numbers, against the reference log, SciPy and plain NumPy."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from jitai_dash import NotEstimable, PosteriorSampler, SpecError, Study
from jitai_dash.learner.replay import replay
from jitai_dash.learner.updates import last_updates
from tests.learner.service import Service
from tests.learner.studies import frame, reference, spec, study


def beliefs(made, **settings):
    (policy,) = made.policy(**settings).policies
    return np.array([(one.mean, one.sd) for one in policy.advantage])


def test_the_reference_log_replays():
    log = reference("posterior").log
    assert np.abs(replay(log) - log.probabilities).max() < 1e-6


def test_the_first_probability_of_the_oralytics_pilot():
    context = dict(zip("abcd", (0, -1.011173184357542, 0, 1), strict=True))
    smoothing = {"steepness": 0.515, "offset": 3}
    sampler = PosteriorSampler(
        list(context), list(context), prior_sd=29.624, smoothing=smoothing, limits=(0.2, 0.8)
    )
    assert sampler.probabilities(context)[1] == pytest.approx(0.49011132, abs=1e-8)


@pytest.mark.parametrize("sd", [1e-6, 0.1, 1, 30, 1e4])
def test_smoothing_is_exact_however_steep_the_step(sd):
    for mean in np.linspace(-2.5, 2.5, 11) * max(sd, 4):
        sampler = PosteriorSampler(prior_mean=mean, prior_sd=sd, smoothing={"steepness": 2})
        edges = np.unique(np.clip([-9, 9, *(np.array([-20, 0, 20]) - mean) / sd], -9, 9))
        exact = integrate.quad(
            lambda z, m=mean: special.expit(2 * (m + sd * z)) * np.exp(-z * z / 2),
            *(-9, 9),
            points=edges[1:-1] if len(edges) > 2 else None,
            epsabs=1e-11,
        )[0] / np.sqrt(2 * np.pi)
        assert sampler.probabilities({})[1] == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_each_action_gets_the_chance_that_it_is_best(seed):
    random, count = np.random.default_rng(seed), 3 + seed
    mean, sd = random.normal(size=count), np.exp(random.uniform(-2 * (seed % 3), 1, count))
    sampler = PosteriorSampler(actions=list("abcdefgh"[:count]), prior_mean=mean, prior_sd=sd)
    grid = np.unique(mean + sd * np.linspace(-8, 8, 4001)[:, None])[:, None]
    below = special.ndtr((grid - mean) / sd)
    exact = [
        integrate.simpson(
            stats.norm.pdf(grid[:, 0], mean[k], sd[k]) * np.delete(below, k, 1).prod(1),
            x=grid[:, 0],
        )
        for k in range(count)
    ]
    assert sampler.probabilities({}) == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_per_action_is_a_regression_for_each_action(better):
    rows = frame(1)
    prior = {"prior_mean": [2, 0.5], "prior_sd": [3, 0.7], "noise_sd": 0.5}
    made = study(rows, {"better": better}, kind="posterior", model="per_action", **prior)
    means, spreads = [], []
    for _, own in rows.groupby("action"):
        x, precision = np.column_stack([own.u**0, own.u]), np.array([3, 0.7]) ** -2.0
        spreads.append(np.linalg.inv(x.T @ x * 4 + np.diag(precision)))
        means.append(spreads[-1] @ (x.T @ own.outcome * 4 + precision * [2, 0.5]))
    mean, spread = means[1] - means[0], sum(spreads)
    assert beliefs(made) == pytest.approx(np.column_stack([mean, np.sqrt(np.diag(spread))]))
    curve = made.policy_curves().to_frame()
    g = np.column_stack([curve.value**0, curve.value])
    z = g @ mean / np.sqrt(((g @ spread) * g).sum(axis=1)) * (1 if better == "higher" else -1)
    assert curve.probability.to_numpy() == pytest.approx(special.ndtr(z))


def test_only_a_refit_with_no_prior_is_standardised():
    plain = study(kind="posterior", pooling="study")
    assert plain.policy().settings.scale == "standard"
    assert plain.policy(prior_sd=2).settings.scale == "none"
    ran = reference("posterior")
    assert ran.policy(kind="actor-critic").settings.scale == "standard"
    assert not ran.policy(kind="actor-critic").settings.deployed
    assert not ran.policy(updates="weekly").settings.deployed
    assert ran.policy(updates="nightly", noise_sd=1.2).settings.deployed


def test_a_prior_follows_its_terms_to_other_features():
    settings = (
        reference("posterior")
        .policy(reward_features=["home"], policy_features=["home", "stress"])
        .settings
    )
    assert settings.prior_mean == (0.5, 0, 0.1, 0, 0)
    assert settings.prior_sd == (2, 1, 0.5, 0.5, 0.5)


@pytest.mark.parametrize("kind", ["posterior", "actor-critic"])
def test_a_learner_learns_from_its_reward(kind):
    rows = frame()
    rows["net"] = rows.outcome - 0.8 * rows.action
    named = study(rows, kind=kind, pooling="study", reward="net")
    plain = study(rows.assign(outcome=rows.net), kind=kind, pooling="study")
    assert named.policy().policies == plain.policy().policies
    assert named.policy_gain().estimate == pytest.approx(plain.policy_gain().estimate)
    assert named.policy(reward="outcome").policies != plain.policy().policies
    with pytest.raises(SpecError, match="an outcome"):
        named.policy(reward_features=["net"])


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ({"prior_sd": 2}, 'add kind = "posterior"'),
        ({"kind": "posterior", "prior_sd": [1, 2, 3]}, r"or 4: the reward terms \(intercept, u\)"),
        ({"kind": "posterior", "prior_sd": 0}, "prior_sd cannot be"),
        ({"kind": "posterior", "delay_hours": -1}, "delay_hours cannot be"),
    ],
)
def test_a_slip_in_the_study_file_is_named(learner, message):
    with pytest.raises(SpecError, match=message):
        study(**learner).policy()


def test_what_a_learner_lacks_is_refused():
    made = study(kind="posterior")
    for call in (lambda: made.policy(penalty=1), made.penalty_path, made.objective_surface):
        with pytest.raises(SpecError, match="other kind of learner"):
            call()
    with pytest.raises(SpecError, match="for two actions"):
        reference("three_actions").policy(kind="posterior", model="centred")
    with pytest.raises(NotEstimable, match="per-action"):
        study(frame().drop(columns="probability"), kind="posterior").policy()
    with pytest.raises(NotEstimable, match="no times"):
        made.policy_gain(updates="weekly")


def test_updates_keep_to_the_local_clock():
    zone = ZoneInfo("America/Detroit")

    def at(day, hour, minute=0):
        return datetime(2026, 3, day, hour, minute, tzinfo=zone).timestamp()

    moments = np.array([at(8, 1), at(8, 3), at(9, 2, 59), at(9, 3), at(15, 23)])
    nightly = [at(7, 3), at(8, 3), at(8, 3), at(9, 3), at(15, 3)]
    assert last_updates(moments, "nightly", zone.key).tolist() == nightly
    assert last_updates(moments, "weekly", zone.key).tolist() == [at(2, 3)] * 3 + [at(9, 3)] * 2


@pytest.mark.parametrize("actions", [("0", "1"), ("a", "b", "c")])
def test_a_live_sampler_replays_and_survives_a_restart(actions, tmp_path):
    random, rows, prior = np.random.default_rng(0), [], {"prior_mean": 0.1, "prior_sd": 0.7}
    live = PosteriorSampler(["u"], ["u"], actions=actions, limits=(0.1, 0.8), seed=1, **prior)
    twin = PosteriorSampler.restore(json.loads(json.dumps(live.state())))
    for number in range(60):
        context = {"u": random.normal()}
        made = live.decide(context)
        assert twin.decide(context) == made
        twin.save(tmp_path / "sampler.json")
        twin = PosteriorSampler.restore(tmp_path / "sampler.json")
        outcome = None if number % 9 == 0 else made.action * context["u"] + random.normal()
        live.update(made, outcome)
        twin.update(made.number, outcome)
        row = {"action": made.label, "probability": made.probability, "outcome": outcome}
        rows.append(context | row | {"participant": "P1", "available": 1, "decision": made.number})
    reading = "treatment" if len(actions) == 2 else "action_taken"
    design = {"actions": actions, "limits": (0.1, 0.8), "probability_of": reading}
    logged = study(pd.DataFrame(rows), design, kind="posterior", deployed=True, **prior)
    audit = logged.replay_audit()
    assert (audit.replayed, audit.largest < 1e-9) == (60, True)
    assert beliefs(logged) == pytest.approx(np.array([(b.mean, b.sd) for b in live.advantage]))
    heir = PosteriorSampler.from_policy(json.loads(json.dumps(logged.export_policy())))
    assert heir.probabilities({"u": 0.1}) == pytest.approx(live.probabilities({"u": 0.1}))


@pytest.mark.parametrize("model", ["centred", "per_action"])
def test_a_posterior_becomes_the_next_trials_prior(model):
    first = study(kind="posterior", pooling="study", model=model)
    second = Study.from_frame(frame(seed=1), {"learner": first.export_prior()})
    prior = second.policy().prior
    assert np.array([(one.mean, one.sd) for one in prior]) == pytest.approx(beliefs(first))
    assert second.policy().outcome_sd == first.policy().outcome_sd


def test_the_history_ends_at_the_posterior_with_its_credible_interval():
    made = reference("posterior")
    history, (mean, sd) = made.policy_history(), beliefs(made)[-1]
    last = history.steps[-1]
    assert history.credible
    assert (last.low, last.high) == pytest.approx(stats.norm.interval(0.95, mean, sd), abs=1e-6)


def test_confidence_intervals_are_those_of_wcls_and_ignore_the_prior():
    rows = frame(8)
    learner = spec(kind="posterior", pooling="study", reward_features=["place", "u"], prior_sd=0.01)
    made = Study.from_frame(rows, learner)
    found = made.policy(intervals=True).policies[0].advantage_intervals
    effects = made.effects(moderators=["u"], controls=["place"], method="wcls").estimates
    assert [one.estimate for one in found] == pytest.approx([one.estimate for one in effects])


def test_the_gain_over_the_current_settings_follows_the_schedule():
    made, _ = Service(days=84, participants=20).run(0, effect=(0, -1))
    with pytest.raises(NotEstimable, match="just what the logged one did"):
        made.policy_gain()
    with pytest.raises(NotEstimable, match="just what the current one did"):
        made.policy_gain(against="current")
    frozen = {"delay_hours": 1e5}
    logged, current = (
        made.policy_gain(against=rival, level=0.999, **frozen) for rival in ("log", "current")
    )
    assert logged.estimate == pytest.approx(current.estimate)
    # By hand: the prior's chances against the logged ones, where the advantage is -u.
    sampler = PosteriorSampler(
        **made.spec.learner.model_dump(include={"prior_mean", "prior_sd", "smoothing"}),
        reward_features=["u", "v"],
        policy_features=["u"],
        limits=made.spec.design.limits,
    )
    u, late = made.log.columns["u"], made.log.decision > 168 / 5
    prior = np.array([sampler.probabilities({"u": at, "v": 0})[1] for at in u])
    truth = ((prior - made.log.probabilities[:, 1]) * -u)[late].mean()
    assert current.lower < truth < current.upper < 0
    assert made.policy_gain(kind="actor-critic", against="current").scoring == "decisions"


def test_the_noise_tests_rerun_the_deployed_learner_for_any_refit():
    made, _ = Service().run(0, effect=(0, -0.6))
    for changes in ({}, {"prior_sd": 3}, {"kind": "actor-critic", "pooling": "participant"}):
        test = made.policy_test("personalisation", resamples=19, **changes)
        assert (test.method, test.p_value) == ("learner", 0.05)
