"""Works out which learner decides each row, and which outcomes it knows by then.

Pooling, nightly updates, and late or missing outcomes all come down to this, so a sampler need
know nothing of them.
"""

import numpy as np

from jitai_dash.core.arrays import Floats, Ints, run_bounds
from jitai_dash.core.days import DAY
from jitai_dash.learner.environment import Environment, Schedule
from jitai_dash.learner.updates import A_MONDAY, HOUR, UPDATE_HOUR
from jitai_dash.simulation.potential import Potential
from jitai_dash.simulation.scenario import Scenario

_PERIOD = {"nightly": DAY, "weekly": 7 * DAY}
_AN_UPDATE = A_MONDAY * DAY + UPDATE_HOUR * HOUR


def make_schedule(scenario: Scenario, potential: Potential, trial: Environment) -> Schedule:
    size = len(potential.time)
    rows, learner = np.arange(size), potential.participant
    if scenario.pooling == "study":
        rows, learner = np.lexsort((trial.decision, potential.time)), np.zeros_like(learner)
    bounds = run_bounds(learner)
    places = np.flatnonzero((trial.available & ~np.isnan(potential.arrival))[rows])
    first_use = places + 1
    if scenario.updates != "step" or scenario.late or scenario.delay_hours:
        ready = _next_update(scenario, potential.arrival[rows[places]])
        span = max(potential.time.max(), ready.max(initial=0)) + 1
        clock = learner * span + potential.time[rows]
        first_use = np.maximum(first_use, np.searchsorted(clock, learner[places] * span + ready))
        order = np.argsort(first_use, kind="stable")
        places, first_use = places[order], first_use[order]
    known = np.bincount(first_use, minlength=size + 1).cumsum()
    return Schedule(rows, bounds, rows[places], known)


def versions(schedule: Schedule) -> Ints:
    """For each row, in the log's order, how many updates its learner has had."""
    count = np.cumsum(np.diff(schedule.known[:-1], prepend=0) > 0, dtype=np.int64)
    bounds = schedule.bounds
    version = np.empty_like(count)
    version[schedule.rows] = count - np.repeat(count[bounds[:-1]], np.diff(bounds))
    return version


def _next_update(scenario: Scenario, moments: Floats) -> Floats:
    if scenario.updates == "step":
        return moments
    period = _PERIOD[scenario.updates]
    return np.ceil((moments - _AN_UPDATE) / period) * period + _AN_UPDATE
