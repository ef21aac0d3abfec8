"""How long an effect lasts: the average effect on the outcome at each later decision."""

from dataclasses import dataclass

from jitai_dash.core.analysis import MAX_DECISIONS_AHEAD, Analysis
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.log import Log
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.work import Progress, run_all
from jitai_dash.inference.effects import Effects, Estimating
from jitai_dash.inference.products import threads_for
from jitai_dash.inference.result import AnalysisResult


@dataclass(frozen=True)
class Delayed:
    lag: int
    rows_used: int
    estimate: Estimate


@dataclass(frozen=True, eq=False)
class Lags(AnalysisResult):
    """The average effect at each lag from 0, each from a fit of its own. It is exploratory."""

    effects: tuple[Delayed, ...]
    stopped: str | None
    """Why the next lag has no estimate, if that is where they end."""

    def rows(self) -> list[Row]:
        return [{"lag": e.lag, "rows_used": e.rows_used, **plain(e.estimate)} for e in self.effects]


def over_lags(
    log: Log, analysis: Analysis, most: int, estimate: Estimating, progress: Progress | None = None
) -> Lags:
    """Any moderators stay on as controls."""
    if not 1 <= most <= MAX_DECISIONS_AHEAD:
        raise SpecError(f"The last lag must be from 1 to {MAX_DECISIONS_AHEAD}, and is {most}.")

    def at(lag: int) -> Effects | str:
        try:
            return estimate(analysis.averaged.changed(lag=lag))
        except NotEstimable as refusal:
            if lag <= 1:
                raise
            return str(refusal)

    fits = run_all(at, range(most + 1), progress, threads_for(len(log)))
    stopped = next((each for each in fits if isinstance(each, str)), None)
    found = [r for r in fits[: fits.index(stopped) if stopped else None] if not isinstance(r, str)]
    effects = (Delayed(r.analysis.lag, r.rows_used, each) for r in found for each in r.estimates)
    return Lags(tuple(effects), stopped, analysis=found[0].analysis, spec=found[0].spec)
