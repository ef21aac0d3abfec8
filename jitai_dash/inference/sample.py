"""The arrays that an estimator takes, and how they are drawn from a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from jitai_dash.core.account import REASONS, RowFlow, account, open_actions
from jitai_dash.core.analysed import AnalysedLog
from jitai_dash.core.arrays import Bools, Floats, Ints, Rows, run_bounds
from jitai_dash.core.calibration import fitting_reading
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.features import FeatureMap, feature_values
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.core.text import counted

READINGS = {
    "treatment": "the chance of treatment",
    "action_taken": "the chance of the action taken",
}


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that lack at most the outcome, with each participant's together and in order."""

    outcome: Floats
    """NaN where it is missing."""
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
    open: Bools | None = None
    """Rows by actions: whether each had a chance. None if all always had."""
    moderation: FeatureMap | None = None
    """What made the moderators' terms."""
    reference_levels: Mapping[str, str] = field(default_factory=dict)
    weight: Floats | None = None
    """Multiplies the estimator's own: a span's weight or, for a distal outcome, availability."""

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Rows) -> "Sample":
        if isinstance(rows, slice):
            features = self.features.T[:, rows]
        else:  # Plain indexing would leave each term scattered through memory.
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            features = self.features.T.take(rows, axis=1)
        return replace(
            self,
            outcome=self.outcome[rows],
            action=self.action[rows],
            probability=self.probability[rows],
            participant=self.participant[rows],
            features=features.T,
            open=None if self.open is None else self.open[rows],
            weight=None if self.weight is None else self.weight[rows],
        )

    @cached_property
    def bounds(self) -> Ints:
        return run_bounds(self.participant)

    @cached_property
    def observed(self) -> Bools:
        return ~np.isnan(self.outcome)

    @cached_property
    def filled(self) -> Floats:
        """The outcomes, with zero for those that are missing."""
        if self.rows_used == len(self):
            return self.outcome
        filled = self.outcome.copy()
        filled[~self.observed] = 0
        return filled

    @cached_property
    def rows_used(self) -> int:
        """How many rows have an outcome."""
        return int(np.count_nonzero(self.observed))

    def analysable(self, *, weighted: bool) -> "Sample":
        """The rows with an outcome and, to weight for the others, those that should have one.

        Rows of weight zero are then left out.
        """
        if self.rows_used == len(self) and self.weight is None:
            return self
        kept = is_due(self.observed, self.bounds) if weighted else self.observed
        if self.weight is not None and not (kept := kept & (self.weight > 0)).any():
            raise NotEstimable(
                "too_few_rows",
                "Every decision was followed by a treatment within the span. Use a shorter span.",
            )
        return self if kept.all() else self.take(kept)

    def comparing(self, actions: Sequence[int]) -> "Sample":
        """The rows that compare some actions with the reference, where all of them were open."""
        kept = [0, *actions]
        codes = np.full(len(self.actions), -1, dtype=np.int16)
        codes[kept] = range(len(kept))
        names = tuple(self.actions[code] for code in kept)
        recoded = replace(self, action=codes[self.action], actions=names, open=None)
        rows = recoded.action >= 0
        if self.open is not None:
            rows &= self.open[:, kept].all(axis=1)
        return recoded if rows.all() else recoded.take(rows)


def is_due(observed: Bools, bounds: Ints) -> Bools:
    """False after a participant's last outcome: those are not due yet, or the person stopped."""
    gaps = np.flatnonzero(~observed)
    ends = bounds[np.searchsorted(bounds, gaps, side="right")]
    due = observed.copy()
    due[gaps] = np.searchsorted(gaps, ends) - np.arange(len(gaps)) < ends - gaps
    return due


