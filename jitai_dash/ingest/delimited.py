"""CSV and TSV, with every cell read as text."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Ints
from jitai_dash.core.arrow import Cells
from jitai_dash.core.errors import Problem
from jitai_dash.core.tables import FORMULA
from jitai_dash.ingest import layout, limits
from jitai_dash.ingest.table import Part, TextTable, unreadable

SEPARATORS = ",\t;|"
HEAD = 1_000_000
_END = r"\r\n|\r|\n"
_FIX_LONG = "Put quotes round cells that hold the separator."
_FIX_CUT = "The file seems to be cut short: export it again. If it is whole, end its last line."
_FIX_SHORT = "Put quotes round cells of several lines, and remove any notes below the table."
_QUOTED = r'"(?:[^"]++|"")*+"'


def read_delimited(
    name: str, data: bytes, separator: str | None, expected: Collection[str]
) -> TextTable:
    """`data` is UTF-8."""
    ended = data.endswith((b"\n", b"\r"))
    data = data if ended else data + b"\n"
    head = _head(data)
    separator = separator if separator and separator in head else _separator(head, expected)
    if b'"' in data and f'{separator} "'.encode() in data:  # or Arrow would keep these quotes
        spaced = rf"(?<![^{re.escape(separator)}\r\n]) *({_QUOTED})"
        data = re.sub(spaced.encode(), rb"\1", data)
    header, above = _header(name, _head(data), separator, expected)
    limits.check_sparse(name, data.count(b"\n") or data.count(b"\r"), len(header), len(data))
    body, quoted = memoryview(data)[_after(data, above) :], b'"' in data
    try:
        columns, widths = _parse(body, separator, len(header), quoted), None
    except pa.ArrowInvalid:
        _check_quotes(name, body, separator, above)
        columns, widths = _evened(body, separator, len(header))
    if quoted and widths is None and _broken(columns):
        _check_quotes(name, body, separator, above)
    part = Part(name, len(columns[0]), lambda: above + 1 + _lines(columns)[:-1], separator)
    if widths is not None:
        _check_widths(part, columns, widths, ended)
    header = _unguarded(arrow.text(header)).to_pylist()
    return layout.tidy(part, header, list(map(_unguarded, columns)), expected)


def _after(data: bytes, lines: int) -> int:
    """Where this many lines end."""
    match = re.match(rf"(?:[^\r\n]*+(?:{_END})){{0,{lines}}}".encode(), data)
    return match.end() if match else 0


def _head(data: bytes) -> str:
    return data[: min(_after(data, 4 * layout.SAMPLE), HEAD)].decode(errors="ignore")


def _separator(head: str, expected: Collection[str]) -> str:
    """The one that yields the expected names, or else the one that splits most lines."""
    bare = re.sub(r'"([^"]*)"', lambda cell: re.sub(r"[,\t;|\r\n]", " ", cell[1]), head)
    lines = bare.splitlines()[: layout.SAMPLE]

    def fit(candidate: str) -> tuple[int, int, int]:
        split = [line.split(candidate) for line in lines if candidate in line]
        return max(layout.known(split, expected), default=0), len(split), sum(map(len, split))

    return max(SEPARATORS, key=fit)


def _header(
    name: str, head: str, separator: str, expected: Collection[str]
) -> tuple[list[str], int]:
    """The names, and the line on which they end."""
    lines = re.split(_END, re.sub(_QUOTED, "x", head))
    width = max(line.rstrip(separator).count(separator) for line in lines) + 1
    limits.check(name, width, limits.COLUMNS, "columns")
    columns, widths = _evened(f"{head}\n".encode(), separator, width + 1)
    cells = zip(*(column.to_pylist() for column in columns), strict=True)
    rows = [row[:own] for row, own in zip(cells, widths, strict=True)]
    kept = [place for place, row in enumerate(rows) if "".join(row).strip()][: layout.SAMPLE]
    if not kept:
        _check_quotes(name, f"{head}\n".encode(), separator, 0)
        raise layout.no_header(name)
    top = [rows[place] for place in kept]
    row = layout.header_row(top, expected)
    return layout.full_header(top[row], top[row + 1 :]), int(_lines(columns)[kept[row] + 1])


def _parse(
    body: bytes | memoryview,
    separator: str,
    width: int,
    quoted: bool = True,
    uneven: Callable[[csv.InvalidRow], str] | None = None,
) -> list[Cells]:
    """Blank lines are rows too, so that each row's line can be worked out."""
    names = [str(place) for place in range(width)]
    if not body:
        return [arrow.text([])] * width
    # Arrow numbers the uneven rows only on one thread, and a row must fit in a block.
    threads, block = (False, len(body)) if uneven else (len(body) > HEAD, HEAD)
    table = csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=names, use_threads=threads, block_size=block),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=uneven,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [arrow.whole(column) for column in table.columns]


