"""Solves the actor for many spans, on all cores."""

from typing import Any

import numpy as np

from jitai_dash.core.arrays import Bools, Floats
from jitai_dash.learner.actor_critic.kernels.actor import Actor, fit_actors, for_job
from jitai_dash.learner.actor_critic.kernels.expansion import follow_peak, passes_to_expand
from jitai_dash.learner.kernels.compiler import native
from jitai_dash.learner.solving import share
from jitai_dash.learner.training import Spans

_ROWS_A_SOLVE = 300
"""What a solve costs besides its rows."""
_WORTH_EXPANDING = 2_000_000
_LONGEST_WAIT = 4096


def solve_actors(actor: Actor, spans: Spans, mu: Floats) -> tuple[Floats, Bools]:
    """Each span's θ, and whether that is proven to be the maximum."""
    (starts, stops), treatments = spans, mu.shape[1] - 1
    theta, proven = np.zeros((len(mu), treatments, len(actor.g))), np.ones(len(mu), dtype=bool)
    rows, cost = stops - starts, passes_to_expand(actor)
    fit = for_job(fit_actors, int(rows.sum()), len(mu))
    expanding = treatments == 1 and rows.sum() > _WORTH_EXPANDING

    def solve(at: slice) -> None:
        """Takes turns between climbing and expanding, and climbs longer where that did not pay."""
        given: tuple[Any, Any, Any, Any] = starts[at], stops[at], mu[at], theta[at]
        done, wait, count = 0, cost, at.stop - at.start
        while done < count:
            first, done, served = done, min(done + wait, count), 0
            fit(actor, *given, proven[at], first, done)
            last = at.start + done - 1
            lasting = done + cost < count and starts[last + cost] == starts[last]
            if expanding and lasting and rows[last] > _ROWS_A_SOLVE * cost // 2:
                served = native(follow_peak)(actor, *(part[done - 1 :] for part in given))
            done, wait = done + served, cost if served > cost else min(2 * wait, _LONGEST_WAIT)

    share(solve, rows + _ROWS_A_SOLVE)
    return theta, proven
