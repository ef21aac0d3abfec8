"""Reports: choose what goes in, look it over, and export it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from threading import Thread
from typing import Literal
from weakref import WeakSet

import streamlit as st

from jitai_dash.api.store import Document
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names, Section
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.effects import pick_analysis
from jitai_dash.pages.reports import files
from jitai_dash.pages.session import Visit
from jitai_dash.reports.blinded import blinded_view
from jitai_dash.reports.interval import ALWAYS, chapter, chapter_kinds, chosen, interval_report
from jitai_dash.reports.issuing import KIND, Past, issued_rows
from jitai_dash.reports.model import Chapter, Report
from jitai_dash.reports.request import Request, clock
from jitai_dash.views.pseudonyms import Pseudonyms

_KINDS = {"interval": "Interval report (closed)", "blinded": "Blinded report (open)"}
_ABOUT = {
    "interval": "The participants, every planned analysis, the trial's health and the methods: "
    "for a paper, or for a monitoring board's closed session.",
    "blinded": "Participants, events, completeness and health, with nothing from which the effect "
    "can be read: for a monitoring board's open session.",
}
_SESSIONS = {
    "Open report": "A PDF for the board's open session, or the funder: the flow of participants, "
    "accrual, retention, baseline, events and health. It is blinded.",
    "Closed report": "A PDF for the board's closed session: all of that, and the effects with "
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
    past = Past(study, newest, issued) if visit.revision else None
    _for_the_board(visit, past, issued)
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
        (_blinded if kind == "blinded" else _interval)(visit, page, past, issued)
    _issued(issued)
    _watch(visit, len(issued))


def _for_the_board(visit: Visit, past: Past | None, issued: list[Document]) -> None:
    """The two usual reports, whatever is chosen below."""

    def blinded() -> Report:
        return (past.blinded() if past else blinded_view(study, issued=issued)).report()

    def closed() -> Report:
        usual = chosen(None, study)
        request = Request(study, Analysis(), Pseudonyms(study), clock(study, None), usual, issued)
        return interval_report(past.request(request) if past else request)

    study = visit.study
    _prepare(visit, closed)
    st.subheader("The board's report", anchor=False)
    for place, (label, about), make in zip(
        st.columns(2, border=True), _SESSIONS.items(), (blinded, closed), strict=True
    ):
        with place:
            stem = f"{visit.name}-{label.split()[0].lower()}-r{study.revision}"
            look = "primary" if make is blinded else "secondary"
            widgets.download(label, files.issuing(visit, make, "pdf"), f"{stem}.pdf", type=look)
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


def _blinded(
    visit: Visit, page: Controls[ReportsState], past: Past | None, issued: list[Document]
) -> None:
    view = past.blinded() if past else blinded_view(visit.study, issued=issued)
    with st.container(horizontal=True, vertical_alignment="center"):
        files.offer(visit, view.report, f"blinded-r{view.source.revision}")
    chapters = {each.key: each for each in view.report().sections}
    _preview(page, {key: each.title for key, each in chapters.items()}, chapters.__getitem__)


def _interval(
    visit: Visit, page: Controls[ReportsState], past: Past | None, issued: list[Document]
) -> None:
    study, titles = visit.study, {key: each.title for key, each in chapter_kinds().items()}
    optional = {key: title for key, title in titles.items() if key not in ALWAYS}
    with st.expander("Choose the sections and the analysis", icon=":material/tune:"):
        sections = page.multiselect(
            "sections",
            "Sections",
            optional,
            look="pills",
            default=[key for key in chosen(None, study) if key in optional],
            help="Every report also lists the amendments, and says which data it was made from.",
        )
        analysis = pick_analysis(visit)
        about = "Otherwise they appear under pseudonyms, which are the same in every report."
        names = Pseudonyms(study, page.toggle("ids", "Give participants' ids", help=about))
        about = "What investigators wrote about findings and exclusions. It can name people."
        notes = page.toggle("notes", "Give notes and reasons for exclusion", help=about)
    keys = chosen(sections, study)
    request = Request(study, analysis, names, clock(study, None), keys, issued, notes)
    request = past.request(request) if past else request
    if request.exploratory:
        st.badge("Exploratory analysis", icon=":material/explore:", color="orange")
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = "exploratory" if request.exploratory else "report"
        files.offer(visit, partial(interval_report, request), f"{kind}-r{study.revision}", request)
    _preview(page, {key: titles[key] for key in request.sections}, partial(chapter, request))


def _preview(
    page: Controls[ReportsState], titles: Mapping[str, str], write: Callable[[str], Chapter]
) -> None:
    st.subheader("Preview", anchor=False)
    key = page.select("preview", "Section", titles, width=320)
    with st.spinner("Working out this section"):
        blocks = write(key).blocks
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
