"""A learner that is not the actor-critic gets curves, gain, tests and replay from the protocol."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import ndtr

from jitai_dash import SpecError
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.replay import replay
from tests.learner.studies import frame, study


@dataclass
class ProbitFit:
    parameters: dict
    certified: np.ndarray
    measure = "probability"

    def leanings(self, g, bounds):
        return self.probabilities(g, bounds, (0, 1)) - 0.5

    def probabilities(self, g, bounds, limits):
        theta = np.repeat(self.parameters["theta"][:, 0], np.diff(bounds), axis=0)
        chance = ndtr((theta * g.T).sum(axis=1)).clip(*limits)
        return np.column_stack([1 - chance, chance])


@dataclass
class Probit:
    """Treats with the chance Φ(advantage), from a ridge regression."""

    settings: object
    quick = True

    def advantage(self, training):
        return training.mu[:, 1:]

    def fit(self, training, spans=None, advantage=None):
        mu = training.ridge(spans or training.spans)
        mu[:, 1:] = mu[:, 1:] if advantage is None else advantage
        return ProbitFit({"mu": mu, "theta": mu[:, 1:]}, np.ones(len(mu), dtype=bool))

    def replay(self, training, spans, g, effort=None):
        own = np.arange(g.shape[1] + 1)
        return self.fit(training, spans).probabilities(g, own, self.settings.limits)

    follow = replay

    def simulate(self, trial, schedule, pace):
        for at in (slice(*ends) for ends in pairwise(schedule.bounds)):
            run = live(trial.x[:, at], trial.outcomes[0, :, at], trial.coin[at])
            trial.probability[at, 1], trial.action[at] = run[:2]


def live(x, outcomes, uniforms):
    precision, moment, chances = np.eye(4), np.zeros(4), []
    for row, uniform in enumerate(uniforms):
        chances.append(ndtr(x[:, row] @ np.linalg.solve(precision, moment)[2:]))
        action = int(uniform < chances[-1])
        f = np.append(x[:, row], x[:, row] * action)
        precision, moment = precision + np.outer(f, f), moment + f * outcomes[action, row]
    return np.array(chances), (uniforms < chances).astype(int), np.linalg.solve(precision, moment)


def test_another_kind_of_learner_needs_only_the_protocol(monkeypatch):
    monkeypatch.setitem(LEARNERS, "actor-critic", Probit)
    rows, random = frame(1, 300), np.random.default_rng(0)
    outcomes = random.normal(0, 0.3, 300) + np.array([0 * rows.u, 3 * rows.u - 1.5])
    chance, action, mu = live(np.array([rows.u**0, rows.u]), outcomes, random.random(300))
    rows = rows.assign(probability=chance, action=action, outcome=np.choose(action, outcomes))
    made = study(rows, deployed=True)

    assert replay(made.log)[:, 1] == pytest.approx(chance)
    assert made.policy().policies[0].theta == pytest.approx(mu[2:])
    curve = made.policy_curves().to_frame()
    assert curve.probability.to_numpy() == pytest.approx(ndtr(mu[2] + mu[3] * curve.value))
    assert made.policy_history().steps[-1].value == pytest.approx(mu[3])
    test = made.policy_test("personalisation", resamples=19)
    assert (test.method, test.p_value) == ("learner", 0.05)
    assert made.policy_gain(limits=(0.49, 0.51)).upper < 0


@pytest.mark.parametrize(
    ("key", "message"),
    [({"limits": [0.2, 0.8]}, "under .design."), ({"participants": ["P1"]}, "what-if run")],
)
def test_the_study_file_refuses_what_belongs_to_one_run(key, message):
    with pytest.raises(SpecError, match=message):
        study(**key)
