"""The study file: which column plays which role, the design, and the planned analyses."""

import tomllib
from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias
from zoneinfo import ZoneInfo

import tomli_w
from pydantic import (
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from jitai_dash.core.analysis import PRIMARY, PlannedAnalysis, PlanRules, Standing
from jitai_dash.core.definitions import (
    PARTICIPANTS,
    Definition,
    Label,
    Participants,
    RowRule,
    TableRoles,
    Window,
    check_table_name,
)
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.learner import LearnerSection, LearnerSettings
from jitai_dash.core.section import Names, OutcomeType, Section
from jitai_dash.core.text import fold
from jitai_dash.core.thresholds import Monitoring

Reading: TypeAlias = Literal["treatment", "action_taken"]
DateOrder: TypeAlias = Literal["day_first", "month_first"]
Chance: TypeAlias = Annotated[float, Field(gt=0, lt=1)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]


def sum_to_one(total: Any, actions: int) -> Any:
    """Whether probabilities with this total could sum to 1 before each was rounded to 2 places."""
    return abs(total - 1) <= max(0.02, 0.005 * actions) + 1e-9


class Columns(Section):
    """A role left out is looked for under its own name; `false` says that no column has it."""

    participant: str | Literal[False] | None = None
    decision: str | Names | Literal[False] | None = None
    time: str | Literal[False] | None = None
    date: str | None = None
    day: str | Literal[False] | None = None
    available: str | Literal[False] | None = None
    action: str | None = None
    probability: str | Names | Literal[False] | None = None
    outcome: str | None = None
    policy: str | Literal[False] | None = None
    delivered: str | Literal[False] | None = None
    updated: str | None = None
    key: bool = True
    context: Names | None = None
    secondary_outcomes: Names = ()
    categories: Names = ()
    parameters: Names = ()
    ignore: Names = ()

    @property
    def outcome_name(self) -> str:
        return self.outcome or "outcome"

    @property
    def by_role(self) -> dict[str, str]:
        """The columns that a feature may name by role, unless another column has that name."""
        roles = {"decision": self.decision, "time": self.time, "day": self.day}
        return {role: name for role, name in roles.items() if isinstance(name, str)}


class File(Section):
    """How the log was saved, for the cases that a file cannot settle by itself."""

    encoding: str = "utf-8"
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None


class Design(Section):
    actions: Names = ("0", "1")
    action_labels: Names = ()
    probability: Chance | tuple[Annotated[float, Field(ge=0, lt=1)], ...] | None = None
    probability_of: Reading = "treatment"
    limits: tuple[Share, Share] | None = None
    outcome_type: OutcomeType = "continuous"
    better: Literal["higher", "lower"] = "higher"
    missing: Names = ()
    time_zone: str = "UTC"
    decisions_per_day: PositiveInt | None = None
    days_per_participant: PositiveInt | None = None
    planned_decisions: PositiveInt = 2000
    planned_participants: PositiveInt | None = None
    enrolment_ends: date | None = None
    fallback_policies: Names = ()

    @field_validator("actions")
    @classmethod
    def _distinct(cls, actions: Names) -> Names:
        if len(actions) < 2 or len({fold(action) for action in actions}) < len(actions):
            raise ValueError("list two or more different actions, the reference first")
        return actions

    @field_validator("limits")
    @classmethod
    def _ordered(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] >= limits[1]:
            raise ValueError("give the lower limit first, as in [0.2, 0.8]")
        return limits

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{zone}" is not a time zone such as "America/Detroit"') from None
        return zone

    @model_validator(mode="after")
    def _one_for_each_action(self) -> Self:
        if self.action_labels and len(set(self.action_labels)) != len(self.actions):
            raise ValueError("action_labels must give each action a label of its own")
        chances = self.constant_probabilities
        if chances and (
            len(chances) != len(self.actions) or not sum_to_one(sum(chances), len(chances))
        ):
            raise ValueError("probability must give each action a chance, and these must sum to 1")
        return self

    @property
    def constant_probabilities(self) -> tuple[float, ...] | None:
        """The chance of each action, where the design fixes it."""
        if not isinstance(self.probability, float):
            return self.probability
        if len(self.actions) == 2:
            return (1 - self.probability, self.probability)
        return (self.probability,) * len(self.actions)

    @property
    def sign(self) -> int:
        """What an outcome is multiplied by to become a reward."""
        return 1 if self.better == "higher" else -1


class Spec(Section):
    title: str = ""
    columns: Columns = Field(default_factory=Columns)
    file: File = Field(default_factory=File)
    design: Design = Field(default_factory=Design)
    participants: Participants = Field(default_factory=Participants)
    tables: dict[str, TableRoles] = Field(default_factory=dict, max_length=100)
    derive: dict[str, Definition] = Field(default_factory=dict, max_length=200)
    rows: RowRule = Field(default_factory=RowRule)
    labels: dict[str, str | Label] = Field(default_factory=dict)
    effects: PlannedAnalysis = Field(default_factory=PlannedAnalysis)
    analyses: dict[str, PlannedAnalysis] = Field(default_factory=dict, max_length=1000)
    plan: PlanRules = Field(default_factory=PlanRules)
    learner: LearnerSection = Field(default_factory=LearnerSettings)
    monitoring: Monitoring = Field(default_factory=Monitoring)

    @field_validator("tables")
    @classmethod
    def _named(cls, tables: dict[str, TableRoles]) -> dict[str, TableRoles]:
        if PARTICIPANTS in map(check_table_name, tables):
            raise ValueError("describe the participants' table under [participants]")
        return tables

    @field_validator("effects")
    @classmethod
    def _primary(cls, effects: PlannedAnalysis) -> PlannedAnalysis:
        if effects.role not in (None, "primary"):
            raise ValueError("it is the primary analysis, so put any other under [analyses]")
        return effects

    @field_validator("analyses")
    @classmethod
    def _others(cls, analyses: dict[str, PlannedAnalysis]) -> dict[str, PlannedAnalysis]:
        names = [PRIMARY, "", *map(fold, analyses)]
        if len(set(names)) < len(names):
            raise ValueError(f'each needs a name of its own, and "{PRIMARY}" is that of [effects]')
        return analyses

    def __eq__(self, other: object) -> bool:
        """By what they state: a key that is given its default overrules what would be inherited."""
        return self is other or (isinstance(other, Spec) and self.to_toml() == other.to_toml())

    @property
    def planned(self) -> dict[str, PlannedAnalysis]:
        """The analysis plan by name, [effects] first."""
        return {PRIMARY: self.effects, **self.analyses}

    def role_of(self, analysis: str) -> Standing:
        return "primary" if analysis == PRIMARY else self.analyses[analysis].role or "secondary"

    @property
    def table_names(self) -> Names:
        """The tables other than the log that the study file describes."""
        return (PARTICIPANTS,) * (self.participants != Participants()) + tuple(self.tables)

    @property
    def joins(self) -> bool:
        """Whether the log that is analysed is more than the log that was loaded."""
        return bool(self.table_names or self.derive or self.rows.keep)

    def label(self, column: str) -> Label:
        """What [labels] says of a column, or of the one that a role's name stands for."""
        names = fold(column), fold(self.columns.by_role.get(fold(column), column))
        found = next((each for key, each in self.labels.items() if fold(key) in names), Label())
        return Label(name=found) if isinstance(found, str) else found

    @classmethod
    def read(cls, source: "SpecSource") -> "Spec":
        """A spec from the path of a study file, or from the same keys in a dictionary."""
        if isinstance(source, Spec):
            return source
        if isinstance(source, Mapping):
            try:
                return cls.model_validate(source)
            except ValidationError as error:
                raise SpecError(_explain(error)) from None
        try:
            return cls.from_toml(Path(source).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise SpecError(f"Cannot read the study file {source}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise SpecError(f"The study file {source} is not UTF-8. Save it as UTF-8.") from None

    @classmethod
    def from_toml(cls, text: str) -> "Spec":
        try:
            return cls.read(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise SpecError(f"The study file is not valid TOML: {error}.") from None

    def to_toml(self) -> str:
        return tomli_w.dumps(self._stated())

    def changed(self, section: str, /, **keys: object) -> "Spec":
        """A checked copy with some keys of one section replaced. None removes a key."""
        stated = self._stated()
        merged = {**stated.get(section, {}), **keys}
        kept = {key: value for key, value in merged.items() if value is not None}
        return Spec.read({**stated, section: kept})

    def _stated(self) -> dict[str, Any]:
        stated = self.model_dump(mode="json", exclude_unset=True, exclude_none=True, by_alias=True)
        return {key: value for key, value in stated.items() if value != {}}

    @property
    def named_outcomes(self) -> Names:
        """Every column that an analysis or the learner names as its outcome."""
        roles = self.columns
        features = (part for name in self.named_features for part in (name, *name.split(":")))
        known = (*features, *(roles.context or ()), roles.available or "available")
        settled = set(map(fold, (*known, roles.action or "action")))
        # What is settled at one decision can be an earlier one's outcome, and keeps its own role.
        planned = self.planned.values()
        named = [e.outcome for e in planned if not (e.lag and fold(e.outcome or "") in settled)]
        named.append(self.learner.reward)
        return tuple(dict.fromkeys(filter(None, named)))

    @property
    def named_features(self) -> Names:
        """Every feature that the plan and [learner] name."""
        learner = self.learner
        named = tuple(name for each in self.planned.values() for name in each.features)
        return tuple(dict.fromkeys(named + learner.reward_features + learner.policy_features))


SpecSource: TypeAlias = Spec | Mapping[str, Any] | str | PathLike[str]

SECTIONS: dict[str, type[Section]] = {
    name: field.annotation
    for name, field in Spec.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
}


_ENTRIES: dict[str, type[Section]] = {
    "tables": TableRoles,
    "derive": Window,
    "labels": Label,
    "analyses": PlannedAnalysis,
}


def _explain(error: ValidationError) -> str:
    # Of the ways in which an entry could have been meant, the one that was read furthest.
    first = error.errors()[0]
    if first["loc"][0] in _ENTRIES.keys() - {"analyses"}:
        first = max(error.errors(), key=lambda each: len(each["loc"]))
    path = [str(part) for part in first["loc"]]
    if entry := len(path) > 2 and first["type"] == "extra_forbidden" and _ENTRIES.get(path[0]):
        keys = [field.alias or name for name, field in entry.model_fields.items()]
        return f'[{path[0]}] {path[1]} has an unknown key, "{path[-1]}". {suggest(path[-1], keys)}'
    section = SECTIONS.get(path[0])
    where = " ".join([f"[{path[0]}]", *path[1:2]]) if section or path[0] in _ENTRIES else path[0]
    if path[0] == "analyses" and len(path) > 2:
        where = f"[analyses.{path[1]}] {path[2]}"
    if first["type"] == "extra_forbidden" and len(path) <= 2:
        key = path[-1]
        homes = [name for name, model in SECTIONS.items() if key in model.model_fields]
        known = (section or Spec).model_fields
        hint = f"It belongs under [{homes[0]}]." if homes else suggest(key, known)
        return f"The study file has an unknown key, {where}. {hint}"
    if first["type"] == "value_error":
        return f"{where} is not valid: {first['msg'].removeprefix('Value error, ')}."
    return f"{where} cannot be {first['input']!r}: {first['msg'].replace('Input', 'it', 1)}."
