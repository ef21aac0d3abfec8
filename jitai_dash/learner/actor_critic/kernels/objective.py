"""The actor's objective, mean(Σ_k Δ_k π_θ(k | s)) - λ‖θ‖², and its derivatives.

Rows go through in blocks that fit the processor's cache, in loops simple enough to vectorise.
Parameters are one vector here, ordered by action and then term.
"""

from typing import NamedTuple

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.kernels.compiler import (
    Matrix,
    Vector,
    compiled,
    native,
)

BLOCK = 512
_LOG2_E = 1.4426950408889634
_LN_2 = 0.6931471805599453


class Objective(NamedTuple):
    """One learner's objective."""

    advantage: Matrix
    """Treatments by rows, with higher better."""
    g: Matrix
    start: int
    """Where the advantage's rows begin in `g`."""
    penalty: float
    stake: float
    """The mean range of the advantages."""
    spread: Vector
    """The mean square of each parameter's term. With the stake, it frees a climb of units."""


@compiled(vectorise=True, inner=True)
def _exp(values: Vector) -> None:
    """In place, to 1e-12, for values up to 300. The C library's exp would not vectorise."""
    for i in range(len(values)):
        power = values[i] if values[i] > -300.0 else -300.0
        twos = np.int32(power * _LOG2_E + 1023.5) - 1023
        r = power - twos * _LN_2
        tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
        series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
        values[i] = series * np.int64((twos + 1023) << 52).view(np.float64)


@compiled(vectorise=True, inner=True)
def combine(weights: Vector, terms: Matrix, start: int, total: Vector) -> None:
    """total = weightsᵀ terms, on the rows from `start`. Four terms a pass spare the memory."""
    last = len(weights) - 1
    for j in range(0, last + 1, 4):
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b, c, d = terms[j, start:], terms[k, start:], terms[m, start:], terms[n, start:]
        u, v, w, z = weights[j], weights[k] * (k > j), weights[m] * (m > k), weights[n] * (n > m)
        for i in range(len(total)):
            total[i] = (total[i] if j else 0.0) + u * a[i] + v * b[i] + w * c[i] + z * d[i]


@compiled(vectorise=True, inner=True)
def sum_of_products(first: Vector, second: Vector, third: Vector) -> float:
    """Over the length of `first`."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i] * third[i]
    return total


@compiled(vectorise=True)
def evaluate(of: Objective, theta: Vector, slopes: Matrix, space: Matrix) -> float:
    """The objective at `theta`.

    `slopes` gets minus the Hessian in its lower triangle and the gradient in its last row.
    `space` is working space, K + 2 by BLOCK.
    """
    advantage, g, start, penalty, _, _ = of
    treatments, rows = advantage.shape
    terms, size = len(g), len(theta)
    for a in range(size + 1):
        for b in range(size):
            slopes[a, b] = 0.0
    value = 0.0
    for first in range(0, rows, BLOCK):
        count, at = min(BLOCK, rows - first), start + first
        mean, total = space[treatments + 1, :count], space[treatments + 2, :count]
        weight = space[treatments, :count]
        squares = 0.0
        for k in range(treatments):
            logit = space[k, :count]
            combine(theta[k * terms : (k + 1) * terms], g, at, logit)
            for i in range(count):
                squares += logit[i] * logit[i]
        for i in range(count):
            total[i], mean[i] = 1.0, 0.0
        if squares > 300.0 * 300.0:  # Rarely needed: measure logits from each row's largest.
            for i in range(count):
                top = 0.0
                for k in range(treatments):
                    top = space[k, i] if space[k, i] > top else top
                for k in range(treatments):
                    space[k, i] -= top
                total[i] = -top
            _exp(total)
        for k in range(treatments):
            _exp(space[k, :count])
        for k in range(treatments):
            odds, gain = space[k], advantage[k, first:]
            for i in range(count):
                total[i] += odds[i]
                mean[i] += odds[i] * gain[i]
        for i in range(count):
            total[i] = 1.0 / total[i]
            mean[i] *= total[i]
            value += mean[i]
        for k in range(treatments):
            odds, gain = space[k], advantage[k, first:]
            for i in range(count):
                odds[i] *= total[i]
                weight[i] = gain[i] - mean[i]
            for a in range(terms):
                slopes[size, k * terms + a] += sum_of_products(weight, odds, g[a, at:])
            for m in range(k + 1):
                other, other_gain, same = space[m], advantage[m, first:], 1.0 * (m == k)
                for i in range(count):
                    own = gain[i] - mean[i]
                    weight[i] = odds[i] * (other[i] * (own + other_gain[i] - mean[i]) - same * own)
                for a in range(terms):
                    for b in range(a + 1 if m == k else terms):
                        bend = sum_of_products(weight, g[a, at:], g[b, at:])
                        slopes[k * terms + a, m * terms + b] += bend
    value /= rows
    for a in range(size):
        for b in range(a + 1):
            slopes[a, b] = slopes[a, b] / rows + 2.0 * penalty * (a == b)
        slopes[size, a] = slopes[size, a] / rows - 2.0 * penalty * theta[a]
        value -= penalty * theta[a] * theta[a]
    return float(value)


def objective(advantage: Floats, g: Floats, penalty: float, theta: Floats) -> tuple[float, Floats]:
    """The objective at `theta`, and minus its Hessian."""
    slopes, space = np.empty((theta.size + 1, theta.size)), np.empty((len(advantage) + 3, BLOCK))
    value = native(evaluate)(
        Objective(advantage, g, 0, penalty, 0.0, g[0]), theta.ravel(), slopes, space
    )
    return value, slopes[:-1] + np.tril(slopes[:-1], -1).T
