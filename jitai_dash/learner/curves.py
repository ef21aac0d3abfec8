"""The probability of each treatment along one column of the context, in its original units."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from jitai_dash.core.arrays import Categories, Column, Floats, Ints
from jitai_dash.core.features import feature_column
from jitai_dash.core.learner import Limits
from jitai_dash.core.results import Result, Row
from jitai_dash.core.section import Names
from jitai_dash.learner.model import term_rows
from jitai_dash.learner.refit import Refit

ANY_CONTEXT = "Any context"
"""Stands in for a column when the policy has no features."""
_GRID = 25
_BINS = 12
_FEWEST_IN_A_BIN = 5
_MOST_LEVELS = 30
_SAMPLE = 20_000


@dataclass(frozen=True)
class Point:
    """The median over learners, between the 10th and 90th percentiles."""

    column: str
    action: str
    value: float | str
    probability: float
    low: float
    high: float


@dataclass(frozen=True)
class LoggedPoint:
    """The mean over the logged decisions near a value."""

    column: str
    action: str
    value: float | str
    probability: float
    decisions: int


@dataclass(frozen=True)
class Curves(Result):
    """Along each column, the others are held at their median or their commonest level."""

    label: str
    learners: int
    actions: Names
    limits: Limits
    columns: Names
    """The one that moves the probability most comes first."""
    others_held: bool
    points: tuple[Point, ...]
    logged: tuple[LoggedPoint, ...]
    logged_label: str

    def rows(self) -> list[Row]:
        return [asdict(point) for point in self.points]


def policy_curves(refit: Refit, columns: Sequence[str] | None = None) -> Curves:
    training = refit.training
    training.require_rows()
    log, features, actions = training.log, training.model.policy, training.model.actions
    names = tuple(columns or features.columns) or (ANY_CONTEXT,)
    few = sample_places(len(training.rows), _SAMPLE)
    typical = {
        name: _typical(feature_column(log, name)[training.rows[few]]) for name in features.columns
    }
    learned, logged = np.append(0, np.cumsum(training.sizes > 0)), training.logged
    points, dots, reach = [], [], {}
    for name in names:
        column: Column = Categories(np.zeros(len(training.rows), dtype=np.int32), ("all",))
        if name != ANY_CONTEXT:
            column = feature_column(log, name)[training.rows]
        grid, group = _along(column, few)
        size = len(grid)
        held = {other: value[np.zeros(size, dtype=np.int64)] for other, value in typical.items()}
        g = np.tile(term_rows(features, held | {name: grid}, size), int(learned[-1]))
        chances = refit.fit.probabilities(g, size * learned, refit.settings.limits)
        spread = np.quantile(chances.reshape(int(learned[-1]), size, -1), [0.5, 0.1, 0.9], axis=0)
        reach[name] = np.ptp(spread[0], axis=0).max()
        values = (grid.labels() if isinstance(grid, Categories) else grid).tolist()
        for code, action in enumerate(actions[1:], start=1):
            heights = spread[:, :, code].T.tolist()
            points += [Point(name, action, v, *h) for v, h in zip(values, heights, strict=True)]
            dots += [LoggedPoint(name, action, *dot) for dot in _means(column, group, logged[code])]
    return Curves(
        label=refit.label,
        learners=int(learned[-1]),
        actions=actions,
        limits=refit.settings.limits,
        columns=tuple(sorted(names, key=lambda name: -reach[name])),
        others_held=len(features.columns) > 1,
        points=tuple(points),
        logged=tuple(dots),
        logged_label="Logged probability" if training.mostly_known else "Share given",
    )


def sample_places(size: int, most: int) -> Ints:
    """All places up to `size`, or a seeded sample: a stride could fall in step with the days."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))


def _typical(column: Column) -> Column:
    if isinstance(column, Categories):
        return Categories(np.bincount(column.codes).argmax(axis=0, keepdims=True), column.levels)
    return np.quantile(column, [0.5], method="lower")


def _along(column: Column, few: Ints) -> tuple[Column, Ints]:
    """Where to draw the policy, and each row's group from 1; group 0 is not drawn."""
    if isinstance(column, Categories):
        counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)
        counts[0] = 0
        shown = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
        codes = np.array(sorted(shown - 1, key=column.levels.__getitem__), dtype=np.int32)
        group = np.where(np.isin(column.codes, codes), column.codes + 1, 0)
        return Categories(codes, column.levels), group
    known = column[few][~np.isnan(column[few])]
    distinct = np.unique(known)
    if len(distinct) <= _BINS:
        return distinct, np.where(np.isnan(column), 0, np.searchsorted(distinct, column) + 1)
    low, high = np.quantile(known, [0.01, 0.99])
    if low == high:
        low, high = distinct[0], distinct[-1]
    place = np.minimum((column - low) * (_BINS / (high - low)) + 1, _BINS)
    inside = (column >= low) & (column <= high)
    return np.linspace(low, high, _GRID), np.where(inside, place, 0).astype(np.int64)


def _means(column: Column, group: Ints, chance: Floats) -> list[tuple[float | str, float, int]]:
    counts, totals = np.bincount(group), np.bincount(group, chance)
    drawn = np.flatnonzero(counts[1:] >= _FEWEST_IN_A_BIN) + 1
    if isinstance(column, Categories):
        values = [column.levels[code - 1] for code in drawn]
    else:
        values = (np.bincount(group, column)[drawn] / counts[drawn]).tolist()
    means = (totals[drawn] / counts[drawn]).tolist()
    return list(zip(values, means, counts[drawn].tolist(), strict=True))
