"""How a table was laid out when it was saved: its header, and what is not part of the log."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrow import Cells
from jitai_dash.core.errors import InputError
from jitai_dash.core.text import fold
from jitai_dash.ingest import limits
from jitai_dash.ingest.table import Part, TextTable

Records = Sequence[Sequence[str]]

SAMPLE = 60
"""The records among which the header is looked for."""
_QUALTRICS = re.compile(r'StartDate=Start Date$|ResponseId=Response ID$|[^=]*={"ImportId":')
"""A name and a cell from one of the further header rows that Qualtrics writes."""
_UNNAMED = re.compile(r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__")


def known(records: Records, expected: Collection[str]) -> list[int]:
    """How many of the expected names each record holds."""
    return [len(set(map(fold, record)).intersection(expected)) for record in records]


def header_row(records: Records, expected: Collection[str]) -> int:
    """Titles and export details may stand above the header."""
    counts = known(records, expected)
    if max(counts) >= 2:
        return counts.index(max(counts))
    widths = [sum(bool(cell.strip()) for cell in record) for record in records]
    return next((row for row, width in enumerate(widths) if 2 * width > max(widths)), 0)


def full_header(header: Sequence[str], rows: Records) -> list[str]:
    """With a blank name added where every row has a cell that the header does not name."""
    if rows and all(len(row) == len(header) + 1 for row in rows):
        if not any(row[-1].strip() for row in rows):
            return [*header, ""]
        if [row[0] for row in rows] == [str(place + 1) for place in range(len(rows))]:
            return ["", *header]  # R's write.table
    if rows and not header[-1].strip() and all(len(row) == len(header) - 1 for row in rows):
        return list(header[:-1])
    return list(header)


def no_header(name: str) -> InputError:
    return InputError(f"{name} has no header and no rows. Export the log again.")


def tidy(
    part: Part, header: Sequence[str], columns: Sequence[Cells], expected: Collection[str] = ()
) -> TextTable:
    """Without stray spaces, empty rows, unnamed empty columns, row names and further headers.

    Columns that share a name are numbered, unless it is one that the study reads (`expected`).
    """
    limits.check_shape(part.name, part.size, len(header))
    named: dict[str, Cells] = {}
    shared, seen = Counter(map(fold, header)), set()
    used = np.zeros(part.size, dtype=bool)
    for place, (title, column) in enumerate(zip(header, columns, strict=True)):
        name, trimmed = title.strip(), arrow.trimmed(column)
        longest = int(arrow.lengths(trimmed).max(initial=0)) if arrow.is_text(trimmed) else 0
        limits.check(part.name, max(longest, len(name)), limits.CELL_BYTES, "bytes in one cell")
        if _UNNAMED.fullmatch(fold(name)):
            numbered = (place == 0 or "index" in name) and _row_names(trimmed)
            if numbered or not arrow.not_blank(trimmed).any():
                continue
            name = f"column {place + 1}"
        elif shared[fold(name)] > 1 and fold(name) not in expected:
            name += f" ({sum(fold(each) == fold(name) for each in header[: place + 1])})"
        if fold(name) in seen:
            raise InputError(f'{part.name} has two columns named "{name}". Rename one of them.')
        seen.add(fold(name))
        named[name] = trimmed
        if not used.all():
            used |= arrow.not_blank(trimmed)
    table, again = TextTable(named, (part,)), used & all(map(arrow.is_text, named.values()))
    for name, column in named.items():  # the header once more, where files were joined
        if again.any():
            again &= arrow.flags(pc.is_in(column, arrow.text([name, f"\ufeff{name}"])))
    used &= ~again
    for row, cells in enumerate(table.head(2)):
        if any(_QUALTRICS.match(f"{name}={cell}") for name, cell in cells.items()):
            used[: row + 1] = False
    return table.where(used)


def _row_names(column: Cells) -> bool:
    """R and pandas number the rows, and renumber them in the next export."""
    return bool(arrow.matches(arrow.filled(column), "^[0-9.]*$").all())
