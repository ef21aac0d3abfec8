"""Confidence intervals for a learner's advantage, and for the actor's θ.

A learner's own estimate is shrunk by its ridge or its prior. So the advantage is estimated again by
WCLS, which assumes neither. With φ a row's influence on that estimate, and H minus the Hessian of
the actor's objective, θ has the covariance Σ ψ ψᵀ, where

    u = [π_k (Δ_k - Σ π Δ)]_k ⊗ g      C = mean((diag π - π πᵀ) ⊗ g xᵀ), negated for a cost
    ψ = H⁻¹ ((u - ū) / T + C φ)

A pooled learner's ψ and φ are summed within participant, unless there are no more participants than
the advantage has terms. The scale is taken as given.
"""

from dataclasses import replace

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Estimate, check_level
from jitai_dash.core.section import Names
from jitai_dash.core.work import Progress
from jitai_dash.inference.estimators import fit_with_influence
from jitai_dash.inference.intervals import summarise
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import clustering
from jitai_dash.learner.actor_critic.intervals import theta_influence, widened
from jitai_dash.learner.actor_critic.kernels.actor import Actor
from jitai_dash.learner.model import parameter_names
from jitai_dash.learner.policies import Policies, Policy, final_policies
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.training import Training


def with_intervals(refit: Refit, level: float, progress: Progress | None = None) -> Policies:
    """Adds intervals. Among several learners, one whose rows give none gets the reason."""
    check_level(level)
    training, policies = refit.training.with_probabilities(refit.settings), final_policies(refit)
    done, certain = [], True
    for learner, policy in enumerate(policies.policies):
        try:
            policy, proven = _one(policy, training, learner, refit.settings, level)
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
    policy: Policy, training: Training, learner: int, settings: LearnerSettings, level: float
) -> tuple[Policy, bool]:
    own = slice(training.bounds[learner], training.bounds[learner + 1])
    log, model, rows = training.log, training.model, training.rows[own]
    x, g = training.x[:, own], np.ascontiguousarray(training.g[:, own])
    z, moderators = training.z[:, own], model.advantage.terms
    controls = [j for j, term in enumerate(model.reward.terms) if term not in moderators]
    sample = Sample(
        outcome=training.outcome[own],
        action=training.action[own],
        probability=log.probability[rows],
        participant=log.participant.codes[rows],
        features=np.vstack([z, x[controls]]).T,
        terms=(*moderators, *(model.reward.terms[j] for j in controls)),
        moderators=len(z),
        actions=model.actions,
    )
    fit, on_beta = fit_with_influence(sample, "wcls", "row")
    beta = fit.coefficients[fit.effects]
    bounds, df = sample.bounds, None
    if len(bounds) - 1 > len(beta):  # Otherwise the rows are the clusters.
        df = clustering(len(bounds) - 1, len(fit.coefficients), effects=len(beta)).df

    def clustered(influence: Floats) -> Floats:
        return influence if df is None else np.add.reduceat(influence, bounds[:-1], axis=1)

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

    if not policy.mu:
        found = estimates(beta, clustered(on_beta), model.theta_terms)
        return replace(policy, advantage_intervals=tuple(found)), True
    problem = Actor(x, g, training.sign, settings.penalty)
    theta, proven, on_theta = theta_influence(problem, beta, on_beta)
    on_beta, on_theta = clustered(on_beta), clustered(on_theta)
    intervals = estimates(theta.ravel(), on_theta, model.theta_terms)
    intervals = widened(problem, beta, intervals, on_beta, on_theta)
    return replace(
        policy,
        intervals=tuple(replace(one, scale="log_odds_ratio") for one in intervals),
        advantage_intervals=tuple(estimates(beta, on_beta, model.mu_terms[len(x) :])),
    ), proven
