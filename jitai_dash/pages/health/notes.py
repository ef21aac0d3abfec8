"""Writing a note, and reading them all, also those of findings that have cleared."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from jitai_dash.core.errors import SpecError
from jitai_dash.core.snapshot import NoteStatus
from jitai_dash.pages import widgets
from jitai_dash.pages.forms import Form
from jitai_dash.pages.health.badges import ICONS
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views.status import note_rows


@dataclass
class NoteDraft:
    about: str
    subjects: Sequence[tuple[str, str | None, Mapping[str, Any]]] = ()
    """The code, the participant and the evidence of each thing that the note is on."""
    done: str = "Noted"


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


@contextmanager
def note_form(
    visit: Visit, form: Form, label: str, about: str, buttons: Mapping[str, NoteStatus]
) -> Iterator[NoteDraft]:
    """A note's text and its buttons. Between them the caller draws, and fills in the draft."""
    with (
        st.popover(label, icon=":material/edit_note:", key=form.key("open")),
        form.fields(width=400),
    ):
        text = st.text_area(f"What was found or done, for {escape(about)}?", key=form.key("text"))
        yield (draft := NoteDraft(about))

        def note(status: NoteStatus) -> str:
            if not text.strip():
                raise SpecError("Write what was found or done.")
            for code, who, evidence in draft.subjects:
                where = (visit.info.name, code, who)
                visit.store.add_note(*where, status, text, evidence, by=visit.access.holder)
            return draft.done.format(status=status) + f" for {draft.about}."

        with st.container(horizontal=True):
            for name, status in buttons.items():
                form.submit(name, partial(note, status), icon=ICONS[status])
