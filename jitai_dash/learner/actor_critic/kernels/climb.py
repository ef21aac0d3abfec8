"""From a starting point to the nearest peak of the objective, by damped Newton steps."""

import math

import numpy as np

from jitai_dash.learner.actor_critic.kernels.objective import BLOCK, Objective, evaluate
from jitai_dash.learner.kernels.compiler import (
    Matrix,
    Vector,
    compiled,
)
from jitai_dash.learner.kernels.running import watch_clock

MAX_STEPS = 300
LAST_STEP = 1e-4
"""In logits. A full Newton step this short leaves an error of about its square."""
ONLY_STEP = 1e-3
"""The same for a warm start, which then takes a single pass over the rows."""


@compiled(inner=True)
def newton_step(slopes: Matrix, damping: float, spread: Vector, factor: Matrix) -> bool:
    """Solve by Cholesky, with damping · spread added to the diagonal, into factor's last row.

    False if the matrix is not positive definite.
    """
    size = slopes.shape[1]
    for a in range(size + 1):
        for b in range(min(a + 1, size)):
            value = slopes[a, b] + (damping * spread[a] if a == b else 0.0)
            for c in range(b):
                value -= factor[a, c] * factor[b, c]
            if a == b and not value > 0.0:
                return False
            factor[a, b] = math.sqrt(value) if a == b else value / factor[b, b]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            factor[size, a] -= factor[b, a] * factor[size, b]
        factor[size, a] /= factor[a, a]
    return True


@compiled(inner=True, allocates=True)
def climb(of: Objective, theta: Vector) -> float:
    """Move `theta` to a peak, and return its height; minus infinity if it reached none."""
    size, stake, spread = len(theta), of.stake, of.spread
    slopes, tried = np.empty((size + 1, size)), np.empty((size + 1, size))
    factor, space = np.empty((size + 1, size)), np.empty((len(of.advantage) + 3, BLOCK))
    trial = np.empty((1, size))[0]
    for a in range(size):
        trial[a] = theta[a]
    value, damping, reach = -math.inf, 0.0, 4.0
    length = promised = 0.0
    for step in range(MAX_STEPS):
        watch_clock()
        reached = evaluate(of, trial, tried, space)
        if reached >= value - 1e-14 * stake:
            if reached - value > 0.5 * promised and 2.5 * length > reach:
                reach = 2.5 * length
            value, slopes, tried = reached, tried, slopes
            for a in range(size):
                theta[a] = trial[a]
        else:
            reach = 0.3 * length
        least, damping = damping / 16.0 + 1e-9 * stake, 0.0
        while damping < math.inf:
            if newton_step(slopes, damping, spread, factor):
                length = promised = 0.0
                for a in range(size):
                    trial[a] = theta[a] + factor[size, a]
                    length += spread[a] * factor[size, a] * factor[size, a]
                    promised += 0.5 * slopes[size, a] * factor[size, a]
                length = math.sqrt(length)
                if length <= reach:
                    break
            damping = 3.0 * damping if damping else least
        if (
            length < (LAST_STEP if step else ONLY_STEP) and not damping
        ) or promised < 1e-17 * stake:
            for a in range(size):
                theta[a] = trial[a]
            return value + promised
    return -math.inf
