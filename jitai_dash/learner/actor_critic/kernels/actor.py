"""Finds the actor's θ: the global maximum of an objective that need not be concave."""

import math
from typing import NamedTuple

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.actor_critic.kernels.climb import climb, newton_step
from jitai_dash.learner.actor_critic.kernels.objective import Objective, combine, logistic, project
from jitai_dash.learner.kernels.compiler import (
    Flags,
    Integers,
    Kernel,
    Matrix,
    Stack,
    Vector,
    compiled,
    each,
    larger,
    summed,
)
from jitai_dash.learner.kernels.running import quickest

BEND_OF_TWO = 0.0963
"""Bounds |σ''|."""
BEND_OF_MANY = 0.24
"""Bounds the curvature of Σ Δ_k π_k in the logits, for advantages that span 1."""
BEND_BEYOND = 0.55
"""For z ≥ 0, σ lies below its tangent at z plus a parabola of curvature 0.55 σ(z) (1 - σ(z))²."""

SEARCH_ROWS = 8192
"""With more rows, peaks are sought on a sample of this size and then climbed on all rows."""
PEAKS_KEPT = 8
MAX_STARTS = 3000
MAX_EFFORT = 1e9
"""Caps starts × rows × parameters², which binds only for policies of many parameters."""


class Actor(NamedTuple):
    """The contexts that an actor learns from, and what it is after."""

    x: Matrix
    g: Matrix
    sign: float
    penalty: float


@compiled(vectorise=True, inner=True, allocates=True)
def _is_highest(of: Objective, span: Vector, theta: Vector) -> bool:
    """Whether a concave parabola that touches the objective at the peak `theta` lies above it.

    That holds wherever the objective is certainly concave, and with two actions also where the
    policy leans far enough towards the better action.
    """
    advantage, g, start, penalty, _, _ = of
    terms, rows = len(g), len(span)
    bend = np.empty((1, rows))[0]
    combine(theta[:terms], g, start, bend)
    for i in each(rows):
        worse = logistic(-abs(bend[i]))
        astray = bend[i] * advantage[0, i] < 0.0
        most = larger(BEND_OF_TWO * astray, BEND_BEYOND * (1.0 - worse) * worse * worse)
        bend[i] = (BEND_OF_MANY if len(advantage) > 1 else most) * span[i] / -rows
    margin = np.empty((terms + 1, terms))
    for a in range(terms):
        for b in range(terms + 1):
            margin[b, a] = 2.0 * penalty * (a == b)
    for a in range(terms):
        project(bend, g[a, start:], g, start, margin[a, : a + 1])
    return newton_step(margin, 0.0, margin[terms], margin)


@compiled(inner=True)
def _uniform(state: Vector) -> float:
    """Park and Miller's generator: the same starts every time, and no state outside the call."""
    state[0] = np.int64(state[0]) * 48271 % 2147483647
    return float(state[0] / 2147483647)


@compiled(inner=True)
def _keep_peak(peaks: Matrix, theta: Vector, height: float, spread: Vector) -> bool:
    """Put a peak among the highest, which are in order, each with its height last.

    False if it is there already.
    """
    size = len(theta)
    for peak in range(len(peaks)):
        distance = 0.0
        for a in range(size):
            distance += spread[a] * (peaks[peak, a] - theta[a]) * (peaks[peak, a] - theta[a])
        if distance < 1e-6 and peaks[peak, size] > -math.inf:
            return False
    for peak in range(len(peaks)):
        if height > peaks[peak, size]:
            height, peaks[peak, size] = peaks[peak, size], height
            for a in range(size):
                theta[a], peaks[peak, a] = peaks[peak, a], theta[a]
    return True


@compiled(inner=True, allocates=True)
def _search(of: Objective, height: float, theta: Vector) -> None:
    """Replace the peak `theta` by the highest that a fixed spread of starts leads to.

    Starts lie in the ball that must hold the maximum: every other one anywhere, the rest around a
    high peak. Each new peak earns more starts, so effort follows how rugged the objective is.
    """
    advantage, g, start, penalty, stake, spread = of
    size, rows = len(theta), advantage.shape[1]
    state, trial = np.empty((1, 1))[0], np.empty((1, size))[0]
    state[0] = 20170628.0
    few = min(rows, SEARCH_ROWS)
    few_advantages, few_g = np.empty((len(advantage), few)), np.empty((len(g), few))
    for i in range(few):
        row = i * rows // few + int(_uniform(state) * (rows // few))
        for k in range(len(advantage)):
            few_advantages[k, i] = advantage[k, row]
        for j in range(len(g)):
            few_g[j, i] = g[j, start + row]
    peaks = np.empty((PEAKS_KEPT, size + 1))
    for peak in range(PEAKS_KEPT):
        for a in range(size + 1):
            peaks[peak, a] = -math.inf
    radius, widest = math.sqrt(stake / penalty), 0.0
    for a in range(size):
        widest += radius * radius * spread[a] / size
    sharpness = math.log(1.0 + widest / 20.0)
    starts, tried, found = 4 + size * min(sharpness * sharpness, 40.0), 0, 0
    while tried < min(starts, MAX_STARTS, MAX_EFFORT / (few * size * size)):
        near = int(_uniform(state) * _uniform(state) * min(found, PEAKS_KEPT))
        hop = tried % 2 == 1 and found > 1
        reach = radius * math.exp(-3.0 * _uniform(state)) / math.sqrt(size)
        for a in range(size):
            noise = 2.0 * (_uniform(state) + _uniform(state) + _uniform(state)) - 3.0
            # In logits, so that a term in large units does not drown the others.
            trial[a] = reach * noise / math.sqrt(spread[a] if spread[a] > 1.0 else 1.0)
            trial[a] = (0.5 * trial[a] + peaks[near, a] * 0.7 if hop else trial[a]) * (tried > 0)
        reached = climb(Objective(few_advantages, few_g, 0, penalty, stake, spread), trial)
        tried += 1
        if reached > -math.inf and _keep_peak(peaks, trial, reached, spread):
            starts += 4.0 * size * (found > 0)
            found += 1
    for peak in range(min(found, PEAKS_KEPT)):
        reached = climb(of, peaks[peak, :size])
        if reached > height + 1e-14 * stake:  # Not the same peak again, higher by rounding.
            height = reached
            for a in range(size):
                theta[a] = peaks[peak, a]


