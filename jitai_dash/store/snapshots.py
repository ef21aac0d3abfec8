"""A study as it stood at one revision."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from jitai_dash.core.days import DAY
from jitai_dash.core.definitions import PARAMETERS
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.ingest import parameters
from jitai_dash.ingest.advancing import Base
from jitai_dash.ingest.joining import join
from jitai_dash.ingest.loads import Versions
from jitai_dash.store import catalog
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.other_tables import Read, read_tables
from jitai_dash.store.revisions import History

CHANGES_KEPT = 1_000
RUNNING_WITHIN = 14 * DAY


@dataclass(frozen=True, eq=False)
class Logged:
    """The log as it was logged, with what the next revision's can be advanced from."""

    log: Log
    waiting: int
    base: Base
    since: Versions
    """The rows that were stored after the base's."""
    state: object
    """All that it depends on."""


@dataclass(frozen=True, eq=False)
class Built:
    """A snapshot, with what the next one need not read or work out again."""

    snapshot: Snapshot
    logged: Logged
    tables: Mapping[str, Read]


class Record:
    """Everything that a snapshot needs from the store. It is `built` without the lock."""

    def __init__(self, history: History, earlier: Built | None = None) -> None:
        study, log, self.earlier = history.study, Ledger(history), earlier
        self.exclusions, self.state = (
            history.exclusions,
            (history.spec, history.exclusions, log.state),
        )
        self.known, since = Versions.none(), Versions.none()
        if earlier:
            self.known, since = earlier.logged.base.content.stored, earlier.logged.since
        start = max((int(rows.ids[-1]) + 1 for rows in (self.known, since) if rows), default=0)
        self.content = log.content(since.then(log.read(start)))
        self.tables = read_tables(history, earlier.tables if earlier else {})
        self.updates = Ledger(history, PARAMETERS).content() if PARAMETERS in study.tables else None
        finished, loads = history.finished(), f"newest IS NOT NULL AND {log.live}"
        ages = history.select("made - newest", loads, "ORDER BY newest DESC, revision LIMIT 1")
        self.snapshot = partial(
            Snapshot,
            name=study.name,
            id=study.id,
            revision=history.revision,
            changes=history.changes(CHANGES_KEPT),
            exclusions=history.exclusions,
            notes=history.notes(),
            amendments=history.amendments(),
            statuses=history.statuses(),
            withdrawn=history.withdrawals(),
            withdrawn_without_rows=history.withdrawals(without_rows=True),
            truth=study.truth,
            demo=study.demo,
            running=not finished and any(age < RUNNING_WITHIN for (age,) in ages),
            blinded=history.blinded,
            finished=finished,
            pseudonym_key=catalog.key(history.connection, study, "pseudonyms"),
        )

    def built(self) -> Built:
        """It shares the log of the earlier one, if nothing that has happened since bears on it."""
        earlier, logged = self.earlier, self._logged()
        if earlier and (earlier.logged, earlier.tables) == (logged, self.tables):
            log = earlier.snapshot.log
        else:
            log = join(logged.log, {name: each.table for name, each in self.tables.items()})
        updates = (self.updates and self.updates.parameters()) or parameters.from_log(log)
        snapshot = self.snapshot(log, parameters=updates, waiting_outcomes=logged.waiting)
        return Built(snapshot, logged, self.tables)

    def _logged(self) -> Logged:
        known, later, exclusions = self.known, self.content, self.exclusions

        @cache
        def afresh() -> Base:
            return Base(replace(later, stored=known.then(later.stored)), exclusions)

        if self.earlier:
            before = self.earlier.logged
            if before.state == self.state:
                return before
            with suppress(JitaiError):  # a fresh build will say which row is at fault
                if advanced := before.base.advanced(later, exclusions, lambda: afresh().log):
                    return Logged(*advanced, before.base, later.stored, self.state)
        base = afresh()
        return Logged(base.log, len(base.waiting.key), base, Versions.none(), self.state)
