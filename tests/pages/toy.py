"""A page with one control of each kind, and a form."""

from datetime import date

import streamlit as st

from jitai_dash.core.errors import SpecError
from jitai_dash.core.section import Names, Section


class Choices(Section):
    controls: Names = ()
    level: float | None = None
    participant: str | None = None
    size: int | None = None
    penalty: float = 0.1
    limits: tuple[float, float] = (0.1, 0.9)
    until: date | None = None
    by_row: bool = False
    kind: str | None = None
    along: str | None = None
    note: str = ""
    tab: str | None = None


ACTED = []


def show(visit):
    study = visit.study
    page = visit.controls(Choices, study.spec.effects)
    chosen = page.multiselect("controls", "Controls", study.context)
    page.level()
    page.select("participant", "Participant", study.log.participants, placeholder="Nobody")
    page.number("size", "Size", 1, 100, placeholder="All")
    page.number("penalty", "Penalty", 0.0, 10.0)
    page.slider("limits", "Limits", 0.0, 1.0)
    page.day("until", "Until")
    page.toggle("by_row", "By row")
    page.select("kind", "Kind", {"a": "First", "b": "Second"}, look="segments")
    page.select("along", "Along", ["time", *chosen], look="radio")
    page.text("note", "Note")
    with page.tabs("tab", {"one": "One", "two": "Two"}) as tab:
        st.text(f"{tab} {page.state!r}")
    form = visit.form("toy", page.state.participant)
    with form.fields():
        rows = form.hold("rows", len(study.log))
        reason = st.text_input("Reason", key=form.key("reason"))

        def act():
            if len(reason) < 3:
                raise SpecError("Say more.")
            ACTED.append((rows, reason))
            return f"Done for {rows} rows."

        form.submit("Do it", act)
    st.caption(f"Showing {study.name}. Acted {len(ACTED)} times.")

    def leave():
        visit.open("reports", "other")
        return "Opened the other."

    visit.form("leave").button("Open the other", leave)
