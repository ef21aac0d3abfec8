"""A report on a page: its sections, and its files."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from jitai_dash.api.store import Store
from jitai_dash.pages import widgets
from jitai_dash.pages.session import Visit
from jitai_dash.reports.issuing import note_issued
from jitai_dash.reports.model import Report

_FORMATS = {
    "pdf": ("PDF", "To print, or to send to a monitoring board."),
    "html": ("HTML", "One web page that opens without a connection."),
    "xlsx": ("Excel", "The words, and the numbers at full precision. No charts."),
    "csv": ("CSV", "One tidy table for scripts, with the intervals first."),
}


def recorder(visit: Visit) -> Store | None:
    """The store, if this visitor's downloads are to count as issued."""
    recording = visit.can_edit and st.toggle(
        "Record as issued",
        True,
        key="record_report",
        help="Lists each download as issued, so that the next report can say what has changed.",
    )
    return visit.store if recording else None


def downloads(make: Callable[[], Report], name: str, stem: str, store: Store | None) -> None:
    def content(ending: str) -> bytes:
        report = make()
        made = report.render(ending)
        if store:
            note_issued(store, name, report.record, ending)
        return made

    for ending, (label, about) in _FORMATS.items():
        kind = "primary" if ending == "pdf" else "secondary"
        widgets.download(label, partial(content, ending), f"{stem}.{ending}", help=about, type=kind)
