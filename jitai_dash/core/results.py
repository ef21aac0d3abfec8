"""The one form that every result has: a table, and a dictionary for JSON."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from functools import cache
from importlib import import_module
from math import isfinite
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel

from jitai_dash.core.errors import SpecError
from jitai_dash.core.text import interval

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = dict[str, Any]
EffectScale: TypeAlias = Literal["difference", "log_ratio", "log_odds_ratio"]

_NOTEBOOK = "jitai_dash.views.notebook"
"""Looked up on use: the wording of a result lies in a layer above its numbers."""

INTERNAL = {"internal": True}
"""Field metadata that keeps a field out of `to_dict`."""


def plain(value: object) -> Any:
    """A value as JSON can hold it. What is not a finite number becomes None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return value if isfinite(value) else None
    if is_dataclass(value):
        kind: type = type(value)
        return {name: plain(getattr(value, name)) for name in _shown(kind)}
    if isinstance(value, BaseModel):
        return plain(value.model_dump())
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


@cache
def _shown(kind: type) -> list[str]:
    return [part.name for part in fields(kind) if not part.metadata.get("internal")]


class Result(ABC):
    """What an analysis returns. It prints as its view does, and shows as HTML in a notebook."""

    def __init_subclass__(cls) -> None:
        # `dataclass` writes a repr for any class that has none of its own.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return str(import_module(_NOTEBOOK).text(self))

    def _repr_html_(self) -> str:
        return str(import_module(_NOTEBOOK).html(self))

    @abstractmethod
    def rows(self) -> list[Row]:
        """The result as a tidy table."""

    def to_dict(self) -> Row:
        """What `--json` prints."""
        whole: Row = plain(self)
        return whole

    def to_frame(self) -> "pd.DataFrame":
        """The result as a tidy data frame."""
        import pandas as pd

        return pd.DataFrame(self.rows())


@dataclass(frozen=True)
class Estimate:
    """One coefficient with its interval. What does not apply is None."""

    action: str
    term: str
    scale: EffectScale
    estimate: float
    std_error: float | None
    lower: float
    upper: float
    df: int | None
    p_value: float | None

    @property
    def excludes_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0

    def __str__(self) -> str:
        return interval(self.estimate, self.lower, self.upper)


def check_level(level: float) -> None:
    if not 0.5 <= level < 1:
        raise SpecError(f"The level must be from 0.5 up to 1, such as 0.95; it is {level:g}.")
