"""Removing a participant from every revision of every table, under every id that they have had."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
import pyarrow.compute as pc

from jitai_dash.core.arrays import Bools, Categories
from jitai_dash.core.results import Result, Row
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import as_logged, likeness
from jitai_dash.ingest import arrow, roles
from jitai_dash.ingest.loads import FILES, Versions
from jitai_dash.store import catalog, documents, rereading
from jitai_dash.store.database import StoreError
from jitai_dash.store.engine import run_with
from jitai_dash.store.ledger import LOG, Ledger
from jitai_dash.store.revisions import History, Revision
from jitai_dash.store.snapshots import Content
from jitai_dash.store.withdrawn import Withdrawn, distinctive


@dataclass(frozen=True)
class Withdrawal(Result):
    study: str
    revision: int
    rows_removed: int
    """Every stored version of their rows."""
    removed_runs: tuple[str, ...]
    reports: tuple[str, ...]
    """The issued reports that can no longer be reproduced."""
    notices: tuple[str, ...] = ()

    def rows(self) -> list[Row]:
        gone = [{"name": name, "now": "saved run removed"} for name in self.removed_runs]
        return gone + [{"name": name, "now": "report not reproducible"} for name in self.reports]


def withdraw(history: History, typed: str) -> Withdrawal:
    connection, study, log = history.connection, history.study, Ledger(history)
    stored, headers = log.read(), _id_columns(log)
    ids = {header: arrow.distinct(stored.table.cells(header)) for header in headers}
    participant = typed if typed in ids[headers[0]].levels else as_logged(typed)
    if not participant:
        raise StoreError("Give the id of the participant who has withdrawn.")
    again = history.withdrawn.has(participant, headers[0])
    aliases = _aliases(participant, ids)
    theirs = _rows_of(aliases, ids)
    alike = [
        n
        for n in ids[headers[0]].levels
        if n != participant and likeness(n) == likeness(participant)
    ]
    if alike and not again and not theirs.any():
        raise StoreError(
            f'"{study.name}" has no rows of "{participant}", but has "{alike[0]}". If that is the '
            "same person, withdraw the id as it is spelled there."
        )
    if log.entry.next_row and not log.entry.keyed_by:
        rereading.reindex(log, rereading.reread(log, history.spec, history.spec))
    for header, values in aliases.items():
        for value in values:
            history.withdrawn.add(value, header, is_id=True)
    for header, value in _would_be_ids(stored, ids[headers[0]], theirs, log).items():
        history.withdrawn.add(value, header, is_id="@" in value)
    log.erase(stored.ids[theirs])
    others = set(ids[headers[0]].levels) - aliases[headers[0]]
    names = set().union(*aliases.values()) - others
    history = History(connection, study, by=history.by)
    _erase_elsewhere(history, names)
    first = int(stored.file[theirs].min(initial=(study.revision + 1) * FILES)) // FILES
    runs, reports = _revise_documents(history, names, first)
    # Earlier revisions now give other numbers, so nothing cached under the old id may be used.
    study.id = f"{study.salt}-{uuid4().hex}"
    study.decisions = int(Content.read(Ledger(history)).merged.decided.sum())
    if again and not theirs.any():
        catalog.save(connection, study)
        return Withdrawal(study.name, study.revision, 0, runs, (), ("They had already withdrawn.",))
    notices = [
        f'The study also has "{other}", whose rows stay. If that is the same person, withdraw it.'
        for other in alike
    ]
    if not theirs.any():
        notices.append(
            f'No stored row had the id "{participant}", so nothing was removed. Any that come will '
            "be kept out. If you expected rows, check the id's spelling."
        )
    revision = history.record(Revision("withdrawal", "Withdrew a participant"))
    return Withdrawal(study.name, revision, int(theirs.sum()), runs, reports, tuple(notices))


def _id_columns(log: Ledger) -> list[str]:
    """Each column that has ever named the participants, the present one first."""
    history = log.history
    stated = [Spec.from_toml(text) for (text,) in history.select("spec", "spec IS NOT NULL")]
    found = [roles.resolve(spec, log.entry.headers) for spec in [history.spec, *reversed(stated)]]
    headers = [*{name: None for spec in found if (name := spec.columns.participant)}]
    if not headers:
        raise StoreError(
            f'"{log.study.name}" has no participant column. To remove its rows, delete the study.'
        )
    return headers


def _rows_of(aliases: Mapping[str, Collection[str]], ids: Mapping[str, Categories]) -> Bools:
    found = [ids[header].recoded(values).codes >= 0 for header, values in aliases.items()]
    rows: Bools = np.any(found, axis=0)
    return rows


def _aliases(participant: str, ids: Mapping[str, Categories]) -> dict[str, set[str]]:
    """One person's ids in each id column.

    An id counts as theirs only if no row gives it to somebody else, since a column may have been
    named as the participant by mistake.
    """

    def beside(rows: Bools, header: str) -> set[str]:
        return set(ids[header][rows].present()) - {""}

    def only_theirs(header: str, values: set[str]) -> bool:
        rows = _rows_of({header: values}, ids)
        return all(beside(rows, other) <= own for other, own in found.items() if other != header)

    present, *former = ids
    found = {present: {participant}}
    if participant not in ids[present].levels and distinctive(participant):
        linked = beside(_rows_of(dict.fromkeys(ids, (participant,)), ids), present)
        found[present] |= linked if len(linked) == 1 else set()
    for header in former * len(former):
        values = beside(_rows_of(found, ids), header)
        if not values:  # as after a replacement by a file that has another id column
            values = {participant}.intersection(ids[header].levels)
        if values and only_theirs(header, values):
            found[header] = values
    return found


def _would_be_ids(stored: Versions, ids: Categories, theirs: Bools, log: Ledger) -> dict[str, str]:
    """Their value in each other column that has one for each participant, all different."""
    named, found = roles.resolve(log.history.spec, log.entry.headers).columns, {}
    for header in set(log.entry.headers) - set(roles.role_columns(named)) if theirs.any() else ():
        column = stored.table.columns[header]
        filled = arrow.not_blank(column)
        own = pc.unique(column.filter(arrow.wrap(theirs & filled)))
        if len(own) == 1 and not arrow.flags(pc.is_in(column, own))[~theirs].any():
            people = len(np.unique(ids.codes[filled]))
            if len(pc.unique(column.filter(arrow.wrap(filled)))) == people:
                found[header] = own[0].as_py()
    return found


def _erase_elsewhere(history: History, names: Collection[str]) -> None:
    """Their rows in other tables, their notes and exclusions, and every mention of them."""
    connection, study, withdrawn = history.connection, history.study, history.withdrawn
    for name in study.tables:
        ledger = Ledger(history, name)
        stored = ledger.read()
        if name != LOG:
            theirs = arrow.distinct(stored.table.cells("participant")).recoded(names).codes >= 0
            ledger.erase(stored.ids[theirs])
            continue
        clean = withdrawn.scrubbed(stored.table, roles.resolve(history.spec, ledger.entry.headers))
        for header, cells in clean.columns.items():
            if (rows := np.flatnonzero(~arrow.same(cells, stored.table.columns[header]))).size:
                run_with(
                    connection,
                    f"UPDATE {ledger.sql} AS own SET {ledger.entry.column(header)} = given.cell "
                    "FROM given WHERE own.id = given.id",
                    {"id": arrow.wrap(stored.ids[rows]), "cell": arrow.take(cells, rows)},
                )
    own = f"study = {study.number}"
    for name in names:
        query = f"UPDATE revisions SET participant = NULL, detail = NULL WHERE {own} AND "
        connection.execute(query + "participant = ?", [name])
    texts = [("revisions", column, own) for column in ("summary", '"by"', "detail", "spec")]
    for table, column, where in [*texts, ("tokens", "label", "true")]:
        query = f"SELECT DISTINCT {column} FROM {table} WHERE {where} AND {column} NOT NULL"
        for (text,) in connection.execute(query).fetchall():
            if (clean_text := _scrubbed(text, column, withdrawn)) != text:
                query = f"UPDATE {table} SET {column} = ? WHERE {where} AND {column} = ?"
                connection.execute(query, [clean_text, text])
    study.title = withdrawn.text(study.title)


def _scrubbed(text: str, column: str, withdrawn: Withdrawn) -> str:
    if column == "detail":
        return catalog.to_json(withdrawn.value(json.loads(text)))
    if column == "spec":
        spec = Spec.from_toml(text)
        title = withdrawn.text(spec.title)
        return text if title == spec.title else spec.model_copy(update={"title": title}).to_toml()
    return withdrawn.text(text, distinct=column == "label")


def _revise_documents(
    history: History, names: Collection[str], first: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The runs that are removed, and the reports that rest on rows from revision `first` on."""
    connection, study, withdrawn = history.connection, history.study, history.withdrawn
    runs, reports = [], []
    for document in documents.read(connection, study):
        documents.remove(connection, study, document.kind, document.title)
        title, affected = withdrawn.text(document.title), document.revision >= first
        others = tuple(name for name in document.participants if name not in names)
        if document.kind != "report" and others != document.participants:
            runs.append(title)
            continue
        if document.kind == "report" and affected:
            reports.append(title)
        clean = replace(
            document,
            title=title,
            content=withdrawn.value(document.content),
            participants=others,
            reproducible=document.reproducible and not affected,
        )
        documents.save(connection, study, clean)
    return tuple(runs), tuple(reports)
