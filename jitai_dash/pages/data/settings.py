"""The questions that are asked both of a new study and of one that has rows."""

from datetime import date

import streamlit as st

from jitai_dash.core.spec import Columns, File, Reading
from jitai_dash.pages.data.questions import Questions

ROLES = {
    "participant": ("Participant", "Each person's id.", "None: all one participant"),
    "available": (
        "Availability",
        "Whether treatment was possible at that moment; not while driving, say. Overlooking such "
        "a column can turn a benefit into a harm.",
        "None: always available",
    ),
    "action": ("Action", "What was chosen: a prompt or nothing, say.", ""),
    "outcome": ("Outcome", "What was measured soon after each decision.", ""),
    "time": ("Time", "When the decision was made.", "None"),
    "date": ("Date", "Where the time holds only the time of day.", "None"),
    "day": (
        "Day in study",
        "Counts each person's days. Without it, they come from the time.",
        "None",
    ),
    "policy": ("Policy version", "Which version of the policy made the decision.", "None"),
    "delivered": ("Delivered", "Whether the treatment reached the participant.", "None"),
}
"""The label, the help, and how the choice of no column is worded."""
UPDATED = (
    "Last updated",
    "When the row was last changed. Of two values the later then stands, whichever came first.",
)
_READINGS: dict[Reading, str] = {
    "treatment": "Treatment",
    "action_taken": "The action that was taken",
}
_FILE: dict[str, dict[str | None, str]] = {
    "encoding": {"utf-8": "UTF-8", "cp1252": "Windows (cp1252)", "utf-16": "UTF-16"},
    "separator": {None: "Automatic", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"},
    "decimal": {None: "Automatic", ".": "Point, as in 0.5", ",": "Comma, as in 0,5"},
    "date_order": {None: "Automatic", "day_first": "Day first", "month_first": "Month first"},
}


def file(ask: Questions) -> File:
    """How the file was saved, for the cases that it cannot settle by itself."""
    box, stated = st.expander("File settings", icon=":material/settings:"), ask.stated.file
    *places, last = box.columns(len(_FILE) + 1)
    for place, (key, names) in zip(places, _FILE.items(), strict=True):
        ask.answers["file"][key] = place.selectbox(
            key.replace("_", " ").capitalize(),
            dict.fromkeys([getattr(stated, key), *names]),
            format_func=lambda choice, names=names: names.get(choice, choice),  # type: ignore[misc]
            accept_new_options=key == "encoding",
            key=ask.form.key(f"{key} {getattr(stated, key)}"),
        )
    sheet = last.text_input("Sheet", stated.sheet or "", key=ask.form.key(f"sheet {stated.sheet}"))
    ask.answers["file"]["sheet"] = sheet or None
    return ask.spec().file


def updated(ask: Questions, proposed: object) -> None:
    column = ask.column(*UPDATED, proposed or False, "None")
    ask.answers["columns"]["updated"] = column or None


def missing(ask: Questions) -> None:
    about, codes = "Blank, NA, NaN and null are understood already.", ask.stated.design.missing
    more = {"accept_new_options": True, "placeholder": "Such as -999"}
    label = "Codes for a missing value"
    ask.answers["design"]["missing"] = ask.several(label, about, codes, codes, **more)


def target(ask: Questions) -> None:
    """What the board's report holds enrolment against."""
    design, stated, label = ask.answers["design"], ask.stated.design, "Enrolment ends"
    about = "Reports compare enrolment with this, and project when it will be reached."
    st.session_state.setdefault(key := ask.key(label, stated.enrolment_ends), stated.enrolment_ends)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        planned = ask.number(
            "Participants planned", 1, None, stated.planned_participants, help=about
        )
        ends = st.date_input(
            label, None, date(2000, 1, 1), date(2100, 1, 1), key, format="YYYY-MM-DD"
        )
    design["planned_participants"], design["enrolment_ends"] = planned, ends and str(ends)


def reading(ask: Questions, proposed: Reading, actions: int) -> None:
    ask.answers["design"]["probability_of"] = ask.one_of(
        "The probability is the chance of",
        "Trials log both. On an untreated row with a 60% chance of treatment, the first kind says "
        "0.6 and the second 0.4.",
        _READINGS if actions == 2 else {"action_taken": _READINGS["action_taken"]},
        proposed if actions == 2 else "action_taken",
    )


def categories(ask: Questions) -> None:
    label, about = "Columns of categories", "Such as 1 for home, 2 for work and 3 for elsewhere."
    stated = ask.stated.columns.categories
    ask.answers["columns"]["categories"] = ask.several(label, about, ask.headings, stated)


def amend(ask: Questions, found: Columns) -> None:
    """The settings that a later file most often calls for. `found` has the roles as they stand."""
    stated = ask.stated
    ask.row(3)
    updated(ask, stated.columns.updated)
    missing(ask)
    if stated.design.probability is None and len(stated.design.actions) == 2:
        reading(ask, stated.design.probability_of, 2)
    ask.row(3)
    for role in ("day", "delivered"):
        (label, about, none), now = ROLES[role], getattr(found, role) or False
        if (answer := ask.column(label, about, now, none)) != now:
            ask.answers["columns"][role] = answer
    categories(ask)
    about, actions = "As the log spells them, with the reference first.", stated.design.actions
    chosen = ask.several("Actions", about, actions, actions, accept_new_options=True)
    if len(chosen) > 1 and tuple(chosen) != actions:
        ask.answers["design"]["actions"] = chosen
        if labels := dict(zip(actions, stated.design.action_labels, strict=False)):
            ask.answers["design"]["action_labels"] = [labels.get(each, each) for each in chosen]
