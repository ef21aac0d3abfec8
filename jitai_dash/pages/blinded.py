"""The blinded view: the only page for a visitor who must not learn the effect."""

import streamlit as st

from jitai_dash.pages import alerts
from jitai_dash.pages.overview.calls import show_calls
from jitai_dash.pages.reports import files
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import draw


def show(visit: Visit) -> None:
    view = visit.blinded_view()
    st.title("Blinded view")
    if visit.can_edit:  # a board's member has no use for the team's addresses
        alerts.show_failures(visit)
    summary, changes, *others, source = view.report(ids=True).sections
    draw(summary.blocks, summary.key)
    st.subheader("The board's report", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        files.offer(visit, view.report(), f"blinded-r{view.source.revision}")
    if view.ids:
        st.caption(
            "As an editor you see whom each finding is about. The report's files name nobody."
        )
    others.sort(key=lambda section: section.key != "health")
    if visit.can_edit:
        show_calls(visit, visit.work_list())
    for section in [*others, *[changes] * (view.last is not None)]:
        st.subheader(section.title, anchor=False)
        draw(section.blocks, section.key)
    with st.expander(source.title):
        draw(source.blocks, source.key)
    if visit.can_edit:
        with st.expander("Alerts"):
            alerts.show(visit)
