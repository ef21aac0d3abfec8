"""Follows a long learner's peak from update to update, without a pass over its earlier rows.

With two actions, the gradient of the objective near some θ₀ is a polynomial in θ - θ₀, whose
coefficients are sums over the rows and linear in the advantage. So an update only adds its new rows
to them. An answer stands only if the objective is proven concave, and Taylor's remainder proves
that answer to be as near the peak as a climb would get.
"""

import math

import numpy as np

from jitai_dash.learner.actor_critic.kernels.actor import BEND_OF_TWO, Actor
from jitai_dash.learner.actor_critic.kernels.climb import newton_step
from jitai_dash.learner.actor_critic.kernels.objective import BLOCK, combine, logistic, project
from jitai_dash.learner.kernels.compiler import Integers, Matrix, Stack, Stacks, Vector, compiled

REMAINDER = 0.128 / 6
"""Bounds |σ''''| / 3!."""
TOLERANCE = 1e-6
"""In logits, for the bound on the error. The error itself is some tens of times less."""
_STEPS = 4


def passes_to_expand(actor: Actor) -> int:
    """About how many plain updates it costs to sum the coefficients over all rows."""
    return 2 + len(actor.x) * (len(actor.g) + 1) ** 3 // 100


@compiled(vectorise=True, inner=True, allocates=True)
def _add_rows(
    actor: Actor, start: int, stop: int, theta: Vector, beta: Vector, sums: Stacks, sizes: Matrix
) -> None:
    """Take in some rows, for an expansion at the peak `theta` of the advantage `beta`.

    sums[j, a, b] goes with βⱼ dₐ d_b, for d = (1, θ - θ₀) and b ≤ a. sizes[j] has Σ |xⱼ| ‖g‖² and
    Σ |xⱼ| ‖g‖⁴, and its last row the same for the advantage in place of xⱼ.
    """
    x, g, work = actor.x, actor.g, np.empty((5, BLOCK))
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        slope, bend, twist, norm, weight = work[0], work[1], work[2], work[3], work[4, :count]
        combine(theta, g, first, weight)
        for i in range(count):
            chance = logistic(weight[i])
            slope[i], norm[i] = chance * (1.0 - chance), 0.0
            bend[i], twist[i] = slope[i] * (1.0 - 2.0 * chance), slope[i] * (1.0 - 6.0 * slope[i])
        for a in range(len(g)):
            term = g[a, first:]
            for i in range(count):
                norm[i] += term[i] * term[i]
        combine(beta, x, first, weight)
        for j in range(len(x), -1, -1):
            own, squares, fourths = weight if j == len(x) else x[j, first:], 0.0, 0.0
            for i in range(count):
                squares += abs(own[i]) * norm[i]
                fourths += abs(own[i]) * norm[i] * norm[i]
            sizes[j, 0] += squares
            sizes[j, 1] += fourths
        for j in range(len(x)):
            own = x[j, first : first + count]
            for a in range(len(g) + 1):
                term, derivative = g[max(a - 1, 0), first:], bend if a else slope
                for i in range(count):
                    weight[i] = own[i] * (term[i] if a else 1.0)
                project(weight, derivative, g, first, sums[j, a, 0])
                for i in range(count):
                    weight[i] *= twist[i]
                for b in range(a):
                    project(weight, g[b, first:], g, first, sums[j, a, b + 1])


@compiled(vectorise=True, allocates=True)
def follow_peak(actor: Actor, starts: Integers, stops: Integers, mu: Stack, theta: Stack) -> int:
    """From the first span's θ, write that of as many of the next spans as can be proven."""
    terms, penalty, anchor = len(actor.g), actor.penalty, theta[0, 0]
    sums, sizes = (
        np.zeros((len(actor.x), terms + 1, terms + 1, terms)),
        np.zeros((len(mu[0, 0]) + 1, 2)),
    )
    slopes, factor = np.zeros((terms + 1, terms)), np.zeros((terms + 1, terms))
    whole, move, seen = (
        np.zeros((terms + 1, terms + 1, terms)),
        np.zeros((1, terms + 1))[0],
        starts[0],
    )
    for span in range(1, len(starts)):
        if starts[span] != starts[0] or stops[span] < seen:
            return span - 1
        _add_rows(actor, seen, stops[span], anchor, mu[0, 1], sums, sizes)
        seen, rows = stops[span], stops[span] - starts[0]
        squares, fourths = sizes[-1, 0] / rows, sizes[-1, 1] / rows
        for j in range(len(sums)):
            drift, beta = (
                abs(mu[span, 1, j] - mu[0, 1, j]) / rows,
                actor.sign * mu[span, 1, j] / rows,
            )
            squares, fourths = squares + drift * sizes[j, 0], fourths + drift * sizes[j, 1]
            for a in range(terms + 1):
                for b in range(a + 1):
                    for c in range(terms):
                        whole[a, b, c] = (whole[a, b, c] if j else 0.0) + beta * sums[j, a, b, c]
        for a in range(terms):
            move[0], move[a + 1] = 1.0, 0.0
            for c in range(terms):
                slopes[a, c] = 2.0 * penalty * (a == c) - whole[a + 1, 0, c]
        distance = step = 0.0
        for _ in range(_STEPS):  # Newton's steps, with the curvature at θ₀.
            for c in range(terms):
                slopes[terms, c] = -2.0 * penalty * (anchor[c] + move[c + 1])
                for a in range(terms + 1):
                    for b in range(a + 1):
                        share = 0.5 if a == b > 0 else 1.0
                        slopes[terms, c] += share * move[a] * move[b] * whole[a, b, c]
            if not newton_step(slopes, 0.0, anchor, factor):
                return span - 1
            distance = step = 0.0
            for c in range(terms):
                move[c + 1] += factor[terms, c]
                distance, step = distance + move[c + 1] ** 2, step + factor[terms, c] ** 2
        concavity = 2.0 * penalty - BEND_OF_TWO * squares
        error = REMAINDER * fourths * distance**1.5 / concavity + math.sqrt(step)
        if not (concavity > 0.0 and error * math.sqrt(fourths / squares) < TOLERANCE):
            return span - 1
        for c in range(terms):
            theta[span, 0, c] = anchor[c] + move[c + 1]
    return len(starts) - 1
