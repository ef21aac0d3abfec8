"""The closed-form sample size of Liao, Klasnja, Tewari and Murphy (2016)."""

from bisect import bisect_left
from dataclasses import dataclass
from math import sqrt

import numpy as np
from pydantic import Field
from scipy.special import fdtri, ncfdtr

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.core.results import Result, Row, check_level
from jitai_dash.core.section import Section, validated
from jitai_dash.core.spec import Chance
from jitai_dash.simulation.scenario import Scenario

_CONTROLS = 3
"""Their q: the working model of the outcome is quadratic in the day."""
_MOST = 10_000_000
_NOISE_VARIANCE = {"normal": 1, "t5": 5 / 3, "truncated": 0.291125}


class Assumptions(Section):
    """What the formula is told. `jitai_dash.sample_size` describes each."""

    effect: float = Field(ge=-100, le=100)
    decisions: int = Field(ge=1, le=5_000_000)
    decisions_per_day: int = Field(ge=1, le=1440)
    probability: Chance
    availability: float = Field(gt=0, le=1)
    peak_day: int | None = Field(None, ge=1, le=36_500)
    initial_effect: float = Field(0, ge=-100, le=100)
    power: Chance = 0.8
    level: float = 0.95


@dataclass(frozen=True)
class SampleSize(Result):
    """The fewest participants that give the power wanted, with a fixed probability."""

    participants: int
    power: float
    """With that many."""
    assumptions: Assumptions

    def rows(self) -> list[Row]:
        return [{"participants": self.participants, "power": self.power}]


def closed_form(**assumed: object) -> SampleSize:
    """The least n at which a noncentral F(p, n - q - p) has the power wanted."""
    given = validated(Assumptions, assumed)
    check_level(given.level)
    effects, terms = _effects(given), 1 if given.peak_day is None else 3
    each = given.availability * given.probability * (1 - given.probability) * (effects @ effects)

    def power(n: int) -> float:
        df = n - _CONTROLS - terms
        missed = ncfdtr(terms, df, n * each, fdtri(terms, df, given.level))
        return 1 - float(np.nan_to_num(missed))  # NaN is a chance too small to compute.

    sizes = range(_CONTROLS + terms + 1, _MOST)
    if power(sizes[-1]) < given.power:
        raise SpecError(f"So small an effect needs over {_MOST:,} participants. Give a larger one.")
    least = sizes[bisect_left(sizes, given.power, key=power)]
    return SampleSize(least, power(least), given)


def assumptions_of(scenario: Scenario, effect: float) -> dict[str, float]:
    """What a scenario with a continuous outcome and this average effect tells the formula.

    The effect is standardised by the SD that the controls leave. Of several treatments, one is
    compared with the reference, so decisions given to the others count as unavailable.
    """
    noise = scenario.noise_scale**2 * _NOISE_VARIANCE[scenario.noise]
    sd = sqrt(noise + scenario.baseline_sd**2 + scenario.drift**2 / 2)
    reference, treatment = scenario.fixed_probabilities[:2]
    return {
        "effect": effect / sd if sd else 0,
        "decisions": scenario.decisions,
        "decisions_per_day": scenario.decisions_per_day,
        "probability": treatment / (reference + treatment),
        "availability": scenario.availability * (reference + treatment),
    }


def _effects(given: Assumptions) -> Floats:
    """The standardised effect at each decision: constant, or quadratic in the day."""
    if given.peak_day is None:
        if given.initial_effect:
            raise SpecError("An initial effect needs a peak day, without which it is constant.")
        return np.full(given.decisions, given.effect)
    day = np.arange(given.decisions) // given.decisions_per_day
    rise = day * (2.0 * (given.peak_day - 1) - day)
    if day[-1] < 2 or rise.mean() <= 0 or (given.effect - given.initial_effect) * given.effect <= 0:
        raise SpecError(
            "No effect that is quadratic in the day peaks then and has that average. It needs "
            "three days or more, a later peak, or an initial effect smaller than the average."
        )
    return np.asarray(
        given.initial_effect + (given.effect - given.initial_effect) * rise / rise.mean()
    )
