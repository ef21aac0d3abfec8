"""Removing a participant from every revision of every table, under every id that they have had."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Categories
from jitai_dash.core.definitions import LOG, PARAMETERS, PARTICIPANTS
from jitai_dash.core.errors import SpecError
from jitai_dash.core.results import Result, Row
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import as_logged, fold, likeness
from jitai_dash.ingest import cells, other_tables, parameters, roles
from jitai_dash.ingest.loads import FILES, Versions
from jitai_dash.store import catalog, documents, rereading
from jitai_dash.store.database import StoreError
from jitai_dash.store.engine import one, run_with
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.revisions import History, Revision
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
    removed = int(theirs.sum())
    listed = _listed_since(history, names)
    for name in study.tables.keys() - {LOG}:
        removed += _erase_in(Ledger(history, name), names)
    history = History(connection, study, by=history.by)
    _erase_mentions(history, names)
    first = int(stored.file[theirs].min(initial=(study.revision + 1) * FILES)) // FILES
    runs, reports = _revise_documents(history, names, min(first, listed or first))
    # Earlier revisions now give other numbers, so nothing cached under the old id may be used.
    study.id = f"{study.salt}-{uuid4().hex}"
    study.decisions = int(Ledger(history).content().merged.decided.sum())
    if again and not removed:
        catalog.save(connection, study)
        return Withdrawal(study.name, study.revision, 0, runs, (), ("They had already withdrawn.",))
    notices = [
        f'The study also has "{other}", whose rows stay. If that is the same person, withdraw it.'
        for other in alike
    ]
    if not removed:
        notices.append(
            f'No stored row had the id "{participant}", so nothing was removed. Any that come will '
            "be kept out. If you expected rows, check the id's spelling."
        )
    detail = catalog.to_json({"first": first if theirs.any() else -1, "listed": listed})
    revision = history.record(Revision("withdrawal", "Withdrew a participant", detail=detail))
    return Withdrawal(study.name, revision, removed, runs, reports, tuple(notices))


def _listed_since(history: History, names: Collection[str]) -> int | None:
    """The revision from which the participants' table has had them as enrolled, if it does."""
    ledger, spec = Ledger(history, PARTICIPANTS), history.spec
    if PARTICIPANTS not in spec.table_names or not ledger.headers.names:
        return None
    header = other_tables.table_spec(spec, PARTICIPANTS, ledger.headers.names).columns.participant
    stored = ledger.read()
    theirs = arrow.distinct(stored.table.cells(header or "")).recoded(names).codes >= 0
    for column in stored.table.columns:
        if fold(column) == fold(spec.participants.enrolled or ""):
            theirs &= ~cells.missing(stored.table.cells(column), spec.design.missing)
    return int(stored.file[theirs].min()) // FILES if theirs.any() else None


def _id_columns(log: Ledger) -> list[str]:
    """Each column that has ever named the participants, the present one first."""
    history = log.history
    found = [roles.resolve(spec, log.entry.headers) for spec in _specs(history)]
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


def _erase_in(ledger: Ledger, names: Collection[str]) -> int:
    """Deletes their rows from a table other than the log, and counts them."""
    history, entry = ledger.history, ledger.entry
    columns = [entry.column(spec.columns.participant or "") for spec in _table_specs(ledger)]
    if not columns:
        return 0
    # A short id counts only in the latest id column that its row has.
    tests = [(f"coalesce({', '.join(columns)})", name) for name in names]
    tests += [(column, name) for column in columns for name in names if distinctive(name)]
    where = " OR ".join(f"{column} = ?" for column, _ in tests)
    query, values = f"FROM {ledger.sql} WHERE {where}", [name for _, name in tests]
    theirs = history.connection.sql(query, params=values).to_arrow_table()
    if ledger.name == PARTICIPANTS:
        for header in entry.headers:
            for value in set(theirs[entry.column(header)].to_pylist()):
                if (
                    value
                    and "@" in value
                    and " " not in value
                    and _is_only(ledger, header, value, theirs)
                ):
                    history.withdrawn.add(value, header, is_id=True)
    ledger.erase(arrow.integers(theirs["id"]))
    return len(theirs)


def _is_only(ledger: Ledger, header: str, value: str, theirs: pa.Table) -> bool:
    """Whether an address is theirs alone, and not a clinic's, say."""
    column = ledger.entry.column(header)
    count = one(ledger.connection, f"SELECT count(*) FROM {ledger.sql} WHERE {column} = ?", value)
    return bool(count == theirs[column].to_pylist().count(value))


def _table_specs(ledger: Ledger) -> list[Spec]:
    """Each way in which a table has been keyed, the latest first."""
    history, headers = ledger.history, ledger.entry.headers
    if ledger.name == PARAMETERS:
        return [parameters.parameter_spec(headers, history.spec)] * ("participant" in headers)
    found = []
    for stated in _specs(history):
        with suppress(SpecError):  # that study file was for rows that have since been replaced
            if ledger.name in stated.table_names:
                found.append(other_tables.table_spec(stated, ledger.name, headers))
    return found


def _specs(history: History) -> list[Spec]:
    stated = [Spec.from_toml(text) for (text,) in history.select("spec", "spec IS NOT NULL")]
    return [history.spec, *reversed(stated)]


def _erase_mentions(history: History, names: Collection[str]) -> None:
    """Their notes, statuses and exclusions, and every mention of them in the study's other text."""
    connection, study, withdrawn = history.connection, history.study, history.withdrawn
    for name in study.tables.keys() - {PARAMETERS}:
        ledger = Ledger(history, name)
        specs = [roles.resolve(history.spec, ledger.entry.headers)]
        spec = (specs if name == LOG else [*_table_specs(ledger), Spec()])[0]
        free = set(ledger.entry.headers) - set(roles.role_columns(spec.columns))
        suspects = [withdrawn.suspected(ledger.entry.column(header)) for header in free]
        stored = ledger.read(where=f"({' OR '.join(['false', *suspects])})")
        clean = withdrawn.scrubbed(stored.table, spec)
        for header, column in clean.columns.items():
            if (rows := np.flatnonzero(~arrow.same(column, stored.table.columns[header]))).size:
                run_with(
                    connection,
                    f"UPDATE {ledger.sql} AS own SET {ledger.entry.column(header)} = given.cell "
                    "FROM given WHERE own.id = given.id",
                    {"id": arrow.wrap(stored.ids[rows]), "cell": arrow.take(column, rows)},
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
