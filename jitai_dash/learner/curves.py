"""The probability of each treatment along one column of the context, in its original units."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from jitai_dash.core.arrays import Categories, Column, Floats, Ints
from jitai_dash.core.features import feature_column
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.learner.model import term_rows
from jitai_dash.learner.policies import over_learners
from jitai_dash.learner.refit import Refit, TreatmentChance

NOTICEABLE = 0.02
"""The least change in a probability that counts as a rise or a fall."""
MOST_LEARNERS = 200
"""What is costly for each learner is worked out on a sample of this many."""
_GRID = 25
_BINS = 12
_FEWEST_IN_A_BIN = 5
_MOST_LEVELS = 30
_SAMPLE = 20_000


@dataclass(frozen=True)
class CurvePoint:
    """The median over learners, between the 10th and 90th percentiles."""

    column: str | None
    action: str
    value: float | str
    probability: float
    low: float
    high: float


@dataclass(frozen=True)
class LoggedPoint:
    """The mean over the logged decisions near a value."""

    column: str | None
    action: str
    value: float | str
    probability: float
    decisions: int


@dataclass(frozen=True)
class Slope:
    """How each learner's own probability changes between two values of a column.

    The median curve cannot say this: it may rise although most learners' curves fall.
    """

    column: str | None
    action: str
    values: tuple[float | str, float | str]
    probabilities: tuple[float, float]
    """The means over learners, at the two values."""
    rising: int
    falling: int
    rise: float | None
    """The median among those that rise."""
    fall: float | None


@dataclass(frozen=True)
class Curves(Result):
    """The policy along each column, with the others at their median or commonest level."""

    settings: LearnerSettings
    learners: int
    actions: Names
    columns: Names
    """The one that moves the probability most comes first. Points have None if there is none."""
    others_held: bool
    points: tuple[CurvePoint, ...]
    treatment: TreatmentChance
    steepest: Slope
    logged: tuple[LoggedPoint, ...]
    probabilities_known: bool
    """If not, `logged` has the share of decisions that took the action."""
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [asdict(point) for point in self.points]


def policy_curves(refit: Refit, columns: Sequence[str] = ()) -> Curves:
    training = refit.training
    training.require_rows()
    log, features, actions = training.log, training.model.policy, training.model.actions
    few = sample_places(len(training.rows), _SAMPLE)
    typical = {
        name: _typical(feature_column(log, name)[training.rows[few]]) for name in features.columns
    }
    bounds, logged = np.append(0, np.cumsum(training.sizes > 0)), training.logged
    learners, points, dots, slopes = int(bounds[-1]), [], [], []
    along: Sequence[str | None] = columns or features.columns
    for name in along or [None]:
        column: Column = Categories(np.zeros(len(training.rows), dtype=np.int32), ("all",))
        if name is not None:
            column = feature_column(log, name)[training.rows]
        grid, group = _along(column, few)
        size = len(grid)
        held = {other: value[np.zeros(size, dtype=np.int64)] for other, value in typical.items()}
        g = np.tile(term_rows(features, held | {name or "": grid}, size), learners)
        chances = refit.fit.probabilities(g, size * bounds, refit.settings.limits)
        values = (grid.labels() if isinstance(grid, Categories) else grid).tolist()
        for code, action in enumerate(actions[1:], start=1):
            own = chances[:, code].reshape(learners, size)
            heights = zip(values, over_learners(own).T.tolist(), strict=True)
            points += [CurvePoint(name, action, value, *height) for value, height in heights]
            dots += [LoggedPoint(name, action, *dot) for dot in _means(column, group, logged[code])]
            slopes.append((np.ptp(own, axis=1).mean(), name, action, values, own))
    slopes.sort(key=lambda slope: -slope[0])
    return Curves(
        settings=refit.settings,
        learners=learners,
        actions=actions,
        columns=tuple(dict.fromkeys(name for _, name, *_ in slopes if name)),
        others_held=len(features.columns) > 1,
        points=tuple(points),
        treatment=refit.treatment,
        steepest=_slope(*slopes[0][1:]),
        logged=tuple(dots),
        probabilities_known=training.mostly_known,
        spec=refit.log.spec,
    )


def _slope(column: str | None, action: str, values: list[float | str], chances: Floats) -> Slope:
    """Between the two values at which learners' probabilities are furthest apart on average."""
    some = chances[sample_places(len(chances), MOST_LEARNERS)]
    apart = np.abs(some[:, :, None] - some[:, None]).mean(axis=0)
    first, second = sorted(divmod(int(apart.argmax()), len(values)))
    change = chances[:, second] - chances[:, first]
    rises, falls = change[change >= NOTICEABLE], -change[change <= -NOTICEABLE]
    rise, fall = (float(np.median(side)) if len(side) else None for side in (rises, falls))
    means = float(chances[:, first].mean()), float(chances[:, second].mean())
    ends = values[first], values[second]
    return Slope(column, action, ends, means, len(rises), len(falls), rise, fall)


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
