"""A study's tables other than its log, and what is derived from them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from jitai_dash.core.arrays import Bools, Categories, Column, Floats
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.section import Names
from jitai_dash.core.text import fold


@dataclass(frozen=True, eq=False)
class OtherTable:
    """A typed table with a row for each key. Its rows are in no particular order."""

    name: str
    participant: Categories
    columns: Mapping[str, Column]
    time: Floats | None = None
    """Unix seconds."""
    day: Floats | None = None
    dated: bool = False
    """`day` counts calendar days since 1970, and not days in study."""
    dates: Mapping[str, Floats] = field(default_factory=dict)
    """The columns of [participants] that hold dates, by their folded names, in Unix seconds."""
    passed_over: int = 0
    """Rows that came with no time or day, and so are not in it."""

    def __len__(self) -> int:
        return len(self.participant)

    def column(self, name: str) -> Column:
        own = next((own for own in self.columns if fold(own) == fold(name)), None)
        if own is None:
            hint = suggest(name, self.columns)
            raise SpecError(f'The table "{self.name}" has no column "{name}". {hint}')
        return self.columns[own]


@dataclass(frozen=True, eq=False)
class Timing:
    """Whether a column is known before the decision."""

    lies: Literal["before", "after", "unknown"]
    chain: Names = ()
    """For one that lies after, each step of why, from the column itself to what it reads."""
    too_late: Bools | None = None
    """The few rows on which it is not yet known, as when two decisions come close together."""

    def refusal(self, name: str, use: str) -> SpecError:
        return SpecError(
            f'"{name}" is not known before the decision, so it cannot {use}: '
            f"{'; '.join(self.chain)}. The action may have caused it, which would bias the effect. "
            "Use something that was measured earlier."
        )


class Derived(Protocol):
    """What a log can be asked about the columns that its study file derives."""

    @property
    def tables(self) -> Mapping[str, OtherTable]:
        """Those that have been loaded."""

    @property
    def before(self) -> Names:
        """The derived and baseline columns that can be offered as features."""

    def timing(self, name: str) -> Timing:
        """Of any column, logged or derived."""

    def overlaps(self, name: str) -> bool:
        """Whether a column's value at one decision is still to come at the next."""

    def pending(self, name: str) -> Bools:
        """The rows on which a column waits for data."""

    def condition(self, formula: str, where: str) -> Bools:
        """The rows on which a formula of columns that lie before the decision is true."""
