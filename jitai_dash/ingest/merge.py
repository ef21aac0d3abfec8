"""From every version of every row to one row for each decision.

Rows with the same key fill in each other's blanks. Where different values stand, each side of the
conflict stays as a flagged row. Rows are compared by value, so 1.0, 1 and TRUE agree.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints, Runs
from jitai_dash.ingest.first_rules import FirstRules
from jitai_dash.ingest.keys import repeats
from jitai_dash.ingest.loads import FILES, Loads, Versions
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.repeats import Repeats
from jitai_dash.ingest.table import TextTable


@dataclass(frozen=True, eq=False)
class Merged:
    reader: Reader
    key: Ints
    decided: Bools
    """False for an outcome that still waits for its decision."""
    conflicting: Bools
    outcome_changed: Bools
    loads: Loads
    disputed: tuple[str, ...] = ()
    """The columns in which rows conflict."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """By reason, how many rows of the latest load had a value that gave way to another."""
    by_context: bool = False
    """Some rows differ by a word such as "none", which other rows make a level or a blank."""

    def take(self, rows: Ints) -> "Merged":
        if len(rows) == len(self.key):
            return self
        reader = Reader(self.reader.table.take(rows), self.reader.spec)
        taken: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, reader=reader, **taken)

    def decisions(self) -> "Merged":
        return self.take(np.flatnonzero(self.decided))

    def waiting(self) -> "Merged":
        return self.take(np.flatnonzero(~self.decided))


def merge_file(reader: Reader) -> Merged:
    """The rows of one file, as a first load."""
    size = len(reader.table)
    rows = replace(Versions.none(), ids=np.arange(size), file=np.broadcast_to(FILES, size))
    return merge(reader, rows, Loads(1, files={FILES: True}))


def merge(reader: Reader, rows: Versions, loads: Loads, key: Ints | None = None) -> Merged:
    """`reader` has the text of `rows`, which `loads` hold."""
    key = reader.key if key is None else key
    size = len(key)
    none = np.zeros(size, dtype=bool)
    if not repeats(key):
        return Merged(reader, key, reader.decided, none, none, loads)
    order = np.argsort(key, kind="stable")
    keys = Runs(key[order])
    repeated = keys.sizes[keys.run] > 1
    early = repeated & ~keys.any(_loaded_anew(reader, rows, loads)[order])
    groups = [
        rules(reader, rows, loads, key, order[some])
        for rules, some in ((FirstRules, early), (Repeats, repeated & ~early))
        if some.any()
    ]
    kept, decided, conflicting, changed = ~none, reader.decided.copy(), none.copy(), none.copy()
    for each in groups:
        each.settle()
        kept[each.rows], decided[each.rows] = each.kept(), each.keys.any(each.decided)
        conflicting[each.rows] = each.keys.any(each.side > 0)
        changed[each.rows] = each.outcome_changed()
    columns = {}
    for name, column in reader.table.columns.items():
        source = np.arange(size)
        for each in groups:
            source[each.rows] = each.rows[each.shown(name)]
        columns[name] = arrow.take(column, source[kept])
    return Merged(
        Reader(TextTable.of(columns, int(kept.sum())), reader.spec),
        key[kept],
        decided[kept],
        conflicting[kept],
        changed[kept],
        loads=loads,
        disputed=tuple(dict.fromkeys(name for each in groups for name in each.disputed)),
        passed_over=sum((each.passed_over() for each in groups), Counter[str]()),
        by_context=any(each.by_context for each in groups),
    )


def _loaded_anew(reader: Reader, rows: Versions, loads: Loads) -> Bools:
    """The rows that today's rules apply to: all but those that only an earlier format has held."""
    if not loads.first_rules or reader.roles.updated:
        return np.ones(len(rows), dtype=bool)
    anew = loads.counts(rows.file) & (rows.file // FILES > loads.first_rules)
    anew[loads.arrivals(rows, np.unique(loads.runs_after(loads.first_rules)[0]))[0]] = True
    return anew
