"""The effects of a study's actions under one analysis, with what a reader must know of it."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from jitai_dash.core.account import Account
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable, SpecError, suggest
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.log import Log
from jitai_dash.core.results import INTERNAL, Estimate, Result, Row, check_level, plain
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.core.spec import Spec
from jitai_dash.inference.anytime import Sequence, confidence_sequence
from jitai_dash.inference.estimators import WEIGHTS, Fit, Regression, default_method, fit
from jitai_dash.inference.intervals import ellipse
from jitai_dash.inference.sample import Sample, draw, usable_rows
from jitai_dash.inference.sandwich import Cluster
from jitai_dash.inference.wording import caveats

Method: TypeAlias = Literal[Regression, "anytime"]
METHODS: tuple[Method, ...] = get_args(Method)


@dataclass(frozen=True)
class Settings:
    """One analysis of a log's outcome."""

    moderators: Names
    controls: Names
    method: Method
    level: float = 0.95
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.method not in METHODS:
            raise SpecError(f'"{self.method}" is not a method. {suggest(self.method, METHODS)}')
        if self.cluster not in (None, *get_args(Cluster)):
            raise SpecError(f'cluster must be "participant" or "row", not "{self.cluster}".')

    @classmethod
    def primary(cls, spec: Spec) -> "Settings":
        method = default_method(spec.design.outcome_type)
        return cls(spec.effects.moderators, spec.effects.controls, method)

    @property
    def features(self) -> Names:
        return self.moderators + self.controls

    @property
    def averaged(self) -> "Settings":
        """For the average effect: the moderators stay on as controls."""
        return replace(self, moderators=(), controls=self.features)

    @property
    def regression(self) -> Regression:
        if self.method == "anytime":
            raise SpecError(
                "The anytime interval gives only the average effect. Choose another method."
            )
        return self.method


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
    participants: int
    rows_logged: int
    rows_used: int
    excluded: dict[str, int]
    estimates: tuple[Estimate, ...]
    tests: tuple[JointTest, ...]
    weights: Weights
    notes: tuple[str, ...]
    fit: Fit | None = field(metadata=INTERNAL, repr=False)

    def rows(self) -> list[Row]:
        return [plain(estimate) for estimate in self.estimates]

    def region(self, first: int, second: int) -> Floats:
        """The edge of the joint region for two coefficients, as rows of (first, second)."""
        pair = np.array([first, second])
        if self.fit is None or first == second:
            raise NotEstimable("no_region", "A joint region needs two different coefficients.")
        limit = self.fit.reference(pair).limit(self.level)
        return ellipse(self.fit.coefficients[pair], self.fit.root_of(pair), limit)


def sample_of(log: Log, settings: Settings) -> tuple[Sample, Account]:
    rows = usable_rows(log, settings.features)
    return draw(log, rows.used, settings.moderators, settings.controls), rows


def estimate_effects(log: Log, settings: Settings, *, primary: bool = False) -> Effects:
    sample, rows = sample_of(log, settings)
    if settings.method == "anytime":
        fitted, weight = None, WEIGHTS["wcls"](sample)
        sequence, _ = running_effect(log, sample, rows.used, settings.level, looks=1)
        estimates = latest(sequence, sample.actions)
    else:
        fitted = fit(sample, settings.method, settings.cluster)
        weight = WEIGHTS[settings.method](sample)
        estimates = fitted.estimates(settings.level)
    cluster = fitted.clustering.by if fitted else "row"
    participants = fitted.participants if fitted else len(sample.bounds) - 1
    total = weight.sum()
    return Effects(
        method=settings.method,
        level=settings.level,
        primary=primary,
        outcome=log.spec.columns.outcome_name,
        outcome_type=sample.outcome_type,
        reference=sample.actions[0],
        moderators=settings.moderators,
        controls=settings.controls,
        cluster=cluster,
        participants=participants,
        rows_logged=rows.rows,
        rows_used=len(sample),
        excluded=dict(rows.excluded),
        estimates=estimates,
        tests=joint_tests(fitted) if fitted else (),
        weights=Weights(
            float(weight.max() * len(weight) / total), float(total**2 / (weight @ weight))
        ),
        notes=caveats(log, settings.method, cluster, participants),
        fit=fitted,
    )


def joint_tests(fitted: Fit) -> tuple[JointTest, ...]:
    effects = fitted.effects
    targets: dict[Literal["all", "effect", "moderation"], Ints] = {
        "all": np.arange(len(fitted.coefficients)),
        "effect": effects,
        "moderation": effects.reshape(-1, fitted.moderators)[:, 1:].ravel(),
    }
    tests = []
    for target, which in targets.items():
        reference = fitted.reference(which)
        if len(which) and reference.exists and fitted.spans(which):
            statistic = fitted.wald(which)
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


def latest(sequence: Sequence, actions: Names) -> tuple[Estimate, ...]:
    last = zip(sequence.estimate[:, -1].tolist(), sequence.half_width[:, -1].tolist(), strict=True)
    return tuple(
        Estimate(action, INTERCEPT, "difference", mean, None, mean - half, mean + half, None, None)
        for action, (mean, half) in zip(actions[1:], last, strict=True)
    )
