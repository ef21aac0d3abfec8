"""What is kept with a study but is no part of its data: saved runs and issued reports."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jitai_dash.store.catalog import Entry, check_name, moment, to_json
from jitai_dash.store.engine import Connection, insert


@dataclass(frozen=True)
class Document:
    kind: str
    title: str
    content: Mapping[str, Any]
    revision: int
    """Of the data that it was made from."""
    made: datetime
    participants: tuple[str, ...] = ()
    """Those whom it names."""
    reproducible: bool = True
    """False once someone whose rows it rests on has withdrawn."""


def new(
    kind: str, title: str, content: Mapping[str, Any], revision: int, participants: Iterable[str]
) -> Document:
    check_name(title, "A name")
    return Document(kind, title, content, revision, moment(time.time()), tuple(participants))


def save(connection: Connection, study: Entry, document: Document) -> None:
    remove(connection, study, document.kind, document.title)
    kind, title, content, revision, made, ids, kept = vars(document).values()
    row = (kind, title, to_json(content), revision, made.timestamp(), to_json(list(ids)), kept)
    insert(connection, "documents", [(study.number, *row)])


def read(connection: Connection, study: Entry, kind: str | None = None) -> list[Document]:
    found = connection.execute(
        "SELECT * EXCLUDE (study) FROM documents WHERE study = ? AND kind = coalesce(?, kind) "
        "ORDER BY made",
        [study.number, kind],
    ).fetchall()
    return [
        Document(own, title, json.loads(content), revision, moment(made), (*json.loads(ids),), kept)
        for own, title, content, revision, made, ids, kept in found
    ]


def remove(connection: Connection, study: Entry, kind: str, title: str) -> None:
    query = "DELETE FROM documents WHERE study = ? AND kind = ? AND title = ?"
    connection.execute(query, [study.number, kind, title])
