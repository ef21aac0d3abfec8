"""Analyses one simulated trial with the product's estimators, and compares them with the truth."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import nan
from typing import Literal, NamedTuple

import numpy as np

from jitai_dash.core.analysis import Missing, Regression, default_method
from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.inference.design import design
from jitai_dash.inference.estimators import RegressionFit, fit
from jitai_dash.inference.sample import Sample
from jitai_dash.simulation.engine import Realisation
from jitai_dash.simulation.population import running_effect

_OTHER_METHODS: tuple[Regression, ...] = ("adaptive", "unweighted")


@dataclass(frozen=True)
class IntervalKind:
    """How an interval or a region is made, and how often it is looked at."""

    scenario: str
    method: str
    decisions: int
    target: str = "effect"
    """`all` coefficients, or only the `effect`'s."""
    looks: Literal["one", "daily"] = "one"
    missing: Missing = "drop"


class Judged(NamedTuple):
    """How one kind of interval did in one trial."""

    kind: IntervalKind
    covered: bool
    size: float
    """The half-width; for a region, the radius of the ball that has its volume."""
    z: float = nan
    """The error of the effect's intercept, in standard errors."""


def available_sample(run: Realisation, moderators: int = 1) -> Sample:
    """The available rows, with the scenario's features as controls."""
    decided = run.decided
    rows = slice(None) if decided.available.all() else np.flatnonzero(decided.available)
    action = decided.action[rows]
    return Sample(
        outcome=decided.outcome[rows],
        action=action,
        probability=decided.probability[np.arange(len(decided.action))[rows], action],
        participant=run.potential.participant[rows],
        features=run.potential.x.T[:, rows].T,
        terms=run.scenario.terms,
        moderators=moderators,
        actions=run.scenario.action_names,
        outcome_type=run.scenario.outcome_type,
    )


def judge_streams(run: Realisation, marks: Sequence[int], level: float) -> Iterator[Judged]:
    """Regions from the true model after `marks` decisions. Each participant is a repetition."""
    scenario = run.scenario
    whole = available_sample(run, len(scenario.terms))
    decision = run.decided.decision[run.decided.available]
    if not (seen := ~np.isnan(whole.outcome)).all():
        whole, decision = whole.take(seen), decision[seen]
    truth = np.array([*scenario.baseline, *scenario.effects.ravel()])
    for start, stop in pairwise(whole.bounds.tolist()):
        for mark in marks:
            rows = int(np.searchsorted(decision[start:stop], mark, side="right"))
            sample = whole.take(slice(start, start + rows))
            with suppress(NotEstimable):
                made = design(sample)  # Refuses an action that was never taken.
                for method in _OTHER_METHODS:
                    kind = partial(IntervalKind, scenario.name, method, mark)
                    yield from _regions(fit(sample, method, made=made), kind, truth, level)


def judge_trial(
    run: Realisation, population: Floats, level: float, anytime: bool
) -> Iterator[Judged]:
    """Intervals for the first treatment's effect, against what the default claims to cover.

    That is `population`, the population's effect up to each day, unless there is one participant:
    then the interval is by row, and speaks of that person at these decisions.
    """
    scenario, sample = run.scenario, available_sample(run)
    truth = population if scenario.participants > 1 else running_effect(scenario, [run])
    default = default_method(scenario.outcome_type)
    asked: list[tuple[Regression, Missing]] = [(default, "weighted")]
    if scenario.response:
        asked.append((default, "drop"))
    if scenario.outcome_type != "binary":  # For that they estimate an odds ratio.
        asked += [(method, "drop") for method in _OTHER_METHODS]
    for method, missing in asked:
        with suppress(NotEstimable):
            fitted = fit(sample, method, missing=missing)
            kind = IntervalKind(scenario.name, method, scenario.decisions, missing=missing)
            yield Judged(kind, *_holds(fitted, truth[-1], level))
    if anytime:
        yield from _daily(run, sample, default, truth, level)


def _regions(
    fitted: RegressionFit, kind: partial[IntervalKind], truth: Floats, level: float
) -> Iterator[Judged]:
    first = fitted.effects[0]
    z = (fitted.coefficients[first] - truth[first]) / np.linalg.norm(fitted.root[:, first])
    for target, which in (("all", np.arange(len(truth))), ("effect", fitted.effects)):
        limit = fitted.reference(which).limit(level)
        volume = abs(fitted.root_of(which).diagonal().prod())
        covered = fitted.wald(which, truth[which]) <= limit
        yield Judged(kind(target), covered, limit**0.5 * volume ** (1 / len(which)), z)


def _holds(fitted: RegressionFit, truth: float, level: float) -> tuple[bool, float]:
    """Whether the interval holds the truth, and its half-width."""
    if refusal := fitted.left_out.get("1"):
        raise refusal
    found = fitted.estimates(level)[0]
    return found.lower <= truth <= found.upper, (found.upper - found.lower) / 2


def _daily(
    run: Realisation, sample: Sample, default: Regression, truth: Floats, level: float
) -> Iterator[Judged]:
    """Refits each midnight on what had arrived. To cover, every look must hold that day's truth."""
    scenario, available = run.scenario, run.decided.available
    made, known = (
        scenario.day_of(t[available]) for t in (run.potential.time, run.potential.arrival)
    )
    fixed, anytime = [], []
    for day in np.unique(made).astype(int):
        rows = np.flatnonzero(made <= day)
        so_far = sample.take(rows)
        so_far.outcome[known[rows] > day] = nan
        with suppress(NotEstimable):
            fitted = fit(so_far, default)
            wider = fitted.anytime(scenario.planned_decisions)
            # On a day when one person alone has data, the interval would speak of that person.
            own = fitted.clustering.by == "row" and scenario.participants > 1
            target = float((running_effect(scenario, [run]) if own else truth)[day])
            anytime.append(_holds(wider, target, level))
            fixed.append(_holds(fitted, target, level))
    for method, looks in (("anytime", anytime), (default, fixed)):
        if looks:
            kind = IntervalKind(
                scenario.name, method, scenario.decisions, looks="daily", missing="weighted"
            )
            yield Judged(kind, all(held for held, _ in looks), looks[-1][1])
