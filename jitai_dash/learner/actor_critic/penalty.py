"""The policy as the penalty varies, and the penalty that keeps it exploring."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.learner import NO_LIMITS, LearnerSettings, Limits
from jitai_dash.core.results import Result, Row
from jitai_dash.core.section import Names
from jitai_dash.core.work import Progress
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.refit import Policies, Refit
from jitai_dash.learner.rerun import Outline, Parameter, outline, parameters
from jitai_dash.learner.training import Training

SHARE_INSIDE = 0.95
_MULTIPLES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_SEARCHED = [10.0**power for power in range(9, -7, -1)]


@dataclass(frozen=True)
class Stop:
    penalty: float
    theta: tuple[Parameter, ...]
    outline: Outline
    certified: bool
    gain: Gain | None


@dataclass(frozen=True)
class PenaltyPath(Result):
    penalty: float
    units: str
    actions: Names
    stops: tuple[Stop, ...]
    no_gain: str | None
    """Why a stop has no gain, if any has none."""

    def rows(self) -> list[Row]:
        return [
            {
                "penalty": stop.penalty,
                **{
                    f"probability_{key}": getattr(stop.outline, key)
                    for key in ("low", "mean", "high")
                },
                "gain": stop.gain and stop.gain.estimate,
                "gain_lower": stop.gain and stop.gain.lower,
                "gain_upper": stop.gain and stop.gain.upper,
                "certified": stop.certified,
                **{f"theta {one.action} {one.term}": one.value for one in stop.theta},
            }
            for stop in self.stops
        ]


def penalty_path(
    refit: Refit, gain_of: Callable[[LearnerSettings], Gain], progress: Progress | None = None
) -> PenaltyPath:
    """From a hundredth of the refit's penalty to a hundred times it."""
    training, own = refit.training, refit.settings.penalty
    stops, no_gain = [], None
    for multiple in _MULTIPLES:
        settings, gain = refit.settings.model_copy(update={"penalty": own * multiple}), None
        try:
            gain = gain_of(settings)
        except NotEstimable as error:
            no_gain = str(error)
        at = Refit.of(training, settings)
        theta, certified = parameters(Policies.of(at)), bool(at.fit.certified.all())
        stops.append(
            Stop(settings.penalty, theta, replace(outline(at), label=at.label), certified, gain)
        )
        if progress:
            progress(len(stops), len(_MULTIPLES))
    return PenaltyPath(own, refit.units, training.model.actions, tuple(stops), no_gain)


@dataclass(frozen=True)
class Floor(Result):
    limits: Limits
    penalty: float
    share_inside: float
    """Of the logged contexts, before any clipping."""
    binding: bool
    """False if even the smallest penalty that was tried stays inside the limits."""

    def rows(self) -> list[Row]:
        return [asdict(self)]


def penalty_for_floor(
    training: Training, settings: LearnerSettings, limits: Limits, progress: Progress | None = None
) -> Floor:
    """The smallest penalty, to four digits, that keeps 95% of contexts inside the limits.

    It comes down from a nearly uniform policy, and stops where the policy first leaves them.
    """
    lower, upper = limits
    if not 0 <= lower < upper <= 1 or limits == NO_LIMITS:
        raise SpecError("An exploration floor needs limits between 0 and 1, such as 0.2 and 0.8.")
    training.require_rows()
    tried: dict[float, float] = {}

    def inside(penalty: float) -> bool:
        chances = Refit.of(
            training, settings.model_copy(update={"penalty": penalty, "limits": NO_LIMITS})
        ).chances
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
