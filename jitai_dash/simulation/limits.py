"""How large a simulation may be. The checks need only the settings, so they refuse at once."""

from numbers import Integral

from jitai_dash.core.errors import SpecError
from jitai_dash.simulation.potential import Seed
from jitai_dash.simulation.scenario import Scenario

MAX_ROWS = 5_000_000
MAX_PARTICIPANTS = 100_000
MAX_DAYS = 36_500
MAX_TERMS = 30
MAX_CELLS = 40_000_000
MAX_LEARNER_DECISIONS = 30_000
MAX_REPETITIONS = 100_000
MAX_EXPERIMENT_ROWS = 500_000_000
MAX_REFITTED = 100_000_000_000
MAX_ACTOR_VISITS = 50_000_000_000

_ROWS_A_BATCH = 50_000
_VISITS = "visits of the actor to a past decision"
_FEWER = "Use fewer repetitions, participants or decisions."


def check_size(scenario: Scenario) -> None:
    rows, width = _rows(scenario), max(len(scenario.terms), len(scenario.contexts))
    _within(rows, MAX_ROWS, "rows", "Use fewer participants or decisions.")
    _within(scenario.participants, MAX_PARTICIPANTS, "participants", "Use fewer.")
    _within(scenario.days, MAX_DAYS, "days a participant", "Raise decisions_per_day.")
    _within(width, MAX_TERMS, "terms or contexts", "Use fewer features.")
    _within(rows * width, MAX_CELLS, "feature values", "Use fewer rows or features.")
    if scenario.sampler == "actor-critic":
        _within(
            _learner_rows(scenario),
            MAX_LEARNER_DECISIONS,
            "decisions for one actor-critic",
            "It revisits every earlier decision at each update. Use fewer, or posterior sampling.",
        )
        _within(_visits(scenario), MAX_ACTOR_VISITS, _VISITS, _FEWER)


def check_experiment(scenarios: list[Scenario], repetitions: int, daily: bool = False) -> None:
    """Refuses to repeat some scenarios too often. With `daily`, each is refitted every day."""
    check_runs(repetitions)
    for scenario in scenarios:
        check_size(scenario)
    _within(repetitions * sum(map(_rows, scenarios)), MAX_EXPERIMENT_ROWS, "rows in all", _FEWER)
    _within(repetitions * sum(map(_visits, scenarios)), MAX_ACTOR_VISITS, _VISITS, _FEWER)
    refitted = daily * repetitions * sum(_rows(s) * (s.days + s.enrolment_days) for s in scenarios)
    _within(refitted, MAX_REFITTED, "rows × daily looks", f"{_FEWER} Or leave out the daily looks.")


def check_runs(runs: int) -> None:
    if not 1 <= runs <= MAX_REPETITIONS:
        raise SpecError(f"Ask for 1 to {MAX_REPETITIONS:,} runs or repetitions, not {runs:,}.")


def batches(scenario: Scenario, repetitions: int) -> list[range]:
    """Repetitions in jobs that are short enough to cancel. The threads play no part in this."""
    size = min(max(_ROWS_A_BATCH // _rows(scenario), 1), 50)
    return [range(repetitions)[first : first + size] for first in range(0, repetitions, size)]


def is_quick(scenario: Scenario) -> bool:
    """Whether one trial is small enough to run without being asked for."""
    return _rows(scenario) <= 200_000 and _visits(scenario) <= 30_000_000


def check_seed(seed: Seed) -> None:
    for part in seed if isinstance(seed, tuple) else [seed]:
        if not isinstance(part, Integral) or part < 0:
            raise SpecError(f"The seed must be a whole number from 0 up; it is {part!r}.")


def _rows(scenario: Scenario) -> int:
    return scenario.participants * scenario.decisions


def _learner_rows(scenario: Scenario) -> int:
    return _rows(scenario) if scenario.pooling == "study" else scenario.decisions


def _visits(scenario: Scenario) -> int:
    return _rows(scenario) * _learner_rows(scenario) // 2 * (scenario.sampler == "actor-critic")


def _within(size: int, limit: int, what: str, remedy: str) -> None:
    if size > limit:
        raise SpecError(
            f"This simulation has {size:,} {what}, and the limit is {limit:,}. {remedy}"
        )
