"""The one sandwich: who counts as independent, and each one's influence on the coefficients."""

from dataclasses import dataclass

import numpy as np

from jitai_dash.core.analysis import Cluster
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.text import counted
from jitai_dash.inference.design import Regressors
from jitai_dash.inference.equations import Equations
from jitai_dash.inference.products import BLOCK, cluster_sums, inner, inverse, moments

_FEWEST_DF = 3
_CORRECTED_UP_TO = 50
_SINGULAR = 1e-9
_SMALL_CLUSTER = 2000
"""Rows times squared coefficients below which a loop over the clusters is the slower way."""
_OR_BY_ROW = "or cluster by row, for these participants only."


@dataclass(frozen=True)
class Clustering:
    by: Cluster
    corrected: bool
    """Whether Mancl and DeRouen's small-sample correction applies. By row, that is HC3."""
    df: int | None
    """Of the t distribution; None for the normal."""


def clustering(
    participants: int,
    coefficients: int,
    method: str = "wcls",
    asked: Cluster | None = None,
    effects: int = 1,
) -> Clustering:
    """Chooses the clusters and the degrees of freedom, as MRTAnalysis does where it gives 3.

    `effects` is how many of the coefficients are not the controls'.
    """
    if asked == "row" or (asked is None and participants == 1):
        return Clustering("row", corrected=True, df=None)
    df = max(participants - coefficients, min(_FEWEST_DF, participants - effects))
    if df < 1:
        raise NotEstimable(
            "too_few_participants",
            f"An effect with {counted(effects, 'coefficient')} needs at least {effects + 1} "
            f"participants, and there {'is' if participants == 1 else 'are'} {participants}. Wait "
            f"for more, use fewer moderators, {_OR_BY_ROW}",
        )
    return Clustering("participant", method == "emee" or participants <= _CORRECTED_UP_TO, df)


def influence(
    regressors: Regressors,
    solved: Equations,
    bounds: Ints,
    rule: Clustering,
    added: Floats | None = None,
) -> Floats:
    """Coefficients by clusters, in the regressors' basis. Its outer products sum to the covariance.

    By the Woodbury identity, a cluster's corrected influence is (M - M_c)⁻¹ u_c, where M_c is its
    share of the bread. That is also how far the coefficients move when it is left out. `added` is
    what each cluster adds to its u_c through the models for missing outcomes.
    """
    x, bread = regressors.x, solved.bread
    if rule.by == "row":
        pulls, directions, spare = row_influence(x, solved, added)
        _require_shared(directions[:, np.isinf(spare)].T, regressors.controls, "row")
        return pulls

    scores = cluster_sums(x, solved.weight * solved.residual, bounds)
    spread = np.linalg.eigvalsh(scores @ scores.T)
    # Where one participant alone informs a coefficient, every score for it is zero.
    few = len(bounds) - 1 < len(x) + _FEWEST_DF
    suspect = few or spread[0] <= _SINGULAR * spread[-1]
    if added is not None:
        scores += added
    if suspect or rule.corrected:
        shares = _shares(x, _curvature(solved), bounds)
    if suspect:
        sizes, vectors = np.linalg.eigh(shares.sum(axis=0) - shares)
        alone = sizes < _SINGULAR * sizes[:, -1:]
        _require_shared(vectors.transpose(0, 2, 1)[alone], regressors.controls, "participant")
        if few and alone.any():
            raise NotEstimable(
                "too_few_participants",
                f"With only {len(shares)} participants, a control rests on a single one of them. "
                f"Use fewer controls that are constant within a participant, {_OR_BY_ROW}",
            )
    if not rule.corrected:
        return np.asarray(np.linalg.solve(bread, scores))
    if suspect:  # Only controls are affected, and the effects do not depend on how they are filled.
        return np.asarray(
            (np.linalg.pinv(bread - shares, _SINGULAR) @ scores.T[..., None])[..., 0].T
        )
    return np.asarray(np.linalg.solve(bread - shares, scores.T[..., None])[..., 0].T)


def row_influence(x: Floats, solved: Equations, added: Floats | None) -> tuple[Floats, ...]:
    """Each row's HC3 influence, its direction, and one less its leverage. It takes stacks too.

    The last is infinite for a row that alone informs its direction.
    """
    undo, curvature = inverse(solved.bread), _curvature(solved)
    directions, weighted = undo @ x, solved.weight * solved.residual
    spare = 1 - inner(directions.mT, x.mT) * curvature
    spare[np.abs(spare) < _SINGULAR] = np.inf
    if added is not None:
        added = undo @ added
        weighted += curvature * inner(added.mT, x.mT)
    pulls = directions * (weighted / spare)[..., None, :]
    return pulls if added is None else np.add(pulls, added, out=pulls), directions, spare


def _curvature(solved: Equations) -> Floats:
    return solved.weight if solved.slope is None else solved.weight * solved.slope


def _shares(x: Floats, curvature: Floats, bounds: Ints) -> Floats:
    shares = np.empty((len(bounds) - 1, len(x), len(x)))
    if len(curvature) * len(x) ** 2 < _SMALL_CLUSTER * len(shares):
        for term, weighted in enumerate(x * curvature):
            sums = np.add.reduceat(x[term:] * weighted, bounds[:-1], axis=1).T
            shares[:, term, term:] = shares[:, term:, term] = sums
        return shares
    for share, start, stop in zip(shares, bounds.tolist(), bounds[1:].tolist(), strict=False):
        part = x[:, start:stop]
        if stop - start > BLOCK:
            share[:] = moments(part, curvature[start:stop])[0]
        else:
            np.matmul(part * curvature[start:stop], part.T, out=share)
    return shares


def _require_shared(directions: Floats, controls: int, unit: Cluster) -> None:
    """Refuses when a direction that one cluster alone informs involves an effect."""
    size = np.abs(directions)
    if np.any(size[:, controls:].max(axis=1) > 1e-6 * size.max(axis=1)):
        raise NotEstimable(
            "too_few_rows" if unit == "row" else "too_few_participants",
            f"Part of this effect rests on a single {unit}, so its uncertainty cannot be "
            "estimated. Merge rare levels of the moderators, "
            + ("or wait for more data." if unit == "row" else f"wait for more data, {_OR_BY_ROW}"),
        )
