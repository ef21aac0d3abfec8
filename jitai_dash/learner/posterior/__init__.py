"""Bayesian linear posterior (Thompson) sampling, as a `Learner`."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.features import FeatureMap
from jitai_dash.core.learner import UNIT_PRIOR, LearnerSettings, Limits
from jitai_dash.core.work import run_all
from jitai_dash.learner.environment import Environment, Schedule
from jitai_dash.learner.kernels.running import quickest
from jitai_dash.learner.model import Model
from jitai_dash.learner.posterior.kernels import Rows, Rule, fill_chances, run_learners, walk
from jitai_dash.learner.posterior.prior import prior_state
from jitai_dash.learner.protocol import Lean, Pace, Parameters
from jitai_dash.learner.solving import growing_work, share
from jitai_dash.learner.training import Spans, Training

_ROWS_A_JOB = 200_000
_FLAT = 1e4


def rule_of(settings: LearnerSettings, sign: float) -> Rule:
    smooth = settings.smoothing
    shape = (smooth.steepness, math.log(smooth.offset)) if smooth else (0.0, 0.0)
    lowest, highest = map(float, settings.limits)
    return Rule((settings.noise_sd or 1.0) ** -2.0, float(sign), *shape, lowest, highest)


def _seconds_to_learn(state: Floats) -> float:
    """From one row, uncompiled."""
    return 3e-7 * float(state[0].size)


def _seconds_a_row(actions: int) -> float:
    """For one context's probabilities, uncompiled. Three actions or more take an integral."""
    return 8e-6 if actions == 2 else 4e-5 * actions


def _upper(states: Floats) -> Floats:
    size = states.shape[-1] - 1
    return np.asarray(np.triu(states[..., :size, :size], 1) + np.eye(size))


