"""What the server remembers of one browser tab, and how that follows the tab's address.

Streamlit takes the address from each request, even from one that was sent before the browser heard
of our last change to it. So the address is held here, and such a request is set right.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeAlias

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

Query: TypeAlias = dict[str, list[str]]

_KEY = "browser"
_NEWS_SECONDS = 20


@dataclass
class Control:
    """A widget that stands for a part of the address."""

    key: str
    shape: Hashable
    """What the widget cannot change without being drawn anew."""
    first: Any
    value: Any
    write: Callable[[Query, Any], Query]
    labels: dict[Any, str] = field(default_factory=dict)


@dataclass
class Browser:
    page: str = ""
    query: Query = field(default_factory=dict)
    study: str | None = None
    """The id of the study that everything in the session state is about."""
    revision: int = 0
    """The one on the screen."""
    edited: bool = True
    """Whether this visitor may have written since the studies were last listed."""
    acted: bool = False
    """Whether a form has just done its work."""
    outdated: bool = False
    made_at: int | None = None
    """The earlier revision at which the address was made, if it came from elsewhere."""
    controls: dict[str, Control] = field(default_factory=dict)
    forms: dict[Hashable, Any] = field(default_factory=dict)
    drawn: set[Hashable] = field(default_factory=set)
    """The controls and forms that this run has drawn."""
    accepted: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    """For each part of the address, the last value that its control could show, and when."""
    _serials: Iterator[int] = field(default_factory=count)
    _replaced: list[tuple[str, Query]] = field(default_factory=list)
    _news: tuple[str, float] = ("", 0.0)

    @classmethod
    def current(cls) -> "Browser":
        browser: Browser = st.session_state.setdefault(_KEY, cls())
        return browser

    def arrive(self, page: str) -> None:
        """Takes in a request: a new address, or what the reader did with the controls."""
        context, asked = get_script_run_ctx(), (page, _requested())
        late = asked in self._replaced and not (context and context.is_history_navigation)
        self.drawn, self.outdated = set(), False
        if asked != (self.page, self.query) and not late:
            made = "".join(asked[1].get("seen", []))
            self.made_at = int(made) if not self.page and made.isdecimal() else None
            self.page, self.query = asked
            self._replaced, self.controls, self.accepted = [], {}, {}
            self._news = ("", 0.0)
        for control in list(self.controls.values()):
            value = st.session_state.get(control.key, control.value)
            if value != control.value:
                self.move(self.page, control.write(self.query, value))
                control.value, self.made_at = value, None
        if page == self.page:
            self.show_address()

    def move(self, page: str, query: Query) -> None:
        """Changes the address. `show_address`, or the next run, tells the browser."""
        same = "study" in query and query["study"] == self.query.get("study")
        if "seen" in query or (same and "revision" not in query | self.query):
            query = query | {"seen": [str(self.revision)]}
        # On the way to another page, the browser changes its query first.
        self._replaced += [(self.page, self.query), (self.page, query)]
        self.page, self.query = page, query

    def show_address(self) -> None:
        if _requested() != self.query:
            st.query_params.from_dict(self.query)

    def listener(self) -> Callable[[], None]:
        """A function for this page's poll, which notes when the browser has caught up."""
        drawn_on = _page_hash()

        def heard() -> None:
            if (_page_hash(), _requested()) == (drawn_on, self.query):
                self._replaced = []

        return heard

    def open(self, study: str) -> None:
        """Forgets everything about any other study, or about this one before a withdrawal."""
        if self.study not in (None, study):
            for key in set(st.session_state) - {_KEY}:
                del st.session_state[key]
            self.controls, self.forms = {}, {}
        self.study = study

    def finish(self) -> None:
        """Forgets the controls and forms that a whole run did not draw."""
        self.controls = {name: kept for name, kept in self.controls.items() if name in self.drawn}
        self.forms = {name: kept for name, kept in self.forms.items() if name in self.drawn}

    def control(
        self, name: str, value: Any, write: Callable[[Query, Any], Query], shape: Hashable = None
    ) -> Control:
        """The widget that shows `value`: the one on the screen if it does, or else a new one."""
        control = self.controls.get(name)
        shown = control and control.key in st.session_state and (control.value, control.shape)
        if control is None or shown != (value, shape):
            control = self.controls[name] = Control(self.new_key(name), shape, value, value, write)
        control.write = write
        self.drawn.add(name)
        return control

    def new_key(self, name: str) -> str:
        """A widget key that was never used, so that no value from the browser can reach it."""
        return f"{name} {next(self._serials)}"

    def confirm(self, message: str) -> None:
        self._news = (message, time.monotonic() + _NEWS_SECONDS)

    @property
    def confirmation(self) -> str:
        """What was just done. It outlasts the redraws that new rows cause."""
        message, until = self._news
        return message if time.monotonic() < until else ""


def _requested() -> Query:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _page_hash() -> str:
    context = get_script_run_ctx()
    return context.page_script_hash if context else ""
