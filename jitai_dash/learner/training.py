"""The rows that learners are fitted on, as arrays."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TypeAlias

import numpy as np

from jitai_dash.core.account import REASONS, RowFlow, account
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.calibration import fitting_reading
from jitai_dash.core.days import local_dates
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.features import feature_values
from jitai_dash.core.learner import TUNING, LearnerSettings
from jitai_dash.core.log import Log, find_id, per_log
from jitai_dash.core.section import Names
from jitai_dash.inference.excursions import analysed_log
from jitai_dash.inference.sample import usable_rows
from jitai_dash.learner.model import OUTCOME, Model
from jitai_dash.learner.solving import ridge

Spans: TypeAlias = tuple[Ints, Ints]
"""Where each of some runs of training rows starts, and where it stops."""

NOT_SELECTED = "not_selected"
"""The reason for used rows that lie after the cut-off or belong to other participants."""


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that learners are fitted on. Learner i has those from bounds[i] up to the next."""

    log: Log
    model: Model
    rows: Ints
    """Into the log; in its order, unless made by `in_study_order`."""
    bounds: Ints
    learners: tuple[str | None, ...]
    """Each learner's participant; None for a pooled one."""
    x: Floats
    g: Floats
    action: Ints
    outcome: Floats
    """The reward, on the model's scale."""
    chance: Floats
    """Of treatment, as logged. Only a centred model has it."""

    @classmethod
    def of(cls, log: Log, settings: LearnerSettings, model: Model, rows: Ints) -> "Training":
        """Makes the arrays of some rows of the log, which must have each learner's together."""
        learners: tuple[str | None, ...] = (None,)
        bounds = np.array([0, len(rows)])
        if settings.pooling == "participant":
            codes = chosen_codes(log, settings.participants)
            learners = tuple(map(log.participants.__getitem__, codes.tolist()))
            bounds = np.append(np.searchsorted(rows, log.bounds[codes]), len(rows))
        x, g = model.matrices(feature_values(log, settings.features, rows), len(rows))
        action = log.action[rows].astype(np.int64, copy=False)
        outcome = model.scaled(log.outcome[rows])
        chance = log.probabilities[:, 1][rows] if model.centred else np.zeros(len(rows))
        return cls(log, model, rows, bounds, learners, x, g, action, outcome, chance)

    @property
    def z(self) -> Floats:
        """The terms of the advantage."""
        return self.g if self.model.centred else self.x

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def sign(self) -> float:
        return float(self.log.spec.design.sign)

    @property
    def spans(self) -> Spans:
        return self.bounds[:-1], self.bounds[1:]

    @cached_property
    def mu(self) -> Floats:
        """The ridge regression of each learner's rows: learners by actions by reward terms."""
        return self.ridge(self.spans)

    def ridge(self, spans: Spans) -> Floats:
        return ridge(self.x, self.action, self.outcome, len(self.model.actions), *spans)

    def in_study_order(self) -> "Training":
        """The same rows in the order of their decisions. Only a pooled learner's need sorting."""
        return self._sorted if self.learners == (None,) else self

    @cached_property
    def _sorted(self) -> "Training":
        return self.take(self.log.study_places(self.rows))

    def take(self, order: Ints) -> "Training":
        """Some of the rows, perhaps with repeats. The bounds stay as they are."""
        x = self.x.take(order, axis=1)
        return replace(
            self,
            rows=self.rows[order],
            x=x,
            g=x if self.g is self.x else self.g.take(order, axis=1),
            action=self.action[order],
            outcome=self.outcome[order],
            chance=self.chance[order],
        )

    @cached_property
    def known(self) -> Bools:
        """The rows for which the log gives every action's probability, and can be believed."""
        return _believed(self.log)[self.rows]

    @cached_property
    def weight(self) -> Floats:
        """One over the logged chance of the action taken."""
        return 1 / self.log.probability[self.rows]

    @property
    def mostly_known(self) -> bool:
        return bool(2 * np.count_nonzero(self.known) > len(self.rows))

    @cached_property
    def logged(self) -> Floats:
        """The logged probabilities, as actions by rows.

        Where they are not known, the action taken has 1, which is right on average.
        """
        logged = np.empty((len(self.model.actions), len(self.rows)))
        for action, chance in enumerate(self.log.probabilities.T):
            logged[action] = np.where(self.known, chance[self.rows], self.action == action)
        logged /= logged.sum(axis=0)  # A column for each action may have been rounded.
        return logged

    def with_probabilities(self, settings: LearnerSettings) -> "Training":
        """The rows in which every action had a logged chance, which weighting needs."""
        usable_rows(self.log, settings.features)  # Refuses those that are absent or misread.
        valid = _all_possible(self.log)[self.rows]
        if valid.all():
            return self
        return Training.of(self.log, settings, self.model, self.rows[valid])

    def require_rows(self) -> None:
        if len(self.rows) == 0:
            raise NotEstimable(
                "too_few_rows",
                "The chosen participants have no decision to learn from yet: none is available "
                "and has an action, an outcome and every feature.",
            )


