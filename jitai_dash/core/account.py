"""Which rows an analysis uses, and why it leaves out each of the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import Bools, Ints, is_missing
from jitai_dash.core.features import columns_of, feature_column
from jitai_dash.core.log import Log, per_log

REASONS = {
    "excluded_by_user": "Excluded by an investigator",
    "conflicting_duplicate": "Conflicting duplicate",
    "unavailable": "Unavailable",
    "invalid_action": "Action missing or not in the design",
    "invalid_probability": "Probability missing, or not between 0 and 1",
    "missing_outcome": "Outcome missing",
    "missing_feature": "Moderator, control or feature missing",
}
"""In the order in which they apply, each with its name for readers."""


@dataclass(frozen=True, eq=False)
class Account:
    used: Ints
    """The rows that are used, in the log's order."""
    excluded: dict[str, int]
    """For each reason that applies to any row, how many it is the first to apply to."""

    @property
    def rows(self) -> int:
        return len(self.used) + sum(self.excluded.values())


def account(log: Log, features: Sequence[str] = (), *, need_probability: bool = True) -> Account:
    """The learner alone does not need probabilities."""
    base = _before_features(log, need_probability)
    names = columns_of(features, log.columns)
    gaps = [gap for name in names if (gap := _gaps(log, name)) is not None]
    if not gaps:
        return base
    used = base.used[~np.logical_or.reduce(gaps)[base.used]]
    lost = len(base.used) - len(used)
    return Account(used, {**base.excluded, "missing_feature": lost}) if lost else base


@per_log
def _gaps(log: Log, name: str) -> Bools | None:
    missing = is_missing(feature_column(log, name))
    return missing if missing.any() else None


@per_log
def _before_features(log: Log, need_probability: bool) -> Account:
    applies: dict[str, Bools] = {
        "excluded_by_user": log.excluded,
        "conflicting_duplicate": log.conflicting,
        "unavailable": ~log.available,
        "invalid_action": log.action < 0,
        "invalid_probability": ~log.valid_probability & need_probability,
        "missing_outcome": np.isnan(log.outcome),
    }
    left = np.ones(len(log), dtype=bool)
    excluded = {}
    for reason, rows in applies.items():
        if count := int(np.count_nonzero(left & rows)):
            excluded[reason] = count
            left &= ~rows
    return Account(np.flatnonzero(left), excluded)