def _evened(body: bytes | memoryview, separator: str, width: int) -> tuple[list[Cells], Ints]:
    """The columns, and how many cells each row had. A row that is too long becomes one cell."""
    places, counts, mended = [], [], io.BytesIO()

    def mend(row: csv.InvalidRow) -> str:
        text = row.text.rstrip(f" {separator}")
        count = row.actual_columns - row.text.count(separator, len(text))
        places.append(row.number - 1)
        counts.append(count if count > width else min(row.actual_columns, width))
        if count > width:
            text, count = '"{}"'.format(text.replace('"', '""')), 1
        mended.write(f"{text}{separator * (width - count)}\n".encode())
        return "skip"

    even = _parse(body, separator, width, uneven=mend)
    rest = _parse(mended.getvalue(), separator, width, uneven=lambda _: "skip")
    size, odd = len(even[0]), len(rest[0])  # a last row that ends inside quotes is left out
    at = np.array(places[:odd], dtype=np.int64) - np.arange(odd)
    order = np.insert(np.arange(size), at, np.arange(size, size + odd))
    columns = [arrow.take(arrow.join(both), order) for both in zip(even, rest, strict=True)]
    return columns, np.insert(np.full(size, width), at, counts[:odd])


def _broken(columns: Sequence[Cells]) -> list[Cells]:
    """The columns with a cell of several lines."""
    return [each for each in columns if arrow.holds(each, b"\n") or arrow.holds(each, b"\r")]


def _lines(columns: Sequence[Cells]) -> Ints:
    """How many lines come before each row, and before the end."""
    breaks = (arrow.integers(pc.count_substring_regex(each, _END)) for each in _broken(columns))
    return np.cumsum(np.append(0, sum(breaks, np.ones(len(columns[0]), dtype=np.int64))))


def _check_quotes(name: str, body: bytes | memoryview, separator: str, above: int) -> None:
    """Arrow lets an unclosed quote swallow the rows after it."""
    ends = rf"{re.escape(separator)}\r\n"
    sound = rf'(?:[^"]++|(?<![^{ends}]){_QUOTED} *(?=[{ends}])|(?<=[^{ends}])")*+'
    if (match := re.match(sound.encode(), body)) and match.end() < len(body):
        line = above + 1 + len(re.findall(_END.encode(), match[0]))
        shown = bytes(body[match.end() :][:200]).splitlines()[0].decode(errors="ignore")
        problem = Problem(name, line, "", shown, "has an unclosed or stray quote")
        raise unreadable([problem], 1, "Correct the line, or export the log again.")


def _check_widths(part: Part, columns: Sequence[Cells], widths: Ints, ended: bool) -> None:
    """A row may leave off its last cells, unless it looks cut short, broken in two, or a note."""
    width, table = len(columns), TextTable({"": columns[0]}, (part,))
    used = reduce(np.logical_or, (arrow.not_blank(arrow.trimmed(each)) for each in columns))
    short = (widths < width) & used
    rows, last = np.flatnonzero(short), np.arange(len(short)) == len(short) - 1
    halves = len(rows) % 2 == 0 and (rows[1::2] == rows[::2] + 1).all()
    halves = halves and (widths[rows[::2]] + widths[rows[1::2]] == width + 1).all()
    fewer = f"starts a row with fewer cells than the header's {width}"
    table.refuse("", widths > width, f"has more cells than the header's {width}", _FIX_LONG)
    table.refuse("", short & last & (not ended), fewer, _FIX_CUT)
    table.refuse("", short & ((widths == 1) | halves), fewer, _FIX_SHORT)
    # Where all other rows write their empty cells, one that is short has lost some.
    if (
        len(rows) == 1
        and len(short) > layout.SAMPLE
        and (used > arrow.not_blank(columns[-1])).sum() > 1
    ):
        table.refuse("", short, fewer, "Correct the line, or export the log again.")


def _unguarded(column: Cells) -> Cells:
    """Without the apostrophe that an export puts before what would run as a formula."""
    if not arrow.holds(column, b"'"):
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")
