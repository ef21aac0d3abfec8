"""The posterior sampler's compiled loops."""

from math import erfc, sqrt

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.environment import Environment, Schedule, decide
from jitai_dash.learner.kernels.compiler import compiled


@compiled()
def run_learners(trial: Environment, schedule: Schedule, first: int, last: int) -> None:
    """Decide the rows of the learners from `first` up to `last`."""
    x, terms = trial.x, len(trial.x)
    gain = np.zeros(terms)
    for learner in range(first, last):
        mean, covariance = np.zeros((2, terms)), np.zeros((2, terms, terms))
        for term in range(terms):
            covariance[0, term, term] = covariance[1, term, term] = 1.0
        taught = schedule.known[schedule.bounds[learner]]
        for place in range(schedule.bounds[learner], schedule.bounds[learner + 1]):
            while taught < schedule.known[place]:
                seen = schedule.arrivals[taught]
                reward = trial.sign * trial.reward[seen]
                if not np.isnan(reward):
                    _learn(mean, covariance, gain, trial.action[seen], x, seen, reward)
                taught += 1
            row = schedule.rows[place]
            decide(trial, row, _chance_better(mean, covariance, x, row))


@compiled(inner=True)
def _learn(
    mean: Floats, covariance: Floats, gain: Floats, arm: int, x: Floats, row: int, reward: float
) -> None:
    """The Kalman update of one arm's posterior."""
    variance, surprise = 1.0, reward
    for i in range(len(gain)):
        total = 0.0
        for j in range(len(gain)):
            total += covariance[arm, i, j] * x[j, row]
        gain[i] = total
        variance += total * x[i, row]
        surprise -= mean[arm, i] * x[i, row]
    for i in range(len(gain)):
        step = gain[i] / variance
        mean[arm, i] += step * surprise
        for j in range(len(gain)):
            covariance[arm, i, j] -= step * gain[j]


@compiled(inner=True)
def _chance_better(mean: Floats, covariance: Floats, x: Floats, row: int) -> float:
    """The posterior probability that treatment has the higher reward in this context."""
    advantage, variance = 0.0, 0.0
    for i in range(len(x)):
        advantage += (mean[1, i] - mean[0, i]) * x[i, row]
        for j in range(len(x)):
            variance += x[i, row] * (covariance[0, i, j] + covariance[1, i, j]) * x[j, row]
    return 0.5 * erfc(-advantage / sqrt(2 * variance)) if variance > 0 else 1.0 * (advantage > 0)
