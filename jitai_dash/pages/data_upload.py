"""Uploading: choose files, say how to read them, see what would happen, and confirm."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict
from typing import TypeVar
from uuid import uuid4

import streamlit as st

from jitai_dash.api.store import LoadResult, Mode, Upload
from jitai_dash.core.errors import InputError, JitaiError, SpecError
from jitai_dash.core.spec import File, Spec
from jitai_dash.core.text import counted
from jitai_dash.ingest.proposal import propose
from jitai_dash.pages import data_file, data_plan, data_roles, widgets
from jitai_dash.pages.data_form import Form
from jitai_dash.pages.data_records import done
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape

T = TypeVar("T")

MORE, NEW, PARAMETERS = "Add to this study", "Start a new study", "Add the policy's parameters"
_MODES: dict[Mode, tuple[str, str]] = {
    "merge": ("Add what is new", "For a cumulative export, or outcomes that came later."),
    "correct": ("Correct rows", "These rows overrule the stored ones for the same decisions."),
    "replace": ("Replace the log", "These files become the whole log."),
    "append": ("Append every row", "For a log with neither decision numbers nor times."),
}
_CHECKED_AT_ONCE = 10_000_000
"""Bytes. A larger upload is not read again after every answer."""
_ROUND = "data round"
_KEPT = "data kept"


def show(visit: Visit) -> None:
    purpose = NEW
    if visit.name and not visit.info.simulated:
        purposes = [MORE, NEW, PARAMETERS]
        purpose = st.radio(
            "Purpose", purposes, key="data purpose", horizontal=True, label_visibility="collapsed"
        )
    chosen = st.file_uploader(
        "Upload a table with a row for each update of the policy"
        if purpose == PARAMETERS
        else "Upload your trial's log, with a row for each decision point",
        accept_multiple_files=True,
        key=f"data files {st.session_state.setdefault(_ROUND, uuid4().hex)}",
        help="CSV, TSV, Excel, Parquet or JSON Lines, gzipped or not; one file or several. "
        "If you have a study file (.toml), add it too, and you will be asked no questions.",
    )
    if not chosen:
        st.session_state.pop(_KEPT, None)
        st.caption(
            "Nothing is stored until you confirm, and nothing leaves the dashboard's machine."
        )
        return
    uploads = [Upload(file.name, file.getvalue()) for file in chosen]
    logs = [each for each in uploads if not each.name.lower().endswith(".toml")]
    spec = _study_file([each for each in uploads if each not in logs])
    if not logs:
        st.info("That is the study file. Now add the log that it describes.")
        return
    identity = " ".join(file.file_id for file in chosen)
    try:
        if purpose == PARAMETERS:
            _add_parameters(visit, logs)
        elif purpose == MORE:
            _add_to_study(visit, logs, spec, identity)
        else:
            _start_study(visit, logs, spec, identity)
    except JitaiError as error:
        _explain(error)


def _study_file(uploads: Sequence[Upload]) -> Spec | None:
    if len(uploads) > 1:
        raise SpecError("A study has one study file. Remove all but one of the .toml files.")
    try:
        return Spec.from_toml(uploads[0].data.decode("utf-8-sig")) if uploads else None
    except UnicodeDecodeError:
        raise SpecError("The study file is not UTF-8. Save it as UTF-8.") from None


def _start_study(visit: Visit, logs: list[Upload], spec: Spec | None, identity: str) -> None:
    if spec is None:
        spec = _ask_about(logs, identity)
        if spec is None:
            return
        st.subheader("3. Check and confirm", anchor=False)
    left, right = st.columns(2)
    name = left.text_input(
        "Short name",
        re.sub(r"[\W_]+", "-", logs[0].name.partition(".")[0]).strip("-").lower() or "study",
        help="Names the study in the picker, in links and on the command line.",
    ).strip()
    title = right.text_input("Title", spec.title, help="Heads the reports.").strip()
    if any(info.name == name for info in visit.store.studies()):
        raise JitaiError(f'There is a study "{name}" already. Choose another short name.')
    spec = spec.model_copy(update={"title": title}) if title != spec.title else spec
    _confirm(visit, name, logs, spec, "merge", identity)


def _ask_about(logs: list[Upload], identity: str) -> Spec | None:
    """None until every question that has no safe default is answered."""
    file = data_file.ask(File())
    form = Form(_kept("proposal", (identity, file), lambda: propose(logs, file)))
    with st.expander(f"The first of your {counted(form.proposal.rows, 'row')}", type="compact"):
        st.dataframe(form.proposal.preview, hide_index=True, placeholder="")
    data_roles.ask(form)
    data_plan.ask(form)
    if form.unanswered:
        st.info(escape(f"To go on, please answer: {'; '.join(form.unanswered)}."))
        return None
    return form.spec(file)


def _add_to_study(visit: Visit, logs: list[Upload], spec: Spec | None, identity: str) -> None:
    mode = st.radio(
        "What should happen to these rows?",
        list(_MODES),
        format_func=lambda mode: _MODES[mode][0],
        captions=[caption for _, caption in _MODES.values()],
        key="data mode",
    )
    if spec is None:
        stored = visit.study_file()
        file = data_file.ask(stored.file)
        spec = None if file == stored.file else stored.model_copy(update={"file": file})
    else:
        st.info("The uploaded study file will replace this study's.")
    _confirm(visit, visit.info.name, logs, spec, mode, identity)


def _add_parameters(visit: Visit, logs: list[Upload]) -> None:
    st.markdown("The Policy page draws these as the deployed policy, beside its own refit.")
    if st.button("Confirm and load", type="primary"):
        updates = visit.store.load_parameters(visit.info.name, logs)
        _finish(visit, f"Stored {counted(updates, 'new or changed update')}.", visit.info.name)


def _confirm(
    visit: Visit, name: str, logs: list[Upload], spec: Spec | None, mode: Mode, identity: str
) -> None:
    def load(dry_run: bool) -> LoadResult:
        return visit.store.load(name, logs, spec, mode=mode, dry_run=dry_run)

    later = name == visit.name
    # Rows from the feed change a preview only slightly, but a replacement would remove them.
    revision = visit.info.revision if later and mode == "replace" else None
    settings = (identity, name, spec and spec.to_toml(), mode, revision)
    large = sum(len(log.data) for log in logs) > _CHECKED_AT_ONCE
    if large and not _is_kept("preview", settings) and not st.button("Check the file"):
        return
    result = _kept("preview", settings, lambda: load(dry_run=True))
    _preview(result, later=later, values=not (later and visit.blinded))
    with st.container(horizontal=True):
        pressed = st.button("Confirm and load", type="primary", icon=":material/check:")
        if spec:
            widgets.download(
                "Download the study file", spec.to_toml, f"{name}.toml", key="proposed"
            )
    if pressed:
        with st.spinner("Loading…"):
            result = load(dry_run=False)
        _finish(visit, result.summary, name)


def _finish(visit: Visit, message: str, name: str) -> None:
    del st.session_state[_ROUND]  # empties the uploader
    done(visit, message, name)


def _preview(result: LoadResult, *, later: bool, values: bool) -> None:
    counts = {
        "Rows read": result.rows_read,
        "Participants": result.participants,
    }
    if later:
        counts |= {"New": result.added, "Updated": result.updated, "Unchanged": result.unchanged}
    for column, (label, count) in zip(st.columns(5), counts.items(), strict=False):
        column.metric(label, f"{count:,}")
    for warning in result.notices:
        st.warning(escape(warning), icon=":material/warning:")
    widgets.table(
        result.rows(),
        "account",
        result.probability,
        column_config={
            "what became of them": "What would become of them",
            "rows": st.column_config.NumberColumn("Rows", format="localized"),
        },
    )
    if values:
        with st.expander("The first rows, as they were read"):
            st.dataframe(result.preview, hide_index=True, placeholder="")


def _explain(error: JitaiError) -> None:
    widgets.refusal(error)
    if "[file]" in str(error):
        st.info("**File settings**, above, sets this unless you have uploaded a study file.")
    if isinstance(error, InputError) and error.problems:
        rows = [asdict(problem) for problem in error.problems]
        headings = {name: name.capitalize() for name in rows[0]}
        widgets.table(rows, "errors", "Nothing was stored.", column_config=headings)


def _is_kept(what: str, settings: Hashable) -> bool:
    return bool(st.session_state.get(_KEPT, {}).get(what, [None])[0] == settings)


def _kept(what: str, settings: Hashable, compute: Callable[[], T]) -> T:
    """Every answer reruns the page, and reading the files again each time would be slow."""
    kept = st.session_state.setdefault(_KEPT, {})
    if not _is_kept(what, settings):
        with st.spinner("Reading…"):
            kept[what] = settings, compute()
    value: T = kept[what][1]
    return value
