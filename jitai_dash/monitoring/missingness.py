"""Checks that participants stay available, and that their outcomes arrive under every action."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from math import log as ln

import numpy as np
from scipy.special import bdtrc

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.calibration import has_every_chance, tested_actions
from jitai_dash.core.days import DAY
from jitai_dash.core.findings import Severity
from jitai_dash.core.labels import action_name
from jitai_dash.monitoring.runs import chance_of_run
from jitai_dash.monitoring.surges import SURE, current_surge, worst_surge
from jitai_dash.monitoring.trial import CannotCheck, Retest, Signal, Trial

_CHANCE = 0.01
_BLANK_DAY_CHANCE = 1e-4
_Z_BY_ACTION = 3.5
_LATEST = 10


def missing_outcomes(trial: Trial) -> Iterator[Signal]:
    if not trial.due.any():
        raise CannotCheck("none_due")
    if not (trial.due & np.isnan(trial.log.outcome)).any():
        return
    order = trial.in_study_order(trial.due)
    if trial.missing.any():
        yield from _not_arriving(trial, order[trial.owed[order]] if len(trial.absent) else order)
    # The effect uses the rows of those who were away, so a bias there counts too.
    if signal := _by_action(trial, order):
        yield replace(signal, retest=Retest(order, partial(_by_action, trial)))


def _not_arriving(trial: Trial, order: Ints) -> Iterator[Signal]:
    judged = trial.owed
    outage, rate = _study_outage(trial, order), _study_rate(trial, order)
    if outage:
        # What the whole study lost is not each participant's finding as well.
        judged = judged.copy()
        judged[outage.rows] = False
    found = [each for each in (outage, rate) if each]
    if found:
        gravest = next((each for each in found if each.severity == "urgent"), found[0])
        yield _reopening(trial, gravest, order)

    due, lost = trial.count(judged), trial.count(judged & trial.missing)
    watch, urgent = trial.thresholds.missing_watch, trial.thresholds.missing_urgent
    high, grave = (bdtrc(lost - 1, due, level) < _CHANCE for level in (watch, urgent))
    lately = _latest_share(trial, judged, trial.missing) > 0.25
    for participant in np.flatnonzero(high | lately).tolist():
        rows = trial.own(participant, judged)
        signal = _own_outage(trial, rows)
        if high[participant] and (
            not signal or (grave[participant] and signal.severity == "watch")
        ):
            signal = _lost(
                trial, rows, "missing_outcomes", "urgent" if grave[participant] else "watch"
            )
        if signal:
            yield _reopening(trial, replace(signal, participant=participant), rows)


def _lost(trial: Trial, due: Ints, kind: str, severity: Severity) -> Signal:
    rows = due[trial.missing[due]]
    facts = {"missing": len(rows), "due": len(due), "share": len(rows) / len(due)}
    awaited = None if trial.log.awaited is None else int(trial.log.awaited[rows].sum())
    return Signal(None, rows, {**facts, "awaited": awaited or None}, kind, severity)


def _rates(trial: Trial, missing: Bools) -> tuple[float, tuple[float, float]]:
    """The usual share missing; and those of a partial outage and of a full one."""
    watch, urgent = trial.thresholds.missing_watch, trial.thresholds.missing_urgent
    usual = min(max(float(missing.mean()), watch), urgent)
    # A share that has been high from the start is no outage.
    usual = max(usual, min(float(missing[: ceil(len(missing) / 3)].mean()), 0.5))
    floor = max(usual, urgent)
    return usual, (0.3 + 0.7 * floor, 0.9 + 0.1 * floor)


def _study_rate(trial: Trial, rows: Ints) -> Signal | None:
    """One blank can pass any threshold at first, so the rate must be clear of the level below."""
    watch, urgent = trial.thresholds.missing_watch, trial.thresholds.missing_urgent
    count, of = np.count_nonzero(trial.missing[rows]), len(rows)
    if count > urgent * of and bdtrc(count - 1, of, watch) < _CHANCE / 10:
        return _lost(trial, rows, "missing_outcomes", "urgent")
    if count > watch * of and bdtrc(count - 1, of, watch / 2) < _CHANCE:
        return _lost(trial, rows, "missing_outcomes", "watch")
    return None


def _study_outage(trial: Trial, rows: Ints) -> Signal | None:
    missing = trial.missing[rows]
    usual, raised = _rates(trial, missing)

    def shared(surge: slice) -> bool:
        lost = rows[surge][missing[surge]]
        several = len(trial.people(lost)) > 2 or trial.lasts(lost, 1)
        return several and _concerns_most(trial, rows[surge], missing[surge], usual)

    surge = current_surge(missing, usual, raised)
    if surge := surge if surge and shared(surge) else _blank_day(trial, rows, missing):
        return _lost(trial, rows[surge], "outage", "urgent")
    surge = worst_surge(missing, usual, raised, SURE + ln(len(rows)))
    if surge and shared(surge) and trial.lasts(rows[surge], 0.25):
        return _lost(trial, rows[surge], "past_outage", "watch")
    return None


def _blank_day(trial: Trial, rows: Ints, missing: Bools) -> slice | None:
    """The closing run of missing outcomes, if it holds all that fell due in the last day.

    A small study has too few in a day for a surge, but its own past can make them unlikely.
    """
    run = int(missing[::-1].argmin())
    if run == 0 or trial.times is None or trial.now is None:
        return None
    day_began = trial.now - trial.thresholds.outcome_due_hours * 3600 - DAY
    sizes = (np.float64(n) for n in (run, missing[:-run].sum(), len(rows) - run))
    unlikely = chance_of_run(*map(np.asarray, sizes)) < _BLANK_DAY_CHANCE
    return slice(-run, None) if unlikely and trial.times[rows[-run - 1]] <= day_began else None


def _own_outage(trial: Trial, rows: Ints) -> Signal | None:
    missing = trial.missing[rows]
    usual, raised = _rates(trial, missing)
    surge = current_surge(missing, usual, raised)
    if not surge or not trial.lasts(rows[surge], 1):
        return None
    sure = current_surge(missing, trial.thresholds.missing_urgent, raised)
    grave = sure and trial.lasts(rows[surge], 2)
    return _lost(trial, rows[surge], "outage", "urgent" if grave else "watch")


def _reopening(trial: Trial, signal: Signal, judged: Ints) -> Signal:
    """The signal, with what tells after a note whether there is more."""

    def test(rows: Ints) -> Signal | None:
        missing = trial.missing[rows]
        surge = worst_surge(missing, *_rates(trial, missing), ln(len(rows) / _CHANCE))
        if surge:
            kind = "outage" if surge.stop == len(rows) else "past_outage"
            return _lost(trial, rows[surge], kind, "watch")
        chance = bdtrc(missing.sum() - 1, len(rows), trial.thresholds.missing_watch)
        return _lost(trial, rows, "missing_outcomes", "watch") if chance < _CHANCE / 10 else None

    # This rises only while outcomes go on missing at more than the threshold's rate.
    excess = np.count_nonzero(trial.missing[judged]) - trial.thresholds.missing_watch * len(judged)
    return replace(signal, marks={"excess": excess}, slack=2, retest=Retest(judged, test))


def _by_action(trial: Trial, rows: Ints) -> Signal | None:
    """A randomisation test, so that those who are both treated and absent more are no alarm."""
    log, design = trial.log, trial.log.spec.design
    has_chances, among = has_every_chance(log), np.zeros(len(trial.log), dtype=bool)
    among[rows] = True
    rows = np.flatnonzero(among & (trial.randomised if has_chances else log.action >= 0))
    action, absent = log.action[rows], np.isnan(log.outcome[rows])
    if not absent.any() or absent.all():
        return None
    centred, scores = absent - absent.mean(), []
    for k in tested_actions(log):
        taken = action == k
        if has_chances:
            chance = log.probabilities[:, k][rows]
        else:
            codes = log.participant.codes[rows]
            chance = (np.bincount(codes, taken) / np.maximum(np.bincount(codes), 1))[codes]
        spread = np.sqrt(centred**2 @ (chance * (1 - chance)))
        scores.append((abs(centred @ (taken - chance)) - 0.5) / max(spread, 1e-9))
    if max(scores) <= _Z_BY_ACTION:
        return None
    least, *_, most = sorted(
        (absent[action == k].mean(), action_name(design, design.actions[k]))
        for k in np.unique(action).repeat(2)
    )
    facts = {"most": most[0], "most_after": most[1], "least": least[0], "least_after": least[1]}
    marks = {"z": max(scores)}
    kind = "missing_by_action"
    return Signal(None, rows[absent], facts, kind, "watch", part="by action", marks=marks, slack=1)


def low_availability(trial: Trial) -> Iterator[Signal]:
    log, judged = trial.log, trial.present(trial.trusted)
    if log.spec.columns.available is False:
        raise CannotCheck("always_available")
    busy = judged & log.known_unavailable
    if not busy.any():
        return
    order = trial.in_study_order(judged)
    usual = _usual_absence(busy[order], otherwise=0.5)
    rows = _collapse(trial, order, usual)
    several = rows is not None and len(trial.people(rows)) >= min(2, len(log.participants))
    if rows is not None and several and _concerns_most(trial, rows, busy[rows], usual):
        yield _unavailable(trial, order, rows)
        return
    for participant in np.flatnonzero(_latest_share(trial, judged, busy) >= 0.8).tolist():
        own = trial.own(participant, judged)
        if (rows := _collapse(trial, own, _usual_absence(busy[own], usual))) is not None:
            yield replace(_unavailable(trial, own, rows), participant=participant, severity="watch")


def _usual_absence(busy: Bools, otherwise: float) -> float:
    """The share unavailable, by whichever opening part of the rows has least of it."""
    share = min(busy[: max(ceil(len(busy) / part), 2 * _LATEST)].mean() for part in (1, 3, 10))
    return otherwise if share == 1 else max(float(share), 0.05)


def _collapse(trial: Trial, rows: Ints, usual: float) -> Ints | None:
    """The latest rows, if availability has been at a tenth of the usual for `silent_days`."""
    surge = current_surge(trial.log.known_unavailable[rows], usual, [0.9 + 0.1 * usual])
    return rows[surge] if surge and trial.lasts(rows[surge], trial.thresholds.silent_days) else None


def _unavailable(trial: Trial, judged: Ints, rows: Ints) -> Signal:
    available, days = trial.log.available, trial.days_over(rows)
    before = available[judged[: -len(rows)]]
    facts = {"available": available[rows].sum(), "days": days and int(days) + 1}
    return Signal(None, rows, {**facts, "before": before.mean() if len(before) else None})


def _latest_share(trial: Trial, judged: Bools, events: Bools) -> Floats:
    """For each participant, the share of events in their last ten judged rows: a quick screen."""
    rows = np.flatnonzero(judged)
    if len(rows) == 0:
        return np.zeros(len(trial.log.participants))
    bounds = np.searchsorted(rows, trial.log.bounds)
    places = bounds[1:, None] - np.arange(1, _LATEST + 1)
    own = places >= bounds[:-1, None]
    return np.asarray((events[rows[places.clip(0)]] & own).sum(axis=1) / own.sum(axis=1).clip(1))


def _concerns_most(trial: Trial, rows: Ints, events: Bools, usual: float) -> bool:
    """Whether over half of the participants who have some rows have more events than usual."""
    codes = trial.log.participant.codes[rows]
    sizes, counts = np.bincount(codes), np.bincount(codes, events)
    return bool(np.count_nonzero(counts > usual * sizes) > np.count_nonzero(sizes) / 2)
