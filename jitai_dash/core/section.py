"""What all sections of the study file share."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

Names: TypeAlias = tuple[str, ...]
OutcomeType: TypeAlias = Literal["continuous", "binary", "count"]


class Section(BaseModel):
    """Frozen, and closed to keys that it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )
