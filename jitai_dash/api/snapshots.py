"""The one owner of a store's snapshots. Every reader shares them, and each is read only once."""

import gc
import time
from collections import OrderedDict
from contextlib import suppress
from threading import Lock, RLock
from typing import TYPE_CHECKING

from jitai_dash.core.errors import JitaiError
from jitai_dash.store import catalog
from jitai_dash.store.catalog import StudyInfo
from jitai_dash.store.database import Database
from jitai_dash.store.engine import Connection
from jitai_dash.store.revisions import History
from jitai_dash.store.snapshots import Built, Record

if TYPE_CHECKING:
    from jitai_dash.study import Study

STUDIES_HELD = 8
ROWS_HELD = 5_000_000
"""Beyond either, those that have gone longest without a reader are let go."""


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: OrderedDict[tuple[str, int | None], tuple[Study, Built]] = OrderedDict()
        """By the study's id and the revision, which is None for its latest."""
        self._listed: dict[str, StudyInfo] = {}
        self._listed_at = float("-inf")
        self._uncollected = 0
        self._listing, self._building, self._holding = Lock(), Lock(), RLock()

    def current(self) -> dict[str, StudyInfo]:
        """The studies by name. The file is opened only if some program has changed it."""
        if not self._database.path.exists():
            return {}
        known = self._database.remembered("studies", self._infos)
        ids = {study.id for study in known.values()}
        with self._holding:
            for key in [key for key in self._held if key[0] not in ids]:
                del self._held[key]  # deleted, or someone has withdrawn
        return known

    def _infos(self, connection: Connection) -> dict[str, StudyInfo]:
        self._drop_replaced(connection)
        return catalog.infos(connection)

    def _drop_replaced(self, connection: Connection) -> None:
        """Lets go of revisions that the file lacks, as when a backup has taken its place."""
        with self._holding:
            for key, (study, _) in list(self._held.items()):
                if (
                    catalog.made(connection, key[0], study.revision)
                    != study.snapshot.changes[-1].made
                ):
                    del self._held[key]

    def studies(self, max_age: float, reading: str | None = None) -> dict[str, StudyInfo]:
        """The studies as they stood at most `max_age` seconds ago, so that pages keep a calm pace.

        The study that the caller is `reading` is fetched before others hear of its new revision,
        so that their clicks do not wait for it.
        """
        if time.monotonic() - self._listed_at >= max_age:
            with self._listing:
                due = time.monotonic() - self._listed_at >= max_age
                if due and (listed := self.current()) != self._listed:
                    self._listed_at = time.monotonic()
                    if reading and reading in listed:
                        with suppress(JitaiError):  # its page will say why
                            self.study(listed[reading])
                    self._listed = listed
        return self._listed

    def study(self, info: StudyInfo, revision: int | None = None) -> "Study":
        """The study at a revision; by default at the listed one, or later if it has moved on."""
        if study := self._kept(info, revision):
            return study
        with self._building:
            return self._kept(info, revision) or self._build(info, revision)

    def _kept(self, info: StudyInfo, revision: int | None) -> "Study | None":
        with self._holding:
            for key in {(info.id, None), (info.id, revision)} & self._held.keys():
                study = self._held[key][0]
                fits = study.revision == revision or (
                    not revision and study.revision >= info.revision
                )
                newer = study.revision > info.revision
                if fits and (study.snapshot.blinded == info.blinded or newer):
                    self._held.move_to_end(key)
                    return study
        return None

    def _build(self, info: StudyInfo, revision: int | None) -> "Study":
        from jitai_dash.study import Study

        with self._database.read() as connection:
            history = History.of(connection, info.name, revision)
            self._drop_replaced(connection)
            with self._holding:
                own = [held for key, held in self._held.items() if key[0] == history.study.id]
            _, earlier = max(own, key=lambda held: held[0].revision, default=(None, None))
            record = Record(history, earlier)
        built = record.built()
        built.logged.base.read_ahead()
        study = Study(built.snapshot)
        key = history.study.id, None if study.revision == history.study.revision else revision
        shared = earlier.tables.values() if earlier else ()
        rows = len(study.log) + sum(len(t.table) for t in built.tables.values() if t not in shared)
        self._uncollected += rows
        if self._uncollected > ROWS_HELD:  # a snapshot is a few large arrays in a cycle
            self._uncollected = rows
            gc.collect()
        with self._holding:
            self._held[key] = study, built
            self._held.move_to_end(key)
            while len(self._held) > 1 and (
                len(self._held) > STUDIES_HELD
                or sum(len(each.log) for each, _ in self._held.values()) > ROWS_HELD
            ):
                self._held.popitem(last=False)
        return study
