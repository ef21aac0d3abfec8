"""Actor-critics that make a simulated trial's decisions."""

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.learner.actor_critic.kernels.actor import solve_actor
from jitai_dash.learner.actor_critic.kernels.policy import policy_chances
from jitai_dash.learner.environment import Environment, Schedule, decide
from jitai_dash.learner.kernels.compiler import compiled
from jitai_dash.learner.kernels.ridge import new_ridge, solve_ridge, update_ridge


@compiled()
def run_learner(
    trial: Environment,
    schedule: Schedule,
    penalty: float,
    seen: Floats,
    marks: Ints,
    mus: Floats,
    thetas: Floats,
    job: tuple[int, int, int],
) -> None:
    """Make one learner's decisions from `start` up to `stop`, after catching up on its rewards.

    `seen` gets x of the rows that it learns from. `mus` and `thetas` have a place for each mark,
    and then one for the latest values.
    """
    learner, start, stop = job
    mu, theta, begin = mus[learner, -1], thetas[learner, -1], schedule.bounds[learner]
    critic, chances = new_ridge(mu.size), np.empty((1, len(mu)))[0]
    origin = arrival = end = schedule.known[begin]
    for place in range(begin + start, min(begin + stop, schedule.bounds[learner + 1])):
        policy_chances(trial.x, schedule.rows[place], theta, trial.lowest, trial.highest, chances)
        decide(trial, schedule.rows[place], chances)
        news = False
        while arrival < schedule.known[place + 1]:
            row = schedule.arrivals[arrival]
            if not np.isnan(trial.reward[row]):
                for term in range(len(seen)):
                    seen[term, end] = trial.x[term, row]
                update_ridge(critic, seen, end, trial.action[row], trial.reward[row])
                end, news = end + 1, arrival >= schedule.known[place]
            arrival += 1
        if news:
            solve_ridge(critic, mu)
            solve_actor(seen, seen, origin, end, mu, trial.sign, penalty, theta)
        for mark in range(len(marks)):
            if marks[mark] == place - begin + 1:
                for term in range(len(seen)):
                    for action in range(len(mu)):
                        mus[learner, mark, action, term] = mu[action, term]
                    for action in range(len(theta)):
                        thetas[learner, mark, action, term] = theta[action, term]
