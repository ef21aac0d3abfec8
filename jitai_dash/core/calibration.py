"""Do the actions follow the logged probabilities? A test that may be repeated every day.

The test places many bets on the actions, each of them fair if the probabilities are right. Their
average is a test martingale, so the chance that it ever reaches 1/α is at most α (Ville's
inequality). "Evidence" here is its logarithm.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import log as ln

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.spec import Reading

BINS = 100
"""A probability is trusted to two decimals, and each bet is priced at the worst value that rounds
to it. So rounding in the log cannot raise an alarm, and counts by bin are all that is needed."""

_GRID = np.arange(BINS + 1) / BINS
_SLACK = 0.5 / BINS
_STAKES = np.concatenate([2.0 ** np.arange(-4, 4), -(2.0 ** np.arange(-4, 4))])
_CELLS = 2 * (BINS + 1)
_WEIGHTS = np.linspace(-1, 1, 5)
_COUNTS_AT_ONCE = 15_000
"""Few enough that BLAS starts no threads."""
_ROWS_IN_CACHE = 16_384


@dataclass(frozen=True, eq=False)
class Departure:
    """The stretch of one group's rows that speaks most strongly against its probabilities."""

    group: int
    evidence: float
    rows: Ints


@dataclass(frozen=True, eq=False)
class Bets:
    """Some bets on a series of rows."""

    cells: Ints
    """For each row, all that decides what the bets gain from it."""
    gains: Floats
    """Cells by bets: the log of the factor by which a row multiplies a bet."""
    only_with: Bools | None = None
    """A block that has none of these rows is not bet on."""


def randomised(log: Log) -> Bools:
    """The rows whose action should have been drawn with the logged probability."""
    return log.trusted & log.available & (log.action >= 0) & log.valid_probability


def has_every_chance(log: Log) -> bool:
    """Whether the log gives the chance of each action, taken or not."""
    return log.has_probabilities and not only_taken(log)


def only_taken(log: Log) -> bool:
    """Whether the log is silent on the chances of the actions that were not taken."""
    logged = log.logged_probability
    return logged is not None and logged.ndim == 1 and len(log.spec.design.actions) > 2


def tested_actions(log: Log) -> range:
    """The actions to test against the rest. Of two, one is enough."""
    actions = len(log.spec.design.actions)
    return range(actions == 2, actions)


@per_log
def fitting_reading(log: Log) -> Reading | None:
    """The other reading of the probability column, if the data reject this one and fit that."""
    logged, design = log.logged_probability, log.spec.design
    if logged is None or logged.ndim == 2 or len(design.actions) > 2:
        return None
    rows = randomised(log)
    counts = np.bincount(_cells(logged[rows], log.action[rows] == 1), minlength=_CELLS)
    mirrored = counts.copy()
    mirrored[::2] = counts[::2][::-1]
    evidence: dict[Reading, float] = {
        "treatment": float(_log_mean_exp(counts @ _tilts())),
        "action_taken": float(_log_mean_exp(mirrored @ _tilts())),
    }
    against_this = evidence.pop(design.probability_of)
    [(other, against_other)] = evidence.items()
    # A fault in a few rows of a large log must not hide that the whole column is misread.
    fits = against_other < max(ln(100), against_this / 20)
    return other if against_this > ln(1e5) and fits else None


