"""Data: upload a log, see what became of every row, and look after the study."""

import streamlit as st

from jitai_dash.pages.data import (
    assignment,
    derived,
    labels,
    manage,
    records,
    study_file,
    tables,
    upload,
    uses,
)
from jitai_dash.pages.data.state import DataState
from jitai_dash.pages.session import Visit


def show(visit: Visit) -> None:
    st.title("Data")
    editor, visible = visit.can_edit, not visit.blinded
    with st.container():
        if not editor:
            st.caption("Only an editor can upload or change data.")
        starting = editor and upload.show(visit)
    if starting or visit.name is None:
        return
    with st.container():
        if editor and visible and (roles := uses.still_to_derive(visit.study.spec)):
            st.info(
                f"Still to be derived: {' and '.join(roles)}. Until then there is no estimate, "
                "and Health may raise false alarms. Upload any other table that is needed above, "
                "and then open “Derived columns”.",
                icon=":material/construction:",
            )
    tabs = {
        "rows": ("Rows", records.show_rows, visible),
        "tables": ("Tables", tables.show, visible),
        "derived": ("Derived columns", derived.show, visible),
        "roles": ("Roles", assignment.show, editor and visible),
        "labels": ("Labels", labels.show, visible),
        "study_file": ("Study file", study_file.show, True),
        "history": ("History", records.show_history, True),
        "exclusions": ("Exclusions", records.show_exclusions, visible),
        "manage": ("Manage", manage.show, editor),
    }
    titles = {tab: title for tab, (title, _, offered) in tabs.items() if offered}
    with visit.controls(DataState).tabs("tab", titles, clears=["column", "table"]) as tab:
        tabs[tab][1](visit)
