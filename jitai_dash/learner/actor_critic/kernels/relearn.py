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
    known: Ints,
    outcomes: Floats,
    uniforms: Floats,
    initial: Floats,
    sign: float,
    penalty: float,
    limits: tuple[float, float],
    action: Ints,
    chance: Floats,
) -> None:
    """Write the actions that each learner draws. `outcomes` is actions by rows."""
    mu, chances = np.empty((len(outcomes), len(x))), np.empty((1, len(outcomes)))[0]
    for learner in range(len(bounds) - 1):
        critic, theta, start = new_ridge(mu.size), initial.copy(), bounds[learner]
        seen, solved = start, 0
        for row in range(start, bounds[learner + 1]):
            for old in range(seen, known[row]):
                update_ridge(critic, x, old, action[old], outcomes[action[old], old])
            seen = known[row]
            if seen - start > solved + solved // GROWTH:
                solved = seen - start
                solve_ridge(critic, mu)
                solve_actor(x, g, start, seen, mu, sign, penalty, theta)
            policy_chances(g, row, theta, limits[0], limits[1], chances)
            action[row], chance[row] = draw_action(chances, uniforms[row]), chances[1]