def moments(states: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of the coefficients of some states, or of their tails."""
    inverse = np.linalg.inv(_upper(states))
    precision = np.diagonal(states, axis1=-2, axis2=-1)[..., None, :-1]
    return np.matvec(inverse, states[..., :-1, -1]), inverse / precision @ inverse.mT


def state_from(mean: Floats, covariance: Floats) -> Floats:
    """The state that has these moments."""
    root = np.linalg.cholesky(covariance[:, ::-1, ::-1])[:, ::-1, ::-1]
    scale, size = np.diagonal(root, axis1=1, axis2=2), mean.shape[1]
    upper = np.linalg.inv(root / scale[:, None])
    state = np.zeros((len(mean), size + 1, size + 1))
    state[:, :size, :size], state[:, :size, size:] = upper, upper @ mean[..., None]
    state[:, np.arange(size), np.arange(size)] = scale**-2.0
    return state


@dataclass(frozen=True, eq=False)
class PosteriorFit:
    """For each span, the posterior of the terms that decide."""

    tails: Floats
    rule: Rule
    measure: Lean = "advantage"

    @cached_property
    def parameters(self) -> Parameters:
        mean, covariance = moments(self.tails)
        variance = np.diagonal(covariance, axis1=-2, axis2=-1)
        if mean.shape[1] > 1:
            mean, variance = mean[:, 1:] - mean[:, :1], variance[:, 1:] + variance[:, :1]
        return {"theta": mean, "sd": np.sqrt(variance)}

    @property
    def certified(self) -> Bools:
        return np.ones(len(self.tails), dtype=bool)

    def probabilities(self, g: Floats, bounds: Ints, limits: Limits) -> Floats:
        rule = self.rule._replace(lowest=float(limits[0]), highest=float(limits[1]))
        found, g = np.empty((g.shape[1], max(self.tails.shape[1], 2))), np.ascontiguousarray(g)
        fill = quickest(fill_chances, len(found) * _seconds_a_row(found.shape[1]))
        share(
            lambda at: fill(self.tails[at], rule, g, bounds[at.start : at.stop + 1], found),
            np.diff(bounds),
        )
        return found

    def leanings(self, g: Floats, bounds: Ints) -> Floats:
        """The probabilities would not do: noise alone often takes them near 0 or 1."""
        means = np.repeat(self.parameters["theta"], np.diff(bounds), axis=0)
        worth = np.pad(np.einsum("ikj,ji->ik", means, g), ((0, 0), (1, 0)))
        return np.asarray(2 * self.rule.sign * (worth - worth.mean(axis=1, keepdims=True)))


@dataclass(frozen=True)
class PosteriorLearner:
    """A normal linear model of the reward, whose posterior gives each action's probability."""

    settings: LearnerSettings
    quick = True

    def advantage(self, training: Training) -> Floats:
        return self.fit(training).parameters["theta"]

    def fit(
        self, training: Training, spans: Spans | None = None, advantage: Floats | None = None
    ) -> PosteriorFit:
        tails = self.states(training, spans or training.spans, len(training.g))
        if advantage is not None:
            mean = np.zeros(tails.shape[:3])[..., 1:]
            mean[:, -advantage.shape[1] :] = advantage
            tails[..., :-1, -1:] = _upper(tails) @ mean[..., None]
        return PosteriorFit(tails, rule_of(self.settings, training.sign))

    def states(self, training: Training, spans: Spans, terms: int | None = None) -> Floats:
        """Each span's state, or its tail for so many of the last terms."""
        blocks, size, _ = prior_state(self.settings, training.model).shape
        size = size if terms is None else terms + 1
        tails = np.empty((len(spans[0]), blocks, size, size))
        self._walk(training, spans, tails, training.g[:, :0], np.empty((0, 2)))
        return tails

    def replay(self, training: Training, spans: Spans, g: Floats, effort: int | None) -> Floats:
        found = np.empty((g.shape[1], len(training.model.actions)))
        self._walk(training, spans, np.empty((0, 1, 1, 1)), g, found)
        return found

    def follow(self, training: Training, spans: Spans, g: Floats) -> Floats:
        return self.replay(training, spans, g, None)

    def _walk(
        self, training: Training, spans: Spans, tails: Floats, g: Floats, chances: Floats
    ) -> None:
        prior, (starts, stops) = prior_state(self.settings, training.model), spans
        rule, dense = rule_of(self.settings, training.sign), np.ascontiguousarray
        rows = Rows(training.x, training.g, training.action, training.chance, training.outcome)
        work = growing_work(starts, stops)
        seconds = _seconds_to_learn(prior) * (work.sum() + len(tails))
        run = quickest(walk, seconds + len(chances) * _seconds_a_row(chances.shape[1]))

        def job(at: slice) -> None:
            run(prior, rule, rows, starts[at], stops[at], tails[at], dense(g[:, at]), chances[at])

        share(job, work)

    def without_prior(self) -> list["PosteriorLearner"]:
        """With the default prior, with that and the default noise, with zero means, and flat."""
        zero, settings = {"prior_mean": (0.0,)}, self.settings
        flat = zero | {"prior_sd": (_FLAT * max(settings.prior_sd or (1.0,)),)}
        losses = (zero | {"prior_sd": (1.0,)}, UNIT_PRIOR, zero, flat)
        others = dict.fromkeys(settings.model_copy(update=loss) for loss in losses)
        return [PosteriorLearner(other) for other in others if other != settings]

    def simulate(self, environment: Environment, schedule: Schedule, pace: Pace) -> Parameters:
        unset = {key: value for key, value in UNIT_PRIOR.items() if not getattr(self.settings, key)}
        limits = {"limits": (environment.lowest, environment.highest)}
        settings = self.settings.model_copy(update=unset | limits)
        x, g = (
            FeatureMap(tuple((f"term {n}",) for n in range(1, len(own)))) for own in environment[:2]
        )
        actions = tuple(map(str, range(len(environment.answered))))
        prior = prior_state(settings, Model(x, g, actions, centred=settings.centred))
        given = environment, schedule, prior, rule_of(settings, environment.sign)
        jobs = schedule.batches(_ROWS_A_JOB)
        each = _seconds_to_learn(prior) + _seconds_a_row(len(actions))
        run = quickest(run_learners, each * len(schedule.rows))
        run_all(lambda job: run(*given, *job), jobs, pace.progress, pace.threads)
        return {}
