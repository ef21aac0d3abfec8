"""Which contexts moved the logged probability, week by week, whatever algorithm the trial ran.

Probabilities are compared within one participant's week, so that neither the differences between
people nor what the algorithm learned from week to week is taken for the work of a context.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np

from jitai_dash.core.arrays import Categories, Floats, Ints, run_bounds
from jitai_dash.core.days import study_days
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.features import context, feature_column
from jitai_dash.core.log import Log
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.spec import Spec
from jitai_dash.learner.curves import sample_places

NOTICEABLE_MOVE = 0.01
_BEYOND_CHANCE = 3.5
_MOST_ROWS = 150_000
_MOST_TERMS = 40
_MOST_LEVELS = 12
_MOST_PERIODS = 52
_FEWEST_ROWS = 5
"""In a period, for each term."""


@dataclass(frozen=True)
class WeeklyMove:
    start: int
    """The first week, or decision, of the period."""
    change: float
    size: float
    decisions: int


@dataclass(frozen=True)
class Driver:
    """How an action's probability goes with one term of the context, with the others held."""

    action: str
    term: str
    per: Literal["sd", "yes"]
    """The step in the term: one standard deviation, or from no to yes."""
    change: float
    """In the probability, on average."""
    size: float
    """The root mean square over participants and weeks, in which opposite signs do not cancel."""
    moves: bool
    """By at least a point, and by more than chance."""
    weeks: tuple[WeeklyMove, ...]


@dataclass(frozen=True)
class Drivers(Result):
    """What the trial did with the context, from its logged probabilities alone."""

    participant: str | None
    decisions: int
    mean: float
    """Of the chance of any treatment, at available decisions."""
    low: float
    """Its 5th percentile."""
    high: float
    constant: bool
    unit: Literal["week", "decision"]
    width: int
    sampled: bool
    """The drivers rest on a sample of participants' weeks."""
    drivers: tuple[Driver, ...]
    """Those that move the probability first, and then by size."""
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [
            {"action": one.action, "term": one.term, "per": one.per, **asdict(week)}
            for one in self.drivers
            for week in one.weeks
        ]


