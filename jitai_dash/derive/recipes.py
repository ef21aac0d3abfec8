"""The formulas that pickers build: each can be written, read back, and put into words."""

import re
from contextlib import suppress
from dataclasses import dataclass

from jitai_dash.core.definitions import Window
from jitai_dash.core.section import Names
from jitai_dash.derive.formulas import FormulaError, parse
from jitai_dash.derive.timing import described

UNDEFINED = "null"
"""The formula of a role that is still to be derived. No estimate can come of it."""
TESTS = {
    "is yes": "{column}",
    "is no": "not {column}",
    "is more than": "{column} > {values}",
    "is at least": "{column} >= {values}",
    "is less than": "{column} < {values}",
    "is at most": "{column} <= {values}",
    "equals": "{column} = {values}",
    "does not equal": "{column} <> {values}",
    "is one of": "{column} in ({values})",
    "is none of": "{column} not in ({values})",
    "is missing": "{column} is null",
    "is not missing": "{column} is not null",
}
_NAME = r'"(?:[^"]|"")+"|[^\W\d]\w*'
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_TEXT = r"'(?:[^']|'')*'"


def _written(name: str) -> str:
    """A column's name, in quotes unless it is plain."""
    with suppress(FormulaError):
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and parse(name, "").columns == (name,):
            return name
    return '"' + name.replace('"', '""') + '"'


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in "\"'" else text


def _literal(value: float | str) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return repr(float(value)).removesuffix(".0")


@dataclass(frozen=True)
class Rescaled:
    """A column with its missing values counted as 0, or its logarithm, or both."""

    column: str
    zero: bool = False
    added: float | None = None
    """What is added before the natural logarithm is taken. None takes no logarithm."""

    @property
    def formula(self) -> str:
        value = f"coalesce({_written(self.column)}, 0)" if self.zero else _written(self.column)
        if self.added is None:
            return value
        return f"ln({value} + {_literal(self.added)})" if self.added else f"ln({value})"

    @property
    def words(self) -> str:
        said = f'"{self.column}"' + (f" plus {self.added:g}" if self.added else "")
        said = said if self.added is None else f"the logarithm of {said}"
        return said + ", with a missing value counted as 0" * self.zero

    @classmethod
    def read(cls, formula: str) -> "Rescaled | None":
        pattern = rf"(ln\()?(coalesce\()?({_NAME})(?:, 0\))?(?: \+ ({_NUMBER}))?\)?"
        if not (match := re.fullmatch(pattern, formula)) or not (match[1] or match[2]):
            return None
        found = cls(_unquoted(match[3]), bool(match[2]), float(match[4] or 0) if match[1] else None)
        return found if found.formula == formula else None


@dataclass(frozen=True)
class Condition:
    column: str
    test: str
    """One of `TESTS`."""
    values: tuple[float, ...] | Names = ()

    @property
    def formula(self) -> str:
        values = ", ".join(map(_literal, self.values))
        return TESTS[self.test].format(column=_written(self.column), values=values)

    @property
    def words(self) -> str:
        values = (f'"{each}"' if isinstance(each, str) else _literal(each) for each in self.values)
        return f'"{self.column}" {self.test} {", ".join(values)}'.strip()

    @classmethod
    def read(cls, formula: str) -> "Condition | None":
        parts = {"column": f"({_NAME})", "values": rf"({_NUMBER}|{_TEXT}(?:, {_TEXT})*)"}
        for test, form in TESTS.items():
            pattern = form.replace("(", r"\(").replace(")", r"\)").format(**parts)
            if match := re.fullmatch(pattern, formula):
                column, *given = match.groups()
                texts = tuple(map(_unquoted, re.findall(_TEXT, "".join(given))))
                return cls(_unquoted(column), test, texts or tuple(map(float, given)))
        return None


@dataclass(frozen=True)
class YesNoRule:
    """Yes where all of some conditions hold, or any of them."""

    conditions: tuple[Condition, ...]
    either: bool = False
    otherwise_no: bool = False
    """Where a missing value leaves it open, it is no."""

    @property
    def formula(self) -> str:
        joined = self._joint.join(each.formula for each in self.conditions)
        return f"coalesce({joined}, false)" if self.otherwise_no else joined

    @property
    def words(self) -> str:
        said = f"yes where {self._joint.join(each.words for each in self.conditions)}"
        return said + ", with a missing answer counted as no" * self.otherwise_no

    @property
    def _joint(self) -> str:
        return " or " if self.either else " and "

    @classmethod
    def read(cls, formula: str) -> "YesNoRule | None":
        inner = re.fullmatch(r"coalesce\((.*), false\)", formula)
        parts = re.split(" (and|or) ", inner[1] if inner else formula)
        conditions = tuple(filter(None, map(Condition.read, parts[::2])))
        found = cls(conditions, "or" in parts[1::2], bool(inner))
        return found if conditions and found.formula == formula else None


def in_words(definition: str | Window) -> str:
    """A definition as a phrase. A formula that no picker built stands as it is."""
    if isinstance(definition, Window):
        return described(definition)
    if definition == UNDEFINED:
        return "not defined yet"
    recipe = Rescaled.read(definition) or YesNoRule.read(definition)
    alone = isinstance(recipe, YesNoRule) and len(parse(definition, "").columns) == 1
    bare = alone and re.fullmatch(_NAME, definition)  # a copy of any column reads like a rule
    return recipe.words if recipe and not bare else definition
