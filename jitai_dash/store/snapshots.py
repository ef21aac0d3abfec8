"""A study as it stood at one revision."""

from collections.abc import Mapping
from dataclasses import dataclass

from jitai_dash.core.days import DAY
from jitai_dash.core.definitions import PARAMETERS
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.ingest import parameters
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.joining import join
from jitai_dash.ingest.loads import Versions
from jitai_dash.store import catalog
from jitai_dash.store.content import Content
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.other_tables import Read, read_tables
from jitai_dash.store.revisions import History

CHANGES_KEPT = 1_000
RUNNING_WITHIN = 14 * DAY


@dataclass(frozen=True, eq=False)
class Reading:
    """A snapshot, with what the next one need not read again."""

    snapshot: Snapshot
    rows: Versions
    tables: Mapping[str, Read]


class Record:
    """Everything that a snapshot needs from the store."""

    def __init__(self, history: History, earlier: Reading | None = None) -> None:
        connection, self.study, log = history.connection, history.study, Ledger(history)
        self.content = Content.read(log, earlier.rows if earlier else None)
        self.tables = read_tables(history, earlier.tables if earlier else {})
        self.earlier = earlier.snapshot if earlier else None
        self.changes = history.changes(CHANGES_KEPT)
        self.exclusions, self.notes = history.exclusions, history.notes()
        self.amendments, self.withdrawn = history.amendments(), history.withdrawals()
        self.statuses, self.unlogged = history.statuses(), history.withdrawals(without_rows=True)
        self.updates = None
        if PARAMETERS in self.study.tables:
            self.updates = Content.read(Ledger(history, PARAMETERS))
        self.finished = history.finished()
        loads = f"newest IS NOT NULL AND {log.own} AND {log.live}"
        ages = history.select("made - newest", loads, "ORDER BY newest DESC, revision LIMIT 1")
        self.running = not self.finished and any(age < RUNNING_WITHIN for (age,) in ages)
        self.blinded = history.blinded
        self.pseudonym_key = catalog.key(connection, self.study, "pseudonyms")

    def reading(self) -> Reading:
        """It shares the log of the earlier one, if nothing that has happened since bears on it."""
        revision, earlier = self.content.loads.revision, self.earlier
        since = [each for each in self.changes if earlier and each.revision > earlier.revision]
        if (
            earlier
            and 0 < len(since) == revision - earlier.revision
            and not any(
                each.kind not in ("note", "status", "finish", "reopen", "blind", "unblind")
                for each in since
            )
        ):
            log, waiting = earlier.log, earlier.waiting_outcomes
        else:
            merged = self.content.merged
            tables = {name: each.table for name, each in self.tables.items()}
            log = join(build_log(merged, self.exclusions), tables)
            waiting = int((~merged.decided).sum())
        snapshot = Snapshot(
            log=log,
            name=self.study.name,
            id=self.study.id,
            revision=revision,
            changes=self.changes,
            exclusions=self.exclusions,
            notes=self.notes,
            amendments=self.amendments,
            statuses=self.statuses,
            withdrawn=self.withdrawn,
            withdrawn_without_rows=self.unlogged,
            parameters=(self.updates and self.updates.parameters()) or parameters.from_log(log),
            waiting_outcomes=waiting,
            truth=self.study.truth,
            demo=self.study.demo,
            running=self.running,
            blinded=self.blinded,
            finished=self.finished,
            pseudonym_key=self.pseudonym_key,
        )
        return Reading(snapshot, self.content.stored, self.tables)
