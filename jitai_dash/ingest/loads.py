"""Stored rows, and the files and posts that held each of them.

A row is stored once, under the file that first brought its text. Later files that repeat it are
on record as runs of row ids. Files and posts are numbered in their order of arrival.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints, run_bounds
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import notation
from jitai_dash.ingest.notation import Notation
from jitai_dash.ingest.table import TextTable, concatenate

Mode: TypeAlias = Literal["merge", "append", "replace", "correct"]

FILES = 1 << 20
"""A file's number is its revision times this, plus its place in the load."""
NOTHING = np.zeros(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Versions:
    """Rows as they were logged. A key has one for each text that it came with."""

    table: TextTable
    ids: Ints
    """Rising."""
    buckets: Ints
    file: Ints

    @classmethod
    def none(cls) -> "Versions":
        return cls(TextTable.of({}, 0), NOTHING, NOTHING, NOTHING)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints) -> "Versions":
        if len(rows) == len(self):
            return self
        return Versions(self.table.take(rows), self.ids[rows], self.buckets[rows], self.file[rows])

    def then(self, later: "Versions") -> "Versions":
        if not len(self) or not len(later):
            return self if len(self) else later
        columns = concatenate([self.table, later.table]).columns
        return Versions(
            TextTable.of(columns, len(self) + len(later)),
            np.append(self.ids, later.ids),
            np.append(self.buckets, later.buckets),
            np.append(self.file, later.file),
        )


def runs_of(ids: Ints, file: Ints) -> Ints:
    """The file, first id and last id of each run among the stored rows that some files held."""
    order = np.lexsort((ids, file))
    ids, file = ids[order], file[order]
    starts = np.union1d(run_bounds(ids - np.arange(len(ids))), run_bounds(file))
    return np.array([file[starts[:-1]], ids[starts[:-1]], ids[starts[1:] - 1]])


@dataclass(frozen=True, eq=False)
class Loads:
    """The loads that count at one revision."""

    revision: int
    since: int = 0
    """Earlier ones have been replaced."""
    undone: Ints = field(default_factory=lambda: NOTHING)
    corrections: Ints = field(default_factory=lambda: NOTHING)
    first_rules: int = 0
    """Up to this revision, loads were merged by the rules of format version 1."""
    files: dict[int, bool | None] = field(default_factory=dict)
    """Whether each file brought news, where that is known. Any other number is a post's."""
    notations: Mapping[int, Notation] = field(default_factory=dict)
    runs: Ints = field(default_factory=lambda: runs_of(NOTHING, NOTHING))

    def counts(self, file: Ints) -> Bools:
        revision = file // FILES
        return (revision >= self.since) & (revision <= self.revision) & ~_in(revision, self.undone)

    def corrects(self, file: Ints) -> Bools:
        return _in(file // FILES, self.corrections)

    def posted(self, file: Ints) -> Bools:
        return ~_in(file, self.files)

    def runs_after(self, revision: int) -> Ints:
        return self.runs[:, self.runs[0] // FILES > revision]

    def arrivals(self, rows: Versions, among: Iterable[int] | None = None) -> tuple[Ints, Ints]:
        """Each time that one of these rows came: its place among them, and the file."""
        own, runs = self.counts(rows.file), self.runs
        if among is not None:
            files = np.fromiter(among, np.int64)
            own, runs = own & _in(rows.file, files), runs[:, _in(runs[0], files)]
        starts, ends = np.searchsorted(rows.ids, runs[1]), np.searchsorted(rows.ids, runs[2] + 1)
        sizes = ends - starts
        held = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        return np.append(own.nonzero()[0], held), np.append(rows.file[own], runs[0].repeat(sizes))

    def first(self, rows: Versions) -> Ints:
        """The revision at which each row first came; 0 if no load that counts has held it."""
        first = np.where(self.counts(rows.file), rows.file // FILES, 0)
        if (orphans := np.flatnonzero(first == 0)).size:
            place, file = self.arrivals(bare(rows, orphans))
            earliest = np.full(len(orphans), self.revision + 1)
            np.minimum.at(earliest, place, file // FILES)
            first[orphans] = earliest % (self.revision + 1)
        return first

    def live(self, stored: Versions, headers: Iterable[str]) -> Versions:
        table = TextTable({name: stored.table.cells(name) for name in headers}, stored.table.parts)
        return replace(stored, table=table).take(np.flatnonzero(self.first(stored)))

    def readable(self, rows: Versions, spec: Spec) -> TextTable:
        """The rows' text, each read by the notation of its own file."""
        files = np.array(sorted(self.notations), dtype=np.int64)
        place = None
        if len(files):
            at = np.searchsorted(files, rows.file).clip(max=len(files) - 1)
            place = np.array(self._distinct[1])[at] * (files[at] == rows.file)
        return notation.standardised(rows.table, spec, self._distinct[0], place)

    def unsettled(self, spec: Spec) -> set[str]:
        counted = self.counts(np.fromiter(self.notations, np.int64))
        live = [each for each, kept in zip(self.notations.values(), counted, strict=True) if kept]
        return notation.unsettled(live, spec)

    @cached_property
    def _distinct(self) -> tuple[list[Notation], list[int]]:
        """The different notations, the empty one first, and each file's place among them."""
        distinct = [Notation()]
        for each in self.notations.values():
            if each not in distinct:
                distinct.append(each)
        return distinct, [distinct.index(self.notations[file]) for file in sorted(self.notations)]


def bare(rows: Versions, some: Ints) -> Versions:
    """Some rows without their cells."""
    return replace(Versions.none(), ids=rows.ids[some], file=rows.file[some])


def _in(values: Ints, others: Iterable[int]) -> Bools:
    known = np.fromiter(others, np.int64)
    return arrow.among(values, known) if len(known) else np.zeros(len(values), dtype=bool)
