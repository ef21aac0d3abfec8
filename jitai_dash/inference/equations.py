"""Each estimator's equations, Σ w x (Y - m) = 0, and their solution."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.inference.design import Regressors, require_identified
from jitai_dash.inference.products import blocks, inner, inverse, moments, predict
from jitai_dash.inference.sample import Sample

Family: TypeAlias = Literal["linear", "logistic", "poisson", "emee"]

_ITERATIONS = 30
"""Under separation Newton's steps never shrink; this stops them before the means saturate."""
_HALVINGS = 30
_STACKED_ITERATIONS = 12
CONVERGED = 1e-7
"""A last step this short leaves an error of about its square."""
_ROUGHLY = 0.05
"""Near enough to start from, and to know that a solution exists."""
_LARGE = 50_000
_THINNING = 23


@dataclass(frozen=True, eq=False)
class Equations:
    """The equations at some coefficients, in the regressors' basis."""

    coefficients: Floats
    weight: Floats
    residual: Floats
    slope: Floats | None
    """The derivative of each mean in its linear predictor; None where that is 1."""
    bread: Floats
    """Minus the derivative of the equations in the coefficients."""
    score: Floats


@dataclass(frozen=True, eq=False)
class GLM:
    """A weighted regression. Rows of weight zero play no part, but get a residual.

    With a leading axis it is a stack of regressions. Then nothing is refused, and one that is not
    solved in a few steps has NaN for its coefficients.
    """

    x: Floats
    outcome: Floats
    family: Family
    weight: Floats
    controls: int = 0
    """For emee, where the effects start among the regressors."""
    penalty: Floats | None = None
    """The matrix of a ridge penalty."""
    tolerance: float = CONVERGED

    def solve(
        self, start: Floats | None = None, check: Callable[[Floats], None] | None = None
    ) -> Equations:
        """Solves the equations. `check` may refuse the regressors' weighted outer products."""
        if self.family == "linear":
            bread, total = self._moments(check)
            coefficients = np.matvec(inverse(bread), total)
            residual = predict(coefficients, self.x)
            np.subtract(self.outcome, residual, out=residual)
            return Equations(coefficients, self.weight, residual, None, bread, 0 * total)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            newton = self._newton if self.x.ndim == 2 else self._stacked_newton
            return newton(self._start(check) if start is None else start)

    def _moments(self, check: Callable[[Floats], None] | None) -> tuple[Floats, Floats]:
        """Σ w x xᵀ with the penalty, and Σ w x Y."""
        squares, total = moments(self.x, self.weight, self.outcome)
        if check:
            check(squares)
        return squares if self.penalty is None else squares + self.penalty, total

    def thinned(self, check: Callable[[Floats], None] | None) -> Equations | None:
        """The rough fit to some of a large sample's rows, if they have one. Then all have."""
        if self.outcome.shape[-1] > _LARGE:
            x, outcome, weight = (
                each[..., ::_THINNING].copy() for each in (self.x, self.outcome, self.weight)
            )
            with suppress(NotEstimable):
                some = replace(self, x=x, outcome=outcome, weight=weight, tolerance=_ROUGHLY)
                return some.solve(check=check)
        return None

    def _start(self, check: Callable[[Floats], None] | None) -> Floats:
        """The thinned fit, which halves the steps; else the mean."""
        if thinned := self.thinned(check):
            return thinned.coefficients
        if check:
            self._moments(check)
        mean = inner(self.outcome, self.weight) / self.weight.sum(axis=-1)
        start = np.zeros(self.x.shape[:-1])
        start[..., 0] = np.log(mean / (1 - mean) if self.family == "logistic" else mean)
        return start

    def _at(self, coefficients: Floats, spent: Equations | None = None) -> Equations:
        """Writes over the rows of `spent`: fresh memory costs as much as the arithmetic."""
        effects, emee = slice(self.controls, None), self.family == "emee"
        if spent and spent.slope is not None:
            residual, slope, weight = spent.residual, spent.slope, spent.weight
        else:
            residual, slope = np.empty_like(self.outcome), np.empty_like(self.outcome)
            weight = np.empty_like(self.outcome) if emee else self.weight
        bread = np.zeros((*coefficients.shape, coefficients.shape[-1]))
        bread += 0 if self.penalty is None else self.penalty
        score, across = -np.matvec(bread, coefficients), coefficients[..., None, :]
        for block in blocks(self.x):
            x, rows = self.x[..., block], (..., None, block)
            mean = mean_of(self.family, across @ x)
            np.subtract(self.outcome[rows], mean, out=residual[rows])
            np.multiply(mean, 1 - mean if self.family == "logistic" else 1, out=slope[rows])
            if emee:
                weight[rows] = self.weight[rows] * np.exp(
                    -across[..., effects] @ x[..., effects, :]
                )
            jacobian = x * (weight[rows] * slope[rows])
            if emee:  # Its weights depend on the effects too.
                jacobian[..., effects, :] = x[..., effects, :] * (weight[rows] * self.outcome[rows])
            bread += x @ jacobian.mT
            score += (x @ (weight[rows] * residual[rows]).mT)[..., 0]
        return Equations(coefficients, weight, residual, slope, bread, score)

    def _stacked_newton(self, coefficients: Floats) -> Equations:
        for _ in range(_STACKED_ITERATIONS):
            current = self._at(coefficients)
            step = np.matvec(inverse(current.bread), current.score)
            length = np.abs(step).max(axis=-1, keepdims=True)
            coefficients = coefficients + step / np.maximum(length, 1)
            if not (length >= self.tolerance).any():
                break
        return replace(
            current, coefficients=np.where(length < self.tolerance, coefficients, np.nan)
        )

    def _is_last(self, step: Floats) -> bool:
        """A loose tolerance must hold for every row too. Under separation a subgroup's predictor
        moves by 1 at each step, which for a rare subgroup is a short step of the coefficients.
        """
        if not CONVERGED <= (length := np.abs(step).max()) < self.tolerance:
            return bool(length < self.tolerance)
        return bool(np.abs(predict(step, self.x)).max() < 10 * self.tolerance)

    def _newton(self, start: Floats) -> Equations:
        current = self._at(start)
        for _ in range(_ITERATIONS):
            try:
                step = np.asarray(np.linalg.solve(current.bread, current.score))
            except np.linalg.LinAlgError:
                break
            if self._is_last(step):
                return replace(current, coefficients=current.coefficients + step)
            for _ in range(_HALVINGS):
                trial = self._at(current.coefficients + step, current)
                if trial.score @ trial.score < current.score @ current.score:
                    break
                step /= 2
            else:
                break
            current = trial
        raise NotEstimable(
            "separation",
            "The fit does not converge: some mix of the action and the features predicts the "
            "outcome perfectly, as when a subgroup has no events. Use fewer moderators and "
            "controls, merge rare levels, or wait for more data.",
        )


