"""The posterior sampler's compiled loops.

A state holds one regression for a centred model, and one for each action otherwise. Each is kept as
`kernels.ridge` keeps one, with the precision as Uᵀ D U. The terms that decide come last, so their
marginal posterior is the last rows and columns alone: the state's tail.
"""

from math import erfc, exp, sqrt
from typing import NamedTuple

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.environment import Environment, Schedule, decide
from jitai_dash.learner.kernels.compiler import (
    Integers,
    Matrix,
    Stack,
    Stacks,
    Vector,
    compiled,
)
from jitai_dash.learner.kernels.decisions import clip_to_limits
from jitai_dash.learner.kernels.ridge import absorb

# The logistic function is within 3e-9 of Σ weight · Φ(slope · x) (Monahan and Stefanski, 1992).
_WEIGHTS = (
    *(0.003246343272134, 0.051517477033972, 0.195077912673858, 0.315569823632818),
    *(0.274149576158423, 0.131076880695470, 0.027912418727972, 0.001449567805354),
)
_SLOPES = (
    *(1.365340806296348, 1.059523971016916, 0.830791313765644, 0.650732166639391),
    *(0.508135425366489, 0.396313345166341, 0.308904252267995, 0.238212616409306),
)
_NODES, _SHARES = (tuple(part.tolist()) for part in np.polynomial.legendre.leggauss(10))
_REACH = 6.0
"""A normal has 1e-9 of its mass beyond this many SDs."""


class Rule(NamedTuple):
    """How a sampler learns, and turns a posterior into probabilities."""

    precision: float
    """Of the noise."""
    sign: float
    steepness: float
    """0 without smoothing."""
    log_offset: float
    lowest: float
    highest: float


class Rows(NamedTuple):
    """What a sampler learns from."""

    x: Matrix
    g: Matrix
    action: Integers
    chance: Vector
    reward: Vector


@compiled()
def learn(
    state: Stack,
    rule: Rule,
    x: Matrix,
    g: Matrix,
    row: int,
    action: int,
    chance: float,
    reward: float,
) -> None:
    """Update the posterior with one row. `chance` is that of treatment."""
    own, size = state[0 if len(state) == 1 else action], state.shape[1] - 1
    for j in range(len(x)):
        own[size, j] = x[j, row]
    if len(state) == 1:
        for j in range(len(g)):
            own[size, len(x) + j] = chance * g[j, row]
            own[size, len(x) + len(g) + j] = (action - chance) * g[j, row]
    own[size, size] = reward
    absorb(own, rule.precision)


@compiled()
def chances_at(
    state: Stack, rule: Rule, g: Matrix, row: int, work: Matrix, chances: Vector
) -> None:
    """Write each action's probability in one context, from a state or its tail."""
    size, terms = state.shape[1] - 1, len(g)
    first = size - terms
    for k in range(len(state)):
        mean = variance = 0.0
        for i in range(terms):
            value = g[i, row]
            for j in range(i):
                value -= state[k, first + j, first + i] * work[2, j]
            work[2, i] = value
            mean += value * state[k, first + i, size]
            variance += value * value / state[k, first + i, first + i]
        work[0, k], work[1, k] = rule.sign * mean, variance
    if len(chances) > 2:
        _chances_best(work, chances)
    else:
        mean, variance = work[0, 0], work[1, 0]
        if len(state) == 2:
            mean, variance = work[0, 1] - mean, work[1, 1] + variance
        chances[1] = _chance_of_treatment(rule, mean, variance)
        chances[0] = 1.0 - chances[1]
    clip_to_limits(chances, rule.lowest, rule.highest)


@compiled(inner=True, allocates=True)
def workspace(g: Matrix, actions: int) -> Floats:
    """What `chances_at` works in: the means, the variances, and one more row."""
    return np.empty((3, max(len(g), actions)))


@compiled(inner=True)
def _chance_of_treatment(rule: Rule, mean: float, variance: float) -> float:
    """A normal's mean of Φ has a closed form, so no step is too steep for the smoothing."""
    if rule.steepness == 0:
        return 0.5 * erfc(-mean / sqrt(2 * variance))
    centre, spread = rule.steepness * mean - rule.log_offset, rule.steepness**2 * variance
    share = 0.0
    for i in range(len(_SLOPES)):
        share += _WEIGHTS[i] * 0.5 * erfc(-centre / sqrt(2 * (spread + 1 / _SLOPES[i] ** 2)))
    return rule.lowest + (rule.highest - rule.lowest) * share


