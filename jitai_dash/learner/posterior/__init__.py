"""Linear posterior (Thompson) sampling: N(0, I) priors on each of two arms, and unit noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.work import Progress, run_all
from jitai_dash.learner.protocol import Parameters

if TYPE_CHECKING:
    from jitai_dash.learner.environment import Environment, Schedule

_ROWS_A_JOB = 200_000


@dataclass(frozen=True)
class PosteriorLearner:
    """A `Sampler`: it runs simulated trials, and is not fitted to logs."""

    settings: LearnerSettings

    def simulate(
        self,
        environment: "Environment",
        schedule: "Schedule",
        *,
        marks: Sequence[int] = (),
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> Parameters:
        from jitai_dash.learner.posterior.kernels import run_learners

        learners = len(schedule.bounds) - 1
        step = max(1, _ROWS_A_JOB * learners // len(schedule.rows))
        jobs = [(first, min(first + step, learners)) for first in range(0, learners, step)]
        run_all(lambda job: run_learners(environment, schedule, *job), jobs, progress, threads)
        return {}
