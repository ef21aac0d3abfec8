"""How the policy and the critic moved over the trial."""

from dataclasses import asdict, dataclass, field
from typing import Literal, TypeAlias, get_args

import numpy as np

from jitai_dash.core.arrays import Floats, run_bounds
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.snapshot import LoggedParameters
from jitai_dash.core.spec import Spec
from jitai_dash.learner.curves import MOST_LEARNERS, sample_places
from jitai_dash.learner.model import ParameterName, parameter_names
from jitai_dash.learner.policies import over_learners
from jitai_dash.learner.propensities import binned
from jitai_dash.learner.refit import Refit

HistoryAxis: TypeAlias = Literal["learned", "decision", "time", "update"]

_POINTS = 4000
_EFFORT = 20_000_000
CREDIBLE = 1.959964
"""A 95% credible interval reaches this many SDs."""


@dataclass(frozen=True)
class Checkpoint:
    """The median over learners, between the 10th and 90th percentiles or a credible interval."""

    parameter: ParameterName
    action: str | None
    term: str
    at: float
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class PolicyHistory(Result):
    """The parameters over the course of the trial."""

    settings: LearnerSettings | None
    """None for the parameters that the trial itself logged."""
    actions: Names
    axis: HistoryAxis
    learners: int
    drawn: int
    """How many of the learners the percentiles rest on."""
    steps: tuple[Checkpoint, ...]
    spec: Spec = field(metadata=INTERNAL)
    credible: bool = False
    """Each step is one learner's posterior mean, within its 95% credible interval."""

    def rows(self) -> list[Row]:
        return [asdict(step) for step in self.steps]


def policy_history(refit: Refit) -> PolicyHistory:
    """Refits at growing sizes. A learner that has run out of rows keeps its last values."""
    refit.training.require_rows()
    training = refit.training.in_study_order()
    model, learned = training.model, np.flatnonzero(training.sizes)
    drawn = learned[sample_places(len(learned), MOST_LEARNERS)]
    sizes = training.sizes[drawn]
    terms = max(len(model.mu_terms), len(model.theta_terms))
    count = min(_EFFORT // sizes.sum(), 5000 // len(drawn), _POINTS // terms, 200)
    marks = np.unique(np.ceil(sizes.max() * np.linspace(0, 1, max(count, 20) + 1)[1:] ** 1.5))
    starts = np.repeat(training.bounds[drawn], len(marks))
    stops = starts + np.minimum(marks, sizes[:, None]).ravel().astype(np.int64)
    fitted, steps = refit.learner.fit(training, (starts, stops)).parameters, []
    credible = "sd" in fitted and len(drawn) == 1
    for parameter in filter(fitted.__contains__, get_args(ParameterName)):
        names = parameter_names(parameter, model.actions, getattr(model, f"{parameter}_terms"))
        spread = over_learners(fitted[parameter].reshape(len(drawn), len(marks), -1))
        if credible:
            spread[1:] += np.multiply.outer(
                [-CREDIBLE, CREDIBLE], fitted["sd"].reshape(len(marks), -1)
            )
        for name, path in zip(names, spread.T.tolist(), strict=True):
            heights = zip(marks.tolist(), path, strict=True)
            steps += [Checkpoint(parameter, *name, at, *height) for at, height in heights]
    sampled = len(learned), len(drawn)
    return PolicyHistory(
        refit.settings, model.actions, "learned", *sampled, tuple(steps), refit.log.spec, credible
    )


def logged_history(
    parameters: LoggedParameters, spec: Spec, participant: str | None
) -> PolicyHistory:
    """The parameters that the trial's own learner logged, under their own names."""
    size = len(next(iter(parameters.values.values()), ()))
    keep, learners, who = np.ones(size, dtype=bool), 1, parameters.participant
    if who is not None and participant is not None:
        keep = who.recoded([participant]).codes == 0
    elif who is not None:
        learners = max(len(who.present()), 1)
    axis, at = _update_axis(parameters, size)
    steps = []
    for name, values in parameters.values.items():
        known = keep & ~np.isnan(values) & ~np.isnan(at)
        bins = min(_POINTS // len(parameters.values), 300)
        for place, _, low, middle, high, _ in binned(at[known], values[known], bins):
            steps.append(Checkpoint("theta", None, name, place, middle, low, high))
    if not steps:
        raise NotEstimable("too_few_rows", "The trial has logged no parameters here yet.")
    return PolicyHistory(None, spec.design.actions, axis, learners, learners, tuple(steps), spec)


def _update_axis(parameters: LoggedParameters, size: int) -> tuple[HistoryAxis, Floats]:
    if parameters.decision is not None:
        return "decision", parameters.decision
    if parameters.time is not None:
        return "time", parameters.time
    codes = np.zeros(size) if parameters.participant is None else parameters.participant.codes
    order = np.argsort(codes, kind="stable")
    bounds, update = run_bounds(codes[order]), np.empty(size)
    update[order] = np.arange(size) - np.repeat(bounds[:-1], np.diff(bounds)) + 1
    return "update", update
