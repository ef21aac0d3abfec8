"""Doubly robust weighting for missing outcomes.

For each action, `e` is the chance that an outcome is observed and `m` is its mean, both given the
features. The estimator is fitted to m + R (Y - m) / e, which is right if either of the two is.
"""

import math
from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.work import run_all
from jitai_dash.inference.design import Regressors
from jitai_dash.inference.equations import CONVERGED, GLM, Family
from jitai_dash.inference.products import cluster_sums, inverse, moments, predict, threads_for
from jitai_dash.inference.sample import Sample

RARE = 0.05
"""Both a chance of being observed, and the share of rows that may have less."""
_RARE_LOG_ODDS = math.log(RARE / (1 - RARE))


class Nuisances:
    """The regressions `e` and `m` for one action, in one sample or in a stack of them.

    Args:
        response: The regression of R. Its weights say which rows have the action.
        outcome: Zero where it is missing.
        probability: Of the action taken.
        family: The estimator's.
    """

    def __init__(self, response: GLM, outcome: Floats, probability: Floats, family: Family) -> None:
        self.z, seen = response.x, response.outcome
        mean: Family = "linear" if family == "linear" else "poisson"
        self.e = response.solve()
        self.m = GLM(self.z, outcome, mean, seen / probability, penalty=response.penalty).solve()
        chance = seen - self.e.residual
        spare = np.divide(seen, chance, out=chance)
        spare -= 1
        self.change = spare * self.m.residual
        """From the outcome to the pseudo-outcome: (R / e - 1) (Y - m)."""
        # Minus the pseudo-outcome's derivatives in the two regressions' linear predictors.
        self._falls = self.change * seen, spare if self.m.slope is None else spare * self.m.slope

    def rare(self, z: Floats) -> Bools:
        """Whether an outcome is rarely observed at these features."""
        return predict(self.e.coefficients, z) < _RARE_LOG_ODDS

    def scores(self, weight: Floats, bounds: Ints | None) -> Floats:
        """Features by clusters: what each adds to the estimator's equations, given its weights."""
        by_e, by_m = (
            moments(self.z, weight * fall)[0]
            @ inverse(solved.bread)
            @ cluster_sums(self.z, solved.weight * solved.residual, bounds)
            for solved, fall in zip((self.e, self.m), self._falls, strict=True)
        )
        return np.negative(by_e + by_m)


@dataclass(frozen=True, eq=False)
class PseudoOutcomes:
    """The outcomes that stand in for the observed and the missing ones."""

    values: Floats
    by_action: dict[int, tuple[Ints, Nuisances]]
    """The rows and the regressions of each action that lacks an outcome."""
    moderators: int

    def scores(self, size: int, weight: Floats, bounds: Ints | None) -> Floats:
        """Coefficients by clusters: what each adds to the equations through `e` and `m`."""
        scores = np.zeros((size, len(weight) if bounds is None else len(bounds) - 1))
        for action, (rows, fitted) in self.by_action.items():
            own = None if bounds is None else np.searchsorted(rows, bounds)
            added = fitted.scores(weight[rows], own)
            first = len(added) + (action - 1) * self.moderators
            terms = [*range(len(added)), *range(first, first + self.moderators * (action > 0))]
            for term, part in zip(terms, [*added, *added], strict=False):
                scores[term][rows if bounds is None else slice(None)] += part
        return scores


def pseudo_outcomes(regressors: Regressors, sample: Sample, family: Family) -> PseudoOutcomes:
    """Fits both regressions for each action that lacks an outcome."""
    size = regressors.controls
    features, penalty = regressors.x[:size], _ridge(regressors.basis[:size, :size])
    values = sample.filled.copy()

    def fit(action: int) -> tuple[Ints, Nuisances]:
        rows = np.flatnonzero(sample.action == action)
        z, seen = features.take(rows, axis=1), sample.observed[rows].astype(np.float64)
        # The estimate is doubly robust, so that on many rows it hardly feels e's last digits.
        tolerance = CONVERGED * max(1, len(rows) / 2000)
        every, outcome = np.broadcast_to(1.0, len(rows)), values[rows]
        response = GLM(z, seen, "logistic", every, penalty=penalty, tolerance=min(tolerance, 2e-5))
        fitted = Nuisances(response, outcome, sample.probability[rows], family)
        _require_observed(fitted, features, sample)
        values[rows] = np.add(outcome, fitted.change, out=outcome)
        return rows, fitted

    actions = np.unique(sample.action[~sample.observed]).tolist()
    found = run_all(fit, actions, threads=threads_for(len(sample)))
    return PseudoOutcomes(values, dict(zip(actions, found, strict=True)), sample.moderators)


def _ridge(basis: Floats) -> Floats:
    """The penalty ½‖b‖² on the standardised features, written for the orthonormal ones."""
    penalty = np.zeros_like(basis)
    standardised = basis[1:, 1:] * np.linalg.norm(np.linalg.inv(basis[1:, 1:]), axis=0)[:, None]
    penalty[1:, 1:] = standardised.T @ standardised
    return penalty


def _require_observed(fitted: Nuisances, z: Floats, sample: Sample) -> None:
    # The features are orthonormal, so Cantelli's inequality usually settles it.
    mean, variance = fitted.e.coefficients[0], np.square(fitted.e.coefficients[1:]).sum()
    if variance < RARE * (variance + max(mean - _RARE_LOG_ODDS, 0) ** 2):
        return
    rare = fitted.rare(z)
    if (share := np.count_nonzero(rare) / len(rare)) <= RARE:
        return
    where = ""
    if len(sample.terms) > 1 and share < 1:
        features = sample.features[:, 1:]
        there = features[rare].mean(axis=0)
        distance = (there - features.mean(axis=0)) / features.std(axis=0)
        term = int(np.abs(distance).argmax())
        side = "high" if distance[term] > 0 else "low"
        where = (
            f', above all where "{sample.terms[term + 1]}" is {side} ({there[term]:.3g} on average)'
        )
    raise NotEstimable(
        "rarely_observed",
        f"At {share:.0%} of the decisions an outcome has under a 5% chance of being observed"
        f"{where}, so the missing ones cannot be made up for. Exclude such decisions, or set "
        'missing outcomes to "drop" for the effect where outcomes are observed.',
    )
