"""The list of studies."""

import hashlib
import hmac
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from jitai_dash.core.errors import suggest
from jitai_dash.core.results import plain
from jitai_dash.core.text import natural_key
from jitai_dash.store import schema
from jitai_dash.store.database import StoreError
from jitai_dash.store.engine import Connection, insert, one, records

LONGEST_NAME = 100


class UnknownStudy(StoreError):
    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(f'The store has no study "{name}". {suggest(name, known)}')


class WrongKind(StoreError):
    """Real rows for a simulated study, or the reverse."""


@dataclass(frozen=True)
class StudyInfo:
    name: str
    id: str
    title: str
    revision: int
    changed: datetime
    rows: int
    simulated: bool
    demo: bool
    blinded: bool
    finished: bool


@dataclass
class TableEntry:
    """One of a study's tables."""

    number: int
    next_row: int = 0
    headers: list[str] = field(default_factory=list)
    """The name of column c0, c1 and so on."""
    keyed_by: str = ""
    """What the rows' buckets were computed from."""

    def column(self, header: str) -> str:
        """Users' headers never reach SQL."""
        return f"c{self.headers.index(header)}"


@dataclass
class Entry:
    """A study's row in `studies`. Change it, and then `save` it."""

    number: int
    id: str
    name: str
    title: str = ""
    revision: int = 0
    changed: float = 0
    decisions: int = 0
    salt: str = field(default_factory=lambda: uuid4().hex)
    truth: dict[str, Any] | None = None
    demo: bool = False
    blinded: bool = False
    finished: bool = False
    tables: dict[str, TableEntry] = field(default_factory=lambda: {"log": TableEntry(0)})
    first_rules: int = 0

    def rows_table(self, table: TableEntry) -> str:
        return f"rows_{self.number}_{table.number}"


def entries(connection: Connection) -> dict[str, Entry]:
    found = records(connection, "SELECT * FROM studies")
    for record in found:
        tables = {name: TableEntry(**each) for name, each in json.loads(record["tables"]).items()}
        record |= {"tables": tables, "truth": json.loads(record["truth"] or "null")}
    return {record["name"]: Entry(**record) for record in found}


def entry(connection: Connection, name: str) -> Entry:
    known = entries(connection)
    if name not in known:
        raise UnknownStudy(name, known)
    return known[name]


def infos(connection: Connection) -> dict[str, StudyInfo]:
    known = sorted(entries(connection).values(), key=lambda study: natural_key(study.name))
    by_origin = {study.salt: study for study in known}

    def blinded(study: Entry) -> bool:
        """A scenario that was fitted to a blinded study would give its effect away."""
        source = by_origin.get(str((study.truth or {}).get("fitted_from")).partition("-")[0])
        return study.blinded or (source is not None and blinded(source))

    return {
        study.name: StudyInfo(
            study.name,
            study.id,
            study.title or study.name,
            study.revision,
            moment(study.changed),
            study.decisions,
            study.truth is not None,
            study.demo,
            blinded(study),
            study.finished,
        )
        for study in known
    }


def entry_or_draft(connection: Connection, name: str) -> Entry:
    """The study of this name, or a new one, which is stored with its first revision."""
    known = entries(connection)
    if name in known:
        return known[name]
    check_name(name, "A study's name")
    salt, number = uuid4().hex, max((study.number for study in known.values()), default=0) + 1
    return Entry(number, salt, name, salt=salt, changed=time.time())


def save(connection: Connection, study: Entry) -> None:
    values = vars(study).values()
    row = [to_json(value) if isinstance(value, list | dict) else value for value in values]
    connection.execute("DELETE FROM studies WHERE number = ?", [study.number])
    insert(connection, "studies", [row])


def delete(connection: Connection, study: Entry) -> None:
    for table in study.tables.values():
        connection.execute(f"DROP TABLE IF EXISTS {study.rows_table(table)}")
    connection.execute("DELETE FROM studies WHERE number = ?", [study.number])
    for name in schema.STUDY_TABLES:
        connection.execute(f"DELETE FROM {name} WHERE study = ?", [study.number])


def make_way(connection: Connection, name: str, replace: bool) -> None:
    """Frees a name for a simulated study, which may replace only another."""
    if old := entries(connection).get(name):
        if old.truth is None or not replace:
            other = "" if old.truth is None else ", or replace it"
            raise StoreError(f'The store already has a study "{name}". Choose another name{other}.')
        delete(connection, old)


def check_kind(study: Entry, simulated: bool) -> None:
    if study.truth is not None and not simulated:
        raise WrongKind(
            f'"{study.name}" is simulated, and real rows cannot be loaded into it. '
            "Load them under another name."
        )
    if study.truth is None and simulated:
        raise WrongKind(f'"{study.name}" is a real study, and cannot take simulated rows.')


def check_revision(name: str, latest: int, revision: int | None) -> None:
    if revision is not None and not 1 <= revision <= latest:
        raise StoreError(
            f'"{name}" has revisions 1 to {latest}, and no {revision}. Its history lists them.'
        )


def made(connection: Connection, study_id: str, revision: int) -> datetime | None:
    """When a revision was made; None if the store has no such study or revision."""
    own = "study IN (SELECT number FROM studies WHERE id = ?) AND revision = ?"
    seconds = one(connection, f"SELECT made FROM revisions WHERE {own}", study_id, revision)
    return None if seconds is None else moment(seconds)


def key(connection: Connection, study: Entry, purpose: str) -> bytes:
    """A secret of this study in this store, which is the same every time."""
    secret = one(connection, "SELECT secret FROM store")
    return hmac.digest(secret, f"{purpose} {study.salt}".encode(), hashlib.sha256)


def check_name(name: str, what: str) -> None:
    if not 0 < len(name) <= LONGEST_NAME or name != name.strip() or not name.isprintable():
        raise StoreError(
            f"{what} must have 1 to {LONGEST_NAME} printable characters, with no space at either "
            "end. Choose another."
        )


def to_json(value: Mapping[str, Any] | list[Any]) -> str:
    return json.dumps(plain(value), ensure_ascii=False).encode(errors="replace").decode()


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
