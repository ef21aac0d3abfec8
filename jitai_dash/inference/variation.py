"""How the effect varies: along a moderator, between subgroups, and between participants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Categories, Column, Floats
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.features import INTERCEPT, feature_column, levels_of
from jitai_dash.core.log import Log
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.text import number
from jitai_dash.core.work import Progress, run_all
from jitai_dash.inference.design import require_rows
from jitai_dash.inference.effects import Estimator, JointTest, joint_tests
from jitai_dash.inference.estimators import RegressionFit
from jitai_dash.inference.products import blocks, centred_moments
from jitai_dash.inference.resolving import estimator
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.inference.sample import Sample, draw
from jitai_dash.inference.stacks import MIN_ROWS_AN_ACTION, MOST_STACKED_ROWS, stacked_effects

_POINTS = 60
_KNOTS = (0.05, 0.35, 0.65, 0.95)
_MOST_GROUPS = 6


@dataclass(frozen=True, eq=False)
class Variation(AnalysisResult):
    """The effect at each point of a curve, in each subgroup, or for each participant.

    It is always exploratory. Each estimate's `term` names its point, subgroup or participant.
    """

    kind: Literal["curve", "subgroups", "participants"]
    by: str
    estimates: tuple[Estimate, ...]
    values: tuple[float, ...]
    """For a curve the moderator at each estimate; otherwise the rows behind each."""
    test: JointTest | None = None
    """Of the null that the effect does not vary."""
    left_out: int = 0
    """Participants whose own rows could not support an estimate."""
    reasons: dict[str, int] = field(default_factory=dict)
    """How many of them were left out for each reason of `NotEstimable`."""

    def rows(self) -> list[Row]:
        pairs = zip(self.estimates, self.values, strict=True)
        return [{**plain(estimate), "value": value} for estimate, value in pairs]


def curve(log: Log, analysis: Analysis, over: str, smooth: bool) -> Variation:
    """Fits a straight line, or a natural cubic spline with four knots. The band is pointwise."""
    model, sample, column = _sample_with(log, analysis, over)
    if isinstance(column, Categories):
        raise SpecError(f'"{over}" is text, so it has no curve. Look at its subgroups.')
    seen = column[sample.observed]
    low, *knots, high = np.quantile(seen, [0.01, *_KNOTS, 0.99], method="nearest")
    knots = sorted(set(knots)) if smooth else []
    fitted = model.fit(_moderated(sample, over, _spline(column, knots)))
    grid = np.linspace(*((low, high) if low < high else (seen.min(), seen.max())), _POINTS)
    points = np.column_stack([np.ones(_POINTS), *_spline(grid, knots)])
    found, test = _at(fitted, [f"{x:g}" for x in grid], points, analysis.level)
    x = tuple(grid.tolist()) * len(fitted.support)
    return Variation("curve", over, found, x, test, analysis=analysis, spec=model.log.spec)


def subgroups(log: Log, analysis: Analysis, by: str) -> Variation:
    """Fits one model with an effect for each level, or for each third of a column of numbers."""
    model, sample, column = _sample_with(log, analysis, by)
    groups = (
        column.recoded(levels_of(by, column))
        if isinstance(column, Categories)
        else _grouped(column)
    )
    if len(groups.levels) < 2:
        raise NotEstimable("collinear", f'"{by}" is the same in every used row. Pick another.')
    indicators = [(groups.codes == code).astype(float) for code in range(1, len(groups.levels))]
    fitted = model.fit(_moderated(sample, by, indicators))
    points = np.eye(len(groups.levels))
    points[:, 0] = 1
    found, test = _at(fitted, groups.levels, points, analysis.level)
    sizes = tuple(np.bincount(groups.codes[sample.observed]).tolist()) * len(fitted.support)
    return Variation("subgroups", by, found, sizes, test, analysis=analysis, spec=model.log.spec)


def by_participant(log: Log, analysis: Analysis, progress: Progress | None = None) -> Variation:
    """Fits each participant's average effect from their own rows, with rows as the clusters."""
    if estimator(log, analysis) == "dcee":
        raise NotEstimable("distal", "A participant has one distal outcome, and so no own effect.")
    model = Estimator(log, analysis.averaged.changed(cluster="row"))
    sample = model.sample()
    bounds, level = sample.bounds, analysis.level
    names = [log.participants[code] for code in sample.participant[bounds[:-1]].tolist()]
    stacked = stacked_effects(model, sample, names, progress)

    def fit(person: int) -> Sequence[Estimate] | NotEstimable:
        try:
            own = _alone(sample.take(slice(*bounds[person : person + 2])))
            return [replace(each, term=names[person]) for each in model.fit(own).estimates(level)]
        except NotEstimable as refusal:
            return refusal

    rest = [person for person in range(len(names)) if person not in stacked]
    threads = None if len(sample) > MOST_STACKED_ROWS * len(names) else 1
    found = stacked | dict(zip(rest, run_all(fit, rest, progress, threads), strict=True))
    estimates: list[Estimate] = []
    sizes: list[float] = []
    reasons: Counter[str] = Counter()
    for person, used in enumerate(
        np.add.reduceat(sample.observed, bounds[:-1], dtype=int).tolist()
    ):
        if not isinstance(own := found[person], NotEstimable):
            estimates += own
            sizes += [used] * len(own)
            continue
        reasons[own.reason] += 1
        if reasons.total() == len(names):
            raise NotEstimable(
                own.reason, f"No participant has an estimate of their own yet. {own}"
            )
    return Variation(
        by="participant",
        kind="participants",
        estimates=tuple(estimates),
        values=tuple(sizes),
        analysis=analysis,
        spec=model.log.spec,
        left_out=reasons.total(),
        reasons=dict(reasons.most_common()),
    )


