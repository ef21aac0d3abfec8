"""An analysis of treatment effects: those of the study file's plan, and any departure from them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from jitai_dash.core.errors import suggest
from jitai_dash.core.section import Names, OutcomeType, Section, validated
from jitai_dash.core.text import fold

Regression: TypeAlias = Literal["wcls", "emee", "adaptive", "unweighted"]
Fitting: TypeAlias = Literal[Regression, "dcee"]
Method: TypeAlias = Literal[Fitting, "anytime"]
Cluster: TypeAlias = Literal["participant", "row"]
Missing: TypeAlias = Literal["weighted", "drop"]
Alternative: TypeAlias = Literal["two-sided", "greater", "less"]
Standing: TypeAlias = Literal["primary", "secondary", "exploratory"]

PRIMARY = "primary"
"""The name of [effects] in the plan."""
INHERITED = ("controls", "level", "missing")
"""The keys that a named analysis takes from [effects]."""
MAX_DECISIONS_AHEAD = 100
ROBUST: tuple[Regression, ...] = ("wcls", "emee")
"""The estimators that stay valid when the model for the outcome is wrong."""

CHOICES: dict[str, Names] = {
    "outcome_type": get_args(OutcomeType),
    "method": get_args(Method),
    "cluster": get_args(Cluster),
    "missing": get_args(Missing),
    "alternative": get_args(Alternative),
}
_GO_WITH: dict[str, Names] = {
    "outcome": ("outcome_type", "method"),
    "outcome_type": ("method",),
    "moderators": ("at", "alternative"),
    "action": ("actions", "action_labels", "probability", "available", "alternative"),
}
"""The keys that were chosen for another key's value, and so do not outlast it."""


def default_method(outcome_type: OutcomeType) -> Regression:
    """The estimator for an analysis that names none."""
    return "wcls" if outcome_type == "continuous" else "emee"


class ModeratorValues(dict[str, bool | int | float | str]):
    """A value for each moderator. It is never changed, so that an analysis can be a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.items())

    @classmethod
    def read(cls, text: str) -> "ModeratorValues":
        """From text such as "day=1,place=home"."""
        pairs = [part.partition("=") for part in text.split(",")]
        if not all(name.strip() and value.strip() for name, _, value in pairs):
            raise ValueError(f'write each point as day=1, or day=1,place=home, and not as "{text}"')
        return cls({name.strip(): _typed(value.strip()) for name, _, value in pairs})


def _typed(text: str) -> bool | int | float | str:
    """A number, if that loses nothing of how it was written."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(value := kind(text)) == text:
                return value
    return {"True": True, "False": False}.get(text, text)


_Point: TypeAlias = Annotated[dict[str, bool | int | float | str], AfterValidator(ModeratorValues)]


