"""How names are matched and ordered, and how numbers are put into words."""

import math
import re
import unicodedata
from collections.abc import Collection

YES_NO = {
    **dict.fromkeys(["true", "t", "yes", "y", "checked"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "unchecked"], 0.0),
}
_DIGITS = re.compile(r"0*([0-9]+)")
_ZEROS = str.maketrans("123456789", "0" * 9)


def fold(name: str) -> str:
    """A name without the letter case and stray spaces that saving a file may change."""
    return " ".join(name.split()).casefold()


def as_logged(typed: str) -> str:
    """Typed or pasted text as a cell holds it: in one Unicode form, with no invisible joiners."""
    return unicodedata.normalize("NFC", re.sub("[\u200b\u2060\ufeff]", "", typed)).strip()


def likeness(participant: str) -> str:
    """What is left of an id when a spreadsheet or a typist has been at it: 007 and 7.0 give 7."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", participant.casefold().removesuffix(".0"))


def natural_key(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """Orders P2 before P10. Ids that differ only in leading zeros stay distinct."""
    parts = _DIGITS.split(text)
    return [(len(part), part) if i % 2 else part for i, part in enumerate(parts)], text


def in_natural_order(names: Collection[str]) -> list[str]:
    """Ids of one shape, such as P001 and P002, need no key."""
    shapes = "\n".join(names).translate(_ZEROS).split("\n")
    alike = len(shapes) == len(names) and len(set(shapes)) == 1
    return sorted(names, key=None if alike else natural_key)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '7,540 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def number(value: float, beside: float | None = None) -> str:
    """Three decimals, or as many as show two digits of `beside` (by default, of the value)."""
    size = abs(value if beside is None else beside)
    if size == 0 or not math.isfinite(size):
        return f"{value:.3f}"
    if size < 1e-6 or abs(value) >= 1e9:
        return f"{value:.3g}"
    decimals = 1 if size >= 100 else max(3, 1 - math.floor(math.log10(size)))
    return f"{value:z,.{decimals}f}"


def interval(estimate: float, lower: float, upper: float) -> str:
    """'0.131 (-0.006, 0.268)', with the precision that the width deserves."""
    middle, low, high = (number(value, upper - lower) for value in (estimate, lower, upper))
    return f"{middle} ({low}, {high})"


def percent(share: float) -> str:
    """A confidence level or a share: '95%', '97.5%'."""
    return f"{round(100 * share, 2):g}%"
