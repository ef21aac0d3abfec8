"""A policy under other settings, beside the current one and what the trial logged."""

from dataclasses import asdict, dataclass, field, replace

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.days import study_days
from jitai_dash.core.learner import SELECTION, LearnerSettings
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.learner.refit import Policies, Refit
from jitai_dash.learner.training import Training, selected


@dataclass(frozen=True)
class Outline:
    """The probability of any treatment, over the logged contexts."""

    label: str
    mean: float
    low: float | None
    """The 5th percentile; None where only the actions are known."""
    high: float | None
    prompts_per_day: float | None
    """For one participant; None where the log has neither days nor decisions_per_day."""


@dataclass(frozen=True)
class Parameter:
    """One entry of θ: the median over learners, between the 10th and 90th percentiles."""

    action: str
    term: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Rerun(Result):
    revision: int
    settings: LearnerSettings
    units: str
    rows_used: int
    learners: int
    certified: int
    """How many of the learners' maxima are proven to be global."""
    theta: tuple[Parameter, ...]
    new: Outline
    current: Outline | None
    """The study file's learner, on all its rows; None where that cannot be fitted."""
    logged: Outline
    """On the new policy's rows."""
    policies: Policies = field(metadata=INTERNAL)

    def to_dict(self) -> Row:
        return {**super().to_dict(), "settings": self.settings.model_dump(mode="json")}

    def rows(self) -> list[Row]:
        return [asdict(one) for one in (self.new, self.current, self.logged) if one]


def rerun(
    refit: Refit, policies: Policies, new: Outline, current: Outline | None, revision: int
) -> Rerun:
    training, learned = refit.training, policies.learned
    untreated = training.logged[0]
    known = untreated[training.known] if training.mostly_known else None
    return Rerun(
        revision=revision,
        settings=refit.settings,
        units=refit.units,
        rows_used=policies.rows_used,
        learners=len(learned),
        certified=sum(policy.certified for policy in learned),
        theta=parameters(policies),
        new=replace(new, label="New policy"),
        current=current,
        logged=_outline("Logged", training, refit.settings, untreated, known),
        policies=policies,
    )


def parameters(policies: Policies, parameter: str = "theta") -> tuple[Parameter, ...]:
    spread = zip(policies.names(parameter), policies.spread(parameter).T.tolist(), strict=True)
    return tuple(Parameter(*name, middle, low, high) for name, (low, middle, high) in spread)


def outline(refit: Refit) -> Outline:
    untreated = refit.chances[:, 0]
    label = refit.label if refit.settings.deployed else "Current refit"
    return _outline(label, refit.training, refit.settings, untreated, untreated)


def _outline(
    label: str,
    training: Training,
    settings: LearnerSettings,
    untreated: Floats,
    known: Floats | None,
) -> Outline:
    training.require_rows()
    mean = 1 - float(untreated.mean())
    low, high = (None, None) if known is None else _middle_nine_tenths(1 - known)
    rows = LearnerSettings(**settings.model_dump(include=SELECTION))
    rate = _available_a_day(training.log, rows)
    return Outline(label, mean, low, high, rate and rate * mean)


def _middle_nine_tenths(values: Floats) -> tuple[float, float]:
    values.sort()  # Several times as fast as np.quantile's partition.
    tail = (len(values) - 1) // 20
    return float(values[tail]), float(values[-1 - tail])


@per_log
def _available_a_day(log: Log, settings: LearnerSettings) -> float | None:
    """Prompts go out at every available decision, also at those that no analysis can use."""
    keep = selected(log, settings) & ~log.excluded
    days = study_days(log)
    if days is None or np.isnan(days[keep]).all():
        planned = log.spec.design.decisions_per_day
        return planned and planned * float(log.available[keep].mean())
    keep &= ~np.isnan(days)
    changes = (np.diff(days[keep]) != 0) | (np.diff(log.participant.codes[keep]) != 0)
    return int(log.available[keep].sum()) / (1 + int(changes.sum()))