class AnalysisKeys(Section):
    """The keys that an analysis has in the study file, as flags, and as keywords."""

    moderators: Names = ()
    controls: Names = ()
    outcome: str | None = None
    outcome_type: OutcomeType | None = None
    level: float = 0.95
    method: Method | None = None
    cluster: Cluster | None = None
    missing: Missing = "weighted"
    where: str = ""
    at: tuple[_Point, ...] = Field(default=(), max_length=100)
    alternative: Alternative = "two-sided"
    lag: int = Field(default=0, ge=0, le=MAX_DECISIONS_AHEAD)
    span: int = Field(default=1, ge=1, le=MAX_DECISIONS_AHEAD)
    action: str | None = None
    actions: Names | None = None
    action_labels: Names | None = None
    probability: float | tuple[float, ...] | str | Names | None = Field(
        default=None, union_mode="left_to_right"
    )
    available: Literal[False] | str | None = None
    show_controls: bool = False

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

    @field_validator("at", mode="before")
    @classmethod
    def _points(cls, points: object) -> object:
        listed = [points] if isinstance(points, str | Mapping) else points
        if not isinstance(listed, Sequence):
            return points
        parts = (part for p in listed for part in (p.split(";") if isinstance(p, str) else [p]))
        return [
            ModeratorValues.read(p) if isinstance(p, str) else p for p in parts if str(p).strip()
        ]

    @field_validator("actions", "action_labels", "probability", mode="before")
    @classmethod
    def _parted(cls, given: object) -> object:
        """Commas part a list that is given as one text."""
        text = given[0] if isinstance(given, list | tuple) and len(given) == 1 else given
        if isinstance(text, str) and "," in text:
            return [part.strip() for part in text.split(",")]
        return None if given in ("", []) else given

    @field_validator("available", mode="before")
    @classmethod
    def _always(cls, available: object) -> object:
        return False if available == "false" else available

    @property
    def stated(self) -> dict[str, Any]:
        """The keys that were given, as JSON holds them."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    @property
    def features(self) -> Names:
        return self.moderators + self.controls

    @property
    def component_columns(self) -> Names:
        """The columns that describe another randomised component."""
        chances = self.probability if isinstance(self.probability, tuple) else [self.probability]
        return tuple(n for n in (self.action, *chances, self.available) if isinstance(n, str))


class PlannedAnalysis(AnalysisKeys):
    """[effects], or an entry of [analyses]."""

    title: str = ""
    role: Standing | None = None


class PlanRules(Section):
    multiplicity: Literal["holm", "none"] = "holm"


class Analysis(AnalysisKeys):
    """What to estimate, and how.

    It holds only the keys that were given, which are the keywords of `Study.effects`. A `Study`
    takes the others from the planned analysis that `based_on` names, by default [effects]. Each
    result carries the complete analysis that made it.

    Example:
        >>> study.effects(Analysis(moderators=["stress"], level=0.9))
    """

    based_on: str | None = None

    @classmethod
    def of(cls, **keys: object) -> "Analysis":
        """An analysis from the keys that are not None. A wrong one raises `SpecError`."""
        return validated(cls, {k: v for k, v in keys.items() if v is not None}, "analysis")

    def changed(self, **keys: object) -> "Analysis":
        """A copy with the keys that are not None replaced.

        What was chosen for a replaced value goes with it: an outcome's type with the outcome, an
        estimator with the type, and a one-sided test with the coefficient that it was about.
        """
        kept, new = self.stated, Analysis.of(**keys).stated
        replaced = [k for k in _GO_WITH if k in new and k in kept and not _same(new[k], kept[k])]
        lost = {each for key in replaced for each in _GO_WITH[key]}
        return Analysis.of(**{k: value for k, value in kept.items() if k not in lost} | new)

    @property
    def spelled(self) -> dict[str, Any]:
        """The keys that were given, as flags and addresses hold them."""
        keys = self.stated
        for key in keys.keys() & {"actions", "action_labels", "probability"}:
            if isinstance(keys[key], list) and not any("," in str(each) for each in keys[key]):
                keys[key] = ",".join(map(str, keys[key]))
        return keys | ({"at": ";".join(map(str, self.at))} if "at" in keys else {})

    def flags(self) -> list[str]:
        """The command-line arguments that ask for the keys that were given."""
        words = []
        for key, value in self.spelled.items():
            flag = "--analysis" if key == "based_on" else f"--{key.replace('_', '-')}"
            if key in ("moderators", "controls"):
                words += [w for name in value for w in (flag[:-1], name)] or [f"--no-{key}"]
            elif key == "show_controls":
                words += [flag] * value
            else:
                for each in value if isinstance(value, list) else [value]:
                    words += [flag, "false" if each is False else str(each)]
        return words

    @property
    def averaged(self) -> "Analysis":
        """The analysis of the average effect, in which the moderators stay on as controls."""
        return self.changed(moderators=(), controls=self.features)


def _same(one: str | list[str], other: str | list[str]) -> bool:
    first, second = ({*map(fold, [x] if isinstance(x, str) else x)} for x in (one, other))
    return first == second
