"""The learner's settings: the study file's [learner]."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from jitai_dash.core.section import Names, Section


class Scale(Section):
    centre: float
    sd: PositiveFloat


class Learner(Section):
    reward_features: Names = ()
    policy_features: Names = ()
    penalty: PositiveFloat = 0.1
    initial_policy: tuple[float, ...] | None = None
    pooling: Literal["participant", "study"] = "participant"
    deployed: bool = False
    scale: Literal["standard", "none"] | dict[str, Scale] | None = None

    @model_validator(mode="after")
    def _live_scale(self) -> Self:
        if self.deployed and self.scale == "standard":
            raise ValueError(
                'a deployed learner cannot have known the study\'s final SDs; set scale to "none" '
                "or to the fixed centres and SDs that it used"
            )
        return self

    @property
    def scaling(self) -> Literal["standard", "none"] | dict[str, Scale]:
        """`scale` with its default filled in."""
        return self.scale or ("none" if self.deployed else "standard")
