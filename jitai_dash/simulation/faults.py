"""Faults planted in a healthy simulated trial, for each health check that reads the log alone.

Only the log is changed: outcomes are not drawn again for the actions that a fault alters.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jitai_dash.core.arrays import Categories, Floats, Ints
from jitai_dash.core.days import DAY
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.simulation.simulated import Simulated

MIN_DECISIONS = 90


@dataclass(frozen=True, eq=False)
class Planted:
    trial: Simulated
    code: str
    """The check that should find it."""
    participant: str | None
    """Whose fault it is; None for the whole study's."""
    now: float | None = None
    """The Unix time at which to check, where the fault is the passing of time."""


@dataclass(frozen=True, eq=False)
class _Site:
    """One participant's rows, or all. A lasting fault begins a third of the way through them."""

    trial: Simulated
    rows: Ints
    random: np.random.Generator

    @property
    def later(self) -> Ints:
        return self.rows[len(self.rows) // 3 :]

    def last_days(self, days: int) -> Ints:
        dates = self.trial.time[self.rows] // DAY
        return np.asarray(self.rows[dates > dates.max() - days])

    def context(self) -> tuple[str, Floats]:
        """The first context that is a number."""
        numbers = [each for each in self.trial.context.items() if isinstance(each[1], np.ndarray)]
        _need(numbers, "a context that is a number")
        return numbers[0][0], np.array(numbers[0][1])

    def with_context(self, name: str, values: Floats) -> Simulated:
        return replace(self.trial, context={**self.trial.context, name: values})

    def available(self, rows: Ints) -> Ints:
        return rows[self.trial.available[rows]]

    def few(self, rows: Ints, count: int = 3) -> Ints:
        _need(len(rows) >= count, "more available and treated decisions")
        return np.sort(self.random.choice(rows, count, replace=False))

    def treated(self) -> Ints:
        return self.few(self.rows[self.trial.action[self.rows] == 1])

    def redrawn(self, rows: Ints, chance: float) -> Simulated:
        trial = _set(self.trial, rows, probability=chance)
        return _acted(trial, rows, self.random.random(len(rows)) < chance)


def plant(simulated: Simulated, fault: str, seed: int = 0) -> Planted:
    """The trial with one fault: the whole study's, or that of one who stayed longest."""
    if fault not in FAULTS:
        raise SpecError(f'There is no fault "{fault}". {suggest(fault, FAULTS)}')
    if fault == "stale_data":
        return _stale(simulated)
    sizes, code = np.bincount(simulated.participant.codes), _FOUND_BY.get(fault, fault)
    try:
        _need(sizes.max() >= MIN_DECISIONS, f"{MIN_DECISIONS} decisions a participant")
        random = np.random.default_rng(seed)
        if fault in _OF_STUDY:
            rows = np.argsort(simulated.time, kind="stable")
            return Planted(_OF_STUDY[fault](_Site(simulated, rows, random)), code, None)
        chosen = random.choice(np.flatnonzero(sizes == sizes.max()))
        rows = np.flatnonzero(simulated.participant.codes == chosen)
        site = _Site(simulated, rows[np.argsort(simulated.decision[rows])], random)
        return Planted(_OF_PARTICIPANT[fault](site), code, simulated.participant.levels[chosen])
    except SpecError as lack:
        raise SpecError(f"The fault {fault} needs {lack}. Change the scenario.") from None


def _need(condition: object, what: str) -> None:
    if not condition:
        raise SpecError(what)


def _set(trial: Simulated, rows: Ints, **values: object) -> Simulated:
    changed: dict[str, Any] = {name: getattr(trial, name).copy() for name in values}
    for name, value in values.items():
        changed[name][rows] = value
    return replace(trial, **changed)


def _acted(trial: Simulated, rows: Ints, action: object) -> Simulated:
    trial = _set(trial, rows, action=action)
    return trial if trial.delivered is None else _set(trial, rows, delivered=action)


def _without(trial: Simulated, rows: Ints) -> Simulated:
    return trial.take(np.setdiff1d(np.arange(len(trial)), rows))


def _with_limits(trial: Simulated) -> tuple[Simulated, tuple[float, float]]:
    low, high = np.nanmin(trial.probability), np.nanmax(trial.probability)
    limits = trial.spec.design.limits or (max(0.9 * low, 0.01), min(0.1 + 0.9 * high, 0.99))
    return replace(trial, spec=trial.spec.changed("design", limits=limits)), limits


def _stale(trial: Simulated) -> Planted:
    """Moved by whole days to end three or four days ago, so that it loads as a running study."""
    now = time.time()
    shift = ((now - trial.time.max()) // DAY - 3) * DAY
    moved = replace(trial, time=trial.time + shift, arrival=trial.arrival + shift)
    return Planted(moved, "stale_data", None, now)


def _invalid_probability(site: _Site) -> Simulated:
    return _set(site.trial, site.few(site.available(site.later)), probability=[np.nan, 0, 1])


def _probability_out_of_limits(site: _Site) -> Simulated:
    trial, (_, high) = _with_limits(site.trial)
    return replace(site, trial=trial).redrawn(site.few(site.available(site.later)), (1 + high) / 2)


def _miscalibrated(site: _Site) -> Simulated:
    """The other action's probability is logged; or, where that is the same, the draw is ignored."""
    trial = site.trial
    if np.nanmean(np.abs(trial.probability - 0.5)) < 0.1:
        return _acted(trial, site.available(site.later), 1)
    return _set(trial, site.rows, probability=1 - trial.probability[site.rows])


def _treated_while_unavailable(site: _Site) -> Simulated:
    return _set(site.trial, site.treated(), available=False, probability=np.nan)


def _conflicting_duplicate(site: _Site) -> Simulated:
    [row], size = site.few(site.available(site.later), 1), len(site.trial)
    trial = site.trial.take(np.append(np.arange(size), row))
    trial = replace(trial, conflicting=np.isin(np.arange(size + 1), [row, size]))
    return _acted(trial, np.array([size]), 1 - trial.action[row])


def _stuck_policy(site: _Site) -> Simulated:
    """Frozen at its latest value away from the limits, where a freeze can be told from health."""
    trial, rows = site.trial, site.available(site.later)
    low, high = np.nanmin(trial.probability), np.nanmax(trial.probability)
    _need(low < high, "a policy that learns")
    past = trial.probability[site.available(site.rows[: -len(site.later)])]
    free = np.append(0.5, past[(past > low + 0.01) & (past < high - 0.01)])
    trial = site.redrawn(rows, free[-1])
    if trial.policy is None:
        return trial
    codes = trial.policy.codes.copy()
    codes[site.later] = codes[site.later[0]]
    return replace(trial, policy=Categories(codes, trial.policy.levels))


def _policy_mismatch(site: _Site) -> Simulated:
    _need(site.trial.spec.learner.deployed, "a deployed learner, as in the smoking scenario")
    chance: Floats = site.trial.probability[site.later]
    return _set(site.trial, site.later, probability=chance - 0.01 * np.sign(chance - 0.5))


def _missing_outcomes(site: _Site) -> Simulated:
    lost = site.few(site.later, len(site.later) // 2)
    return _set(site.trial, lost, outcome=np.nan, arrival=np.nan)


def _missing_decisions(site: _Site) -> Simulated:
    return _without(site.trial, site.later[:3])


def _pinned_at_limit(site: _Site) -> Simulated:
    trial, (_, high) = _with_limits(site.trial)
    return replace(site, trial=trial).redrawn(site.available(site.later), high)


def _unusual_dose(site: _Site) -> Simulated:
    """For the last week the less likely action is taken every time."""
    week = site.available(site.last_days(7))
    return _acted(site.trial, week, site.trial.probability[week].mean() <= 0.5)


def _flat_outcome(site: _Site) -> Simulated:
    _need(site.trial.spec.design.outcome_type != "binary", "an outcome that is not binary")
    rows = site.later[:30]
    return _set(site.trial, rows, outcome=0, arrival=site.trial.time[rows])


def _outcome_out_of_range(site: _Site) -> Simulated:
    kind = site.trial.spec.design.outcome_type
    _need(kind != "binary", "an outcome that is not binary")
    rows, code = site.few(site.later), 9999 if kind == "count" else -1024
    return _set(site.trial, rows, outcome=code, arrival=site.trial.time[rows])


def _stuck_context(site: _Site) -> Simulated:
    name, values = site.context()
    values[site.later] = values[site.later[0]]
    return site.with_context(name, values)


def _missing_context(site: _Site) -> Simulated:
    name, values = site.context()
    values[site.rows] = np.nan
    return site.with_context(name, values)


def _silent_participant(site: _Site) -> Simulated:
    _need(len(site.rows) < len(site.trial), "two or more participants")
    return _without(site.trial, site.later)


def _time_order(site: _Site) -> Simulated:
    rows = site.few(site.later, 1)
    return _set(site.trial, rows, time=site.trial.time[rows] - DAY - 3600)


def _fallback_policy(site: _Site) -> Simulated:
    rows = site.available(site.later)[:10]
    trial = site.redrawn(rows, 0.5)
    policy = trial.policy or Categories(np.zeros(len(trial), dtype=np.int32), ("v1",))
    codes = policy.codes.copy()
    codes[rows] = len(policy.levels)
    spec = trial.spec.changed("design", fallback_policies=["fallback"])
    return replace(
        trial,
        spec=spec.changed("columns", policy="policy"),
        policy=Categories(codes, (*policy.levels, "fallback")),
    )


def _delivery_mismatch(site: _Site) -> Simulated:
    spec = site.trial.spec.changed("columns", delivered="delivered")
    trial = replace(site.trial, spec=spec, delivered=site.trial.action.clip(0))
    return _set(trial, site.treated(), delivered=0)


def _invalid_action(site: _Site) -> Simulated:
    return _set(site.trial, site.few(site.available(site.later)), action=-1)


def _future_time(site: _Site) -> Simulated:
    return _set(site.trial, site.rows[-1:], time=time.time() + 365 * DAY)


def _stuck_day(site: _Site) -> Simulated:
    return _set(site.trial, site.later, day=site.trial.day[site.later[0]])


def _repeated_decision(site: _Site) -> Simulated:
    """Each later decision is written again 4 ms on, under a number of its own."""
    size = len(site.trial)
    trial = site.trial.take(np.append(np.arange(size), site.later))
    copies, numbers = np.arange(size, len(trial)), trial.decision[site.later]
    numbers = 2 * numbers - numbers[0]
    trial = _set(trial, copies, time=trial.time[copies] + 0.004, decision=numbers + 1)
    return _set(trial, site.later, decision=numbers)


def _outage(site: _Site) -> Simulated:
    return _set(site.trial, site.last_days(5), outcome=np.nan, arrival=np.nan)


def _low_availability(site: _Site) -> Simulated:
    rows = site.last_days(14)
    return _acted(_set(site.trial, rows, available=False, probability=np.nan), rows, 0)


def _stopped_together(site: _Site) -> Simulated:
    """Five in eight of the participants have no row after one date."""
    codes = site.trial.participant.codes
    _need(codes.max() >= 4, "five or more participants")
    stopped = site.random.permutation(codes.max() + 1) < (codes.max() + 1) * 5 / 8
    dates = site.trial.time // DAY
    return site.trial.take(~stopped[codes] | (dates <= dates[site.later[0]]))


def _imbalance(site: _Site) -> Simulated:
    """The service targets a context. Where it logs ½, it treats at 90% and 10%."""
    (_, values), rows = site.context(), site.available(site.later)
    chance, lean = site.trial.probability[rows], np.where(values[rows] > values.mean(), 0.8, -0.8)
    drawn = site.random.random(len(rows)) < chance + lean * np.minimum(chance, 1 - chance)
    return _acted(site.trial, rows, drawn)


def _late_context(site: _Site) -> Simulated:
    """A context is measured after the decision, and treatment raises it by half an SD."""
    name, values = site.context()
    return site.with_context(name, values + 0.5 * values.std() * site.trial.action.clip(0))


def _shifted_outcomes(site: _Site) -> Simulated:
    """Each row holds the outcome of its participant's next decision."""
    trial = site.trial
    rows = np.lexsort((trial.decision, trial.participant.codes))
    follows = np.diff(trial.participant.codes[rows]) == 0
    return _set(trial, rows[:-1][follows], outcome=trial.outcome[rows[1:][follows]])


def _constant_outcome(site: _Site) -> Simulated:
    codes = site.trial.participant.codes
    _need(codes.max() > 0, "two or more participants")
    return replace(site.trial, outcome=(codes % 2).astype(np.float64), arrival=site.trial.time)


def _by_name(*planters: Callable[[_Site], Simulated]) -> dict[str, Callable[[_Site], Simulated]]:
    return {planter.__name__.removeprefix("_"): planter for planter in planters}


_OF_STUDY = _by_name(
    _outage,
    _low_availability,
    _stopped_together,
    _imbalance,
    _late_context,
    _shifted_outcomes,
    _constant_outcome,
)
_OF_PARTICIPANT = _by_name(
    _invalid_probability,
    _probability_out_of_limits,
    _miscalibrated,
    _treated_while_unavailable,
    _conflicting_duplicate,
    _repeated_decision,
    _stuck_policy,
    _policy_mismatch,
    _missing_outcomes,
    _missing_decisions,
    _pinned_at_limit,
    _unusual_dose,
    _flat_outcome,
    _outcome_out_of_range,
    _stuck_context,
    _missing_context,
    _silent_participant,
    _time_order,
    _future_time,
    _stuck_day,
    _fallback_policy,
    _delivery_mismatch,
    _invalid_action,
) | {"one_outage": _outage, "one_unavailable": _low_availability}
_FOUND_BY = {
    "outage": "missing_outcomes",
    "one_outage": "missing_outcomes",
    "one_unavailable": "low_availability",
    "late_context": "imbalance",
    "shifted_outcomes": "imbalance",
}
"""Every other fault has the name of its check."""
FAULTS = ("stale_data", *_OF_STUDY, *_OF_PARTICIPANT)
