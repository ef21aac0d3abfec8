"""The rows that share their key with another: what each column comes to, and the conflicts."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints, Runs
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.compare import close, value_codes
from jitai_dash.ingest.keys import ranks
from jitai_dash.ingest.loads import FILES, Loads, Versions, bare
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.standing import Arrivals, Claims, Verdict


class Repeats:
    def __init__(
        self, reader: Reader, every: Versions, loads: Loads, key: Ints, rows: Ints
    ) -> None:
        """`rows` are some of `every`, by key and then oldest first."""
        self.reader, self.every, self.loads, self.key, self.rows = reader, every, loads, key, rows
        self.spec, self.keys, self.decided = reader.spec, Runs(key[rows]), reader.decided[rows]
        self.side = np.zeros(len(rows), dtype=np.int64)
        """Which side of a conflict a row is on; 0 for none."""
        self.source: dict[str, Ints] = {}
        self.disputed: dict[str, tuple[Bools, Ints]] = {}
        """For each column with a conflict, the rows that take a side, and each row's code."""
        self.by_context = False
        self._passed: dict[str, Bools] = {}

    def settle(self) -> None:
        named = self.spec.columns
        for name in self.reader.table.columns:
            if name in roles.key_columns(named):
                self.source[name] = self.key_source()
            else:
                self._settle(name, name in roles.ignored_columns(named))
        if self.disputed:
            sides = np.flatnonzero(np.any([taking for taking, _ in self.disputed.values()], axis=0))
            for _, code in self.disputed.values():
                self.side[sides] = ranks(self.side[sides] * (code.max() + 2) + code[sides] + 1) + 1

    def key_source(self) -> Ints:
        return self.keys.starts[self.keys.run]

    def _settle(self, name: str, ignored: bool) -> None:
        keys, column = self.keys, self.reader.table.columns[name]
        present = arrow.not_blank(column)[self.rows]
        last = keys.last(present)
        source = self.source[name] = np.where(last < 0, keys.place, last).astype(np.int32)
        differs = present & (source != keys.place)
        pair = (arrow.take(column, self.rows[each[differs]]) for each in (keys.place, source))
        differs[differs] = ~arrow.same(*pair)
        if not (doubtful := np.flatnonzero(keys.any(differs | (self._correcting & ~present)))).size:
            return
        doubtful = doubtful[np.argsort(self.rows[doubtful])]
        claims = self.claims(name, doubtful)
        verdict = self.verdict(name, doubtful, claims)
        source[doubtful] = np.where(verdict.source < 0, source[doubtful], doubtful[verdict.source])
        if ignored:
            return
        for reason, rows in verdict.passed_over.items():
            self._passed.setdefault(reason, np.zeros_like(present))[doubtful[rows]] = True
        code, stands = np.full(len(present), -1), np.zeros_like(present)
        code[doubtful], stands[doubtful] = claims.code, verdict.stands
        taking = stands & keys.any(stands & (code != code[source]))
        if taking.any():
            self.disputed[name] = taking, self.side_codes(taking, code, source)

    def claims(self, name: str, some: Ints) -> Claims:
        rows, updated = self.rows[some], self.reader.updated
        column = arrow.take(self.reader.table.columns[name], rows)
        if name not in roles.compared_as_numbers(self.spec.columns):
            self.by_context |= cells.says_none(column)
        return Claims(
            bare(self.every, rows),
            self.keys.run[some],
            self.codes(column, name),
            arrow.given(column),
            ~self.decided[some],
            None if updated is None else updated[rows],
        )

    def codes(self, column: arrow.Cells, name: str) -> Ints:
        return value_codes(column, name, self.spec)

    def verdict(self, name: str, some: Ints, claims: Claims) -> Verdict:
        fixed = name in roles.fixed_columns(self.spec, list(self.reader.table.columns))
        return Arrivals(claims, self.loads).verdict(not fixed, self._has_news)

    def side_codes(self, taking: Bools, code: Ints, source: Ints) -> Ints:
        return np.where(taking, code, code[source])

    def shown(self, name: str) -> Ints:
        """The row from which each takes a column. A side of a conflict keeps its own value."""
        taking = self.disputed[name][0] if name in self.disputed else False
        return np.where(taking, self.keys.place, self.source[name])

    def kept(self) -> Bools:
        """The first row of each key, or the last of each side of its conflict."""
        keys = self.keys
        kept: Bools = (keys.place == keys.starts[keys.run]) & ~keys.any(self.side > 0)
        sides = np.flatnonzero(self.side)[::-1]
        pairs = keys.run[sides] * (self.side.max() + 1) + self.side[sides]
        kept[sides[np.unique(pairs, return_index=True)[1]]] = True
        return kept

    def outcome_changed(self) -> Bools:
        keys, first = self.keys, self.loads.first(self.every)[self.rows]
        column = self.reader.table.cells(self.spec.columns.outcome or "")
        values = cells.numbers(column, self.spec.design.missing)[self.rows]
        known = np.isfinite(values)
        revised = known & ~close(values, values[keys.last(known)])
        came = -keys.most(-np.where(known, first, self.loads.revision + 1))
        return keys.any(revised | (self.decided & (first < came) & keys.any(known)))

    def passed_over(self) -> Counter[str]:
        return Counter({reason: int(rows.sum()) for reason, rows in self._passed.items()})

    @cached_property
    def _correcting(self) -> Bools:
        files = np.fromiter(self.loads.files, np.int64)
        files = files[self.loads.corrects(files) & (files // FILES > self.loads.first_rules)]
        held = np.zeros(len(self.every), dtype=bool)
        if len(files):
            held[self.loads.arrivals(self.every, files)[0]] = True
        return held[self.rows]

    def _has_news(self, files: Ints) -> Bools:
        distinct, place = np.unique(files, return_inverse=True)
        known = self.loads.files
        if any(known[file] is None for file in distinct):
            known = self._news
        return np.array([known[file] for file in distinct], dtype=bool)[place]

    @cached_property
    def _news(self) -> dict[int, bool | None]:
        return with_news(self.reader, self.every, self.loads, self.key).files


def with_news(reader: Reader, rows: Versions, loads: Loads, key: Ints) -> Loads:
    """`loads`, knowing whether each file brought a new row, or a new value in a column in use.

    `rows` has all that those files held.
    """
    if not (unknown := {file for file, news in loads.files.items() if news is None}):
        return loads
    key, first = ranks(key), loads.first(rows)
    row, file = loads.arrivals(rows, unknown)
    for among in (np.ones(len(key), dtype=bool), reader.decided):
        since = np.full(len(key), loads.revision + 1)
        np.minimum.at(since, key[among], first[among])
        unknown -= set(np.unique(file[among[row] & (file // FILES == since[key[row]])]).tolist())
    touched = np.zeros(len(key), dtype=bool)
    touched[key[row[np.isin(file, list(unknown))]]] = True
    some = np.flatnonzero((touched & (np.bincount(key, minlength=len(key)) > 1))[key])
    named = reader.roles
    for name in roles.used_columns(reader.spec, list(reader.table.columns)):
        if unknown and len(some) and name not in roles.key_columns(named):
            code = value_codes(arrow.take(reader.table.cells(name), some), name, reader.spec)
            given, alone = code >= 0, ~reader.decided[some]
            arrivals = Arrivals(
                Claims(bare(rows, some), key[some], code, given, alone, None), loads
            )
            unknown -= set(np.unique(arrivals.file[arrivals.novel(arrivals.known)]).tolist())
    files = {f: f not in unknown if news is None else news for f, news in loads.files.items()}
    return replace(loads, files=loads.files | files)
