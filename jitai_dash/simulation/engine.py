"""Runs a scenario: draws the potential outcomes, lets the sampler decide, and writes the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jitai_dash.core.arrays import Categories, Floats, run_bounds, sum_before
from jitai_dash.core.work import Progress
from jitai_dash.learner.environment import Environment, Schedule, decide_all
from jitai_dash.learner.kernels.running import quickest
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.protocol import Pace
from jitai_dash.simulation.limits import check_seed, check_size
from jitai_dash.simulation.potential import Potential, Seed, draw_potential
from jitai_dash.simulation.presets import make_scenario
from jitai_dash.simulation.scenario import Scenario
from jitai_dash.simulation.schedule import make_schedule, versions
from jitai_dash.simulation.simulated import Simulated


@dataclass(frozen=True, eq=False)
class Realisation:
    """One trial as it turned out, with what only a simulation can know of it.

    Rows after a participant has left because of a treatment are still here, as unavailable.
    """

    scenario: Scenario
    seed: Seed
    potential: Potential
    schedule: Schedule
    decided: Environment
    parameters: dict[str, Floats]
    """The learners' parameters at the marks."""

    @cached_property
    def means(self) -> Floats:
        """Actions by rows: the expected outcome, given the treatments that came before."""
        scenario, means = self.scenario, self.potential.means[0]
        if scenario.carryover:
            carried = np.roll(self.decided.action, 1) * (self.decided.decision > 1)
            means = np.where(carried, self.potential.means[1], means)
        if scenario.habituation:
            means = means - scenario.habituation * self.decided.dose * (means - means[0])
        return np.asarray(means)

    def true_effects(self) -> list[float | None]:
        """Each treatment's average effect over this trial's own available decisions."""
        available = self.decided.available
        if not available.any():
            return [None] * (self.scenario.actions - 1)
        return list(self.scenario.contrast(self.means @ available / available.sum()).tolist())

    def simulated(self) -> Simulated:
        """The log that the trial would have kept."""
        scenario, potential, decided = self.scenario, self.potential, self.decided
        width = max(3, len(str(scenario.participants)))
        ids = tuple(f"P{number:0{width}}" for number in range(1, scenario.participants + 1))
        chance = decided.probability if scenario.actions > 2 else decided.probability[:, 1].copy()
        decimals, effects = scenario.decimals, self.true_effects()
        trial = Simulated(
            spec=scenario.spec,
            truth={
                "scenario": scenario.model_dump(mode="json"),
                "seed": self.seed,
                "fitted_from": scenario.fitted_from,
                "effect": effects[0],
                "effects": effects,
                "scale": scenario.effect_scale,
            },
            participant=Categories(potential.participant, ids),
            decision=decided.decision,
            time=potential.time,
            day=np.ceil(decided.decision / scenario.decisions_per_day, dtype=np.float64),
            available=decided.available,
            probability=chance.round(decimals) if decimals else chance,
            action=decided.action,
            outcome=decided.outcome,
            arrival=np.where(np.isnan(decided.outcome), np.nan, potential.arrival),
            context=potential.context,
            policy=self._policy_ids() if scenario.log_policy else None,
            delivered=decided.action if scenario.log_delivered else None,
            conflicting=np.zeros_like(decided.available),
        )
        if not scenario.treatment_dropout:
            return trial
        left = (potential.leaves * decided.action).astype(np.float64)
        return trial.take(sum_before(left, run_bounds(potential.participant)) == 0)

    def _policy_ids(self) -> Categories:
        version = versions(self.schedule) * (self.scenario.sampler != "fixed")
        return Categories(version, tuple(f"v{n}" for n in range(1, version.max() + 2)))


def simulate_trial(
    scenario: str | Scenario = "trial",
    *,
    seed: Seed = 0,
    progress: Progress | None = None,
    **settings: object,
) -> Simulated:
    """One trial of a scenario, with some of its settings replaced."""
    return run_trial(make_scenario(scenario, **settings), seed, progress).simulated()


def run_trial(
    scenario: Scenario,
    seed: Seed,
    progress: Progress | None = None,
    threads: int | None = None,
    marks: Sequence[int] = (),
) -> Realisation:
    """Runs one trial, and notes the learners' parameters after each of `marks` decisions."""
    check_size(scenario)
    check_seed(seed)
    potential, trial = draw_potential(scenario, seed)
    schedule, parameters = make_schedule(scenario, potential, trial), {}
    if scenario.sampler == "fixed":
        quickest(decide_all, 4e-6 * len(trial.coin))(trial, np.array(scenario.fixed_probabilities))
    else:
        sampler = LEARNERS[scenario.sampler](scenario.spec.learner)
        parameters = sampler.simulate(trial, schedule, Pace(marks, progress, threads))
    return Realisation(scenario, seed, potential, schedule, trial, parameters)
