"""One participant's decisions, one by one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Categories
from jitai_dash.core.calibration import only_taken
from jitai_dash.core.labels import action_name
from jitai_dash.core.results import INTERNAL, Result, Row, plain
from jitai_dash.core.spec import Reading, Spec
from jitai_dash.monitoring.mismatch import replayed
from jitai_dash.monitoring.person import decision_rows, drawn_chance, flags_of
from jitai_dash.monitoring.trial import Trial

WINDOW = 400
"""The most decisions that one timeline holds."""
Panel: TypeAlias = Literal["context", "probability", "action", "outcome", "time"]


@dataclass(frozen=True)
class TimelineRow:
    decision: int
    time: datetime | None
    context: float | str | None
    available: bool
    probability: float | None
    replayed: float | None
    action: str | None
    outcome: float | None
    flags: tuple[str, ...]
    """What else is worth knowing about the row, such as "missing_outcome"."""


@dataclass(frozen=True)
class Timeline(Result):
    participant: str
    first_decision: int
    last_decision: int
    """The participant's whole range, of which `steps` may hold a part."""
    actions: tuple[str, ...]
    context: str | None
    outcome: str
    probability_of: Reading
    limits: tuple[float, float] | None
    steps: tuple[TimelineRow, ...] = field(repr=False)
    spec: Spec = field(repr=False, metadata=INTERNAL)
    table: Callable[[bool], list[Row]] = field(repr=False, compare=False, metadata=INTERNAL)
    """Gives the same decisions, or with True all of theirs, with every column that is named."""

    def rows(self) -> list[Row]:
        return [{**vars(step), "flags": "; ".join(step.flags)} for step in self.steps]


def timeline(
    trial: Trial, participant: str, context: str | None, start: int | None, *, replay: bool
) -> Timeline:
    """The window of decisions that begins at `start`, or else ends at the participant's last."""
    log, design = trial.log, trial.log.spec.design
    own = log.rows_of(participant)
    every = own.start + np.argsort(log.decision[own], kind="stable")
    latest = max(len(every) - WINDOW, 0)
    begin = latest if start is None else int(np.searchsorted(log.decision[every], start))
    rows = every[min(begin, latest) :][:WINDOW]

    names = tuple(action_name(design, action) for action in design.actions)
    blank = [None] * len(rows)
    column = None if context is None else log.column(context)[rows]
    steps = zip(
        log.decision[rows].tolist(),
        blank if log.time is None else map(trial.moment, log.time[rows]),
        column.labels() if isinstance(column, Categories) else plain(column) or blank,
        log.available[rows].tolist(),
        plain(drawn_chance(log, log.probabilities, rows)),
        plain(drawn_chance(log, replayed(log), rows)) if replay else blank,
        [names[k] if k >= 0 else None for k in log.action[rows]],
        plain(log.outcome[rows]),
        flags_of(trial, rows),
        strict=True,
    )
    return Timeline(
        participant=participant,
        first_decision=int(log.decision[every[0]]),
        last_decision=int(log.decision[every[-1]]),
        actions=names,
        context=context,
        outcome=log.spec.columns.outcome_name,
        probability_of="action_taken" if only_taken(log) else "treatment",
        limits=design.limits if len(names) == 2 or only_taken(log) else None,
        steps=tuple(TimelineRow(*step) for step in steps),
        spec=log.spec,
        table=lambda whole: decision_rows(trial, every if whole else rows),
    )
