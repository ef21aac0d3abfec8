"""Counts how often the product's intervals hold the truth, over many simulated trials."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.results import INTERNAL, Result, Row, check_level, plain
from jitai_dash.core.work import Progress
from jitai_dash.simulation.engine import run_trial
from jitai_dash.simulation.intervals import IntervalKind, Judged, judge_streams, judge_trial
from jitai_dash.simulation.limits import MAX_REPETITIONS, check_experiment
from jitai_dash.simulation.population import running_effect
from jitai_dash.simulation.presets import STREAMS
from jitai_dash.simulation.repeating import repeat, share_with_error, trials
from jitai_dash.simulation.scenario import Scenario

_CURVE = (0.1, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True, kw_only=True)
class Covered(IntervalKind):
    """The coverage of one method in one scenario."""

    coverage: float
    """Among the repetitions that gave an interval."""
    mc_error: float
    size: float
    """The median half-width; for a region, the radius of the ball that has its volume."""
    refused: int
    """Repetitions in which the estimator gave a reason instead of a number."""
    z: Floats = field(metadata=INTERNAL, repr=False, compare=False)


@dataclass(frozen=True)
class Coverage(Result):
    """How often each method's intervals held the truth, in each of some scenarios."""

    level: float
    repetitions: int
    seed: int
    settings: tuple[Scenario, ...] = field(metadata=INTERNAL)
    titles: dict[str, str]
    effects: dict[str, float]
    """By scenario, the population's effect under the policy that ran. Streams have none."""
    covered: tuple[Covered, ...] = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [plain(row) for row in self.covered]

    def chance_error(self, refused: int = 0) -> float:
        """The Monte Carlo error of the coverage of an interval that is exactly right."""
        return sqrt(self.level * (1 - self.level) / (self.repetitions - refused))

    def to_dict(self) -> Row:
        return {**super().to_dict(), "rows": self.rows()}


def measure_coverage(
    scenarios: list[Scenario],
    repetitions: int,
    level: float | None,
    seed: int,
    *,
    curve: bool,
    anytime: bool,
    progress: Progress | None,
) -> Coverage:
    """Runs each scenario many times. `jitai_dash.coverage` describes the parameters."""
    streams = all(map(_is_stream, scenarios))
    level = (0.9 if streams else 0.95) if level is None else level
    check_level(level)
    check_experiment(scenarios, repetitions, daily=anytime and not streams)
    if curve and not streams:
        raise SpecError(f"Only {' and '.join(STREAMS)} have a curve. Leave it out.")
    truths = {s.name: _population(s, repetitions, seed, progress) for s in scenarios if not streams}

    def job(scenario: Scenario, batch: range) -> Iterator[Judged]:
        if streams:
            run = run_trial(scenario.changed(participants=len(batch)), (seed, batch[0]), threads=1)
            marks = {max(1, round(share * scenario.decisions)) for share in _CURVE}
            yield from judge_streams(run, sorted(marks) if curve else [max(marks)], level)
        else:
            for run in trials(scenario, seed, batch):
                yield from judge_trial(run, truths[scenario.name], level, anytime)

    judged: dict[IntervalKind, list[Judged]] = defaultdict(list)
    for each in repeat(job, scenarios, repetitions, progress):
        judged[each.kind].append(each)
    if not judged:
        raise NotEstimable(
            "too_few_rows",
            "No repetition gave an interval. Use more decisions or participants, and some noise.",
        )
    return Coverage(
        level,
        repetitions,
        seed,
        settings=tuple(scenarios),
        titles={scenario.name: scenario.title for scenario in scenarios},
        effects={name: float(truth[-1]) for name, truth in truths.items()},
        covered=tuple(_count(made, repetitions) for made in judged.values()),
    )


def _population(
    scenario: Scenario, repetitions: int, seed: int, progress: Progress | None
) -> Floats:
    """The population's effect up to each day, from trials whose seeds no repetition has.

    With K such trials, its error is at most 1 / √K of one trial's standard error.
    """

    def numbers() -> Iterator[int]:
        for number in range(max(repetitions // 4, 20)):
            if progress:
                progress(0, 1)  # Lets the caller cancel.
            yield MAX_REPETITIONS + number

    return running_effect(scenario, trials(scenario, seed, numbers()))


def _is_stream(scenario: Scenario) -> bool:
    """Whether every coefficient's true value is known, and a repetition is one learner."""
    alone = scenario.participants == 1 and scenario.pooling == "participant"
    return scenario.name in STREAMS and alone and scenario.homogeneous


def _count(judged: list[Judged], repetitions: int) -> Covered:
    kinds, hits, sizes, z = zip(*judged, strict=True)
    share, error = share_with_error(int(sum(hits)), len(hits))
    found = {"size": float(np.median(sizes)), "refused": repetitions - len(hits), "z": np.array(z)}
    return Covered(**vars(kinds[0]) | found, coverage=share, mc_error=error)
