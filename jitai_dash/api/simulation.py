"""Simulated trials, and the experiments that repeat them."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from jitai_dash.api.store import Store
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.work import Progress
from jitai_dash.simulation.coverage import Coverage, measure_coverage
from jitai_dash.simulation.demos import DEMOS, read_demo
from jitai_dash.simulation.engine import simulate_trial
from jitai_dash.simulation.fitted import fit_scenario
from jitai_dash.simulation.learning import Learning, learning_curves
from jitai_dash.simulation.power import SIZES, Power, plan_power
from jitai_dash.simulation.presets import EVERY_TRIAL, TRIALS, make_scenario
from jitai_dash.simulation.sample_size import SampleSize, closed_form
from jitai_dash.simulation.scenario import SamplerName, Scenario
from jitai_dash.simulation.simulated import Simulated
from jitai_dash.study import Study

ScenarioLike: TypeAlias = str | Scenario | Study


def scenario_of(source: ScenarioLike, /, **settings: object) -> Scenario:
    """A scenario with some settings replaced.

    A real study gives a scenario fitted to it, and a simulated one the scenario that made it.
    """
    if not isinstance(source, Study):
        return make_scenario(source, **settings)
    snapshot = source.snapshot
    stored = (snapshot.truth or {}).get("scenario")
    scenario = Scenario.read(stored) if isinstance(stored, dict) else fit_scenario(snapshot)
    return scenario.changed(**{**settings, "fitted_from": scenario.fitted_from or snapshot.id})


def simulate(
    scenario: ScenarioLike = "trial",
    *,
    participants: int | None = None,
    decisions: int | None = None,
    sampler: SamplerName | None = None,
    outcome_type: OutcomeType | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **settings: object,
) -> Study:
    """Simulates one trial, as a study in memory whose truth is `study.snapshot.truth`.

    Args:
        scenario: A built-in scenario's name, a `Scenario`, or a study to resemble.
        participants: How many enrol. Like the next three, by default the scenario's.
        decisions: How many decision points each of them has.
        sampler: What decides: "actor-critic", "posterior" or "fixed".
        outcome_type: "continuous", "binary" or "count".
        seed: The same seed gives the same log.
        progress: Called with (done, total). Raising from it cancels the work.
        **settings: Any other field of `Scenario`, such as `updates="weekly"`.

    Example:
        >>> study = simulate("trial", participants=30, habituation=0.5, seed=1)
        >>> len(study.log.participants)
        30
    """
    settings |= _given(locals(), "participants")
    trial = simulate_trial(scenario_of(scenario, **settings), seed=seed, progress=progress)
    return study_of(trial, blinded=is_blinded(scenario))


def study_of(trial: Simulated, *, blinded: bool = False) -> Study:
    return Study(Snapshot(trial.log(), "simulated", truth=trial.truth, blinded=blinded))


def save_trial(
    store: Store, name: str, trial: Simulated, *, blinded: bool = False, replace: bool = False
) -> None:
    """Stores a trial as a study. `replace` overwrites only a simulated one."""
    store.save_simulated(
        name, trial.frame(), trial.spec, trial.truth, blinded=blinded, replace=replace
    )


def add_demos(store: Store) -> None:
    for name in DEMOS:
        log, spec, truth, tables = read_demo(name)
        store.save_simulated(name, log, spec, truth, tables=tables, demo=True, replace=True)


def learning(
    scenario: ScenarioLike = "smoking",
    *,
    runs: int = 200,
    decisions: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **settings: object,
) -> Learning:
    """Measures how fast the actor-critic learns a known truth, and its regret.

    Args:
        scenario: A built-in scenario's name, a `Scenario`, or a study to resemble.
        runs: How many learners to follow. Each has one participant.
        decisions: How many decisions each makes; by default, the scenario's.
        seed: The same seed gives the same result.
        progress: Called with (done, total). Raising from it cancels the work.
        **settings: Any other field of `Scenario`, such as `penalty=0.5`.

    Example:
        >>> learning("smoking", runs=20, decisions=300).best_theta.round(2).tolist()
        [0.52, 0.28, 0.23, 0.13]
    """
    made = _unblinded_scenario(scenario, settings | _given(locals()))
    return learning_curves(made, runs, seed, progress)


def power(
    scenario: ScenarioLike = "trial",
    *,
    participants: Iterable[int] | int = SIZES,
    average_effect: Sequence[float] | float | None = None,
    decisions: int | None = None,
    sampler: SamplerName | None = None,
    outcome_type: OutcomeType | None = None,
    repetitions: int = 200,
    level: float = 0.95,
    seed: int = 0,
    progress: Progress | None = None,
    **settings: object,
) -> Power:
    """Simulates the default analysis's power, under the scenario's sampler and a fixed one.

    Args:
        scenario: A built-in scenario's name, a `Scenario`, or a study to resemble.
        participants: The sizes of trial to try.
        average_effect: The change in the outcome to detect, before any habituation: a difference,
            or a log ratio for binary and count outcomes. Where lower is better, a benefit is
            negative. With `actions=3` or more, give one for all treatments or one for each.
            Like the next three, by default the scenario's.
        decisions: How many decision points each participant has.
        sampler: What decides: "actor-critic", "posterior" or "fixed".
        outcome_type: "continuous", "binary" or "count".
        repetitions: How many trials to simulate, for each size and sampler.
        level: The confidence level of the interval that must exclude zero.
        seed: The same seed gives the same result.
        progress: Called with (done, total). Raising from it cancels the work.
        **settings: Any other field of `Scenario`, such as `availability=0.6`.

    Example:
        >>> result = power("trial", average_effect=0.5, participants=[20, 40], repetitions=20)
        >>> result.needed("fixed").participants
        20
    """
    settings |= _given(locals())
    sizes = list(participants) if isinstance(participants, Iterable) else [participants]
    made = _unblinded_scenario(scenario, settings)
    effects = [] if average_effect is None else np.atleast_1d(average_effect).tolist()
    return plan_power(made, sizes, effects, repetitions, level, seed, progress)


def sample_size(
    effect: float,
    *,
    days: int = 42,
    decisions_per_day: int = 5,
    probability: float = 0.5,
    availability: float = 1.0,
    peak_day: int | None = None,
    initial_effect: float = 0.0,
    power: float = 0.8,
    level: float = 0.95,
) -> SampleSize:
    """Gives the closed-form sample size of Liao, Klasnja, Tewari and Murphy (2016).

    It assumes a continuous outcome, a fixed probability, and people whose effects do not differ.

    Args:
        effect: The average effect, in SDs of the outcome.
        days: How long each participant takes part.
        decisions_per_day: How many decision points each day has.
        probability: The chance of treatment at an available decision.
        availability: The share of decisions that are available.
        peak_day: Makes the effect quadratic in the day, and largest on this one. The first is 1.
        initial_effect: Such an effect's size on the first day.
        power: The chance wanted of detecting the effect.
        level: One minus the test's significance level.

    Example:
        >>> sample_size(0.1, days=42, probability=0.4, availability=0.7).participants
        25
    """
    assumed = dict(locals(), decisions=days * decisions_per_day)
    del assumed["days"]
    return closed_form(**assumed)


def coverage(
    scenario: ScenarioLike = "contextual",
    *,
    participants: int | None = None,
    decisions: int | None = None,
    sampler: SamplerName | None = None,
    outcome_type: OutcomeType | None = None,
    repetitions: int = 1000,
    level: float | None = None,
    curve: bool = False,
    anytime: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
    **settings: object,
) -> Coverage:
    """Counts how often each method's interval holds the truth, over many simulated trials.

    Args:
        scenario: A built-in scenario's name, a `Scenario`, a study to resemble, or "trials" for
            every trial-like scenario.
        participants: How many enrol. Like the next three, by default the scenario's.
        decisions: How many decision points each of them has.
        sampler: What decides: "actor-critic", "posterior" or "fixed".
        outcome_type: "continuous", "binary" or "count".
        repetitions: How many trials to simulate, for each scenario.
        level: The confidence level: by default 0.9 for "two-arm" and "contextual", else 0.95.
        curve: Also analyse those two part of the way through.
        anytime: Also refit any other scenario every day, which takes most of the time.
        seed: The same seed gives the same result.
        progress: Called with (done, total). Raising from it cancels the work.
        **settings: Any other field of `Scenario`, such as `pooling="study"`.

    Example:
        >>> frame = coverage("habituation", repetitions=20).to_frame()
        >>> frame[frame["looks"] == "daily"]["method"].tolist()
        ['anytime', 'wcls']
    """
    settings |= _given(locals(), "participants")
    sources = TRIALS if scenario == EVERY_TRIAL else [scenario]
    scenarios = [_unblinded_scenario(source, settings) for source in sources]
    return measure_coverage(
        scenarios, repetitions, level, seed, curve=curve, anytime=anytime, progress=progress
    )


def is_blinded(source: ScenarioLike) -> bool:
    return isinstance(source, Study) and source.snapshot.blinded


def _given(arguments: dict[str, object], *more: str) -> dict[str, object]:
    """The scenario's settings among a call's named arguments, unless they are None."""
    named = ("decisions", "sampler", "outcome_type", *more)
    return {name: arguments[name] for name in named if arguments.get(name) is not None}


def _unblinded_scenario(source: ScenarioLike, settings: dict[str, object]) -> Scenario:
    """Refuses a blinded study, since an experiment fitted to it would show its effect."""
    if isinstance(source, Study):
        source.require_unblinded()
    return scenario_of(source, **settings)
