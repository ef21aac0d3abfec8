"""Reports: choose what goes in, look it over, and export it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from threading import Thread
from typing import Literal
from weakref import WeakSet

import streamlit as st

from jitai_dash.api.store import Document
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names, Section
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.effects import pick_analysis
from jitai_dash.pages.reports import files
from jitai_dash.pages.session import Visit
from jitai_dash.reports.interval import ALWAYS, chapter, chapter_kinds, chosen
from jitai_dash.reports.issuing import KIND, Occasion, as_report, issued_rows
from jitai_dash.reports.model import Report
from jitai_dash.reports.request import Request

_KINDS = {"interval": "Interval report (closed)", "blinded": "Blinded report (open)"}
_ABOUT = {
    "interval": "The participants, every planned analysis, the trial's health and the methods: "
    "for a paper, or for a monitoring board's closed session.",
    "blinded": "Participants, events, completeness and health, with nothing from which the effect "
    "can be read: for a monitoring board's open session.",
}
_SESSIONS = {
    "open": "A PDF for the board or the funder: the flow of participants, "
    "accrual, retention, baseline, events and health. It is blinded.",
    "closed": "A PDF for the board alone: all of that, and the effects with "
    "their anytime intervals. It unblinds its reader.",
}
_POLL_SECONDS = 3
_LONG_LOG = 100_000
_prepared: WeakSet[Log] = WeakSet()


class ReportsState(Section):
    kind: Literal["interval", "blinded"] = "interval"
    revision: int | None = None
    sections: Names | None = None
    ids: bool = False
    notes: bool = False
    preview: str | None = None


def show(visit: Visit) -> None:
    st.title("Reports")
    page, newest = visit.controls(ReportsState), visit.info.revision
    study, issued = visit.study, visit.documents(KIND)
    occasion = Occasion(study, issued, newest=newest if visit.revision else None)
    _for_the_board(visit, occasion)
    st.subheader("Any report, in any format", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = page.select("kind", "Kind of report", _KINDS, look="segments", clears=["preview"])
        page.number(
            "revision",
            "Revision",
            1,
            newest,
            placeholder=f"Newest ({newest:,})",
            width=170,
            help="Every load or edit makes a revision. An earlier one gives the numbers of then.",
        )
    st.markdown(_ABOUT[kind])
    with st.container(), widgets.panel():
        subject = occasion.subject(True) if kind == "blinded" else _interval(visit, page, occasion)
        _offer(visit, page, subject)
    _issued(issued)
    _watch(visit, len(issued))
    _prepare(visit, lambda: as_report(occasion.subject(False)))


def _for_the_board(visit: Visit, occasion: Occasion) -> None:
    """The two usual reports, whatever is chosen below."""
    st.subheader("The board's report", anchor=False)
    for place, (name, about) in zip(st.columns(2, border=True), _SESSIONS.items(), strict=True):
        with place:
            widgets.download(
                f"{name.capitalize()}-session report",
                files.issuing(visit, partial(occasion.subject, name == "open"), "pdf"),
                f"{visit.name}-{name}-r{occasion.study.revision}.pdf",
                type="primary" if name == "open" else "secondary",
            )
            st.caption(about)


def _prepare(visit: Visit, report: Callable[[], Report]) -> None:
    """Works out a long log's sections while the reader looks, unless a feed will outdate them."""

    def work() -> None:
        with suppress(JitaiError):
            report()

    log, quiet = visit.study.log, datetime.now(UTC) - visit.info.changed > timedelta(minutes=1)
    if len(log) > _LONG_LOG and quiet and log not in _prepared:
        _prepared.add(log)
        Thread(target=work, daemon=True).start()


def _watch(visit: Visit, listed: int) -> None:
    """A report that is issued elsewhere makes no revision, so the frame does not hear of it."""
    runs = count()

    @st.fragment(run_every=_POLL_SECONDS)
    def poll() -> None:
        with suppress(JitaiError):  # the store is busy, and the next poll tries again
            if next(runs) and len(visit.documents(KIND)) != listed:
                visit.redraw()

    poll()


def _interval(visit: Visit, page: Controls[ReportsState], occasion: Occasion) -> Report | Request:
    optional = {key: each.title for key, each in chapter_kinds().items() if key not in ALWAYS}
    with st.expander("Choose the sections and the analysis", icon=":material/tune:"):
        sections = page.multiselect(
            "sections",
            "Sections",
            optional,
            look="pills",
            default=[key for key in chosen(None, visit.study) if key in optional],
            help="Every report also lists the amendments, and says which data it was made from.",
        )
        analysis = pick_analysis(visit)
        about = "Otherwise they appear under pseudonyms, which are the same in every report."
        ids = page.toggle("ids", "Give participants' ids", help=about)
        about = "What investigators wrote about findings and exclusions. It can name people."
        notes = page.toggle("notes", "Give notes and reasons for exclusion", help=about)
    return occasion.subject(False, analysis, sections, ids, notes)


def _offer(visit: Visit, page: Controls[ReportsState], subject: Report | Request) -> None:
    """The files, and a preview for which only the chosen section is worked out."""
    if isinstance(subject, Request):
        kind, kinds = "exploratory" if subject.exploratory else "report", chapter_kinds()
        titles = {key: kinds[key].title for key in subject.sections}
    else:
        kind, titles = "blinded", {each.key: each.title for each in subject.sections}
    if kind == "exploratory":
        st.badge("Exploratory analysis", icon=":material/explore:", color="orange")
    with st.container(horizontal=True, vertical_alignment="center"):
        files.offer(visit, subject, f"{kind}-r{visit.study.revision}")
    st.subheader("Preview", anchor=False)
    key = page.select("preview", "Section", titles, width=320)
    with st.spinner("Working out this section"):
        written = [chapter(subject, key)] if isinstance(subject, Request) else subject.sections
        blocks = next(each.blocks for each in written if each.key == key)
    with st.container(border=True):
        widgets.draw(blocks, key)


def _issued(issued: Sequence[Document]) -> None:
    st.subheader("Issued reports", anchor=False)
    if not issued:
        st.caption("None yet. An editor's downloads are listed here.")
        return
    rows = issued_rows(issued)
    widgets.table(
        [{name.replace("_", " ").capitalize(): cell for name, cell in row.items()} for row in rows],
        "issued-reports",
        "A report cannot be reproduced once one of its participants has been withdrawn.",
    )
