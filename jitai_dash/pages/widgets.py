"""What every page draws with: text that stays text, charts, tables, refusals and progress."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import streamlit as st

from jitai_dash.charts.theme import Chart, to_png, to_spec, to_svg
from jitai_dash.core.errors import JitaiError, NotEstimable
from jitai_dash.core.tables import to_csv
from jitai_dash.core.work import Progress
from jitai_dash.pages import downloads
from jitai_dash.pages.address import AddressError
from jitai_dash.pages.browser import Browser
from jitai_dash.views import blocks

TableRows: TypeAlias = Sequence[Mapping[str, Any]]

TERMS = {
    "As a ratio of means": "The outcome with treatment, divided by that without. 1 is no effect.",
    "Anytime interval": "Wider, so that it holds however often you look at the data.",
    "Std. error": "How far the estimate would typically move if the trial were run again.",
    "p": "How often chance alone would give a result at least this far from zero.",
    "df": "Degrees of freedom. With few participants they are few, and the interval is wider.",
    "Wald statistic": "How far the coefficients are from zero together, given their uncertainty.",
    "Reference": "The distribution that turns the statistic into p.",
    "Gain": "The change in the mean outcome from the logged policy's, with its interval.",
    "Certified": "Yes where it is proven that no other policy scores higher on the objective.",
    "power": "The share of simulated trials whose interval excluded zero.",
    "coverage": "The share of simulated trials whose interval held the truth.",
    "Monte Carlo error": "The share's standard error. More repetitions make it smaller.",
    "target": "Whether the interval is for all the coefficients together, or only the effect's.",
    "half-width": "How far the median interval reaches on each side. Smaller is more precise.",
}
"""What the headings of tables mean, on whichever page they stand."""

_MARKUP = re.compile(r"[!#$&*+:<>@\[\\\]^_`{|}~]|^\W")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)]( |$))")
# Streamlit makes links, emoji, icons and arrows from these even after they have been escaped.
_REWRITTEN = re.compile(
    r"(?<=:)(?=//|[\w+/-]+:)|(?<=www)(?=\.)|(?<=\w@)|(?<=[<>~-])(?=[->=]+(?: |$))", re.IGNORECASE
)
_WORD_JOINER = "\u2060"
_QUIET_SECONDS = 0.4
_ROWS_WITHOUT_SCROLLING = 12
_LETTERS_IN_A_GRID = 105


def escape(text: object) -> str:
    """Users' text, for any place that reads Markdown: labels, captions, alerts and headings."""
    line = _REWRITTEN.sub(_WORD_JOINER, " ".join(str(text).split()))
    line = _MARKUP.sub(lambda match: "\\" * match.group().isascii() + match.group(), line)
    return _LIST_NUMBER.sub(r"\1\\", line)


def download(label: str, make: Callable[[], bytes | str], file_name: str, **options: Any) -> None:
    """A button whose file is made on the click, on another thread."""
    address = downloads.offer(make, file_name, options.pop("key", file_name))
    st.link_button(label, address, **{"icon": ":material/download:", **options})


def chart(drawn: Chart, name: str, caption: str = "") -> None:
    """`name` is unique on the page, and names the downloads. `caption` is plain text."""
    with st.container(gap=None):
        # Without the margin, the last label of an axis loses its edge.
        st.vega_lite_chart(spec={"padding": {"right": 4}, **to_spec(drawn)}, width="stretch")
        _footer(caption, name, svg=lambda: to_svg(drawn), png=lambda: to_png(drawn))


def table(
    rows: TableRows, name: str, caption: str = "", exact: TableRows = (), **options: Any
) -> Any:
    """Takes `st.dataframe`'s options, and returns its selection if they ask for one.

    Where `rows` are rounded for reading, `exact` is what the download holds.
    """
    import pandas as pd

    frame = pd.DataFrame(rows)
    formats = {name: st.column_config.Column(help=TERMS[name]) for name in frame if name in TERMS}
    for name in frame.select_dtypes("integer").columns:
        formats[name] = st.column_config.NumberColumn(format="%,d", help=TERMS.get(name))
    options = {
        "hide_index": True,
        "height": "content" if len(rows) <= _ROWS_WITHOUT_SCROLLING else "auto",
        "placeholder": "",
        **options,
        "column_config": formats | options.get("column_config", {}),
    }
    with st.container(gap=None):
        shown = st.dataframe(frame, **options)
        _footer(caption, name, csv=lambda: to_csv(exact or rows))
    return shown