@per_log
def _believed(log: Log) -> Bools:
    complete = ~np.isnan(log.probabilities[:, 0] + log.probabilities[:, 1])
    return np.asarray(complete & log.valid_probability & (fitting_reading(log) is None))


@per_log
def _all_possible(log: Log) -> Bools:
    possible = log.valid_probability.copy()
    for chance in log.probabilities.T if len(log.spec.design.actions) > 2 else ():
        possible &= chance != 0
    return possible


def rewarded(log: Log, settings: LearnerSettings) -> Log:
    """The log with the learner's reward as its outcome."""
    return analysed_log(log, Analysis(outcome=settings.reward)) if settings.reward else log


def has_chance(log: Log, settings: LearnerSettings) -> Bools:
    """The rows that have what the learner needs of their probability, which may be nothing."""
    if not settings.centred:
        return np.ones(len(log), dtype=bool)
    if not log.has_probabilities:
        raise NotEstimable(
            "no_probabilities",
            "The centred model needs each decision's chance of treatment, which this log lacks. "
            "Use the per-action model.",
        )
    return (log.probabilities[:, 1] >= 0) & (log.probabilities[:, 1] <= 1)


def _learnable(log: Log, settings: LearnerSettings) -> RowFlow:
    rows = account(log, settings.features, need_probability=False)
    if not settings.centred:
        return rows
    used = rows.used[has_chance(log, settings)[rows.used]]
    lost = {"invalid_probability": len(rows.used) - len(used)} if len(used) < len(rows.used) else {}
    return RowFlow(used, rows.excluded | lost, rows.eligible)


def select(log: Log, settings: LearnerSettings) -> Training:
    """The used rows of the chosen participants, on the scale of the whole study at the cut-off."""
    model, log = study_model(log, settings), rewarded(log, settings)
    used = _learnable(log, settings).used
    return Training.of(log, settings, model, used[selected(log, settings)[used]])


def study_model(log: Log, settings: LearnerSettings) -> Model:
    """The terms and their scale, from everyone's used rows up to the cut-off."""
    if len(log) == 0:
        raise NotEstimable("too_few_rows", "This study has no rows yet. Load or post some first.")
    shared = settings.without(*TUNING, "participants", "pooling")
    return _study_model(rewarded(log, settings), shared)


@per_log
def _study_model(log: Log, settings: LearnerSettings) -> Model:
    rows = _learnable(log, settings)
    used = rows.used[before_cut_off(log, settings)[rows.used]]
    if len(used) == 0:
        why = "; ".join(f"{REASONS[key].lower()}: {n:,}" for key, n in rows.excluded.items())
        why = "every usable one is after the cut-off" if len(rows.used) else why
        raise NotEstimable(
            "too_few_rows",
            f"There is no decision to learn from ({why}). Load more data, "
            "choose a later cut-off, or check the roles in the study file.",
        )
    return model_of(log, settings, used)


def model_of(log: Log, settings: LearnerSettings, rows: Ints) -> Model:
    """The terms and their scale, with the levels and any SDs that some rows have."""
    values, scale = feature_values(log, settings.features, rows), settings.scaling
    model = Model.of(settings, log.spec.design.actions, values)
    if isinstance(scale, str):
        return model.standardised(values, log.outcome[rows]) if scale == "standard" else model
    others = [*log.columns, *log.spec.named_features]
    return model.fixed(scale, log.spec.columns.outcome or OUTCOME, others)


def left_out(log: Log, settings: LearnerSettings, used: int) -> dict[str, int]:
    """How many rows each reason leaves out of a refit that uses so many."""
    if settings.participants and len(settings.participants) == 1:
        log = log.take(log.rows_of(settings.participants[0]))
    rows = _learnable(log, settings)
    others = len(rows.used) - used
    return rows.excluded | ({NOT_SELECTED: others} if others else {})


def selected(log: Log, settings: LearnerSettings) -> Bools:
    """The chosen participants' rows up to the cut-off, used or not."""
    keep = before_cut_off(log, settings)
    if settings.participants is not None:
        chosen = np.zeros(len(log.participants), dtype=bool)
        chosen[chosen_codes(log, settings.participants)] = True
        keep &= np.repeat(chosen, np.diff(log.bounds))
    return keep


def before_cut_off(log: Log, settings: LearnerSettings) -> Bools:
    keep = np.ones(len(log), dtype=bool)
    if settings.until_decision is not None:
        keep &= log.decision <= settings.until_decision
    if settings.until is not None:
        dates = local_dates(log)
        if dates is None:
            raise SpecError("This log has no times, so cut it off at a decision number instead.")
        keep &= dates <= (settings.until - date(1970, 1, 1)).days
    return keep


def chosen_codes(log: Log, participants: Names | None) -> Ints:
    if participants is None:
        return np.arange(len(log.participants))
    known = {name: code for code, name in enumerate(log.participants)}
    return np.unique([known[find_id(name, known)] for name in participants])
