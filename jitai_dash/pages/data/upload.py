"""Uploading: choose files, and say what they are and how to read them."""

import re
from contextlib import suppress
from dataclasses import asdict

import streamlit as st

from jitai_dash.api.store import Mode, Upload
from jitai_dash.core.errors import InputError, JitaiError, MissingColumn, SpecError
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted, fold
from jitai_dash.ingest.proposal import headings, propose
from jitai_dash.ingest.roles import inputs, key_columns, outcome_columns, position_columns
from jitai_dash.ingest.table_proposal import tables_with
from jitai_dash.pages import widgets
from jitai_dash.pages.data import plan, remedies, roles, settings, tables
from jitai_dash.pages.data.loading import Loading
from jitai_dash.pages.data.questions import Questions
from jitai_dash.pages.data.state import DataState
from jitai_dash.pages.session import Visit

_PURPOSES = {
    "add": "Add to the log",
    "table": "Add another table",
    "new": "Start a new study",
    "parameters": "Add the policy's parameters",
}
_PROMPTS = {
    "table": "Upload a table of participants, daily surveys, sensor data or events",
    "parameters": "Upload a table with a row for each update of the policy",
}
_GUESSES = {
    "table": "This file is not the log, and has this study's participants, so it is another table.",
    "new": "This file lacks the open study's key columns, so it starts a new study.",
}
_KEYED: dict[Mode, str] = {
    "merge": "Add what is new: a cumulative export, or outcomes that came later",
    "correct": "Correct rows: these overrule the stored ones for the same decisions",
    "replace": "Replace the log: these files become all of it, and every other row leaves",
}
_KEYLESS: dict[Mode, str] = {
    "replace": "Replace the log: these files hold the earlier rows too",
    "append": "Append every row: these files hold only new rows",
}


def show(visit: Visit) -> bool:
    """Draws the upload form, and says whether its questions take up the page."""
    page, form, above = visit.controls(DataState), visit.form("upload"), st.container()
    own = bool(visit.name) and not visit.info.simulated
    chosen = st.file_uploader(
        _PROMPTS.get(page.state.purpose or "")
        or "Upload your trial's log, with a row for each decision point"
        + ", or any other table" * (own and not page.state.purpose),
        accept_multiple_files=True,
        key=form.key("files"),
        help="CSV, Excel, SPSS, Stata, SAS, R, Parquet or JSON Lines, zipped or not; one file or "
        "several. If you have a study file (.toml), add it too, and no questions are asked.",
    )
    uploads = [Upload(file.name, file.getvalue()) for file in chosen]
    logs = [each for each in uploads if not each.name.lower().endswith(".toml")]
    study_files = [each for each in uploads if each.name.lower().endswith(".toml")]
    loading, purpose = Loading(visit, form, logs, tuple(file.file_id for file in chosen)), "new"
    if logs and loading.is_new:
        form.browser.confirm("")  # That of the last load would seem to be about these files.
    if own:
        guess = _likely_purpose(loading) if logs else "add"
        with above:
            more = {"default": guess, "label_visibility": "collapsed"}
            purpose = page.select("purpose", "Purpose", _PURPOSES, look="segments", **more)
        if guess in _GUESSES and not page.state.purpose:
            st.info(_GUESSES[guess])
    if not logs:
        loading.forget()
        said = "Nothing is stored until you confirm, and nothing leaves the dashboard's machine."
        st.caption("That is the study file. Now add the log that it describes." if chosen else said)
        return False
    try:
        given = _study_file(study_files)
        _warn_of_several_tables(loading, given)
        if purpose == "parameters":
            st.markdown("The Policy page draws these as the deployed policy, beside its own refit.")
            form.button("Confirm and load", loading.load_parameters, type="primary")
        elif purpose == "add":
            _add_to_study(loading, given)
        elif purpose == "table":
            tables.upload(loading, given)
        else:
            _start_study(loading, given)
    except JitaiError as error:
        _explain(error, loading)
        if purpose == "add" and isinstance(error, MissingColumn):
            _offer_new_study(visit)
    return purpose in ("new", "table")


def _study_file(uploads: list[Upload]) -> Spec | None:
    if len(uploads) > 1:
        raise SpecError("A study has one study file. Remove all but one of the .toml files.")
    try:
        return Spec.from_toml(uploads[0].data.decode("utf-8-sig")) if uploads else None
    except UnicodeDecodeError:
        raise SpecError("The study file is not UTF-8. Save it as UTF-8.") from None


def _each_files_headings(loading: Loading, spec: Spec) -> list[tuple[str, ...]]:
    return loading.kept("headings", spec.file, lambda: headings(loading.logs, spec))


def _headings(loading: Loading, spec: Spec) -> tuple[str, ...]:
    return tuple(dict.fromkeys(n for each in _each_files_headings(loading, spec) for n in each))


