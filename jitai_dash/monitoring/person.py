"""What the study holds on one person: their rows, their baseline, and their other tables' rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from jitai_dash.core.arrays import Categories, Column, Floats, Ints
from jitai_dash.core.calibration import only_taken
from jitai_dash.core.days import DAY, as_date, local_clock
from jitai_dash.core.definitions import Window
from jitai_dash.core.features import context
from jitai_dash.core.labels import action_name, column_title
from jitai_dash.core.log import Log
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.results import Row, plain
from jitai_dash.core.text import fold
from jitai_dash.monitoring.randomisation import misdelivered
from jitai_dash.monitoring.status import participants_table
from jitai_dash.monitoring.trial import Trial

_MOST_POINTS = 2_000
_WIDTHS = {"hour": 3_600.0, "day": DAY, "week": 7 * DAY, "year": 365 * DAY}


def decision_rows(trial: Trial, rows: Ints) -> list[Row]:
    """Some rows of the log under their labels: the roles, and the columns that the study names."""
    log, spec = trial.log, trial.log.spec
    names = [*(action_name(spec.design, action) for action in spec.design.actions), None]
    outcome, flags = spec.columns.outcome_name, flags_of(trial, rows)
    columns: dict[str, Iterable[object] | None] = {
        "Decision": log.decision[rows].tolist(),
        "Time": _clock(log, None if log.time is None else log.time[rows]),
        "Day": None if trial.day is None else _cells(trial.day[rows]),
        "Available": log.available[rows].tolist(),
        "Probability": _cells(drawn_chance(log, log.probabilities, rows)),
        "Action": [names[action] for action in log.action[rows]],
        "Remarks": ["; ".join(each).replace("_", " ") for each in flags],
    }
    seen = {fold(outcome), *map(fold, spec.participants.columns)}
    _add(columns, column_title(spec, outcome), _cells(log.outcome[rows]))
    for name in (*spec.columns.secondary_outcomes, *context(log), *spec.derive):
        if fold(name) not in seen and log.column_name(name):
            seen.add(fold(name))
            _add(columns, column_title(spec, name), _cells(log.column(name)[rows]))
    columns["Remarks"] = columns.pop("Remarks")
    return _as_rows(columns)


def drawn_chance(log: Log, chances: Floats, rows: Ints) -> Floats:
    """Of any treatment; or of the action taken, where that is all that the log has."""
    action = log.action[rows]
    if only_taken(log):
        return np.where(log.available[rows] & (action >= 0), chances[rows, action], np.nan)
    return np.where(log.available[rows], chances[rows, 1:].sum(axis=1), np.nan)


def flags_of(trial: Trial, rows: Ints) -> list[tuple[str, ...]]:
    """For each of one person's rows, what else is worth knowing about it."""
    log = trial.log
    available = log.available[rows]
    step = np.diff(log.decision[rows], prepend=log.decision[rows[0]])
    policy = np.zeros(len(rows)) if log.policy is None else log.policy.codes[rows]
    named = np.flatnonzero(policy >= 0)
    updated = np.zeros(len(rows), dtype=bool)
    updated[named[1:]] = np.diff(policy[named]) != 0
    flags = {
        "policy_changed": updated,
        "after_gap": (step > 1) & (np.median(step) == 1),
        "invalid_probability": available & ~log.valid_probability[rows] & log.has_probabilities,
        "treated_while_unavailable": ~available & (log.action[rows] > 0),
        "delivery_mismatch": misdelivered(log)[rows],
        "fallback_policy": log.fallback[rows] & available,
        "missing_outcome": trial.missing[rows],
        "conflicting": log.conflicting[rows],
        "excluded": log.excluded[rows],
        "away": trial.away[rows],
    }
    return [tuple(name for name, where in flags.items() if where[i]) for i in range(len(rows))]


