"""A policy under other settings, beside the current one and what the trial logged."""

from dataclasses import asdict, dataclass, field

from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import INTERNAL, Row
from jitai_dash.core.section import Names
from jitai_dash.inference.result import WithFindings
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.model import parameter_label
from jitai_dash.learner.policies import Coefficient, Policies, final_policies
from jitai_dash.learner.refit import Refit, TreatmentChance


@dataclass(frozen=True)
class Rerun(WithFindings):
    """A policy under other settings, beside the current one and what the trial logged."""

    revision: int
    settings: LearnerSettings
    theta: tuple[Coefficient, ...]
    new: TreatmentChance
    current: TreatmentChance | None
    """The study file's learner, on all its rows; None where that cannot be fitted."""
    logged: TreatmentChance
    """On the new policy's rows."""
    policies: Policies = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        chances = {"new": self.new, "current": self.current, "logged": self.logged}
        return [{"policy": name, **asdict(one)} for name, one in chances.items() if one]


def policy_row(
    actions: Names, chance: TreatmentChance, gain: Gain | None, theta: tuple[Coefficient, ...]
) -> Row:
    """One policy as a row of a table that compares several."""
    return {
        **{f"probability_{key}": getattr(chance, key) for key in ("low", "mean", "high")},
        "prompts_per_day": chance.prompts_per_day,
        "gain": gain and gain.estimate,
        "gain_lower": gain and gain.lower,
        "gain_upper": gain and gain.upper,
        **{f"theta {parameter_label(actions, at.action, at.term)}": at.value for at in theta},
    }


def rerun(refit: Refit, current: TreatmentChance | None, revision: int) -> Rerun:
    training, untreated = refit.training, refit.training.logged[0]
    logged = refit.chance(untreated, untreated[training.known] if training.mostly_known else None)
    fits = final_policies(refit)
    return Rerun(
        revision, refit.settings, fits.coefficients(), refit.treatment, current, logged, fits
    )
