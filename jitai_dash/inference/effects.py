"""The effects of a study's actions under one analysis."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from jitai_dash.core.account import RowFlow
from jitai_dash.core.analysis import ROBUST, Analysis, Cluster, Method, Missing
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log
from jitai_dash.core.results import INTERNAL, Estimate, Result, Row, plain
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.inference.anytime import Sequence, confidence_sequence
from jitai_dash.inference.estimators import WEIGHTS, Fit, fit, weights_missing
from jitai_dash.inference.intervals import ellipse
from jitai_dash.inference.resolving import analysed_log, estimator, is_primary
from jitai_dash.inference.sample import Sample, draw, due_rows, usable_rows
from jitai_dash.inference.wording import caveats


class Estimator:
    """A complete analysis of a log, ready to draw its sample and to fit it or a part of it."""

    def __init__(self, log: Log, analysis: Analysis) -> None:
        self.analysis = analysis
        self.method = estimator(log, analysis)
        self.weighted = weights_missing(self.method, analysis.missing)
        self.log = analysed_log(log, analysis)
        self.flow: RowFlow = usable_rows(self.log, analysis.features)

    def rows(self) -> Ints:
        """The used rows, and those whose missing outcome is weighted for."""
        used, eligible = self.flow.used, self.flow.eligible
        return due_rows(self.log, eligible) if self.weighted and len(used) < len(eligible) else used

    def sample(self, rows: Ints | None = None) -> Sample:
        rows = self.rows() if rows is None else rows
        return draw(self.log, rows, self.analysis.moderators, self.analysis.controls)

    def fit(self, sample: Sample) -> Fit:
        fitted = fit(sample, self.method, self.analysis.cluster, missing=self.analysis.missing)
        return self.anytime(fitted) if self.analysis.method == "anytime" else fitted

    def anytime(self, fitted: Fit) -> Fit:
        return fitted.anytime(self.log.spec.design.planned_decisions)


@dataclass(frozen=True)
class JointTest:
    target: Literal["all", "effect", "moderation"]
    """Which coefficients are zero under the null."""
    coefficients: int
    statistic: float
    df: int | None
    p_value: float


@dataclass(frozen=True)
class Weights:
    """How unevenly the rows count."""

    largest: float
    """As a multiple of the mean weight."""
    effective_rows: float


@dataclass(frozen=True, eq=False)
class Effects(Result):
    """Each action's effect against the reference, by term."""

    method: Method
    level: float
    primary: bool
    """Whether this is the study file's analysis. Any other is exploratory."""
    outcome: str
    outcome_type: OutcomeType
    reference: str
    moderators: Names
    controls: Names
    cluster: Cluster
    missing: Missing
    participants: int
    rows_logged: int
    rows_used: int
    rows_weighted_for: int
    """Rows whose missing outcome the used rows make up for."""
    excluded: dict[str, int]
    estimates: tuple[Estimate, ...]
    anytime: tuple[Estimate, ...]
    """The same estimates with their anytime intervals, once those have started."""
    actions_left_out: dict[str, str]
    """The actions that have no estimate, each with the reason."""
    tests: tuple[JointTest, ...]
    weights: Weights
    notes: tuple[str, ...]
    analysis: Analysis = field(metadata=INTERNAL, repr=False)
    fit: Fit = field(metadata=INTERNAL, repr=False)

    def rows(self) -> list[Row]:
        return [plain(estimate) for estimate in self.estimates]

    def region(self, first: int, second: int) -> Floats:
        """The edge of the joint region for two coefficients, as rows of (first, second)."""
        pair = np.array([first, second])
        if first == second:
            raise NotEstimable("no_region", "A joint region needs two different coefficients.")
        if not testable(self.fit, pair):
            raise NotEstimable(
                "no_region", "A joint region needs more participants, and one planned look."
            )
        limit = self.fit.reference(pair).limit(self.level)
        return ellipse(self.fit.coefficients[pair], self.fit.root_of(pair), limit)


def estimate_effects(log: Log, analysis: Analysis) -> Effects:
    """Runs a complete analysis."""
    model = Estimator(log, analysis)
    sample = model.sample()
    fitted = model.fit(sample)
    anytime: tuple[Estimate, ...] = ()
    if model.method in ROBUST:
        with suppress(NotEstimable):
            anytime = model.anytime(fitted).estimates(analysis.level)
    weight = WEIGHTS[model.method](sample) * sample.observed
    total, method, cluster = weight.sum(), analysis.method or model.method, fitted.clustering.by
    return Effects(
        method=method,
        level=analysis.level,
        primary=is_primary(log, analysis),
        outcome=model.log.spec.columns.outcome_name,
        outcome_type=sample.outcome_type,
        reference=sample.actions[0],
        moderators=analysis.moderators,
        controls=analysis.controls,
        cluster=cluster,
        missing="weighted" if model.weighted else "drop",
        participants=fitted.participants,
        rows_logged=model.flow.rows,
        rows_used=sample.rows_used,
        rows_weighted_for=len(sample) - sample.rows_used,
        excluded=dict(model.flow.excluded),
        estimates=fitted.estimates(analysis.level),
        anytime=anytime,
        actions_left_out={action: str(why) for action, why in fitted.left_out.items()},
        tests=joint_tests(fitted),
        weights=Weights(
            float(weight.max() * sample.rows_used / total), float(total**2 / (weight @ weight))
        ),
        notes=caveats(log, method, cluster, fitted.participants),
        analysis=analysis,
        fit=fitted,
    )


def testable(fitted: Fit, which: Ints) -> bool:
    """Whether some coefficients have a joint test. Under the anytime interval none has."""
    fixed = fitted.planned_decisions is None
    return fixed and len(which) > 0 and fitted.reference(which).exists and fitted.spans(which)


def joint_tests(fitted: Fit) -> tuple[JointTest, ...]:
    effects = fitted.effects
    targets: dict[Literal["all", "effect", "moderation"], Ints] = {
        "all": np.arange(0 if fitted.apart else len(fitted.coefficients)),
        "effect": effects,
        "moderation": effects.reshape(-1, fitted.moderators)[:, 1:].ravel(),
    }
    tests = []
    for target, which in targets.items():
        if testable(fitted, which):
            reference, statistic = fitted.reference(which), fitted.wald(which)
            p_value = reference.p_value(statistic)
            tests.append(JointTest(target, len(which), statistic, reference.df, p_value))
    return tuple(tests)


def running_effect(
    log: Log, sample: Sample, used: Ints, level: float, looks: int | None = None
) -> tuple[Sequence, Ints]:
    """The confidence sequence of a sample drawn from `used`, and those rows in study order."""
    order = log.study_places(used)
    planned = log.spec.design.planned_decisions
    return confidence_sequence(sample, order, planned, level, looks), used[order]
