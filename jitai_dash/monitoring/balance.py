"""Checks that actions follow their logged probabilities, and nothing else known before them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import log as ln

import numpy as np

from jitai_dash.core.arrays import Categories, Column, Floats, Ints, Rows
from jitai_dash.core.calibration import (
    Departure,
    action_cells,
    balance_bets,
    calibration_bets,
    departures,
    fitting_reading,
    only_taken,
    tested_actions,
)
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import PAST_OUTCOMES, columns_of, feature_column, levels_of
from jitai_dash.core.labels import action_name
from jitai_dash.core.log import Log
from jitai_dash.monitoring.trial import CannotCheck, Retest, Signal, Trial

PREVIOUS_OUTCOME = "@previous_outcome"
_OWN_BLOCK, _STUDY_BLOCK = 50, 500
_SUSPECT = 4


def miscalibrated(trial: Trial) -> Iterator[Signal]:
    log, thresholds, rows = trial.log, trial.thresholds, _randomised(trial)
    if fitting_reading(log):
        kind = f"misread_as_{log.spec.design.probability_of}"
        yield Signal(rows=rows, kind=kind, marks={}, part="reading")
        return

    def test(block: int, rows: Ints) -> Signal | None:
        bets, whole = calibration_bets(log, rows), np.array([0, len(rows)])
        found = departures(bets, rows, whole, thresholds.calibration_alpha, block)
        return _miscalibration(log, found[0]) if found else None

    people, bounds = len(log.participants), np.searchsorted(rows, log.bounds)
    alpha = thresholds.participant_calibration_alpha / people
    found = departures(calibration_bets(log, rows), rows, bounds, alpha, _OWN_BLOCK)
    for each in found:
        retest = Retest(trial.own(each.group, trial.randomised), partial(test, _OWN_BLOCK))
        yield replace(_miscalibration(log, each), participant=each.group, retest=retest)
    drawn = trial.randomised
    if found and len(found) <= people / 2:
        # A few participants' faults are theirs, and not the study's as well.
        drawn = drawn & ~np.isin(log.participant.codes, [each.group for each in found])
    if drawn.any() and not (found and people == 1):
        yield from _of_rows(trial.in_study_order(drawn), partial(test, _STUDY_BLOCK))


def imbalance(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    _randomised(trial)
    if only_taken(log):
        raise CannotCheck("only_taken")
    if fitting_reading(log):
        raise CannotCheck("misread")
    order = trial.in_study_order(trial.randomised)
    all_cells, tested = action_cells(log, order), list(_known_before(log))
    alpha = trial.thresholds.calibration_alpha / max(len(tested), 1)
    relied_on = not set(PAST_OUTCOMES).isdisjoint(columns_of(log.spec.named_features, log.columns))

    def test(
        name: str, level: str | None, column: Column, alpha: float, rows: Ints
    ) -> Signal | None:
        values = _values(column, level, rows)
        bets = balance_bets(all_cells if rows is order else action_cells(log, rows), values)
        found = departures(bets, rows, np.array([0, len(rows)]), alpha, _STUDY_BLOCK)
        if not found:
            return None
        rows, past = found[0].rows, name == PREVIOUS_OUTCOME
        return Signal(
            rows=rows,
            facts=_contrast(log, rows, _values(column, level, rows))
            | {"column": name, "level": level},
            kind="outcome_imbalance" if past else "imbalance",
            severity="watch" if past and not relied_on else "urgent",
            part=name,
            marks={"evidence": found[0].evidence},
            slack=ln(100),
        )

    signals, residuals = [], _residuals(trial)
    for name, level, column in tested:
        found = list(_of_rows(order, partial(test, name, level, column, alpha)))
        own_test = partial(test, name, level, column, alpha / len(log.participants))
        if not found:
            for who in _suspects(trial, residuals, _values(column, level, slice(None))):
                found += _of_rows(trial.own(who, trial.randomised), own_test, who)
        signals += found
    # Of a text column's levels, the one with the strongest evidence stands for the column.
    signals.sort(key=lambda each: (each.marks or {})["evidence"])
    return iter({(each.participant, each.part): each for each in signals}.values())


def _residuals(trial: Trial) -> list[Floats]:
    """For each tested action, whether it was taken less its chance; 0 if not randomised."""
    log = trial.log
    each = ((log.action == k) - log.probabilities[:, k] for k in tested_actions(log))
    return [np.where(trial.randomised, residual, 0) for residual in each]


def _suspects(trial: Trial, residuals: list[Floats], values: Floats) -> list[int]:
    """The participants whose own actions lean on some values: a quick screen before the test."""
    blank = np.isnan(values)
    z = values - values[blank.argmin()]
    z[blank] = 0
    size = np.diff(trial.log.bounds).clip(1)
    z -= trial.spread(trial.each(np.add, z) / size)
    terms = (z * residual for residual in residuals)
    leaning = [trial.each(np.add, t) ** 2 > _SUSPECT**2 * trial.each(np.add, t * t) for t in terms]
    return list(np.flatnonzero(np.any(leaning, axis=0)).tolist())


def _randomised(trial: Trial) -> Ints:
    rows = np.flatnonzero(trial.randomised)
    if len(rows) == 0:
        raise CannotCheck("not_randomised")
    return rows


def _of_rows(
    rows: Ints, test: Callable[[Ints], Signal | None], participant: int | None = None
) -> Iterator[Signal]:
    if signal := test(rows):
        yield replace(signal, participant=participant, retest=Retest(rows, test))


def _known_before(log: Log) -> Iterator[tuple[str, str | None, Column]]:
    """Each context column and control, by level if it is text, and the previous outcome."""
    for name in dict.fromkeys([*Trial(log).context, PREVIOUS_OUTCOME]):
        with suppress(JitaiError):  # no analysis can use such a column either
            column = feature_column(log, name)
            if log.column_name(name) == (log.spec.columns.participant or ""):
                continue  # Its levels are ids, and each participant's calibration is tested.
            if isinstance(column, Categories):
                levels = levels_of(name, column)
                yield from ((name, level, column) for level in levels[len(levels) == 2 :])
            else:
                yield name, None, column


def _values(column: Column, level: str | None, rows: Rows) -> Floats:
    if not isinstance(column, Categories):
        return column[rows]
    by_code = np.array([*(each == level for each in column.levels), np.nan])
    return by_code[column.codes[rows]]


def _contrast(log: Log, rows: Ints, values: Floats) -> dict[str, object]:
    """The shares taken and promised where a value is above its mean, and where it is not."""
    design, high = log.spec.design, values > np.nanmean(values)
    surplus = (log.action[rows, None] == np.arange(len(design.actions))) - log.probabilities[rows]
    k = max(tested_actions(log), key=lambda k: abs((high - high.mean()) @ surplus[:, k]))
    facts: dict[str, object] = {"action": action_name(design, design.actions[k])}
    for side, some in (("high", rows[high]), ("low", rows[~high])):
        if len(some):
            facts[f"{side}_share"] = np.mean(log.action[some] == k)
            facts[f"{side}_promised"] = log.probabilities[some, k].mean()
    return facts


def _miscalibration(log: Log, departure: Departure) -> Signal:
    rows, weighted = departure.rows, only_taken(log)
    return Signal(
        rows=rows,
        facts=_worst_ratio(log, rows) if weighted else _worst_share(log, rows),
        kind="miscalibrated_weights" if weighted else "miscalibrated",
        marks={"evidence": departure.evidence},
        slack=ln(100),
    )


def _worst_share(log: Log, rows: Ints) -> dict[str, object]:
    """The plainest contradiction. A flipped column can be right on average, and wrong by halves."""
    design, candidates = log.spec.design, []
    for k in tested_actions(log):
        chance, taken = log.probabilities[rows, k], log.action[rows] == k
        for some, where in (
            (chance > 0, None),
            (chance > 0.5, "likely"),
            (chance < 0.5, "unlikely"),
        ):
            count, p = np.count_nonzero(taken & some), chance[some]
            if p.any():
                facts = {"action": action_name(design, design.actions[k]), "where": where}
                shares = {"decisions": len(p), "share": count / len(p), "promised": p.mean()}
                candidates.append(
                    (abs(count - p.sum()) / np.sqrt(p @ (1 - p)), {**facts, **shares})
                )
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _worst_ratio(log: Log, rows: Ints) -> dict[str, object]:
    actions = log.spec.design.actions
    ratios = np.bincount(log.action[rows], 1 / log.probability[rows], len(actions)) / len(rows)
    k = int(np.abs(ratios - 1).argmax())
    return {"action": action_name(log.spec.design, actions[k]), "ratio": ratios[k]}
