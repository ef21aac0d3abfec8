"""The effects of a study's actions under one analysis."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.account import RowFlow, account
from jitai_dash.core.analysis import ROBUST, Analysis, Cluster, Method, Missing, Standing
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import INTERNAL, Estimate, Row, plain
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.inference.contrasts import Contrast, contrasts
from jitai_dash.inference.distal import fit_distal
from jitai_dash.inference.estimators import RegressionFit, fit, row_weights, weights_missing
from jitai_dash.inference.excursions import analysed_log, randomised_log
from jitai_dash.inference.intervals import ellipse
from jitai_dash.inference.products import inner
from jitai_dash.inference.resolving import estimator, planned_as
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.inference.sample import Sample, draw, due_rows, usable_rows


class Estimator:
    """A complete analysis of a log, ready to draw its sample and to fit it or a part of it."""

    def __init__(self, log: Log, analysis: Analysis) -> None:
        self.analysis = analysis
        self.method = estimator(log, analysis)
        self.weighted = weights_missing(self.method, analysis.missing)
        self.log = analysed_log(log, analysis)
        self.flow: RowFlow = usable_rows(self.log, analysis.features, randomised_log(log, analysis))

    def rows(self) -> Ints:
        """The used rows, and those whose missing outcome is weighted for."""
        used, eligible = self.flow.used, self.flow.eligible
        return due_rows(self.log, eligible) if self.weighted and len(used) < len(eligible) else used

    def sample(self, rows: Ints | None = None) -> Sample:
        rows = self.rows() if rows is None else rows
        return draw(self.log, rows, self.analysis.moderators, self.analysis.controls)

    def fit(self, sample: Sample) -> RegressionFit:
        if self.method == "dcee":
            fitted = fit_distal(sample)
        else:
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
    name: str | None
    """The planned analysis that this amounts to. None for a departure from the plan."""
    title: str
    role: Standing
    primary: bool
    p_value: float | None
    """Of the moderators' terms if there are any, and else of the effects, under `alternative`."""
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
    rows_awaited: int
    """Rows among `missing_outcome` whose outcome is not due yet."""
    excluded: dict[str, int]
    estimates: tuple[Estimate, ...]
    contrasts: tuple[Contrast, ...]
    control_estimates: tuple[Estimate, ...]
    """The controls' coefficients, if `show_controls` asks for them."""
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
    def one_sided(self) -> bool:
        """Whether `p_value` is that of a one-sided test."""
        return self.analysis.alternative != "two-sided" and self.p_value is not None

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


Estimating: TypeAlias = Callable[[Analysis], Effects]
"""`Study.effects`, which may remember the result."""


def estimate_effects(log: Log, analysis: Analysis) -> Effects:
    """Runs a complete analysis."""
    model = Estimator(log, analysis)
    sample = model.sample()
    fitted = model.fit(sample)
    anytime: tuple[Estimate, ...] = ()
    if model.method in (*ROBUST, "dcee"):
        with suppress(NotEstimable):
            anytime = model.anytime(fitted).estimates(analysis.level)
    weight = row_weights(sample, model.method) * sample.observed
    total = weight.sum()
    largest, effective = weight.max() * sample.rows_used / total, total**2 / inner(weight, weight)
    name, spec, tests = planned_as(log, analysis), log.spec, joint_tests(fitted)
    role = spec.role_of(name) if name else "exploratory"
    assert sample.moderation is not None
    return Effects(
        method=analysis.method or model.method,
        name=name,
        title=spec.planned[name].title if name else "",
        role=role,
        primary=role == "primary",
        p_value=_p_value(analysis, sample, fitted, tests),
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
        rows_awaited=model.flow.awaited,
        excluded=dict(model.flow.excluded),
        estimates=fitted.estimates(analysis.level),
        contrasts=tuple(contrasts(log, analysis, fitted, sample.moderation)),
        control_estimates=fitted.control_estimates(analysis.level) * analysis.show_controls,
        anytime=anytime,
        actions_left_out={action: str(why) for action, why in fitted.left_out.items()},
        tests=tests,
        weights=Weights(float(largest), float(effective)),
        by_action=tuple(_by_action(sample)),
        reference_levels=dict(sample.reference_levels),
        pooled=fitted.participants > 1 and _may_pool(randomised_log(log, analysis)),
        spec=model.log.spec,
        analysis=analysis,
        fit=fitted,
    )


def _p_value(
    analysis: Analysis, sample: Sample, fitted: RegressionFit, tests: tuple[JointTest, ...]
) -> float | None:
    target = "moderation" if analysis.moderators else "effect"
    both_ways = next((test.p_value for test in tests if test.target == target), None)
    if analysis.alternative == "two-sided":
        return both_ways
    if (tested := (len(sample.actions) - 1) * max(sample.moderators - 1, 1)) > 1:
        raise SpecError(
            f"A one-sided test is of a single coefficient, and this analysis tests {tested} "
            'together. Set alternative to "two-sided".'
        )
    if both_ways is None:
        return None
    as_expected = (fitted.coefficients[-1] > 0) == (analysis.alternative == "greater")
    return both_ways / 2 if as_expected else 1 - both_ways / 2


def _by_action(sample: Sample) -> Iterator[ActionSummary]:
    for code, action in enumerate(sample.actions):
        count = int(np.count_nonzero(rows := sample.observed & (sample.action == code)))
        yield ActionSummary(
            action, count, float(inner(sample.filled, rows)) / count if count else None
        )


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
        "all": np.arange(len(fitted.coefficients) if effects[0] else 0),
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
