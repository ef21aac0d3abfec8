"""The public Store: studies in one DuckDB file."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from jitai_dash.api.snapshots import Snapshots
from jitai_dash.core.days import decisions_between, read_date
from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.private import write_private
from jitai_dash.core.snapshot import Change, Exclusion, NoteStatus, ParticipantStatus, StatusSpan
from jitai_dash.core.spec import Spec, SpecSource
from jitai_dash.ingest import files, limits
from jitai_dash.ingest.files import Sources, Upload
from jitai_dash.ingest.loads import Mode
from jitai_dash.store import (
    alerts,
    catalog,
    documents,
    edits,
    export,
    feed,
    loading,
    tokens,
    withdrawal,
)
from jitai_dash.store.catalog import StudyInfo, UnknownStudy, WrongKind
from jitai_dash.store.database import Database, StoreBusy, StoreError, StoreFull
from jitai_dash.store.documents import Document
from jitai_dash.store.export import Format
from jitai_dash.store.intake import Delivery
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.receipt import LoadResult
from jitai_dash.store.revisions import History
from jitai_dash.store.tokens import Token, TokenRole
from jitai_dash.store.withdrawal import Withdrawal

if TYPE_CHECKING:
    import pandas as pd

    from jitai_dash.study import Study

__all__ = [
    "Document",
    "LoadResult",
    "Mode",
    "Store",
    "StoreBusy",
    "StoreError",
    "StoreFull",
    "StudyInfo",
    "Token",
    "UnknownStudy",
    "Upload",
    "Withdrawal",
    "WrongKind",
]


class Store:
    """Keeps any number of studies, with every revision of each, in one file.

    Threads may share a store, and other programs may use the same file at the same time. Each
    method that changes a study records `by` as its author, by default the account's name, and
    gives the new revision unless it says otherwise.

    Args:
        path: The file. The first write makes it.

    Example:
        >>> store = Store("trial.duckdb")
        >>> store.load("walking", "data/example.csv", "data/example.toml")
        >>> store.study("walking").effects()
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self._database = Database(self.path)
        self._posts = feed.GroupCommit(partial(feed.commit, self._database))
        self.snapshots = Snapshots(self._database)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def studies(self) -> list[StudyInfo]:
        """Lists the studies, in order of name."""
        return list(self.snapshots.current().values())

    def info(self, name: str) -> StudyInfo:
        """Gives a study's title, revision, size and state, without reading its rows."""
        self._database.require()
        if name not in (known := self.snapshots.current()):
            raise UnknownStudy(name, known)
        return known[name]

    def study(
        self, name: str, revision: int | None = None, as_of: datetime | str | None = None
    ) -> "Study":
        """Opens a study as it stands, or as it stood.

        Args:
            name: The study.
            revision: One from its history.
            as_of: A time, in the study's time zone unless it has an offset. A date means the end
                of that day.
        """
        if as_of is not None:
            if revision is not None:
                raise SpecError("Give a revision or a time, not both.")
            with self._reading(name) as history:
                revision = history.revision_at(as_of)
        info = self.info(name)
        catalog.check_revision(name, info.revision, revision)
        return self.snapshots.study(info, revision)

    def spec(self, name: str) -> Spec:
        """Gives the study file as it was stated."""
        with self._reading(name) as history:
            return history.spec

    def history(self, name: str) -> list[Change]:
        """Lists every revision, oldest first."""
        with self._reading(name) as history:
            return list(history.changes())

    def load(
        self,
        name: str,
        sources: Sources,
        spec: SpecSource | None = None,
        *,
        table: str = LOG,
        mode: Mode = "merge",
        dry_run: bool = False,
        admit: Collection[str] = (),
        by: str = "",
    ) -> LoadResult:
        """Adds what is new in some files or data frames, or nothing if any is refused.

        Args:
            name: The study. A new name makes one.
            sources: A path, an `Upload` or a data frame, or a list of them.
            spec: The study file, which is remembered: a path or a dictionary.
            table: "participants", or the name of any other table than the log.
            mode: With "replace" the files become the whole log, and with "correct" they overrule
                the stored rows that have their keys. A log with no key takes "append" or "replace".
            dry_run: Say what would happen, and store nothing.
            admit: Ids that were held back for resembling a withdrawn one, but are other people's.
            by: Who is recorded.

        Example:
            >>> store.load("walking", "fixes.csv", mode="correct").summary
        """
        if mode not in get_args(Mode):
            raise SpecError(f'A load has no mode "{mode}". {suggest(mode, get_args(Mode))}')
        stated = None if spec is None else Spec.read(spec)
        known = name in self.snapshots.current()
        tables = files.read(sources, stated or (self.spec(name) if known else Spec()))
        delivery = Delivery(tables, mode, admit=[admit] if isinstance(admit, str) else admit)
        database = self._database
        with database.rehearse() if dry_run else database.write(create=True) as connection:
            study = catalog.entry_or_draft(connection, name)
            catalog.check_kind(study, simulated=False)
            return loading.load(History(connection, study, by=by), stated, delivery, table, dry_run)

    def load_parameters(self, name: str, sources: Sources, *, by: str = "") -> int:
        """Stores the parameters that the trial's learner logged, and counts the new or changed."""
        delivery = Delivery(files.read(sources, self.spec(name)))
        with self._writing(name, by) as history:
            return loading.load_parameters(history, delivery)

    def feed(
        self,
        name: str,
        body: bytes,
        *,
        table: str = LOG,
        simulated: bool = False,
        idempotency_key: str | None = None,
        by: str = "",
    ) -> LoadResult:
        """Loads a post, and returns once it is committed. Posts from threads share a commit.

        Args:
            name: The study.
            body: JSON Lines or CSV, in UTF-8.
            table: One that the study file lists, if not the log.
            simulated: True for a simulated study, and only for one.
            idempotency_key: A post that repeats one changes nothing.
            by: Who is recorded.

        Example:
            >>> store.feed("pilot", b'{"participant": "P1", "decision": 1, "outcome": 3}')
        """
        limits.check("The post", len(body), limits.FEED_BYTES, "bytes")
        return self._posts.submit(feed.Post(name, simulated, table, body, idempotency_key, by))

    def save_simulated(
        self,
        name: str,
        frame: "pd.DataFrame",
        spec: SpecSource,
        truth: Mapping[str, Any],
        *,
        tables: Mapping[str, "pd.DataFrame"] | None = None,
        demo: bool = False,
        blinded: bool = False,
        replace: bool = True,
        by: str = "",
    ) -> LoadResult | None:
        """Stores a simulated trial with its truth. With no rows, the study waits for the feed.

        Args:
            name: The study.
            frame: Its log.
            spec: Its study file.
            truth: The scenario that made it.
            tables: Its other tables, by name.
            demo: Open it to visitors who have no token.
            blinded: Blind it from the start.
            replace: Take the place of a simulated study of that name.
            by: Who is recorded.

        Example:
            >>> store.save_simulated("rehearsal", frame, "study.toml", {"effect": 0.1})
        """
        stated = Spec.read(spec)
        delivery, old = Delivery(files.read(frame, stated)), self.snapshots.current().get(name)
        with self._database.write(create=True) as connection:
            catalog.make_way(connection, name, replace)
            study = catalog.entry_or_draft(connection, name)
            study.truth, study.demo, study.blinded = dict(truth), demo, blinded
            history = History(connection, study, by=by)
            result = loading.load(history, stated, delivery) if len(frame) else None
            if result is None:
                edits.set_spec(history, stated)
            for table, rows in (tables or {}).items():
                other = Delivery(files.read(rows, stated))
                loading.load(History(connection, study, by=by), None, other, table)
        if old:
            alerts.forget(self.path, old)
        return result

    def set_spec(self, name: str, spec: SpecSource, *, by: str = "") -> int:
        """Replaces the study file, which must fit the stored rows. A new name makes a study."""
        stated = Spec.read(spec)
        with self._database.write(create=True) as connection:
            study = catalog.entry_or_draft(connection, name)
            return edits.set_spec(History(connection, study, by=by), stated)

    def undo(self, name: str, revision: int | None = None, *, by: str = "") -> int:
        """Takes back one revision: by default the latest that is neither a post nor an undo."""
        with self._writing(name, by) as history:
            return edits.undo(history, revision)

    def exclude(self, name: str, exclusion: Exclusion, *, by: str = "") -> int:
        """Leaves a participant, or a span of their decisions, out of every analysis."""
        with self._writing(name, by) as history:
            return edits.exclude(history, exclusion)

    def exclude_dates(
        self,
        name: str,
        participant: str,
        reason: str,
        *,
        start: date | str | None = None,
        end: date | str | None = None,
        by: str = "",
    ) -> int:
        """Excludes the decisions that someone has had so far from one date to another.

        Args:
            name: The study.
            participant: Their id.
            reason: Why. It is kept with the study.
            start: The first date, in the study's time zone. By default, from their first decision.
            end: The last date. Without one, it takes in the decisions still to come.
            by: Who is recorded.

        Example:
            >>> store.exclude_dates("walking", "P007", "Lent the phone", start="2026-03-04")
        """
        log = self.study(name).log
        dates = (read_date(day, log.spec.design.time_zone) if day else None for day in (start, end))
        ends = decisions_between(log, participant, *dates)
        return self.exclude(name, Exclusion(participant, reason, *ends), by=by)

    def set_status(
        self,
        name: str,
        participant: str,
        status: ParticipantStatus,
        *,
        start: date | str | None = None,
        end: date | str | None = None,
        reason: str = "",
        by: str = "",
    ) -> int:
        """Records that someone is paused, has left, has completed, or is active again.

        Their rows stay, and so does every effect. `withdraw` erases them.

        Args:
            name: The study.
            participant: Their id, in the log or in the participants' table.
            status: "paused", "left", "completed" or "active".
            start: Its first day, such as "2026-03-04". By default today, in the study's time zone.
            end: The last day of a pause. Without one, it lasts until they are set to "active".
            reason: A short label, such as "travel". Reports count these, so it must name nobody.
            by: Who is recorded.

        Example:
            >>> store.set_status("walking", "P007", "paused", end="2030-01-06", reason="travel")
        """
        if status not in (known := get_args(ParticipantStatus)):
            raise SpecError(f'There is no status "{status}". {suggest(status, known)}')
        study = self.study(name)
        person, zone = study.participation()[participant], study.spec.design.time_zone
        last = read_date(end, zone) if end else None
        span = StatusSpan(status, read_date(start, zone), last, reason, "entered")
        person.check_entry(span)
        with self._writing(name, by) as history:
            return edits.set_status(history, person.participant, span)

    def add_note(
        self,
        name: str,
        code: str,
        participant: str | None,
        status: NoteStatus,
        text: str,
        evidence: Mapping[str, Any],
        *,
        by: str = "",
    ) -> int:
        """Records what someone said about a finding, with the evidence that it rested on.

        Args:
            name: The study.
            code: The finding's.
            participant: Whom it is about, or None for the whole study.
            status: "acknowledged" or "resolved".
            text: What was said or done.
            evidence: The finding's, so that only what comes later reopens it.
            by: Who is recorded.

        Example:
            >>> store.add_note("walking", "silent_participant", "P07", "resolved", "Phoned", {})
        """
        with self._writing(name, by) as history:
            return edits.add_note(history, code, participant, status, text, evidence)

    def set_finished(self, name: str, finished: bool = True, *, by: str = "") -> int:
        """Marks a trial as over, so that no new rows are expected, or takes the mark off."""
        with self._writing(name, by) as history:
            return edits.set_finished(history, finished)

    def set_blinded(self, name: str, blinded: bool = True, by: str = "") -> int:
        """Limits everyone to the blinded view of a study, or lifts that."""
        with self._writing(name, by) as history:
            return edits.set_blinded(history, blinded)

    def withdraw(self, name: str, participant: str, *, by: str = "") -> Withdrawal:
        """Removes a participant from every revision and from the file's bytes, for good."""
        with self._database.erase() as connection:
            done = withdrawal.withdraw(History.of(connection, name, by=by), participant)
        self.snapshots.current()  # which lets go of the snapshots that held them
        return done

    def delete(self, name: str) -> None:
        """Removes a study and all its history, for good."""
        alerts.forget(self.path, self.info(name))
        with self._database.erase() as connection:
            catalog.delete(connection, catalog.entry(connection, name))
            tokens.revoke_for(connection, name)
        self.snapshots.current()

    def export(
        self,
        name: str,
        path: str | PathLike[str],
        revision: int | None = None,
        *,
        table: str = LOG,
        overwrite: bool = False,
    ) -> int:
        """Writes the log or another table as it was logged, and gives the number of its rows.

        Args:
            name: The study.
            path: A file that ends in .csv or .parquet.
            revision: The log as it stood then.
            table: Its name, if not the log. "statuses" gives those that editors entered.
            overwrite: Replace a file that is not an earlier export.

        Example:
            >>> store.export("walking", "walking.parquet", revision=3)
        """
        target = self._database.outside(path)
        kind = export.format_of(target)
        if not overwrite:
            export.check_replaceable(target)
        data, rows = self._exported(name, kind, revision, table)
        write_private(target, data, overwrite=overwrite)
        return rows

    def export_bytes(
        self, name: str, kind: Format, revision: int | None = None, *, table: str = LOG
    ) -> bytes:
        """Gives what `export` writes.

        Args:
            name: The study.
            kind: "csv" or "parquet".
            revision: The table as it stood then.
            table: Its name, if not the log.

        Example:
            >>> pd.read_parquet(io.BytesIO(store.export_bytes("walking", "parquet")))
        """
        return self._exported(name, kind, revision, table)[0]

    def _exported(
        self, name: str, kind: Format, revision: int | None, table: str
    ) -> tuple[bytes, int]:
        with self._reading(name, revision) as history:
            if table == export.STATUSES and table not in history.spec.table_names:
                return export.statuses(entries := history.statuses(), kind), len(entries)
            if history.blinded:
                raise StoreError(f'"{name}" is blinded, and its rows tell the effect. Unblind it.')
            ledger = Ledger(history, table)
            if table != LOG and (table not in history.spec.table_names or not ledger.headers.names):
                hint = suggest(table, history.study.tables.keys() & history.spec.table_names)
                raise StoreError(f'"{name}" has no table "{table}". {hint}')
            content, exclusions = ledger.content(), history.exclusions if table == LOG else ()
        return export.encode(content.merged, exclusions, kind), len(content.merged.key)

    def backup(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Copies the whole store to a new file or, with `overwrite`, over one that is there."""
        self._database.backup(self._database.outside(path), overwrite)

    def save_document(
        self,
        name: str,
        kind: str,
        title: str,
        content: Mapping[str, Any],
        *,
        revision: int,
        participants: Iterable[str] = (),
    ) -> Document:
        """Keeps a "run" or a "report", in place of any with that title. It makes no revision.

        Args:
            name: The study.
            kind: "run" or "report".
            title: Its name.
            content: Anything that JSON can hold.
            revision: That of the data that it was made from.
            participants: Those whom it names, so that their withdrawal can remove it.

        Example:
            >>> store.save_document("walking", "run", "Cautious", {"penalty": 0.5}, revision=1)
        """
        with self._writing(name) as history:
            title = history.withdrawn.text(title)
            document = documents.new(kind, title, content, revision, participants)
            history.withdrawn.refuse(document.participants, history.spec)
            documents.save(history.connection, history.study, document)
        return document

    def documents(self, name: str, kind: str) -> list[Document]:
        """Lists the saved runs or the issued reports, oldest first."""
        with self._reading(name) as history:
            return documents.read(history.connection, history.study, kind)

    def delete_document(self, name: str, kind: str, title: str) -> None:
        """Removes a saved run or the record of a report."""
        with self._writing(name) as history:
            documents.remove(history.connection, history.study, kind, title)

    def create_token(
        self,
        label: str,
        role: TokenRole,
        *,
        study: str | None = None,
        blinded: bool = False,
        simulated: bool = False,
    ) -> str:
        """Makes a token and gives its secret, which is not kept and cannot be shown again.

        Args:
            label: Its name, which goes on record with each change that it makes.
            role: "editor", "viewer" or "feed".
            study: The only study that a viewer or a feed may use.
            blinded: Limit a viewer to the blinded view.
            simulated: Let a feed write to simulated studies, and no others.

        Example:
            >>> secret = store.create_token("phones", "feed", study="pilot")
        """
        with self._database.write("tokens", create=study is None) as connection:
            if study is not None:
                catalog.entry(connection, study)
            for each in catalog.entries(connection).values():
                label = History(connection, each).withdrawn.text(label, distinct=True)
            return tokens.create(connection, label, role, study, blinded, simulated)

    def tokens(self) -> list[Token]:
        """Lists the tokens, revoked ones too."""
        return list(self._tokens().values())

    def find_token(self, secret: str) -> Token | None:
        """Gives the token with this secret, or None if it is unknown or revoked."""
        token = self._tokens().get(tokens.digest(secret))
        return None if token is None or token.revoked else token

    def revoke_token(self, label: str) -> None:
        """Revokes a token, at once."""
        with self._database.write("tokens") as connection:
            tokens.revoke(connection, label)

    def _tokens(self) -> dict[bytes, Token]:
        return self._database.remembered("tokens", tokens.read) if self.exists else {}

    @contextmanager
    def _reading(self, name: str, revision: int | None = None) -> Iterator[History]:
        with self._database.read() as connection:
            yield History.of(connection, name, revision)

    @contextmanager
    def _writing(self, name: str, by: str = "") -> Iterator[History]:
        with self._database.write() as connection:
            yield History.of(connection, name, by=by)
