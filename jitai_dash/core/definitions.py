"""The study file's other tables, derived columns, rule for rows, and labels."""

import re
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from jitai_dash.core.errors import SpecError
from jitai_dash.core.section import Names, Section

Summary: TypeAlias = Literal["sum", "mean", "min", "max", "count", "first", "last", "value"]
Axis: TypeAlias = Literal["time", "day", "decision"]

LOG, PARTICIPANTS, PARAMETERS = "log", "participants", "parameters"
"""The tables that [tables] does not list."""
UNITS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(
    r"([-+]?\d{1,9}(?:\.\d+)?) ?"
    r"(?:(s)(?:ec|econd)?|(min)(?:ute)?|(h)(?:r|our)?|(d)(?:ay)?|(w)(?:eek)?)s?"
)
Offset: TypeAlias = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]


def seconds(duration: str) -> float:
    """Reads "30min", "-2d" or "1.5 hours"."""
    if not (match := _DURATION.fullmatch(duration.strip().lower().replace("−", "-"))):
        raise ValueError(f'"{duration}" is not a length of time such as "30min", "-2h" or "7d"')
    return float(match[1]) * UNITS[next(filter(None, match.groups()[1:]))]


def check_table_name(name: str) -> str:
    if name in (LOG, PARAMETERS) or not re.fullmatch(r"\w[\w -]{0,49}(?<! )", name):
        raise SpecError(
            f'A table cannot be called "{name}". Use up to 50 letters, digits, spaces, _ and -, '
            f'and neither "{LOG}" nor "{PARAMETERS}".'
        )
    return name


class Participants(Section):
    """The columns of the table with a row a participant."""

    id: str | None = None
    baseline: Names = ()
    distal_outcomes: Names = ()
    enrolled: str | None = None
    left: str | None = None
    reason: str | None = None
    paused: tuple[str, str] | None = None
    updated: str | None = None

    @property
    def dates(self) -> Names:
        return tuple(filter(None, (self.enrolled, self.left, *(self.paused or ()))))

    @property
    def columns(self) -> Names:
        """Those that an analysis can name, as it names the log's."""
        return self.baseline + self.distal_outcomes


class TableRoles(Section):
    """The columns that key another table."""

    participant: str | None = None
    time: str | None = None
    day: str | None = None
    key: Names = ()
    updated: str | None = None
    complete: bool = False
    count_by: Names = ()


class Window(Section):
    """A summary of one column over some rows of a table, taken for each decision."""

    table: str | None = None
    sum: str | None = None
    mean: str | None = None
    min: str | None = None
    max: str | None = None
    count: str | None = None
    first: str | None = None
    last: str | None = None
    value: str | None = None
    start: str | None = Field(None, alias="from")
    end: str | None = Field(None, alias="to")
    days: Offset | tuple[Offset, Offset] | None = None
    decisions: Offset | tuple[Offset, Offset] | None = None

    @field_validator("table")
    @classmethod
    def _other(cls, table: str | None) -> str | None:
        return None if table == LOG else table

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if len([each for each in get_args(Summary) if getattr(self, each) is not None]) != 1:
            raise ValueError(f"name its column under one of {', '.join(get_args(Summary))}")
        extents = [each for each in (self.start, self.days, self.decisions) if each is not None]
        if self.table == PARTICIPANTS:
            if extents or self.end or self.value is None:
                raise ValueError("a participant has one row, so give only table and value")
            return self
        if len(extents) != 1 or (self.start is None) != (self.end is None):
            raise ValueError("give its extent as from and to, or as days, or as decisions")
        low, high = self.extent
        if low > high or (low == high and self.axis == "time"):
            raise ValueError("it must start before it ends")
        if self.value is not None and low != high:
            raise ValueError("value takes one row; for several, use first, last or mean")
        if self.table and self.axis == "decision":
            raise ValueError("only the log has decisions; use from and to, or days")
        return self

    @property
    def summary(self) -> Summary:
        found: Summary = next(each for each in get_args(Summary) if getattr(self, each) is not None)
        return found

    @property
    def column(self) -> str:
        return str(getattr(self, self.summary))

    @property
    def axis(self) -> Axis:
        return "time" if self.start else "decision" if self.days is None else "day"

    @property
    def extent(self) -> tuple[float, float]:
        """From the decision: seconds, without the end; or days or decisions, with both ends."""
        if self.start and self.end:
            return seconds(self.start), seconds(self.end)
        ends = (self.decisions if self.days is None else self.days) or 0
        return ends if isinstance(ends, tuple) else (ends, ends)


def _definition(given: Any) -> Any:
    """Checks a window as one, so that its error is not that it is no formula."""
    return Window.model_validate(given) if isinstance(given, dict) else given


Definition: TypeAlias = Annotated[str | Window, BeforeValidator(_definition)]


class RowRule(Section):
    keep: str | None = None


class Label(Section):
    """What readers are told that a column is."""

    name: str | None = None
    unit: str | None = None
    log: bool = False
    """It is a natural logarithm, so an effect on it is also said as a percentage."""
