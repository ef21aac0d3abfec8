"""Refuses a simulation that is too large. The checks need only the settings, so they are quick."""

from numbers import Integral

from jitai_dash.core.errors import SpecError
from jitai_dash.simulation.potential import Seed
from jitai_dash.simulation.scenario import Scenario

MAX_REPETITIONS = 100_000
_FEWER = "Use fewer repetitions, participants or decisions."


def check_size(scenario: Scenario) -> None:
    """Refuses one trial that is too large."""
    width = max(len(scenario.terms), len(scenario.contexts))
    _within(scenario.rows, 5_000_000, "rows", "Use fewer participants or decisions.")
    _within(scenario.participants, 100_000, "participants", "Use fewer.")
    _within(scenario.days, 36_500, "days a participant", "Raise decisions_per_day.")
    _within(width, 30, "terms or contexts", "Use fewer features.")
    _within(scenario.rows * width, 40_000_000, "feature values", "Use fewer rows or features.")
    why = "It revisits every earlier decision at each update. Use fewer, or posterior sampling."
    _within(_actor_rows(scenario), 30_000, "decisions for one actor-critic", why)
    _check_visits(_visits(scenario))


def check_experiment(scenarios: list[Scenario], repetitions: int, daily: bool = False) -> None:
    """Refuses to repeat some scenarios too often. With `daily`, each is refitted every day."""
    check_runs(repetitions)
    for scenario in scenarios:
        check_size(scenario)
    _within(repetitions * sum(s.rows for s in scenarios), 500_000_000, "rows in all", _FEWER)
    _check_visits(repetitions * sum(map(_visits, scenarios)))
    refitted = daily * repetitions * sum(s.rows * (s.days + s.enrolment_days) for s in scenarios)
    _within(refitted, 10**11, "rows × daily looks", f"{_FEWER} Or leave out the daily looks.")


def check_runs(runs: int) -> None:
    if not 1 <= runs <= MAX_REPETITIONS:
        raise SpecError(f"Ask for 1 to {MAX_REPETITIONS:,} runs or repetitions, not {runs:,}.")


def is_quick(scenario: Scenario) -> bool:
    """Whether one trial is small enough to run without being asked for."""
    return scenario.rows <= 200_000 and _visits(scenario) <= 30_000_000


def check_seed(seed: Seed) -> None:
    for part in seed if isinstance(seed, tuple) else [seed]:
        if not isinstance(part, Integral) or part < 0:
            raise SpecError(f"The seed must be a whole number from 0 up; it is {part!r}.")


def _actor_rows(scenario: Scenario) -> int:
    """How many decisions each actor-critic makes, if there is one."""
    each = scenario.rows if scenario.pooling == "study" else scenario.decisions
    return each if scenario.sampler == "actor-critic" else 0


def _visits(scenario: Scenario) -> int:
    return scenario.rows * _actor_rows(scenario) // 2


def _check_visits(visits: int) -> None:
    _within(visits, 50_000_000_000, "visits of the actor to a past decision", _FEWER)


def _within(size: int, limit: int, what: str, remedy: str) -> None:
    if size > limit:
        raise SpecError(
            f"This simulation has {size:,} {what}, and the limit is {limit:,}. {remedy}"
        )
