"""What is done to a study as a whole: blinding, finishing, export, withdrawal and deletion."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import streamlit as st

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.text import as_logged, counted
from jitai_dash.pages import widgets
from jitai_dash.pages.session import Visit


def show(visit: Visit) -> None:
    for part in (_blinding, _finishing, _export, _withdrawal, _deletion):
        with st.container():
            part(visit)


@contextmanager
def _section(title: str, explanation: str) -> Iterator[None]:
    words, controls = st.container(border=True).columns([3, 2], gap="large")
    words.markdown(f"**{title}**\n\n{explanation}")
    with controls, st.spinner("Working…"):
        yield


def _blinding(visit: Visit) -> None:
    def switch() -> str:
        visit.store.set_blinded(info.name, not info.blinded, visit.access.holder)
        return "The study is unblinded." if info.blinded else "The study is blinded."

    info = visit.info
    form = visit.form("blind", info.blinded)
    with _section(
        "This study is blinded" if info.blinded else "Blind the study",
        "While it is blinded everyone, editors too, sees only enrolment, completeness and health. "
        "Data can still be loaded. Unblinding is recorded in the history.",
    ):
        if info.blinded:
            sure = st.checkbox("Show the results to everyone with access", key=form.key("sure"))
            form.button("Unblind", switch, icon=":material/visibility:", disabled=not sure)
        else:
            form.button("Blind", switch, icon=":material/visibility_off:")


def _finishing(visit: Visit) -> None:
    def switch() -> str:
        visit.store.set_finished(info.name, not info.finished, by=visit.access.holder)
        return "The trial is reopened." if info.finished else "The trial is finished."

    info = visit.info
    title = "This trial is finished" if info.finished else "Has the trial ended?"
    with _section(title, "A finished trial raises no alarm about stale data."):
        label = "Reopen" if info.finished else "Mark finished"
        visit.form("finish", info.finished).button(label, switch, icon=":material/flag:")


def _export(visit: Visit) -> None:
    if visit.blinded:
        return
    stem = f"{visit.info.name}-revision-{visit.study.revision}"
    about = "Every row, with participants' ids, in a file that loads back."
    with _section("Export the log", about), st.container(horizontal=True):
        widgets.download("CSV", partial(visit.export, "csv"), f"{stem}.csv", key="csv")
        widgets.download("Parquet", partial(visit.export, "parquet"), f"{stem}.parquet", key="pq")


def _withdrawal(visit: Visit) -> None:
    def withdraw() -> str:
        store, name = visit.store, visit.info.name
        ids = store.snapshots.study(visit.info).snapshot.log.participants
        if not sure:
            raise JitaiError("Nothing was erased. Tick “I understand that this cannot be undone”.")
        if not absent and {typed, as_logged(typed)}.isdisjoint(ids):
            raise JitaiError(
                f'The log has no rows of "{typed}". Check the id, or tick “They have no rows yet”.'
            )
        result = store.withdraw(name, typed, by=visit.access.holder)
        lost = f"These reports can no longer be reproduced: {'; '.join(result.reports)}."
        erased = (
            f"Erased {counted(result.rows_removed, 'row')} and "
            f"{counted(len(result.removed_runs), 'saved run')}. Backups and exports that you made "
            "yourself still hold them."
        )
        said = [erased] * bool(result.rows_removed) + [lost] * bool(result.reports)
        return " ".join([*said, *result.notices])

    form = visit.form("withdraw")
    about = (
        "Erases their rows, history and notes for good, and keeps them out of later uploads. "
        "To leave someone out of the analyses only, exclude them instead."
    )
    with _section("Withdraw a participant", about), form.fields(enter_to_submit=False):
        typed = st.text_input("Their id", key=form.key("id")).strip()
        absent = st.checkbox("They have no rows yet", key=form.key("absent"))
        sure = st.checkbox("I understand that this cannot be undone", key=form.key("sure"))
        form.submit("Withdraw", withdraw, icon=":material/person_remove:")


def _deletion(visit: Visit) -> None:
    def delete() -> str:
        if as_logged(typed) != as_logged(name):
            raise JitaiError(f'Nothing was deleted. The study\'s name is "{name}".')
        visit.store.delete(name)
        visit.open("data", "")
        return f'"{name}" is deleted.'

    name, form = visit.info.name, visit.form("delete")
    about = "Erases it for good, with its history and saved runs."
    with _section("Delete the study", about), form.fields(enter_to_submit=False):
        typed = st.text_input("Type the study's name to confirm", key=form.key("name"))
        form.submit("Delete", delete, icon=":material/delete:")
