"""How much treatment was given, and the audit of its randomisation. Not for blinded readers."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from jitai_dash.core.arrays import Floats
from jitai_dash.core.calibration import has_every_chance, only_taken, tested_actions
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.labels import action_name
from jitai_dash.core.log import Log
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.results import Result, Row, plain
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.monitoring.periods import Unit, periods_of, share
from jitai_dash.monitoring.trial import Trial

AuditBy: TypeAlias = Literal["probability", "time"]

_AUDIT_POINTS = 30


@dataclass(frozen=True)
class PeriodDose:
    start: int
    given: float
    expected: float | None


@dataclass(frozen=True)
class Dose(Result):
    """Treatments (any action but the reference) a participant, for each day or decision."""

    treatments: int
    while_away: int
    """Of those, how many went to someone who was paused or had left. The rates leave them out."""
    mean: float | None
    unit: Unit
    stretches: tuple[PeriodDose, ...] = field(repr=False)

    def rows(self) -> list[Row]:
        return [plain(stretch) for stretch in self.stretches]


@dataclass(frozen=True)
class AuditPoint:
    action: str
    at: float
    decisions: int
    observed: float
    expected: float
    lower: float
    upper: float

    @property
    def outside(self) -> bool:
        return not self.lower <= self.observed <= self.upper


@dataclass(frozen=True)
class Audit(Result):
    """How often each action was chosen, against its logged probability.

    With right probabilities, all the points lie inside their bounds about 95 times in 100.
    """

    against: Literal["probability"] | Unit
    weighted: bool
    """The log has only the chance of the action taken, so this is the mean of 1{A=k} / P."""
    points: tuple[AuditPoint, ...] = field(repr=False)

    def rows(self) -> list[Row]:
        return [plain(point) for point in self.points]


@dataclass(frozen=True)
class MissingByAction(Result):
    actions: tuple[str, ...]
    due: tuple[int, ...]
    missing: tuple[int, ...]

    def rows(self) -> list[Row]:
        return [
            {"action": action, "due": due, "missing": missing, "share": share(missing, due)}
            for action, due, missing in zip(self.actions, self.due, self.missing, strict=True)
        ]


def treatment_chance(log: Log) -> Floats | None:
    """The chance of any action but the reference; NaN on rows that were not randomised."""
    if not has_every_chance(log):
        return None
    return np.where(log.available & log.valid_probability, 1 - log.probabilities[:, 0], np.nan)


class DoseAnalysis(Procedure[Dose]):
    """Treatments given on each day, and expected from the probabilities."""

    participant: str | None = Field(None, description="One participant. By default, everyone.")

    def run(self, snapshot: Snapshot) -> Dose:
        return _dose(Trial(snapshot.log, statuses=snapshot.statuses).of(self.participant))


def _dose(trial: Trial) -> Dose:
    periods, chance = periods_of(trial.log), treatment_chance(trial.log)
    treated = trial.trusted & (trial.log.action > 0)
    present = trial.present(periods.opens & ~trial.log.excluded)
    given, expected = periods.total(trial.present(treated)), None
    if chance is not None:
        expected = periods.total(np.where(trial.present(trial.randomised), chance, 0))
    stretches = tuple(
        PeriodDose(int(start), given[i] / size, None if expected is None else expected[i] / size)
        for i, (start, size) in enumerate(zip(periods.starts, periods.total(present), strict=True))
        if size
    )
    mean = share(given.sum(), periods.total(present).sum())
    counts = (int(np.count_nonzero(rows)) for rows in (treated, treated & trial.away))
    return Dose(next(counts), next(counts), mean, periods.unit, stretches)


def missing_by_action(trial: Trial) -> MissingByAction:
    log, design = trial.log, trial.log.spec.design
    due = trial.due & (log.action >= 0)
    due, missing = (
        np.bincount(log.action[rows], minlength=len(design.actions)).tolist()
        for rows in (due, due & np.isnan(log.outcome))
    )
    names = tuple(action_name(design, action) for action in design.actions)
    return MissingByAction(names, tuple(due), tuple(missing))


def audit(trial: Trial, by: AuditBy) -> Audit:
    log, design = trial.log, trial.log.spec.design
    if not log.has_probabilities or not trial.randomised.any():
        raise NotEstimable(
            "no_probabilities",
            "No available decision has a probability, so the randomisation cannot be audited.",
        )
    rows, weighted = np.flatnonzero(trial.randomised), only_taken(log)
    # Few enough points that each has the rows to show something.
    most = int(np.clip(len(rows) // (25 * len(design.actions)), 4, _AUDIT_POINTS))
    periods = periods_of(trial.log, most) if weighted or by == "time" else None
    steps = 20 if most == _AUDIT_POINTS else 10
    tallies = []
    for k in tested_actions(log):
        taken, chance = log.action[rows] == k, log.probabilities[:, k][rows]
        if weighted:
            # The variance of 1{A=k} / P is the mean of its square less 1, taken over all rows.
            observed, expected = taken / log.probability[rows], np.ones(len(rows))
            variance = expected * max(np.mean(observed**2) - 1, 0)
        else:
            observed, expected, variance = taken * 1.0, chance, chance * (1 - chance)
        bins = (
            np.rint(chance * steps + 1e-7).astype(int) if periods is None else periods.of_row[rows]
        )
        sums = [np.bincount(bins, each) for each in (None, observed, expected, variance)]
        for i in np.flatnonzero(sums[0][: None if periods is None else len(periods.starts)]):
            size, seen, owed, spread = (float(each[i]) for each in sums)
            at = owed / size if periods is None else float(periods.starts[i])
            tallies.append((action_name(design, design.actions[k]), at, size, seen, owed, spread))
    z, top = ndtri(1 - 0.025 / max(len(tallies), 1)), np.inf if weighted else 1.0
    points = []
    for action, at, size, seen, owed, spread in tallies:
        reach = z * np.sqrt(spread) + 0.5
        bounds = np.clip(np.array([owed - reach, owed + reach]) / size, 0, top).tolist()
        points.append(AuditPoint(action, at, int(size), seen / size, owed / size, *bounds))
    return Audit("probability" if periods is None else periods.unit, weighted, tuple(points))
