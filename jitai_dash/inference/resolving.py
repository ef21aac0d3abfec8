"""From the keys that someone chose to a complete analysis, and its place in the plan."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from jitai_dash.core.analysis import (
    INHERITED,
    PRIMARY,
    ROBUST,
    Analysis,
    Fitting,
    default_method,
)
from jitai_dash.core.components import component_of
from jitai_dash.core.errors import JitaiError, SpecError, suggest
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import plain
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.inference.excursions import is_distal, outcome_type_of


def as_written(spec: Spec, name: str) -> Analysis:
    """A planned analysis's own keys, over those that it takes from [effects]."""
    planned = spec.planned
    if name not in planned:
        raise SpecError(f'The plan has no analysis "{name}". {suggest(name, planned)}')
    inherited = {key: value for key, value in spec.effects.stated.items() if key in INHERITED}
    own = {k: v for k, v in planned[name].stated.items() if k in Analysis.model_fields}
    return Analysis.of(**inherited | own)


def as_asked(spec: Spec, chosen: Analysis) -> Analysis:
    """What was chosen, over the planned analysis that it is based on, over the study's roles."""
    written = as_written(spec, chosen.based_on or PRIMARY)
    return _roles(spec).changed(**written.stated).changed(**chosen.stated)


def _roles(spec: Spec) -> Analysis:
    return Analysis(
        moderators=(),
        outcome=spec.columns.outcome_name,
        outcome_type=spec.design.outcome_type,
        action=spec.columns.action or "action",
    )


def resolve(log: Log, chosen: Analysis) -> Analysis:
    """The complete analysis: what was chosen, else what the study file says, else the default."""
    if log.unusable:
        raise SpecError(log.unusable)
    spec, name = log.spec, chosen.based_on or PRIMARY
    asked, own = as_asked(spec, chosen), spec.columns.outcome_name
    outcome = own if fold(asked.outcome or "") == fold(own) else str(asked.outcome)
    outcome_type = asked.outcome_type or outcome_type_of(log, outcome)
    filled = {
        "based_on": None if name == PRIMARY else name,
        "outcome": outcome,
        "outcome_type": outcome_type,
        "method": asked.method or _usual_method(spec, outcome, outcome_type),
        "action": asked.action if component_of(spec, asked) or spec.planned[name].action else None,
    }
    return Analysis.of(**dict(asked) | filled)


def _usual_method(spec: Spec, outcome: str | None, outcome_type: OutcomeType | None) -> Fitting:
    distal = is_distal(spec, Analysis(outcome=outcome))
    return "dcee" if distal else default_method(outcome_type or "continuous")


def as_planned(spec: Spec, analysis: Analysis, name: str) -> dict[str, Any]:
    """The keys that a complete analysis needs in the study file, to stand there under this name."""
    unsaid = dict(Analysis()) | _roles(spec).stated
    unsaid |= {key: getattr(spec.effects, key) for key in INHERITED if name != PRIMARY}
    unsaid["method"] = _usual_method(spec, analysis.outcome, analysis.outcome_type)
    if analysis.outcome != spec.columns.outcome_name:  # Its type must not change with its values.
        unsaid["outcome_type"] = None
    stated = {key: value for key, value in analysis.stated.items() if key != "based_on"}
    return {key: value for key, value in stated.items() if plain(unsaid[key]) != value}


def estimator(log: Log, analysis: Analysis) -> Fitting:
    """What an analysis fits. The anytime interval widens that of wcls, emee or dcee."""
    if analysis.method is not None and analysis.method != "anytime":
        return analysis.method
    keys = ("based_on", "outcome", "outcome_type")
    planned = resolve(log, Analysis.of(**{key: getattr(analysis, key) for key in keys}))
    if is_distal(log.spec, planned):
        return "dcee"
    robust = (method for method in ROBUST if method == planned.method)
    return next(robust, default_method(planned.outcome_type or "continuous"))


def planned_as(log: Log, analysis: Analysis) -> str | None:
    """The planned analysis that a complete one amounts to, with either of its intervals."""
    meaning = _meaning(log, analysis)
    names = (analysis.based_on or PRIMARY, *log.spec.planned)
    return next((name for name in names if _planned_meaning(log, name) == meaning), None)


@per_log
def _planned_meaning(log: Log, name: str) -> Hashable:
    with suppress(JitaiError):
        return _meaning(log, resolve(log, Analysis(based_on=name)))
    return None


def _meaning(log: Log, each: Analysis) -> Hashable:
    """All that bears on an analysis's estimates and its test."""
    named = (frozenset(map(fold, names)) for names in (each.moderators, each.features))
    outcome = fold(each.outcome or ""), each.outcome_type, each.lag, each.span
    by_row = each.cluster == "row" or (each.cluster is None and len(log.participants) == 1)
    rows = each.where.strip(), each.missing, component_of(log.spec, each)
    return *named, outcome, rows, estimator(log, each), each.level, by_row, each.alternative
