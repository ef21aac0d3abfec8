"""The learner's settings."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, PositiveFloat, field_validator, model_validator

from jitai_dash.core.section import Names, Section

Limits: TypeAlias = tuple[float, float]
Pooling: TypeAlias = Literal["participant", "study"]
Scaling: TypeAlias = Literal["standard", "none"] | Mapping[str, Any]

NO_LIMITS = (0.0, 1.0)
SELECTION = {"participants", "until_decision", "until"}
"""The settings that choose rows, and say nothing of the learner itself."""


class Scale(Section):
    centre: float
    sd: PositiveFloat


class LearnerSettings(Section):
    """A learner and the rows that it is fitted on.

    The same model is the study file's [learner], the key of a cached fit, a part of the What if
    page's address, and what a result or a saved run keeps of its settings.
    """

    kind: Literal["actor-critic"] = "actor-critic"
    reward_features: Names = ()
    policy_features: Names = ()
    penalty: PositiveFloat = 0.1
    initial_policy: tuple[float, ...] | None = None
    pooling: Pooling = "participant"
    deployed: bool = False
    """The trial ran this learner. On a result: this very learner, on these very rows."""
    scale: Literal["standard", "none"] | dict[str, Scale] | None = None
    limits: Limits = NO_LIMITS
    participants: Names | None = None
    until_decision: int | None = None
    until: date | None = None
    """The last date that counts, in the study's time zone."""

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
        """`scale` with its default filled in."""
        return self.scale or ("none" if self.deployed else "standard")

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
    return settings


LearnerSection: TypeAlias = Annotated[LearnerSettings, AfterValidator(_for_every_run)]
