"""How the policy, the critic and the logged probabilities moved over the trial."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from jitai_dash.core.arrays import Floats, Ints, run_bounds
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.learner import NO_LIMITS, Limits
from jitai_dash.core.log import Log
from jitai_dash.core.results import Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.snapshot import LoggedParameters
from jitai_dash.learner.curves import sample_places
from jitai_dash.learner.refit import Refit, parameter_names

MOST_LEARNERS = 200
"""Beyond this, a history's bands come from a sample of the learners."""
TAKEN = "the action taken"
_POINTS = 4000
_EFFORT = 20_000_000
_PERCENTILES = [0, 0.1, 0.5, 0.9, 1]


@dataclass(frozen=True)
class Step:
    """The median over learners, between the 10th and 90th percentiles."""

    parameter: str
    action: str | None
    term: str
    at: float
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class History(Result):
    label: str
    units: str
    actions: Names
    axis: Literal["decisions learned from", "decision", "time", "update"]
    learners: int
    drawn: int
    """How many of the learners the percentiles rest on."""
    retrospective: bool
    """It uses the final scale throughout, which was not known at the time."""
    steps: tuple[Step, ...]

    def rows(self) -> list[Row]:
        return [asdict(step) for step in self.steps]


def policy_history(refit: Refit) -> History:
    """Exact at each checkpoint. A learner that has run out of rows keeps its last values."""
    refit.training.require_rows()
    training = refit.training.in_study_order()
    model, learned = training.model, np.flatnonzero(training.sizes)
    drawn = learned[sample_places(len(learned), MOST_LEARNERS)]
    sizes = training.sizes[drawn]
    count = min(_EFFORT // sizes.sum(), 5000 // len(drawn), _POINTS // len(model.mu_terms), 200)
    marks = np.unique(np.ceil(sizes.max() * np.linspace(0, 1, max(count, 20) + 1)[1:] ** 1.5))
    starts = np.repeat(training.bounds[drawn], len(marks))
    stops = starts + np.minimum(marks, sizes[:, None]).ravel().astype(np.int64)
    fitted = refit.learner.fit(training, (starts, stops)).parameters
    steps = []
    for parameter, values, names in (
        ("theta", fitted["theta"], parameter_names(model.actions[1:], model.theta_terms)),
        ("mu", fitted["mu"], parameter_names(model.actions, model.mu_terms)),
    ):
        spread = np.quantile(values.reshape(len(drawn), len(marks), -1), [0.5, 0.1, 0.9], axis=0)
        for name, path in zip(names, spread.T.tolist(), strict=True):
            steps += [
                Step(parameter, *name, at, *heights)
                for at, heights in zip(marks.tolist(), path, strict=True)
            ]
    return History(
        label=refit.label,
        units=refit.units,
        actions=model.actions,
        axis="decisions learned from",
        learners=len(learned),
        drawn=len(drawn),
        retrospective=refit.settings.scale == "standard",
        steps=tuple(steps),
    )


def logged_history(
    parameters: LoggedParameters, actions: Names, participant: str | None
) -> History:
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
        for place, _, low, middle, high, _ in _binned(at[known], values[known], bins):
            steps.append(Step("theta", None, name, place, middle, low, high))
    if not steps:
        raise NotEstimable("too_few_rows", "The trial has logged no parameters here yet.")
    return History(
        label="Deployed policy",
        units="as logged",
        actions=actions,
        axis=axis,
        learners=learners,
        drawn=learners,
        retrospective=False,
        steps=tuple(steps),
    )


def _update_axis(
    parameters: LoggedParameters, size: int
) -> tuple[Literal["decision", "time", "update"], Floats]:
    if parameters.decision is not None:
        return "decision", parameters.decision
    if parameters.time is not None:
        return "time", parameters.time
    codes = np.zeros(size) if parameters.participant is None else parameters.participant.codes
    order = np.argsort(codes, kind="stable")
    bounds, update = run_bounds(codes[order]), np.empty(size)
    update[order] = np.arange(size) - np.repeat(bounds[:-1], np.diff(bounds)) + 1
    return "update", update


@dataclass(frozen=True)
class Spread:
    """The logged probabilities at one decision number, or in a short run of them."""

    action: str
    decision: float
    least: float
    low: float
    median: float
    high: float
    most: float


@dataclass(frozen=True)
class Propensities(Result):
    participants: int
    actions: Names
    limits: Limits
    spreads: tuple[Spread, ...]

    def rows(self) -> list[Row]:
        return [asdict(spread) for spread in self.spreads]


def propensities(log: Log, participant: str | None = None) -> Propensities:
    """What the trial logged on available rows, whether or not an analysis can use them."""
    if not log.has_probabilities:
        raise NotEstimable("no_probabilities", "This log does not say what chance each action had.")
    own = slice(0, len(log)) if participant is None else log.rows_of(participant)
    rows: Ints = np.flatnonzero(log.available[own]) + own.start
    actions, logged = log.spec.design.actions, log.logged_probability
    series = dict(zip(actions[1:], log.probabilities.T[1:], strict=True))
    if len(actions) > 2 and logged is not None and logged.ndim == 1:
        series = {TAKEN: logged}
    participants = len(run_bounds(log.participant.codes[rows])) - 1
    bins = (1500 if participants == 1 else 150) // len(series)
    spreads = []
    for action, chance in series.items():
        known = rows[~np.isnan(chance[rows])]
        spreads += [
            Spread(action, *row) for row in _binned(log.decision[known], chance[known], bins)
        ]
    if not spreads:
        raise NotEstimable("too_few_rows", "No available decision has a logged probability yet.")
    return Propensities(participants, actions, log.spec.design.limits or NO_LIMITS, tuple(spreads))


def _binned(at: Floats | Ints, values: Floats, bins: int) -> list[list[float]]:
    """For each bin along `at`: its mean there, then the values' percentiles from 0 to 100."""
    if len(values) == 0:
        return []
    width = np.ptp(at) / bins or 1
    if (at == np.floor(at)).all():
        width = np.ceil(width)
    group = ((at - at.min()) / width).astype(np.int16)
    order = np.argsort(group, kind="stable")
    bounds, ordered = run_bounds(group[order]), values[order]
    for start, stop in zip(bounds.tolist(), bounds[1:].tolist(), strict=False):
        ordered[start:stop].sort()
    counts = np.diff(bounds)
    places = bounds[:-1, None] + np.outer(counts - 1, _PERCENTILES)
    below = places.astype(np.int64)
    above = ordered[np.ceil(places).astype(np.int64)]
    heights = ordered[below] + (places - below) * (above - ordered[below])
    centres = np.bincount(group, at)[group[order[bounds[:-1]]]] / counts
    table: list[list[float]] = np.column_stack([centres, heights]).tolist()
    return table
