"""Pickers that build a definition: a window, a lag, a logarithm, a rule, or a typed formula."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from jitai_dash.core.definitions import LOG, PARTICIPANTS, UNITS, Window
from jitai_dash.core.errors import SpecError
from jitai_dash.core.labels import column_name
from jitai_dash.core.log import Log
from jitai_dash.derive.formulas import FUNCTIONS, LONGEST
from jitai_dash.derive.preview import engine, names_in, values_of
from jitai_dash.derive.recipes import TESTS, UNDEFINED, Condition, Rescaled, YesNoRule
from jitai_dash.pages.data.uses import labelled
from jitai_dash.pages.forms import Form
from jitai_dash.pages.widgets import escape

KINDS = {
    "time": ("Over a stretch of time", "Steps soon after; prompts this week"),
    "day": ("From another day", "Yesterday's answer"),
    "decision": ("From another decision", "The previous outcome"),
    "rescaled": ("A logarithm", "Or missing values counted as 0"),
    "rule": ("A yes-or-no rule", "Neither driving nor snoozed"),
    "formula": ("A formula", "For anything else"),
    "participant": ("From the participants' table", "Their site"),
}
_SUMMARIES = {
    "sum": "Total",
    "mean": "Mean",
    "count": "Number of values",
    "max": "Highest",
    "min": "Lowest",
    "first": "First value",
    "last": "Last value",
}
_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_WHEN = {"after": "After the decision", "before": "Before the decision", "between": "From … to …"}
_OF_TEXT = ("is one of", "is none of", "is missing", "is not missing")
_OF_YES_NO = ("is yes", "is no")
_MOST_CONDITIONS = 10
_FURTHEST = 1_000_000


@dataclass(frozen=True)
class Draft:
    definition: str | Window
    name: str = ""
    """What it could be called."""
    label: str = ""
    logarithm: bool = False


def kind_of(definition: str | Window | None) -> str | None:
    """The picker that can show a definition."""
    if isinstance(definition, Window):
        return "participant" if definition.table == PARTICIPANTS else definition.axis
    if definition is None or definition == UNDEFINED:
        return None
    return (
        "rescaled"
        if Rescaled.read(definition)
        else "rule"
        if YesNoRule.read(definition)
        else "formula"
    )


def _label(what: str, window: Window) -> str:
    """Such as "steps in the 30 minutes after", for a plain total next to the decision."""
    low, high = window.extent
    if window.axis != "time" or window.summary != "sum" or (low and high):
        return ""
    unit = _unit(low, high)
    length = (high - low) / UNITS[unit]
    stretch = _UNITS[unit][:-1] if length == 1 else f"{length:g} {_UNITS[unit]}"
    return f"{what} in the {stretch} {'before' if low else 'after'}"


def _unit(*ends: float) -> str:
    """The longest in which some numbers of seconds are whole."""
    return next((u for u in ("d", "h", "min") if not any(end % UNITS[u] for end in ends)), "s")


@dataclass
class Pickers:
    """Each starts from `stated` if it can show that, and gives None until it is filled in."""

    form: Form
    log: Log
    stated: str | Window | None = None
    barred: Sequence[str] = ()
    """The columns that would make a circle, or a biased rule."""
    keeping: bool = False
    """It is the rule for rows, which keeps no row whose answer is missing."""
    kind: str = ""

    def draw(self, kind: str) -> Draft | None:
        self.kind = kind
        start: Any = self.stated if kind_of(self.stated) == kind else None
        if kind == "formula":
            return self._formula()
        if kind == "rule":
            return self._rule((start and YesNoRule.read(start)) or YesNoRule(()))
        if kind == "rescaled":
            return self._rescaled((start and Rescaled.read(start)) or Rescaled("", False, 0.5))
        return self._window(start)

    def _key(self, name: str) -> str:
        return self.form.key(f"{self.kind} {name}")

    def _select(
        self, label: str, options: Mapping[Any, str], first: object, key: str = "", **more: Any
    ) -> Any:
        place = list(options).index(first) if first in options else None
        spell: Callable[[Any], str] = options.__getitem__
        more.setdefault("placeholder", "Choose")
        return st.selectbox(label, options, place, spell, key=self._key(key or label), **more)

    def _number(self, label: str, first: Any, low: Any = None, key: str = "", **more: Any) -> Any:
        return st.number_input(label, low, value=first, key=self._key(key or label), **more)

    def _readable(self) -> list[str]:
        defined = self.log.spec.derive
        return [
            n for n in names_in(self.log) if n not in self.barred and defined.get(n) != UNDEFINED
        ]

    def _column(self, first: str, table: str | None = None, label: str = "Column") -> str | None:
        names = names_in(self.log, table) if table else self._readable()
        options = {n: n if table else labelled(self.log.spec, n) for n in [*names, first] if n}
        chosen: str | None = self._select(label, options, first, f"{label} {table}")
        return chosen

    def _tables(self) -> dict[str, str]:
        axis = "time" if self.kind == "time" else "day"
        loaded = engine(self.log).tables if self.kind != "decision" else {}
        own = [name for name, table in loaded.items() if getattr(table, axis) is not None]
        return {name: name for name in own} | {LOG: "The log"}

    def _window(self, start: Window | None) -> Draft | None:
        table, keys = PARTICIPANTS if self.kind == "participant" else LOG, dict[str, Any]()
        places = iter(st.columns(3))
        stated = start and (start.table or LOG)
        if self.kind in ("time", "day"):
            tables = self._tables()
            tables |= {stated: stated} if stated and stated not in tables else {}
            with next(places):
                table = self._select("Table", tables, stated or next(iter(tables)))
        with next(places):
            first = start.column if start and stated == table else ""
            column = self._column(first, None if table == LOG else table)
        summary, suffix = "value", "value"
        if self.kind != "participant":
            one = {} if self.kind == "time" else {"value": f"One {self.kind}'s value"}
            with next(places):
                usual = start.summary if start else next(iter(one | _SUMMARIES))
                summary = self._select("Summary", one | _SUMMARIES, usual)
            with st.container(horizontal=True, vertical_alignment="bottom"):
                keys, suffix = self._stretch(start) if not one else self._steps(start, summary)
        if column is None:
            return None
        keys |= {summary: column} | ({} if table == LOG else {"table": table})
        stem = table if table != LOG and column.casefold() in ("count", "value", "n") else column
        middle = [] if summary in ("sum", "value") else [summary]
        window, what = Window.model_validate(keys), column_name(self.log.spec, stem)
        return Draft(window, "_".join([stem, *middle, suffix]), _label(what, window))

    def _stretch(self, start: Window | None) -> tuple[dict[str, Any], str]:
        low, high = start.extent if start else (0.0, 1800.0)
        unit = _unit(low, high)
        low, high = low / UNITS[unit], high / UNITS[unit]
        when = self._select("When", _WHEN, "after" if not low else "between" if high else "before")
        plain: dict[str, Any] = {"step": 1.0, "format": "%g", "max_value": float(_FURTHEST)}
        if when == "between":
            about = "Counted from the decision. Less than 0 is before it."
            low = self._number("From", low, -float(_FURTHEST), help=about, **plain)
            high = self._number("To", high, -float(_FURTHEST), **plain)
        else:
            length = self._number("For how long", high - low, 0.0, **plain)
            low, high = (0.0, length) if when == "after" else (-length, 0.0)
        unit = self._select("Unit of time", _UNITS, unit)
        if low >= high:
            raise SpecError("The stretch of time must start before it ends.")
        begins, ends = (f"{end:z.6f}".rstrip("0").rstrip(".") + unit for end in (low, high))
        names = {"after": f"{ends}_after", "before": f"{begins[1:]}_before"}
        return {"from": begins, "to": ends}, names.get(when, f"{begins}_to_{ends}")

    def _steps(self, start: Window | None, summary: str) -> tuple[dict[str, Any], str]:
        """Days or decisions, with both ends."""
        noun, (low, high) = f"{self.kind}s", map(int, start.extent if start else (-1, -1))
        near, far = (low, high) if high > 0 else (-high, -low)
        ways = {-1: "Earlier", 1: "Later"}
        sign = self._select("Earlier or later", ways, 1 if high > 0 else -1)
        more: dict[str, Any] = {"max_value": _FURTHEST, "help": f"0 is the same {self.kind}."}
        if summary == "value":
            near = far = self._number(f"By how many {noun}", near, min(near, 0), **more)
        else:
            near = self._number(f"From ({noun})", near, -_FURTHEST, **more)
            far = self._number(f"To ({noun})", far if start else 7, -_FURTHEST, **more)
        low, high = sorted([sign * near, sign * far])
        name = f"{far}_{noun.removesuffix('s' * (far == 1))}_{ways[sign].lower()}"
        return {noun: low if low == high else (low, high)}, name

    def _rescaled(self, start: Rescaled) -> Draft | None:
        left, right = st.columns(2)
        with left:
            column = self._column(start.column)
            zero = st.checkbox(
                "Count a missing value as 0",
                start.zero,
                key=self._key("zero"),
                help="Right where no rows means no steps, say. A pending value stays missing.",
            )
        with right:
            about = "0 has no logarithm, so counts usually get 0.5 added."
            first = 0.5 if start.added is None else start.added
            added = self._number("First add", first, step=0.5, format="%g", help=about)
            log = st.checkbox("Take the logarithm", start.added is not None, key=self._key("log"))
        if column is None or not (zero or log):
            return None
        formula = Rescaled(column, zero, added if log else None).formula
        name = f"log_{column}" if log else f"{column}_or_0"
        return Draft(formula, name, column_name(self.log.spec, column), log)

    def _rule(self, start: YesNoRule) -> Draft | None:
        """A blank line follows the last that is filled in. Clearing a column drops its line."""
        lines: list[Condition | None] = []
        for place in range(max(_MOST_CONDITIONS, len(start.conditions))):
            stated = start.conditions[place] if place < len(start.conditions) else None
            column, condition = self._condition(place + 1, stated)
            lines += [condition] * bool(column)
            later = st.session_state.get(self._key(f"Column {place + 2} None"))
            if not (column or later or place + 1 < len(start.conditions)):
                break
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            ways = {False: "All of these hold", True: "Any of these holds"}
            either = len(lines) > 1 and self._select("Yes where", ways, start.either, width=200)
            no = (
                start.otherwise_no
                if self.keeping
                else st.checkbox(
                    "Count a missing answer as no",
                    start.otherwise_no,
                    key=self._key("no"),
                    help="Otherwise the result is missing where a value that it needs is.",
                )
            )
        conditions = tuple(filter(None, lines))
        if not lines or len(conditions) < len(lines):
            return None
        names = (f"{'not_' * (each.test == 'is no')}{each.column}" for each in conditions[:2])
        name = "_".join(names) + "_rule" * (len(lines) == 1 and conditions[0].test != "is no")
        return Draft(YesNoRule(conditions, either, no).formula, name)

    def _condition(self, line: int, start: Condition | None) -> tuple[str | None, Condition | None]:
        left, middle, right = st.columns([3, 2, 3])
        with left:
            column = self._column(start.column if start else "", label=f"Column {line}")
            dropped = start and st.checkbox("Drop this line", key=self._key(f"drop {line}"))
        if column is None or dropped:
            return None, None
        start = start if start and start.column == column else None
        kind, levels = self.form.hold(f"values {column}", values_of(self.log, column))
        numeric = [each for each in TESTS if each not in (*_OF_TEXT[:2], *_OF_YES_NO)]
        tests = _OF_TEXT if kind == "text" else [*_OF_YES_NO * (kind == "yes_no"), *numeric]
        first, given = (start.test, start.values) if start else (tests[0], ())
        with middle:
            options = {each: each for each in (*tests, first)}
            test = self._select(f"Test {line}", options, first, f"test {line} {column}")
        if "{values}" not in TESTS[test]:
            return column, Condition(column, test)
        label, key, texts = f"Value {line}", f"value {line} {column}", [*map(str, given)]
        with right:
            if kind == "text" or test in _OF_TEXT or any(isinstance(v, str) for v in given):
                offered, key = dict.fromkeys([*levels, *texts]), self._key(f"text {key}")
                values: list[Any] = st.multiselect(
                    label, offered, texts, key=key, accept_new_options=True, select_all=False,
                    max_selections=None if test in _OF_TEXT else 1, wrap=True,
                )  # fmt: skip
            else:
                number = self._number(
                    label, next(iter(given), None), None, key, format="%g", step=1.0
                )
                values = [] if number is None else [number]
        return column, Condition(column, test, tuple(values)) if values else None

    def _formula(self) -> Draft | None:
        stated = self.stated if isinstance(self.stated, str) and self.stated != UNDEFINED else ""
        typed = st.text_input(
            "Formula",
            stated,
            LONGEST,
            self._key("formula"),
            placeholder="Such as: hour(time) >= 17 and stress > 3",
            help="One SQL expression. Odd names go in double quotes, and text in single ones. It "
            f"may use and, or, not, in, case, coalesce, {', '.join(FUNCTIONS)}.",
        ).strip()
        names = self._readable()
        st.caption(escape(f"Columns: {', '.join(names[:60])}{', …' * (len(names) > 60)}"))
        return Draft(typed, "new_column") if typed else None
