"""The tables beside the log: uploading one, its roles, and how they join."""

import re
from functools import partial
from typing import Any

import streamlit as st

from jitai_dash.api.store import Mode
from jitai_dash.core.definitions import PARTICIPANTS, Participants, TableRoles, check_table_name
from jitai_dash.core.errors import SpecError
from jitai_dash.core.section import Names
from jitai_dash.core.spec import File, Spec
from jitai_dash.core.text import counted, fold
from jitai_dash.ingest.other_tables import table_spec
from jitai_dash.ingest.roles import TableColumns
from jitai_dash.ingest.table_proposal import TableProposal, columns_in, propose_table
from jitai_dash.pages import widgets
from jitai_dash.pages.data import remedies, settings, uses
from jitai_dash.pages.data.loading import Loading
from jitai_dash.pages.data.questions import Questions
from jitai_dash.pages.data.state import DataState
from jitai_dash.pages.session import Visit
from jitai_dash.views import derived as views

_MODES: dict[Mode, str] = {
    "merge": "Add what is new",
    "correct": "Correct rows: these overrule the stored ones",
    "replace": "Replace the table: these files become all of it",
}
_GAPS = {
    False: "More may still come, as from a tracker that has not synced",
    True: "Nothing happened, as in a list of events",
}
_ID = "Each person's id, spelled as in the log."


def proposal(loading: Loading, file: File) -> TableProposal:
    settings = (file, loading.visit.study_file().to_toml())
    return loading.kept(
        "table", settings, lambda: propose_table(loading.logs, loading.stored, file)
    )


def upload(loading: Loading, given: Spec | None) -> None:
    """The questions about an uploaded table, and its preview. `given` is a new study file."""
    visit, loading.remedies = loading.visit, remedies.FOR_A_TABLE
    stored = visit.study_file()
    ask = Questions(loading.form, given or stored)
    found = proposal(loading, settings.file(ask))
    ask.headings, ask.first_rows = found.columns, () if visit.blinded else found.preview
    name, spec = _which(ask, found, loading.logs[0].name), ask.spec()
    mode: Mode = "merge"
    if name in spec.table_names:
        mode = ask.one_of("What should happen to these rows?", "History can undo it.", _MODES, mode)
        with st.expander("Its columns' roles", icon=":material/tune:"):
            spec = _asked(ask, name, _stated(spec, name, found.columns, loading.logs[0].name))
    else:
        said = f"It has {counted(found.rows, 'row')}. What they suggest is filled in; please check."
        st.caption(said)
        with st.container(border=True):
            spec = _asked(ask, name, found.people if name == PARTICIPANTS else found.keys)
    if ask.incomplete():
        return
    loading.name, loading.table, loading.mode = visit.info.name, name, mode
    loading.spec = None if spec.to_toml() == stored.to_toml() else spec
    if result := loading.preview():
        loading.confirm(result)


def _which(ask: Questions, found: TableProposal, file_name: str) -> str:
    known = ask.stated.table_names
    stem = re.sub(r"[\W_]+", "_", file_name.partition(".")[0])[:50]
    stem = re.sub(r"(_?(week|export)?_?\d+)+$", "", stem, flags=re.IGNORECASE).strip("_").lower()
    options = {name: f"More of “{widgets.escape(name)}”" for name in known if name != PARTICIPANTS}
    options |= {PARTICIPANTS: "The participants' table, with a row for each person"}
    options |= {"": "A new table, such as sensor data, daily surveys or events"}
    proposed = found.name or (stem if stem in known else "")
    if name := ask.one_of("Which table is this?", "", options, proposed):
        return str(name)
    name = st.text_input("Name of the table", stem or "table", key=ask.key("name", stem)).strip()
    if fold(name) in map(fold, (*known, PARTICIPANTS)):
        raise SpecError(f'There is a table "{name}" already. Choose it above, or another name.')
    return check_table_name(name)


def _stated(spec: Spec, name: str, headings: Names, where: str) -> Participants | TableRoles:
    """A table's roles, with any that the study file leaves to be found by their names."""
    found = table_spec(spec, name, headings, where).columns
    assert isinstance(found, TableColumns)
    if name == PARTICIPANTS:
        return spec.participants.model_copy(update={"id": found.participant})
    keys = {"participant": found.participant, "time": found.time or None, "day": found.days}
    return spec.tables[name].model_copy(update=keys)


