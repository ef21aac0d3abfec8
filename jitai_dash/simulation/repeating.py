"""Repeats trials over threads, in batches that are short enough to cancel."""

from collections.abc import Callable, Iterable, Iterator
from math import sqrt
from typing import TypeVar

from jitai_dash.core.work import Progress, run_all
from jitai_dash.simulation.engine import Realisation, run_trial
from jitai_dash.simulation.scenario import Scenario

T = TypeVar("T")

_ROWS_A_BATCH = 50_000


def repeat(
    job: Callable[[Scenario, range], Iterable[T]],
    scenarios: list[Scenario],
    repetitions: int,
    progress: Progress | None,
) -> list[T]:
    """All that `job` gives for each batch of each scenario's repetitions, in order."""
    work: list[tuple[Scenario, range]] = []
    for scenario in scenarios:
        size = min(max(_ROWS_A_BATCH // scenario.rows, 1), 50)
        work += [(scenario, range(repetitions)[i : i + size]) for i in range(0, repetitions, size)]
    return [each for done in run_all(lambda w: list(job(*w)), work, progress) for each in done]


def trials(scenario: Scenario, seed: int, numbers: Iterable[int]) -> Iterator[Realisation]:
    """The repetitions with these numbers."""
    return (run_trial(scenario, (seed, number), threads=1) for number in numbers)


def share_with_error(hits: int, tries: int) -> tuple[float, float]:
    """A share, and its Monte Carlo standard error."""
    share = hits / tries
    return share, sqrt(share * (1 - share) / tries)
