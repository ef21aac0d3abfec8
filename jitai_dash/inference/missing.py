"""Doubly robust weighting for missing outcomes.

For each action, `e` is the chance that an outcome is observed and `m` is its mean, both given the
features. The estimator is fitted to m + R (Y - m) / e, which is right if either of the two is.
"""

from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.inference.design import Regressors, blocks
from jitai_dash.inference.equations import GLM, Equations, Family, mean_of
from jitai_dash.inference.sample import Sample

_RARE = 0.05
"""Both a chance of being observed, and the share of rows that may have less."""


@dataclass(frozen=True, eq=False)
class _Nuisance:
    """One of the two regressions over an action's rows."""

    action: int
    rows: Ints
    z: Floats
    solved: Equations
    derivative: Floats
    """Of each row's pseudo-outcome, in this regression's linear predictor."""


@dataclass(frozen=True, eq=False)
class PseudoOutcomes:
    """The outcomes that stand in for the observed and the missing ones."""

    values: Floats
    nuisances: tuple[_Nuisance, ...]
    moderators: int

    def scores(self, solved: Equations, bounds: Ints) -> Floats:
        """Coefficients by clusters: what each adds to the equations through `e` and `m`."""
        scores = np.zeros((len(solved.bread), len(bounds) - 1))
        for each in self.nuisances:
            z, size = each.z, len(each.z)
            pull = solved.weight[each.rows] * each.derivative
            cross = sum((z[:, rows] * pull[rows]) @ z[:, rows].T for rows in blocks(len(pull)))
            starts = np.searchsorted(each.rows, bounds)
            clusters = np.flatnonzero(np.diff(starts))
            residual = each.solved.weight * each.solved.residual
            own = np.stack([np.add.reduceat(term * residual, starts[clusters]) for term in z])
            added = cross @ np.linalg.inv(each.solved.bread) @ own
            scores[:size, clusters] += added
            if each.action:
                first = size + (each.action - 1) * self.moderators
                scores[first : first + self.moderators, clusters] += added[: self.moderators]
        return scores


def pseudo_outcomes(regressors: Regressors, sample: Sample, family: Family) -> PseudoOutcomes:
    """Fits both regressions for each action that lacks an outcome."""
    size = regressors.controls
    features, penalty = regressors.x[:size], _ridge(regressors.basis[:size, :size])
    values, nuisances = sample.outcome.copy(), []
    for action in np.unique(sample.action[~sample.observed]).tolist():
        rows = np.flatnonzero(sample.action == action)
        z, observed = features.take(rows, axis=1), sample.observed[rows]
        seen, outcome = observed.astype(np.float64), np.where(observed, values[rows], 0)
        response = GLM(z, seen, "logistic", np.ones(len(rows)), penalty=penalty).solve()
        _require_observed(response.coefficients @ features < np.log(_RARE / (1 - _RARE)), sample)
        mean: Family = "linear" if family == "linear" else "poisson"
        model = GLM(z, outcome, mean, seen / sample.probability[rows], penalty=penalty).solve()
        e, m = mean_of("logistic", response.coefficients @ z), mean_of(mean, model.coefficients @ z)
        weight = seen / e
        surprise = weight * (outcome - m)
        values[rows] = m + surprise
        nuisances += [
            _Nuisance(action, rows, z, response, surprise * (e - 1)),
            _Nuisance(action, rows, z, model, 1 - weight if mean == "linear" else m - weight * m),
        ]
    return PseudoOutcomes(values, tuple(nuisances), sample.moderators)


def _ridge(basis: Floats) -> Floats:
    """The penalty ½‖b‖² on the standardised features, written for the orthonormal ones."""
    penalty = np.zeros_like(basis)
    standardised = basis[1:, 1:] * np.linalg.norm(np.linalg.inv(basis[1:, 1:]), axis=0)[:, None]
    penalty[1:, 1:] = standardised.T @ standardised
    return penalty


def _require_observed(rare: Bools, sample: Sample) -> None:
    if (share := np.count_nonzero(rare) / len(rare)) <= _RARE:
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
