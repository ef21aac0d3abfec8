"""The trial as it would be under a null hypothesis, and reruns of it.

Contexts stay as logged, and each residual stays with its own row. Shuffling residuals would wipe
out a drifting baseline or uneven noise, which are the patterns that a learner takes for an effect.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.learner.environment import Schedule, new_environment
from jitai_dash.learner.protocol import Fit, Learner, Pace
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.settings import current_on_same_rows
from jitai_dash.learner.solving import ridge
from jitai_dash.learner.training import Training, select
from jitai_dash.learner.updates import known_spans

RerunMethod: TypeAlias = Literal["learner", "fixed probabilities", "weighted residuals"]


@dataclass(frozen=True, eq=False)
class Deployment:
    """The learner that the trial ran, on the rows of a refit whose settings may be others."""

    refit: Refit
    training: Training
    schedule: Schedule
    places: Ints
    """Where each of its rows stands among the refit's."""

    @classmethod
    def of(cls, refit: Refit) -> "Deployment | None":
        """None unless it learned from just these rows, and from this reward."""
        ran, rows, log = refit, refit.training.rows, refit.log
        if not refit.settings.deployed:
            settings = current_on_same_rows(log.spec, refit.settings)
            if not settings.deployed or settings.reward != refit.settings.reward:
                return None
            ran = Refit.of(select(log, settings), settings, log)
            if not (ran.settings.deployed and np.array_equal(ran.training.rows, rows)):
                return None
        training = ran.training.in_study_order()
        known = known_spans(training, ran.settings, training.rows)[1]
        order = np.arange(len(rows))
        schedule = Schedule(order, training.bounds, order, np.append(known, len(rows)))
        return cls(ran, training, schedule, np.searchsorted(rows, training.rows))

    def redraw(self, outcomes: Floats, uniforms: Floats) -> tuple[Ints, Floats]:
        """Each row's action and chance, given each action's outcome in the logged units."""
        training, (lowest, highest) = self.training, self.refit.settings.limits
        own = training.model.scaled(outcomes.take(self.places, axis=1))
        rule = {
            "sign": training.sign,
            "lowest": lowest,
            "highest": highest,
            "centre": 0.0,
            "sd": 1.0,
        }
        trial = new_environment(own[None], x=training.x, g=training.g, coin=uniforms, **rule)
        self.refit.learner.simulate(trial, self.schedule, Pace(threads=1, linear=True))
        action, chance = np.empty_like(self.places), np.empty_like(uniforms)
        action[self.places], chance[self.places] = trial.action, trial.probability[:, 1]
        return action, chance


@dataclass(frozen=True, eq=False)
class NullModel:
    training: Training
    learner: Learner
    ran: Deployment | None
    advantage: Floats
    """The study's own estimate."""
    method: RerunMethod
    outcomes: Floats
    """Actions by rows: what each action would have led to."""
    residual: Floats
    inflation: Floats
    """For each row, what makes up for the noise that estimating the allowed effect absorbed."""
    allowed: Floats
    """For each learner, the projection of an advantage on the terms that the null allows."""

    @classmethod
    def of(cls, refit: Refit, kept: Ints) -> "NullModel":
        """The model whose advantage has only the `kept` terms."""
        method: RerunMethod = "learner"
        training, ran = refit.training, Deployment.of(refit)
        if ran is None:
            training = refit.training.with_probabilities(refit.settings)
            training.require_rows()
            fixed = training.known.all() and not np.ptp(training.logged, axis=1).any()
            method = "fixed probabilities" if fixed else "weighted residuals"
        effect, residual, inflation, allowed = _least_squares(training, kept)
        outcomes = training.outcome - effect[training.action, np.arange(len(residual))] + effect
        learner = refit.learner
        own = learner.advantage(training)
        return cls(training, learner, ran, own, method, outcomes, residual, inflation, allowed)

    def fit(self, random: np.random.Generator | None = None) -> Fit:
        """What the learner makes of one rerun; without `random`, of the study itself.

        Each gets the study's own estimate of the effect that the null allows. Luck in that part
        would swamp the rest: a large constant effect alone makes a policy vary with the context.
        """
        training, learner = self.training, self.learner
        if self.method == "weighted residuals":
            found = self._from_scores(random)
        else:
            training = training if random is None else self._redrawn(random)
            found = learner.advantage(training)
        return learner.fit(training, advantage=found + (self.advantage - found) @ self.allowed)

    def _redrawn(self, random: np.random.Generator) -> Training:
        training, uniforms = self.training, random.random(len(self.residual))
        if self.ran:
            scale = training.model.outcome
            action, chance = self.ran.redraw(self.outcomes * scale.sd + scale.centre, uniforms)
        else:
            action, chance = _draw(training, uniforms), training.chance
        outcome = self.outcomes[action, np.arange(len(action))]
        return replace(training, action=action, outcome=outcome, chance=chance)

    def _from_scores(self, random: np.random.Generator | None) -> Floats:
        """Regresses the advantage on scores that are a martingale under any sampler.

        An unknown sampler cannot be rerun, and its adapting inflates the plain critic. A rerun
        draws their actions from the logged probabilities or, lacking those, flips their signs.
        """
        training, size = self.training, len(self.residual)
        action, residual = training.action, self.residual
        if random is not None and training.known.all():
            action, residual = _draw(training, random.random(size)), residual * self.inflation
        elif random is not None:
            residual = residual * self.inflation * random.choice([-1, 1], size)
        found, none = np.empty_like(self.advantage), np.zeros_like(action)
        for k, score in enumerate(_contrasts(training, action) * residual):
            found[:, k] = ridge(training.z, none, score, 1, *training.spans)[:, 0]
        return found


