"""What all sections of the study file share."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from jitai_dash.core.errors import SpecError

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


Checked = TypeVar("Checked", bound=Section)


def validated(model: type[Checked], settings: Mapping[str, Any], whole: str = "") -> Checked:
    """A model of some settings. A slip is a `SpecError` that names the setting, or the `whole`."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
    key = first["loc"][0] if first["loc"] else None
    why = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    why += "" if why.endswith((".", "?")) else "."
    if key and not (whole and first["type"] == "value_error"):
        raise SpecError(f"{key} cannot be {first['input']!r}: {why}")
    subject = f"{whole}'s {key}" if key else whole or "choice of settings"
    raise SpecError(f"The {subject} is not valid: {why}")
