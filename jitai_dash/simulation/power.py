"""Planning: what adaptivity costs in power, and what it gains for the participants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.results import EffectScale, Result, Row, check_level, plain
from jitai_dash.core.work import Progress, run_all
from jitai_dash.inference.estimators import default_method, fit
from jitai_dash.inference.intervals import side_of_zero
from jitai_dash.simulation.attempts import sample_of
from jitai_dash.simulation.coverage import share_with_error
from jitai_dash.simulation.engine import Realisation, effect_scale, run_trial
from jitai_dash.simulation.limits import batches, check_experiment, check_seed
from jitai_dash.simulation.population import average_effect, with_effect
from jitai_dash.simulation.scenario import Sampler, Scenario

SIZES = (10, 15, 20, 30, 40, 60)
ENOUGH = 0.8
_MOST_SIZES = 20


@dataclass(frozen=True)
class Plan:
    sampler: Sampler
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
    """So few participants that the interval speaks of them only, and not of a population."""


@dataclass(frozen=True)
class Power(Result):
    scenario: str
    effect: float
    scale: EffectScale
    method: str
    level: float
    repetitions: int
    decisions: int
    plans: tuple[Plan, ...]

    def rows(self) -> list[Row]:
        return [plain(plan) for plan in self.plans]

    def needed(self, sampler: Sampler) -> Plan | None:
        """The smallest trial tried from which on the power is at least 80%."""
        found = None
        for plan in (plan for plan in self.plans if plan.sampler == sampler):
            found = (found or plan) if plan.power >= ENOUGH else None
        return found


class _Trial(NamedTuple):
    side: int | None
    """Of zero, on which the interval lies; 0 if it holds zero, and None if there is none."""
    by_row: bool
    available: int
    treated: int
    gain: float


def plan_power(
    scenario: Scenario,
    participants: Sequence[int] = SIZES,
    effect: float | None = None,
    repetitions: int = 200,
    level: float = 0.95,
    seed: int = 0,
    progress: Progress | None = None,
) -> Power:
    """The scenario's sampler beside a fixed probability, which meet the same participants."""
    check_level(level)
    check_seed(seed)
    if not 0 < len(participants) <= _MOST_SIZES:
        raise SpecError(f"Give from 1 to {_MOST_SIZES} numbers of participants.")
    samplers = dict.fromkeys([scenario.sampler, "fixed"])
    sizes = sorted({scenario.changed(participants=size).participants for size in participants})
    designs = [scenario.changed(sampler=s, participants=n) for s in samplers for n in sizes]
    check_experiment(designs, repetitions)
    if effect is None:
        effect = average_effect(scenario)
    else:
        coefficients = with_effect(scenario, effect).effect
        designs = [design.changed(effect=coefficients) for design in designs]

    def job(work: tuple[Scenario, range]) -> list[_Trial]:
        design, batch = work
        return [_analyse(run_trial(design, (seed, number), threads=1), level) for number in batch]

    work = [(design, batch) for design in designs for batch in batches(design, repetitions)]
    trials = [trial for done in run_all(job, work, progress) for trial in done]
    return Power(
        scenario=scenario.name,
        effect=effect,
        scale=effect_scale(scenario),
        method=default_method(scenario.outcome_type),
        level=level,
        repetitions=repetitions,
        decisions=scenario.decisions,
        plans=tuple(
            _summarise(design, trials[i * repetitions : (i + 1) * repetitions], effect)
            for i, design in enumerate(designs)
        ),
    )


def _analyse(run: Realisation, level: float) -> _Trial:
    scenario, decided = run.scenario, run.decided
    try:
        fitted = fit(sample_of(run), default_method(scenario.outcome_type))
        side, by_row = side_of_zero(fitted.estimates(level)[0]), fitted.clustering.by == "row"
    except NotEstimable:
        side, by_row = None, False
    gain = scenario.spec.design.sign * decided.action * (run.means[1] - run.means[0])
    available = decided.available
    return _Trial(side, by_row, int(available.sum()), int(decided.action.sum()), gain @ available)


def _summarise(design: Scenario, trials: list[_Trial], effect: float) -> Plan:
    sides, by_row, available, treated, gain = zip(*trials, strict=True)
    right = {np.sign(effect)} if effect else {-1, 1}
    power, error = share_with_error(sum(side in right for side in sides), len(trials))
    decisions = max(sum(available), 1)
    return Plan(
        sampler=design.sampler,
        participants=design.participants,
        power=power,
        mc_error=error,
        treated=sum(treated) / decisions,
        gain=float(sum(gain) / decisions),
        refused=sides.count(None),
        own_effect=any(by_row),
    )
