"""A log with another column as its outcome."""

from dataclasses import replace

import numpy as np

from jitai_dash.core.arrays import Categories
from jitai_dash.core.errors import SpecError
from jitai_dash.core.log import Log
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.text import fold


def with_outcome(log: Log, name: str | None, outcome_type: OutcomeType | None) -> Log:
    """Without a type, another column counts as binary if it is all 0 and 1, else continuous."""
    own = log.spec.columns.outcome_name
    if name is None or fold(name) == fold(own):
        if outcome_type in (None, log.spec.design.outcome_type):
            return log
        name = own
    return log.memo(("outcome", name, outcome_type), lambda: _swap(log, own, name, outcome_type))


def _swap(log: Log, own: str, name: str, outcome_type: OutcomeType | None) -> Log:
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
