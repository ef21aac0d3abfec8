"""Reading a study's other tables, a share of the participants at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from jitai_dash.core.other_tables import OtherTable
from jitai_dash.ingest import other_tables
from jitai_dash.ingest.reader import Reader
from jitai_dash.store.ledger import SHARE, Ledger
from jitai_dash.store.revisions import History


@dataclass(frozen=True, eq=False)
class Read:
    table: OtherTable
    state: object
    """All that it depends on, so that a later revision can tell whether it may share it."""


def read_tables(history: History, known: Mapping[str, Read]) -> dict[str, Read]:
    """The tables that the study file lists, and that have been loaded."""
    found = {}
    for name in history.spec.table_names:
        ledger = Ledger(history, name)
        if name not in history.study.tables or not ledger.headers.names:
            continue
        spec = other_tables.table_spec(history.spec, name, ledger.headers.names)
        state = repr(spec), ledger.state
        if name in known and known[name].state == state:
            found[name] = known[name]
        else:
            shares = _shares(ledger, spec.columns.participant or "")
            table = other_tables.typed(name, shares, ledger.headers.numeric)
            found[name] = Read(replace(table, passed_over=_undated(ledger)), state)
    return found


def _undated(ledger: Ledger) -> int:
    """The rows that loads passed over. One that repeats the whole table speaks for those before."""
    count = size = 0
    sizes = "added, coalesce((detail ->> 'rows')::BIGINT, 0), (detail ->> 'undated')::BIGINT"
    for added, rows, undated in ledger.history.select(sizes, ledger.live):
        cumulative = size > 0 and rows >= size + added
        count, size = (undated or 0) + (0 if cumulative else count), size + added
    return count


def _shares(ledger: Ledger, header: str) -> Iterator[Reader]:
    count = ledger.entry.next_row // SHARE + 1
    for share in range(count):
        rows = ledger.read(where=f"hash({ledger.entry.column(header)}) % {count} = {share}")
        merged = ledger.content(rows).merged
        yield merged.take((~merged.conflicting).nonzero()[0]).reader
