import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

from benchmarks.policy_checks import optimum
from jitai_dash import JitaiError, NotEstimable, SpecError, Study
from jitai_dash.core.arrays import Categories
from jitai_dash.core.snapshot import LoggedParameters
from jitai_dash.learner import replay as replaying
from jitai_dash.learner.replay import replay
from tests.learner.studies import frame, reference, study


def standard(column):
    return ((column - column.mean()) / column.std(ddof=0)).to_numpy()


def by_hand(x, action, y):
    f = np.vstack([x, x * action])
    mu = np.linalg.solve(np.eye(len(f)) + f @ f.T, f @ y)
    return mu, optimum((mu[len(x) :] @ x)[None], x)


def test_columns_are_standardised_over_the_study_before_products_are_formed():
    rows = frame()
    early = rows[rows.decision <= 50]
    u, out, work = map(standard, (early.u, early.place == "out", early.place == "work"))
    x, own = np.array([u**0, u * out, u * work]), (early.participant == "P2").to_numpy()
    mu, theta = by_hand(x[:, own], early.action[own].to_numpy(), standard(early.outcome)[own])
    features = {"reward_features": ["u:place"], "policy_features": ["u:place"]}
    (policy,) = study(rows).policy(participant="P2", until_decision=50, **features).policies
    assert policy.theta_terms == ("intercept", "u:place=out", "u:place=work")
    assert policy.mu == pytest.approx(mu)
    assert policy.theta == pytest.approx(theta, abs=1e-6)


def test_a_cost_turns_the_policy_round_but_not_the_critic():
    gain, cost = (study(design={"better": b}).policy().policies[0] for b in ("higher", "lower"))
    assert cost.mu == gain.mu
    assert cost.theta == pytest.approx(-np.array(gain.theta))


def test_standardised_results_ignore_units_and_constant_features():
    rows = frame()
    other = rows.assign(u=1.7e9 + 1e6 * rows.u, outcome=1e6 * rows.outcome, flat=0.1)
    features = ["u", "flat"]
    policy = study(other, reward_features=features, policy_features=features).policy().policies[0]
    assert policy.theta == pytest.approx([*study(rows).policy().policies[0].theta, 0])


def test_a_fixed_scale_is_applied_and_checked():
    rows, scale = frame(), {"U": {"centre": 0.5, "sd": 2}, "outcome": {"centre": 1, "sd": 4}}
    scaled = rows.assign(u=(rows.u - 0.5) / 2, outcome=(rows.outcome - 1) / 4)
    result = study(rows, scale=scale).policy()
    assert result.policies == study(scaled, scale="none").policy().policies
    assert json.loads(json.dumps(result.to_dict()))["settings"]["scale"] == scale
    with pytest.raises(SpecError, match='Did you mean "outcome"'):
        study(scale={"outcom": {"centre": 0, "sd": 1}}).policy()


def test_a_participant_without_used_rows_keeps_the_initial_policy():
    rows = frame()
    rows.loc[rows.participant == "P2", "available"] = 0
    made = study(rows, initial_policy=[0.3, -0.2])
    result = made.policy(intervals=True)
    waiting = result.policies[1]
    assert (waiting.participant, waiting.decisions, waiting.theta) == ("P2", 0, (0.3, -0.2))
    assert waiting.intervals is None
    assert "0 used rows" in waiting.no_intervals
    assert result.excluded == {"unavailable": 80}
    assert made.policy_curves().learners == made.policy_history().learners == 2
    with pytest.raises(NotEstimable, match="no decision to learn from"):
        made.policy_summary(participant="P2")


