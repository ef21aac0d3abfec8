"""Sensitivity analyses: leaving out participants or fallback rows, and the missing outcomes."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.analysis import ROBUST, Analysis
from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.work import Progress, run_all
from jitai_dash.inference.design import design
from jitai_dash.inference.effects import Effects, Estimating, Estimator
from jitai_dash.inference.equations import GLM, Equations, mean_of, solve
from jitai_dash.inference.estimators import family_of, row_weights
from jitai_dash.inference.intervals import side_of_zero
from jitai_dash.inference.products import inner, predict, threads_for
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.inference.sample import Sample

CaseKind: TypeAlias = Literal[
    "as_analysed", "without_participant", "without_fallback", "missing_drop", "missing_weighted"
]

_REFITTED_ROWS = 3_000_000
"""Participants times rows up to which everyone is left out in turn."""


@dataclass(frozen=True)
class SensitivityCase:
    """One coefficient under one departure from the analysis."""

    kind: CaseKind
    participant: str | None
    rows_used: int
    estimate: Estimate
    changes_conclusion: bool


@dataclass(frozen=True)
class Tipping:
    """How different the missing outcomes would have to be to change an average effect's verdict."""

    action: str
    missing: int
    shift: float | None
    """How much larger the difference between the action's missing outcomes and the reference's
    would have to be than the observed rows predict, in the outcome's units. None when no outcomes
    that they could have had are enough."""
    estimate: Estimate | None
    """The average effect at that point."""


@dataclass(frozen=True, eq=False)
class Sensitivity(AnalysisResult):
    """An analysis under departures that should not change its conclusion."""

    participants: int
    participants_left_out: int
    """Fewer than all in a large study: those whose influence on some effect is greatest."""
    scenarios: tuple[SensitivityCase, ...]
    missing_outcomes: int
    tipping: tuple[Tipping, ...]
    not_estimable: int
    """Departures under which an effect has no estimate at all."""

    def rows(self) -> list[Row]:
        return [
            {**{k: v for k, v in plain(case).items() if k != "estimate"}, **plain(case.estimate)}
            for case in self.scenarios
        ]


def sensitivity(
    log: Log, asked: Analysis, estimate: Estimating, progress: Progress | None = None
) -> Sensitivity:
    """Refits an analysis under each departure."""
    result, average = estimate(asked), estimate(asked.averaged)
    # The clusters are fixed, or else one participant of two would be left an interval by row.
    analysis = result.analysis.changed(cluster=result.cluster)
    model = Estimator(log, analysis)
    rows = model.rows()
    sample = model.sample(rows)
    base = {(each.action, each.term): each for each in result.estimates}
    fitted = sample if model.method == "dcee" else sample.analysable(weighted=model.weighted)
    codes = _most_influential(fitted, result.fit.by_participant)
    cases: list[tuple[CaseKind, int | None]] = [("without_participant", code) for code in codes]
    if model.log.fallback[model.flow.used].any():
        cases.append(("without_fallback", None))
    if len(model.flow.eligible) > len(model.flow.used) and model.method in ROBUST:
        cases.append(("missing_drop" if model.weighted else "missing_weighted", None))

    def refit(case: tuple[CaseKind, int | None]) -> list[SensitivityCase]:
        kind, code = case
        if kind in ("missing_drop", "missing_weighted"):
            other = Estimator(log, analysis.changed(missing=kind.removeprefix("missing_")))
            kept = other.sample()
        else:
            other = model
            kept = sample.take(~log.fallback[rows] if code is None else sample.participant != code)
        try:
            found = other.fit(kept).estimates(analysis.level)
        except NotEstimable:
            return []
        who = None if code is None else log.participants[code]
        pairs = ((new, base.get((new.action, new.term))) for new in found)
        return [
            SensitivityCase(kind, who, kept.rows_used, new, side_of_zero(new) != side_of_zero(old))
            for new, old in pairs
            if old is not None
        ]

    refits = run_all(refit, cases, progress, threads_for(len(sample)))
    analysed = [
        SensitivityCase("as_analysed", None, result.rows_used, each, False)
        for each in result.estimates
    ]
    return Sensitivity(
        participants=result.participants,
        participants_left_out=len(codes),
        scenarios=(*analysed, *(case for each in refits for case in each)),
        missing_outcomes=len(model.flow.eligible) - len(model.flow.used),
        tipping=_tipping_points(Estimator(log, average.analysis), average),
        not_estimable=sum(len(each) < len(base) for each in refits),
        analysis=result.analysis,
        spec=result.spec,
    )