def _draw(training: Training, uniforms: Floats) -> Ints:
    return np.asarray((uniforms > np.cumsum(training.logged[:-1], axis=0)).sum(axis=0))


def _least_squares(training: Training, kept: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Each learner's least-squares fit: effects by action, residuals, inflation, projections."""
    x, z, actions = training.x, training.z, len(training.model.actions)
    x = x if z is x else np.vstack([x, z[kept]])
    effect, residual = np.zeros((actions, x.shape[1])), np.empty(x.shape[1])
    inflation = np.ones(x.shape[1])
    allowed = np.zeros((len(training.learners), len(z), len(z)))
    # An allowed effect is fitted with adaptive weights. With none, the fit must ignore the actions.
    weighted = training.log.valid_probability[training.rows] & (len(kept) > 0)
    root = np.where(weighted, training.log.probability[training.rows], 1) ** -0.25
    for learner in np.flatnonzero(training.sizes):
        own = slice(*training.bounds[learner : learner + 2])
        moderators, outcome = z[kept, own], training.outcome[own] - training.outcome[own].mean()
        treated = [moderators * (training.action[own] == k) for k in range(1, actions)]
        terms = np.vstack([x[:, own], *treated])
        inverse = _inverse(terms * root[own])
        fit = inverse @ (outcome * root[own])
        if len(kept):
            leverage = np.einsum("ji,ji->i", inverse, terms) * root[own]
            inflation[own] = np.maximum(1 - leverage, 1e-6) ** -0.5
        residual[own] = outcome - fit @ terms
        effect[1:, own] = fit[len(x) :].reshape(actions - 1, -1) @ moderators
        allowed[learner][:, kept] = z[:, own] @ _inverse(moderators).T
    return effect, residual, inflation, allowed


def _inverse(terms: Floats) -> Floats:
    """What turns a target into its least-squares coefficients, in any units, collinear or not."""
    size = np.linalg.norm(terms, axis=1, keepdims=True)
    size[size == 0] = 1
    inverse: Floats = np.linalg.pinv((terms / size).T, 1e-10) / size
    return inverse


def _contrasts(training: Training, action: Ints) -> Floats:
    """(1{A=k} - 1{A=0}) / P, scaled to its variance under equal chances where all are known.

    Like the square root in adaptive weighting, this keeps the sampler out of the variance.
    """
    actions = len(training.model.actions)
    taken = np.equal.outer(np.arange(actions), action)
    if not training.known.all():
        return np.asarray((1.0 * taken[1:] - taken[0]) / training.log.probability[training.rows])
    inverse = 1 / training.logged
    contrasts = taken[1:] * inverse[1:] - taken[0] * inverse[0]
    return np.asarray(contrasts * np.sqrt(2 * actions / (inverse[1:] + inverse[0])))
