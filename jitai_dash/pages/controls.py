"""A page's typed state, and the controls that change it.

The address holds the state, and a widget only shows it. A widget that shows anything else, as after
Back, is replaced by a new one.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any, Generic, Literal, NoReturn

import streamlit as st
from pydantic import BaseModel

from jitai_dash.core.results import plain
from jitai_dash.core.text import percent
from jitai_dash.pages import widgets
from jitai_dash.pages.address import AddressError, People, State, decode, encode
from jitai_dash.pages.browser import Browser, Query

Look = Literal["box", "radio", "segments", "pills"]

_LEVELS = (0.8, 0.9, 0.95, 0.99)


class Controls(Generic[State]):
    """The state of a page, with a method for each kind of control.

    A control takes the name of a field and a label, and gives the value that it shows. Other
    keywords go to Streamlit's widget, but for two. `default` is shown while the field is None.
    `clears` names the fields that a change of this one resets.
    """

    def __init__(
        self, model: type[State], browser: Browser, people: People, base: BaseModel | None = None
    ) -> None:
        fields = model.model_fields
        given = {name: value for name, value in base or () if name in fields}
        self._browser, self._people = browser, people
        self._unchosen = {
            name: f.get_default(call_default_factory=True) for name, f in fields.items()
        }
        self._unchosen |= given
        self.state = decode(model, browser.query, given, people)
        self.chosen = {name: value for name, value in self.state if name in browser.query}
        """What the reader chose, and no more."""

    def set(self, **changes: object) -> NoReturn:
        """Draws the page again with these fields changed. None resets a field."""
        kept = {name: texts for name, texts in self._browser.query.items() if name not in changes}
        given = {name: value for name, value in changes.items() if value is not None}
        self._browser.move(self._browser.page, kept | encode(given, self._people))
        st.rerun()

    def select(
        self,
        name: str,
        label: str,
        options: Sequence[Any] | Mapping[Any, str],
        *,
        look: Look = "box",
        **more: Any,
    ) -> Any:
        """One of the options, which a mapping gives labels. With a `placeholder`, perhaps None."""
        optional = "placeholder" in more
        if more.get("default") is None and not optional:
            more["default"] = next(iter(options), None)
        listed, spell = _labelled(options, more)
        value = self._value(name, more)
        self._require(name, label, [] if value is None or value in listed else [value])

        def draw(first: Any, **rest: Any) -> Any:
            first = first if first is None or first in listed else value
            index = None if first is None else listed.index(first)
            if look == "box":
                with self._clearable(name, first, rest):
                    return st.selectbox(label, listed, index, spell, **rest)
            if look == "radio":
                return st.radio(label, listed, index, spell, **rest)
            buttons = st.pills if look == "pills" else st.segmented_control
            rest |= {"format_func": spell, "required": not rest.pop("placeholder", None)}
            return buttons(label, listed, default=first, **rest)

        # The browser knows an option by its label, so a new label needs a new widget.
        known = self._browser.controls.get(name)
        if known and value in known.labels and known.labels[value] != spell(value):
            del self._browser.controls[name]
        self._bind(name, value, draw, more, look)
        self._browser.controls[name].labels = {each: spell(each) for each in listed}
        return value

    def multiselect(
        self,
        name: str,
        label: str,
        options: Sequence[Any] | Mapping[Any, str],
        *,
        look: Look = "box",
        **more: Any,
    ) -> tuple[Any, ...]:
        """Any number of the options. What the study file names is always among them."""
        listed, spell = _labelled(options, more)
        listed = list(dict.fromkeys([*(self._default(name, more) or ()), *listed]))
        value = list(dict.fromkeys(self._value(name, more) or ()))
        self._require(name, label, [each for each in value if each not in listed])

        def draw(first: Any, **rest: Any) -> Any:
            rest |= {"default": [each for each in first if each in listed], "format_func": spell}
            if look == "pills":
                return st.pills(label, listed, selection_mode="multi", **rest)
            rest.setdefault("placeholder", "None")
            return st.multiselect(label, listed, wrap=True, **rest)

        return tuple(self._bind(name, value, draw, more))

    def toggle(self, name: str, label: str, **more: Any) -> bool:
        value = bool(self._value(name, more))
        return bool(self._bind(name, value, lambda v, **rest: st.toggle(label, v, **rest), more))

    def text(self, name: str, label: str, **more: Any) -> str:
        value = self._value(name, more) or ""
        return str(self._bind(name, value, lambda v, **rest: st.text_input(label, v, **rest), more))

    def number(self, name: str, label: str, low: Any = None, high: Any = None, **more: Any) -> Any:
        """A number from `low` to `high`. With a `placeholder`, perhaps None."""
        value = self._within(name, label, self._value(name, more), low, high)

        def draw(first: Any, **rest: Any) -> Any:
            with self._clearable(name, first, rest):
                start = None if first is None else value
                return st.number_input(label, low, high, start, **rest)

        return self._bind(name, value, draw, more)

    def slider(self, name: str, label: str, low: Any, high: Any, **more: Any) -> Any:
        """A number, or a pair of them, from `low` to `high`."""
        value = self._within(name, label, self._value(name, more), low, high)
        shape = (low, high, more.get("step"))
        return self._bind(
            name, value, lambda v, **rest: st.slider(label, low, high, v, **rest), more, shape
        )

    def day(self, name: str, label: str, **more: Any) -> date | None:
        low, high = date(1970, 1, 1), date(2100, 1, 1)
        value = self._within(name, label, self._value(name, more), low, high)

        def draw(first: Any, **rest: Any) -> Any:
            with self._clearable(name, first, rest, optional=True):
                return st.date_input(label, first, low, high, **rest)

        picked: date | None = self._bind(name, value, draw, more)
        return picked

    def level(self, name: str = "level", **more: Any) -> float:
        """The confidence level."""
        more.setdefault("default", 0.95)
        levels = sorted({*_LEVELS, self._default(name, more), self._value(name, more)})
        about = "How often an interval made this way holds the true value."
        options = {level: percent(level) for level in levels}
        return float(self.select(name, "Confidence level", options, help=about, **more))

    @contextmanager
    def tabs(self, name: str, titles: Mapping[Any, str], **more: Any) -> Iterator[Any]:
        """Draws tabs, and enters the open one, whose code it gives. No other is computed."""
        more.setdefault("default", next(iter(titles)))
        code, codes = self._value(name, more), {title: code for code, title in titles.items()}
        self._require(name, "Tab", [] if code in titles else [code])

        def draw(first: str, **rest: Any) -> None:
            drawn.extend(st.tabs(list(codes), default=first, on_change="rerun", **rest))

        drawn: list[Any] = []
        self._bind(name, titles[code], draw, more, tuple(codes), codes.get)
        with drawn[list(titles).index(code)], widgets.panel():
            yield code

    @contextmanager
    def _clearable(
        self, name: str, first: Any, options: dict[str, Any], optional: bool = False
    ) -> Iterator[None]:
        """Adds a Clear button to a control that may be empty, but did not start so.

        Streamlit can empty only a widget that started empty, and a slow browser can miss a value
        that is put into one afterwards.
        """
        if first is None or not (optional or "placeholder" in options):
            yield
            return
        width = options.pop("width", "stretch")
        with st.container(horizontal=True, wrap=False, vertical_alignment="bottom", width=width):
            yield
            if st.button("Clear", key=f"{options['key']} clear", type="tertiary"):
                self.set(**{name: None})

    def _default(self, name: str, more: Mapping[str, Any]) -> Any:
        return more.get("default") if self._unchosen[name] is None else self._unchosen[name]

    def _value(self, name: str, more: Mapping[str, Any]) -> Any:
        value = getattr(self.state, name)
        return more.get("default") if value is None else value

    def _within(self, name: str, label: str, value: Any, low: Any, high: Any) -> Any:
        ends = [] if value is None else value if isinstance(value, tuple) else [value]
        beyond = [
            e for e in ends if (low is not None and e < low) or (high is not None and e > high)
        ]
        self._require(name, label, beyond)
        return value

    def _require(self, name: str, label: str, lacking: Sequence[object]) -> None:
        """Says what the study lacks, unless the reader's own later choice has ruled it out."""
        browser = self._browser
        now = (browser.revision, browser.query.get(name, []))
        if not lacking:
            browser.accepted[name] = now
        elif browser.accepted.pop(name, None) == now and name in browser.query:
            self.set(**{name: None})
        else:
            asked = ", ".join(map(str, lacking))
            raise AddressError(f'"{label}" has no choice "{asked}" in this study.', name)

    def _bind(
        self,
        name: str,
        value: Any,
        draw: Callable[..., object],
        more: dict[str, Any],
        shape: Hashable = None,
        meaning: Callable[[Any], Any] = lambda picked: picked,
    ) -> Any:
        browser, default = self._browser, self._default(name, more)
        cleared = {name, *more.pop("clears", ())}
        more.pop("default", None)

        def write(query: Query, picked: Any) -> Query:
            kept = {part: texts for part, texts in query.items() if part not in cleared}
            picked = meaning(picked)
            blank = default is None and (picked is False or picked in ([], ""))
            same = blank or plain(picked) == plain(default)
            return kept if same else kept | encode({name: picked}, self._people)

        control = browser.control(name, value, write, shape)
        draw(control.first, key=control.key, **more)
        return value


def _labelled(
    options: Sequence[Any] | Mapping[Any, str], more: dict[str, Any]
) -> tuple[list[Any], Callable[[Any], str]]:
    labels = options if isinstance(options, Mapping) else {}
    return list(options), more.pop("format_func", lambda each: labels.get(each, str(each)))