def _likely_purpose(loading: Loading) -> str:
    with suppress(JitaiError):  # the preview will say what is wrong
        spec = loading.stored.spec
        names = _headings(loading, spec)
        given, needed = set(map(fold, names)), key_columns(spec.columns)
        needed += () if position_columns(spec.columns) else (spec.columns.action or "",)
        if tables_with(names, loading.stored):
            return "table"
        # Sensor data can have the very names that key a log by time, and nothing else of it.
        logged = (*loading.stored.columns, *inputs(spec, outcome_columns(spec.columns), names))
        alien = not spec.columns.decision and given & {*map(fold, logged)} <= {*map(fold, needed)}
        if alien or not set(map(fold, needed)) <= given:
            return "table" if tables.proposal(loading, spec.file).belongs else "new"
    return "add"


def _warn_of_several_tables(loading: Loading, given: Spec | None) -> None:
    """All the files of one upload go to one table, which a log and its step counts must not."""
    if len(loading.logs) == 1:
        return
    with suppress(JitaiError):
        spec = given or (loading.visit.study_file() if loading.visit.name else Spec())
        sets = [set(map(fold, each)) for each in _each_files_headings(loading, spec)]
        if len(set.intersection(*sets)) < 2:
            st.warning(
                "These files have different columns, and one upload fills one table. Keep only "
                "the log for now, and then upload each other table by itself.",
                icon=":material/warning:",
            )


def _offer_new_study(visit: Visit) -> None:
    if st.button("Start a new study with this file", icon=":material/add:"):
        visit.controls(DataState).set(purpose="new")


def _start_study(loading: Loading, spec: Spec | None) -> None:
    form, logs = loading.form, loading.logs
    if spec is None:
        loading.remedies, ask = remedies.FOR_A_NEW_STUDY, Questions(form, Spec())
        file = settings.file(ask)
        proposal = loading.kept("proposal", file, lambda: propose(logs, file))
        ask.headings, ask.first_rows = proposal.columns, proposal.preview
        with st.expander(f"The first of your {counted(proposal.rows, 'row')}"):
            st.dataframe(proposal.preview, hide_index=True, placeholder="")
        roles.show(ask, proposal)
        plan.show(ask, proposal)
        if ask.incomplete():
            return
        spec = ask.spec()
        st.subheader("3. Check and confirm", anchor=False)
    left, right = st.columns(2)
    short = re.sub(r"[\W_]+", "-", logs[0].name.partition(".")[0]).strip("-").lower() or "study"
    about = "Names the study in the picker, in links and on the command line."
    name = left.text_input("Short name", short, key=form.key(f"name {short}"), help=about).strip()
    key = form.key(f"title {spec.title}")
    title = right.text_input("Title", spec.title, key=key, help="Heads the reports.").strip()
    spec = spec.model_copy(update={"title": title}) if title != spec.title else spec
    loading.name, loading.spec = name, spec
    if result := loading.preview():
        if result.log is not None and not position_columns(result.log.spec.columns):
            st.warning(
                "Nothing tells these rows apart, so a later file cannot be matched with them: it "
                "must replace the log, or hold only new rows. The feed cannot be used. To avoid "
                "that, choose a “Decision” or a “Time” that differs on each of a person's rows.",
                icon=":material/key_off:",
            )
        loading.confirm(result)


def _add_to_study(loading: Loading, spec: Spec | None) -> None:
    visit, stored = loading.visit, loading.stored
    ask = Questions(loading.form, visit.study_file())
    keyed = bool(position_columns(stored.spec.columns)) or spec is not None
    if not keyed:
        st.info("This study's rows have no key, so new rows cannot be told from those it has.")
    modes = _KEYLESS | _KEYED if spec else _KEYED if keyed else _KEYLESS
    label, about = "What should happen to these rows?", "History can undo any of these."
    mode = ask.one_of(label, about, modes, "merge" if keyed else None)
    if spec is None:
        loading.remedies = remedies.FOR_ANY_STUDY
        settings.file(ask)
        ask.headings = _headings(loading, ask.spec())
        with st.expander("Study settings", icon=":material/tune:"):
            settings.amend(ask, stored.spec.columns)
        spec = None if ask.spec().to_toml() == ask.stated.to_toml() else ask.spec()
    if spec:
        st.info("This load will also change the study file.")
    loading.name, loading.spec, loading.mode = visit.info.name, spec, mode
    if mode and (result := loading.preview()):
        known, ids = set(stored.participants), result.log.participants if result.log else ()
        if known and len(ids) > 1 and known.isdisjoint(ids):
            st.warning("None of these participants is in the study yet. Is this another trial?")
            _offer_new_study(visit)
        loading.confirm(result)


def _explain(error: JitaiError, loading: Loading) -> None:
    said = remedies.reworded(error.args[0], loading.remedies)
    st.error(widgets.escape(said), icon=":material/error:")
    if isinstance(error, InputError) and error.problems:
        rows = [asdict(problem) for problem in error.problems]
        names = {name: name.capitalize() for name in rows[0]}
        widgets.table(rows, "errors", "Nothing was stored.", column_config=names)
