"""One table of a study at one revision: its columns, its loads and its rows."""

import json
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Ints
from jitai_dash.core.definitions import LOG
from jitai_dash.core.work import run_all
from jitai_dash.ingest.content import Content, Headers
from jitai_dash.ingest.loads import FILES, Loads, Versions
from jitai_dash.ingest.notation import Notation
from jitai_dash.ingest.reader import LONG
from jitai_dash.ingest.table import TextTable
from jitai_dash.store import schema
from jitai_dash.store.catalog import TableEntry, to_json
from jitai_dash.store.engine import Relation, insert, run_with
from jitai_dash.store.revisions import History

SHARE = 4_000_000
"""The rows of a long table that are held as text at one time."""
FEW = 20
_FILE = f"revision::BIGINT * {FILES} + place"


class Ledger:
    def __init__(self, history: History, name: str = LOG) -> None:
        self.history, self.connection, self.study = history, history.connection, history.study
        self.entry = self.study.tables.get(name) or TableEntry(len(self.study.tables))
        self.name, self.sql = name, self.study.rows_table(self.entry)
        self.own = f'"table" = {self.entry.number}'
        self._mine = f"study = {self.study.number} AND {self.own}"
        self.since = max(history.loaded_by("replace", self.entry.number), default=0)
        """Rows from before this revision have been replaced."""
        counted = f"revision BETWEEN {self.since} AND {history.revision}"
        self.live = f"{self.own} AND {history.standing} AND {counted}"
        """SQL for its loads that count."""

    @cached_property
    def headers(self) -> Headers:
        found, loads = Headers({}), f"headers IS NOT NULL AND {self.live}"
        rest = "GROUP BY ALL ORDER BY min(revision)"
        early = f"revision <= {self.study.first_rules}"
        for text, begins, old in self.history.select(f"headers, begins, {early}", loads, rest):
            found = (replace(found, begun=False) if old else found).then(json.loads(text), begins)
        return found

    @cached_property
    def loads(self) -> Loads:
        history = self.history
        held = self.connection.sql(
            f"SELECT {_FILE}, first_row, last_row FROM held WHERE {self._mine} AND {self.live}"
        ).to_arrow_table()
        # What is known of a file's news holds for the latest revision, unless a withdrawal kept it.
        news = "news" if history.revision == self.study.revision else "nullif(kept, false)"
        files = self.connection.execute(
            f"SELECT {_FILE}, NOT posted AND {self.live}, {news}, notation FROM files "
            f"WHERE {self._mine} AND revision <= {history.revision}"
        ).fetchall()
        notations = {text: Notation(**json.loads(text)) for *_, text in files if text}
        return Loads(
            history.revision,
            self.since,
            np.array([*history.undone], dtype=np.int64),
            np.array(history.loaded_by("correct", self.entry.number), dtype=np.int64),
            self.study.first_rules,
            {file: news for file, counts, news, _ in files if counts},
            {file: notations[text] for file, *_, text in files if text},
            np.array([arrow.integers(column) for column in held.columns]),
        )

    @cached_property
    def state(self) -> object:
        """The same at two revisions if the same loads count."""
        return self.history.select("count(*), sum(hash(revision))", self.live, "")

    def content(self, rows: Versions | None = None) -> Content:
        """What all its rows, or some, come to. No lock need be held to ask."""
        rows = self.read() if rows is None else rows
        return Content(rows, self.loads, self.headers, self.history.spec, self.name)

    def read(self, start: int = 0, near: Ints | None = None, where: str = "true") -> Versions:
        """The rows from the id `start` on, or those in some buckets."""
        if start >= self.entry.next_row:
            return Versions.none()
        if near is None or min(4 * len(near), SHARE) > self.entry.next_row:
            found = self._run(f"FROM {self.sql} WHERE id >= {start} AND {where}").to_arrow_table()
        # In two steps, because new rows match none, and then no cell has to be read from disk.
        elif len(ids := self.ids_in(near)):
            found = self._select("*", "id", ids)
        else:
            return Versions.none()
        if (np.diff(arrow.integers(found["id"])) < 0).any():
            found = found.sort_by("id")
        ids, buckets, revision, place = (
            arrow.integers(found[name]) for name in ("id", "bucket", "revision", "place")
        )
        chunked = [found[self.entry.column(name)] for name in self.entry.headers]
        whole = run_all(arrow.whole, chunked, threads=None if len(ids) >= LONG else 1)
        columns = dict(zip(self.entry.headers, whole, strict=True))
        return Versions(TextTable.of(columns, len(ids)), ids, buckets, revision * FILES + place)

    def ids_in(self, buckets: Ints) -> Ints:
        return arrow.integers(self._select("id", "bucket", buckets)["id"])

    def _select(self, what: str, by: str, values: Ints) -> pa.Table:
        query = f"SELECT {what} FROM {self.sql} WHERE {by} IN"
        if len(values) <= FEW:
            listed = ", ".join(map(str, [-1, *values]))
            return self._run(f"{query} ({listed})").to_arrow_table()
        return self._run(f"{query} (FROM given)", value=values).to_arrow_table()

    def _run(self, query: str, **columns: Ints) -> Relation:
        given = {name: arrow.wrap(values) for name, values in columns.items()}
        return run_with(self.connection, query, given) if given else self.connection.sql(query)

    def participants(self, header: str) -> list[str]:
        """The ids in one column of any stored row."""
        if header not in self.entry.headers:
            return []
        query = f"SELECT DISTINCT {self.entry.column(header)} FROM {self.sql}"
        return [name for (name,) in self.connection.execute(query).fetchall() if name]

    def write(self, fresh: Versions, loads: Loads) -> None:
        """Stores the rows and the files of the loads that follow the latest revision."""
        entry, key = self.entry, (self.study.number, self.entry.number)
        self.study.tables[self.name] = entry
        if not entry.headers and not entry.next_row:
            self.connection.execute(schema.ROWS.format(self.sql))
        for name in fresh.table.columns:
            if name not in entry.headers:
                entry.headers.append(name)
                self.connection.execute(f"ALTER TABLE {self.sql} ADD {entry.column(name)} VARCHAR")
        if len(fresh):
            revision, place = np.divmod(fresh.file, FILES)
            given = {"id": fresh.ids, "bucket": fresh.buckets, "revision": revision, "place": place}
            columns = {name: arrow.wrap(values) for name, values in given.items()}
            columns |= {entry.column(name): cells for name, cells in fresh.table.columns.items()}
            run_with(self.connection, f"INSERT INTO {self.sql} BY NAME FROM given", columns)
            entry.next_row = int(fresh.ids[-1]) + 1
        file, first, last = loads.runs_after(self.history.revision)
        if len(file):
            values = f"{key[0]}, file // {FILES}, first, last, {key[1]}, file % {FILES}"
            self._run(
                f"INSERT INTO held SELECT {values} FROM given", file=file, first=first, last=last
            )
        new = {*loads.files, *loads.notations}
        rows = []
        for file in sorted(each for each in new if each // FILES > self.history.revision):
            noted = to_json(asdict(loads.notations[file])) if file in loads.notations else None
            posted = file not in loads.files
            rows.append((*key, *divmod(file, FILES), posted, loads.files.get(file), False, noted))
        insert(self.connection, "files", rows)

    def forgetting_news(self) -> Loads:
        """The loads, for working out afresh which files brought news."""
        query = f"SELECT {_FILE} FROM files WHERE {self._mine} AND kept"
        kept = {file for (file,) in self.connection.execute(query).fetchall()}
        return replace(self.loads, files={file: file in kept or None for file in self.loads.files})

    def reindex(self, rows: Versions, buckets: Ints, loads: Loads, keyed_by: str) -> None:
        """Stores what lets a later load read only the rows that it touches."""
        if (moved := buckets != rows.buckets).any():
            self._run(
                f"UPDATE {self.sql} AS own SET bucket = given.bucket FROM given "
                "WHERE own.id = given.id",
                id=rows.ids[moved],
                bucket=buckets[moved],
            )
        news = ", ".join(str(file) for file in [0, *filter(loads.files.get, loads.files)])
        query = f"UPDATE files SET news = {_FILE} IN ({news}) WHERE {self._mine} AND NOT posted"
        self.connection.execute(query)
        self.entry.keyed_by = keyed_by

    def erase(self, ids: Ints) -> None:
        """Deletes rows. A file that brought news with them goes on counting as a newer one."""
        if len(ids):
            theirs = f"FROM {self.sql} WHERE id IN (FROM given)"
            self._run(
                f"UPDATE files SET kept = true WHERE {self._mine} AND news "
                f"AND (revision, place) IN (SELECT (revision, place) {theirs})",
                id=ids,
            )
            self._run(f"DELETE {theirs}", id=ids)
