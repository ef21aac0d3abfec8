"""The course of a study, cut into few enough stretches to draw."""

from dataclasses import dataclass
from math import ceil
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.log import Log, per_log
from jitai_dash.monitoring.runs import changes
from jitai_dash.monitoring.trial import Trial

Unit: TypeAlias = Literal["day", "decision"]


@dataclass(frozen=True, eq=False)
class Periods:
    """Equal stretches of days in study, or of decision numbers where the log has no days."""

    unit: Unit
    width: int
    starts: Ints
    of_row: Ints
    """An index into `starts`; one past the end where the row's day is unknown."""
    opens: Bools
    """The row is its participant's first of a day (or of a decision)."""

    def total(self, values: Bools | Floats) -> Floats:
        """For each period, the sum of a value over its rows."""
        sums = np.bincount(self.of_row, values, len(self.starts) + 1)
        return sums[:-1].astype(np.float64)


@per_log
def periods_of(log: Log, most: int = 60) -> Periods:
    trial = Trial(log)
    unit: Unit = "decision" if trial.day is None else "day"
    values = log.decision.astype(np.float64) if trial.day is None else trial.day
    low, high = (np.nanmin(values), np.nanmax(values)) if len(log) else (1, 0)
    width = max(1, ceil((high - low + 1) / most))
    starts = np.arange(low, high + 1, width).astype(np.int64)
    of_row = np.nan_to_num((values - low) / width, nan=len(starts)).astype(np.int64)
    opens = changes(values) | changes(log.participant.codes)
    return Periods(unit, width, starts, of_row, opens)


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
