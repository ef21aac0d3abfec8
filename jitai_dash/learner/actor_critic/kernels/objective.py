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
    each,
    larger,
    summed,
)
from jitai_dash.learner.kernels.running import quickest

BLOCK = 512
_REACH = 300.0
"""Logits beyond this are as good as infinite."""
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


@compiled(vectorise=True, inner=True, plain=np.exp)
def exp(power: float) -> float:
    """To 1e-15, for powers from -700 to 700. The C library's exp would not vectorise."""
    twos = np.int32(power * _LOG2_E + 1023.5) - 1023
    r = power - twos * _LN_2
    end = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600)))
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * end))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    return float(series * np.int64((twos + 1023) << 52).view(np.float64))


@compiled(vectorise=True, inner=True)
def logistic(logit: float) -> float:
    return 1.0 / (1.0 + exp(larger(-_REACH, -larger(-_REACH, logit))))


def _combine(weights: Floats, terms: Floats, start: int, total: Floats) -> None:
    np.matmul(weights, terms[:, start : start + len(total)], out=total)


@compiled(vectorise=True, inner=True, plain=_combine)
def combine(weights: Vector, terms: Matrix, start: int, total: Vector) -> None:
    """total = weightsᵀ terms, on the rows from `start`. Four terms a pass spare the memory."""
    last = len(weights) - 1
    for j in range(0, last + 1, 4):
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b, c, d = terms[j, start:], terms[k, start:], terms[m, start:], terms[n, start:]
        u, v, w, z = weights[j], weights[k] * (k > j), weights[m] * (m > k), weights[n] * (n > m)
        for i in range(len(total)):
            total[i] = (total[i] if j else 0.0) + u * a[i] + v * b[i] + w * c[i] + z * d[i]


def _project(first: Floats, second: Floats, terms: Floats, start: int, sums: Floats) -> None:
    sums += terms[: len(sums), start : start + len(first)] @ (first * second[: len(first)])


@compiled(vectorise=True, inner=True, plain=_project)
def project(first: Vector, second: Vector, terms: Matrix, start: int, sums: Vector) -> None:
    """Add Σ first · second · term to each of `sums`, over the length of `first`."""
    last = len(sums) - 1
    for j in range(0, last + 1, 4):
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b, c, d = terms[j, start:], terms[k, start:], terms[m, start:], terms[n, start:]
        u = v = w = z = 0.0
        for i in range(len(first)):
            both = first[i] * second[i]
            u, v, w, z = u + both * a[i], v + both * b[i], w + both * c[i], z + both * d[i]
        sums[j] += u
        sums[k] += v * (k > j)
        sums[m] += w * (m > k)
        sums[n] += z * (n > m)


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
        for b in each(size):
            slopes[a, b] = 0.0
    value = 0.0
    for first in range(0, rows, space.shape[1]):
        count, at = min(space.shape[1], rows - first), start + first
        mean, total = space[treatments + 1, :count], space[treatments + 2, :count]
        weight = space[treatments, :count]
        for k in range(treatments):
            combine(theta[k * terms : (k + 1) * terms], g, at, space[k, :count])
        if treatments == 1:  # The same as below, in one pass.
            logit, gain = space[0], advantage[0, first:]
            for i in each(count):
                chance = logistic(logit[i])
                mean[i], total[i] = chance * gain[i], 1.0 - chance
                weight[i] = mean[i] * total[i] * (chance - total[i])
                value += summed(mean[i])
            project(mean, total, g, at, slopes[size])
            for a in range(terms):
                project(weight, g[a, at:], g, at, slopes[a, : a + 1])
            continue
        for k in range(treatments):  # Logits are measured from each row's largest.
            logit = space[k]
            for i in each(count):
                weight[i] = larger(weight[i] if k else 0.0, logit[i])
        for i in each(count):
            total[i], mean[i] = exp(larger(-_REACH, -weight[i])), 0.0
        for k in range(treatments):
            odds, gain = space[k], advantage[k, first:]
            for i in each(count):
                odds[i] = exp(larger(-_REACH, odds[i] - weight[i]))
                total[i] += odds[i]
                mean[i] += odds[i] * gain[i]
        for i in each(count):
            total[i] = 1.0 / total[i]
            mean[i] *= total[i]
            value += summed(mean[i])
        for k in range(treatments):
            odds, gain = space[k], advantage[k, first:]
            for i in each(count):
                odds[i] *= total[i]
                weight[i] = gain[i] - mean[i]
            project(weight, odds, g, at, slopes[size, k * terms : (k + 1) * terms])
            for m in range(k + 1):
                other, other_gain, same = space[m], advantage[m, first:], 1.0 * (m == k)
                for i in each(count):
                    own = gain[i] - mean[i]
                    weight[i] = odds[i] * (other[i] * (own + other_gain[i] - mean[i]) - same * own)
                for a in range(terms):
                    entries = slice(m * terms, m * terms + (a + 1 if m == k else terms))
                    project(weight, g[a, at:], g, at, slopes[k * terms + a, entries])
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
    value = quickest(evaluate, 1e-4 + 2e-7 * g.shape[1])(
        Objective(advantage, g, 0, penalty, 0.0, g[0]), theta.ravel(), slopes, space
    )
    return value, slopes[:-1] + np.tril(slopes[:-1], -1).T
