"""Which rows an analysis uses, and why it leaves out each of the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jitai_dash.core.analysed import AnalysedLog
from jitai_dash.core.arrays import Bools, Ints, is_missing
from jitai_dash.core.features import columns_of, feature_column
from jitai_dash.core.log import Log, per_log

REASONS = {
    "excluded_by_user": "Excluded by an investigator",
    "excluded_by_rule": "Outside the rule for rows",
    "conflicting_duplicate": "Conflicting duplicate",
    "unavailable": "Unavailable",
    "invalid_action": "Action missing or not in the design",
    "invalid_probability": "Probability missing, or not between 0 and 1",
    "reference_closed": "No chance of the reference action",
    "no_later_decision": "Without a later decision",
    "missing_outcome": "Outcome missing",
    "missing_feature": "Moderator, control or feature missing",
}
"""In the order in which they apply, each with its name for readers."""


@dataclass(frozen=True, eq=False)
class RowFlow:
    """The flow from the rows logged to the rows analysed."""

    used: Ints
    """The rows that are used, in the log's order."""
    excluded: dict[str, int]
    """For each reason that applies to any row, how many it is the first to apply to."""
    eligible: Ints
    """The rows that lack at most the outcome, but for those whose outcome is still awaited."""
    awaited: int = 0
    """How many of the missing outcomes wait for another table, or for later decisions."""

    @property
    def rows(self) -> int:
        return len(self.used) + sum(self.excluded.values())


def account(log: Log, features: Sequence[str] = (), *, need_probability: bool = True) -> RowFlow:
    """Counts every row as used, or under the first reason for leaving it out.

    Args:
        log: The log.
        features: A row that lacks one of these is left out.
        need_probability: False for a use that takes no probabilities, such as fitting a learner.
    """
    base = _before_features(log, need_probability)
    names = columns_of(features, log.columns)
    gaps = [gap for name in names if (gap := _gaps(log, name)) is not None]
    if not gaps:
        return base
    complete = ~np.logical_or.reduce(gaps)
    used, eligible = (rows[complete[rows]] for rows in (base.used, base.eligible))
    lost = len(base.used) - len(used)
    excluded = base.excluded | ({"missing_feature": lost} if lost else {})
    return RowFlow(used, excluded, eligible, base.awaited)


@per_log
def open_actions(log: Log) -> Bools | None:
    """Rows by actions: whether each had a chance. None if no valid row has a closed action."""
    if len(log.spec.design.actions) == 2:
        return None
    closed = (log.probabilities == 0) & log.valid_probability[:, None]
    return ~closed if closed.any() else None


@per_log
def _gaps(log: Log, name: str) -> Bools | None:
    missing = is_missing(feature_column(log, name))
    return missing if missing.any() else None


@per_log
def _before_features(log: Log, need_probability: bool) -> RowFlow:
    applies: dict[str, Bools] = {
        "excluded_by_user": log.excluded,
        "excluded_by_rule": ~log.conflicting
        & (log.excluded_by_rule is not None and log.excluded_by_rule),
        "conflicting_duplicate": log.conflicting,
        "unavailable": ~log.available,
        "invalid_action": log.action < 0,
    }
    if need_probability:
        applies["invalid_probability"] = ~log.valid_probability
        if (opened := open_actions(log)) is not None:
            applies["reference_closed"] = ~opened[:, 0]
    if isinstance(log, AnalysedLog):
        if log.no_later_decision is not None:
            applies["no_later_decision"] = log.no_later_decision
        if log.distal:
            unavailable = applies.pop("unavailable")
            applies["invalid_probability"] = (
                ~(unavailable | log.valid_probability) & need_probability
            )
    left = np.ones(len(log), dtype=bool)
    excluded = {}
    for reason, rows in applies.items():
        if count := int(np.count_nonzero(left & rows)):
            excluded[reason] = count
            left &= ~rows
    used = eligible = np.flatnonzero(left)
    if count := int(np.count_nonzero(missing := left & np.isnan(log.outcome))):
        excluded["missing_outcome"] = count
        used = np.flatnonzero(left & ~missing)
    if not count or log.awaited is None:
        return RowFlow(used, excluded, eligible)
    due = eligible[~log.awaited[eligible]]
    return RowFlow(used, excluded, due, len(eligible) - len(due))
