"""Between Arrow, which holds the cells, and NumPy.

Arrow's usual conversions (`pa.array`, `pa.scalar`, `to_numpy`) import pandas, which takes longer
than the rest of a command. These use the calls that do not.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jitai_dash.core.arrays import Bools, Categories, Floats, Ints

Cells: TypeAlias = pa.Array
"""A column's cells. An empty cell is "", and null means that the file lacked the column.

A data frame's numbers and times may keep their types. They stand for the text that `spelled`
gives, in which null and NaN are empty cells.
"""


def text(cells: Sequence[str | None]) -> Cells:
    builder = pa.lib.StringBuilder()
    try:
        builder.append_values(cells)
    except UnicodeEncodeError:  # half of a surrogate pair, as in an emoji that was cut in two
        return text([cell and cell.encode(errors="replace").decode() for cell in cells])
    return builder.finish()


def absent(size: int) -> Cells:
    return pa.nulls(size, pa.string())


def wrap(values: NDArray[Any]) -> pa.Array:
    if not len(values):
        return pa.nulls(0, pa.from_numpy_dtype(values.dtype))
    if values.dtype == bool:
        return wrap(values.view(np.uint8)).cast(pa.bool_())
    return pa.Array.from_dlpack(values.ravel())  # which is contiguous, even with one value


def whole(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.combine_chunks() if column.num_chunks else pa.nulls(0, column.type)


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def spell(value: object) -> str:
    """One typed value as a file would spell it."""
    if isinstance(value, float):
        whole = math.isfinite(value) and value.is_integer() and abs(value) < 1e16
        return "" if math.isnan(value) else str(int(value)) if whole else repr(float(value))
    return "" if value is None else str(value)


def spelled(column: pa.Array) -> Cells:
    """A column of any type as a file would spell it."""
    if is_text(column):
        return column
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = where(not_blank(column), column)
        with suppress(pa.ArrowException):  # or a long id would be spelled with an exponent
            column = pc.cast(column, pa.int64())
    try:
        found = pc.cast(column, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return text([spell(value) for value in column.to_pylist()])
    if pa.types.is_timestamp(column.type):
        found = pc.replace_substring_regex(found, r"\.0+($|[-+Z])", r"\1")
    return filled(found)


def take(cells: Cells, rows: Ints) -> Cells:
    return cells.take(wrap(rows))


def where(rows: Bools, cells: pa.Array, others: pa.Array | None = None) -> pa.Array:
    """`cells` on some rows, and on the rest `others`, or null."""
    return pc.if_else(wrap(rows), cells, pa.nulls(1, cells.type)[0] if others is None else others)


def filled(cells: Cells) -> Cells:
    """As text, with "" in place of null."""
    cells = spelled(cells)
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


def matches(cells: Cells, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(spelled(cells), pattern))


def holds(cells: Cells, character: bytes) -> bool:
    """A quick look at the raw bytes of text, to spare most columns a regular expression."""
    data, byte = _bytes(cells), ord(character)
    return bool(data.min(initial=127) <= byte and (data == byte).any())


def trimmed(cells: Cells) -> Cells:
    """Without spaces at either end, and with one encoding for each accented letter."""
    lowest = _bytes(cells).min(initial=127)  # negative beyond ASCII
    if lowest < 0:
        cells = pc.utf8_normalize(pc.replace_substring(cells, "\u2060", ""), "NFC")
    return pc.utf8_trim_whitespace(cells) if lowest <= ord(" ") else cells


def _bytes(cells: Cells) -> Ints:
    return np.frombuffer((is_text(cells) and cells.buffers()[2]) or b"", np.int8)


def lengths(cells: Cells) -> Ints:
    """In bytes; 0 where null."""
    return _values(pc.binary_length(spelled(cells)), np.int32, 0)


def not_blank(cells: Cells) -> Bools:
    return lengths(cells) > 0 if is_text(cells) else ~flags(cells.is_null(nan_is_null=True))


def given(cells: Cells) -> Bools:
    """The rows whose file had the column, if only blank."""
    return flags(cells.is_valid()) | (not is_text(cells))


def among(values: Ints, others: Ints) -> Bools:
    """`np.isin`, many times as fast on large arrays."""
    return flags(pc.is_in(wrap(values), wrap(others.astype(values.dtype))))


def same(left: Cells, right: Cells) -> Bools:
    return flags(pc.equal(left, right)) | flags(pc.and_(left.is_null(), right.is_null()))


def distinct(cells: Cells) -> Categories:
    """The cells as codes into their distinct texts, so that Python looks at each text once."""
    cells = filled(cells) if is_text(cells) else cells
    if len(cells) > 10_000 and len(pc.run_end_encode(cells[:1000]).values) < 100:
        runs = pc.run_end_encode(cells)  # as ids are, and a run is hashed once
        found, sizes = _encoded(runs.values), np.diff(integers(runs.run_ends), prepend=0)
        return Categories(found.codes.repeat(sizes), found.levels)
    return _encoded(cells)


def labels(column: Categories) -> Cells:
    """The reverse of `distinct`, with null where a code is missing."""
    return text(column.levels).take(where(column.codes >= 0, wrap(column.codes)))


def _encoded(cells: Cells) -> Categories:
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    levels = tuple(filled(encoded.dictionary).to_pylist())
    found = Categories(_values(encoded.indices, np.int32, -1), levels)
    alike = not is_text(cells) and len(set(levels)) < len(levels)  # as null and NaN are
    return found.recoded(dict.fromkeys(levels)) if alike else found


def join(parts: Sequence[Cells]) -> Cells:
    return pa.concat_arrays(parts)


def sample(cells: Cells, size: int = 300) -> Cells:
    """The first cells with anything in them."""
    looked_at = cells[:size] if not_blank(cells[:size]).all() else cells
    return take(looked_at, np.flatnonzero(not_blank(looked_at))[:size])
