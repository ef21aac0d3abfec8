"""Intervals for the policy's parameters and the critic's advantage.

The learner's own θ carries the ridge's bias. So the advantage is estimated again by WCLS, the actor
is solved for that, and each row's influence is carried through the actor's first-order condition.
"""

from dataclasses import replace

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import NO_LIMITS
from jitai_dash.core.results import Estimate, check_level
from jitai_dash.core.section import Names
from jitai_dash.core.work import Progress
from jitai_dash.inference.estimators import fit_with_influence
from jitai_dash.inference.intervals import summarise
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import clustering
from jitai_dash.learner.actor_critic import softmax
from jitai_dash.learner.model import parameter_names
from jitai_dash.learner.policies import Policies, Policy, final_policies
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.training import Training

_NONLINEAR = 0.08
"""With three or more actions and the intercept's standard error above this, the linear intervals
cover as little as 88%. They are then widened to take in the actor's own answer at their ends."""


def with_intervals(refit: Refit, level: float, progress: Progress | None = None) -> Policies:
    """Adds intervals. Among several learners, one whose rows give none gets the reason."""
    check_level(level)
    training, policies = refit.training.with_probabilities(refit.settings), final_policies(refit)
    done, certain = [], True
    for learner, policy in enumerate(policies.policies):
        try:
            policy, proven = _one(policy, training, learner, policies.settings.penalty, level)
            certain &= proven
        except NotEstimable as error:
            if len(policies.policies) == 1:
                raise
            policy = replace(policy, no_intervals=str(error))
        done.append(policy)
        if progress:
            progress(len(done), len(policies.policies))
    return replace(policies, policies=tuple(done), level=level, intervals_certified=certain)


def _one(
    policy: Policy, training: Training, learner: int, penalty: float, level: float
) -> tuple[Policy, bool]:
    own = slice(training.bounds[learner], training.bounds[learner + 1])
    log, model, rows = training.log, training.model, training.rows[own]
    x, g = training.x[:, own], np.ascontiguousarray(training.g[:, own])
    sample = Sample(
        outcome=training.outcome[own],
        action=training.action[own],
        probability=log.probability[rows],
        participant=log.participant.codes[rows],
        features=x.T,
        terms=model.reward.terms,
        moderators=len(x),
        actions=model.actions,
    )
    fit, on_beta = fit_with_influence(sample, "wcls", "row")
    beta = fit.coefficients[fit.effects]
    theta, proven, on_theta = _through_the_actor(x, g, beta, on_beta, training.sign, penalty)
    bounds = sample.bounds
    df = None  # With no more participants than effects, the rows are the clusters.
    if len(bounds) - 1 > len(beta):
        df = clustering(len(bounds) - 1, len(fit.coefficients), effects=len(beta)).df
        on_beta, on_theta = (np.add.reduceat(on, bounds[:-1], axis=1) for on in (on_beta, on_theta))

    def estimates(values: Floats, influence: Floats, terms: Names) -> list[Estimate]:
        errors = np.linalg.norm(influence, axis=1)
        if not errors.all():
            raise NotEstimable(
                "collinear",
                f'"{terms[int(errors.argmin())]}" is the same in every used row, or in units so '
                "large that the policy is certain. Leave it out, or standardise the scale.",
            )
        names = parameter_names("theta", model.actions, terms)
        return [
            summarise(*name, "difference", value, error, df, level)
            for name, value, error in zip(names, values, errors, strict=True)
        ]

    intervals = estimates(theta.ravel(), on_theta, model.theta_terms)
    if len(model.actions) > 2 and (intervals[0].std_error or 0) > _NONLINEAR:
        for entry, (one, pull) in enumerate(zip(intervals, on_theta, strict=True)):
            # How β would have to move to carry this entry to an end of its interval.
            move = on_beta @ pull * (one.upper - one.estimate) / (pull @ pull)
            ends = [
                _actor(x, g, beta + side * move, training.sign, penalty)[1].flat[entry]
                for side in (-1, 1)
            ]
            lower, upper = float(min(one.lower, *ends)), float(max(one.upper, *ends))
            intervals[entry] = replace(one, lower=lower, upper=upper, p_value=None)
    return replace(
        policy,
        intervals=tuple(replace(one, scale="log_odds_ratio") for one in intervals),
        advantage_intervals=tuple(estimates(beta, on_beta, model.mu_terms[len(x) :])),
    ), proven


def _actor(
    x: Floats, g: Floats, beta: Floats, sign: float, penalty: float
) -> tuple[Floats, Floats, bool]:
    """The advantage that `beta` gives, its θ, and whether that is certified."""
    from jitai_dash.learner.actor_critic.kernels.actor import best_policy

    advantage = sign * beta.reshape(-1, len(x)) @ x
    return advantage, *best_policy(advantage, g, penalty)


def _through_the_actor(
    x: Floats, g: Floats, beta: Floats, on_beta: Floats, sign: float, penalty: float
) -> tuple[Floats, bool, Floats]:
    """θ for the advantage that `beta` gives, whether it is certified, and each row's influence.

    A row's gradient in the logits is π_k (Δ_k - Σ π Δ), and its derivative in Δ is diag(π) - π πᵀ.
    """
    from jitai_dash.learner.actor_critic.kernels.objective import objective

    size = x.shape[1]
    advantage, theta, proven = _actor(x, g, beta, sign, penalty)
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
