"""Adverse events, deviations and the like: the tables whose rows reports count."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from jitai_dash.core.arrays import Categories, Column, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold, natural_key
from jitai_dash.monitoring.baseline import MOST_LEVELS, is_binary
from jitai_dash.monitoring.blinding import Telling
from jitai_dash.monitoring.cohort import as_labels
from jitai_dash.monitoring.participation import participation

_MOST_KINDS = 3 * MOST_LEVELS


@dataclass(frozen=True)
class EventCount:
    by: dict[str, str]
    """Columns and their values, of which a blank one was not recorded. Empty for all rows."""
    events: int
    participants: int


@dataclass(frozen=True)
class EventTable:
    table: str
    counts: tuple[EventCount, ...] = ()
    """All rows; then by each column; then by all of them together. Empty until it is loaded."""
    unknown_ids: int = 0
    """People in it who are not enrolled. Their rows count, and they are among `participants`."""
    undated: int = 0
    """Rows that had no time or day, and so were passed over and are in no count."""
    too_varied: tuple[str, ...] = ()
    """Columns with too many values to count by."""


@dataclass(frozen=True)
class Events(Result):
    participants: int
    """Those enrolled, less those who withdrew."""
    withdrawn: int
    tables: tuple[EventTable, ...]
    withheld: bool
    """Whether a table or a column is left out because it could tell a blinded reader the effect."""
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [
            {"table": each.table, "by": ", ".join(count.by), "value": ", ".join(count.by.values())}
            | {"events": count.events, "participants": count.participants}
            for each in self.tables
            for count in each.counts
        ]


class EventsAnalysis(Procedure[Events]):
    """Adverse events and deviations: each table's rows and people, by its `count_by` columns."""

    blind_safe = True

    blinded: bool = Field(False, description="Leave out what could tell the effect.")

    def run(self, snapshot: Snapshot) -> Events:
        log, spec, cohort = snapshot.log, snapshot.log.spec, participation(snapshot)
        asked = {name: roles.count_by for name, roles in spec.tables.items() if roles.count_by}
        if not asked:
            raise NotEstimable("no_events", "No table has columns by which to count its rows.")
        loaded, allowed = log.derived.tables if log.derived else {}, asked
        if self.blinded or snapshot.blinded:
            allowed = {
                name: tuple(each for each in columns if _is_open(spec, loaded.get(name), each))
                for name, columns in asked.items()
                if name not in Telling(spec).tables
            }
        ids = {each.participant for each in cohort.people}
        tables = (
            _counted(loaded[name], columns, ids) if name in loaded else EventTable(name)
            for name, columns in allowed.items()
        )
        return Events(len(ids), cohort.withdrawn, tuple(tables), allowed != asked, spec)


def _is_open(spec: Spec, table: OtherTable | None, name: str) -> bool:
    """Not named as an action or an outcome, and holding neither actions' names nor measurements."""
    if Telling(spec).column(name):
        return False
    if table is None:
        return True
    column = table.column(name)
    if not isinstance(column, Categories):
        return not (np.nan_to_num(column) % 1).any()
    named = [*spec.design.actions, *spec.design.action_labels]
    for each in spec.planned.values():
        named += [*(each.actions or ()), *(each.action_labels or ())]
    actions = set(map(fold, named))
    values = set(map(fold, column.present()))
    # "none" and "yes" name actions in one trial and grades in another.
    return values.isdisjoint(actions - {"0", "1", "yes", "no", "none", "true", "false"})


def _counted(table: OtherTable, names: tuple[str, ...], ids: set[str]) -> EventTable:
    who, present = table.participant.codes, {*table.participant.present()}
    columns = {name: _labelled(table.column(name), ids | present) for name in names}
    kept = {name: column for name, column in columns.items() if column is not None}
    counts = [EventCount({}, len(table), len(present))]
    for name, column in kept.items():
        counts += _by({name: column}, who)
    if len(kept) > 1 and len(crossed := _by(kept, who)) <= MOST_LEVELS:
        counts += crossed
    varied = tuple(name for name in names if name not in kept)
    return EventTable(table.name, tuple(counts), len(present - ids), table.passed_over, varied)


def _labelled(column: Column, ids: set[str]) -> Categories | None:
    """The column as labels in their order, a blank one last. None if it has too many."""
    if not isinstance(column, Categories):
        values, codes = np.unique(column, return_inverse=True)
        words = {0: "no (0)", 1: "yes (1)"} if is_binary(values[~np.isnan(values)]) else {}
        texts = (words.get(v, "" if np.isnan(v) else f"{v:.12g}") for v in values.tolist())
        column = Categories(codes, tuple(texts))
    if len(present := column.present()) > _MOST_KINDS:
        return None
    labels = as_labels(present, ids)
    order = [*sorted({*labels.values()} - {""}, key=lambda label: natural_key(fold(label))), ""]
    places = [order.index(labels.get(level, "")) for level in (*column.levels, "")]
    return Categories(np.array(places)[column.codes], tuple(order))


def _by(columns: dict[str, Categories], who: Ints) -> list[EventCount]:
    codes = np.column_stack([each.codes for each in columns.values()])
    groups, group, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    return [
        EventCount(
            {
                name: each.levels[code]
                for (name, each), code in zip(columns.items(), own, strict=True)
            },
            int(sizes[place]),
            len(np.unique(who[group == place])),
        )
        for place, own in enumerate(groups)
    ]
