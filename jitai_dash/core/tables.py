"""Tables for spreadsheets, in which users' text must stay text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jitai_dash.core.results import plain

if TYPE_CHECKING:
    import pyarrow as pa

FORMULA = r"'* *[-=+@\t\r]"
"""The start of text that is written after an apostrophe. Reading takes the apostrophe off again."""
_NEGATIVE_NUMBER = r"^-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def inert(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and re.match(FORMULA, value)
    return f"'{value}" if risky and not re.fullmatch(_NEGATIVE_NUMBER, str(value)) else value


def inert_column(cells: "pa.Array") -> "pa.Array":
    """`inert` for a whole Arrow column of text."""
    import pyarrow.compute as pc

    matches = pc.match_substring_regex
    risky = pc.and_not(matches(cells, f"^{FORMULA}"), matches(cells, _NEGATIVE_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def to_csv(rows: Sequence[Mapping[str, object]], encoding: str = "utf-8-sig") -> bytes:
    """Writes rows as CSV, with numbers at full precision and what is missing left blank.

    Excel reads UTF-8 only after a byte-order mark. For a script's input, give "utf-8".
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, names))
    writer.writerows([inert(plain(row.get(name))) for name in names] for row in rows)
    return text.getvalue().encode(encoding)
