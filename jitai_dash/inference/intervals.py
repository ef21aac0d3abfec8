"""From estimates and their covariance to intervals, joint tests and joint regions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jitai_dash.core.arrays import Floats
from jitai_dash.core.results import EffectScale, Estimate, check_level


def critical_value(level: float, df: int | None) -> float:
    check_level(level)
    upper = (1 + level) / 2
    return float(special.ndtri(upper) if df is None else special.stdtrit(df, upper))


def summarise(
    names: Iterable[tuple[str, str]],
    scale: EffectScale,
    values: ArrayLike,
    errors: ArrayLike,
    df: int | None,
    level: float,
) -> list[Estimate]:
    """Estimates with their intervals and p-values. Each name is an action and a term."""
    values, errors, reach = np.ravel(values), np.ravel(errors), critical_value(level, df)
    tails = -abs(values) / errors
    tails = special.ndtr(tails) if df is None else special.stdtr(df, tails)
    found = zip(names, values.tolist(), errors.tolist(), tails.tolist(), strict=True)
    return [
        Estimate(*name, scale, at, error, at - reach * error, at + reach * error, df, 2 * p)
        for name, at, error, p in found
    ]


def side_of_zero(estimate: Estimate) -> int:
    """1 if the whole interval is above zero, -1 if it is below, and otherwise 0."""
    return (estimate.lower > 0) - (estimate.upper < 0)


@dataclass(frozen=True)
class Reference:
    """The distribution of a Wald statistic: χ², or Hotelling's T² where there are clusters."""

    coefficients: int
    df: int | None

    @property
    def exists(self) -> bool:
        return self.df is None or self.df >= self.coefficients

    def p_value(self, statistic: float) -> float:
        q = self.coefficients
        if self.df is None:
            return float(special.chdtrc(q, statistic))
        spare = self.df - q + 1
        return float(special.fdtrc(q, spare, statistic * spare / (q * self.df)))

    def limit(self, level: float) -> float:
        """The largest statistic inside a joint region."""
        q = self.coefficients
        if self.df is None:
            return float(special.chdtri(q, 1 - level))
        spare = self.df - q + 1
        return float(special.fdtri(q, spare, level)) * q * self.df / spare


def ellipse(centre: Floats, root: Floats, limit: float) -> Floats:
    """Points on the edge of a joint region for two coefficients with covariance `root.T @ root`."""
    angle = np.linspace(0, 2 * np.pi, 121)
    edge: Floats = centre + np.sqrt(limit) * np.column_stack([np.cos(angle), np.sin(angle)]) @ root
    return edge


def anytime_multiplier(level: float, df: int | None, progress: float) -> float:
    """How many standard errors an interval must reach to hold at every look.

    This is the asymptotic confidence sequence of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas
    (2024), carried over to the t distribution. `progress` is the rows used over the rows planned.
    """
    log_alpha = np.log(1 - level)
    v = progress * (np.log(1 - 2 * log_alpha) - 2 * log_alpha)
    normal = np.sqrt((v + 1) / v * (np.log1p(v) - 2 * log_alpha))
    # Beyond 37 the normal tail is too small for a float, and the interval useless anyway.
    tail = special.ndtr(-min(normal, 37))
    return float(normal if df is None else max(normal, -special.stdtrit(df, tail)))
