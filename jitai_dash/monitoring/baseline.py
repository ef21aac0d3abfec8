"""What was known of the participants before their first decision."""

from dataclasses import dataclass, field

import numpy as np

from jitai_dash.core.arrays import Categories, Column, Floats, is_missing
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.features import after_decision
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import natural_key
from jitai_dash.monitoring.cohort import tally
from jitai_dash.monitoring.status import participants_table

MOST_LEVELS = 20


@dataclass(frozen=True)
class Spread:
    mean: float
    sd: float | None
    median: float
    lower_quartile: float
    upper_quartile: float


@dataclass(frozen=True)
class Characteristic:
    """One column. Those that have a value are described in one of three ways."""

    column: str
    known: int
    spread: Spread | None = None
    levels: dict[str, int] = field(default_factory=dict)
    different: int | None = None
    """How many values it has, where they may be names or remarks and so are not given."""


@dataclass(frozen=True)
class Baseline(Result):
    participants: int
    """Those with a logged decision, whom it describes."""
    not_started: int
    characteristics: tuple[Characteristic, ...]
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        rows: list[Row] = []
        for each in self.characteristics:
            whole = {"column": each.column, "known": each.known}
            rows += [whole | {"level": k, "count": n} for k, n in each.levels.items()] or [
                whole | (vars(each.spread) if each.spread else {"different": each.different})
            ]
        return rows


class BaselineAnalysis(Procedure[Baseline]):
    """The baseline characteristics of the participants who have a logged decision."""

    blind_safe = True

    def run(self, snapshot: Snapshot) -> Baseline:
        log, spec = snapshot.log, snapshot.log.spec
        if not spec.participants.baseline:
            raise NotEstimable(
                "no_baseline", "No column of a participants' table is named as baseline."
            )
        table = participants_table(log)
        if table is None:
            raise NotEstimable("no_baseline", "The participants' table has not been loaded.")
        own = np.flatnonzero(table.participant.recoded(log.participants).codes >= 0)
        found = (
            _described(name, table.column(name)[own], log.participants)
            for name in spec.participants.baseline
            if not after_decision(spec, name)
        )
        return Baseline(len(log.participants), len(table) - len(own), tuple(found), spec)


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _described(name: str, column: Column, ids: tuple[str, ...]) -> Characteristic:
    known = column[~is_missing(column)]
    size = len(known)
    if not size:
        return Characteristic(name, 0)
    if isinstance(known, Categories):
        different = len(known.present())
        if different > MOST_LEVELS or different == size > 3:
            return Characteristic(name, size, different=different)
        counts = tally(known.labels().tolist(), ids)
        levels = {level: counts[level] for level in sorted(counts, key=natural_key)}
        return Characteristic(name, size, levels=levels)
    if is_binary(known):
        return Characteristic(name, size, levels={"yes (1)": int(known.sum())})
    sd = float(known.std(ddof=1)) if size > 1 else None
    quartiles = np.percentile(known, [50, 25, 75]).tolist()
    return Characteristic(name, size, Spread(float(known.mean()), sd, *quartiles))
