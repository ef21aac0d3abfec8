"""From a path, an upload or a data frame to a table of text."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

from jitai_dash.core.errors import Advice, InputError, SpecError
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import limits, packages, roles, typed, workbook
from jitai_dash.ingest.delimited import read_delimited
from jitai_dash.ingest.table import TextTable, damaged

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Upload:
    """A file that is in memory."""

    name: str
    data: bytes


Source: TypeAlias = Union[str, PathLike[str], Upload, "pd.DataFrame"]
Sources: TypeAlias = Source | Sequence[Source]

CHUNK = 1 << 22
_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


def read(sources: Sources, spec: Spec) -> list[TextTable]:
    """Each source as it was written. The format is told from the content, not from the name."""
    several = (
        sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    )
    if not several:
        raise InputError("There is no file to load. Name at least one.")
    try:
        return [_read(source, spec) for source in several]
    except MemoryError:
        raise InputError("There is not enough memory. Load the log in smaller files.") from None


def _read(source: Source, spec: Spec) -> TextTable:
    if isinstance(source, str | PathLike):
        source = _opened(Path(os.path.expanduser(source)))  # noqa: PTH111 (Path's raises on ~x)
    expected = roles.expected_names(spec)
    if not isinstance(source, Upload):
        return typed.read_frame(source, expected).spelled()
    name = source.name
    limits.check(name, len(source.data), limits.FILE_BYTES, "bytes")
    data = _unpacked(name, source.data)
    if data.startswith(b"PAR1\x15"):
        return typed.read_parquet(name, data, expected)
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return workbook.read(name, data, spec.file.sheet, expected)
    if kind := packages.kind_of(data):
        return packages.read(name, data, kind, spec)
    return read_text(name, data, spec)


def read_text(name: str, data: bytes, spec: Spec) -> TextTable:
    """JSON Lines or CSV."""
    data = _as_utf8(name, data, spec.file.encoding)
    if re.match(rb"(?:(?:#|//|```).*\n)*[\s\[]*\{", data):  # a comment above is named as the fault
        return typed.read_json_lines(name, data.decode(), roles.expected_names(spec))
    return read_delimited(name, data, spec.file.separator, roles.expected_names(spec))


def _opened(path: Path) -> Upload:
    name = path.name.encode(errors="replace").decode()
    try:
        limits.check(name, path.stat().st_size, limits.FILE_BYTES, "bytes")
        if path.is_file():
            return Upload(name, path.read_bytes())
        with path.open("rb") as stream:
            return Upload(name, stream.read(limits.FILE_BYTES + 1))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _unpacked(name: str, data: bytes) -> bytes:
    """What a compressed file holds, or a zip of one file. Anything else is left as it is."""
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        stream = next(
            (read(packed) for mark, read in _PACKED.items() if re.match(mark, data)), None
        )
        if data.startswith(_ZIP):
            archive = zipfile.ZipFile(packed)
            inside = [each for each in archive.namelist() if not re.search("/$|^__MACOSX/", each)]
            stream = archive.open(inside[0]) if len(inside) == 1 else None
        while stream and unpacked.write(stream.read(CHUNK)):
            limits.check_unpacked(name, unpacked.tell(), packed.tell())
    except _DAMAGED as error:
        raise damaged(name, "a compressed file", error) from None
    return unpacked.getvalue() if stream else data


def _as_utf8(name: str, data: bytes, encoding: str) -> bytes:
    """A byte order mark decides; then UTF-8, if the bytes are that; then the study's encoding."""
    wide = b"\0" in data
    if data.isascii() and not wide:
        return data
    from bs4.dammit import UnicodeDammit

    remedy = "Save it as CSV UTF-8. " + Advice(
        'Or set encoding under [file] in the study file: "cp1252" for Excel on Windows.', "encoding"
    )
    try:
        allowed = [codecs.lookup(each).name for each in ["utf-8", encoding][wide:]]
    except (LookupError, ValueError):
        raise SpecError(f'The encoding "{encoding}" is not known. ' + remedy) from None
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # what it would warn of is refused
    read = UnicodeDammit(data, user_encodings=allowed)
    text = read.unicode_markup or ""
    guessed = read.original_encoding not in (*allowed, read.detector.sniffed_encoding)
    if guessed or read.contains_replacement_characters or "\0" in text:
        sound = re.split(
            "[\0\ufffd]", data[: limits.FEED_BYTES].decode(errors="replace"), maxsplit=1
        )[0]
        line = sound.count("\n") + 1
        raise InputError(f"{name}, line {line} is not {encoding} text. " + remedy)
    return text.encode(errors="replace")