def departures(
    bets: Sequence[Bets], rows: Ints, bounds: Ints, alpha: float, block: int
) -> list[Departure]:
    """The groups whose martingale has reached 1/alpha.

    Group g has `rows[bounds[g]:bounds[g + 1]]`, which are randomised and in the order decided. A
    share of the stake is held back for fresh bets at every `block` rows, so that a long healthy
    start does not hide a fault that begins late.
    """
    if len(rows) == 0:
        return []
    blocks = -(-np.diff(bounds) // block)
    firsts = np.concatenate([[0], np.cumsum(blocks)])
    group = np.repeat(np.arange(len(blocks)), blocks)
    place = np.arange(len(group)) - firsts[group]
    edges = np.append(bounds[group] + place * block, len(rows))

    gains = np.hstack([_block_gains(each, edges) for each in bets])
    total = np.cumsum(gains, axis=0)
    share = np.where(place == 0, 0.75, 0.25 / np.maximum(place * (place + 1), 1))
    entry = np.log(share)[:, None] - (total - gains)
    # Lifting each group above all earlier ones restarts the running maximum.
    lift = (group * (np.ptp(entry) + 1))[:, None]
    wealth = total + np.maximum.accumulate(entry + lift, axis=0) - lift
    evidence = _log_mean_exp(wealth)

    found = []
    singly = [(each.cells, column) for each in bets for column in each.gains.T]
    for g in np.unique(group[evidence > -ln(alpha)]):
        last = firsts[g] + evidence[firsts[g] : firsts[g + 1]].argmax()
        cells, gain = singly[wealth[last].argmax()]
        # The stretch starts where the best bet began to gain, if it had clearly lost before.
        so_far = np.cumsum(gain[cells[bounds[g] : edges[last + 1]]])
        start = bounds[g] + (so_far[:-1].argmin() + 1 if so_far[:-1].min(initial=0) < -3 else 0)
        found.append(Departure(int(g), float(evidence[last]), rows[start : edges[last + 1]]))
    return found


def calibration_bets(log: Log, rows: Ints) -> list[Bets]:
    """Bets that an action is taken more or less often than its probabilities say."""
    if not only_taken(log):
        return [Bets(cells, _tilts()) for cells in action_cells(log, rows)]
    chance, bets = log.probability[rows], []
    above, below = _weight_bets(float(chance.min()))
    for k in range(len(log.spec.design.actions)):
        taken = log.action[rows] == k
        cells = _cells(chance, taken)
        # An action that has all but died out is rightly absent for whole blocks.
        bets += [Bets(cells, above), Bets(cells, below, only_with=taken)]
    return bets


def action_cells(log: Log, rows: Ints) -> list[Ints]:
    """For each tested action: each row's chance of it, and whether it was taken, as one code."""
    return [cells[rows] for cells in _every_cell(log)]


@per_log
def _every_cell(log: Log) -> list[Ints]:
    with np.errstate(invalid="ignore"):  # on rows that were not randomised, which nobody asks for
        cells = (_cells(log.probabilities[:, k], log.action == k) for k in tested_actions(log))
        return [each.astype(np.int16) for each in cells]


def balance_bets(cells: Sequence[Ints], values: Floats) -> list[Bets]:
    """Bets that the action follows a value known before it, given `action_cells`.

    The weight is the value standardised by the earlier rows, clipped to ±1 and rounded to halves.
    """
    # Measured from the first value, the sums of squares keep their precision.
    origin, before = values[np.isnan(values).argmin()], np.zeros(3)
    level = np.full(len(values), len(_WEIGHTS) // 2, dtype=np.int32)
    running = np.empty((_ROWS_IN_CACHE + 1, 2))
    for start in range(0, len(values), _ROWS_IN_CACHE):
        z = values[start : start + _ROWS_IN_CACHE] - origin
        known, sums = ~np.isnan(z), running[: len(z) + 1]
        count = before[0] + (np.arange(len(z)) if known.all() else np.cumsum(known) - known)
        z[~known] = 0
        sums[0], sums[1:, 0], sums[1:, 1] = before[1:], z, z * z
        # As the two parts of a complex number, both sums take the time of one.
        np.cumsum(pairs := sums.view(np.complex128)[:, 0], out=pairs)
        (total, squares), before = sums[:-1].T, np.array([count[-1] + known[-1], *sums[-1]])
        with np.errstate(divide="ignore", invalid="ignore"):
            w = (count * z - total) / np.sqrt(count * squares - total * total)
        own = level[start : start + len(z)]
        np.copyto(own, 2 * w.clip(-1, 1) + 2.5, "unsafe", where=known & ~np.isnan(w))
    return [Bets(each + level * _CELLS, _balance_tilts()) for each in cells]


def _cells(chance: Floats, taken: Bools) -> Ints:
    # The nudge puts p and 1 - (1 - p) in the same bin when p lies on an edge.
    return 2 * (chance * BINS + 0.5000001).astype(np.int32) + taken


def _block_gains(bets: Bets, edges: Ints) -> Floats:
    """Blocks by bets: the sum of the rows' gains."""
    sums, width = [], len(bets.gains)
    at_once = _COUNTS_AT_ONCE // width
    for start in range(0, len(edges) - 1, at_once):
        some = edges[start : start + at_once + 1]
        size = len(some) - 1
        keys = np.repeat(np.arange(size) * width, np.diff(some)) + bets.cells[some[0] : some[-1]]
        counts = np.bincount(keys, minlength=size * width).reshape(size, width)
        sums.append(counts.astype(np.float64) @ bets.gains)
    if bets.only_with is None:
        return np.vstack(sums)
    return np.asarray(np.vstack(sums) * np.logical_or.reduceat(bets.only_with, edges[:-1])[:, None])


@cache
def _tilts() -> Floats:
    """For w = 1 and w = p - ½. The second catches a column with the other action's probability."""
    return np.hstack([_tilted(w) for w in (np.ones(BINS + 1), _GRID - 0.5)])


@cache
def _balance_tilts() -> Floats:
    return np.vstack([_tilted(np.full(BINS + 1, w)) for w in _WEIGHTS])


def _tilted(w: Floats) -> Floats:
    """Cells by stakes λ: log of exp(λwA) / (1 - p + p exp(λw))."""
    tilt = np.outer(w, _STAKES)
    worst = np.clip(_GRID[:, None] + np.sign(tilt) * _SLACK, 0, 1)
    price = np.log1p(worst * np.expm1(tilt))
    return _by_cell(-price, tilt - price)


def _weight_bets(smallest: float) -> tuple[Floats, Floats]:
    """Bets that the mean of X = 1{A=k} / P is above 1, and below it: log of 1 + c (X - 1).

    A bet below must survive the largest X, which the smallest probability sets.
    """
    stakes = 2.0 ** -np.arange(1, 6)
    floor = max(smallest - 2 * _SLACK, 1e-9)
    least, most = 1 / (_GRID + _SLACK), 1 / np.maximum(_GRID - _SLACK, floor)
    above, below = (
        _by_cell(np.tile(np.log1p(-c), (BINS + 1, 1)), np.log1p(np.outer(weight - 1, c)))
        for c, weight in ((stakes, least), (-floor * stakes, most))
    )
    return above, below


def _by_cell(passed_over: Floats, taken: Floats) -> Floats:
    return np.stack([passed_over, taken], axis=1).reshape(_CELLS, -1)


def _log_mean_exp(values: Floats) -> Floats:
    top = values.max(axis=-1, keepdims=True)
    # Clipped, because exp is slow where it underflows.
    mean = np.exp(np.maximum(values - top, -50)).mean(axis=-1)
    return np.asarray(top[..., 0] + np.log(mean))