def baseline(log: Log, participant: str) -> list[Row]:
    """Only the columns that the study file names: the others may say who they are."""
    table, named = participants_table(log), log.spec.participants
    if table is None or not len(own := _own(table, participant)):
        return []
    return [
        {
            "Measure": column_title(log.spec, name),
            "Value": _cells(table.column(name)[own])[0],
            "Taken": "at baseline" if name in named.baseline else "at the end",
        }
        for name in named.columns
    ]


@dataclass(frozen=True, eq=False)
class Readings:
    """One person's rows of another table, in order of time."""

    log: Log
    table: OtherTable
    rows: Ints
    columns: tuple[str, ...]

    @classmethod
    def of(cls, log: Log, name: str, participant: str, *, every_column: bool) -> "Readings":
        """Without `every_column`, only those that the study file derives from, or counts by."""
        assert log.derived
        table, roles = log.derived.tables[name], log.spec.tables[name]
        windows = [each for each in log.spec.derive.values() if isinstance(each, Window)]
        used = {*(each.column for each in windows if each.table == name), *roles.count_by}
        keys = {fold(each) for each in (roles.time, roles.day) if each}
        shown = {*map(fold, table.columns if every_column else used)} - keys
        columns = tuple(column for column in table.columns if fold(column) in shown)
        return cls(log, table, _own(table, participant), columns)

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.columns if isinstance(self.table.columns[name], np.ndarray)]

    def listed(self, latest: int | None = None) -> list[Row]:
        table, rows = self.table, self.rows[-latest:] if latest else self.rows
        days = None if table.day is None else table.day[rows]
        columns: dict[str, Iterable[object] | None] = {
            "Time": _clock(self.log, None if table.time is None else table.time[rows]),
            "Day": days if days is None else [*map(as_date, days)] if table.dated else _cells(days),
        }
        for name in self.columns:
            _add(columns, column_title(self.log.spec, name), _cells(table.columns[name][rows]))
        return _as_rows(columns)

    def course(self, name: str) -> tuple[Floats, Floats, str]:
        """A column's times (or days) and values: if those are many, the mean of each hour, say."""
        table, values = self.table, self.table.columns[name][self.rows]
        assert isinstance(values, np.ndarray)
        if table.time is not None:
            at = local_clock(table.time[self.rows], self.log.spec.design.time_zone)
        else:
            at = np.full(len(values), np.nan) if table.day is None else table.day[self.rows] * DAY
        known = ~np.isnan(at + values)
        at, values = at[known], values[known]
        if len(at) <= _MOST_POINTS:
            return at, values, ""
        unit = next((n for n, w in _WIDTHS.items() if np.ptp(at) < w * _MOST_POINTS), "year")
        starts, bins = np.unique(at // _WIDTHS[unit], return_inverse=True)
        return starts * _WIDTHS[unit], np.bincount(bins, values) / np.bincount(bins), unit


def _own(table: OtherTable, participant: str) -> Ints:
    who = table.participant
    code = who.levels.index(participant) if participant in who.levels else -2
    return np.flatnonzero(who.codes == code)


def _cells(column: Column) -> list[object]:
    if isinstance(column, Categories):
        return list(column.labels())
    whole = (np.isnan(column) | ((column == np.rint(column)) & (np.abs(column) < 1e15))).all()
    return [int(value) if whole and value is not None else value for value in plain(column)]


def _clock(log: Log, times: Floats | None) -> list[datetime | None] | None:
    """As the study's clocks showed them, whatever the reader's time zone."""
    if times is None:
        return None
    shown: list[datetime | None] = (
        local_clock(times, log.spec.design.time_zone).astype("datetime64[s]").tolist()
    )
    return shown


def _add(columns: dict[str, Iterable[object] | None], title: str, cells: list[object]) -> None:
    while title in columns:  # a column that is called as a role is
        title += " "
    columns[title] = cells


def _as_rows(columns: dict[str, Iterable[object] | None]) -> list[Row]:
    known = {name: cells for name, cells in columns.items() if cells is not None}
    return [dict(zip(known, row, strict=True)) for row in zip(*known.values(), strict=True)]
