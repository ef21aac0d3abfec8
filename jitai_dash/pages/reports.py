"""Reports: choose what goes in, look it over, and export it."""

from functools import partial

import streamlit as st

from jitai_dash.api.store import Document, Store
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.tables import to_csv
from jitai_dash.pages import widgets
from jitai_dash.pages.effects import pick_analysis
from jitai_dash.pages.reports_parts import downloads, recorder
from jitai_dash.pages.session import Visit
from jitai_dash.reports.blinded import blinded_view
from jitai_dash.reports.interval import ALWAYS, chosen, interval_report, parts, section
from jitai_dash.reports.issuing import BUNDLE, KIND, issued_rows, make_bundle, note_issued
from jitai_dash.reports.model import Chapter
from jitai_dash.reports.request import Request, clock
from jitai_dash.study import Study
from jitai_dash.views.pseudonyms import Pseudonyms

_KINDS = {"interval": "Interval report", "blinded": "Blinded report"}
_ABOUT = {
    "interval": "The effects with their intervals, the policy, the trial's health and the methods: "
    "for a paper, or for a monitoring board's closed session.",
    "blinded": "Enrolment, completeness and health, with nothing from which the effect can be "
    "read: for a monitoring board's open session.",
}


def show(visit: Visit) -> None:
    st.title("Reports")
    issued = visit.documents(KIND)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.segmented_control(
            "Kind of report",
            list(_KINDS),
            default="interval",
            required=True,
            format_func=_KINDS.__getitem__,
            key="kind",
            bind="query-params",
        )
        revision = st.number_input(
            "Revision",
            1,
            visit.study.revision,
            None,
            placeholder=f"Latest ({visit.study.revision:,})",
            key="revision",
            bind="query-params",
            width=170,
            help="Every load or edit makes a revision. An earlier one gives the numbers of then.",
        )
        store = recorder(visit)
    st.markdown(_ABOUT[kind])
    with widgets.panel():
        study = visit.study_at(revision)
        if kind == "blinded":
            _blinded(study, issued, store)
        else:
            _interval(visit, study, issued, store)
    _issued(issued)


def _blinded(study: Study, issued: list[Document], store: Store | None) -> None:
    view = blinded_view(study, issued=issued)
    with st.container(horizontal=True):
        downloads(view.report, study.name, f"{study.name}-blinded-r{study.revision}", store)
    sections = {each.key: each for each in view.report().sections}
    _preview(sections[_pick_section({key: each.title for key, each in sections.items()})])


def _interval(visit: Visit, study: Study, issued: list[Document], store: Store | None) -> None:
    optional = [key for key in parts() if key != ALWAYS]
    with st.expander("Choose the sections and the analysis", icon=":material/tune:"):
        sections = st.pills(
            "Sections",
            optional,
            selection_mode="multi",
            default=optional,
            format_func=lambda key: parts()[key].title,
            key="sections",
            bind="query-params",
            help="Every report also says which data it was made from.",
        )
        options = pick_analysis(study)
        ids = st.toggle(
            "Give participants' ids",
            key="report_ids",
            help="Otherwise they appear under pseudonyms, which are the same in every report.",
        )
    names = Pseudonyms(study, ids)
    request = Request(study, options, names, clock(study, None), chosen(sections), issued)
    stem = f"{study.name}-{'exploratory' if request.exploratory else 'report'}-r{study.revision}"
    with st.container(horizontal=True):
        downloads(partial(interval_report, request), study.name, stem, store)
        if visit.can_edit:
            _private_files(request, stem, store)
    key = _pick_section({key: parts()[key].title for key in request.sections})
    with st.spinner("Working out this section"):
        made = section(request, key)
    _preview(made)


def _private_files(request: Request, stem: str, store: Store | None) -> None:
    def bundle() -> bytes:
        content, kept = make_bundle(request)
        if store:
            note_issued(store, request.study.name, kept, BUNDLE)
        return content

    about = "The used rows, with R and Python scripts that recompute the main table."
    refused = False
    try:
        request.names.require_anonymous(request.effects.controls)
    except JitaiError as error:
        about, refused = widgets.escape(error), True
    widgets.download("Analysis bundle", bundle, f"{stem}.{BUNDLE}", help=about, disabled=refused)
    widgets.download(
        "Pseudonyms",
        lambda: to_csv(Pseudonyms(request.study).key()),
        f"{request.study.name}-pseudonyms.csv",
        help="Which participant each pseudonym stands for. Do not send it with a report.",
        type="tertiary",
        icon=":material/key:",
    )


def _pick_section(titles: dict[str, str]) -> str:
    st.subheader("Preview", anchor=False)
    key: str = st.selectbox(
        "Section",
        list(titles),
        0,
        titles.__getitem__,
        key="preview",
        bind="query-params",
        width=320,
    )
    return key


def _preview(made: Chapter) -> None:
    with st.container(border=True):
        widgets.draw(made.blocks, made.key)


def _issued(issued: list[Document]) -> None:
    st.subheader("Issued reports", anchor=False)
    if not issued:
        st.caption("None yet. An editor's downloads are listed here, as is each run of `report`.")
        return
    rows = issued_rows(issued)
    widgets.table(
        [{name.replace("_", " ").capitalize(): cell for name, cell in row.items()} for row in rows],
        "issued-reports",
        "A report cannot be reproduced once one of its participants has been withdrawn.",
    )
