"""Carries the uncertainty of an advantage through the actor's first-order condition, to θ."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from jitai_dash.core.arrays import Floats
from jitai_dash.core.results import Estimate
from jitai_dash.inference.products import inverse
from jitai_dash.learner.actor_critic.kernels.actor import Actor, best_policy

_NONLINEAR = 0.08
"""With three or more actions and the intercept's standard error above this, the linear intervals
cover as little as 88%. They are then widened to take in the actor's own answer at their ends."""


def is_nonlinear(treatments: int, linear: Sequence[Estimate]) -> bool:
    return treatments > 1 and (linear[0].std_error or 0) > _NONLINEAR


def widened(
    actor: Actor, beta: Floats, linear: Sequence[Estimate], on_beta: Floats, on_theta: Floats
) -> tuple[Estimate, ...]:
    """One learner's intervals of θ, widened to take in the actor's own answer at their ends."""
    intervals = []
    for entry, (one, pull) in enumerate(zip(linear, on_theta, strict=True)):
        # How β would have to move to carry this entry to an end of its interval.
        move = on_beta @ pull * (one.upper - one.estimate) / (pull @ pull)
        moved = actor.sign * np.reshape([beta - move, beta + move], (2, -1, len(actor.x))) @ actor.x
        ends = [best_policy(own, actor.g, actor.penalty)[0].flat[entry] for own in moved]
        lower, upper = float(min(one.lower, *ends)), float(max(one.upper, *ends))
        intervals.append(replace(one, lower=lower, upper=upper, p_value=None))
    return tuple(intervals)


def theta_influence(actor: Actor, beta: Floats, theta: Floats, on_beta: Floats) -> Floats:
    """Each row's influence on the θ that goes with the advantage `beta`, for a stack of learners.

    Their rows are padded with zeros. A row's gradient in the logits is π_k (Δ_k - Σ π Δ), and its
    derivative in Δ is diag(π) - π πᵀ.
    """
    x, g, sign, penalty = actor
    sizes, treatments = g[:, :1].sum(axis=2, keepdims=True), range(theta.shape[1])
    advantage = sign * beta.reshape(len(x), len(treatments), -1) @ x
    chance = softmax(np.pad(theta @ g, ((0, 0), (1, 0), (0, 0))), axis=1)[:, 1:, None]
    lead = advantage[:, :, None] - (chance * advantage[:, :, None]).sum(axis=1, keepdims=True)
    gradient = (chance * lead * g[:, None]).reshape(len(x), -1, g.shape[2])
    gradient -= gradient.sum(axis=2, keepdims=True) / sizes * g[:, :1]

    def mean(weight: Callable[[int, int], Floats], terms: Floats) -> Floats:
        """Of weight(k, m) · g termsᵀ, in a block for each pair of treatments."""
        pairs = [
            [chance[:, k] * weight(k, m) * g @ terms.mT for m in treatments] for k in treatments
        ]
        return np.asarray(np.block(pairs) / sizes)

    cross = mean(lambda k, m: (k == m) - chance[:, m], x)
    bend = mean(lambda k, m: chance[:, m] * (lead[:, k] + lead[:, m]) - (k == m) * lead[:, k], g)
    undo = inverse(bend + 2 * penalty * np.eye(bend.shape[1]))
    return np.asarray(undo @ (gradient / sizes + sign * cross @ on_beta))
