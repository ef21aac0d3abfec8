import json
import stat

import numpy as np
import pandas as pd
import pytest
from scipy import special

from jitai_dash import ActorCritic, InputError, JitaiError, SpecError, Study
from jitai_dash.learner.replay import replay
from tests.learner.studies import frame, reference, study

LEVELS = {"place": ["work", "home", "out"]}
FEATURES = {"reward_features": ["u", "place"], "policy_features": ["u"]}
ACTIONS = ["none", "tip", "call"]


def play(learner, rows):
    made = []
    for row in rows.to_dict("records"):
        made.append(learner.decide(row))
        learner.update(made[-1], row["outcome"] + made[-1].action * row["u"])
    return made


def test_one_update_by_hand():
    learner = ActorCritic(initial_policy=[50], seed=0)
    decision = learner.decide({})
    learner.update(decision, outcome=3)
    assert (decision.action, decision.label, decision.probability) == (1, "1", 1.0)
    assert learner.mu == pytest.approx([1, 1])
    p = special.expit(learner.theta[0])
    assert p * (1 - p) == pytest.approx(2 * 0.1 * learner.theta[0])


@pytest.mark.parametrize("pooling", ["participant", "study"])
def test_the_replay_reproduces_a_live_trial_with_three_actions_limits_and_gaps(pooling):
    settings = {**FEATURES, "penalty": 0.01, "initial_policy": [1, 0, -1, 0.5]}
    design = {"actions": ACTIONS, "limits": [0.1, 0.6], "better": "lower"}
    learners, rows = {}, frame(decisions=40).sort_values(["decision", "participant"])
    rows.loc[::7, "available"] = 0
    rows.loc[rows.index % 5 == 0, "outcome"] = np.nan
    logged = rows.to_dict("records")
    for row in logged:
        row["action"] = "none"
        if row["available"]:
            who = row["participant"] if pooling == "participant" else None
            fresh = ActorCritic(**settings, **design, levels=LEVELS, seed=len(learners))
            learner = learners.setdefault(who, fresh)
            decision = learner.decide(row)
            learner.update(decision, row["outcome"])
            row.update(action=decision.label, probability=decision.probability)
            assert 0.1 <= min(decision.probabilities) <= max(decision.probabilities) <= 0.6
    spec = {
        "design": design | {"probability_of": "action_taken"},
        "learner": settings | {"deployed": True, "pooling": pooling},
    }
    log = Study.from_frame(pd.DataFrame(logged), spec).log
    taken = replay(log)[np.arange(len(log)), log.action]
    assert np.isnan(taken[~log.available]).all()
    assert taken[log.available] == pytest.approx(log.probability[log.available], abs=1e-6)


def test_updates_may_come_in_any_order_but_only_once():
    rows, learners = (
        frame(1, 30).to_dict("records"),
        [ActorCritic(["u"], ["u"], seed=1) for _ in "ab"],
    )
    for learner, order in zip(learners, (1, -1), strict=True):
        made = [(learner.decide(row), row["outcome"]) for row in rows]
        for decision, outcome in made[::order]:
            learner.update(decision, outcome)
    assert learners[0].theta == pytest.approx(learners[1].theta)
    with pytest.raises(InputError, match="counts only once"):
        learner.update(decision, 1.0)
    with pytest.raises(InputError, match="did not make decision 99"):
        learner.update(99, 1.0)
    assert learner.updates == 30


def test_another_learners_decision_is_refused_even_if_it_looks_the_same():
    mine, theirs = (ActorCritic(["u"], ["u"], seed=1) for _ in "ab")
    mine.decide({"u": 0.1})
    with pytest.raises(InputError, match="did not make"):
        mine.update(theirs.decide({"u": 0.9}), 1.0)


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"place": "home"}, 'no usable value for "u"'),
        ({"u": float("nan"), "place": "home"}, 'no usable value for "u"'),
        ({"u": 1, "place": None}, 'no usable value for "place"'),
        ({"u": "high", "place": "home"}, "levels="),
        ({"u": 1, "place": "hom"}, 'Did you mean "home"'),
        ({"u": 1e300, "place": "home"}, "too large"),
    ],
)
def test_a_bad_context_is_refused_and_changes_nothing(context, message):
    learner = ActorCritic(**FEATURES, levels=LEVELS, seed=1)
    before = learner.state()
    with pytest.raises(JitaiError, match=message):
        learner.decide(context)
    assert learner.state() == before


