"""The typed log: one row for each decision point of each participant."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from jitai_dash.core.arrays import (
    Bools,
    Categories,
    Column,
    Floats,
    Ints,
    Rows,
    columns_at,
    in_order,
)
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.other_tables import Derived
from jitai_dash.core.spec import Spec, sum_to_one
from jitai_dash.core.text import as_logged, fold, in_natural_order

T = TypeVar("T")
P = ParamSpec("P")


def one_participant(size: int) -> Categories:
    """The ids of a log that has no participant column."""
    return Categories(np.zeros(size, dtype=np.int32), ("1",))


def find_id(typed: str, known: Collection[str]) -> str:
    """The participant's id as the log spells it. Refuses one that it lacks."""
    for spelling in (typed, as_logged(typed)):
        if spelling in known:
            return spelling
    raise SpecError(f'The study has no participant "{typed}". {suggest(typed, known)}')


@dataclass(frozen=True, eq=False)
class Log:
    """Rows grouped by participant, in natural order, and each participant's in study order.

    Make one with `Log.build`. Its arrays are shared between readers: never write to them.
    """

    spec: Spec
    """With the roles that were found under their own names filled in."""
    participant: Categories
    decision: Ints
    """The logged number if `numbered`, else the row's place among its participant's, from 1."""
    numbered: bool
    available: Bools
    action: Ints
    """An index into the design's actions; -1 where it is missing or not one of them."""
    outcome: Floats
    excluded: Bools
    conflicting: Bools
    outcome_changed: Bools
    """The outcome came in a later load than its decision, or was revised."""
    source: Ints
    """Each row's place among those that `build` was given."""
    logged_probability: Floats | None = None
    """As logged: one value a row, or rows by actions. None without such a column."""
    time: Floats | None = None
    """Unix seconds; NaN where missing."""
    day: Floats | None = None
    policy: Categories | None = None
    delivered: Ints | None = None
    """Coded like `action`, or 1 and 0 where the column says yes and no; -1 where missing."""
    columns: Mapping[str, Column] = field(default_factory=dict)
    """Every logged column that can be a feature or a secondary outcome, by its own name."""
    features: Mapping[str, Column] | None = None
    """`columns` as they were known at each decision, where the study derives any."""
    excluded_by_rule: Bools | None = None
    awaited: Bools | None = None
    """The outcome is derived from data that have not caught up yet."""
    undetermined: Bools | None = None
    """Availability is derived, and has no value yet. Such a row is not analysed."""
    derived: Derived | None = None
    """Only a whole log has this."""
    unusable: str = ""
    """Why no effect can be estimated, if a derived role cannot be worked out."""
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def build(
        cls,
        spec: Spec,
        *,
        action: Ints,
        outcome: Floats,
        participant: Categories | None = None,
        decision: Ints | None = None,
        numbered: bool = True,
        available: Bools | None = None,
        **others: Any,
    ) -> "Log":
        """A log from typed columns in any row order.

        With `numbered=False`, `decision` only orders each participant's rows. `others` are any of
        the log's other fields.
        """
        size = len(action)
        none = np.zeros(size, dtype=bool)
        flags: dict[str, Any] = {"excluded": none, "conflicting": none, "outcome_changed": none}
        if participant is None:
            participant = one_participant(size)
        log = cls(
            spec=spec,
            participant=participant.recoded(in_natural_order(participant.present())),
            decision=np.arange(size) if decision is None else decision,
            numbered=numbered and decision is not None,
            available=~none if available is None else available,
            action=action,
            outcome=outcome,
            source=np.arange(size),
            **flags | others,
        )
        log = log._sorted_by(log.participant.codes, log.decision)
        if log.time is not None:
            log = log._sorted_by(log.participant.codes, log.ordering_time(log.time))
        if log.numbered:
            return log
        return replace(log, decision=np.arange(size) - log.bounds[log.participant.codes] + 1)

    def __len__(self) -> int:
        return len(self.action)

    def take(self, rows: Rows) -> "Log":
        """Some of the rows, which must stay in order. Participants keep their codes."""
        taken: dict[str, Any] = {
            part.name: value[rows]
            for part in fields(self)
            if isinstance(value := getattr(self, part.name), np.ndarray | Categories)
        }
        for name in ("columns", "features"):
            if (source := getattr(self, name)) is not None:
                taken[name] = columns_at(source, rows)
        return replace(self, derived=None, **taken)

    def with_time(self, time: Floats) -> "Log":
        """The log with these times, and so perhaps in another order."""
        log = replace(self, time=time)
        return log._sorted_by(log.participant.codes, log.ordering_time(time))

    @property
    def participants(self) -> tuple[str, ...]:
        return self.participant.levels

    @cached_property
    def bounds(self) -> Ints:
        """Participant c has the rows from bounds[c] up to bounds[c + 1]."""
        codes = self.participant.codes
        return np.searchsorted(codes, np.arange(len(self.participants) + 1, dtype=codes.dtype))

    def rows_of(self, participant: str) -> slice:
        code = self.participants.index(find_id(participant, self.participants))
        return slice(int(self.bounds[code]), int(self.bounds[code + 1]))

    @cached_property
    def study_order(self) -> Ints:
        """All rows by time where the log has one, then decision, then participant."""
        if self.time is None:
            return np.argsort(self.decision, kind="stable")
        time, size = self.ordering_time(self.time), len(self)
        if size and (time == np.floor(time)).all():
            # Whole seconds, the decision and the row fit in one integer, which sorts far faster.
            width = int(self.decision.max()) - int(self.decision.min()) + 1
            if (int(np.ptp(time)) + 1) * width * size < 2**63:
                key = (time - time.min()).astype(np.int64) * width
                key += self.decision - self.decision.min()
                return np.asarray(np.sort(key * size + np.arange(size)) % size)
        return np.lexsort((self.decision, time))

    def study_places(self, rows: Ints) -> Ints:
        """The permutation that puts some rows in study order."""
        place = np.full(len(self), -1)
        place[rows] = np.arange(len(rows))
        ordered: Ints = place[self.study_order]
        return ordered[ordered >= 0]

    def column_name(self, name: str) -> str | None:
        """The log's own spelling of a column's name. A role's name stands for its column."""
        if name in self.columns:
            return name
        own = next((own for own in self.columns if fold(own) == fold(name)), None)
        role = self.spec.columns.by_role.get(fold(name))
        return own or (role if role in self.columns else None)

    def column(self, name: str) -> Column:
        own = self.column_name(name)
        if own is None:
            raise SpecError(f'The log has no column "{name}". {suggest(name, self.columns)}')
        return self.columns[own]

    @cached_property
    def trusted(self) -> Bools:
        """The rows that are neither excluded nor in conflict."""
        return ~(self.excluded | self.conflicting)

    @cached_property
    def known_unavailable(self) -> Bools:
        return ~(
            self.available if self.undetermined is None else self.available | self.undetermined
        )

    @cached_property
    def fallback(self) -> Bools:
        """The decision came from a policy that the design lists as a fallback."""
        listed = set(map(fold, self.spec.design.fallback_policies))
        if self.policy is None or not listed:
            return np.zeros(len(self), dtype=bool)
        by_level = np.array([*(fold(level) in listed for level in self.policy.levels), False])
        return by_level[self.policy.codes]

    @property
    def has_probabilities(self) -> bool:
        return self.logged_probability is not None or self.spec.design.probability is not None

    @cached_property
    def probabilities(self) -> Floats:
        """Rows by actions: the chance that each action had; NaN where the log does not say."""
        design, logged = self.spec.design, self.logged_probability
        shape = (len(self), len(design.actions))
        if logged is None:
            return np.broadcast_to(np.array(design.constant_probabilities or np.nan), shape)
        if logged.ndim == 2:
            return logged
        if len(design.actions) > 2:
            return np.where(self.action[:, None] == np.arange(shape[1]), logged[:, None], np.nan)
        if design.probability_of == "treatment":
            return np.array([1 - logged, logged]).T
        logged = np.where(self.action < 0, np.nan, logged)
        return np.where(self.action == np.arange(2)[:, None], logged, 1 - logged).T

    @cached_property
    def probability(self) -> Floats:
        """The chance that the action taken had; NaN where it or the action is unknown."""
        taken, *others = self.probabilities.T
        for action, chance in enumerate(others, 1):
            taken = np.where(self.action == action, chance, taken)
        taken[self.action < 0] = np.nan
        return np.asarray(taken)

    @cached_property
    def valid_probability(self) -> Bools:
        """The action taken was possible and none was certain, as far as the log says.

        Among three or more actions, one that was not taken may be closed, with a chance of 0.
        """
        logged = self.logged_probability
        if logged is None:
            return np.where(self.probability == 0, False, self.has_probabilities)
        if logged.ndim == 1:
            return (logged > 0) & (logged < 1)
        possible = ((logged >= 0) & (logged < 1)).all(axis=1) & (self.probability != 0)
        valid: Bools = possible & sum_to_one(logged.sum(axis=1), logged.shape[1])
        return valid

    def _sorted_by(self, codes: Ints, key: Ints | Floats) -> "Log":
        if in_order(codes, key):
            return self
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
        return self.take(order if in_order(codes[order], key[order]) else np.lexsort((key, codes)))

    def ordering_time(self, time: Floats) -> Floats:
        """A row without a time keeps its place after its participant's previous decision."""
        known = ~np.isnan(time)
        if known.all():
            return time
        source = np.maximum.accumulate(np.where(known, np.arange(len(time)), -1))
        own = source >= self.bounds[self.participant.codes]
        return np.where(own, time[source], np.nanmin(time) if known.any() else 0.0)


def per_log(compute: Callable[Concatenate[Log, P], T]) -> Callable[Concatenate[Log, P], T]:
    """Computes a function of a log and hashable arguments once, for as long as the log lives."""

    @wraps(compute)
    def once(log: Log, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, *args, *kwargs.items())
        if key not in log._memo:
            log._memo[key] = compute(log, *args, **kwargs)
        value: T = log._memo[key]
        return value

    return once
