"""R's data frames, from an .rds or an .RData file.

Only rdata's parser is used. Its own data frames pad all text to the longest cell, and lose dates.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from jitai_dash.core import arrow
from jitai_dash.core.arrow import Cells, spell
from jitai_dash.core.errors import Advice, InputError
from jitai_dash.core.spec import File
from jitai_dash.ingest import limits
from jitai_dash.ingest.typed import weight

Variable: TypeAlias = tuple[str, Cells, Mapping[Any, str]]
"""A column's name, its cells, and the label of each value that has one."""

_ATTRIBUTES = ("class", "levels", "labels", "na_values", "na_range")
_TIMES = {
    "Date": (1, pa.int32(), pa.date32()),
    "POSIXct": (1e6, pa.int64(), pa.timestamp("us", "UTC")),
    "hms": (1, pa.int32(), pa.time32("s")),
}


def read(name: str, data: bytes, saved: File) -> Iterator[Variable]:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    counted = 0

    def expand(sequence: Callable[[Any], Any], state: Any) -> Any:  # 1:n is saved as three numbers
        nonlocal counted
        counted += int(state.value[0])
        limits.check(name, counted, limits.ROWS, "numbers in its sequences")
        return sequence(state)

    compact = {k: partial(expand, v) if b"seq" in k else v for k, v in DEFAULT_ALTREP_MAP.items()}
    file = parse_data(data, altrep_constructor_dict=compact)
    values = partial(_values, encoding=file.extra.encoding or "utf-8", otherwise=saved.encoding)
    objects = _named(file.object) if data.startswith(b"RD") else {name: file.object}
    frames = {
        title: each
        for title, each in objects.items()
        if "data.frame" in values(_named(each.attributes).get("class"))
    }
    if saved.sheet not in frames and len(frames) != 1:
        raise InputError(
            f"{name} holds these data frames: {', '.join(frames) or 'none'}. Save the log alone "
            "with saveRDS. "
            + Advice("Or name it as sheet under [file] in the study file.", "sheet")
        )
    frame = frames.get(saved.sheet or "") or next(iter(frames.values()))
    titles = values(_named(frame.attributes)["names"])
    size = min((len(vector.value) for vector in frame.value), default=0)
    limits.check_shape(name, size, len(titles), limits.SHEET_CELLS)
    for title, vector in zip(titles, frame.value, strict=True):
        attributes = _named(vector.attributes)
        about = {key: values(attributes.get(key)) for key in _ATTRIBUTES}
        if len(vector.value) != size or {"data.frame", "POSIXlt"} & set(about["class"]):
            raise InputError(f'{name} has a table inside its column "{title}". Unpack or drop it.')
        words = (
            values(_named(attributes["labels"].attributes).get("names"))
            if "labels" in attributes
            else ()
        )
        column = _column(values(vector), about)
        limits.check_unpacked(name, weight(column), len(data), limits.REPEATED_BYTES)
        yield title, arrow.filled(column), dict(zip(about["labels"], words, strict=False))


def _named(node: Any) -> dict[str, Any]:
    """A chain of named objects: a workspace, or an object's attributes."""
    found = {}
    while node is not None and node.value:
        symbol = node.tag.referenced_object or node.tag
        found[symbol.value.value.decode(errors="replace")], node = node.value
    return found


def _values(vector: Any, encoding: str, otherwise: str) -> Any:
    """`otherwise` is for text that R read in without being told its encoding."""
    from rdata.conversion import convert_char

    kind = vector and vector.info.type.name
    if kind == "STR":
        texts = (convert_char(each, default_encoding=encoding) for each in vector.value)
        return [text.decode(otherwise) if isinstance(text, bytes) else text for text in texts]
    if kind == "VEC":  # such as the answers to a question with tick boxes
        return [",".join(map(spell, _values(each, encoding, otherwise))) for each in vector.value]
    return vector.value if kind in ("LGL", "INT", "REAL") else []


def _column(values: Any, about: Mapping[str, Any]) -> pa.Array:
    if isinstance(values, list):
        return arrow.text([None if each in about["na_values"] else each for each in values])
    absent, values = np.ma.getmaskarray(values), np.ma.getdata(values)
    if "integer64" in about["class"]:
        values = values.astype(np.float64).view(np.int64)
        return pa.array(values, mask=values == np.iinfo(np.int64).min)
    absent = absent | np.isnan(values) | np.isin(values, about["na_values"])
    if len(about["na_range"]):
        absent |= (values >= about["na_range"][0]) & (values <= about["na_range"][1])
    if "factor" in about["class"]:
        return pa.DictionaryArray.from_arrays(
            pa.array(values - 1, mask=absent), arrow.text(about["levels"])
        )
    for kind in _TIMES.keys() & about["class"]:
        unit, whole, time = _TIMES[kind]
        counts = np.floor(values) if unit == 1 else np.round(values * unit)
        return pa.array(counts, mask=absent | np.isinf(values)).cast(whole).cast(time)
    return pa.array(values.astype(values.dtype.newbyteorder("=")), mask=absent)
