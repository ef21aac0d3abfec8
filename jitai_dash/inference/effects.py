"""The effects of a study's actions under one analysis."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

import numpy as np

from jitai_dash.core.account import RowFlow, account
from jitai_dash.core.analysis import ROBUST, Analysis, Cluster, Method, Missing
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import INTERNAL, Estimate, Row, plain
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.inference.estimators import WEIGHTS, RegressionFit, fit, weights_missing
from jitai_dash.inference.intervals import ellipse
from jitai_dash.inference.resolving import analysed_log, estimator, is_primary
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.inference.sample import Sample, draw, due_rows, usable_rows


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

    def fit(self, sample: Sample) -> RegressionFit:
        fitted = fit(sample, self.method, self.analysis.cluster, missing=self.analysis.missing)
        return self.anytime(fitted) if self.analysis.method == "anytime" else fitted

    def anytime(self, fitted: RegressionFit) -> RegressionFit:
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


@dataclass(frozen=True)
class ActionSummary:
    """The used rows with one action. Their mean is unweighted, and so no basis for an effect."""

    action: str
    rows_used: int
    mean_outcome: float | None


@dataclass(frozen=True, eq=False)
class Effects(AnalysisResult):
    """Each action's effect against the reference, by term."""

    method: Method
    primary: bool
    """Whether this is the study file's analysis. Any other is exploratory."""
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
    by_action: tuple[ActionSummary, ...]
    reference_levels: dict[str, str]
    """For each text column among the features, the level that the others are compared with."""
    pooled: bool = field(metadata=INTERNAL)
    """Whether a learner may have pooled the participants."""
    finished: bool = field(default=False, kw_only=True, metadata=INTERNAL)
    fit: RegressionFit = field(metadata=INTERNAL)

    @property
    def notes(self) -> tuple[str, ...]:
        """The limits that apply to this result, a sentence each, as its view words them."""
        return tuple(import_module("jitai_dash.views.effects").notes(self))

    def to_dict(self) -> Row:
        """What `effects --json` prints."""
        return super().to_dict() | {"notes": list(self.notes)}

    def rows(self) -> list[Row]:
        return [plain(estimate) for estimate in self.estimates]

    def region(self, first: int, second: int) -> Floats:
        """The edge of the joint region for two coefficients, as rows of (first, second)."""
        pair = np.array([first, second])
        if not testable(self.fit, pair):
            needs = "two different coefficients, enough participants, and one planned look"
            raise NotEstimable("no_region", f"A joint region needs {needs}.")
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
    total = weight.sum()
    largest, effective = weight.max() * sample.rows_used / total, total**2 / (weight @ weight)
    return Effects(
        method=analysis.method or model.method,
        primary=is_primary(log, analysis),
        outcome_type=sample.outcome_type,
        reference=sample.actions[0],
        moderators=analysis.moderators,
        controls=analysis.controls,
        cluster=fitted.clustering.by,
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
        weights=Weights(float(largest), float(effective)),
        by_action=tuple(_by_action(sample)),
        reference_levels=dict(sample.reference_levels),
        pooled=fitted.participants > 1 and _may_pool(log),
        design=log.spec.design,
        analysis=analysis,
        fit=fitted,
    )


def _by_action(sample: Sample) -> Iterator[ActionSummary]:
    outcome = np.where(sample.observed, sample.outcome, 0)
    for code, action in enumerate(sample.actions):
        count = int(np.count_nonzero(rows := sample.observed & (sample.action == code)))
        yield ActionSummary(action, count, float(outcome @ rows) / count if count else None)


@per_log
def _may_pool(log: Log) -> bool:
    """Whether the probabilities vary, and the learners are not known to be separate."""
    learner = log.spec.learner
    if log.logged_probability is None or (learner.deployed and learner.pooling == "participant"):
        return False
    chance = log.probabilities[:, 0][account(log).eligible]
    return bool(np.fmax.reduce(chance, initial=0) - np.fmin.reduce(chance, initial=1) > 1e-6)


def testable(fitted: RegressionFit, which: Ints) -> bool:
    """Whether some coefficients have a joint test. Under the anytime interval none has."""
    fixed = fitted.planned_decisions is None
    return fixed and len(which) > 0 and fitted.reference(which).exists and fitted.spans(which)


def joint_tests(fitted: RegressionFit) -> tuple[JointTest, ...]:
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
