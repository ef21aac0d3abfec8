"""The regressors [Z, 1{A=k} S] that every estimator shares, in a well-conditioned basis.

WCLS and EMEE are usually written with centred actions. As Z holds S, centring spans the same
columns, so it changes neither the effects nor their sandwich.
"""

from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.text import counted
from jitai_dash.inference.products import BLOCK, blocks, centred_moments
from jitai_dash.inference.sample import Sample

_COLLINEAR = 1e-12
"""The share of a term's variance that earlier terms must leave unexplained."""


@dataclass(frozen=True, eq=False)
class Regressors:
    x: Floats
    """Coefficients by rows. The features are orthonormal, so their units cannot matter."""
    basis: Floats
    """Turns coefficients of `x` into coefficients of the terms as logged."""
    controls: int
    """The effects' coefficients start here, and run by action and then term."""


def design(sample: Sample) -> Regressors:
    """Builds a sample's regressors. Refuses too few rows, and features that repeat each other."""
    controls, moderators = len(sample.terms), sample.moderators
    size = controls + moderators * (len(sample.actions) - 1)
    require_rows(sample, size)
    _require_every_action(sample)
    features = sample.features.T
    # Whitening removes the rest of the mean, so that of some of the rows will do.
    centre = features[:, :: 1 + len(sample) // BLOCK].mean(axis=1, keepdims=True)
    centre[0] = 0
    whiten = _whitening(sample, centre)

    x = np.empty((size, len(sample)))
    starts = range(controls, size, moderators)
    for rows in blocks(features):
        part = x[:, rows]
        np.matmul(whiten, features[:, rows] - centre, out=part[:controls])
        for action, start in enumerate(starts, start=1):
            taken = sample.action[rows] == action
            np.multiply(part[:moderators], taken, out=part[start : start + moderators])

    to_terms = whiten.T.copy()
    to_terms[0] -= centre[:, 0] @ whiten.T
    basis = np.zeros((size, size))
    basis[:controls, :controls] = to_terms
    for start in starts:
        span = slice(start, start + moderators)
        basis[span, span] = to_terms[:moderators, :moderators]
    return Regressors(x, basis, controls)


def require_identified(moments: Floats, sample: Sample) -> None:
    """Refuses effects that the controls explain, given the regressors' weighted outer products."""
    if (dependent := _first_dependent(moments / moments[0, 0], 100 * _COLLINEAR)) is None:
        return
    term = max(dependent - len(sample.terms), 0) % sample.moderators
    varies = f'"{sample.terms[term]}" does not vary within every action'
    raise NotEstimable(
        "collinear",
        f"{varies if term else 'A control gives the action away'}, so the effect cannot be told "
        "apart from it. Leave it out.",
    )


def require_rows(sample: Sample, coefficients: int) -> None:
    """Refuses a sample with too few outcomes for so many coefficients."""
    if sample.rows_used < coefficients + 3:
        raise NotEstimable(
            "too_few_rows",
            f"{counted(sample.rows_used, 'used row')} cannot support {coefficients} coefficients. "
            "Wait for more data, or use fewer moderators and controls.",
        )


def _require_every_action(sample: Sample) -> None:
    for code, action in enumerate(sample.actions):
        if not (sample.observed & (sample.action == code)).any():
            raise NotEstimable(
                "one_action",
                f'No used row has the action "{action}", so there is nothing to compare. Wait '
                "for more data, or check the action column and the design's actions.",
            )


def _whitening(sample: Sample, centre: Floats) -> Floats:
    """The matrix that makes the features orthonormal. It is lower triangular, so that the first
    terms still span the moderators.
    """
    moments = centred_moments(sample.features.T, centre)
    if not np.isfinite(moments).all():
        raise NotEstimable("too_large", "A feature's values are too large to square. Rescale it.")
    spread = np.sqrt(moments.diagonal())
    # A constant's mean is rounded, which leaves it a spread of a few units in the last place.
    spread = np.where(spread > 1e-13 * np.abs(centre[:, 0]), spread, np.inf)
    correlation = moments / spread / spread[:, None]
    if (dependent := _first_dependent(correlation, _COLLINEAR)) is not None:
        constant = np.isinf(spread[dependent])
        cause = "the same in every used row" if constant else "a combination of the other features"
        raise NotEstimable("collinear", f'"{sample.terms[dependent]}" is {cause}. Leave it out.')
    whiten: Floats = np.tril(np.linalg.inv(np.linalg.cholesky(correlation))) / spread
    return whiten


def _first_dependent(products: Floats, tolerance: float) -> int | None:
    """The first term that the earlier ones explain, if there is one."""

    def independent(size: int) -> bool:
        try:
            return bool(
                np.linalg.cholesky(products[:size, :size]).diagonal().min() ** 2 > tolerance
            )
        except np.linalg.LinAlgError:
            return False

    if independent(len(products)):
        return None
    return next(term for term in range(len(products)) if not independent(term + 1))
