"""Reruns actor-critics in the logged contexts, with each action's outcome given."""

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.learner.actor_critic.kernels.actor import solve_actor
from jitai_dash.learner.actor_critic.kernels.policy import policy_chances
from jitai_dash.learner.kernels.compiler import compiled
from jitai_dash.learner.kernels.decisions import draw_action
from jitai_dash.learner.kernels.ridge import new_ridge, solve_ridge, update_ridge

GROWTH = 20
"""The actor is solved again once the rows have grown by a twentieth, which keeps time linear."""


@compiled()
def relearn(
    x: Floats,
    g: Floats,
    bounds: Ints,
    outcomes: Floats,
    uniforms: Floats,
    initial: Floats,
    sign: float,
    penalty: float,
    limits: tuple[float, float],
    action: Ints,
) -> None:
    """Write the actions that each learner draws. `outcomes` is actions by rows."""
    mu, chances = np.empty((len(outcomes), len(x))), np.empty((1, len(outcomes)))[0]
    for learner in range(len(bounds) - 1):
        critic, theta, start = new_ridge(mu.size), initial.copy(), bounds[learner]
        solved = 0
        for row in range(start, bounds[learner + 1]):
            policy_chances(g, row, theta, limits[0], limits[1], chances)
            action[row] = draw_action(chances, uniforms[row])
            update_ridge(critic, x, row, action[row], outcomes[action[row], row])
            if row - start >= solved + solved // GROWTH:
                solved = row + 1 - start
                solve_ridge(critic, mu)
                solve_actor(x, g, start, row + 1, mu, sign, penalty, theta)
