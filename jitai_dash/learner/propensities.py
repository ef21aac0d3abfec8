"""The probabilities that the trial logged, decision by decision."""

from dataclasses import asdict, dataclass, field

import numpy as np

from jitai_dash.core.arrays import Floats, Ints, run_bounds
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import NO_LIMITS, Limits
from jitai_dash.core.log import Log
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec

_PERCENTILES = [0, 0.1, 0.5, 0.9, 1]


@dataclass(frozen=True)
class PropensityRange:
    """The logged probabilities at one decision number, or in a short run of them."""

    action: str | None
    """None for the action taken, where the log has only its probability."""
    decision: float
    least: float
    low: float
    median: float
    high: float
    most: float


@dataclass(frozen=True)
class Propensities(Result):
    """How the logged probabilities were spread over the course of the trial."""

    participants: int
    actions: Names
    limits: Limits
    fixed: tuple[float, ...] | None
    """Each action's probability, where the design gives it and the log does not."""
    spreads: tuple[PropensityRange, ...]
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [asdict(spread) for spread in self.spreads]


def propensities(log: Log, participant: str | None = None) -> Propensities:
    """What the trial logged on available rows, whether or not an analysis can use them."""
    if not log.has_probabilities:
        raise NotEstimable("no_probabilities", "This log does not say what chance each action had.")
    own = slice(0, len(log)) if participant is None else log.rows_of(participant)
    rows: Ints = np.flatnonzero(log.available[own]) + own.start
    actions, logged = log.spec.design.actions, log.logged_probability
    series: dict[str | None, Floats] = dict(zip(actions[1:], log.probabilities.T[1:], strict=True))
    if len(actions) > 2 and logged is not None and logged.ndim == 1:
        series = {None: logged}
    participants = len(run_bounds(log.participant.codes[rows])) - 1
    bins = (1500 if participants == 1 else 150) // len(series)
    spreads = []
    for action, chance in series.items():
        known = rows[~np.isnan(chance[rows])]
        spreads += [
            PropensityRange(action, *row)
            for row in binned(log.decision[known], chance[known], bins)
        ]
    if not spreads:
        raise NotEstimable("too_few_rows", "No available decision has a logged probability yet.")
    fixed = log.spec.design.constant_probabilities if logged is None else None
    return Propensities(
        participants, actions, log.spec.design.limits or NO_LIMITS, fixed, tuple(spreads), log.spec
    )


def binned(at: Floats | Ints, values: Floats, bins: int) -> list[list[float]]:
    """For each bin along `at`: its mean there, then the values' percentiles from 0 to 100."""
    if len(values) == 0:
        return []
    width = np.ptp(at) / bins or 1
    if (at == np.floor(at)).all():
        width = np.ceil(width)
    group = ((at - at.min()) / width).astype(np.int16)
    order = np.argsort(group, kind="stable")
    bounds, ordered = run_bounds(group[order]), values[order]
    for start, stop in zip(bounds.tolist(), bounds[1:].tolist(), strict=False):
        ordered[start:stop].sort()
    counts = np.diff(bounds)
    places = bounds[:-1, None] + np.outer(counts - 1, _PERCENTILES)
    below = places.astype(np.int64)
    above = ordered[np.ceil(places).astype(np.int64)]
    heights = ordered[below] + (places - below) * (above - ordered[below])
    centres = np.bincount(group, at)[group[order[bounds[:-1]]]] / counts
    table: list[list[float]] = np.column_stack([centres, heights]).tolist()
    return table
