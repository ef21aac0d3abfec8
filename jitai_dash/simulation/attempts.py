"""One repetition of a coverage experiment: run the product's estimators, and compare the truth."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from math import nan
from typing import Literal, NamedTuple

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.inference.design import design
from jitai_dash.inference.effects import running_effect
from jitai_dash.inference.estimators import Fit, Regression, default_method, fit
from jitai_dash.inference.sample import Sample
from jitai_dash.simulation.engine import Realisation, effect_scale

REPEATED_LOOKS = 20


class Claim(NamedTuple):
    """An interval or region, of the kind whose coverage is counted."""

    method: str
    target: Literal["all", "effect"]
    looks: str
    decisions: int


class Attempt(NamedTuple):
    claim: Claim
    covered: bool
    size: float
    """The half-width; for a region, the radius of the ball that has its volume."""
    z: float = nan
    """The error of the effect's intercept, in standard errors."""


def _used(run: Realisation) -> Bools:
    return ~np.isnan(run.decided.reward)


def sample_of(run: Realisation, moderators: int = 1) -> Sample:
    """The used rows, with the scenario's features as controls."""
    rows = slice(None) if _used(run).all() else np.flatnonzero(_used(run))
    action, probability = run.decided.action[rows], run.decided.probability[rows]
    return Sample(
        outcome=run.decided.outcome[rows],
        action=action,
        probability=np.where(action == 1, probability, 1 - probability),
        participant=run.potential.participant[rows],
        features=run.potential.x.T[:, rows].T,
        terms=run.scenario.terms,
        moderators=moderators,
        outcome_type=run.scenario.outcome_type,
    )


def stream_attempts(run: Realisation, marks: Sequence[int], level: float) -> Iterator[Attempt]:
    """Each participant is a repetition, analysed with the true model after `marks` decisions."""
    scenario = run.scenario
    whole = sample_of(run, len(scenario.terms))
    decision = run.potential.decision[_used(run)]
    truth = np.array([*scenario.baseline, *scenario.effect])
    for start, stop in pairwise(whole.bounds.tolist()):
        for mark in marks:
            rows = int(np.searchsorted(decision[start:stop], mark, side="right"))
            sample = whole.take(slice(start, start + rows))
            with suppress(NotEstimable):
                made = design(sample)
                for method in ("adaptive", "unweighted"):
                    yield from _regions(fit(sample, method, made=made), truth, mark, level)


def trial_attempts(run: Realisation, population_effect: float, level: float) -> Iterator[Attempt]:
    """Intervals for the average effect, each judged against what the default claims to cover.

    Clustered by participant, that is the effect in the population that the participants came from.
    By row, it is the effect in these participants at these decision points.
    """
    scenario, sample = run.scenario, sample_of(run)
    default = default_method(scenario.outcome_type)
    with suppress(NotEstimable):
        made = design(sample)
        first = fit(sample, default, made=made)
        own = run.true_effect() if first.clustering.by == "row" else None
        truth = population_effect if own is None else own
        yield _interval(first, truth, scenario.decisions, level)
        for method in ("adaptive", "unweighted"):
            with suppress(NotEstimable):
                other = fit(sample, method, made=made)
                if other.scale == effect_scale(scenario):
                    yield _interval(other, truth, scenario.decisions, level)
    with suppress(NotEstimable):
        yield _anytime(run, sample, level)
    if not (any(scenario.effect) or scenario.effect_sd):
        yield from _repeated(run, sample, default, level)


def _regions(fitted: Fit, truth: Floats, decisions: int, level: float) -> Iterator[Attempt]:
    effects = fitted.effects
    first = effects[0]
    z = (fitted.coefficients[first] - truth[first]) / np.linalg.norm(fitted.root[:, first])
    targets: dict[Literal["all", "effect"], Ints] = {
        "all": np.arange(len(truth)),
        "effect": effects,
    }
    for target, which in targets.items():
        limit = fitted.reference(which).limit(level)
        volume = abs(fitted.root_of(which).diagonal().prod())
        yield Attempt(
            Claim(fitted.method, target, "one", decisions),
            fitted.wald(which, truth[which]) <= limit,
            limit**0.5 * volume ** (1 / len(which)),
            z,
        )


def _interval(fitted: Fit, truth: float, decisions: int, level: float) -> Attempt:
    found = fitted.estimates(level)[0]
    return Attempt(
        Claim(fitted.method, "effect", "one", decisions),
        found.lower <= truth <= found.upper,
        (found.upper - found.lower) / 2,
    )


def _anytime(run: Realisation, sample: Sample, level: float) -> Attempt:
    """Covered only if no look ever misses the average effect of the rows so far."""
    used = np.flatnonzero(_used(run))
    band, order = running_effect(run.simulated().log(), sample, used, level)
    untreated, treated = run.means[:, order[1:]]
    truth = np.cumsum(treated - untreated)[band.rows - 2] / (band.rows - 1)
    return Attempt(
        Claim("anytime", "effect", "every row", run.scenario.decisions),
        bool((np.abs(band.estimate[0] - truth) <= band.half_width[0]).all()),
        band.half_width[0, -1],
    )


def _repeated(
    run: Realisation, sample: Sample, method: Regression, level: float
) -> Iterator[Attempt]:
    """What looking again and again does to an interval that was made for one look."""
    time, looks = run.potential.time[_used(run)], []
    for share in np.arange(1, REPEATED_LOOKS + 1) / REPEATED_LOOKS if len(time) else ():
        with suppress(NotEstimable):
            so_far = fit(sample.take(time <= np.quantile(time, share)), method)
            looks.append(_interval(so_far, 0.0, run.scenario.decisions, level))
    if looks:
        claim = looks[-1].claim._replace(looks=str(REPEATED_LOOKS))
        yield Attempt(claim, all(look.covered for look in looks), looks[-1].size)
