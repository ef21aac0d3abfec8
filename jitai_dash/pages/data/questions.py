"""A study file that is filled in, or amended, a question at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any, Literal, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.pages.forms import Form
from jitai_dash.pages.widgets import escape

T = TypeVar("T")


@dataclass
class Questions:
    form: Form
    stated: Spec
    """What the answers amend."""
    headings: Names = ()
    first_rows: Sequence[Mapping[str, str | None]] = ()
    answers: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By the study file's section and key."""
    unanswered: list[str] = field(default_factory=list)
    _places: list[DeltaGenerator] = field(default_factory=list)

    def row(self, size: int) -> None:
        """Sets the next so many questions side by side."""
        self._places = list(st.columns(size))

    @contextmanager
    def place(self) -> Iterator[None]:
        """The row's next place, if it has one left. Questions within share it."""
        waiting, self._places = self._places, []
        with waiting.pop(0) if waiting else nullcontext():
            yield
        self._places = waiting

    def key(self, label: str, proposed: object = None) -> str:
        """An answer outlasts a change to the others, but not to the columns or the proposal."""
        return self.form.key(f"{label} {hash((self.headings, proposed))}")

    def needed(self, label: str, answer: T) -> T:
        if answer is None or answer == []:
            self.unanswered.append(label)
        return answer

    def incomplete(self) -> bool:
        """Whether any answer is still needed, and if so says which."""
        if self.unanswered:
            st.info(escape(f"To go on, please answer: {'; '.join(self.unanswered)}."))
        return bool(self.unanswered)

    def column(
        self, label: str, about: str, proposed: object, none: str = "", first: Names = ()
    ) -> str | Literal[False] | None:
        """One column, with its first values. `none` words the choice of no column, False."""
        names = [proposed] if isinstance(proposed, str) else []
        options: list[str | Literal[False]] = [False] if none else []
        options += dict.fromkeys([*first, *self.headings, *names])
        index = next((place for place, each in enumerate(options) if each == proposed), None)
        more: dict[str, Any] = {"help": about, "placeholder": "Choose a column"}
        with self.place():
            key = self.key(label, proposed)
            answer = st.selectbox(label, options, index, lambda name: name or none, key, **more)
            values = dict.fromkeys(filter(None, (row.get(answer or "") for row in self.first_rows)))
            if examples := [*values][:4]:
                st.caption(escape(shorten(", ".join([*examples, "…"]), 30, placeholder=" …")))
        return self.needed(label, answer)

    def several(
        self, label: str, about: str, offered: Sequence[str], proposed: Names = (), **more: Any
    ) -> list[str]:
        more = {"key": self.key(label, proposed), "placeholder": "None", "wrap": True, **more}
        offered = list(dict.fromkeys([*offered, *proposed]))
        with self.place():
            return st.multiselect(label, offered, proposed, help=about, select_all=False, **more)

    def one_of(self, label: str, about: str, options: Mapping[Any, str], proposed: object) -> Any:
        index = list(options).index(proposed) if proposed is not None else None
        key = self.key(label, (proposed, len(options)))
        with self.place():
            answer = st.radio(label, options, index, options.get, key, about or None)
        return self.needed(label, answer)

    def number(self, label: str, low: Any, high: Any = None, first: Any = None, **more: Any) -> Any:
        key = self.key(label, first)
        st.session_state.setdefault(key, first)  # Given as its value, it could not be cleared.
        return st.number_input(escape(label), low, high, None, key=key, **more)

    def spec(self) -> Spec:
        """The study file, with each answer that differs from it. None takes a key out."""
        stated = self.stated.model_dump(
            mode="json", exclude_unset=True, exclude_none=True, by_alias=True
        )
        now = self.stated.model_dump(mode="json")
        for section, keys in self.answers.items():
            for key, value in keys.items():
                if value != now[section].get(key):
                    stated.setdefault(section, {})[key] = value
                    if value in (None, []):
                        del stated[section][key]
        return Spec.read(stated)
