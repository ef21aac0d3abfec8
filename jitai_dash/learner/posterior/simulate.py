"""Posterior samplers that make a simulated trial's decisions."""

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.environment import Environment, Schedule, decide
from jitai_dash.learner.kernels.compiler import compiled
from jitai_dash.learner.posterior.kernels import Rule, chances_at, learn, workspace


@compiled()
def run_learners(
    trial: Environment, schedule: Schedule, prior: Floats, rule: Rule, first: int, last: int
) -> None:
    """Decide the rows of the learners from `first` up to `last`."""
    x, chances = trial.x, np.empty(len(trial.answered))
    work = workspace(x, len(chances))
    for learner in range(first, last):
        state, taught = prior.copy(), schedule.known[schedule.bounds[learner]]
        for place in range(schedule.bounds[learner], schedule.bounds[learner + 1]):
            while taught < schedule.known[place]:
                seen = schedule.arrivals[taught]
                action, reward = int(trial.action[seen]), trial.reward[seen]
                if not np.isnan(reward):
                    learn(state, rule, x, x, seen, action, trial.probability[seen, 1], reward)
                taught += 1
            row = schedule.rows[place]
            chances_at(state, rule, x, row, work, chances)
            decide(trial, row, chances)
