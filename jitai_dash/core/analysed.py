"""The log as one analysis sees it: its randomised component, its outcome, and its rows."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.log import Log, per_log


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysedLog(Log):
    """The same rows as the study's log, with an analysis's action and outcome in their roles."""

    history: Log
    """What features are read from. An outcome that lies ahead must not pass for an earlier one."""
    lagged: bool = False
    no_later_decision: Bools | None = None
    span_weight: Floats | None = None
    """For following no treatment over the rest of the outcome's span."""
    distal: bool = False
    """The outcome is measured once, at the end, so unavailable decisions count too."""

    @classmethod
    def of(cls, log: Log, history: Log) -> "AnalysedLog":
        kept = {part.name: getattr(log, part.name) for part in fields(log) if part.init}
        return cls(**kept, history=history)


def with_roles(log: Log, columns: dict[str, Any], design: dict[str, Any], **changes: Any) -> Log:
    """A copy of a log whose study file says otherwise of some roles."""
    spec = log.spec
    sections = {
        "columns": spec.columns.model_copy(update=columns),
        "design": spec.design.model_copy(update=design),
    }
    return replace(log, spec=spec.model_copy(update=sections), **changes)


@per_log
def later_rows(log: Log, ahead: int) -> Ints:
    """For each row, that of the participant's decision so many later; -1 if no trusted one is."""
    numbers, place, keys, rows = _decision_index(log)
    step = np.minimum(np.searchsorted(numbers, numbers + ahead), len(numbers) - 1)
    wanted = log.participant.codes * np.int64(len(numbers)) + step[place]
    at = np.searchsorted(keys[:-2], wanted)
    found = (numbers[step] == numbers + ahead)[place] & (keys[at] == wanted)
    return np.where(found & (keys[at + 1] != wanted), rows[at], -1)


@per_log
def _decision_index(log: Log) -> tuple[Ints, Ints, Ints, Ints]:
    """The decision numbers, each row's place among them, and the trusted rows sorted by key."""
    numbers, place = np.unique(log.decision, return_inverse=True)
    keys = log.participant.codes * np.int64(len(numbers)) + place
    rows = np.flatnonzero(~(log.excluded | log.conflicting))
    rows = rows[np.argsort(keys[rows], kind="stable")]
    return numbers, place, np.append(keys[rows], [-1, -1]), np.append(rows, -1)