@compiled(inner=True)
def _rounded(value: float) -> float:
    """To 30 bits, which is finer than a climb is right to.

    The order of a sum then leaves no trace, so θ is the same whether or not this is compiled.
    """
    fraction, power = math.frexp(value)
    return math.ldexp(np.rint(fraction * 2.0**30), power - 30)


@compiled(vectorise=True, allocates=True)
def solve_actor(actor: Actor, start: int, stop: int, mu: Matrix, theta: Matrix) -> bool:
    """Move `theta` to the maximum over the rows from `start` up to `stop`; true if that is proven.

    Action k has the advantage sign · xᵀ mu[k]. The `theta` that comes in is only a warm start.
    """
    x, g, sign, penalty = actor
    treatments, terms, rows = len(theta), len(g), stop - start
    advantage, work = np.empty((treatments, rows)), np.empty((2, rows))
    span, low, stake, trace = work[0], work[1], 0.0, 0.0
    for k in range(treatments):
        gain = advantage[k]
        combine(mu[k + 1], x, start, gain)
        for i in each(rows):
            gain[i] *= sign
            span[i] = larger(span[i] if k else 0.0, gain[i])
            low[i] = larger(low[i] if k else 0.0, -gain[i])
    for i in each(rows):
        span[i] += low[i]
        stake += summed(span[i])
    vectors = np.empty((2, treatments * terms))
    flat, spread = vectors[0], vectors[1]
    for j in range(terms):
        square, term = 0.0, g[j, start:]
        for i in each(rows):
            square += summed(span[i] * term[i] * term[i])
        trace += square / rows
        for k in range(treatments):
            flat[k * terms + j], spread[k * terms + j] = theta[k, j], square / stake + 1e-12
            theta[k, j] = 0.0
    if not stake > 0.0:
        return True
    of = Objective(advantage, g, start, penalty, stake / rows, spread)
    height = climb(of, flat)
    concave = (BEND_OF_TWO if treatments == 1 else BEND_OF_MANY) * trace < 2.0 * penalty
    proven = height > -math.inf and (concave or _is_highest(of, span, flat))
    if not proven:
        _search(of, height, flat)
    for k in range(treatments):
        for j in range(terms):
            theta[k, j] = _rounded(flat[k * terms + j])
    return proven


@compiled(allocates=True)
def fit_actors(
    actor: Actor,
    starts: Integers,
    stops: Integers,
    mu: Stack,
    theta: Stack,
    proven: Flags,
    first: int,
    last: int,
) -> None:
    """Write some spans' θ. Spans with one start are one learner, so each warms up the next."""
    for i in range(first, last):
        warm = i > 0 and starts[i] == starts[i - 1]
        for k in range(theta.shape[1]):
            for j in range(theta.shape[2]):
                theta[i, k, j] = theta[i - 1, k, j] if warm else 0.0
        proven[i] = solve_actor(actor, starts[i], stops[i], mu[i], theta[i])


def for_job(kernel: Kernel, rows: int, solves: int = 1) -> Kernel:
    """A kernel that solves the actor, in the form that is quickest for so many rows in all."""
    return quickest(kernel, 1.2e-4 * solves + 1e-7 * rows, compiling=6)


def best_policy(advantage: Floats, g: Floats, penalty: float) -> tuple[Floats, bool]:
    """θ for known advantages, and whether it is proven to be the maximum.

    `advantage` is treatments by rows, with higher better; `g` is terms by rows.
    """
    treatments, rows = advantage.shape
    theta = np.zeros((treatments, len(g)))
    advantage, g = (np.require(part, np.float64, ["C", "W"]) for part in (advantage, g))
    picks = np.eye(treatments + 1, treatments, -1)
    return theta, for_job(solve_actor, rows)(
        Actor(advantage, g, 1.0, float(penalty)), 0, rows, picks, theta
    )