def usable_rows(log: Log, features: Sequence[str] = (), randomised: Log | None = None) -> RowFlow:
    """The rows that an effect can rest on, once the log's probabilities have been vetted.

    `randomised` is another log with the same actions and probabilities, which is vetted only once.
    """
    if len(log) and not log.has_probabilities:
        raise NotEstimable(
            "no_probabilities",
            "This log does not say what chance each action had, and without that a treatment's "
            "effect cannot be told apart from the reasons for giving it. Name the probability "
            "column, or give the design's fixed probability, in the study file.",
        )
    if other := _fitting_reading(log if randomised is None else randomised):
        remedy = f'Set probability_of = "{other}" under [design] in the study file.'
        if (
            isinstance(log, AnalysedLog)
            and log.spec.columns.action != log.history.spec.columns.action
        ):
            remedy = "For another component, give a column that holds the chance of treatment."
        raise NotEstimable(
            "probability_misread",
            f"The probability column is read as {READINGS[log.spec.design.probability_of]}, but "
            f"the logged actions contradict that and fit {READINGS[other]}. {remedy}",
        )
    rows = account(log, features)
    if len(rows.used) == 0:
        raise NotEstimable("too_few_rows", _why_none(rows))
    return rows


_fitting_reading = per_log(fitting_reading)


def _why_none(rows: RowFlow) -> str:
    if rows.excluded.keys() <= {"unavailable", "missing_outcome"}:
        if waiting := rows.excluded.get("missing_outcome"):
            return (
                f"No outcome has arrived yet for the {counted(waiting, 'available decision')} so "
                "far. Results will appear as outcomes come in."
            )
        cause = "nobody has been available" if rows.excluded else "the log is empty"
        return f"There is nothing to analyse yet: {cause}."
    if rows.excluded.keys() == {"excluded_by_rule"}:
        return "No row meets the rule for rows so far. Check where, and keep under [rows]."
    left_out = "; ".join(f"{REASONS[why].lower()}: {n:,}" for why, n in rows.excluded.items())
    return f"No row can be used ({left_out}). Load more data, or check the columns' roles."


def draw(log: Log, rows: Ints, moderators: Sequence[str], controls: Sequence[str]) -> Sample:
    """The sample of some of a log's rows."""
    values = feature_values(log, [*moderators, *controls], rows)
    features = FeatureMap.of([*moderators, *controls], values)
    for name, levels in features.levels.items():
        if len(levels) < 2:
            raise NotEstimable(
                "collinear", f'"{name}" is the same in every used row. Leave it out.'
            )
    opened, moderation, weight = open_actions(log), FeatureMap.of(moderators, values), None
    if isinstance(log, AnalysedLog):
        weight = log.available.astype(np.float64) if log.distal else log.span_weight
    # Unless a feature has gaps, the analyses of a log share their rows.
    dropped = rows is account(log).used
    usual = dropped or rows is _usual_rows(log)
    return Sample(
        *(_usual_roles(log, dropped) if usual else _roles(log, rows)),
        features=features.matrix(values, len(rows)),
        terms=features.terms,
        moderators=len(moderation.terms),
        moderation=moderation,
        weight=None if weight is None else weight[rows],
        actions=log.spec.design.actions,
        outcome_type=log.spec.design.outcome_type,
        open=None if opened is None else opened[rows],
        reference_levels={name: levels[0] for name, levels in features.levels.items()},
    )


def due_rows(log: Log, rows: Ints) -> Ints:
    """Some rows, without those after each participant's last outcome among them."""
    return _usual_rows(log) if rows is account(log).eligible else _due(log, rows)


def _due(log: Log, rows: Ints) -> Ints:
    return rows[is_due(~np.isnan(log.outcome[rows]), np.searchsorted(rows, log.bounds))]


@per_log
def _usual_rows(log: Log) -> Ints:
    return _due(log, account(log).eligible)


def _roles(log: Log, rows: Ints) -> tuple[Floats, Ints, Floats, Ints]:
    action = log.action[rows].astype(np.int16)
    return log.outcome[rows], action, log.probability[rows], log.participant.codes[rows]


@per_log
def _usual_roles(log: Log, dropped: bool) -> tuple[Floats, Ints, Floats, Ints]:
    return _roles(log, account(log).used if dropped else _usual_rows(log))
