"""A study as it stood at one revision."""

from dataclasses import dataclass
from functools import cached_property

from jitai_dash.core.snapshot import LoggedParameters, Snapshot
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import parameters, roles
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.loads import Loads, Versions
from jitai_dash.ingest.merge import Merged, merge
from jitai_dash.ingest.reader import Reader
from jitai_dash.store import catalog
from jitai_dash.store.ledger import PARAMETERS, Headers, Ledger
from jitai_dash.store.revisions import History

CHANGES_KEPT = 1_000
RUNNING_WITHIN = 14 * 86_400


@dataclass(frozen=True, eq=False)
class Content:
    """A table's rows at one revision. They need no connection, so no lock is held to merge them."""

    stored: Versions
    loads: Loads
    headers: Headers
    stated: Spec

    @classmethod
    def read(cls, ledger: Ledger, known: Versions | None = None) -> "Content":
        """`known` is what an earlier reading of this table found, which is not read again."""
        stored = known.then(ledger.read(int(known.ids[-1]) + 1)) if known else ledger.read()
        return cls(stored, ledger.loads, ledger.headers, ledger.history.spec)

    @cached_property
    def live(self) -> Versions:
        return self.loads.live(self.stored, self.headers.names)

    @cached_property
    def reader(self) -> Reader:
        spec = roles.resolve(self.stated, self.headers.names, self.headers.late)
        return Reader(self.loads.readable(self.live, spec), spec)

    @cached_property
    def merged(self) -> Merged:
        return merge(self.reader, self.live, self.loads)

    def parameters(self) -> LoggedParameters | None:
        """The rows as the learner's updates."""
        return parameters.from_rows(self.live, self.loads, self.stated) if self.live else None


class Record:
    """Everything that a snapshot needs from the store."""

    def __init__(self, history: History, known: Versions | None = None) -> None:
        connection, self.study, log = history.connection, history.study, Ledger(history)
        self.content = Content.read(log, known)
        self.changes = history.changes(CHANGES_KEPT)
        self.exclusions, self.notes = history.exclusions, history.notes()
        self.updates = None
        if PARAMETERS in self.study.tables:
            self.updates = Content.read(Ledger(history, PARAMETERS))
        self.finished = history.finished()
        loads = f"newest IS NOT NULL AND {log.own} AND {log.live}"
        ages = history.select("made - newest", loads, "ORDER BY newest DESC, revision LIMIT 1")
        self.running = not self.finished and any(age < RUNNING_WITHIN for (age,) in ages)
        self.blinded = history.blinded
        self.pseudonym_key = catalog.key(connection, self.study, "pseudonyms")

    def snapshot(self, earlier: Snapshot | None = None) -> Snapshot:
        """It shares the log of an `earlier` one, if nothing that has happened since bears on it."""
        revision = self.content.loads.revision
        since = [each for each in self.changes if earlier and each.revision > earlier.revision]
        if (
            earlier
            and 0 < len(since) == revision - earlier.revision
            and not any(
                each.kind not in ("note", "finish", "reopen", "blind", "unblind") for each in since
            )
        ):
            log, waiting = earlier.log, earlier.waiting_outcomes
        else:
            merged = self.content.merged
            log, waiting = build_log(merged, self.exclusions), int((~merged.decided).sum())
        return Snapshot(
            log=log,
            name=self.study.name,
            id=self.study.id,
            revision=revision,
            changes=self.changes,
            exclusions=self.exclusions,
            notes=self.notes,
            parameters=(self.updates and self.updates.parameters()) or parameters.from_log(log),
            waiting_outcomes=waiting,
            truth=self.study.truth,
            demo=self.study.demo,
            running=self.running,
            blinded=self.blinded,
            finished=self.finished,
            pseudonym_key=self.pseudonym_key,
        )
