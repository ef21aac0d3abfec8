"""A study's log as a file that loads back to the same results."""

from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrow import Cells
from jitai_dash.core.snapshot import Exclusion, StatusEntry
from jitai_dash.core.spec import Columns
from jitai_dash.core.tables import inert_column
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.assemble import excluded_by
from jitai_dash.ingest.merge import Merged
from jitai_dash.store.database import StoreError

Format: TypeAlias = Literal["csv", "parquet"]

STATUSES = "statuses"
_CSV_START = BOM_UTF8 + b'"'
_SIGNATURE = b"exported by jitai-dash"
_FOOTER_END = 1_000_000


def format_of(path: Path) -> Format:
    formats: dict[str, Format] = {".csv": "csv", ".parquet": "parquet"}
    if path.suffix.lower() not in formats:
        raise StoreError(f"Cannot tell the format of {path}. End it in .csv or .parquet.")
    return formats[path.suffix.lower()]


def check_replaceable(path: Path) -> None:
    """Refuses a file that is not an earlier export: a raw log looks like one, and has no copy."""
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        start = file.read(len(_CSV_START))
        file.seek(max(path.stat().st_size - _FOOTER_END, 0))
        if start == _CSV_START or _SIGNATURE in file.read():
            return
    raise StoreError(
        f"{path} is not an earlier export, and would be lost. Choose another name, or add "
        "--overwrite (in Python, overwrite=True) to replace it."
    )


def exclusion_cell(reason: str) -> str:
    return f"Excluded: {reason}"


def encode(merged: Merged, exclusions: Sequence[Exclusion], kind: Format) -> bytes:
    """A row for each decision, each side of a conflict, and each outcome that waits."""
    reader = merged.reader
    columns = {name: arrow.filled(column) for name, column in reader.table.columns.items()}
    if exclusions:
        covering = excluded_by(exclusions, merged)
        reasons = arrow.text([exclusion_cell(exclusion.reason) for exclusion in exclusions])
        earlier = arrow.filled(reader.table.cells(roles.EXCLUDED))
        now = arrow.take(reasons, np.maximum(covering, 0))
        columns[roles.EXCLUDED] = pc.if_else(arrow.wrap(covering >= 0), now, earlier)
    if not merged.decided.all():
        columns[roles.WAITING] = arrow.take(arrow.text(["yes", ""]), merged.decided.astype(np.int8))
    if kind == "parquet":
        return _parquet(columns, reader.roles)
    return BOM_UTF8 + _csv(columns)  # without which Excel garbles it


def statuses(entries: Sequence[StatusEntry], kind: Format) -> bytes:
    """A row for each entered status that stands, oldest first."""
    names = ("participant", "status", "from", "to", "reason", "by", "entered")
    rows = [
        (each.participant, *astuple(each.span)[:4], each.by, f"{each.written:%Y-%m-%dT%H:%M:%SZ}")
        for each in entries
    ]
    columns = {
        name: arrow.text([str(row[place] or "") for row in rows])
        for place, name in enumerate(names)
    }
    named = Columns(participant="participant", categories=names)
    return _parquet(columns, named) if kind == "parquet" else BOM_UTF8 + _csv(columns)


def _parquet(columns: Mapping[str, Cells], named: Columns) -> bytes:
    from pyarrow.parquet import write_table

    words = (named.participant, named.policy, named.action, named.time, *named.categories)
    typed = {name: column if name in words else _typed(column) for name, column in columns.items()}
    sink = pa.BufferOutputStream()
    write_table(pa.table(typed, metadata={b"origin": _SIGNATURE}), sink, compression="zstd")
    return bytes(sink.getvalue())


def _typed(column: Cells) -> pa.Array:
    """Numbers as numbers, where that loses nothing."""
    plain, values = arrow.matches(column, cells.PLAIN), cells.numbers(column)
    lossy = arrow.matches(column, "^-?(0[0-9]|[0-9]{16})").any() or np.isinf(values).any()
    if lossy or not plain.any() or not np.isnan(values[~plain]).all():
        return column
    typed = arrow.wrap(values)
    return pc.if_else(arrow.wrap(plain), typed, pa.nulls(len(values), typed.type))


def _csv(columns: Mapping[str, Cells]) -> bytes:
    from pyarrow.csv import write_csv

    sink, header = pa.BufferOutputStream(), inert_column(arrow.text(list(columns))).to_pylist()
    write_csv(pa.Table.from_arrays(list(map(inert_column, columns.values())), header), sink)
    return bytes(sink.getvalue())