def _asked(ask: Questions, name: str, first: Participants | TableRoles) -> Spec:
    """The study file with the answers about one table."""
    answers = _people(ask, first) if isinstance(first, Participants) else _keys(ask, first)
    answers = {key: tuple(v) if isinstance(v, list) else v for key, v in answers.items()}
    spec, unchanged = ask.spec(), {key: v for key, v in first if v}
    stated = {key: value for key, value in answers.items() if value}
    if ask.unanswered or (name in spec.table_names and stated == unchanged):
        return spec
    if name == PARTICIPANTS:
        return spec.changed(PARTICIPANTS, **dict.fromkeys(answers) | stated)
    return spec.changed("tables", **{name: stated})


def _optional(ask: Questions, label: str, about: str, first: object) -> object:
    return ask.column(label, about, first or False, "None")


def _people(ask: Questions, first: Participants) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    ask.row(3)
    answers["id"] = ask.column("Participant", _ID, first.id)
    answers["enrolled"] = _optional(ask, "Date of joining", "When they enrolled.", first.enrolled)
    answers["updated"] = _optional(ask, *settings.UPDATED, first.updated)
    ask.row(2)
    others = [n for n in ask.headings if n != answers["id"]]
    about = "Known before the first decision, such as age. These can moderate an effect."
    answers["baseline"] = ask.several("Baseline", about, others, first.baseline)
    label, about = "Distal outcomes", "Measured once, at the end."
    answers["distal_outcomes"] = ask.several(label, about, others, first.distal_outcomes)
    ask.row(3)
    answers["left"] = _optional(ask, "Date of leaving", "For those who dropped out.", first.left)
    answers["reason"] = _optional(ask, "Reason for leaving", "Reports count these.", first.reason)
    ask.row(3)
    pause = tuple(
        _optional(ask, f"{end} day of a pause", "Such as for travel.", column)
        for end, column in zip(("First", "Last"), first.paused or (None, None), strict=True)
    )
    if any(pause) and not all(pause):
        ask.needed("both days of a pause, or neither", None)
    return answers | {"paused": pause if all(pause) else None}


def _keys(ask: Questions, first: TableRoles) -> dict[str, Any]:
    ask.row(3)
    answers: dict[str, Any] = {
        "participant": ask.column("Participant", _ID, first.participant),
        "time": _optional(
            ask, "Time", "For “the 30 minutes after”. It has a date too.", first.time
        ),
        "day": _optional(
            ask, "Day", "For “yesterday's answer”. A day in study, or a date.", first.day
        ),
    }
    ask.row(3)
    others = [n for n in ask.headings if n not in answers.values()]
    about = "Where one person has several rows at one time or day, such as one for each device."
    answers["key"] = ask.several("Also tells rows apart", about, others, first.key)
    about = "For adverse events, say: reports count the rows and the people by these."
    answers["count_by"] = ask.several("Count in reports by", about, others, first.count_by)
    answers["updated"] = _optional(ask, *settings.UPDATED, first.updated)
    if not (answers["time"] or answers["day"] or answers["key"]):
        ask.needed("Time or Day", None)
    about = "If more may come, a window that ends after their newest row is pending, and not empty."
    label = "What does it mean when a person's rows stop?"
    return answers | {"complete": ask.one_of(label, about, _GAPS, first.complete)}


def show(visit: Visit) -> None:
    study = visit.study
    joins = study.joins()
    with st.container():
        widgets.draw(views.joins(joins))
        if visit.can_edit and not visit.info.simulated:
            st.caption(
                "To add participants, surveys or sensor data, or next week's rows of them, upload "
                "the file above."
            )
    loaded = [each.table for each in joins.tables if each.rows is not None]
    if not (visit.can_edit and loaded):
        return
    name = visit.controls(DataState).select("table", "Export or change a table", loaded)
    stem = f"{study.name}-{name}-revision-{study.revision}"
    with st.container(border=True):
        with st.container(horizontal=True):
            widgets.download("Export as CSV", partial(visit.export, "csv", name), f"{stem}.csv")
            export = partial(visit.export, "parquet", name)
            widgets.download("Export as Parquet", export, f"{stem}.parquet")
        _amend(visit, name)


def _amend(visit: Visit, name: str) -> None:
    def save() -> str:
        if ask.unanswered:
            raise SpecError(f"Please answer: {'; '.join(ask.unanswered)}.")
        with remedies.in_the_pages_words(remedies.FOR_A_TABLE):
            return uses.save(visit, spec, f'Saved the roles in "{name}".')

    ask = Questions(
        visit.form("table", name), visit.study_file(), columns_in(visit.study.log, name)
    )
    spec = _asked(ask, name, _stated(ask.stated, name, ask.headings, f'The table "{name}"'))
    ask.form.button("Save the roles", save)
