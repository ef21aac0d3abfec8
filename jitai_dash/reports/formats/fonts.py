"""The font that reports ship with: how wide its text is, and which scripts cannot be drawn."""

from contextlib import suppress
from functools import cache

from fontTools import unicodedata
from fontTools.ttLib import TTFont, TTLibError

from jitai_dash.charts.theme import font_file
from jitai_dash.views.estimates import listed


@cache
def _advances() -> dict[str, float]:
    with TTFont(font_file(), lazy=True) as font:
        em, metrics = font["head"].unitsPerEm, font["hmtx"].metrics
        return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}


def width(text: str) -> float:
    """In ems. A letter that the font lacks is taken to be square."""
    advances = _advances()
    return sum(advances.get(letter, 1) for letter in text)


def undrawn(text: str) -> str:
    """A warning if this machine has no font for some of the letters, and else nothing."""
    lacking = {letter for letter in set(text) - _advances().keys() if letter.isalpha()}
    if lacking:
        import typst

        for each in typst.Fonts(include_embedded_fonts=False).fonts():
            with suppress(OSError, TTLibError), TTFont(each.path, fontNumber=each.index) as font:
                drawn = font.getBestCmap() or {}
                lacking = {letter for letter in lacking if ord(letter) not in drawn}
            if not lacking:
                break
    scripts = sorted({unicodedata.script_name(unicodedata.script(letter)) for letter in lacking})
    return (
        f"The machine that made this file has no font for {listed(scripts)} letters, so it drew "
        "them as boxes. Install one there (on Debian, fonts-noto-core and fonts-noto-cjk), or use "
        "the HTML format."
    ) * bool(scripts)
