"""Estimates how much better a policy would have done than the one that ran.

Each learner's rows are cut into five consecutive blocks. Each of the last four is scored, doubly
robustly, with a critic of the blocks before it. The policy is either that of those blocks, or at
each decision the one that the learner's schedule of updates would have given it.
"""

from dataclasses import asdict, dataclass
from typing import Literal, TypeAlias, get_args
from weakref import WeakKeyDictionary

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.features import feature_values
from jitai_dash.core.labels import column_title
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Result, Row, check_level
from jitai_dash.core.text import counted
from jitai_dash.core.work import run_all
from jitai_dash.inference.design import Regressors
from jitai_dash.inference.equations import Equations
from jitai_dash.inference.intervals import summarise
from jitai_dash.inference.sandwich import clustering, influence
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.replay import Course, complete
from jitai_dash.learner.settings import current_on_same_rows
from jitai_dash.learner.training import Training, select

Rival: TypeAlias = Literal["log", "current"]

BLOCKS = 5
FEWEST_ROWS = 30


@dataclass(frozen=True)
class Gain(Result):
    """The change in the mean outcome, in its own units. For a cost, negative is better."""

    estimate: float
    std_error: float
    lower: float
    upper: float
    df: int | None
    p_value: float | None
    level: float
    rows_scored: int
    effective_sample_size: float
    compared_with: Literal["logged probabilities", "logged outcomes", "current settings"]
    """The outcomes, where the log lacks the probabilities of the actions that were not taken."""
    outcome: str
    better: str
    label: str = ""
    """What the study calls the outcome."""
    scoring: Literal["blocks", "decisions"] = "blocks"
    """Whether the policy stood still for each block, or was updated on schedule."""

    def rows(self) -> list[Row]:
        return [asdict(self)]


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to be scored, and what was learned before them."""

    earlier: Training
    scored: Ints
    """Rows of the log, with each learner's together."""
    bounds: Ints
    g: Floats
    worth: Floats
    """Actions by rows: a doubly robust guess at each action's outcome, less the logged policy's."""

    def chances(self, settings: LearnerSettings) -> Floats:
        fit = LEARNERS[settings.kind](settings).fit(self.earlier)
        return fit.probabilities(self.g, self.bounds, settings.limits)


_FOLDS: WeakKeyDictionary[Training, list[Fold]] = WeakKeyDictionary()
"""Refits that differ only in the penalty or the limits share their rows, and so their folds."""
_CURRENT: WeakKeyDictionary[Training, Floats] = WeakKeyDictionary()
"""They also share what the study file's learner would have done in the scored rows."""


def estimate_gain(refit: Refit, level: float, against: Rival = "log") -> Gain:
    """The gain over the logged policy, or over the study file's learner on the same rows."""
    check_level(level)
    if against not in get_args(Rival):
        raise SpecError(f'A gain is against "log" or "current", not "{against}".')
    settings = refit.settings
    made = _FOLDS.get(refit.training) or _FOLDS.setdefault(
        refit.training, folds(refit.training, settings)
    )
    log, scored = made[0].earlier.log, np.concatenate([block.scored for block in made])
    whole, current = refit.log, current_on_same_rows(refit.log.spec, settings)
    if against == "current" and current.without("deployed") == settings.without("deployed"):
        raise _no_difference(against)
    # Blocks cannot tell schedules apart, and both learners must be scored alike to be compared.
    stepwise = against == "current" or any(
        own.scheduled or LEARNERS[own.kind](own).quick for own in (settings, current)
    )
    if stepwise:
        chances = followed(refit.training, settings, scored)
    else:
        chances = np.vstack(run_all(lambda block: block.chances(settings), made))
    worth = np.hstack([block.worth for block in made]).T
    rival, shift = log.probabilities[scored], chances
    if against == "current":
        if refit.training not in _CURRENT:
            _CURRENT[refit.training] = followed(select(whole, current), current, scored)
        rival = _CURRENT[refit.training]
        both = ~np.isnan(rival[:, 0])
        _require_enough(int(both.sum()))
        scored, worth, chances, rival = scored[both], worth[both], chances[both], rival[both]
        shift = chances - rival
    values = np.einsum("ik,ik->i", shift, worth)
    taken = np.take_along_axis(chances, log.action[scored, None], axis=1)[:, 0]
    weights = taken / log.probability[scored]
    same = np.abs(chances - rival).max() <= log.spec.monitoring.probability_tolerance
    error, df = _standard_error(values, log.participant.codes[scored])
    if same or not error > 1e-12 * np.abs(log.outcome[scored]).max():
        raise _no_difference(against)
    (found,) = summarise([("", "gain")], "difference", values.mean(), error, df, level)
    logged: Literal["logged outcomes", "logged probabilities"] = (
        "logged outcomes" if np.isnan(rival[0]).any() else "logged probabilities"
    )
    return Gain(
        **{key: at for key, at in vars(found).items() if key in Gain.__annotations__},
        level=level,
        rows_scored=len(scored),
        effective_sample_size=float(weights.sum() ** 2 / (weights @ weights)),
        compared_with="current settings" if against == "current" else logged,
        outcome=log.spec.columns.outcome_name,
        better=log.spec.design.better,
        label=column_title(whole.spec, log.spec.columns.outcome_name),
        scoring="decisions" if stepwise else "blocks",
    )


