"""The policy as the penalty varies, and the penalty that keeps it exploring."""

from dataclasses import asdict, dataclass, field

from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.learner import NO_LIMITS, LearnerSettings, Limits
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.work import Progress
from jitai_dash.learner.gain import Gain, estimate_gain
from jitai_dash.learner.model import parameter_names
from jitai_dash.learner.policies import Coefficient, coefficients
from jitai_dash.learner.refit import Refit, TreatmentChance
from jitai_dash.learner.rerun import policy_row

SHARE_INSIDE = 0.95
_MULTIPLES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_SEARCHED = [10.0**power for power in range(9, -7, -1)]


@dataclass(frozen=True)
class PenaltyFit:
    penalty: float
    theta: tuple[Coefficient, ...]
    chance: TreatmentChance
    certified: bool
    gain: Gain | None


@dataclass(frozen=True)
class PenaltyPath(Result):
    """The policy at each of nine penalties."""

    settings: LearnerSettings
    actions: Names
    fits: tuple[PenaltyFit, ...]
    no_gain: str | None
    """Why a penalty has no gain, if any has none."""
    spec: Spec = field(metadata=INTERNAL)

    def rows(self) -> list[Row]:
        return [
            {"penalty": fit.penalty, "certified": fit.certified}
            | policy_row(self.actions, fit.chance, fit.gain, fit.theta)
            for fit in self.fits
        ]


def penalty_path(refit: Refit, level: float, progress: Progress | None = None) -> PenaltyPath:
    """Refits at penalties from a hundredth of this one to a hundred times it."""
    refit.require_kind("actor-critic", "a penalty")
    model, learned, fits, no_gain = refit.training.model, refit.training.sizes > 0, [], None
    names = parameter_names("theta", model.actions, model.theta_terms)
    refit.training.require_rows()
    for multiple in _MULTIPLES:
        at, gain = refit.changed(penalty=refit.settings.penalty * multiple), None
        try:
            gain = estimate_gain(at, level)
        except NotEstimable as error:
            no_gain = str(error)
        theta = coefficients(names, at.fit.parameters["theta"][learned].reshape(-1, len(names)))
        certified = bool(at.fit.certified.all())
        fits.append(PenaltyFit(at.settings.penalty, theta, at.treatment, certified, gain))
        if progress:
            progress(len(fits), len(_MULTIPLES))
    return PenaltyPath(refit.settings, model.actions, tuple(fits), no_gain, refit.log.spec)


@dataclass(frozen=True)
class Floor(Result):
    """The smallest penalty that keeps the policy exploring."""

    limits: Limits
    penalty: float
    share_inside: float
    """Of the logged contexts, before any clipping."""
    binding: bool
    """False if even the smallest penalty that was tried stays inside the limits."""

    def rows(self) -> list[Row]:
        return [asdict(self)]


def penalty_for_floor(refit: Refit, limits: Limits, progress: Progress | None = None) -> Floor:
    """The smallest penalty, to four digits, that keeps 95% of contexts inside the limits.

    It comes down from a nearly uniform policy, and stops where the policy first leaves them.
    """
    refit.require_kind("actor-critic", "a penalty")
    lower, upper = limits
    if not 0 <= lower < upper <= 1 or limits == NO_LIMITS:
        raise SpecError("An exploration floor needs limits between 0 and 1, such as 0.2 and 0.8.")
    refit.training.require_rows()
    tried: dict[float, float] = {}

    def inside(penalty: float) -> bool:
        chances = refit.changed(penalty=penalty, limits=NO_LIMITS).chances
        bounded = chances[:, 1:] if chances.shape[1] == 2 else chances
        tried[penalty] = float(((bounded >= lower) & (bounded <= upper)).all(axis=1).mean())
        if progress:
            progress(len(tried), len(tried) + 8)
        return tried[penalty] >= SHARE_INSIDE

    enough = None
    for small in _SEARCHED:
        if inside(small):
            enough = small
        elif enough:
            break
    if enough is None:
        raise NotEstimable(
            "floor_out_of_reach",
            f"No penalty that was tried keeps the probability from {lower:g} to {upper:g}. A large "
            "penalty makes all actions equally likely, so choose limits on either side of that, "
            "standardise the scale, or clip to these limits instead.",
        )
    binding = small < enough
    while small < (middle := float(f"{(small * enough) ** 0.5:.4g}")) < enough:
        small, enough = (small, middle) if inside(middle) else (middle, enough)
    return Floor(limits, enough, tried[enough], binding)
