"""The softmax policy, held within the design's limits."""

import math

from jitai_dash.learner.kernels.compiler import (
    Integers,
    Matrix,
    Stack,
    Vector,
    compiled,
)
from jitai_dash.learner.kernels.decisions import clip_to_limits


@compiled()
def policy_chances(
    g: Matrix, row: int, theta: Matrix, lower: float, upper: float, chances: Vector
) -> None:
    """Write each action's probability at one row into `chances`. Limits of 0 and 1 do nothing."""
    chances[0] = top = total = 0.0
    for k in range(len(theta)):
        logit = 0.0
        for j in range(len(g)):
            logit += theta[k, j] * g[j, row]
        chances[k + 1] = logit
        top = logit if logit > top else top
    for k in range(len(chances)):
        chances[k] = 1.0 if chances[k] == top else math.exp(chances[k] - top)
        total += chances[k]
    for k in range(len(chances)):
        chances[k] /= total
    clip_to_limits(chances, lower, upper)


@compiled()
def fill_chances(
    g: Matrix, theta: Stack, bounds: Integers, lower: float, upper: float, chances: Matrix
) -> None:
    """Rows by actions, with theta[i] on the rows from bounds[i] up to bounds[i + 1]."""
    for i in range(len(theta)):
        own = theta[i]
        for row in range(bounds[i], bounds[i + 1]):
            policy_chances(g, row, own, lower, upper, chances[row])
