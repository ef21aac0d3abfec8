"""How often the product's intervals hold the truth, over many simulated trials."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.results import INTERNAL, Result, Row, check_level, plain
from jitai_dash.core.work import Progress, run_all
from jitai_dash.simulation.attempts import Attempt, Claim, stream_attempts, trial_attempts
from jitai_dash.simulation.engine import run_trial
from jitai_dash.simulation.experiments import STREAMS
from jitai_dash.simulation.limits import batches, check_experiment, check_seed
from jitai_dash.simulation.population import average_effect
from jitai_dash.simulation.scenario import Scenario

_CURVE = (0.1, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Covered:
    scenario: str
    method: str
    target: str
    """`all` coefficients, or only the `effect`'s."""
    looks: str
    decisions: int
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
    level: float
    repetitions: int
    seed: int
    titles: dict[str, str]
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
    level: float | None = None,
    seed: int = 0,
    *,
    curve: bool = False,
    progress: Progress | None = None,
) -> Coverage:
    """`curve` also analyses the stream experiments part of the way through."""
    streams = all(map(_is_stream, scenarios))
    level = (0.9 if streams else 0.95) if level is None else level
    check_level(level)
    check_seed(seed)
    check_experiment(scenarios, repetitions)
    if curve and not streams:
        raise SpecError(f"Only {' and '.join(STREAMS)} have a curve. Leave it out.")
    effects = {scenario.name: average_effect(scenario) for scenario in scenarios}

    def job(work: tuple[Scenario, range]) -> list[Attempt]:
        scenario, batch = work
        if _is_stream(scenario):
            run = run_trial(scenario.changed(participants=len(batch)), (seed, batch[0]), threads=1)
            marks = {max(1, round(share * scenario.decisions)) for share in _CURVE}
            return list(stream_attempts(run, sorted(marks) if curve else [max(marks)], level))
        runs = (run_trial(scenario, (seed, number), threads=1) for number in batch)
        return [one for run in runs for one in trial_attempts(run, effects[scenario.name], level)]

    work = [(scenario, batch) for scenario in scenarios for batch in batches(scenario, repetitions)]
    attempts: dict[tuple[str, Claim], list[Attempt]] = defaultdict(list)
    for (scenario, _), done in zip(work, run_all(job, work, progress), strict=True):
        for attempt in done:
            attempts[scenario.name, attempt.claim].append(attempt)
    if not attempts:
        raise NotEstimable(
            "too_few_rows",
            "No repetition gave an interval. Use more decisions or participants, and some noise.",
        )
    covered = tuple(_count(name, made, repetitions) for (name, _), made in attempts.items())
    return Coverage(level, repetitions, seed, {s.name: s.title for s in scenarios}, covered)


def share_with_error(hits: int, tries: int) -> tuple[float, float]:
    """A share, and its Monte Carlo standard error."""
    share = hits / tries
    return share, sqrt(share * (1 - share) / tries)


def _is_stream(scenario: Scenario) -> bool:
    """Only in these is every coefficient's true value known, and one learner a repetition."""
    alone = scenario.participants == 1 and scenario.pooling == "participant"
    return scenario.name in STREAMS and alone and scenario.homogeneous


def _count(name: str, attempts: list[Attempt], repetitions: int) -> Covered:
    claims, hits, sizes, z = zip(*attempts, strict=True)
    coverage, error = share_with_error(int(sum(hits)), len(hits))
    return Covered(
        name,
        **claims[0]._asdict(),
        coverage=coverage,
        mc_error=error,
        size=float(np.median(sizes)),
        refused=repetitions - len(hits),
        z=np.array(z),
    )
