"""Runs a compiled loop over many spans of rows, on all cores."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.work import run_all
from jitai_dash.learner.kernels.compiler import LOADED
from jitai_dash.learner.kernels.ridge import fit_ridges
from jitai_dash.learner.kernels.running import quickest

_ROWS_WORTH_A_THREAD = 150_000


def ridge(
    x: Floats, action: Ints, outcome: Floats, actions: int, starts: Ints, stops: Ints
) -> Floats:
    """The ridge regression of each span: spans by actions by terms."""
    mu = np.empty((len(starts), actions, len(x)))
    work = growing_work(starts, stops)
    seconds = 2.5e-7 * mu[:1].size ** 2 * (work.sum() + len(mu))
    fit = quickest(fit_ridges, seconds)
    share(lambda at: fit(x, action, outcome, starts[at], stops[at], mu[at]), work)
    return mu


def growing_work(starts: Ints, stops: Ints) -> Ints:
    """Each learner's rows, counted at its first span, so that no learner is cut in two."""
    last = np.append(starts[1:] != starts[:-1], True)[: len(starts)]
    work = np.zeros(len(starts), dtype=np.int64)
    work[np.roll(last, 1)] = (stops - starts)[last]
    return work


def share(job: Callable[[slice], None], work: Ints) -> None:
    """Calls `job` on slices of about equal work, in threads where that pays.

    The cuts depend on the work alone, so that results do not depend on the number of cores.
    """
    pieces = min(int(work.sum()) // _ROWS_WORTH_A_THREAD, 16)
    if pieces < 2:
        job(slice(0, len(work)))
        return
    cuts = np.searchsorted(np.cumsum(work), np.arange(1, pieces) * work.sum() / pieces)
    slices = [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(work)}))]
    run_all(job, slices, threads=None if LOADED else 1)  # Uncompiled, threads only take turns.
