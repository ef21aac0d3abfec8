"""From the keys that someone chose to a complete analysis, and the log that it applies to."""

from dataclasses import replace

import numpy as np

from jitai_dash.core.analysis import ROBUST, Analysis, Regression, default_method
from jitai_dash.core.arrays import Categories
from jitai_dash.core.errors import SpecError
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.text import fold


def resolve(log: Log, chosen: Analysis) -> Analysis:
    """The complete analysis: what was chosen, else what the study file says, else the default."""
    spec = log.spec
    own = Analysis(outcome=spec.columns.outcome_name, outcome_type=spec.design.outcome_type)
    asked = own.changed(**spec.effects.stated).changed(**chosen.stated)
    spec = analysed_log(log, asked).spec
    filled = {
        "outcome": spec.columns.outcome_name,
        "outcome_type": spec.design.outcome_type,
        "method": asked.method or default_method(spec.design.outcome_type),
    }
    return Analysis.of(**asked.model_dump() | filled)


def is_primary(log: Log, analysis: Analysis) -> bool:
    """Whether a complete analysis is the study file's. Its anytime interval counts as it too."""

    def meaning(each: Analysis) -> object:
        named = (set(map(fold, names)) for names in (each.moderators, each.features))
        outcome = fold(each.outcome or ""), each.outcome_type
        by_row = each.cluster == "row" or (each.cluster is None and len(log.participants) == 1)
        return *named, outcome, estimator(log, each), each.level, by_row, each.missing

    return meaning(analysis) == meaning(resolve(log, Analysis()))


def estimator(log: Log, analysis: Analysis) -> Regression:
    """The regression that an analysis fits. The anytime interval widens wcls's or emee's."""
    if analysis.method is not None and analysis.method != "anytime":
        return analysis.method
    planned = resolve(
        log, Analysis.of(outcome=analysis.outcome, outcome_type=analysis.outcome_type)
    )
    robust = (method for method in ROBUST if method == planned.method)
    return next(robust, default_method(planned.outcome_type or "continuous"))


def analysed_log(log: Log, analysis: Analysis) -> Log:
    """The log with the analysis's outcome in the place of its own."""
    if log.unusable:
        raise SpecError(log.unusable)
    own, name = log.spec.columns.outcome_name, analysis.outcome
    if name is not None and fold(name) != fold(own):
        return _with_outcome(log, name, analysis.outcome_type)
    if analysis.outcome_type in (None, log.spec.design.outcome_type):
        return log
    return _with_outcome(log, own, analysis.outcome_type)


@per_log
def _with_outcome(log: Log, name: str, outcome_type: OutcomeType | None) -> Log:
    own = log.spec.columns.outcome_name
    values = log.outcome if name == own else log.column(name)
    if isinstance(values, Categories):
        raise SpecError(f'"{name}" holds text, and an outcome must be numbers or yes and no.')
    seen = values[log.available & ~np.isnan(values)]
    misfits = {
        "binary": seen[(seen != 0) & (seen != 1)],
        "count": seen[(seen < 0) | (seen != np.floor(seen))],
    }
    outcome_type = outcome_type or ("continuous" if len(misfits["binary"]) else "binary")
    if len(misfits.get(outcome_type, ())):
        raise SpecError(
            f'"{name}" holds {misfits[outcome_type][0]:g}, so it is not a {outcome_type} outcome. '
            "Choose another outcome type."
        )
    others = (own, *log.spec.columns.secondary_outcomes)
    spec = log.spec.changed("columns", outcome=name, secondary_outcomes=others)
    return replace(log, outcome=values, spec=spec.changed("design", outcome_type=outcome_type))
