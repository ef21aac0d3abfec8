"""The true effect in the population of a scenario's participants. No estimator plays a part."""

from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.simulation.engine import Realisation
from jitai_dash.simulation.potential import contexts_at, mean_outcomes
from jitai_dash.simulation.scenario import Scenario

_POINTS, _MULTIPLIER = 4093, 1397
_WIDEST_SHIFT = {"continuous": 1e11, "binary": 20.0, "count": 8.0}


class Population(NamedTuple):
    """Equally likely decision points, of participants who are still in the trial."""

    x: Floats
    means: Floats
    """Actions by points."""


def population(scenario: Scenario) -> Population:
    *contexts, when, level, response = _lattice(len(scenario.contexts) + 3)
    x = scenario.feature_map.matrix(contexts_at(scenario, np.array(contexts)), _POINTS)
    staying = 1 - scenario.dropout * np.arange(scenario.decisions) / scenario.decisions
    decision = np.searchsorted(np.cumsum(staying), when * staying.sum()) + 1
    steady = scenario.baseline_sd**2 + scenario.latent_noise**2
    spread = np.sqrt(steady + scenario.drift**2 * decision / scenario.decisions)
    # On a linear scale participants' differences average to zero, and leaving them out is exact.
    level, response = ndtri([level, response]) * (scenario.outcome_type != "continuous")
    return Population(x, mean_outcomes(scenario, x, decision, spread * level, response))


def average_effect(scenario: Scenario) -> float:
    """The first treatment's average effect by quadrature, if it changed nothing that follows."""
    return float(scenario.contrast(population(scenario).means.mean(axis=1))[0])


def running_effect(scenario: Scenario, runs: Iterable[Realisation]) -> Floats:
    """The first treatment's true effect over some trials' available decisions, up to each day.

    Over many trials it is the population's effect under the policy that ran.
    """
    days = scenario.enrolment_days + scenario.days
    totals = np.zeros((3, days))
    for run in runs:
        available = run.decided.available
        day = scenario.day_of(run.potential.time).astype(np.intp)
        totals += [np.bincount(day, part, days) for part in (*run.means[:2] * available, available)]
    totals = totals.cumsum(axis=1)
    return np.asarray(scenario.contrast(totals[:2] / np.maximum(totals[2], 1))[0])


def with_effect(scenario: Scenario, *effects: float) -> Scenario:
    """Moves each treatment's intercept to give it an average effect: one for all, or one each."""
    if len(effects) not in (1, scenario.actions - 1):
        each = f", or one for each of the {scenario.actions - 1} treatments" * (
            scenario.actions > 2
        )
        raise SpecError(f"Give one average effect{each}.")
    pairs = zip(scenario.treatments, cycle(effects))
    moved = [_shifted(alone, "effect", average_effect, wanted).effect for alone, wanted in pairs]
    return scenario.changed(effect=sum(moved, ()))


def with_baseline(scenario: Scenario, mean: float) -> Scenario:
    """The same scenario, with the baseline's intercept moved to give this mean untreated."""
    return _shifted(scenario, "baseline", lambda s: float(population(s).means[0].mean()), mean)


def _shifted(
    scenario: Scenario,
    part: Literal["baseline", "effect"],
    measure: Callable[[Scenario], float],
    wanted: float,
) -> Scenario:
    from scipy.optimize import brentq

    intercept, *slopes = getattr(scenario, part)

    def moved(shift: float) -> Scenario:
        return scenario.model_copy(update={part: (intercept + shift, *slopes)})

    widest = _WIDEST_SHIFT[scenario.outcome_type]
    if not measure(moved(-widest)) < wanted < measure(moved(widest)):
        raise SpecError(
            f"This scenario's outcome cannot have an average {part} of {wanted:g}. Choose one "
            "nearer zero; for binary and count outcomes an effect is the log of a ratio."
        )
    return moved(brentq(lambda shift: measure(moved(shift)) - wanted, -widest, widest))


def _lattice(dimensions: int) -> Floats:
    """Korobov's lattice, folded by the baker's transform: dimensions by points in (0, 1)."""
    steps = [pow(_MULTIPLIER, power, _POINTS) for power in range(dimensions)]
    points = (np.outer(steps, np.arange(_POINTS)) % _POINTS + 0.25) / _POINTS
    return 1 - np.abs(2 * points - 1)