def _footer(caption: str, name: str, about: str = "", **files: Callable[[], bytes | str]) -> None:
    """The caption and the downloads. Where it is narrow, the frame's style gives each a line."""
    with st.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="top", gap="xxsmall"
    ):
        if caption:
            st.caption(escape(caption), width="stretch", help=about or None)
        with st.container(horizontal=True, wrap=False, width="content"):
            for suffix, make in files.items():
                download(suffix.upper(), make, f"{name}.{suffix}", type="tertiary")


def draw(view: Iterable[blocks.Block], prefix: str = "") -> None:
    """Draws a view. `prefix` keeps apart the names of two views on one page."""
    for block in view:
        name = "-".join(filter(None, [prefix, getattr(block, "name", "")]))
        match block:
            case blocks.Text():
                _text(block)
            case blocks.Table() if block.rows:
                _table(block, name)
            case blocks.Figure():
                chart(block.chart(), name, block.caption)
            case blocks.Metrics():
                metrics(block.metrics)
            case blocks.Details():
                with st.expander(escape(block.title)):
                    draw(block.blocks, prefix)


def _table(block: blocks.Table, name: str) -> None:
    """A grid cuts off what does not fit, so a short and wide table is set as text, which wraps."""
    headings, cells, exact = block.headings, block.cells, block.exact or block.rows
    letters = sum(max(map(len, column)) + 3 for column in zip(headings, *cells, strict=True))
    if letters <= _LETTERS_IN_A_GRID or len(cells) > _ROWS_WITHOUT_SCROLLING:
        table([dict(zip(headings, row, strict=True)) for row in cells], name, block.caption, exact)
        return
    rows = [dict(zip(map(escape, headings), map(escape, row), strict=True)) for row in cells]
    terms = "\n\n".join(f"**{each}.** {TERMS[each]}" for each in headings if each in TERMS)
    with st.container(gap="xxsmall"):
        st.table(rows, border="horizontal", hide_index=True)
        _footer(block.caption, name, terms, csv=lambda: to_csv(exact))


def _text(block: blocks.Text) -> None:
    text = escape(block.text)
    match block.style:
        case "listing":
            st.code(block.text, "toml")
        case "warning":
            st.warning(text, icon=":material/warning:")
        case "note":
            st.caption(text)
        case "lead" | "heading":
            st.markdown(f"##### {text}", anchors=False)
        case "plain":
            st.markdown(text)


def metrics(shown: Iterable[blocks.Metric]) -> None:
    """Each is as wide as its text, and the row wraps, so that none is cut short."""
    with st.container(horizontal=True, gap="large"):
        for each in shown:
            about = escape(each.about) or None
            st.metric(escape(each.label), escape(each.value), help=about, width="content")


def refusal(error: JitaiError) -> None:
    """Says why something cannot be shown. Too little data is a normal state, not an error."""
    if isinstance(error, AddressError):
        browser = Browser.current()
        st.warning(escape(error), icon=":material/link_off:")
        key = f"leave out {error.parts}"
        if key not in browser.drawn and st.button("Go on without it", key=key):
            kept = {name: texts for name, texts in browser.query.items() if name not in error.parts}
            browser.move(browser.page, kept)
            st.rerun()
        browser.drawn.add(key)
    elif isinstance(error, NotEstimable):
        st.info(escape(error), icon=":material/info:")
    else:
        st.error(escape(error), icon=":material/error:")


@contextmanager
def panel() -> Iterator[None]:
    """A part of a page whose refusal leaves the rest of the page standing."""
    try:
        yield
    except JitaiError as error:
        refusal(error)


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """A spinner and then a bar with a Cancel button, once the work has run for a moment.

    Any click reruns the page, and Streamlit then stops this run at the next report. Work that is
    not started by a button must check `cancelled(label)` first, or it would only start again.
    """
    place, started = st.empty(), time.monotonic()
    bar = None

    def report(done: int, total: int) -> None:
        nonlocal bar, started
        if time.monotonic() - started < _QUIET_SECONDS:
            return
        started = time.monotonic() - _QUIET_SECONDS / 2
        if bar is None:
            with place.container(horizontal=True, vertical_alignment="center"):
                bar = st.progress(0.0, label)
                st.button("Cancel", key=f"cancel {label}")
        bar.progress(min(done / total, 1.0), label)

    try:
        with st.spinner("Working"):
            yield report
    except JitaiError:
        place.empty()
        raise
    place.empty()


def cancelled(label: str) -> bool:
    """Whether Cancel was just pressed on this work. If so, offers to start it again."""
    if not st.session_state.get(f"cancel {label}"):
        return False
    st.button("Cancelled. Start again", key=f"restart {label}", icon=":material/refresh:")
    return True
