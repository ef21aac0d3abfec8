"""Runs a compiled loop over many spans of rows, on all cores."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.work import run_all
from jitai_dash.learner.kernels.compiler import (
    native,
)
from jitai_dash.learner.kernels.ridge import fit_ridges

_ROWS_WORTH_A_THREAD = 400_000


def ridge(
    x: Floats, action: Ints, outcome: Floats, actions: int, starts: Ints, stops: Ints
) -> Floats:
    """The ridge regression of each span: spans by actions by terms."""
    mu = np.empty((len(starts), actions, len(x)))
    # A span that goes on from the one before costs only its new rows.
    fresh = np.append(True, starts[1:] != starts[:-1])
    work = np.where(fresh, stops - starts, 0)
    share(lambda at: native(fit_ridges)(x, action, outcome, starts[at], stops[at], mu[at]), work)
    return mu


def share(job: Callable[[slice], None], work: Ints) -> None:
    """Calls `job` on slices of about equal work, in threads where that pays.

    The cuts depend on the work alone, so that results do not depend on the number of cores.
    """
    pieces = min(int(work.sum()) // _ROWS_WORTH_A_THREAD, 16)
    if pieces < 2:
        job(slice(0, len(work)))
        return
    cuts = np.searchsorted(np.cumsum(work), np.arange(1, pieces) * work.sum() / pieces)
    run_all(job, [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(work)}))])
