"""Every note, also those of findings that have cleared."""

import streamlit as st

from jitai_dash.pages import widgets
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views.status import note_rows


def show_notes(visit: Visit, participant: str | None = None) -> None:
    """The whole study's as a table, or one participant's in full."""
    study = visit.study
    notes = [note for note in study.snapshot.notes if participant in (None, note.participant)]
    rows = note_rows(notes, study.check(), study.spec.design.time_zone)
    if not rows:
        st.caption("Nobody has written a note yet.")
    elif participant is None:
        wide = {"Note": st.column_config.TextColumn(width="large")}
        widgets.table(rows, "notes", "Double-click a note to read all of it.", column_config=wide)
    else:
        for row in rows:
            head = ", ".join(filter(None, [row["Written"], row["By"]]))
            marks = (row["Marked as"], row["The finding now"])
            states = [
                f":gray-badge[{state.capitalize()}]" for state in dict.fromkeys(marks) if state
            ]
            about = f"**{escape(row['About'])}** &nbsp;{' '.join(states)} :gray[{escape(head)}]"
            st.markdown(f"{about}  \n{escape(row['Note'])}")
