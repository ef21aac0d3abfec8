"""The actor-critic contextual bandit of Lei, Tewari and Murphy, as a `Learner`."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, run_bounds
from jitai_dash.core.learner import NO_LIMITS, LearnerSettings, Limits
from jitai_dash.core.work import Progress, run_all
from jitai_dash.learner.actor_critic.kernels.actor import Actor
from jitai_dash.learner.actor_critic.kernels.policy import fill_chances
from jitai_dash.learner.actor_critic.kernels.simulate import run_learners
from jitai_dash.learner.actor_critic.solving import solve_actors
from jitai_dash.learner.environment import Environment, Schedule
from jitai_dash.learner.kernels.compiler import native
from jitai_dash.learner.kernels.running import quickest
from jitai_dash.learner.protocol import Lean, Pace, Parameters
from jitai_dash.learner.solving import share
from jitai_dash.learner.training import Spans, Training

_FIRST_STAGE = 500
_ROWS_A_JOB = 2000
_GROWTH = 1.05
"""Where exactness is not needed, an actor is solved again once its rows have grown this much."""


@dataclass(frozen=True, eq=False)
class SoftmaxFit:
    """The critic's μ and the actor's θ, for each span."""

    parameters: Parameters
    certified: Bools
    measure: Lean = "probability"

    def probabilities(self, g: Floats, bounds: Ints, limits: Limits) -> Floats:
        theta = self.parameters["theta"]
        found = np.empty((g.shape[1], theta.shape[1] + 1))
        fill, sizes = quickest(fill_chances, 1e-6 * found.size), np.diff(bounds)
        share(lambda at: fill(g, theta[at], bounds[at.start : at.stop + 1], *limits, found), sizes)
        return found

    def leanings(self, g: Floats, bounds: Ints) -> Floats:
        chances = self.probabilities(g, bounds, NO_LIMITS)
        return np.asarray(chances - 1 / chances.shape[1])


@dataclass(frozen=True)
class ActorCriticLearner:
    """A ridge regression as the critic, and a penalised softmax policy as the actor."""

    settings: LearnerSettings
    quick = False

    def advantage(self, training: Training) -> Floats:
        return training.mu[:, 1:]

    def fit(
        self, training: Training, spans: Spans | None = None, advantage: Floats | None = None
    ) -> SoftmaxFit:
        mu = training.mu if spans is None else training.ridge(spans)
        if advantage is not None:
            mu = np.concatenate([mu[:, :1], advantage], axis=1)
        starts, stops = spans = spans or training.spans
        initial = training.model.initial(self.settings.initial_policy)
        actor = Actor(training.x, training.g, training.sign, self.settings.penalty)
        theta, proven = solve_actors(actor, spans, mu)
        theta[starts == stops] = initial
        return SoftmaxFit({"theta": theta, "mu": mu}, proven)

    def replay(self, training: Training, spans: Spans, g: Floats, effort: int | None) -> Floats:
        """Replays a very long learner at its first updates, and at an even spread of the rest.

        Each of those is exact, as θ does not depend on earlier θ.
        """
        starts, stops = spans
        found = np.full((len(starts), len(training.model.actions)), np.nan)
        fresh = (np.diff(starts, prepend=-1) != 0) | (np.diff(stops, prepend=-1) != 0)
        updates, kept = np.flatnonzero(fresh), np.ones(np.count_nonzero(fresh), dtype=bool)
        if effort is not None:
            kept = _affordable(starts[updates], (stops - starts)[updates], effort)
        sizes = np.diff(updates, append=len(starts))
        rows, own = np.repeat(kept, sizes), np.append(0, np.cumsum(sizes[kept]))
        fit = self.fit(training, (starts[updates[kept]], stops[updates[kept]]))
        found[rows] = fit.probabilities(g.compress(rows, axis=1), own, self.settings.limits)
        return found

    def follow(self, training: Training, spans: Spans, g: Floats) -> Floats:
        """Takes up an update only where the rows have passed the next power of 1.05."""
        starts, stops = spans
        stage = np.floor(np.log1p(stops - starts) / np.log(_GROWTH))
        fresh = (np.diff(starts, prepend=-1) != 0) | (np.diff(stage, prepend=-1) != 0)
        return self.replay(training, (starts, stops[fresh][np.cumsum(fresh) - 1]), g, None)

    def without_prior(self) -> list["ActorCriticLearner"]:
        informed = any(self.settings.initial_policy or ())
        return [ActorCriticLearner(self.settings.without("initial_policy"))] * informed

    def simulate(self, environment: Environment, schedule: Schedule, pace: Pace) -> Parameters:
        """Runs the learners in stages, so that even a single long one can be cancelled."""
        sizes, actions = np.diff(schedule.bounds), len(environment.answered)
        x, g = (
            np.empty((len(own), len(schedule.arrivals))) for own in (environment.x, environment.g)
        )
        shape, marks = (len(sizes), len(pace.marks) + 1), np.array(pace.marks, dtype=np.int64)
        mu, theta = np.zeros((*shape, actions, len(x))), np.zeros((*shape, actions - 1, len(g)))
        theta.reshape(*shape, -1)[:] = self.settings.initial_policy or 0
        seen, growth = Actor(x, g, environment.sign, self.settings.penalty), _GROWTH * pace.linear
        run = partial(native(run_learners), environment, schedule, seen, growth, marks, mu, theta)
        # Each decision revisits all the earlier ones, so stages of equal work shorten like 1 / √k.
        step = sizes.max() if pace.linear else _FIRST_STAGE
        stages = int(np.ceil((sizes.max() / step) ** 2))
        edges = (step * np.sqrt(np.arange(stages + 1))).round().astype(int).tolist()
        for stage, ends in enumerate(pairwise(edges)):
            told = pace.progress and partial(_in_stage, pace.progress, stage, stages)
            jobs = [np.array([*learners, *ends]) for learners in schedule.batches(_ROWS_A_JOB)]
            run_all(run, jobs, told, pace.threads)
        return {"theta": theta[:, :-1], "mu": mu[:, :-1]}


def _in_stage(progress: Progress, stage: int, stages: int, done: int, total: int) -> None:
    progress(stage * total + done, stages * total)


def _affordable(starts: Ints, rows: Ints, effort: int) -> Bools:
    """The updates to replay, given where each one's learner starts and how many rows it has."""
    bounds = run_bounds(starts)
    sizes = np.repeat(np.diff(bounds), np.diff(bounds))
    place = np.arange(len(starts)) - np.repeat(bounds[:-1], np.diff(bounds))
    half = max(effort // max(int(rows[bounds[1:] - 1].sum()), 1), 100) // 2
    stride = np.maximum(-((half - sizes) // half), 1)
    return np.asarray((place < half) | ((sizes - 1 - place) % stride == 0))