def _alone(own: Sample) -> Sample:
    """One participant's sample without baseline traits, for which the intercept stands in."""
    taken = np.bincount(own.action[own.observed], minlength=len(own.actions))
    if own.open is not None:  # An action that was closed at times must not cost the others.
        taken = taken[own.open.all(axis=0)]
    if taken.min() < MIN_ROWS_AN_ACTION:
        raise NotEstimable(
            "too_few_rows",
            f"Each needs at least {MIN_ROWS_AN_ACTION} used rows with each action. Wait for more "
            "data.",
        )
    kept = [0, *np.flatnonzero(np.ptp(own.features, axis=0))]
    if len(kept) == len(own.terms):
        return own
    return replace(own, features=own.features[:, kept], terms=tuple(own.terms[i] for i in kept))


def _sample_with(log: Log, analysis: Analysis, name: str) -> tuple[Estimator, Sample, Column]:
    """The rows that have this column too. The analysis's own moderators stay on as controls."""
    model = Estimator(log, analysis.changed(controls=(*analysis.controls, name)))
    rows = model.rows()
    sample = draw(model.log, rows, (), analysis.features)
    return model, sample, feature_column(model.log, name)[rows]


def _spline(x: Floats, knots: Sequence[float]) -> list[Floats]:
    """Harrell's restricted cubic spline. With under three knots, a straight line."""
    if len(knots) < 3:
        return [x]

    before, last = knots[-2:]
    terms = np.empty((len(knots) - 2, len(x)))
    for rows in blocks(terms):
        beyond = np.maximum(x[rows] - np.array(knots)[:, None], 0)
        *cubics, near, far = beyond * beyond * beyond
        for term, cubic, knot in zip(terms, cubics, knots, strict=False):
            term[rows] = cubic - (near * (last - knot) - far * (before - knot)) / (last - before)
    return [x, *terms]


def _grouped(column: Floats) -> Categories:
    distinct = np.unique(column)
    if len(distinct) <= _MOST_GROUPS:
        cuts, labels = distinct[:-1], [f"{value:.12g}" for value in distinct]
    else:
        thirds = np.quantile(column, [1 / 3, 2 / 3], method="lower")
        cuts = np.unique(np.minimum(thirds, distinct[-2]))
        edges = [number(cut, distinct[-1] - distinct[0]).removesuffix(".000") for cut in cuts]
        middle = [f"over {low}, up to {high}" for low, high in pairwise(edges)]
        labels = [f"up to {edges[0]}", *middle, f"over {edges[-1]}"]
    return Categories(
        sum((column > cut for cut in cuts), np.zeros(len(column), np.int8)), tuple(labels)
    )


def _moderated(sample: Sample, name: str, moderators: list[Floats]) -> Sample:
    """The sample with these moderators, and without any control that they already contain."""
    require_rows(sample, 2 + 2 * len(moderators))
    features = np.vstack([sample.features[:, 0], *moderators, *sample.features.T[1:]])
    others = features[1:]
    covariance = centred_moments(others, others.mean(axis=1, keepdims=True))
    spread = np.sqrt(covariance.diagonal())
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.nan_to_num(covariance / spread / spread[:, None])
    new, old = slice(len(moderators)), slice(len(moderators), None)
    explained = (
        correlation[old, new] @ np.linalg.pinv(correlation[new, new]) @ correlation[new, old]
    )
    kept = np.flatnonzero(explained.diagonal() < 1 - 1e-9)
    for place, control in enumerate(kept):
        if place != control:
            others[len(moderators) + place] = others[len(moderators) + control]
    return replace(
        sample,
        features=features[: 1 + len(moderators) + len(kept)].T,
        terms=(INTERCEPT, *[name] * len(moderators), *(sample.terms[i + 1] for i in kept)),
        moderators=1 + len(moderators),
    )


def _at(
    fitted: RegressionFit, labels: Sequence[str], points: Floats, level: float
) -> tuple[tuple[Estimate, ...], JointTest | None]:
    """Each action's effect at some values of the moderators' terms, and the test of moderation."""
    estimates = tuple(
        fitted.effect_at(action, point, label, level)
        for action in range(1, len(fitted.actions))
        for label, point in zip(labels, points, strict=True)
    )
    return estimates, next((t for t in joint_tests(fitted) if t.target == "moderation"), None)
