"""Simulates the power of a planned trial, and what adaptivity gains for its participants."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from jitai_dash.core.analysis import default_method
from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.results import EffectScale, Result, Row, check_level, plain
from jitai_dash.core.work import Progress
from jitai_dash.inference.estimators import fit
from jitai_dash.inference.intervals import side_of_zero
from jitai_dash.simulation.engine import Realisation
from jitai_dash.simulation.intervals import available_sample
from jitai_dash.simulation.limits import check_experiment
from jitai_dash.simulation.population import average_effect, with_effect
from jitai_dash.simulation.repeating import repeat, share_with_error, trials
from jitai_dash.simulation.sample_size import SampleSize, assumptions_of, closed_form
from jitai_dash.simulation.scenario import SamplerName, Scenario

SIZES = (10, 15, 20, 30, 40, 60)
ENOUGH = 0.8
_MOST_SIZES = 20


@dataclass(frozen=True)
class PowerAt:
    """The power of one size of trial, under one sampler."""

    sampler: SamplerName
    participants: int
    power: float
    """The share of trials whose interval excludes zero, on the side of the true effect."""
    mc_error: float
    treated: float
    """The share of available decisions."""
    gain: float
    """How much better the mean outcome at available decisions is than with no treatment."""
    refused: int
    """Trials that gave no interval. They count as failures."""
    own_effect: bool
    """There is one participant, so the interval speaks of that person and not of a population."""
    effect: float
    """The true average effect under this sampler. Habituation, for one, makes it depend on that."""


@dataclass(frozen=True)
class Power(Result):
    """Power and the gain in outcome, against the number of participants."""

    scenario: str
    settings: Scenario
    effect: float
    scale: EffectScale
    method: str
    level: float
    repetitions: int
    decisions: int
    seed: int
    plans: tuple[PowerAt, ...]
    closed_form: SampleSize | None
    """The formula's size for a continuous outcome with an effect, under the fixed probability."""

    def rows(self) -> list[Row]:
        return [plain(plan) for plan in self.plans]

    def needed(self, sampler: SamplerName) -> PowerAt | None:
        """The smallest trial tried from which on the power is at least 80%."""
        found = None
        for plan in (plan for plan in self.plans if plan.sampler == sampler):
            found = (found or plan) if plan.power >= ENOUGH else None
        return found


class _Tally(NamedTuple):
    side: int | None
    """Of zero, on which the interval lies; 0 if it holds zero, and None if there is none."""
    available: int
    treated: int
    gain: float
    means: Floats
    """The expected outcome without and with treatment, summed over available decisions."""


def plan_power(
    scenario: Scenario,
    participants: Sequence[int],
    effect: float | None,
    repetitions: int,
    level: float,
    seed: int,
    progress: Progress | None,
) -> Power:
    """Runs the scenario's sampler and a fixed probability on the same simulated participants."""
    check_level(level)
    if not 0 < len(participants) <= _MOST_SIZES:
        raise SpecError(f"Give from 1 to {_MOST_SIZES} numbers of participants.")
    scenario = scenario if effect is None else with_effect(scenario, effect)
    effect = average_effect(scenario) if effect is None else effect
    samplers = dict.fromkeys([scenario.sampler, "fixed"])
    sizes = sorted({scenario.changed(participants=size).participants for size in participants})
    designs = [scenario.changed(sampler=s, participants=n) for s in samplers for n in sizes]
    check_experiment(designs, repetitions)

    def job(design: Scenario, batch: range) -> list[_Tally]:
        return [_analyse(run, level) for run in trials(design, seed, batch)]

    tallies = iter(repeat(job, designs, repetitions, progress))
    return Power(
        scenario=scenario.name,
        settings=scenario,
        seed=seed,
        effect=effect,
        scale=scenario.effect_scale,
        method=default_method(scenario.outcome_type),
        level=level,
        repetitions=repetitions,
        decisions=scenario.decisions,
        plans=tuple(_summarise(d, list(islice(tallies, repetitions)), effect) for d in designs),
        closed_form=_by_formula(scenario, effect, level),
    )


def _by_formula(scenario: Scenario, effect: float, level: float) -> SampleSize | None:
    if scenario.outcome_type == "continuous":
        with suppress(SpecError):  # It has no answer without an effect, or without noise.
            return closed_form(**assumptions_of(scenario, effect), level=level, power=ENOUGH)
    return None


def _analyse(run: Realisation, level: float) -> _Tally:
    scenario, available, action = run.scenario, run.decided.available, run.decided.action
    side = None
    with suppress(NotEstimable):
        found = fit(available_sample(run), default_method(scenario.outcome_type)).estimates(level)
        side = side_of_zero(found[0])
    gain = scenario.spec.design.sign * (run.means[1] - run.means[0]) @ action
    return _Tally(side, int(available.sum()), int(action.sum()), gain, run.means @ available)


def _summarise(design: Scenario, tallies: list[_Tally], effect: float) -> PowerAt:
    sides, available, treated, gain, means = zip(*tallies, strict=True)
    right = {np.sign(effect)} if effect else {-1, 1}
    power, error = share_with_error(sum(side in right for side in sides), len(tallies))
    decisions = max(sum(available), 1)
    return PowerAt(
        sampler=design.sampler,
        participants=design.participants,
        power=power,
        mc_error=error,
        treated=sum(treated) / decisions,
        gain=float(sum(gain) / decisions),
        refused=sides.count(None),
        own_effect=design.participants == 1,
        effect=float(design.contrast(np.sum(means, axis=0) / decisions)),
    )