def _most_influential(sample: Sample, influence: Floats) -> list[int]:
    codes = sample.participant[sample.bounds[:-1]]
    if len(codes) == 1:
        return []
    each_way = max(1, _REFITTED_ROWS // (len(sample) * 2 * len(influence)))
    if len(codes) * len(sample) > _REFITTED_ROWS:
        ranked = np.argsort(influence, axis=1)
        codes = codes[np.union1d(ranked[:, :each_way], ranked[:, -each_way:])]
    return [int(code) for code in codes]


def _tipping_points(model: Estimator, average: Effects) -> tuple[Tipping, ...]:
    if len(model.flow.eligible) == len(model.flow.used) or model.method == "dcee":
        return ()
    try:
        whole = model.sample(model.flow.eligible)
        return tuple(
            _tipping_point(whole.comparing([whole.actions.index(each.action)]), model, each)
            for each in average.estimates
        )
    except NotEstimable:
        return ()


def _tipping_point(pair: Sample, model: Estimator, start: Estimate) -> Tipping:
    """Fills the missing outcomes from the fit, then moves the action's and the reference's apart.

    The standard error stays that of the observed rows: filled values are not evidence.
    """
    assert model.method != "dcee"
    pair = pair if pair.weight is None else pair.take(pair.weight > 0)
    gaps = np.flatnonzero(~pair.observed)
    made, weight = design(pair), row_weights(pair, model.method)
    family = family_of(model.method, pair.outcome_type)
    observed = solve(made, pair, family, weight).coefficients
    bounded = family != "linear" or pair.outcome_type != "continuous"
    limits = 0 if bounded else -np.inf, 1 if pair.outcome_type == "binary" else np.inf
    expected = np.clip(mean_of(family, observed @ made.x[:, gaps]), *limits)
    treated, outcome = pair.action[gaps] == 1, pair.outcome.copy()

    def filled(gap: float) -> Floats:
        return np.clip(expected + np.where(treated, gap, -gap) / 2, *limits)

    def solved(gap: float) -> Equations:
        outcome[gaps] = filled(gap)
        return GLM(made.x, outcome, family, weight, made.controls).solve(observed)

    @cache
    def effect(gap: float) -> float:
        """How far the effect moves."""
        if family == "linear":
            return float(inner(pulls, filled(gap) - expected))
        return float(made.basis[-1] @ (solved(gap).coefficients - unshifted.coefficients))

    unshifted = solved(0)
    pulls = (
        predict(np.linalg.solve(unshifted.bread, made.basis[-1]), made.x[:, gaps]) * weight[gaps]
    )
    margin = start.upper - start.estimate
    target = float(np.copysign(margin, start.estimate))
    goal, direction = target - start.estimate, np.sign(target - start.estimate)
    spread = float(np.nanstd(pair.outcome))
    for far in [2.0] if limits[1] == 1 else spread * 8.0 ** np.arange(11):
        if len(gaps) and (effect(direction * far) - goal) * direction >= 0:
            gap = goal / effect(direction * far) * direction * far
            if bounded:  # The effect is then not linear in the gap.
                from scipy.optimize import brentq

                gap = brentq(lambda gap: effect(gap) - goal, 0, direction * far, xtol=1e-6 * far)
            # The outcome's range may have held some of the filled values back.
            moved = filled(gap) - expected
            shift = sum(arm.mean() for arm in (moved[treated], -moved[~treated]) if len(arm))
            tipped = replace(start, estimate=target, lower=target - margin, upper=target + margin)
            p_value = None if start.p_value is None else 1 - model.analysis.level
            return Tipping(start.action, len(gaps), float(shift), replace(tipped, p_value=p_value))
    return Tipping(start.action, len(gaps), None, None)
