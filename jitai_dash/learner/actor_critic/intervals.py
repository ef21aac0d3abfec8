"""Carries the uncertainty of an advantage through the actor's first-order condition, to θ."""

from dataclasses import replace

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.learner import NO_LIMITS
from jitai_dash.core.results import Estimate
from jitai_dash.learner.actor_critic import softmax
from jitai_dash.learner.actor_critic.kernels.actor import Actor, best_policy
from jitai_dash.learner.actor_critic.kernels.objective import objective

_NONLINEAR = 0.08
"""With three or more actions and the intercept's standard error above this, the linear intervals
cover as little as 88%. They are then widened to take in the actor's own answer at their ends."""


def widened(
    problem: Actor, beta: Floats, linear: list[Estimate], on_beta: Floats, on_theta: Floats
) -> list[Estimate]:
    """The intervals of θ, widened where the actor is too far from linear."""
    if len(beta) == len(problem[0]) or (linear[0].std_error or 0) <= _NONLINEAR:
        return linear
    intervals = []
    for entry, (one, pull) in enumerate(zip(linear, on_theta, strict=True)):
        # How β would have to move to carry this entry to an end of its interval.
        move = on_beta @ pull * (one.upper - one.estimate) / (pull @ pull)
        ends = [_actor(problem, beta + side * move)[1].flat[entry] for side in (-1, 1)]
        lower, upper = float(min(one.lower, *ends)), float(max(one.upper, *ends))
        intervals.append(replace(one, lower=lower, upper=upper, p_value=None))
    return intervals


def _actor(problem: Actor, beta: Floats) -> tuple[Floats, Floats, bool]:
    """The advantage that `beta` gives, its θ, and whether that is certified."""
    x, g, sign, penalty = problem
    advantage = sign * beta.reshape(-1, len(x)) @ x
    return advantage, *best_policy(advantage, g, penalty)


def theta_influence(problem: Actor, beta: Floats, on_beta: Floats) -> tuple[Floats, bool, Floats]:
    """θ for the advantage that `beta` gives, whether it is certified, and each row's influence.

    A row's gradient in the logits is π_k (Δ_k - Σ π Δ), and its derivative in Δ is diag(π) - π πᵀ.
    """
    x, g, sign, penalty = problem
    size = x.shape[1]
    advantage, theta, proven = _actor(problem, beta)
    chance = softmax(g, theta[None], np.array([0, size]), NO_LIMITS).T[1:]
    slope = chance * (advantage - (chance * advantage).sum(axis=0))
    gradient = (slope[:, None] * g).reshape(-1, size)
    gradient -= gradient.mean(axis=1, keepdims=True)
    cross = np.block(
        [
            [(g * (one * ((k == m) - other))) @ x.T for m, other in enumerate(chance)]
            for k, one in enumerate(chance)
        ]
    )
    gradient += sign * cross @ on_beta
    inverse = np.linalg.inv(objective(advantage, g, penalty, theta)[1])
    return theta, proven, inverse / size @ gradient
