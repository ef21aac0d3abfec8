"""Forms: what is typed stays put, and a button acts once, on what its form named."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

import streamlit as st

from jitai_dash.core.errors import JitaiError
from jitai_dash.pages import widgets
from jitai_dash.pages.browser import Browser

T = TypeVar("T")


@dataclass
class Form:
    """One filling-in of a form. It ends when its action succeeds, or its target leaves the page."""

    browser: Browser
    name: str
    _held: dict[str, Any] = field(default_factory=dict)
    _refusal: JitaiError | None = None
    _done: bool = False
    _acting: Lock = field(default_factory=Lock)

    @classmethod
    def about(cls, browser: Browser, target: Hashable) -> "Form":
        """The form that is being filled in for this target, or else a blank one."""
        form: Form | None = browser.forms.get(target)
        if form is None or form._done:
            form = browser.forms[target] = cls(browser, browser.new_key("form"))
        browser.drawn.add(target)
        return form

    def fields(self, **options: Any) -> Any:
        """The container for the form's widgets. It takes `st.form`'s options."""
        return st.form(self.name, **{"border": False} | options)

    def key(self, name: str) -> str:
        """The key for one of the form's widgets."""
        return f"{self.name} {name}"

    def hold(self, name: str, value: T) -> T:
        """The value as it was when the form was first drawn, whatever data have come since."""
        held: T = self._held.setdefault(name, value)
        return held

    def submit(self, label: str, act: Callable[[], str], **options: Any) -> None:
        """A button inside `fields`. `act` does the work, and gives the sentence that confirms it.

        If `act` is refused, the form keeps its values and shows why.
        """
        self._answer(label, st.form_submit_button(label, key=self.key(label), **options), act)

    def button(self, label: str, act: Callable[[], str], **options: Any) -> None:
        """As `submit`, for a button that stands outside `fields`."""
        self._answer(label, st.button(label, key=self.key(label), **options), act)

    def _answer(self, label: str, clicked: bool, act: Callable[[], str]) -> None:
        if clicked:
            # A second click starts a second run while the first may still be acting.
            with self._acting:
                if not self._done:
                    self._act(label, act)
            if self._done:
                st.rerun()
        if self._refusal and self._held.get("refused") == label:
            widgets.refusal(self._refusal)

    def _act(self, label: str, act: Callable[[], str]) -> None:
        try:
            message = act()
        except JitaiError as error:
            self._refusal, self._held["refused"] = error, label
            return
        self._done = self.browser.edited = self.browser.acted = True
        self.browser.confirm(message)
        if "revision" in self.browser.query:  # What was done shows only in the newest revision.
            query = {k: v for k, v in self.browser.query.items() if k != "revision"}
            self.browser.move(self.browser.page, query)
