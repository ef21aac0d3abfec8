"""All the participants side by side: a row each, and a cell for each of their days."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.results import Result, Row
from jitai_dash.core.snapshot import ParticipantStatus
from jitai_dash.monitoring.dose import treatment_chance
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.participation import Person, people
from jitai_dash.monitoring.periods import Unit, periods_of, share
from jitai_dash.monitoring.trial import Trial

Measure: TypeAlias = Literal[
    "treated", "probability", "available", "missing", "outcome", "decisions"
]

_MOST_PERIODS = 90


@dataclass(frozen=True)
class RosterRow:
    participant: str
    status: ParticipantStatus
    urgent: int
    """Their urgent findings that are open, or only acknowledged."""
    watch: int
    findings: tuple[str, ...]
    """The titles of those, and of the open ones to watch."""
    days: int | None = None
    last_seen: datetime | None = None
    decisions: int = 0
    dose_7: int | None = None
    """Treatments in their own last seven days."""
    dose_14: int | None = None
    dose_30: int | None = None
    availability: float | None = None
    missing_outcomes: float | None = None
    excluded: int = 0


@dataclass(frozen=True)
class Roster(Result):
    people: tuple[RosterRow, ...] = field(repr=False)

    def rows(self) -> list[Row]:
        return [vars(each) | {"findings": "; ".join(each.findings)} for each in self.people]


@dataclass(frozen=True)
class ParticipantDay:
    participant: str
    start: int
    value: float


@dataclass(frozen=True)
class ParticipantDays(Result):
    """One measure for each participant and period: its mean, or the count of decisions."""

    measure: Measure
    unit: Unit
    width: int
    participants: tuple[str, ...]
    cells: tuple[ParticipantDay, ...] = field(repr=False)

    def rows(self) -> list[Row]:
        return [dict(vars(cell)) for cell in self.cells]


def roster(trial: Trial, health: Health) -> Roster:
    """Everyone who enrolled. Excluded rows count too: it is the record of what happened."""
    log, back = trial.log, trial.days_back
    opened = defaultdict(list)
    for finding in sorted(health.findings, key=lambda each: each.severity != "urgent"):
        if finding.stands:
            for who in finding.who or [finding.participant]:
                opened[who].append(finding)
    treated = (log.action > 0) & ~log.conflicting
    dose_7, dose_14, dose_30 = (
        [None] * len(log.participants)
        if back is None
        else trial.count(treated & (back < n)).tolist()
        for n in (7, 14, 30)
    )
    available, due, missing, excluded = (
        trial.count(rows).tolist()
        for rows in (trial.present(log.available), trial.owed, trial.missing, log.excluded)
    )
    days, sizes = np.nan_to_num(trial.days_in_study).tolist(), np.diff(log.bounds).tolist()
    present = np.subtract(sizes, trial.count(trial.away)).tolist()
    codes = {name: code for code, name in enumerate(log.participants)}

    def row(person: Person) -> RosterRow:
        name, status = person.participant, person.status_on(trial.today)
        if (i := codes.get(name)) is None:
            return RosterRow(name, status, urgent=0, watch=0, findings=())
        return RosterRow(
            participant=name,
            status=status,
            urgent=sum(finding.severity == "urgent" for finding in opened[name]),
            watch=sum(finding.severity == "watch" for finding in opened[name]),
            findings=tuple(dict.fromkeys(finding.title for finding in opened[name])),
            days=int(days[i]) or None,
            last_seen=trial.moment(trial.last_seen[i]),
            decisions=sizes[i],
            dose_7=dose_7[i],
            dose_14=dose_14[i],
            dose_30=dose_30[i],
            availability=share(available[i], present[i]),
            missing_outcomes=share(missing[i], due[i]),
            excluded=excluded[i],
        )

    return Roster(tuple(map(row, people(log, trial.statuses))))


def participant_days(
    trial: Trial, measure: Measure, participants: Sequence[str]
) -> ParticipantDays:
    periods, values = periods_of(trial.log, _MOST_PERIODS), _measured(trial, measure)
    cells: list[ParticipantDay] = []
    for name in participants:
        rows = trial.log.rows_of(name)
        known = ~np.isnan(values[rows])
        period = periods.of_row[rows][known]
        sizes, sums = np.bincount(period), np.bincount(period, values[rows][known])
        filled = np.flatnonzero(sizes[: len(periods.starts)])
        means = (sums[filled] / (1 if measure == "decisions" else sizes[filled])).tolist()
        cells += map(ParticipantDay, [name] * len(means), periods.starts[filled].tolist(), means)
    return ParticipantDays(measure, periods.unit, periods.width, tuple(participants), tuple(cells))


def _measured(trial: Trial, measure: Measure) -> Floats:
    log = trial.log
    match measure:
        case "treated":
            return np.where(log.action < 0, np.nan, log.action > 0)
        case "available":
            return log.available.astype(np.float64)
        case "missing":
            return np.where(trial.owed, np.isnan(log.outcome), np.nan)
        case "decisions":
            return np.ones(len(log))
        case "outcome":
            return log.outcome
    chance = treatment_chance(log)
    if chance is None:
        raise NotEstimable("no_probabilities", "The log does not hold the chance of treatment.")
    return chance
