"""Loading uploaded files: see what would happen, and confirm."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from jitai_dash.api.store import LoadResult, Mode, Upload
from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import InputError, JitaiError, SpecError
from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted
from jitai_dash.pages import widgets
from jitai_dash.pages.data.remedies import reworded
from jitai_dash.pages.data.uses import still_to_derive
from jitai_dash.pages.forms import Form
from jitai_dash.pages.session import Visit
from jitai_dash.views.blocks import Metric

T = TypeVar("T")

_CHECKED_AT_ONCE = 10_000_000
"""Bytes. A larger upload is not read again after every answer."""
_WHO = {
    "later": "Not sure: leave the rows out for now",
    "same": "The person who withdrew: keep this id out for good",
    "other": "Someone else: load the rows",
}


@dataclass
class Loading:
    """Some uploaded files, and where the form's answers so far would put them."""

    visit: Visit
    form: Form
    logs: list[Upload]
    files: Hashable
    """Differs for each choice of files."""
    name: str = ""
    spec: Spec | None = None
    mode: Mode | None = None
    """None for the first load of a new study."""
    table: str = LOG
    remedies: dict[str, str] = field(default_factory=dict)

    @property
    def stored(self) -> Log:
        """The open study's log, for its roles and ids, which an editor may know while blinded."""
        return self.visit.store.snapshots.study(self.visit.info).snapshot.log

    def kept(self, what: str, settings: object, compute: Callable[[], T]) -> T:
        """Every answer reruns the page, and reading the files again each time would be slow."""
        if not self._has(what, settings):
            with st.spinner("Reading…"):
                try:
                    self._kept[what] = (self.files, settings), compute()
                except (InputError, SpecError) as refusal:  # it must outlast a redraw too
                    self._kept[what] = (self.files, settings), refusal
        value: T = self._kept[what][1]
        if isinstance(value, JitaiError):
            raise value.with_traceback(None)
        return value

    @property
    def is_new(self) -> bool:
        """Whether nothing has been read since the uploader was last empty."""
        return not self._kept

    def forget(self) -> None:
        self._kept.clear()

    @property
    def _kept(self) -> dict[str, tuple[object, Any]]:
        return self.form.hold("kept", dict[str, tuple[object, Any]]())

    def _has(self, what: str, settings: object) -> bool:
        return what in self._kept and self._kept[what][0] == (self.files, settings)

    def preview(self) -> LoadResult | None:
        """What a load would do. None until a large file's check has been asked for."""
        settings = (self.name, self.spec or self.visit.study_file(), self.mode, self.table)
        large = sum(len(log.data) for log in self.logs) > _CHECKED_AT_ONCE
        if large and not self._has("preview", settings) and not st.button("Check the file"):
            return None
        return self.kept("preview", settings, lambda: self._load(dry_run=True))

    def confirm(self, result: LoadResult) -> None:
        """Shows a preview, asks about the rows that it holds back, and offers to load."""

        def load() -> str:
            for each in filter(lambda each: who[each] == "same", who):
                self.visit.store.withdraw(self.name, each, by=self.visit.access.holder)
            summary = self._load([each for each in who if who[each] == "other"]).summary
            if self.mode is None:
                self.visit.open("data", self.name)
            elif self.table != LOG:
                self.visit.open("data", tab=None if self.visit.blinded else "tables")
            return summary

        self._show(result)
        who = {
            each: st.radio(
                widgets.escape(f'Who is "{each}", with {counted(rows, "row")}?'),
                _WHO,
                format_func=_WHO.__getitem__,
                key=self.form.key(f"who {each}"),
            )
            for each, rows in result.held_back_ids.items()
        }
        with st.spinner("Loading…"), st.container(horizontal=True):
            self.form.button("Confirm and load", load, type="primary", icon=":material/check:")
            if self.spec and self.table == LOG:
                widgets.download(
                    "Download the study file", self.spec.to_toml, f"{self.name}.toml", key="new"
                )

    def load_parameters(self) -> str:
        visit = self.visit
        updates = visit.store.load_parameters(visit.info.name, self.logs, by=visit.access.holder)
        return f"Stored {counted(updates, 'new or changed update')}."

    def _load(self, admit: Sequence[str] = (), dry_run: bool = False) -> LoadResult:
        store, by = self.visit.store, self.visit.access.holder
        if self.mode is None and any(info.name == self.name for info in store.studies()):
            raise JitaiError(f'There is a study "{self.name}" already. Choose another short name.')
        files, mode = (self.name, self.logs, self.spec), self.mode or "merge"
        return store.load(*files, table=self.table, mode=mode, dry_run=dry_run, admit=admit, by=by)

    def _show(self, result: LoadResult) -> None:
        counts = {"Rows read": result.rows_read, "Participants": result.participants}
        if self.mode:
            counts |= {"New": result.added, "Updated": result.updated}
            counts |= {"Unchanged": result.unchanged}
        widgets.metrics(Metric(label, f"{count:,}") for label, count in counts.items())
        for notice in result.notices:
            st.warning(widgets.escape(reworded(notice, self.remedies)), icon=":material/warning:")
        names = {"what became of them": "What would become of them", "rows": "Rows"}
        rows = [{names[name]: cell for name, cell in row.items()} for row in result.rows()]
        if self.table == LOG and rows and not (result.log and still_to_derive(result.log.spec)):
            widgets.table(rows, "preview", reworded(result.probability, self.remedies))
        if not (self.mode and self.visit.blinded):
            with st.expander("The first rows, as they were read"):
                st.dataframe(result.preview, hide_index=True, placeholder="")
