"""Checking a load's files against the study that they are for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import InputError, NoKey, SpecError, suggest
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import checks, limits, notation, other_tables, roles
from jitai_dash.ingest.content import Headers
from jitai_dash.ingest.loads import FILES, Mode
from jitai_dash.ingest.notation import Notation
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.reconcile import Incoming
from jitai_dash.ingest.table import TextTable, concatenate
from jitai_dash.store.export import exclusion_cell
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.revisions import History
from jitai_dash.store.withdrawn import Screened


@dataclass(frozen=True, eq=False)
class Delivery:
    """The files of one load, or one post to the feed."""

    tables: Sequence[TextTable]
    mode: Mode = "merge"
    posted: bool = False
    by: str = ""
    admit: Collection[str] = ()
    """Ids that only resemble those of people who have withdrawn."""
    idempotency: tuple[int, int] | None = None
    """Hashes of a post's key and of its body."""


@dataclass(frozen=True, eq=False)
class Checked:
    delivery: Delivery
    incoming: Incoming
    screened: Screened
    other: int
    """Rows that are about no decision point."""
    numeric: dict[str, bool | None]
    """For each of its columns, whether it holds numbers; None if it is empty."""
    begins: bool
    """It has an available decision."""


def check(delivery: Delivery, stated: Spec, headers: Headers, ledger: Ledger) -> Checked:
    """`headers` are the log's columns so far."""
    mode = delivery.mode
    headers = Headers({}) if mode == "replace" else headers
    spellings = dict.fromkeys([*ledger.entry.headers, *headers.names])
    tables = []
    for table in delivery.tables:
        tables.append(checks.with_waiting(table.spelled_as(spellings)))
        spellings |= dict.fromkeys(tables[-1].columns)
    name = ", ".join(table.name for table in tables)
    limits.check(f"With {name}, the study", len(spellings), limits.COLUMNS, "columns")
    limits.check("The load", len(tables), FILES, "files")
    if not sum(map(len, tables)) and not headers.names:
        raise InputError(f"{name} has a header but no rows. Export the log again.")
    coming = headers.then({column: None for table in tables for column in table.columns})
    known = {column: each for column, each in headers.numeric.items() if each is not None}
    of_log = ledger.name == LOG
    if of_log:
        spec = roles.resolve(stated, coming.names, coming.late)
        kept = _decision_points(delivery, tables, spec, first=not headers.names)
    else:
        spec, kept = _dated_rows(delivery, tables, stated, coming, ledger.name)
    incoming, screened = received(delivery, kept, spec, ledger)
    reader, begins = incoming.reader, False
    if not of_log:
        other_tables.check_table(reader)
    elif mode == "replace" and not reader.decided.any():
        raise InputError(f"{name} has no decisions, so it cannot replace the log.")
    else:
        checks.check_log(reader, known, names=coming.names)
        checks.check_key(reader)
        logged = spec.columns.available in coming.names
        begins = bool(np.any(reader.available == 1 if logged else reader.decided))
    # Judging every column again would take a third of a small post's time.
    numeric = checks.numeric_columns(reader, known if delivery.posted or not of_log else ())
    other = sum(map(len, tables)) - sum(map(len, kept))
    return Checked(delivery, incoming, screened, other, numeric, begins)


def _decision_points(
    delivery: Delivery, tables: Sequence[TextTable], spec: Spec, first: bool
) -> list[TextTable]:
    keyless = not roles.position_columns(spec.columns) and delivery.mode not in (
        "append",
        "replace",
    )
    if keyless and (delivery.posted or not first):
        raise NoKey(
            "The study's rows have no key, so new rows cannot be told from those it has. If these "
            "are the whole log, replace it with them; if they are only new rows, append them. Or "
            "name a decision or a time column under [columns], which the feed needs."
        )
    for table in tables:
        checks.check_file(table, spec, delivery.mode == "correct")
    return [checks.decision_points(table, spec, delivery.mode == "correct") for table in tables]


def _dated_rows(
    delivery: Delivery, tables: Sequence[TextTable], stated: Spec, headers: Headers, name: str
) -> tuple[Spec, list[TextTable]]:
    """Another table's roles, and its rows. `headers` have those of this load too."""
    if name not in stated.table_names:
        hint = suggest(name, stated.table_names)
        raise SpecError(f'The study file lists no table "{name}". {hint}')
    if delivery.mode == "append":
        raise SpecError("A table's rows have a key, so there is no need to append them.")
    spec = other_tables.table_spec(stated, name, headers.names, tables[0].name)
    for table in tables:
        own = other_tables.table_spec(stated, name, list(table.columns), table.name)
        roles.require(spec, ("participant", "decision"), roles.key_columns(own.columns), table.name)
    return spec, [other_tables.dated_rows(table, spec) for table in tables]


def received(
    delivery: Delivery, tables: Sequence[TextTable], spec: Spec, ledger: Ledger
) -> tuple[Incoming, Screened]:
    """The files' rows as they are to be stored: without those who have withdrawn."""
    notations = [Notation.of(table, spec) for table in tables]
    logged = concatenate(tables)

    def known() -> list[str]:
        return [*ledger.participants(spec.columns.participant or ""), *log_ids(ledger.history)]

    screened = Screened()
    if withdrawn := ledger.history.withdrawn:
        study = spec if ledger.name == LOG else ledger.history.spec
        logged, screened = withdrawn.screen(logged, spec, delivery.admit, known, study)
    if roles.EXCLUDED in logged.columns:
        logged = _without_own_exclusions(logged, ledger)
    owners = [place for place, table in enumerate(tables) for _ in table.parts]
    file = np.repeat(owners, [part.size for part in logged.parts])
    reader = Reader(notation.standardised(logged, spec, notations, file), spec)
    return Incoming(logged, file, notations, reader, delivery.mode, delivery.posted), screened


def log_ids(history: History) -> list[str]:
    """The ids of the log's stored rows."""
    log = Ledger(history)
    named = roles.resolve(history.spec, log.entry.headers).columns if log.entry.headers else None
    return log.participants(named.participant or "") if named else []


def _without_own_exclusions(table: TextTable, ledger: Ledger) -> TextTable:
    """The study's own exclusions stay in its history, where an undo can lift them."""
    reasons = ledger.history.select("detail ->> 'reason'", "kind = 'exclusion' AND detail NOT NULL")
    own = arrow.text([exclusion_cell(reason) for (reason,) in reasons])
    column = table.columns[roles.EXCLUDED]
    column = pc.if_else(pc.is_in(column, own), arrow.text([""])[0], column)
    return replace(table, columns={**table.columns, roles.EXCLUDED: column})
