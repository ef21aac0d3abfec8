"""Between Arrow, which holds the cells as text, and NumPy.

Arrow's usual conversions (`pa.array`, `pa.scalar`, `to_numpy`) import pandas, which takes longer
than the rest of a command. These use the calls that do not.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jitai_dash.core.arrays import Bools, Categories, Floats, Ints

Text: TypeAlias = pa.StringArray
"""A column's cells. An empty cell is "", and null means that the file lacked the column."""


def text(cells: Sequence[str | None]) -> Text:
    builder = pa.lib.StringBuilder()
    try:
        builder.append_values(cells)
    except UnicodeEncodeError:  # half of a surrogate pair, as in an emoji that was cut in two
        return text([cell and cell.encode(errors="replace").decode() for cell in cells])
    return builder.finish()


def absent(size: int) -> Text:
    return pa.nulls(size, pa.string())


def wrap(values: NDArray[Any]) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def whole(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.combine_chunks() if column.num_chunks else pa.nulls(0, column.type)


def take(cells: Text, rows: Ints) -> Text:
    return cells.take(wrap(rows))


def filled(cells: Text) -> Text:
    """With "" in place of null."""
    return pc.fill_null(cells, text([""])[0]) if cells.null_count else cells


def _values(array: pa.Array, dtype: type[np.generic], null: float) -> NDArray[Any]:
    if array.null_count:
        array = pc.fill_null(array, wrap(np.array([null], dtype))[0])
    return np.from_dlpack(array).copy() if len(array) else np.zeros(0, dtype)


def floats(array: pa.Array) -> Floats:
    """NaN where null."""
    return _values(pc.cast(whole(array), pa.float64(), safe=False), np.float64, np.nan)


def integers(array: pa.Array) -> Ints:
    """-1 where null."""
    return _values(pc.cast(whole(array), pa.int64()), np.int64, -1)


def flags(array: pa.Array) -> Bools:
    """False where null."""
    return _values(pc.cast(array, pa.uint8()), np.uint8, 0).view(np.bool_)


def matches(cells: Text, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(cells, pattern))


def holds(cells: Text, character: bytes) -> bool:
    """A quick look at the raw bytes, to spare most columns a regular expression."""
    data, byte = _bytes(cells), ord(character)
    return bool(data.min(initial=127) <= byte and (data == byte).any())


def trimmed(cells: Text) -> Text:
    """Without spaces at either end, and with one encoding for each accented letter."""
    lowest = _bytes(cells).min(initial=127)  # negative beyond ASCII
    if lowest < 0:
        cells = pc.utf8_normalize(pc.replace_substring(cells, "\u2060", ""), "NFC")
    return pc.utf8_trim_whitespace(cells) if lowest <= ord(" ") else cells


def _bytes(cells: Text) -> Ints:
    return np.frombuffer(cells.buffers()[2] or b"", np.int8)


def lengths(cells: Text) -> Ints:
    """In bytes; 0 where null."""
    return _values(pc.binary_length(cells), np.int32, 0)


def among(values: Ints, others: Ints) -> Bools:
    """`np.isin`, many times as fast on large arrays."""
    return flags(pc.is_in(wrap(values), wrap(others.astype(values.dtype))))


def same(left: Text, right: Text) -> Bools:
    return flags(pc.equal(left, right)) | flags(pc.and_(left.is_null(), right.is_null()))


def distinct(cells: Text) -> Categories:
    """The cells as codes into their distinct texts, so that Python looks at each text once."""
    encoded = pc.dictionary_encode(filled(cells))
    return Categories(_values(encoded.indices, np.int32, -1), tuple(encoded.dictionary.to_pylist()))


def not_blank(cells: Text) -> Bools:
    return lengths(cells) > 0


def join(parts: Sequence[Text]) -> Text:
    return pa.concat_arrays(parts)


def sample(cells: Text, size: int = 300) -> Text:
    """The first cells with anything in them."""
    looked_at = cells[:size] if not_blank(cells[:size]).all() else cells
    return take(looked_at, np.flatnonzero(not_blank(looked_at))[:size])