def solve(
    regressors: Regressors, sample: Sample, family: Family, weight: Floats, *, roughly: bool = False
) -> Equations:
    """Solves an estimator's equations over the observed outcomes, or refuses with the reason.

    `roughly` asks only for the refusals, and for coefficients to start from.
    """
    _require_variation(sample, family)
    if sample.rows_used < len(sample):
        weight = weight * sample.observed
    regression = GLM(
        regressors.x,
        sample.filled,
        family,
        weight,
        regressors.controls,
        tolerance=_ROUGHLY if roughly else CONVERGED,
    )
    check = partial(require_identified, sample=sample)
    if not roughly:
        return regression.solve(check=check)
    if (solved := regression.thinned(check)) is None or not _is_noisy(solved):
        solved = regression.solve(check=check)
    require_noise(_is_noisy(solved))
    return solved


def _is_noisy(solved: Equations) -> bool:
    noise = solved.residual * (solved.weight > 0)
    return exceeds_rounding(np.sqrt(inner(noise, noise) / len(noise)), solved)


def exceeds_rounding(noise: Floats, solved: Equations) -> bool:
    return bool(np.all(noise > 1e-13 * np.abs(solved.coefficients).max()))


def require_noise(noisy: bool) -> None:
    if not noisy:
        raise NotEstimable(
            "perfect_fit",
            "The action and the features reproduce the outcome exactly, so there is no "
            "uncertainty to estimate. Check that no control is a copy of the outcome.",
        )


def mean_of(family: Family, predictor: Floats) -> Floats:
    if family == "linear":
        return predictor
    return 1 / (1 + np.exp(-predictor)) if family == "logistic" else np.exp(predictor)


def _require_variation(sample: Sample, family: Family) -> None:
    lowest, highest = np.fmin.reduce(sample.outcome), np.fmax.reduce(sample.outcome)
    if family != "linear":
        if lowest < 0:
            raise NotEstimable(
                "negative_outcome",
                "A ratio of means needs outcomes of zero or more. Analyse the outcome as "
                "continuous, or list the code that stands for a missing value in the study file.",
            )
        events = sample.outcome > 0
        for code, action in enumerate(sample.actions):
            if not (events & (sample.action == code)).any():
                raise NotEstimable(
                    "no_events",
                    f'Every outcome after the action "{action}" is zero, so a ratio cannot be '
                    "estimated. Wait for more data, or analyse the outcome as continuous, for a "
                    "difference.",
                )
    if lowest == highest:
        raise NotEstimable(
            "constant_outcome",
            f"The outcome is {lowest:g} in every used row, so there is no effect to estimate. "
            "Check the outcome column, or wait for more data.",
        )
    starts = sample.bounds[:-1]
    if sample.rows_used >= 2 * len(starts) and not any(
        # The first participant usually settles it.
        (np.fmin.reduceat(part, at) < np.fmax.reduceat(part, at)).any()
        for part, at in ((sample.outcome[: sample.bounds[1]], starts[:1]), (sample.outcome, starts))
    ):
        raise NotEstimable(
            "not_proximal",
            "The outcome never changes within a participant, as if it were measured once a "
            "person, so it cannot show the effect of a single decision. Use an outcome that is "
            "measured after each decision, or list this one under [participants] distal_outcomes "
            'or set method to "dcee", for the effect on a distal outcome.',
        )
