"""What the policy's views say and draw."""

import numpy as np
import pytest

from jitai_dash import Store
from jitai_dash.charts.theme import to_spec, to_svg
from jitai_dash.core.labels import term_name
from jitai_dash.views import view
from jitai_dash.views.blocks import Figure, Table
from jitai_dash.views.policy import parameter_figure, propensities_view
from tests.learner.studies import frame, opposed, reference, study
from tests.support import ROOT


def figures(blocks):
    return [block for block in blocks if isinstance(block, Figure)]


def test_charts_follow_the_schema_and_draw():
    three, text = reference("three_actions"), study(policy_features=["place"])
    for made, one in ((three, "P001"), (text, "P1")):
        results = [
            made.policy_curves(),
            made.policy_history(),
            made.policy(participant=one, intervals=True),
            made.policy_test("learning", resamples=19),
            made.penalty_path(),
            made.policy_gain(),
            made.objective_surface(participant=one),
        ]
        drawn = [
            *(figures(view(result))[-1] for result in results),
            *figures(propensities_view(made.propensities(), made.propensities(one))),
            parameter_figure("", "theta", {"a": made.policy(), "b": made.policy(penalty=1)}),
        ]
        for figure in drawn:
            figure.chart().to_dict(validate=True)
            assert "role-mark" in to_svg(figure.chart())


def test_a_samplers_charts_and_the_trials_follow_the_schema():
    ran, three = reference("posterior"), reference("three_actions")
    results = [
        ran.policy(intervals=True),
        ran.policy_history(),
        ran.probability_drivers(),
        ran.replay_audit(),
        three.policy(kind="posterior", pooling="study"),
    ]
    for result in results:
        for figure in figures(view(result)):
            figure.chart().to_dict(validate=True)
        assert "role-mark" in to_svg(figure.chart())


def test_reruns_that_all_agree_still_draw():
    certain = study(frame().assign(u=1.7e9), scale="none").policy_test("learning", resamples=19)
    assert certain.observed == pytest.approx(0.5)
    assert "role-mark" in to_svg(figures(view(certain))[0].chart())


def test_a_term_looks_the_same_in_the_policys_history_and_the_critics(store_path):
    store = Store(store_path)
    store.load("walking", ROOT / "data" / "example.csv", ROOT / "data" / "example.toml")
    history = store.study("walking").policy_history()
    policy, critic = (
        to_spec(figure.chart())["layer"][-1]["encoding"]["strokeDash"]["scale"]
        for figure in view(history)
    )
    assert policy["domain"] == ["intercept", "at home", "stress (1 to 5)"]
    assert critic["domain"] == [*policy["domain"], term_name(history.spec, "log_steps_before")]
    assert critic["range"][:3] == policy["range"]


def test_the_summary_counts_whose_chance_rises_and_whose_falls():
    made = study(opposed(), penalty=0.05)
    slopes = np.array([policy.theta[1] for policy in made.policy().policies])
    assert (slopes < 0).sum() == 5
    said = made.policy_summary()
    assert "the chance falls for 5 (typically by" in said
    assert "and rises for 4" in said
    own = made.policy_curves(participant="P1").to_frame().probability
    assert f"is {own.iloc[0]:.0%} when u is" in made.policy_summary(participant="P1")


def test_one_persons_policy_names_them_and_counts_their_rows():
    rows = frame()
    rows.loc[[0, 1, 2, 80], "outcome"] = np.nan
    made = study(rows)
    assert made.policy_summary(participant="P2").startswith("An offline refit for participant P2 ")
    result = made.policy(participant="P2", until_decision=70)
    assert result.excluded == {"missing_outcome": 1, "not_selected": 10}
    assert "Learned from 69 of their 80 rows" in repr(result)
    assert "not_selected" not in repr(result)


def test_the_critic_is_also_given_in_the_outcomes_units():
    rows = frame(1, 4000)
    result = study(rows, reward_features=[], policy_features=[]).policy()
    critic = next(
        block for block in view(result) if isinstance(block, Table) and block.name == "mu"
    )
    difference = rows.groupby("action").outcome.mean().diff()[1]
    assert float(critic.rows[1]["The same in the outcome's units"]) == pytest.approx(
        difference, abs=2e-3
    )
    assert f"one SD of outcome is {rows.outcome.std(ddof=0):.3f}" in repr(result)
    assert "SDs of the outcome" not in repr(study(rows, scale="none").policy())


def test_a_policy_feature_that_the_critic_lacks_is_warned_of():
    made = study()
    seen = made.policy(reward_features=["place:u"], policy_features=["U", "u:place"])
    assert seen.not_in_reward == ()
    warning = next(iter(view(made.what_if(policy_features=["u", "place"]))))
    assert warning.style == "warning"
    assert "not in the reward features: place." in warning.text