def drivers(log: Log, participant: str | None = None) -> Drivers:
    """From the available decisions that log every action's probability, but for fallbacks."""
    if not log.has_probabilities:
        raise NotEstimable("no_probabilities", "This log does not say what chance each action had.")
    own = slice(0, len(log)) if participant is None else log.rows_of(participant)
    known = log.available & log.trusted & ~log.fallback
    for chance in log.probabilities.T:
        known &= (chance >= 0) & (chance <= 1)
    rows = np.flatnonzero(known[own]) + own.start
    if len(rows) == 0:
        raise NotEstimable(
            "too_few_rows", "No available decision has a logged probability for every action."
        )
    treated, decisions = np.sort(1 - log.probabilities[:, 0][rows]), len(rows)
    constant = all(np.ptp(chance[rows]) < 1e-9 for chance in log.probabilities.T)
    unit, width, period = _periods(log, rows)
    found, sampled = [], False
    if not constant:
        cell = log.participant.codes[rows].astype(np.int64) * (_MOST_PERIODS + 1) + period
        order = np.argsort(cell, kind="stable")
        sizes = np.diff(run_bounds(cell[order]))
        kept = np.zeros(len(sizes), dtype=bool)
        kept[sample_places(len(sizes), max(len(sizes) * _MOST_ROWS // len(rows), 1))] = True
        sampled = not kept.all()
        kept &= sizes > 2
        order = order[np.repeat(kept, sizes)]
        found = list(_drivers(log, rows[order], sizes[kept], period[order], width))
    tail = (decisions - 1) // 20
    return Drivers(
        participant and log.participants[log.participant.codes[rows[0]]],
        decisions,
        mean=float(treated.mean()),
        low=float(treated[tail]),
        high=float(treated[-1 - tail]),
        constant=constant,
        unit=unit,
        width=width,
        sampled=sampled,
        drivers=tuple(sorted(found, key=lambda one: (not one.moves, -one.size))),
        spec=log.spec,
    )


def _periods(log: Log, rows: Ints) -> tuple[Literal["week", "decision"], int, Ints]:
    """Each row's week in study from 0, in wider steps if there are many; or a run of decisions."""
    days = study_days(log)
    if days is None or np.isnan(days[rows]).any():
        place = log.decision[rows] - log.decision.min()
        width = max(int(place.max()) // 10 + 1, 30)
        return "decision", width, place // width
    weeks = (days[rows] - np.nanmin(days)) // 7
    width = int(weeks.max()) // _MOST_PERIODS + 1
    return "week", width, (weeks // width).astype(np.int64)


def _terms(log: Log, rows: Ints) -> Iterator[tuple[str, Literal["sd", "yes"], Floats]]:
    for name in context(log):
        column = feature_column(log, name)[rows]
        if isinstance(column, Categories):
            levels = sorted(column.present())
            codes = column.recoded(levels).codes
            for code, level in enumerate(levels[1:] if len(levels) <= _MOST_LEVELS else (), 1):
                yield f"{name}={level}", "yes", np.where(codes < 0, np.nan, codes == code)
        elif len(seen := column[np.isfinite(column)]) and 0 < np.ptp(seen) < 1e100:
            binary = ((seen == 0) | (seen == 1)).all()
            yield name, "yes" if binary else "sd", column / (1 if binary else seen.std())


def _drivers(log: Log, rows: Ints, sizes: Ints, period: Ints, width: int) -> Iterator[Driver]:
    """`sizes` counts the rows of each cell, which is one participant's period."""
    if len(rows) == 0:
        return
    firsts = np.cumsum(sizes) - sizes

    def summed(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, firsts, axis=-1))

    def centred(values: Floats) -> Floats:
        seen = np.isfinite(values)
        values = np.where(seen, values, 0)
        means = summed(values) / np.maximum(summed(seen * 1.0), 1)
        return np.where(seen, values - np.repeat(means, sizes), 0)

    named = [(name, per, centred(values)) for name, per, values in _terms(log, rows)]
    named = [term for term in named if np.abs(term[2]).max() > 1e-6][:_MOST_TERMS]
    if not named:
        return
    x, counts = np.array([term[2] for term in named]), np.bincount(period)
    periods = np.flatnonzero(counts >= _FEWEST_ROWS * len(x))
    gram = x @ x.T
    tangled = np.maximum(np.diag(np.linalg.pinv(gram, 1e-10)) * np.diag(gram), 1)
    spread, cells = summed(x * x), period[firsts]
    for code, action in enumerate(log.spec.design.actions[1:], start=1):
        chance = centred(log.probabilities[:, code][rows])
        slopes = np.tile(_slopes(x, chance)[:, None], len(counts))
        for each in periods:
            slopes[:, each] = _slopes(x[:, period == each], chance[period == each])
        residual = chance - np.einsum("ji,ji->i", x, slopes[:, period])
        for j, (term, per, own) in enumerate(named):
            partial = residual + slopes[j, period] * own
            score, chancy = summed(own * partial), spread[j] * summed(partial**2) / (sizes - 1)
            # Shuffling a cell's rows would give its score a mean square of `chancy`.
            excess, weight = score**2 - chancy, spread[j] ** 2 * (sizes - 2) / (sizes - 1)
            change, size = score.sum() / spread[j].sum(), _root(excess.sum(), weight.sum())
            chancy *= tangled[j]  # Contexts that go together have noisier slopes.
            beyond = abs(score.sum()) > _BEYOND_CHANCE * np.sqrt(chancy.sum())
            beyond |= (
                excess.sum() > _BEYOND_CHANCE * np.sqrt(2 * chancy @ chancy) + 5 * chancy.max()
            )
            excesses, weights = (np.bincount(cells, part) for part in (excess, weight))
            weeks = tuple(
                WeeklyMove(
                    int(each) * width + 1,
                    float(slopes[j, each]),
                    max(_root(excesses[each], weights[each]), abs(float(slopes[j, each]))),
                    int(counts[each]),
                )
                for each in periods
                if weights[each] > 1e-12
            )
            size = max(size, abs(float(change)))
            moves = bool(beyond and size >= NOTICEABLE_MOVE)
            yield Driver(action, term, per, float(change), size, moves, weeks)


def _slopes(x: Floats, chance: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(x @ x.T, x @ chance, rcond=1e-10)[0])


def _root(excess: float, weight: float) -> float:
    return float(np.sqrt(max(excess, 0) / weight)) if weight > 0 else 0.0
