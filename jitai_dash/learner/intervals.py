"""Confidence intervals for a learner's advantage, and for the actor's θ.

A learner's own estimate is shrunk by its ridge or its prior. So the advantage is estimated again by
WCLS, which assumes neither. With φ a row's influence on that estimate, and H minus the Hessian of
the actor's objective, θ has the covariance Σ ψ ψᵀ, where

    u = [π_k (Δ_k - Σ π Δ)]_k ⊗ g      C = mean((diag π - π πᵀ) ⊗ g xᵀ), negated for a cost
    ψ = H⁻¹ ((u - ū) / T + C φ)

A pooled learner's ψ and φ are summed within participant, unless there are no more participants than
the advantage has terms. The scale is taken as given.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import EffectScale, Estimate, check_level
from jitai_dash.core.section import Names
from jitai_dash.core.work import Progress
from jitai_dash.inference.equations import GLM
from jitai_dash.inference.estimators import fit_with_influence
from jitai_dash.inference.intervals import summarise
from jitai_dash.inference.products import inverse
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import clustering, row_influence
from jitai_dash.learner.actor_critic.intervals import is_nonlinear, theta_influence, widened
from jitai_dash.learner.actor_critic.kernels.actor import Actor
from jitai_dash.learner.actor_critic.solving import solve_actors
from jitai_dash.learner.model import parameter_names
from jitai_dash.learner.policies import Policies, final_policies
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.training import Training

_ROWS_A_STACK = 30_000
_CLEARLY = 1e-6
"""Far above the tolerances at which WCLS refuses a fit."""


def with_intervals(refit: Refit, level: float, progress: Progress | None = None) -> Policies:
    """Adds intervals. Among several learners, one whose rows give none gets the reason."""
    check_level(level)
    training, policies = refit.training.with_probabilities(refit.settings), final_policies(refit)
    done, certain = list(policies.policies), True
    waiting, finished = np.argsort(-training.sizes, kind="stable"), 0
    while finished < len(done):
        at_once = 1 + _ROWS_A_STACK // max(training.sizes[waiting[finished]], 1)
        stack = _Stack(training, refit.settings, level, waiting[finished : finished + at_once])
        for learner, (found, proven) in stack.intervals().items():
            done[learner], certain = replace(done[learner], **found), certain and proven
        finished += len(stack.learners)
        if progress:
            progress(finished, len(done))
    return replace(policies, policies=tuple(done), level=level, intervals_certified=certain)


Found: TypeAlias = dict[int, tuple[dict[str, Any], bool]]
"""By learner: the fields that its `Policy` gains, and whether the θ among them is certified."""


@dataclass(frozen=True, eq=False)
class _Stack:
    """Some learners that are worked on together, with their rows padded to one length."""

    training: Training
    settings: LearnerSettings
    level: float
    learners: Ints

    def intervals(self) -> Found:
        """One who comes near to any refusal is fitted alone, which gives the reason."""
        found = self._together() if self.training.sizes[self.learners[1:]].any() else {}
        for learner in set(self.learners.tolist()) - found.keys():
            try:
                found |= replace(self, learners=np.array([learner]))._alone()
            except NotEstimable as error:
                if len(self.training.learners) == 1:
                    raise
                found[learner] = {"no_intervals": str(error)}, True
        return found

    def _padded(self, values: Floats | Ints) -> Floats:
        """Learners by terms by rows, from terms by all the training rows."""
        starts, stops = (ends[self.learners, None] for ends in self.training.spans)
        if len(starts) == 1:
            return np.asarray(values[None, :, starts.item() : stops.item()])
        places = starts + np.arange((stops - starts).max(initial=1))
        return np.asarray(
            (values.take(places, axis=1, mode="clip") * (places < stops)).swapaxes(0, 1)
        )

    @property
    def _controls(self) -> list[int]:
        """The reward's terms that are not the advantage's."""
        model = self.training.model
        return [j for j, term in enumerate(model.reward.terms) if term not in model.advantage.terms]

    def _together(self) -> Found:
        training, actions = self.training, len(self.training.model.actions)
        z, x = self._padded(training.z), self._padded(training.x)[:, self._controls]
        logged = training.action, training.outcome, training.weight
        action, outcome, weight = (self._padded(own[None]) for own in logged)
        x = np.concatenate([z, x, *(z * (action == code) for code in range(1, actions))], axis=1)
        with np.errstate(all="ignore"):
            solved = GLM(x, outcome[:, 0], "linear", weight[:, 0]).solve()
            pulls, _, spare = row_influence(x, solved, None)
            inflation = np.diagonal(inverse(solved.bread) * solved.bread, axis1=1, axis2=2)
            noise = np.linalg.norm(pulls, axis=2) / np.abs(solved.coefficients).max(axis=1)[:, None]
        sound = ((inflation > 0.5) & (inflation < 1 / _CLEARLY) & (noise > _CLEARLY)).all(axis=1)
        sound &= ((spare > _CLEARLY) & (spare < np.inf)).all(axis=1)
        sound &= training.sizes[self.learners] >= x.shape[1] + 3
        if not sound.any():
            return {}
        kept, effects = replace(self, learners=self.learners[sound]), (actions - 1) * z.shape[1]
        on_beta = pulls[sound, -effects:, : training.sizes[kept.learners].max()]
        with suppress(NotEstimable):
            return kept._from_advantage(solved.coefficients[sound, -effects:], on_beta)
        return {}

    def _alone(self) -> Found:
        training, controls = self.training, self._controls
        log, model, own = (
            training.log,
            training.model,
            slice(*training.bounds[self.learners[0] :][:2]),
        )
        sample = Sample(
            outcome=training.outcome[own],
            action=training.action[own],
            probability=log.probability[training.rows[own]],
            participant=log.participant.codes[training.rows[own]],
            features=np.vstack([training.z[:, own], training.x[controls, own]]).T,
            terms=(*model.advantage.terms, *(model.reward.terms[j] for j in controls)),
            moderators=len(training.z),
            actions=model.actions,
        )
        fit, on_beta = fit_with_influence(sample, "wcls", "row")
        beta, people = fit.coefficients[fit.effects], len(sample.bounds) - 1
        if people <= len(beta):  # The rows are then the clusters.
            return self._from_advantage(beta[None], on_beta[None])
        df = clustering(people, len(fit.coefficients), effects=len(beta)).df
        return self._from_advantage(beta[None], on_beta[None], sample.bounds, df)

    def _from_advantage(
        self, beta: Floats, on_beta: Floats, clusters: Ints | None = None, df: int | None = None
    ) -> Found:
        """From each learner's estimate of the advantage, and its rows' influence on that."""
        training, model, learners = self.training, self.training.model, self.learners.tolist()

        def clustered(influence: Floats) -> Floats:
            return influence if clusters is None else np.add.reduceat(influence, clusters[:-1], 2)

        pulls = clustered(on_beta)
        terms = model.advantage.terms * (len(model.actions) - 1)
        advantages = self._estimates(beta, pulls, terms, "difference", df)
        fields = [{"advantage_intervals": own} for own in advantages]
        if self.settings.kind != "actor-critic":
            return {learner: (own, True) for learner, own in zip(learners, fields, strict=True)}
        actor = Actor(training.x, training.g, training.sign, self.settings.penalty)
        mu = np.pad(beta.reshape(len(beta), -1, len(actor.x)), ((0, 0), (1, 0), (0, 0)))
        starts, stops = (ends[learners] for ends in training.spans)
        theta, proven = solve_actors(actor, (starts, stops), mu)
        actor = actor._replace(x=self._padded(actor.x), g=self._padded(actor.g))
        on_theta = clustered(theta_influence(actor, beta, theta, on_beta))
        linear = self._estimates(theta, on_theta, model.theta_terms, "log_odds_ratio", df)
        for place, (own, found) in enumerate(zip(fields, linear, strict=True)):
            if is_nonlinear(theta.shape[1], found):
                x, g = (part[place, :, : stops[place] - starts[place]] for part in actor[:2])
                one = actor._replace(x=x, g=g)
                found = widened(one, beta[place], found, pulls[place], on_theta[place])
            own["intervals"] = found
        return dict(zip(learners, zip(fields, proven.tolist(), strict=True), strict=True))

    def _estimates(
        self, values: Floats, influence: Floats, terms: Names, scale: EffectScale, df: int | None
    ) -> list[tuple[Estimate, ...]]:
        errors = np.linalg.norm(influence, axis=2)
        if not (errors > 0).all():
            raise NotEstimable(
                "collinear",
                f'"{terms[int(errors.argmin()) % len(terms)]}" is the same in every used row, or '
                "in units so large that the policy is certain. Leave it out, or standardise the "
                "scale.",
            )
        names = parameter_names("theta", self.training.model.actions, terms) * len(values)
        found = summarise(names, scale, values, errors, df, self.level)
        return [tuple(found[at : at + len(terms)]) for at in range(0, len(found), len(terms))]
