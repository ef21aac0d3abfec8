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
    numbers, keys, rows, own = _decision_index(log)
    later = np.full(len(log), -1)
    # Where no decision is absent, it is the row so many further on.
    found = (log.participant.codes[ahead:] == log.participant.codes[:-ahead]) & own[ahead:]
    found &= log.decision[ahead:] == log.decision[:-ahead] + ahead
    np.copyto(later[:-ahead], np.arange(ahead, len(log)), where=found)
    rest = np.flatnonzero(later < 0)
    wanted = log.decision[rest] + ahead
    place = np.searchsorted(numbers[:-1], wanted)
    key = log.participant.codes[rest] * np.int64(len(numbers)) + place
    at = np.searchsorted(keys[:-1], key)
    later[rest] = np.where((numbers[place] == wanted) & (keys[at] == key), rows[at], -1)
    return later


@per_log
def _decision_index(log: Log) -> tuple[Ints, Ints, Ints, Bools]:
    """The decision numbers; the keys and rows, in order, of the trusted decisions that no other
    shares; and whether each row is one of those.
    """
    numbers = np.sort(np.unique_values(log.decision))
    rows = np.flatnonzero(log.trusted)
    keys = log.participant.codes[rows] * np.int64(len(numbers))
    keys += np.searchsorted(numbers, log.decision[rows])
    if (keys[1:] <= keys[:-1]).any():
        keys, first, counts = np.unique(keys, return_index=True, return_counts=True)
        keys, rows = keys[counts == 1], rows[first[counts == 1]]
    own = np.zeros(len(log), dtype=bool)
    own[rows] = True
    return numbers, np.append(keys, -1), np.append(rows, -1), own