@pytest.mark.parametrize("outcome", ["3", float("inf")])
def test_a_bad_outcome_leaves_the_decision_waiting(outcome):
    learner = ActorCritic(seed=1)
    decision = learner.decide({})
    with pytest.raises(JitaiError):
        learner.update(decision, outcome)
    learner.update(decision, np.float32(3))
    assert learner.updates == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": "standard"}, "final SDs"),
        ({"initial_policy": [0, 0]}, "has 2 numbers"),
        ({"levels": LEVELS}, "no feature uses"),
        ({"penalty": -1}, "greater than 0"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SpecError, match=message):
        ActorCritic(**settings)


def test_a_restored_learner_goes_on_exactly(tmp_path):
    rows, path = frame(1, 150), tmp_path / "learner.json"
    scale = {"u": {"centre": 0.5, "sd": 0.3}, "outcome": {"centre": 2, "sd": 0.5}}
    learner = ActorCritic(**FEATURES, penalty=0.003, actions=ACTIONS, levels=LEVELS, scale=scale)
    play(learner, rows[:70])
    late = learner.decide({"u": 0.2, "place": "out"})
    learner.save(path)
    restored = ActorCritic.restore(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    learner.update(late, 1.0)
    restored.update(late.number, 1.0)
    assert play(restored, rows[70:]) == play(learner, rows[70:])
    assert restored.state() == learner.state()


def test_a_version_1_state_still_opens_and_a_damaged_one_is_refused(tmp_path):
    state = {
        "format": "jitai-dash learner",
        "version": 1,
        "settings": {"reward_features": ["u"], "penalty": 0.1},
        "decisions": 1,
        "learned": [[{"action": 1, "x": [1.0, 2.0], "g": [1.0]}, 11.0]],
        "waiting": [],
        "theta": [0.5],
        "certified": True,
        "random": ["1", "3"],
    }
    assert ActorCritic.restore(state).mu == pytest.approx([1, 2, 1, 2])
    wrong_action = [[{"action": 7, "x": [1.0, 2.0], "g": [1.0]}, 1.0]]
    for damage in ({"version": 2}, {"learned": wrong_action}, {"settings": {"what": 1}}):
        with pytest.raises(SpecError):
            ActorCritic.restore(state | damage)
    (tmp_path / "cut.json").write_text(json.dumps(state)[:40])
    for name in ("cut.json", "absent.json"):
        with pytest.raises(SpecError):
            ActorCritic.restore(tmp_path / name)


def test_an_exported_policy_brings_its_scale_levels_and_limits():
    rows, features = frame().rename(columns={"u": "u:raw"}), ["u:raw", "place"]
    made = study(rows, {"limits": [0.3, 0.6]}, reward_features=features, policy_features=features)
    with pytest.raises(SpecError, match="Choose one participant"):
        made.export_policy()
    text = json.dumps(made.export_policy(participant="P2"))
    assert json.loads(text)["source"]["participant"] == "P2"
    learner = ActorCritic.from_policy(json.loads(text))
    typical = np.sort(rows["u:raw"][rows.participant == "P2"])[39]
    for point in made.policy_curves(["place"], participant="P2").points:
        chances = learner.probabilities({"u:raw": typical, "place": point.value})
        assert chances[1] == pytest.approx(point.probability)
    decision = learner.decide({"u:raw": 0.5, "place": "home"})
    learner.update(decision, rows.outcome.mean())
    assert learner.mu == pytest.approx(0, abs=1e-12)


def test_an_unscaled_policy_is_exported_too():
    smoking = reference("smoking")
    learner = ActorCritic.from_policy(smoking.export_policy())
    assert tuple(learner.theta) == smoking.policy().policies[0].theta
