"""A simulated trial's log, as typed columns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jitai_dash.core.arrays import Bools, Categories, Column, Floats, Ints, Rows
from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Simulated:
    """Rows start out grouped by participant, but may have any order. Never write to the arrays."""

    spec: Spec
    truth: Mapping[str, Any]
    """The scenario, the seed and the true effect, as JSON can hold them."""
    participant: Categories
    decision: Ints
    time: Floats
    """Unix seconds."""
    day: Floats
    available: Bools
    probability: Floats
    """Of treatment or, with more than two actions, rows by actions. NaN on unavailable rows."""
    action: Ints
    outcome: Floats
    arrival: Floats
    """When the outcome became known; NaN if it never did. Not a logged column."""
    context: Mapping[str, Column]
    policy: Categories | None
    delivered: Ints | None
    conflicting: Bools
    """Rows that share a key and disagree. A store finds these for itself."""

    def __len__(self) -> int:
        return len(self.action)

    def take(self, rows: Rows) -> "Simulated":
        """Some of the rows, in any order, with repeats if need be."""
        taken: dict[str, Any] = {
            part.name: value[rows]
            for part in fields(self)
            if isinstance(value := getattr(self, part.name), np.ndarray | Categories)
        }
        context = {name: column[rows] for name, column in self.context.items()}
        return replace(self, context=context, **taken)

    def until(self, moment: float) -> "Simulated":
        """The log as it stood at a Unix time: outcomes that had not arrived are missing."""
        past = self.take(self.time <= moment)
        return replace(past, outcome=np.where(past.arrival > moment, np.nan, past.outcome))

    def log(self) -> Log:
        return Log.build(
            self.spec,
            participant=self.participant,
            decision=self.decision,
            time=self.time,
            day=self.day,
            available=self.available,
            logged_probability=self.probability,
            action=self.action,
            outcome=self.outcome,
            policy=self.policy,
            delivered=self.delivered,
            conflicting=self.conflicting,
            columns={
                **self.context,
                "decision": self.decision.astype(np.float64),
                "day": self.day,
                self.spec.columns.outcome_name: self.outcome,
            },
        )

    def frame(self) -> "pd.DataFrame":
        """The rows as the trial would export them, under the names that `spec` gives."""
        import pandas as pd

        named = self.spec.columns.probability or "probability"
        names = [named] if isinstance(named, str) else named
        columns = {
            "participant": self.participant,
            "decision": self.decision,
            "time": pd.to_datetime(self.time, unit="s", utc=True),
            "day": self.day.astype(np.int64),
            **self.context,
            "available": self.available.astype(np.int8),
            "policy": self.policy,
            **dict(zip(names, np.atleast_2d(self.probability.T), strict=True)),
            "action": self.action,
            "delivered": self.delivered,
            self.spec.columns.outcome_name: self.outcome,
        }
        return pd.DataFrame(
            {
                name: column.labels() if isinstance(column, Categories) else column
                for name, column in columns.items()
                if column is not None
            }
        )
