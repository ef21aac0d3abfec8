"""Reading a study's other tables: a share of the participants at a time, or only what is new."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from jitai_dash.core.other_tables import OtherTable
from jitai_dash.ingest.content import resolved
from jitai_dash.ingest.keys import repeats
from jitai_dash.ingest.other_tables import TypedRows
from jitai_dash.store.ledger import SHARE, Ledger
from jitai_dash.store.revisions import History


@dataclass(frozen=True, eq=False)
class Read:
    table: OtherTable
    rows: TypedRows
    reading: object
    """All that says how its rows are read."""
    loads: object
    end: tuple[int, int, set[int]] | None
    """The revision, the next row's id and what was undone, if that revision was the latest."""


def read_tables(history: History, known: Mapping[str, Read]) -> dict[str, Read]:
    """The tables that the study file lists, and that have been loaded."""
    ledgers = (Ledger(history, n) for n in history.spec.table_names if n in history.study.tables)
    return {each.name: _read(each, known.get(each.name)) for each in ledgers if each.headers.names}


def _read(ledger: Ledger, known: Read | None) -> Read:
    history, numeric = ledger.history, ledger.headers.numeric
    spec = resolved(history.spec, ledger.name, ledger.headers)
    reading = repr(spec), numeric, ledger.since
    if known and (known.reading, known.loads) == (reading, ledger.state):
        return known
    latest = history.revision == history.study.revision
    pieces = known and latest and known.reading == reading and _advanced(ledger, known)
    rows = TypedRows.joined(pieces or list(_shares(ledger, spec.columns.participant or "")))
    end = (history.revision, ledger.entry.next_row, history.undone) if latest else None
    table = rows.table(ledger.name, numeric, _undated(ledger))
    return Read(table, rows, reading, ledger.state, end)


def _advanced(ledger: Ledger, known: Read) -> list[TypedRows] | None:
    """The known rows and the new ones, provided that each of those has a key of its own."""
    if not known.end or known.end[2] != ledger.history.undone:
        return None
    revision, start, _ = known.end
    if not 0 < ledger.entry.next_row - start <= SHARE or ledger.loads.runs_after(revision).size:
        return None
    new = ledger.content(ledger.read(start))
    if repeats(new.reader.key) or (ledger.ids_in(new.stored.buckets) < start).any():
        return None
    rows = TypedRows.of(new.reader, ledger.name, ledger.headers.numeric)
    earlier = replace(known.rows, arrays=dict(known.rows.arrays))
    return [earlier, rows] if rows.dated == earlier.dated else None


def _undated(ledger: Ledger) -> int:
    """The rows that loads passed over. One that repeats the whole table speaks for those before."""
    count = size = 0
    sizes = "added, coalesce((detail ->> 'rows')::BIGINT, 0), (detail ->> 'undated')::BIGINT"
    for added, rows, undated in ledger.history.select(sizes, ledger.live):
        cumulative = size > 0 and rows >= size + added
        count, size = (undated or 0) + (0 if cumulative else count), size + added
    return count


def _shares(ledger: Ledger, header: str) -> Iterator[TypedRows]:
    count = ledger.entry.next_row // SHARE + 1
    for share in range(count):
        rows = ledger.read(where=f"hash({ledger.entry.column(header)}) % {count} = {share}")
        merged = ledger.content(rows).merged
        reader = merged.take((~merged.conflicting).nonzero()[0]).reader
        yield TypedRows.of(reader, ledger.name, ledger.headers.numeric)
