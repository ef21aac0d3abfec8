"""Actor-critics that make a simulated trial's decisions."""

import numpy as np

from jitai_dash.learner.actor_critic.kernels.actor import Actor, solve_actor
from jitai_dash.learner.actor_critic.kernels.policy import policy_chances
from jitai_dash.learner.environment import Environment, Schedule, decide
from jitai_dash.learner.kernels.compiler import Integers, Stacks, compiled
from jitai_dash.learner.kernels.ridge import new_ridge, solve_ridge, update_ridge


@compiled(allocates=True)
def run_learners(
    trial: Environment,
    schedule: Schedule,
    seen: Actor,
    growth: float,
    marks: Integers,
    mus: Stacks,
    thetas: Stacks,
    job: Integers,
) -> None:
    """Make some learners' decisions, after catching up on their rewards.

    `job` has the first and last learner, and then the decisions to start and stop at. `seen` gets
    the rows that they learn from, and an actor is solved again once those pass `growth` times what
    they were. `mus` and `thetas` have a place for each mark, and then one for the latest values.
    """
    for learner in range(job[0], job[1]):
        mu, theta, begin = mus[learner, -1], thetas[learner, -1], schedule.bounds[learner]
        critic, chances, solved = new_ridge(mu.size), np.empty((1, len(mu)))[0], 0
        origin = arrival = end = schedule.known[begin]
        for place in range(begin + job[2], min(begin + job[3], schedule.bounds[learner + 1])):
            row, news = schedule.rows[place], False
            policy_chances(trial.g, row, theta, trial.lowest, trial.highest, chances)
            decide(trial, row, chances)
            while arrival < schedule.known[place + 1]:
                row = schedule.arrivals[arrival]
                if not np.isnan(trial.reward[row]):
                    for term in range(len(seen.x)):
                        seen.x[term, end] = trial.x[term, row]
                    for term in range(len(seen.g)):
                        seen.g[term, end] = trial.g[term, row]
                    update_ridge(critic, seen.x, end, trial.action[row], trial.reward[row])
                    end, news = end + 1, arrival >= schedule.known[place]
                arrival += 1
            if news and end - origin > growth * solved:
                solved = end - origin
                solve_ridge(critic, mu)
                solve_actor(seen, origin, end, mu, theta)
            for mark in range(len(marks)):
                if marks[mark] == place - begin + 1:
                    for term in range(len(seen.x)):
                        for action in range(len(mu)):
                            mus[learner, mark, action, term] = mu[action, term]
                    for term in range(len(seen.g)):
                        for action in range(len(theta)):
                            thetas[learner, mark, action, term] = theta[action, term]
