"""The arrays that an estimator takes, and how they are drawn from a log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jitai_dash.core.account import Account, account
from jitai_dash.core.arrays import Floats, Ints, Rows, run_bounds
from jitai_dash.core.calibration import fitting_reading
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.features import FeatureMap, feature_values
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.inference.wording import READINGS


@dataclass(frozen=True, eq=False)
class Sample:
    """Used rows, with each participant's together."""

    outcome: Floats
    action: Ints
    probability: Floats
    """Of the action taken."""
    participant: Ints
    features: Floats
    """Rows by terms: the intercept, the moderators, then the other controls."""
    terms: Names
    moderators: int
    """How many of the terms, counting the intercept, the effect may vary with."""
    actions: Names = ("0", "1")
    outcome_type: OutcomeType = "continuous"

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Rows) -> "Sample":
        features = self.features.T
        if isinstance(rows, slice):
            features = features[:, rows]
        else:  # Plain indexing would leave each term scattered through memory.
            features = features.take(np.flatnonzero(rows) if rows.dtype == bool else rows, axis=1)
        return replace(
            self,
            outcome=self.outcome[rows],
            action=self.action[rows],
            probability=self.probability[rows],
            participant=self.participant[rows],
            features=features.T,
        )

    @cached_property
    def bounds(self) -> Ints:
        return run_bounds(self.participant)

    def require_every_action(self) -> None:
        for code, action in enumerate(self.actions):
            if not (self.action == code).any():
                raise NotEstimable(
                    "one_action",
                    f'No used row has the action "{action}", so there is nothing to compare. Wait '
                    "for more data, or check the action column and [design] actions.",
                )


def usable_rows(log: Log, features: Sequence[str] = ()) -> Account:
    """The rows that an effect can rest on, once the log's probabilities have been vetted."""
    if len(log) and not log.has_probabilities:
        raise NotEstimable(
            "no_probabilities",
            "This log does not say what chance each action had, and without that a treatment's "
            "effect cannot be told apart from the reasons for giving it. Name the column under "
            "[columns] probability, or give a fixed chance as [design] probability.",
        )
    if other := log.memo("fitting reading", lambda: fitting_reading(log)):
        raise NotEstimable(
            "probability_misread",
            f"The probability column is read as {READINGS[log.spec.design.probability_of]}, but "
            f"the logged actions contradict that and fit {READINGS[other]}. Set "
            f'probability_of = "{other}" under [design] in the study file.',
        )
    rows = account(log, features)
    if len(rows.used) == 0:
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in rows.excluded.items())
        raise NotEstimable(
            "too_few_rows",
            f"No row can be used ({left_out or 'the log is empty'}). Load more data, or check "
            "the roles in the study file.",
        )
    return rows


def draw(log: Log, rows: Ints, moderators: Sequence[str], controls: Sequence[str]) -> Sample:
    values = feature_values(log, [*moderators, *controls], rows)
    features = FeatureMap.of([*moderators, *controls], values)
    for name, levels in features.levels.items():
        if len(levels) < 2:
            raise NotEstimable(
                "collinear", f'"{name}" is the same in every used row. Leave it out.'
            )

    def roles() -> tuple[Floats, Ints, Floats, Ints]:
        action = log.action[rows].astype(np.int16)
        return log.outcome[rows], action, log.probability[rows], log.participant.codes[rows]

    # Unless a feature has gaps, every analysis of a log has the same rows.
    return Sample(
        *(log.memo("used roles", roles) if rows is account(log).used else roles()),
        features=features.matrix(values, len(rows)),
        terms=features.terms,
        moderators=len(FeatureMap.of(moderators, values).terms),
        actions=log.spec.design.actions,
        outcome_type=log.spec.design.outcome_type,
    )
