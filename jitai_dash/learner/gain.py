"""Estimates how much better a policy would have done than the one that ran.

Each learner's rows are cut into five consecutive blocks. Each of the last four is scored, doubly
robustly, with the policy, critic and scale of the blocks before it.
"""

from dataclasses import asdict, dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.features import feature_values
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
from jitai_dash.learner.training import Training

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
    compared_with: Literal["logged probabilities", "logged outcomes"]
    """The outcomes, where the log lacks the probabilities of the actions that were not taken."""
    outcome: str
    better: str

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
        return (
            LEARNERS[settings.kind](settings)
            .fit(self.earlier)
            .probabilities(self.g, self.bounds, settings.limits)
        )


_FOLDS: WeakKeyDictionary[Training, list[Fold]] = WeakKeyDictionary()
"""Refits that differ only in the penalty or the limits share their rows, and so their folds."""


def estimate_gain(refit: Refit, level: float) -> Gain:
    check_level(level)
    settings = refit.settings
    made = _FOLDS.get(refit.training) or _FOLDS.setdefault(
        refit.training, folds(refit.training, settings)
    )
    log, scored = made[0].earlier.log, np.concatenate([block.scored for block in made])

    def score(block: Fold) -> tuple[Floats, Floats]:
        chances = block.chances(settings)
        taken = np.take_along_axis(chances, log.action[block.scored, None], axis=1)[:, 0]
        return np.einsum("ik,ki->i", chances, block.worth), taken / log.probability[block.scored]

    values, weights = map(np.concatenate, zip(*run_all(score, made), strict=True))
    error, df = _standard_error(values, log.participant.codes[scored])
    if not error > 1e-12 * np.abs(log.outcome[scored]).max():
        raise NotEstimable(
            "no_difference",
            "There is no gain to estimate: this policy would have done just what the logged one "
            "did, or the outcome never varies.",
        )
    found = summarise("", "gain", "difference", values.mean(), error, df, level)
    known = not np.isnan(log.probabilities[scored[0]]).any()
    return Gain(
        estimate=found.estimate,
        std_error=error,
        lower=found.lower,
        upper=found.upper,
        df=df,
        p_value=found.p_value,
        level=level,
        rows_scored=len(scored),
        effective_sample_size=float(weights.sum() ** 2 / (weights @ weights)),
        compared_with="logged probabilities" if known else "logged outcomes",
        outcome=log.spec.columns.outcome_name,
        better=log.spec.design.better,
    )


def folds(training: Training, settings: LearnerSettings) -> list[Fold]:
    """The four scored blocks, which serve any learner that has these features and rows."""
    training = training.with_probabilities(settings)
    sizes = training.sizes[:, None]
    # As in np.array_split, the first blocks take the odd rows.
    lengths = sizes // BLOCKS + (np.arange(BLOCKS) < sizes % BLOCKS)
    if (count := int(lengths[:, 1:].sum())) < FEWEST_ROWS:
        raise NotEstimable(
            "too_few_rows",
            f"Only {counted(count, 'decision')} could be scored by a policy that has not seen "
            f"them, and the gain needs {FEWEST_ROWS}. Wait for more data, or choose more people.",
        )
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
    worth = worth * model.outcome.sd + model.outcome.centre
    outcome, taken = log.outcome[later.rows], (later.action, np.arange(len(later.rows)))
    worth[taken] += (outcome - worth[taken]) / log.probability[later.rows]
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
