"""The regression estimators: a model, a weight for each row, and the sandwich."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.results import EffectScale, Estimate
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.inference.design import Design, design
from jitai_dash.inference.equations import Equations, Model, solve
from jitai_dash.inference.intervals import Reference, summarise
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import Cluster, Clustering, clustering, influence

Regression: TypeAlias = Literal["wcls", "emee", "adaptive", "unweighted"]

WEIGHTS: dict[Regression, Callable[[Sample], Floats]] = {
    "wcls": lambda sample: (1 / len(sample.actions)) / sample.probability,
    "emee": lambda sample: (1 / len(sample.actions)) / sample.probability,
    "adaptive": lambda sample: 1 / np.sqrt(sample.probability),
    "unweighted": lambda sample: np.ones(len(sample)),
}
_OWN_MODELS: dict[Regression, Model] = {"wcls": "linear", "emee": "emee"}
OUTCOME_MODELS: dict[OutcomeType, Model] = {
    "continuous": "linear",
    "binary": "logistic",
    "count": "poisson",
}
_SCALES: dict[Model, EffectScale] = {
    "linear": "difference",
    "logistic": "log_odds_ratio",
    "poisson": "log_ratio",
    "emee": "log_ratio",
}


def default_method(outcome_type: OutcomeType) -> Regression:
    """The estimators that stay right when the model for the outcome is wrong."""
    return "wcls" if outcome_type == "continuous" else "emee"


@dataclass(frozen=True, eq=False)
class Fit:
    """Coefficients of the controls' terms, then of the effects by action and term."""

    coefficients: Floats
    root: Floats
    """The covariance is `root.T @ root`. Kept as a root, it survives features like Unix time."""
    method: Regression
    model: Model
    clustering: Clustering
    participants: int
    actions: Names
    terms: Names
    moderators: int

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    @property
    def scale(self) -> EffectScale:
        return _SCALES[self.model]

    @property
    def effects(self) -> Ints:
        """Where the effects are among the coefficients."""
        return np.arange(len(self.terms), len(self.coefficients))

    def effect_at(self, action: int, values: Floats, label: str, level: float) -> Estimate:
        """The effect of an action (1 is the first after the reference) at some moderator terms."""
        own = self.effects.reshape(-1, self.moderators)[action - 1]
        estimate = self.coefficients[own] @ values
        error = float(np.linalg.norm(self.root[:, own] @ values))
        df = self.clustering.df
        return summarise(self.actions[action], label, self.scale, estimate, error, df, level)

    def estimates(self, level: float) -> tuple[Estimate, ...]:
        return tuple(
            self.effect_at(action, unit, term, level)
            for action in range(1, len(self.actions))
            for unit, term in zip(np.eye(self.moderators), self.terms, strict=False)
        )

    def predictor(self, features: Floats, action: Ints) -> Floats:
        """The linear predictor of some rows."""
        effects = self.coefficients[self.effects].reshape(-1, self.moderators)
        effects = np.vstack([np.zeros(self.moderators), effects])
        if self.method == "wcls":
            effects -= effects.mean(axis=0)
        moderated = (features[:, : self.moderators] * effects[action]).sum(axis=1)
        return np.asarray(features @ self.coefficients[: len(self.terms)] + moderated)

    def root_of(self, which: Ints) -> Floats:
        """A square, triangular root of some coefficients' covariance."""
        return np.asarray(np.linalg.qr(self.root[:, which], mode="r"))

    def spans(self, which: Ints) -> bool:
        """Whether every combination of these coefficients has some variance."""
        root = self.root[:, which]
        size = np.linalg.norm(root, axis=0)
        return bool(size.all() and np.linalg.svd(root / size, compute_uv=False)[-1] > 1e-7)

    def wald(self, which: Ints, null: Floats | float = 0.0) -> float:
        """The squared distance of some coefficients from `null`, in units of their covariance."""
        distance = np.linalg.solve(self.root_of(which).T, self.coefficients[which] - null)
        return float(distance @ distance)

    def reference(self, which: Ints) -> Reference:
        return Reference(len(which), self.clustering.df)


def fit(
    sample: Sample, method: Regression, cluster: Cluster | None = None, made: Design | None = None
) -> Fit:
    """`made` is the sample's design, for a caller that fits several methods to one sample."""
    return fit_with_influence(sample, method, cluster, made, keep=False)[0]


def fit_with_influence(
    sample: Sample,
    method: Regression,
    cluster: Cluster | None = None,
    made: Design | None = None,
    *,
    keep: bool = True,
) -> tuple[Fit, Floats]:
    """The fit, and each cluster's influence on its effects, as effects by clusters."""
    made = made or design(sample)
    model = _OWN_MODELS.get(method) or OUTCOME_MODELS[sample.outcome_type]
    solved = solve(made, sample, model, WEIGHTS[method](sample))
    bounds = sample.bounds
    if method == "unweighted":
        rule = Clustering("row", corrected=False, df=None)
        spread = _textbook_root(solved)
    else:
        rule = clustering(len(bounds) - 1, len(made.x), method, cluster)
        spread = influence(made, solved, bounds, rule)
    sizes, vectors = np.linalg.eigh(spread @ spread.T)
    root = (vectors * np.sqrt(np.maximum(sizes, 0))).T
    _require_noise(root[:, made.controls :], solved)

    basis = _centred(made.basis, sample) if method == "wcls" else made.basis
    result = Fit(
        coefficients=basis @ solved.coefficients,
        root=root @ basis.T,
        method=method,
        model=model,
        clustering=rule,
        participants=len(bounds) - 1,
        actions=sample.actions,
        terms=sample.terms,
        moderators=sample.moderators,
    )
    return result, basis[made.controls :] @ (spread if keep else spread[:, :0])


def _textbook_root(solved: Equations) -> Floats:
    residual = solved.residual
    linear = solved.slope is None
    variance = residual @ residual / (len(residual) - len(solved.bread)) if linear else 1.0
    return np.asarray(np.sqrt(variance) * np.linalg.inv(np.linalg.cholesky(solved.bread)).T)


def _centred(basis: Floats, sample: Sample) -> Floats:
    """With centred actions, the controls' coefficients describe the average over the actions."""
    effects = basis[len(sample.terms) :].reshape(-1, sample.moderators, len(basis))
    centred = basis.copy()
    centred[: sample.moderators] += effects.sum(axis=0) / len(sample.actions)
    return centred


def _require_noise(effect_root: Floats, solved: Equations) -> None:
    errors = np.linalg.norm(effect_root, axis=0)
    if not np.all(errors > 1e-13 * np.abs(solved.coefficients).max()):
        raise NotEstimable(
            "perfect_fit",
            "The action and the features reproduce the outcome exactly, so there is no "
            "uncertainty to estimate. Check that no control is a copy of the outcome.",
        )