def test_a_cut_off_date_is_in_the_studys_time_zone():
    rows = frame()
    rows["time"] = pd.Timestamp("2025-01-01 03:00", tz="UTC") + pd.to_timedelta(rows.decision, "D")
    made = study(rows, design={"time_zone": "America/Detroit"})
    result = made.policy(until="2025-01-10")
    assert result.policies == made.policy(until_decision=10).policies
    assert result.excluded == {"not_selected": 210}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"penalty": 0}, "greater than 0"),
        ({"penalty": float("nan")}, "finite"),
        ({"penalty": 1e-300}, "from 1e-12"),
        ({"participant": "P22"}, 'no participant "P22"'),
        ({"participants": []}, "at least one participant"),
        ({"policy_features": ["outcome"]}, "not known before the decision"),
        ({"policy_features": ["uu"]}, 'no column "uu"'),
        ({"policy_features": ["id"]}, "limit is 50"),
        ({"policy_features": ["huge"]}, "too large"),
        ({"until_decision": 0}, "no decision to learn from"),
        ({"until": "2025-01-01"}, "no times"),
        ({"until": "soon"}, "valid date"),
        ({"limits": (0.8, 0.2)}, "lower limit first"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    rows = frame()
    rows = rows.assign(id="d" + rows.decision.astype(str), huge=1e200 * rows.u)
    with pytest.raises(JitaiError, match=message):
        study(rows).policy(**changes)


def test_limits_that_three_actions_cannot_meet_are_refused():
    with pytest.raises(SpecError, match="cannot sum to 1"):
        reference("three_actions").policy(limits=(0.4, 0.9))


def test_only_the_learner_that_ran_is_called_deployed():
    smoking = reference("smoking")
    assert smoking.policy(until_decision=10, penalty=0.1).settings.deployed
    assert not smoking.policy(penalty=0.2).settings.deployed
    assert smoking.policy(penalty=0.2).settings.scale == "none"
    assert not smoking.policy(scale="standard").settings.deployed
    excluded = replace(smoking.log, excluded=np.arange(300) == 5)
    assert not Study(replace(smoking.snapshot, log=excluded)).policy().settings.deployed
    assert study().policy_summary().startswith("Offline refits for 3 participants would give")


def test_a_blinded_study_gives_no_policy():
    blinded = Study(replace(study(pooling="study").snapshot, blinded=True))
    for analysis in (blinded.policy, blinded.export_policy, blinded.propensities, blinded.what_if):
        with pytest.raises(JitaiError, match="blinded"):
            analysis()


def test_the_history_is_exact_at_each_checkpoint():
    made = study(scale="none", pooling="study")
    steps = [step for step in made.policy_history().steps if step.parameter == "theta"]
    at = next(int(step.at) for step in steps if step.at > 30 and step.at % 3 == 0)
    (then,) = made.policy(until_decision=at // 3).policies
    assert [step.value for step in steps if step.at == at] == pytest.approx(then.theta)


def test_curves_are_in_original_units_beside_the_logged_probabilities():
    rows = frame()
    made = study(
        rows, pooling="study", reward_features=["u", "place"], policy_features=["u", "place"]
    )
    theta, curves = made.policy().policies[0].theta, made.policy_curves()
    reach = curves.to_frame().groupby("column").probability.agg(np.ptp)
    assert curves.columns[0] == reach.idxmax()
    u = (np.sort(rows.u)[119] - rows.u.mean()) / rows.u.std(ddof=0)
    out, work = (
        standard(rows.place == level)[rows.place == "home"][0] for level in ("out", "work")
    )
    home = next(point for point in curves.points if point.value == "home")
    assert home.probability == pytest.approx(special.expit(np.dot(theta, [1, u, out, work])))
    logged = {dot.value: dot.probability for dot in curves.logged if dot.column == "place"}
    assert logged == pytest.approx(rows.groupby("place").probability.mean().to_dict())


def test_propensities_are_percentiles_at_each_decision():
    rows = frame(participants=7, decisions=20)
    found = study(rows).propensities().to_frame()
    expected = rows.groupby("decision").probability.quantile([0, 0.1, 0.5, 0.9, 1]).unstack()
    assert found.iloc[:, 2:].to_numpy() == pytest.approx(expected.to_numpy())


def test_logged_parameters_are_numbered_by_update_where_they_have_no_key():
    who = Categories(np.array([0, 1, 0, 1]), ("P1", "P2"))
    logged = LoggedParameters({"slope": np.array([1.0, 3, 2, np.nan])}, who, None, None)
    made = Study(replace(study().snapshot, parameters=logged))
    assert [(step.at, step.value) for step in made.logged_parameters().steps] == [(1, 2), (2, 2)]
    assert [step.value for step in made.logged_parameters("P1").steps] == [1, 2]


def test_replay_gives_the_logged_probabilities_whatever_is_excluded():
    log = reference("smoking").log
    assert replay(log) == pytest.approx(log.probabilities, abs=1e-6)
    excluded = replace(log, excluded=np.arange(300) < 50)
    assert replay(excluded) == pytest.approx(log.probabilities, abs=1e-6)


def test_a_long_replay_is_thinned_but_exact(monkeypatch):
    monkeypatch.setattr(replaying, "EFFORT", 1)
    log = reference("smoking").log
    expected = replay(log)[:, 1]
    done = ~np.isnan(expected)
    assert done[:50].all()
    assert done[-1]
    assert done.sum() == 100
    assert expected[done] == pytest.approx(log.probabilities[done, 1], abs=1e-6)
    assert np.flatnonzero(~np.isnan(replay(log, np.array([77]))[:, 1])).tolist() == [77]
