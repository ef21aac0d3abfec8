"""What did not join: ids that are in one table only, and windows with no data."""

from dataclasses import dataclass

import numpy as np

from jitai_dash.core.arrays import is_missing
from jitai_dash.core.definitions import Window
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.results import Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.text import natural_key


@dataclass(frozen=True)
class TableJoin:
    table: str
    rows: int | None
    """None until it is loaded."""
    only_in_table: Names = ()
    only_in_log: Names = ()
    complete: bool = False
    """Someone may rightly have no row in it, as in a table of events."""


@dataclass(frozen=True)
class ColumnJoin:
    """Of one derived column, over the decisions that are neither excluded nor in conflict."""

    column: str
    decisions: int
    pending: int
    missing: int
    """For a window, those with no data in it."""
    windowed: bool
    problem: str = ""


@dataclass(frozen=True)
class Joins(Result):
    """How a study's other tables and derived columns meet its log."""

    tables: tuple[TableJoin, ...]
    columns: tuple[ColumnJoin, ...]

    def rows(self) -> list[Row]:
        return [vars(each) for each in self.columns]


def joins(log: Log) -> Joins:
    spec, derived = log.spec, log.derived
    if derived is None:
        return Joins((), ())
    tables, columns = [], []
    for name in spec.table_names:
        if (table := derived.tables.get(name)) is None:
            tables.append(TableJoin(name, None))
            continue
        theirs, ours = set(table.participant.present()), set(log.participants)
        only = (tuple(sorted(ids, key=natural_key)) for ids in (theirs - ours, ours - theirs))
        complete = name in spec.tables and bool(
            spec.tables[name].complete or spec.tables[name].count_by
        )
        tables.append(TableJoin(name, len(table), next(only), next(only), complete))
    for name, definition in spec.derive.items():
        windowed, size = isinstance(definition, Window), int(log.trusted.sum())
        try:
            waiting, column = derived.pending(name), log.column(name)
        except JitaiError as error:
            columns.append(ColumnJoin(name, size, 0, 0, windowed, str(error)))
            continue
        missing = np.count_nonzero(is_missing(column) & log.trusted & ~waiting)
        columns.append(ColumnJoin(name, size, int(waiting.sum()), int(missing), windowed))
    return Joins(tuple(tables), tuple(columns))
