"""The simulated participants as a learner meets them, one decision at a time.

A learner walks through `Schedule.rows`, calls `decide` with each row's probabilities, and learns
from `Environment.reward`. It draws no random numbers, so threads cannot change a trial.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.learner.kernels.compiler import Flags, Integers, Matrix, Stack, Vector, compiled
from jitai_dash.learner.kernels.decisions import draw_action

RECENT = 5
"""The dose is the share of this many previous decisions that were treated."""


class Schedule(NamedTuple):
    """Which learner decides each row, and which rewards it knows by then."""

    rows: Integers
    """Every row, grouped by learner, in the order in which it is decided."""
    bounds: Integers
    """Learner l has rows[bounds[l]:bounds[l + 1]]."""
    arrivals: Integers
    """The rows that may yield a reward, grouped by learner, in the order in which they arrive.
    Skip those whose reward turns out to be NaN."""
    known: Integers
    """rows[i] is decided knowing its learner's part of arrivals[:known[i]].
    It is one longer than `rows`."""

    def batches(self, rows: int) -> list[tuple[int, int]]:
        """The learners, cut into runs that have about so many rows."""
        learners = len(self.bounds) - 1
        step = max(1, rows * learners // len(self.rows))
        return [(first, min(first + step, learners)) for first in range(0, learners, step)]


class Environment(NamedTuple):
    """Rows are grouped by participant, in order of decision."""

    x: Matrix
    """Terms by rows: what the learner sees of the reward, the intercept first."""
    g: Matrix
    """Likewise, for its policy."""
    sign: float
    """1 where a higher reward is better, and -1 where it is a cost."""
    lowest: float
    highest: float
    """The limits within which the learner must keep its probabilities."""

    decision: Integers
    coin: Vector
    outcomes: Stack
    """Previous actions by actions by rows. Without carry-over, one previous action serves both."""
    answered: Annotated[Bools, np.bool_, 2]
    """Actions by rows: whether the outcome is ever observed."""
    tolerance: Vector
    """The dose above which a treatment is ignored."""
    pause: Integers
    """How many of the next decisions a treatment makes unavailable."""
    centre: float
    sd: float

    available: Flags
    """Written by `decide`, as are the rest."""
    probability: Matrix
    """Rows by actions."""
    action: Annotated[Ints, np.int8, 1]
    dose: Vector
    outcome: Vector
    reward: Vector
    """(outcome - centre) / sd, without the sign. NaN if unavailable or never observed."""


def new_environment(outcomes: Floats, **given: Any) -> Environment:
    """An environment with nothing decided yet. By default no decision bears on a later one."""
    actions, size = outcomes.shape[1:]
    plain: dict[str, Any] = {
        "decision": np.ones(size, np.int64),
        "answered": np.ones((actions, size), dtype=bool),
        "tolerance": np.ones(size),
        "pause": np.zeros(size, np.int64),
        "available": np.ones(size, dtype=bool),
        "action": np.zeros(size, np.int8),
        "probability": np.full((size, actions), np.nan),
        **{name: np.full(size, np.nan) for name in ("dose", "outcome", "reward")},
    }
    return Environment(outcomes=outcomes, **plain | given)


@compiled(inner=True)
def decide(trial: Environment, row: int, chances: Vector) -> None:
    """Draw a row's action, and work out what follows from it. Take each person's rows in order."""
    action = 0
    if trial.available[row]:
        for each in range(len(chances)):
            trial.probability[row, each] = chances[each]
        action = draw_action(chances, trial.coin[row])
    trial.action[row] = action
    treated = 0
    for back in range(1, min(trial.decision[row], RECENT + 1)):
        treated += trial.action[row - back] > 0
    trial.dose[row] = treated / RECENT
    if trial.answered[action, row]:
        carried = len(trial.outcomes) > 1 and trial.decision[row] > 1 and trial.action[row - 1] > 0
        heeded = action * (trial.dose[row] <= trial.tolerance[row])
        trial.outcome[row] = trial.outcomes[int(carried), heeded, row]
        if trial.available[row]:
            trial.reward[row] = (trial.outcome[row] - trial.centre) / trial.sd
    for later in range(row + 1, row + 1 + (action > 0) * trial.pause[row]):
        trial.available[later] = False


@compiled()
def decide_all(trial: Environment, chances: Vector) -> None:
    """Decide every row with the same chance of each action."""
    for row in range(len(trial.coin)):
        decide(trial, row, chances)
