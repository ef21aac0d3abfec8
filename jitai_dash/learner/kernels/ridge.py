"""Ridge regression of the outcome on f = [x, 1{a=1} x, ..., 1{a=K-1} x].

B = I + Σ f fᵀ is held as Uᵀ D U and updated by Givens rotations without square roots (Gentleman,
1973). Summing B itself would lose the I beside a feature as large as a Unix time.
"""

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.kernels.compiler import (
    Integers,
    Matrix,
    Stack,
    Vector,
    compiled,
)


@compiled(allocates=True)
def new_ridge(size: int) -> Floats:
    """The state before any data, for `size` = actions × reward terms coefficients.

    D is on the diagonal, U above it and U μ in the last column. The last row is working space.
    """
    state = np.empty((size + 1, size + 1))
    for i in range(size + 1):
        for j in range(size + 1):
            state[i, j] = i == j
    return state


@compiled()
def absorb(state: Matrix, weight: float) -> None:
    """Take in the terms and the outcome that stand in the last row."""
    size = len(state) - 1
    for i in range(size):
        lead = state[size, i]
        if lead == 0.0:
            continue
        grown = state[i, i] + weight * lead * lead
        keep, take = state[i, i] / grown, weight * lead / grown
        state[i, i] = grown
        weight *= keep
        for j in range(i + 1, size + 1):
            value = state[size, j]
            state[size, j] = value - lead * state[i, j]
            state[i, j] = keep * state[i, j] + take * value


@compiled()
def update_ridge(state: Matrix, x: Matrix, row: int, action: int, outcome: float) -> None:
    size, terms = len(state) - 1, len(x)
    for j in range(terms, size):
        state[size, j] = 0.0
    for j in range(terms):
        state[size, j] = state[size, action * terms + j] = x[j, row]
    state[size, size] = outcome
    absorb(state, 1.0)


@compiled()
def solve_ridge(state: Matrix, mu: Matrix) -> None:
    """Write μ = B⁻¹ b into `mu`."""
    size, terms = len(state) - 1, mu.shape[1]
    for i in range(size - 1, -1, -1):
        value = state[i, size]
        for j in range(i + 1, size):
            value -= state[i, j] * state[size, j]
        state[size, i] = mu[i // terms, i % terms] = value


@compiled(allocates=True)
def fit_ridges(
    x: Matrix, action: Integers, outcome: Vector, starts: Integers, stops: Integers, mu: Stack
) -> None:
    """Write each span's μ. Spans with one start are one learner at growing sizes."""
    size = mu.shape[1] * mu.shape[2]
    state, seen = new_ridge(size), 0
    for i in range(len(starts)):
        if i == 0 or starts[i] != starts[i - 1] or stops[i] < seen:
            state, seen = new_ridge(size), starts[i]
        for row in range(seen, stops[i]):
            update_ridge(state, x, row, action[row], outcome[row])
        seen = stops[i]
        solve_ridge(state, mu[i])
