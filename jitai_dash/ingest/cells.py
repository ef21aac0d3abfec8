"""What a cell's text means as a number, as yes or no, or as a level."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Categories, Floats, Ints
from jitai_dash.core.arrow import Cells
from jitai_dash.core.text import YES_NO, fold

UNREADABLE = math.inf
"""Stands for a cell that is neither a finite number nor missing."""
MISSING = frozenset(
    ["", ".", "-", "--", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n"]
)
NO_NUMBER = MISSING | {"none", "nil", "missing"}
"""Among numbers these are missing too, though each could be a level of a text column."""
MANY_NUMBERS = 10
"""A column with more different numbers is a number column, however many cells are spoiled."""
PLAIN = r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_COMMON = ("", "NA", "TRUE", "FALSE", "true", "false", "True", "False")
_HOPELESS = r"[0-9][-:/][0-9]|.{40}"
"""Dates and long text, which are too varied to be looked at one by one."""
_SPELLED = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?) ?(%?)")


def _word(cell: str) -> str:
    """Full-width letters and digits, which East Asian keyboards type, become ordinary ones."""
    return fold(unicodedata.normalize("NFKC", cell))


def number(cell: str) -> float:
    """NaN if missing. Yes and no are 1 and 0."""
    word = _word(cell).replace("−", "-")
    if word in NO_NUMBER:
        return math.nan
    if word in YES_NO:
        return YES_NO[word]
    match = _SPELLED.fullmatch(word)
    if not match:
        return UNREADABLE
    value = float(match[1])
    value = float(f"{value / 100:.15g}") if match[2] else value
    return value if math.isfinite(value) else UNREADABLE


def numbers(cells: Cells, missing: Sequence[str] = ()) -> Floats:
    """`number` for a column, with the study's own codes for missing."""
    declared = set(map(fold, missing))

    def meanings(texts: Sequence[str]) -> Floats:
        return np.array([math.nan if fold(cell) in declared else number(cell) for cell in texts])

    if pa.types.is_timestamp(cells.type):
        cells = arrow.spelled(cells)
    if (values := _cast(cells)) is None and len(cells) > 1000 > 20 * len(pc.unique(cells[:1000])):
        encoded = pc.dictionary_encode(arrow.filled(cells))  # few words, many times over
        if 2 * len(encoded.dictionary) < len(cells):
            return numbers(encoded.dictionary, missing)[arrow.integers(encoded.indices)]
    if values is None:
        common = arrow.integers(pc.index_in(arrow.filled(cells), arrow.text(_COMMON)))
        values, rest = meanings(_COMMON)[common], np.flatnonzero(common < 0)
        values[rest] = _plain_numbers(arrow.take(cells, rest))
        odd = rest[~np.isfinite(values[rest])]
    else:
        odd = np.flatnonzero(np.isinf(values))
    if len(odd) and not any(re.search(_HOPELESS, code) for code in missing):
        hopeless = arrow.matches(arrow.take(cells, odd), _HOPELESS)
        values[odd[hopeless]], odd = UNREADABLE, odd[~hopeless]
    if len(odd):
        texts = arrow.distinct(arrow.take(cells, odd))
        values[odd] = meanings(texts.levels)[texts.codes]
    for code in filter(math.isfinite, map(number, missing)):
        values[values == code] = np.nan
    return values


def _cast(cells: Cells) -> Floats | None:
    # A cast that fails is slow, so the first cells decide whether to try one.
    with suppress(pa.ArrowInvalid):
        if arrow.is_text(cells):
            cells = cells if (given := arrow.not_blank(cells)).all() else arrow.where(given, cells)
            if len(cells) > 100:
                pc.cast(cells[:100], pa.float64())
        return arrow.floats(cells)
    return None


def _plain_numbers(cells: Cells) -> Floats:
    """NaN for each cell that needs a closer look."""
    if (values := _cast(cells)) is None:
        values = np.full(len(cells), np.nan)
        plain = np.flatnonzero(arrow.matches(cells, PLAIN))
        values[plain] = arrow.floats(arrow.take(cells, plain))
    return values


def mostly_numbers(cells: Cells, values: Floats) -> bool:
    """Whether this is a number column, with perhaps some cells spoiled, and not a text column."""
    if not (words := np.flatnonzero(np.isinf(values))).size:
        # F alone is as likely to be a level (of sex, say) as to mean no.
        plain = not arrow.is_text(cells) or np.fmax.reduce(values, initial=0) > 0
        return bool(plain or np.isnan(values).all() or arrow.matches(cells, "[0-9]|..").any())
    read = np.flatnonzero(np.isfinite(values))
    read = read[arrow.matches(arrow.take(cells, read), "[0-9]")]
    variety = min(2 * len(pc.unique(arrow.take(cells, words))), MANY_NUMBERS)
    return len(read) > len(words) or len(pc.unique(arrow.take(cells, read))) > variety


def missing(cells: Cells, codes: Sequence[str] = ()) -> Bools:
    if not arrow.is_text(cells) and not codes:
        return ~arrow.not_blank(cells)
    texts, gaps = arrow.distinct(cells), MISSING | set(map(fold, codes))
    return np.array([fold(level) in gaps for level in texts.levels], dtype=bool)[texts.codes]


def says_none(cells: Cells) -> bool:
    """Whether any cell is missing among numbers, but a level among words."""
    odd = arrow.take(cells, np.flatnonzero(np.isnan(numbers(cells))))
    return bool((categories(odd).codes >= 0).any())


def identifiers(cells: Cells) -> Categories:
    """Exact text: 007, NA, 1.1 and 1.10 are four people. Only an empty cell is missing."""
    texts = arrow.distinct(cells)
    return texts.recoded(level for level in texts.levels if level)


def categories(cells: Cells | Categories, missing: Sequence[str] = ()) -> Categories:
    """Levels that differ only in case or spacing are one, under the commonest spelling."""
    texts = cells if isinstance(cells, Categories) else arrow.distinct(cells)
    gaps = MISSING | set(map(fold, missing))
    counts = np.bincount(texts.codes, minlength=len(texts.levels))
    folded = [fold(level) for level in texts.levels]
    spelling: dict[str, str] = {}
    for count, level, word in sorted(zip((-counts).tolist(), texts.levels, folded, strict=True)):
        if count and word not in gaps:
            spelling.setdefault(word, level)
    code = {word: place for place, word in enumerate(spelling)}
    recode = np.array([code.get(word, -1) for word in folded], dtype=np.int32)
    return Categories(recode.take(texts.codes), tuple(spelling.values()))


def choices(cells: Cells, options: Iterable[str]) -> Ints:
    """Each cell's place among the options, or -1. TRUE, yes and 1.0 all match the option 1."""
    places: dict[str | float, int] = {}
    for place, option in enumerate(options):
        places[_word(option)] = place
        if math.isfinite(value := number(option)):
            places.setdefault(value, place)
    texts = arrow.distinct(cells)
    found = [places.get(_word(cell), places.get(number(cell), -1)) for cell in texts.levels]
    return np.array(found, dtype=np.int32).take(texts.codes)
