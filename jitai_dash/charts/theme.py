"""The look that all charts share, and how a chart leaves Python.

Colours are mid-tones that read on light and dark pages alike. Axes and text take their colours from
the page. Charts' frames have fixed column names: Vega-Lite reads a dot in a name as a path.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import altair as alt
import fontpkg_arimo
import pandas as pd
from altair.utils.schemapi import disable_debug_mode

Chart: TypeAlias = alt.Chart | alt.LayerChart | alt.VConcatChart | alt.HConcatChart | alt.FacetChart

MAIN = "#14968A"
SECOND = "#D9822B"
MUTED = "#8792A0"
ALERT = "#E0524D"
PALETTE = (MAIN, SECOND, "#6C7FE0", "#C863B0", "#8AA832", "#3FA5D9", "#A9784F", MUTED)
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [12, 4], [4, 4], [1, 4], [6, 2, 1, 2, 1, 2])
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
BAND_OPACITY = 0.2
HEIGHT = 280
LONG_ENOUGH_FOR_A_DASH = 400
LEGEND = alt.Legend(orient="top", title=None, labelLimit=320)
FIT_WIDTH = alt.AutoSizeParams(type="fit-x", contains="padding")
"""Only the width is fitted to the page, so that the height is the rows' own."""

FONT = "Arimo"
"""What files are set in. It ships with the package, and its letters are as wide as Arial's."""
_MEASURED_IN = "Liberation Sans"
"""vl-convert's own font has the same widths, and it measures them four times as fast."""

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LEGEND_LETTERS, _LONGEST_ENTRY, _SYMBOL_LETTERS = 90, 55, 7
"""In letters: a legend's row on a narrow page, a label before it is cut, and its symbol."""
_PRINT_WIDTH = 620
_PRINT: dict[str, Any] = {
    "background": "white",
    "font": _MEASURED_IN,
    "view": {"stroke": None},
    "axis": {
        "labelColor": "#475160",
        "labelFontSize": 11,
        "titleColor": "#1F2933",
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#E8EBEF",
        "domainColor": "#B8C0CA",
        "tickColor": "#B8C0CA",
    },
    "legend": {"labelFontSize": 11, "columns": 3, "titleFontWeight": "normal"},
}

# Checking every object against the schema costs more than drawing it. The tests check whole charts.
disable_debug_mode()
# Each chart thins its own data. Altair's limit would only turn many actions into a traceback.
alt.data_transformers.disable_max_rows()


def colours(field: str, names: Sequence[str]) -> alt.Color:
    """Pair it with `dashes` or `shapes`: colour never carries meaning alone."""
    return alt.Color(f"{field}:N", scale=_cycle(names, PALETTE), legend=_legend(names))


def dashes(field: str, names: Sequence[str]) -> alt.StrokeDash:
    legend = _legend(names, symbolSize=LONG_ENOUGH_FOR_A_DASH)
    return alt.StrokeDash(f"{field}:N", scale=_cycle(names, DASHES), legend=legend)


def shapes(field: str, names: Sequence[str]) -> alt.Shape:
    return alt.Shape(f"{field}:N", scale=_cycle(names, SHAPES), legend=_legend(names))


def _cycle(names: Sequence[str], styles: Sequence[Any]) -> alt.Scale:
    return alt.Scale(domain=list(names), range=[styles[i % len(styles)] for i in range(len(names))])


def _legend(names: Sequence[str], **more: Any) -> alt.Legend | None:
    widths = [min(len(name), _LONGEST_ENTRY) + _SYMBOL_LETTERS for name in names]
    if sum(widths) > _LEGEND_LETTERS:
        more["columns"] = _LEGEND_LETTERS // max(widths)
    return alt.Legend(**LEGEND.to_dict(validate=False), **more) if len(names) > 1 else None


def rules(values: Sequence[float], axis: str = "y", colour: str = MUTED) -> alt.Chart:
    """Dashed reference lines: zero, a limit, a nominal level."""
    frame = pd.DataFrame({"at": list(values)})
    line = alt.Chart(frame).mark_rule(color=colour, strokeDash=[4, 3])
    chart: alt.Chart = line.encode(x="at:Q") if axis == "x" else line.encode(y="at:Q")
    return chart


def to_spec(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite specification, with its data inline."""
    spec = chart.to_dict(validate=False)
    spec.get("config", {}).pop("view", None)
    datasets = spec.pop("datasets", {})
    return {**_with_text(spec, _safe_title), "datasets": datasets}


def font_file() -> Path:
    return Path(fontpkg_arimo.ROOT, "files", f"{FONT}[wght].ttf")


@cache
def _converter() -> ModuleType:
    """With the font that labels are drawn in, which also has letters that its own lacks."""
    import vl_convert

    vl_convert.register_font_directory(str(font_file().parent))
    return vl_convert


def to_svg(chart: Chart) -> str:
    svg: str = _converter().vegalite_to_svg(_for_print(chart), allowed_base_urls=[])
    drawn_in = f"{FONT}, {_MEASURED_IN}, Arial, Helvetica, sans-serif"
    return svg.replace(f' font-family="{_MEASURED_IN}"', f' font-family="{drawn_in}"')


def to_png(chart: Chart) -> bytes:
    png: bytes = _converter().vegalite_to_png(_for_print(chart), scale=3, allowed_base_urls=[])
    return png


def _for_print(chart: Chart) -> dict[str, Any]:
    # vl-convert aborts the whole process on a character that XML forbids.
    spec: dict[str, Any] = _with_text(to_spec(chart), lambda _, text: NOT_XML.sub(" ", text))
    view = {**_PRINT["view"], "continuousWidth": _PRINT_WIDTH, "continuousHeight": HEIGHT}
    spec["config"] = {**_PRINT, **spec.get("config", {}), "view": view}
    if "layer" in spec or "mark" in spec:
        spec.setdefault("width", _PRINT_WIDTH)
        spec.setdefault("autosize", {"type": "fit-x", "contains": "padding"})
    return spec


def _with_text(part: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """A copy in which each string has been changed, knowing the key that it stands under."""
    if isinstance(part, dict):
        return {name: _with_text(value, change, name) for name, value in part.items()}
    if isinstance(part, list):
        return [_with_text(value, change, key) for value in part]
    return change(key, part) if isinstance(part, str) else part


def _safe_title(key: str, text: str) -> str:
    """Vega-Lite pastes titles into expressions, and does not escape backslashes or line ends."""
    return " ".join(text.split()).replace("\\", "\N{SET MINUS}") if key == "title" else text