@compiled(inner=True)
def _chances_best(work: Matrix, chances: Vector) -> None:
    """The chance that each of some independent normals is the largest: ∫ φₖ Πⱼ Φⱼ.

    Gauss-Legendre panels are as narrow as the narrowest normal that is still changing.
    """
    actions, start = len(chances), -np.inf
    for k in range(actions):
        chances[k], work[1, k] = 0.0, sqrt(work[1, k])
        start = max(start, work[0, k] - _REACH * work[1, k])
    for k in range(actions):
        work[0, k] -= start
    at = total = 0.0
    while True:
        half = np.inf
        for k in range(actions):
            if at < work[0, k] + _REACH * work[1, k]:
                half = min(half, 1.5 * work[1, k])
        if half == np.inf:
            break
        for node in range(len(_NODES)):
            below = half * _SHARES[node]
            for k in range(actions):
                z = (at + half * (1 + _NODES[node]) - work[0, k]) / work[1, k]
                share = 0.5 * erfc(-z * sqrt(0.5))
                below *= share
                work[2, k] = exp(-0.5 * z * z) / (work[1, k] * share)
            for k in range(actions):
                chances[k] += below * work[2, k]
                total += below * work[2, k]
        at += 2 * half
    for k in range(actions):
        chances[k] /= total


@compiled(inner=True)
def _copy(source: Stack, target: Stack) -> None:
    """Copy a state, or as much of its tail as the target holds."""
    first = source.shape[1] - target.shape[1]
    for k in range(len(target)):
        for i in range(target.shape[1]):
            for j in range(target.shape[1]):
                target[k, i, j] = source[k, first + i, first + j]


@compiled(allocates=True)
def walk(
    prior: Stack,
    rule: Rule,
    rows: Rows,
    starts: Integers,
    stops: Integers,
    tails: Stacks,
    contexts: Matrix,
    chances: Matrix,
) -> None:
    """Learn from each span, and write its tail or its probabilities: whichever has room.

    Spans with one start are one learner at growing sizes.
    """
    x, g, action, chance, reward = rows
    state, work, seen = prior.copy(), workspace(contexts, chances.shape[1]), 0
    for i in range(len(starts)):
        if i == 0 or starts[i] != starts[i - 1] or stops[i] < seen:
            _copy(prior, state)
            seen = starts[i]
        for row in range(seen, stops[i]):
            learn(state, rule, x, g, row, action[row], chance[row], reward[row])
        seen = stops[i]
        if len(tails):
            _copy(state, tails[i])
        if len(chances):
            chances_at(state, rule, contexts, i, work, chances[i])


@compiled(allocates=True)
def fill_chances(tails: Stacks, rule: Rule, g: Matrix, bounds: Integers, chances: Matrix) -> None:
    """Rows by actions, with tails[i] on the rows from bounds[i] up to bounds[i + 1]."""
    work = workspace(g, chances.shape[1])
    for i in range(len(tails)):
        own = tails[i]
        for row in range(bounds[i], bounds[i + 1]):
            chances_at(own, rule, g, row, work, chances[row])


@compiled(allocates=True)
def run_learners(
    trial: Environment, schedule: Schedule, prior: Stack, rule: Rule, first: int, last: int
) -> None:
    """Make the decisions of the learners from `first` up to `last`, in a simulated trial."""
    x, g, chances = trial.x, trial.g, np.empty(len(trial.answered))
    work = workspace(g, len(chances))
    for learner in range(first, last):
        state, taught = prior.copy(), schedule.known[schedule.bounds[learner]]
        for place in range(schedule.bounds[learner], schedule.bounds[learner + 1]):
            while taught < schedule.known[place]:
                seen = schedule.arrivals[taught]
                action, reward = int(trial.action[seen]), trial.reward[seen]
                if not np.isnan(reward):
                    learn(state, rule, x, g, seen, action, trial.probability[seen, 1], reward)
                taught += 1
            row = schedule.rows[place]
            chances_at(state, rule, g, row, work, chances)
            decide(trial, row, chances)
