"""Each estimator's equations, Σ w x (Y - m) = 0, and their solution."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.inference.design import Regressors, blocks, require_identified
from jitai_dash.inference.sample import Sample

Family: TypeAlias = Literal["linear", "logistic", "poisson", "emee"]

_ITERATIONS = 30
"""Under separation Newton's steps never shrink; this stops them before the means saturate."""
_HALVINGS = 30
_CONVERGED = 1e-7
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
    """A weighted regression. Rows of weight zero play no part, but get a residual."""

    x: Floats
    outcome: Floats
    family: Family
    weight: Floats
    controls: int = 0
    """For emee, where the effects start among the regressors."""
    penalty: Floats | None = None
    """The matrix of a ridge penalty."""
    tolerance: float = _CONVERGED

    def solve(
        self, start: Floats | None = None, check: Callable[[Floats], None] | None = None
    ) -> Equations:
        """Solves the equations. `check` may refuse the regressors' weighted outer products."""
        if self.family == "linear":
            bread, total = self._moments(check)
            coefficients = np.asarray(np.linalg.solve(bread, total))
            residual = coefficients @ self.x
            np.subtract(self.outcome, residual, out=residual)
            return Equations(coefficients, self.weight, residual, None, bread, 0 * total)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            return self._newton(self._start(check) if start is None else start)

    def _moments(self, check: Callable[[Floats], None] | None) -> tuple[Floats, Floats]:
        """Σ w x xᵀ with the penalty, and Σ w x Y."""
        size = len(self.x)
        moments, total = np.zeros((size, size)), np.zeros(size)
        for rows in blocks(len(self.weight)):
            weighted = self.x[:, rows] * self.weight[rows]
            moments += weighted @ self.x[:, rows].T
            total += weighted @ self.outcome[rows]
        if check:
            check(moments)
        return moments if self.penalty is None else moments + self.penalty, total

    def _start(self, check: Callable[[Floats], None] | None) -> Floats:
        """The fit to a thinned copy of a large sample, which halves the steps; else the mean."""
        if len(self.outcome) > _LARGE:
            x, outcome, weight = (
                each[..., ::_THINNING].copy() for each in (self.x, self.outcome, self.weight)
            )
            with suppress(NotEstimable):
                thinned = replace(self, x=x, outcome=outcome, weight=weight, tolerance=_ROUGHLY)
                return thinned.solve(check=check).coefficients
        if check:
            self._moments(check)
        mean, start = self.outcome @ self.weight / self.weight.sum(), np.zeros(len(self.x))
        start[0] = np.log(mean / (1 - mean) if self.family == "logistic" else mean)
        return start

    def _at(self, coefficients: Floats) -> Equations:
        size, first, emee = len(coefficients), self.controls, self.family == "emee"
        residual, slope = np.empty((2, len(self.outcome)))
        weight = np.empty(len(self.outcome)) if emee else self.weight
        bread = np.zeros((size, size)) if self.penalty is None else self.penalty.copy()
        score = -bread @ coefficients
        for rows in blocks(len(self.outcome)):
            x = self.x[:, rows]
            mean = mean_of(self.family, coefficients @ x)
            np.subtract(self.outcome[rows], mean, out=residual[rows])
            slope[rows] = mean * (1 - mean) if self.family == "logistic" else mean
            if emee:
                weight[rows] = self.weight[rows] * np.exp(-coefficients[first:] @ x[first:])
            jacobian = x * (weight[rows] * slope[rows])
            if emee:  # Its weights depend on the effects too.
                np.multiply(x[first:], weight[rows] * self.outcome[rows], out=jacobian[first:])
            bread += x @ jacobian.T
            score += x @ (weight[rows] * residual[rows])
        return Equations(coefficients, weight, residual, slope, bread, score)

    def _newton(self, start: Floats) -> Equations:
        current = self._at(start)
        for _ in range(_ITERATIONS):
            try:
                step = np.linalg.solve(current.bread, current.score)
            except np.linalg.LinAlgError:
                break
            if np.abs(step).max() < self.tolerance:
                return replace(current, coefficients=current.coefficients + step)
            for _ in range(_HALVINGS):
                trial = self._at(current.coefficients + step)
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
    """Solves an estimator's equations over the observed outcomes, or refuses with the reason."""
    _require_variation(sample, family)
    outcome = sample.outcome
    if sample.rows_used < len(sample):
        outcome, weight = np.where(sample.observed, outcome, 0), weight * sample.observed
    regression = GLM(
        regressors.x,
        outcome,
        family,
        weight,
        regressors.controls,
        tolerance=_ROUGHLY if roughly else _CONVERGED,
    )
    return regression.solve(check=lambda moments: require_identified(moments, sample))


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
