"""An analysis of treatment effects: the study file's [effects], and any departure from it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

from pydantic import ValidationError, ValidationInfo, field_validator

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.section import Names, OutcomeType, Section
from jitai_dash.core.text import fold

Regression: TypeAlias = Literal["wcls", "emee", "adaptive", "unweighted"]
Method: TypeAlias = Literal[Regression, "anytime"]
Cluster: TypeAlias = Literal["participant", "row"]
Missing: TypeAlias = Literal["weighted", "drop"]

ROBUST: tuple[Regression, ...] = ("wcls", "emee")
"""The estimators that stay valid when the model for the outcome is wrong."""

CHOICES: dict[str, Names] = {
    "outcome_type": get_args(OutcomeType),
    "method": get_args(Method),
    "cluster": get_args(Cluster),
    "missing": get_args(Missing),
}


def default_method(outcome_type: OutcomeType) -> Regression:
    """The estimator for an analysis that names none."""
    return "wcls" if outcome_type == "continuous" else "emee"


class Analysis(Section):
    """What to estimate, and how.

    It holds only the keys that were given. A `Study` takes the others from the study file, and
    each result carries the complete analysis that made it.

    Args:
        moderators: What the effect may vary with.
        controls: What predicts the outcome. Good controls narrow the interval.
        outcome: The column to analyse; by default the study's outcome.
        outcome_type: By default the design's; for another column, binary if it is all 0 and 1,
            and else continuous.
        level: The confidence level.
        method: By default wcls, or emee for a binary or count outcome.
        cluster: By default participant, or row if there is only one participant.
        missing: "weighted" corrects for missing outcomes, and "drop" leaves their rows out.

    Example:
        >>> study.effects(Analysis(moderators=["stress"], level=0.9))
    """

    moderators: Names = ()
    controls: Names = ()
    outcome: str | None = None
    outcome_type: OutcomeType | None = None
    level: float = 0.95
    method: Method | None = None
    cluster: Cluster | None = None
    missing: Missing = "weighted"

    @field_validator("moderators", "controls", mode="before")
    @classmethod
    def _distinct(cls, names: object) -> object:
        if isinstance(names, str):
            return (names,)
        if isinstance(names, Sequence):
            return [name for place, name in enumerate(names) if name not in names[:place]]
        return names

    @field_validator("level")
    @classmethod
    def _usable_level(cls, level: float) -> float:
        if not 0.5 <= level < 1:
            raise ValueError(f"it must be from 0.5 up to 1, such as 0.95, and is {level:g}")
        return level

    @field_validator(*CHOICES, mode="before")
    @classmethod
    def _offered(cls, value: object, info: ValidationInfo) -> object:
        known = CHOICES[str(info.field_name)]
        if value is not None and value not in known:
            hint = suggest(str(value), known).removesuffix(".")
            raise ValueError(f'there is no "{value}". {hint}')
        return value

    @classmethod
    def of(cls, **keys: object) -> "Analysis":
        """An analysis from the keys that are not None. A wrong one raises `SpecError`."""
        try:
            return cls.model_validate({k: value for k, value in keys.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            why = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
            stop = "" if why.endswith("?") else "."
            raise SpecError(f"The analysis's {first['loc'][0]} is not valid: {why}{stop}") from None

    @property
    def stated(self) -> dict[str, Any]:
        """The keys that were given, as JSON holds them."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def changed(self, **keys: object) -> "Analysis":
        """A copy with the keys that are not None replaced.

        An outcome's type goes with the outcome, and an estimator with the type.
        """
        kept, new = self.stated, Analysis.of(**keys)
        if new.outcome and fold(new.outcome) != fold(self.outcome or new.outcome):
            kept |= {"outcome_type": None, "method": None}
        if new.outcome_type and new.outcome_type != (self.outcome_type or new.outcome_type):
            kept["method"] = None
        return Analysis.of(**kept | new.stated)

    def flags(self) -> list[str]:
        """The command-line arguments that ask for the keys that were given."""
        words = []
        for key, value in self.stated.items():
            if isinstance(value, list):
                words += [w for name in value for w in (f"--{key[:-1]}", name)] or [f"--no-{key}"]
            else:
                words += [f"--{key.replace('_', '-')}", str(value)]
        return words

    @property
    def features(self) -> Names:
        return self.moderators + self.controls

    @property
    def averaged(self) -> "Analysis":
        """The analysis of the average effect, in which the moderators stay on as controls."""
        return self.changed(moderators=(), controls=self.features)
