"""Simulates the power of a planned trial, and what adaptivity gains for its participants."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from jitai_dash.core.analysis import default_method
from jitai_dash.core.arrays import Floats, Ints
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
    """The power to detect one treatment's effect, in one size of trial under one sampler."""

    sampler: SamplerName
    participants: int
    action: str
    power: float
    """The share of trials whose interval excludes zero, on the side of the true effect."""
    mc_error: float
    treated: float
    """The share of available decisions that got this treatment."""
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
    """The first of `effects`, which has each treatment's average effect."""
    effects: tuple[float, ...]
    scale: EffectScale
    method: str
    level: float
    repetitions: int
    decisions: int
    seed: int
    plans: tuple[PowerAt, ...]
    closed_form: SampleSize | None
    """The formula's size for a continuous outcome and the smallest effect."""

    def rows(self) -> list[Row]:
        return [plain(plan) for plan in self.plans]

    def needed(self, sampler: SamplerName) -> PowerAt | None:
        """The smallest trial tried from which on each treatment with an effect has 80% power."""
        real = {str(action) for action, effect in enumerate(self.effects, 1) if effect}
        plans = [p for p in self.plans if p.sampler == sampler and (p.action in real or not real)]
        short = max((plan.participants for plan in plans if plan.power < ENOUGH), default=0)
        return next((plan for plan in plans if plan.participants > short), None)


class _Tally(NamedTuple):
    sides: dict[str, int]
    """The side of zero on which each interval lies, by treatment; 0 if it holds zero."""
    taken: Ints
    """How many of the available decisions got each action."""
    gain: float
    means: Floats
    """The expected outcome under each action, summed over the available decisions."""


def plan_power(
    scenario: Scenario,
    participants: Sequence[int],
    effects: Sequence[float],
    repetitions: int,
    level: float,
    seed: int,
    progress: Progress | None,
) -> Power:
    """Runs the scenario's sampler and a fixed probability on the same simulated participants."""
    check_level(level)
    if not 0 < len(participants) <= _MOST_SIZES:
        raise SpecError(f"Give from 1 to {_MOST_SIZES} numbers of participants.")
    if effects:
        scenario = with_effect(scenario, *effects)
    effects = effects or [average_effect(alone) for alone in scenario.treatments]
    effects = np.resize(effects, scenario.actions - 1).tolist()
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
        effect=effects[0],
        effects=tuple(effects),
        scale=scenario.effect_scale,
        method=default_method(scenario.outcome_type),
        level=level,
        repetitions=repetitions,
        decisions=scenario.decisions,
        plans=tuple(
            plan
            for design in designs
            for plan in _summarise(design, list(islice(tallies, repetitions)), effects)
        ),
        closed_form=_by_formula(scenario, min(filter(None, effects), key=abs, default=0), level),
    )


def _by_formula(scenario: Scenario, effect: float, level: float) -> SampleSize | None:
    if scenario.outcome_type == "continuous":
        with suppress(SpecError):  # It has no answer without an effect, or without noise.
            return closed_form(**assumptions_of(scenario, effect), level=level, power=ENOUGH)
    return None


def _analyse(run: Realisation, level: float) -> _Tally:
    scenario, available, action = run.scenario, run.decided.available, run.decided.action
    sides = {}
    with suppress(NotEstimable):
        found = fit(available_sample(run), default_method(scenario.outcome_type)).estimates(level)
        sides = {each.action: side_of_zero(each) for each in found}
    added = run.means[action, np.arange(len(action))] - run.means[0]
    taken = np.bincount(action[available], minlength=scenario.actions)
    return _Tally(sides, taken, scenario.spec.design.sign * added.sum(), run.means @ available)


def _summarise(
    design: Scenario, tallies: list[_Tally], effects: Sequence[float]
) -> Iterator[PowerAt]:
    _, *parts = zip(*tallies, strict=True)
    taken, gain, means = (np.sum(part, axis=0) for part in parts)
    decisions = max(taken.sum(), 1)
    for action, effect in enumerate(effects, 1):
        sides = [tally.sides.get(str(action)) for tally in tallies]
        right = {np.sign(effect)} if effect else {-1, 1}
        power, error = share_with_error(sum(side in right for side in sides), len(tallies))
        yield PowerAt(
            sampler=design.sampler,
            participants=design.participants,
            action=str(action),
            power=power,
            mc_error=error,
            treated=float(taken[action] / decisions),
            gain=float(gain / decisions),
            refused=sides.count(None),
            own_effect=design.participants == 1,
            effect=float(design.contrast(means / decisions)[action - 1]),
        )
