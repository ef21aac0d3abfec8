"""Tests whether a policy is more than noise, against reruns of the trial under a null."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable, SpecError, suggest
from jitai_dash.core.features import FeatureMap
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.core.work import Progress, run_all
from jitai_dash.learner.null_model import NullModel, RerunMethod
from jitai_dash.learner.protocol import Fit, Lean
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.training import Training

Question: TypeAlias = Literal["learning", "personalisation"]

RESAMPLES = 299
_FEWEST_AND_MOST = (19, 9999)


@dataclass(frozen=True)
class NullTest(Result):
    """A statistic of the policy, and its values in reruns with nothing to find."""

    question: Question
    feature: str | None
    """The one column whose part in the personalisation is tested; None for all of them."""
    observed: float
    p_value: float
    method: RerunMethod
    seed: int
    resampled: tuple[float, ...]
    spec: Spec = field(metadata=INTERNAL)
    measure: Lean = "probability"
    """What the statistic is of. An advantage is on the scale of the learner's reward."""

    def rows(self) -> list[Row]:
        row = self.to_dict()
        return [{**{k: row[k] for k in row if k != "resampled"}, "resamples": len(self.resampled)}]


def null_test(
    refit: Refit,
    question: Question,
    feature: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    progress: Progress | None = None,
) -> NullTest:
    refit.training.require_rows()
    if not _FEWEST_AND_MOST[0] <= resamples <= _FEWEST_AND_MOST[1]:
        raise SpecError("Choose from {} to {:,} resamples.".format(*_FEWEST_AND_MOST))
    varying = refit.training.model.advantage
    if question not in get_args(Question):
        raise SpecError(f'Ask about "learning" or "personalisation", not "{question}".')
    learning = question == "learning"
    null = NullModel.of(refit, np.arange(0) if learning else _terms_without(varying, feature))
    g, bounds = null.training.g, null.training.bounds
    blind = None if learning else _blinded(null.training, feature)

    def statistic(fit: Fit) -> float:
        leanings = fit.leanings(g, bounds)
        if feature and blind is not None:
            leanings -= fit.leanings(blind, bounds)
        return _summary(leanings, np.unique(bounds), learning)

    def once(number: int) -> float:
        return statistic(null.fit(np.random.default_rng([seed, number])))

    own = null.fit()
    observed = statistic(own)
    resampled = tuple(run_all(once, range(resamples), progress))
    as_large = sum(value >= observed * (1 - 1e-9) - 1e-12 for value in resampled)
    p_value, spec = (1 + as_large) / (1 + resamples), refit.log.spec
    return NullTest(
        question, feature, observed, p_value, null.method, seed, resampled, spec, own.measure
    )


def _terms_without(features: FeatureMap, column: str | None) -> Ints:
    """The terms that a column has no part in. Without a column, only the intercept."""
    if column is None:
        return np.zeros(1, dtype=np.int64)
    own = [name for name in features.columns if fold(name) == fold(column)]
    parts = {part for name in own for part in features.parts(name)}
    return np.flatnonzero([True, *map(parts.isdisjoint, features.term_parts)])


def _blinded(training: Training, column: str | None) -> Floats:
    """The policy's terms, with those that a column has a part in held at their means."""
    features = training.model.policy
    if len(features.terms) == 1:
        raise NotEstimable(
            "no_features", "This policy has no features, so it cannot personalise. Add one first."
        )
    tested = np.setdiff1d(np.arange(len(features.terms)), _terms_without(features, column))
    if len(tested) == 0:
        hint = suggest(column or "", features.columns)
        raise SpecError(f'The policy does not depend on "{column}". {hint}')
    g = training.g.copy()
    g[tested] = g[tested].mean(axis=1, keepdims=True)
    return g


def _summary(leanings: Floats, bounds: Ints, learning: bool) -> float:
    """Each learner's mean distance from indifference, or its SD across contexts.

    Learners are combined by the root mean square. Adapting keeps a martingale's mean square but not
    its mean size, and over many learners that small bias would add up to a false alarm.
    """
    sizes = np.diff(bounds)

    def means(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, bounds[:-1]) / sizes[:, None])

    if learning:
        each = means(np.abs(leanings)).sum(axis=1) / 2
    else:
        each = np.sqrt(means((leanings - np.repeat(means(leanings), sizes, axis=0)) ** 2)).mean(
            axis=1
        )
    return float(np.sqrt(np.average(each**2, weights=sizes)))
