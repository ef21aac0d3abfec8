"""Visit: all that a page is given, and so all that it can reach."""

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

import streamlit as st
from pydantic import BaseModel

from jitai_dash.api.alerts import Alerts, Destinations
from jitai_dash.api.store import Document, Store, StudyInfo
from jitai_dash.core.access import Access, AccessError
from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.snapshot import Change
from jitai_dash.core.spec import Spec
from jitai_dash.pages.address import State, encode
from jitai_dash.pages.browser import Browser, Query
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.forms import Form
from jitai_dash.study import Study
from jitai_dash.views.pseudonyms import Pseudonyms

if TYPE_CHECKING:
    from jitai_dash.monitoring.work_list import WorkList
    from jitai_dash.reports.blinded import BlindedView

CurrentAccess: TypeAlias = Callable[[], Access | None]
"""Asked at every use, since a token can be revoked while its page is open."""
LIVE_PAGES = ("data", "simulate")
"""These always show the newest revision."""


class Visit:
    def __init__(
        self,
        store: Store,
        access: CurrentAccess,
        info: StudyInfo | None,
        pages: Mapping[str, st.Page],
    ) -> None:
        self._store = store
        self._current_access = access
        self._info = info
        self._pages = pages
        self._browser = Browser.current()
        self.revision: int | None = None
        """The revision that the address holds the study at. None follows new data."""
        self._study: Study | None = None

    @property
    def access(self) -> Access:
        access = self._current_access()
        if access is None:
            raise AccessError("Your token has been revoked. Ask for a new one.")
        return access

    @property
    def can_edit(self) -> bool:
        return self.access.can_edit

    @property
    def name(self) -> str | None:
        """The open study's name. None in an empty store."""
        return self._info.name if self._info else None

    @property
    def info(self) -> StudyInfo:
        if self._info is None:
            raise JitaiError("There is no study yet. Upload a log on the Data page.")
        if not self.access.can_open(self._info.name, demo=self._info.demo):
            raise AccessError("You have no access to this study. Ask for a token that has.")
        return self._info

    @property
    def blinded(self) -> bool:
        return self._info is not None and (self.access.blinded or self._info.blinded)

    @property
    def store(self) -> Store:
        """For editors, to write with. Studies are read through `study`, which keeps the blind."""
        if not self.can_edit:
            raise AccessError("Only an editor can change a study. Ask for an editor's token.")
        self._browser.edited = True
        return self._store

    @property
    def study(self) -> Study:
        return self._unless_blinded(self._open_study())

    def study_at(self, revision: int | None) -> Study:
        """The open study at another revision. None is the one on the page."""
        study = self.study
        return self._unless_blinded(self._store.study(study.name, revision or study.revision))

    def documents(self, kind: str) -> list[Document]:
        """Saved runs or issued reports."""
        return self._store.documents(self.study.name, kind)

    def destinations(self) -> Destinations:
        """Where the study's alerts go. No address is among them."""
        return Alerts(self._store, self.info.name).destinations()

    def study_file(self) -> Spec:
        """As it was stated. It holds no result, so blinding does not hide it from an editor."""
        return self._store.spec(self._unblinded_or_editor())

    def changes(self) -> tuple[Change, ...]:
        self._unblinded_or_editor()
        return self._open_study().snapshot.changes

    def export(self, kind: Literal["csv", "parquet"], table: str = LOG) -> bytes:
        """Every row, for an editor. It may be called long after the page was drawn."""
        study, store = self.study, self._store
        if not self.can_edit or store.info(study.name).blinded:
            raise AccessError("Only an editor can export a log, and not while it is blinded.")
        return store.export_bytes(study.name, kind, study.revision, table=table)

    def work_list(self) -> "WorkList":
        """It names people but holds no result, so blinding does not hide it from an editor."""
        self._unblinded_or_editor()
        return self._open_study().work_list()

    def blinded_view(self) -> "BlindedView":
        from jitai_dash.reports.blinded import blinded_view

        study = self._open_study()
        issued = self._store.documents(study.name, "report")
        return blinded_view(study, ids=self.can_edit, issued=issued)

    def controls(self, model: type[State], base: BaseModel | None = None) -> Controls[State]:
        """The state that the address gives this model, and the controls that change it.

        What the reader has not chosen is as in `base`, such as a section of the study file.
        """
        return Controls(model, self._browser, self._people, base)

    def form(self, *target: Hashable) -> Form:
        """The form that acts on this target, such as ("exclude", participant)."""
        return Form.about(self._browser, target)

    def key(self, name: str) -> str:
        """A key for a widget that is neither a control nor in a form. No other study shares it."""
        return f"{name} {self._browser.study}"

    def link(self, page: str, label: str, icon: str | None = None, **state: object) -> None:
        """A link to a page of this study, in the given state."""
        if page in self._pages:
            query = self.address(page, **state)
            st.page_link(self._pages[page], label=label, icon=icon, query_params=query)

    def open(self, page: str, study: str | None = None, **state: object) -> None:
        """Opens a page, perhaps of another study, in the next run. A form's action may call it.

        An empty name opens the first study. Elsewhere, follow it with `st.rerun()`.
        """
        query = self.address(page, **state)
        if study is not None:
            query = ({"study": [study]} if study else {}) | encode(state, self._people)
        self._browser.move(page, query)

    def address(self, page: str, **state: object) -> Query:
        """The query that opens a page of this study, at this revision, in the given state."""
        held = {"revision": self.revision} if self.revision and page not in LIVE_PAGES else {}
        at = held or {"seen": self._browser.revision}
        study = {"study": self.name, **at} if self.name else {}
        given = {name: value for name, value in state.items() if value is not None}
        return encode(study | given, self._people)

    def redraw(self) -> None:
        """Has the page drawn again within a second. Any thread may call it."""
        self._browser.outdated = True

    def _people(self) -> Pseudonyms:
        return Pseudonyms(self._open_study())

    def _open_study(self) -> Study:
        info = self.info
        if self._study is None:
            study = self._store.snapshots.study(info, self.revision)
            # By today's clock, an earlier revision would seem to have fallen silent.
            past = study.snapshot.running and study.revision < info.revision
            self._study = study.judged_at(study.snapshot.changes[-1].made) if past else study
        if self._study.snapshot.id != info.id:
            raise JitaiError("This study has just changed. Reload the page.")
        return self._study

    def _unblinded_or_editor(self) -> str:
        return self.info.name if self.can_edit else self.study.name

    def _unless_blinded(self, study: Study) -> Study:
        if self.blinded or study.snapshot.blinded:
            raise AccessError("This study is blinded. An editor can unblind it on the Data page.")
        return study
