"""The actor-critic as a trial's sampler, on the learner's own kernels."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.work import Progress, run_all
from jitai_dash.learner.environment import Environment, Schedule, decide
from jitai_dash.learner.kernels.actor import solve_actor
from jitai_dash.learner.kernels.compiler import compiled
from jitai_dash.learner.kernels.critic import new_critic, solve_critic, update_critic
from jitai_dash.learner.kernels.policy import policy_chances

_LEARNERS_AT_ONCE = 64
_FIRST_STAGE = 500


class Checkpoints(NamedTuple):
    """Each actor-critic's parameters after some numbers of its decisions."""

    marks: Ints
    mu: Floats
    """Learners by marks by actions by terms."""
    theta: Floats
    """Learners by marks by terms."""


def sample(
    trial: Environment,
    schedule: Schedule,
    penalty: float,
    history: Checkpoints,
    progress: Progress | None,
    threads: int | None,
) -> None:
    """Learners go forward in stages, so that even a single long one can be cancelled."""
    terms, sizes = len(trial.x), np.diff(schedule.bounds)
    seen, ends = np.empty((terms, len(schedule.arrivals))), schedule.known[schedule.bounds[:-1]]
    # Each decision revisits all the earlier ones, so stages of equal work shorten like 1 / √k.
    stages = int(np.ceil((sizes.max() / _FIRST_STAGE) ** 2))
    edges = (_FIRST_STAGE * np.sqrt(np.arange(stages + 1))).round().astype(int).tolist()
    done, total = 0, len(sizes) * stages

    def count(*_: int) -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, total)

    advance = partial(_advance, trial, schedule, seen, ends, penalty, history)
    for first in range(0, len(sizes), _LEARNERS_AT_ONCE):
        states = [
            (learner, new_critic(2 * terms), np.zeros((2, terms)), np.zeros((1, terms)))
            for learner in range(first, min(first + _LEARNERS_AT_ONCE, len(sizes)))
        ]
        for stage in pairwise(edges):
            run_all(lambda job: advance(*job), [(*s, *stage) for s in states], count, threads)


@compiled()
def _advance(
    trial: Environment,
    schedule: Schedule,
    seen: Floats,
    ends: Ints,
    penalty: float,
    history: Checkpoints,
    learner: int,
    critic: Floats,
    mu: Floats,
    theta: Floats,
    start: int,
    stop: int,
) -> None:
    """Make one learner's decisions from `start` up to `stop`. It fills `seen` up to its end."""
    begin, chances = schedule.bounds[learner], np.empty((1, 2))[0]
    for place in range(begin + start, min(begin + stop, schedule.bounds[learner + 1])):
        row = schedule.rows[place]
        policy_chances(trial.x, row, theta, trial.lowest, trial.highest, chances)
        decide(trial, row, chances[1])
        before = ends[learner]
        for arrival in range(schedule.known[place], schedule.known[place + 1]):
            source, slot = schedule.arrivals[arrival], ends[learner]
            if not np.isnan(trial.reward[source]):
                for term in range(len(seen)):
                    seen[term, slot] = trial.x[term, source]
                update_critic(critic, seen, slot, trial.action[source], trial.reward[source])
                ends[learner] = slot + 1
        end = ends[learner]
        if end > before:
            solve_critic(critic, mu)
            solve_actor(seen, seen, schedule.known[begin], end, mu, trial.sign, penalty, theta)
        for mark in range(len(history.marks)):
            if history.marks[mark] == place - begin + 1:
                for term in range(len(seen)):
                    history.mu[learner, mark, 0, term] = mu[0, term]
                    history.mu[learner, mark, 1, term] = mu[1, term]
                    history.theta[learner, mark, term] = theta[0, term]
