"""Products of a matrix of terms by rows, or of a stack of them, taken a block of rows at a time.

That keeps the temporaries in the processor's cache, and BLAS on the caller's thread.
"""

from collections.abc import Iterator

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints

BLOCK = 8192
_ONE_THREAD = 500_000
"""Multiplications above which BLAS starts threads, which then spin."""
_WORTH_THREADS = 200_000


def threads_for(rows: int) -> int | None:
    """For `run_all`. On few rows, threads only wait for each other."""
    return None if rows > _WORTH_THREADS else 1


def blocks(x: Floats) -> Iterator[slice]:
    """The rows of a matrix, in fewer at a time where it has many terms."""
    terms, size = x.shape[-2:]
    step = min(BLOCK, max(_ONE_THREAD // terms**2, BLOCK // 8))
    return (slice(start, start + step) for start in range(0, size, step))


def predict(coefficients: Floats, x: Floats) -> Floats:
    """Each row's linear predictor."""
    predictor = np.empty(x[..., 0, :].shape)
    for rows in blocks(x):
        np.matmul(coefficients[..., None, :], x[..., rows], out=predictor[..., None, rows])
    return predictor


def moments(x: Floats, weight: Floats, outcome: Floats | None = None) -> tuple[Floats, Floats]:
    """Σ w x xᵀ, and Σ w x Y."""
    squares, total = np.zeros((*x.shape[:-1], x.shape[-2])), np.zeros(x.shape[:-1])
    for rows in blocks(x):
        weighted = x[..., rows] * weight[..., None, rows]
        squares += weighted @ x[..., rows].mT
        if outcome is not None:
            total += np.matvec(weighted, outcome[..., rows])
    return squares, total


def centred_moments(x: Floats, centre: Floats) -> Floats:
    """The mean of (x - centre) (x - centre)ᵀ."""
    squares = np.zeros((len(x), len(x)))
    for rows in blocks(x):
        centred = x[:, rows] - centre
        squares += centred @ centred.T
    return squares / int(x.shape[1])


def cluster_sums(x: Floats, weight: Floats, bounds: Ints | None) -> Floats:
    """Terms by clusters: Σ w x over each. Without bounds, every row is a cluster."""
    if bounds is None:
        return x * weight[..., None, :]
    sums, filled = np.zeros((len(x), len(bounds) - 1)), np.flatnonzero(np.diff(bounds))
    if len(weight) > BLOCK * len(filled) / 8:
        for cluster in filled:
            own = slice(*bounds[cluster : cluster + 2])
            sums[:, cluster] = np.einsum("ij,j->i", x[:, own], weight[own])
        return sums
    buffer = np.empty_like(weight)
    for total, term in zip(sums, x, strict=True):
        total[filled] = np.add.reduceat(np.multiply(term, weight, buffer), bounds[filled])
    return sums


def inner(one: Floats, other: Floats | Bools) -> Floats:
    """Σ over the rows of the two's product."""
    return np.asarray(np.einsum("...i,...i->...", one, other))


def inverse(matrix: Floats) -> Floats:
    """It is NaN where a matrix is singular, so that one of a stack does not cost the others."""
    try:
        return np.asarray(np.linalg.inv(matrix))
    except np.linalg.LinAlgError:
        singular = np.asarray(np.linalg.slogdet(matrix).sign == 0)[..., None, None]
        return np.asarray(np.linalg.inv(np.where(singular, np.nan, matrix)))
