"""The simulated participants as a learner meets them, one decision at a time.

A learner walks through `Schedule.rows`, calls `decide` with each row's probabilities, and learns
from `Environment.reward`. It draws no random numbers, so threads cannot change a trial.
"""

from typing import NamedTuple

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.learner.kernels.compiler import compiled
from jitai_dash.learner.kernels.decisions import draw_action

RECENT = 5
"""The dose is the share of this many previous decisions that were treated."""


class Schedule(NamedTuple):
    """Which learner decides each row, and which rewards it knows by then."""

    rows: Ints
    """Every row, grouped by learner, in the order in which it is decided."""
    bounds: Ints
    """Learner l has rows[bounds[l]:bounds[l + 1]]."""
    arrivals: Ints
    """The rows that may yield a reward, grouped by learner, in the order in which they arrive.
    Skip those whose reward turns out to be NaN."""
    known: Ints
    """rows[i] is decided knowing its learner's part of arrivals[:known[i]].
    It is one longer than `rows`."""


class Environment(NamedTuple):
    """Rows are grouped by participant, in order of decision."""

    x: Floats
    """Terms by rows: what the learner sees, the intercept first."""
    sign: float
    """1 where a higher reward is better, and -1 where it is a cost."""
    lowest: float
    highest: float
    """The limits within which the learner must keep its probabilities."""

    decision: Ints
    coin: Floats
    outcomes: Floats
    """Previous actions by actions by rows. Without carry-over, one previous action serves both."""
    answered: Bools
    """Actions by rows: whether the outcome is ever observed."""
    tolerance: Floats
    """The dose above which a treatment is ignored."""
    pause: Ints
    """How many of the next decisions a treatment makes unavailable."""
    centre: float
    sd: float

    available: Bools
    """Written by `decide`, as are the rest."""
    probability: Floats
    """Rows by actions."""
    action: Ints
    dose: Floats
    outcome: Floats
    reward: Floats
    """(outcome - centre) / sd, without the sign. NaN if unavailable or never observed."""


@compiled(inner=True)
def decide(trial: Environment, row: int, chances: Floats) -> None:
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
def decide_all(trial: Environment, chances: Floats) -> None:
    """Decide every row with the same chance of each action."""
    for row in range(len(trial.coin)):
        decide(trial, row, chances)
