"""The learner's settings."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    field_validator,
    model_validator,
)

from jitai_dash.core.section import Names, Section

Kind: TypeAlias = Literal["actor-critic", "posterior"]
RewardModel: TypeAlias = Literal["centred", "per_action"]
Updates: TypeAlias = Literal["step", "nightly", "weekly"]
Moderate: TypeAlias = Annotated[float, Field(ge=-1e12, le=1e12)]
Positive: TypeAlias = Annotated[float, Field(ge=1e-12, le=1e12)]
Limits: TypeAlias = tuple[float, float]
Pooling: TypeAlias = Literal["participant", "study"]
Scaling: TypeAlias = Literal["standard", "none"] | Mapping[str, Any]

NO_LIMITS = (0.0, 1.0)
SELECTION = {"participants", "until_decision", "until"}
"""The settings that choose rows, and say nothing of the learner itself."""
PRIOR = ("prior_mean", "prior_sd", "noise_sd")
UNIT_PRIOR: dict[str, Any] = {"prior_mean": (0.0,), "prior_sd": (1.0,), "noise_sd": 1.0}
OWN_KEYS: dict[Kind, Names] = {
    "actor-critic": ("penalty", "initial_policy"),
    "posterior": ("model", *PRIOR, "smoothing"),
}
"""The settings that only one kind of learner has."""
TUNING = ("penalty", "limits", *PRIOR, "smoothing", "updates", "delay_hours", "deployed")
"""The settings that change neither a learner's rows nor its terms, once its scale is filled in."""


class Scale(Section):
    centre: float
    sd: PositiveFloat


class Smoothing(Section):
    """The chance of treatment is the posterior mean of a logistic curve between the limits."""

    steepness: Positive
    offset: Positive = 1


class LearnerSettings(Section):
    """A learner and the rows that it is fitted on.

    The same model is the study file's [learner], the key of a cached fit, a part of the What if
    page's address, and what a result or a saved run keeps of its settings.
    """

    kind: Kind = "actor-critic"
    model: RewardModel | None = None
    reward: str | None = None
    reward_features: Names = ()
    policy_features: Names = ()
    penalty: PositiveFloat = 0.1
    initial_policy: tuple[float, ...] | None = None
    prior_mean: Annotated[tuple[Moderate, ...], Field(min_length=1)] | None = None
    prior_sd: Annotated[tuple[Positive, ...], Field(min_length=1)] | None = None
    noise_sd: Positive | None = None
    smoothing: Smoothing | None = None
    updates: Updates = "step"
    delay_hours: Annotated[float, Field(ge=0, le=1e6)] = 0
    pooling: Pooling = "participant"
    deployed: bool = False
    """The trial ran this learner. On a result: this very learner, on these very rows."""
    scale: Literal["standard", "none"] | dict[str, Scale] | None = None
    limits: Limits = NO_LIMITS
    participants: Names | None = None
    until_decision: int | None = None
    until: date | None = None
    """The last date that counts, in the study's time zone."""

    @field_validator("prior_mean", "prior_sd", mode="before")
    @classmethod
    def _listed(cls, values: object) -> object:
        return (values,) if isinstance(values, int | float) else values

    @field_validator("limits")
    @classmethod
    def _ordered(cls, limits: Limits) -> Limits:
        if not 0 <= limits[0] < limits[1] <= 1:
            raise ValueError("give two chances, the lower limit first, such as 0.2 and 0.8")
        return limits

    @model_validator(mode="after")
    def _live_scale(self) -> Self:
        if self.deployed and self.scale == "standard":
            raise ValueError(
                'a deployed learner cannot have known the study\'s final SDs; set scale to "none" '
                "or to the fixed centres and SDs that it used"
            )
        return self

    def __hash__(self) -> int:
        return hash((self.features, self.penalty, self.limits, self.participants))

    @property
    def scaling(self) -> Literal["standard", "none"] | dict[str, Scale]:
        """`scale` with its default filled in. A prior is in the units as logged."""
        informed = any(getattr(self, key) for key in PRIOR)
        return self.scale or ("none" if self.deployed or informed else "standard")

    @property
    def featured(self) -> bool:
        """Whether a study file's learner is shown unasked: it ran, or the file names its kind."""
        return self.deployed or "kind" in self.model_fields_set

    @property
    def centred(self) -> bool:
        """Whether actions are centred on their logged probabilities."""
        return self.model == "centred"

    @property
    def scheduled(self) -> bool:
        """Whether a decision may be made without knowing every earlier outcome."""
        return self.updates != "step" or self.delay_hours > 0

    @property
    def features(self) -> Names:
        return (*self.reward_features, *self.policy_features)

    def without(self, *keys: str) -> Self:
        """A copy with some settings at their defaults, so that fits can share what is left."""
        return self.model_copy(update={key: type(self).model_fields[key].default for key in keys})


def _for_every_run(settings: LearnerSettings) -> LearnerSettings:
    if settings.limits != NO_LIMITS:
        raise ValueError("limits belongs under [design]")
    if settings != settings.without(*SELECTION):
        raise ValueError("participants and cut-offs belong to a what-if run, not to the study file")
    for key in OWN_KEYS["posterior"]:
        if settings.kind != "posterior" and getattr(settings, key):
            raise ValueError(f'{key} is for a posterior sampler, so add kind = "posterior"')
    return settings


LearnerSection: TypeAlias = Annotated[LearnerSettings, AfterValidator(_for_every_run)]