def _no_difference(against: Rival) -> NotEstimable:
    return NotEstimable(
        "no_difference",
        "There is no gain to estimate: this policy would have done just what the "
        f"{'logged' if against == 'log' else 'current'} one did, or the outcome never varies.",
    )


def followed(training: Training, settings: LearnerSettings, scored: Ints) -> Floats:
    """What a learner would have done in some rows of the log; NaN where it lacks a feature.

    A standardised scale comes from the rows that are not scored.
    """
    log, model = training.log, training.model
    wanted = np.zeros(len(log), dtype=bool)
    wanted[scored] = True
    if settings.scale == "standard" and len(first := training.rows[~wanted[training.rows]]):
        values = feature_values(log, settings.features, first)
        model = model.standardised(values, log.outcome[first])
        training = Training.of(log, settings, model, training.rows)
    wanted &= complete(log, settings.policy_features)
    course = Course.of(training, settings, np.flatnonzero(wanted))
    chances = np.full((len(log), len(model.actions)), np.nan)
    spans = course.starts, course.stops
    chances[course.decisions] = course.learner.follow(course.training, spans, course.g)
    return chances[scored]


def _require_enough(count: int) -> None:
    if count < FEWEST_ROWS:
        raise NotEstimable(
            "too_few_rows",
            f"Only {counted(count, 'decision')} could be scored by a policy that has not seen "
            f"them, and the gain needs {FEWEST_ROWS}. Wait for more data, or choose more people.",
        )


def folds(training: Training, settings: LearnerSettings) -> list[Fold]:
    """The four scored blocks, which serve any learner that has these features and rows."""
    training = training.with_probabilities(settings)
    sizes = training.sizes[:, None]
    # As in np.array_split, the first blocks take the odd rows.
    lengths = sizes // BLOCKS + (np.arange(BLOCKS) < sizes % BLOCKS)
    _require_enough(int(lengths[:, 1:].sum()))
    number = np.repeat(np.tile(np.arange(BLOCKS), len(sizes)), lengths.ravel())
    if settings.pooling == "study":
        number[training.log.study_places(training.rows)] = number.copy()
    return run_all(
        lambda block: _fold(training, settings, number < block, number == block), range(1, BLOCKS)
    )


def _fold(training: Training, settings: LearnerSettings, before: Bools, now: Bools) -> Fold:
    log, model, seen = training.log, training.model, training.rows[before]
    if settings.scale == "standard":
        model = model.standardised(feature_values(log, settings.features, seen), log.outcome[seen])
    earlier, later = (Training.of(log, settings, model, at) for at in (seen, training.rows[now]))
    worth = np.empty((len(model.actions), len(later.rows)))
    mu = earlier.mu.copy()
    mu[:, 1:] += mu[:, :1]
    for action, row in enumerate(worth):
        np.einsum("ji,ji->i", np.repeat(mu[:, action].T, later.sizes, axis=1), later.x, out=row)
    worth *= model.outcome.sd
    worth += model.outcome.centre
    outcome, taken = log.outcome[later.rows], (later.action, np.arange(len(later.rows)))
    worth[taken] += (outcome - worth[taken]) * later.weight
    worth -= (later.logged * worth).sum(axis=0) if later.mostly_known else outcome
    return Fold(earlier, later.rows, later.bounds, later.g, worth)


def _standard_error(values: Floats, participant: Ints) -> tuple[float, int | None]:
    """The mean's standard error and degrees of freedom, as a regression on the intercept."""
    order, size = np.argsort(participant, kind="stable"), len(values)
    bounds, mean, ones = run_bounds(participant[order]), values.mean(keepdims=True), np.ones(size)
    rule = clustering(len(bounds) - 1, 1)
    solved = Equations(mean, ones, values[order] - mean, None, size * np.eye(1), np.zeros(1))
    spread = influence(Regressors(ones[None], np.eye(1), 0), solved, bounds, rule)
    return float(np.linalg.norm(spread)), rule.df
