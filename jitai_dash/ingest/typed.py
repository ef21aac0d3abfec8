"""Formats whose cells have types: data frames, Parquet and JSON Lines."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrow import Cells, spell
from jitai_dash.core.errors import Problem
from jitai_dash.ingest import layout, limits
from jitai_dash.ingest.table import Part, TextTable, damaged, unreadable

if TYPE_CHECKING:
    import pandas as pd

FRAME = "the data frame"
BATCH = 5_000
_EXACT = (pa.types.is_integer, pa.types.is_float64, pa.types.is_boolean, pa.types.is_timestamp)
_JSON_START = re.compile(r"[^\s,\[\]]")


def weight(column: pa.Array) -> int:
    """The bytes that a column takes once each of its dictionary's values is written out."""
    if pa.types.is_dictionary(column.type):
        lengths = pc.binary_length(column.dictionary).take(column.indices)
        return int(pc.sum(lengths).as_py() or 0)
    if pa.types.is_struct(column.type):
        return sum(map(weight, column.flatten()))
    return weight(column.values) if pa.types.is_nested(column.type) else int(column.nbytes)


def from_series(series: "pd.Series[Any]") -> Cells:
    """Numbers and times keep their types where their text would be read as the same values."""
    plain = series.dtype == np.float64  # whose NaN need not be made null
    try:
        column = arrow.whole(pa.array(series.to_numpy() if plain else series))
    except (pa.ArrowException, OverflowError, UnicodeError):
        return arrow.text(list(map(spell, series.astype(object).where(series.notna(), None))))
    return column if any(is_a(column.type) for is_a in _EXACT) else arrow.filled(column)


def read_frame(frame: "pd.DataFrame", expected: Collection[str]) -> TextTable:
    """Its typed columns are not spelled out, as they must be for the store."""
    limits.check_shape(FRAME, *frame.shape)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame.copy(deep=False)
    columns = [from_series(series) for _, series in frame.items()]
    part = Part(FRAME, len(frame), frame=frame)
    return layout.tidy(part, list(map(str, frame.columns)), columns, expected)


def read_parquet(name: str, data: bytes, expected: Collection[str]) -> TextTable:
    """One long value can be repeated at no cost, so text is weighed before it is written out."""
    from pyarrow.parquet import ParquetFile, read_metadata

    batches, size = [], 0
    try:
        about = read_metadata(pa.BufferReader(data))
        limits.check_shape(name, about.num_rows, about.num_columns)
        groups = list(map(about.row_group, range(about.num_row_groups)))
        limits.check_unpacked(name, sum(group.total_byte_size for group in groups), len(data))
        chunks = [group.column(place) for group in groups for place in range(about.num_columns)]
        limits.check(name, sum(chunk.num_values for chunk in chunks), limits.CELLS, "cells")
        # Arrow cannot keep these as dictionaries, so they are weighed a few rows at a time.
        delta = {chunk.path_in_schema for chunk in chunks if "_BYTE_ARRAY" in str(chunk.encodings)}
        kept = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page} - delta
        file = ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=kept)
        for batch in file.iter_batches(1024 if delta else 1 << 20, use_threads=False):
            size += sum(map(weight, batch.columns))
            limits.check_unpacked(name, size, len(data), limits.REPEATED_BYTES)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged(name, "Parquet", error) from None
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns = [arrow.filled(arrow.whole(column)) for column in table.columns]
    return layout.tidy(Part(name, len(table)), table.column_names, columns, expected)


def read_json_lines(name: str, text: str, expected: Collection[str] = ()) -> TextTable:
    """Nested objects become columns such as `context.urge`. Numbers keep their spelling."""
    records, lines = _json_records(name, text), list[int]()
    pieces: dict[str, list[Cells]] = {}
    while batch := list(islice(records, BATCH)):
        keys = dict.fromkeys(chain(pieces, *(record for _, record in batch)))
        limits.check_sparse(name, len(lines) + len(batch), len(keys), len(text))
        for key in keys:
            cells = arrow.text([record.get(key) for _, record in batch])
            pieces.setdefault(key, [arrow.absent(len(lines))]).append(cells)
        lines += (line for line, _ in batch)
    header, part = list(pieces), Part(name, len(lines), lambda: np.array(lines))
    return layout.tidy(part, header, [arrow.join(pieces.pop(key)) for key in header], expected)


def _json_records(name: str, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """One object a line; an array of objects, or objects over several lines, will do too."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    position, line, counted_to = 0, 1, 0
    while start := _JSON_START.search(text, position):
        line += text.count("\n", counted_to, start.start())
        counted_to = start.start()
        try:
            record, position = decoder.raw_decode(text, start.start())
            flat = _flat(record) if isinstance(record, dict) else None
        except (json.JSONDecodeError, RecursionError):
            flat = None
        if flat is None:
            shown = text[counted_to : counted_to + 200].partition("\n")[0]
            problem = Problem(name, line, "", shown, "is not a whole JSON object")
            raise unreadable([problem], 1, "Write one JSON object on each line.")
        yield line, flat


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    if set(map(type, record.values())) == {str} and not prefix:
        return record
    flat = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[prefix + key] = value
        elif isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            flat |= _flat({str(place): item for place, item in enumerate(value)}, f"{prefix}{key}.")
        else:
            flat[prefix + key] = spell(value).lower()
    return flat
