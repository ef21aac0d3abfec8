"""The log that an analysis applies to: its component, outcome, rows, lag and span."""

import re
from dataclasses import replace

import numpy as np

from jitai_dash.core.analysed import AnalysedLog, later_rows, with_roles
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Bools, Categories, Floats, Ints
from jitai_dash.core.components import component_log, component_of
from jitai_dash.core.errors import NotEstimable, SpecError
from jitai_dash.core.features import PAST_OUTCOMES, columns_of, context
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold


def is_distal(spec: Spec, analysis: Analysis) -> bool:
    """Whether the outcome is measured once a participant, at the end."""
    listed = map(fold, spec.participants.distal_outcomes)
    return analysis.method == "dcee" or fold(analysis.outcome or "") in listed


def randomised_log(log: Log, analysis: Analysis) -> Log:
    """The log of the component that an analysis is about."""
    component = component_of(log.spec, analysis)
    return log if component is None else component_log(log, component)


def analysed_log(log: Log, analysis: Analysis) -> Log:
    """The log as a complete analysis sees it. With `where`, the log must have `derived`."""
    if log.unusable:
        raise SpecError(log.unusable)
    name, distal = str(analysis.outcome), is_distal(log.spec, analysis)
    lag, span, randomised = analysis.lag, analysis.span, randomised_log(log, analysis)
    typed = _with_outcome(randomised, name, analysis.outcome_type)
    if not (analysis.where or lag or span > 1 or distal or randomised is not log):
        return typed
    # These outcomes reach past the next decision, or are a feature at this one.
    apart = distal or span > 1 or (lag and fold(name) in map(fold, context(log)))
    history = log if apart else _with_outcome(log, name, analysis.outcome_type)
    past = [each for each in columns_of(analysis.features, log.columns) if each in PAST_OUTCOMES]
    if past and apart and fold(name) == fold(log.spec.columns.outcome_name):
        raise SpecError(
            f'"{past[0]}" is not complete by the next decision when the outcome spans later ones, '
            "so it would bias the effect. Leave it out."
        )
    seen = AnalysedLog.of(typed, history=history)
    if analysis.where:
        assert log.derived is not None
        late = [randomised.spec.columns.action or "action", *[name] * (not lag)]
        _refuse_reading(analysis.where, late)
        outside = ~log.derived.condition(analysis.where, "where")
        seen = replace(seen, excluded_by_rule=_either(log.excluded_by_rule, outside))
    if distal:
        return _at_the_end(seen, analysis)
    if lag:
        seen = _lagged(seen, later_rows(log, lag), log.available)
    seen = _spanned(seen, log, span) if span > 1 else seen
    if randomised.has_probabilities:  # Its actions and their chances are the same.
        for shared in ("probabilities", "probability", "valid_probability"):
            vars(seen)[shared] = getattr(randomised, shared)
    return seen


def outcome_type_of(log: Log, name: str) -> OutcomeType:
    """The type of an outcome whose type is not given."""
    return _with_outcome(log, name, None).spec.design.outcome_type


@per_log
def _with_outcome(log: Log, name: str, outcome_type: OutcomeType | None) -> Log:
    own, derived = log.spec.columns.outcome_name, log.derived
    same = fold(name) == fold(own)
    if same and outcome_type in (None, log.spec.design.outcome_type):
        return log
    values = log.outcome if same else log.column(name)
    if isinstance(values, Categories):
        raise SpecError(f'"{name}" holds text, and an outcome must be numbers or yes and no.')
    seen = values[log.available]
    outcome_type = outcome_type or ("continuous" if len(_misfits(seen, "binary")) else "binary")
    _require_type(name, seen, outcome_type)
    others = (own, *log.spec.columns.secondary_outcomes)
    return with_roles(
        log,
        {"outcome": name, "secondary_outcomes": others},
        {"outcome_type": outcome_type},
        outcome=values,
        awaited=derived.pending(name) if derived and not same else log.awaited,
    )


def _misfits(values: Floats, outcome_type: OutcomeType) -> Floats:
    seen = values[~np.isnan(values)] if outcome_type != "continuous" else values[:0]
    wrong = (seen < 0) | (seen != np.floor(seen)) | ((seen > 1) & (outcome_type == "binary"))
    return np.asarray(seen[wrong])


def _require_type(name: str, values: Floats, outcome_type: OutcomeType) -> None:
    if len(misfits := _misfits(values, outcome_type)):
        raise SpecError(
            f'"{name}" holds {misfits[0]:g}, so it is not a {outcome_type} outcome. '
            "Choose another outcome type."
        )


def _refuse_reading(formula: str, late: list[str]) -> None:
    """An analysis's own action and outcome follow the decision, whatever roles the study gives."""
    tokens = re.findall(r"""'[^']*'|"([^"]*)"|([\w.]+)""", formula)
    read = {fold(quoted or bare) for quoted, bare in tokens}
    if found := [name for name in late if fold(name) in read]:
        raise SpecError(
            f'"{found[0]}" is not known before the decision, so where cannot use it: that would '
            "bias the effect. Pick the rows by something that was measured earlier."
        )


def _either(first: Bools | None, second: Bools) -> Bools:
    return second if first is None else first | second


def _lagged(log: AnalysedLog, later: Ints, available: Bools) -> AnalysedLog:
    """`available` is the study's own, which decides where outcomes are recorded too."""
    known, trusted = ~np.isnan(log.outcome), log.trusted
    due = trusted if log.awaited is None else trusted & ~log.awaited
    for unavailable in (due & ~available, due & ~log.available):
        if unavailable.any() and known.any() and not (known & unavailable).any():
            raise NotEstimable(
                "unavailable_without_outcome",
                "No unavailable decision has an outcome, so a later outcome is known only where "
                "the participant was available then. Treatment may change that, which would bias "
                "the effect. Log the outcome at every decision, or set lag to 0.",
            )
    outcome = log.outcome[later]
    outcome[later < 0] = np.nan
    _require_type(log.spec.columns.outcome_name, outcome, log.spec.design.outcome_type)
    awaited = None if log.awaited is None else log.awaited[later]
    return replace(log, outcome=outcome, awaited=awaited, lagged=True, no_later_decision=later < 0)


def _spanned(log: AnalysedLog, whole: Log, span: int) -> AnalysedLog:
    untreated = log.action == 0
    # Where the log gives only the chance of the action taken, that of the reference is NaN.
    valid = (log.action >= 0) & log.valid_probability & (log.probabilities[:, 0] != 0)
    factor = np.where(log.available, untreated / np.where(valid, log.probability, 1), 1)
    factor = np.append(np.where(log.available & ~valid, np.nan, factor), np.nan)
    weight = np.ones(len(log))
    for ahead in range(1, span):
        weight *= factor[later_rows(whole, ahead)]
    lacking = _either(log.no_later_decision, np.isnan(weight))
    return replace(log, span_weight=weight, no_later_decision=lacking)


def _at_the_end(log: AnalysedLog, analysis: Analysis) -> AnalysedLog:
    about = f'"{analysis.outcome}" is a distal outcome, measured once a participant, so'
    for wrong, why in (
        (analysis.method not in (None, "dcee", "anytime"), "its method must be dcee"),
        (analysis.lag or analysis.span > 1, "it takes no lag or span"),
        (analysis.cluster == "row", "its interval cannot be by row"),
        (len(log.spec.design.actions) > 2, "its effect needs a component with two actions"),
    ):
        if wrong:
            raise SpecError(f"{about} {why}.")
    known = np.flatnonzero(log.trusted & ~np.isnan(log.outcome))
    owner, values = log.participant.codes[known], log.outcome[known]
    if ((np.diff(owner) == 0) & (np.diff(values) != 0)).any():
        raise SpecError(
            f'"{analysis.outcome}" changes within a participant, so it is not a distal outcome. '
            "Choose another method."
        )
    final = np.full(len(log.participants), np.nan)  # It may be logged on one of their rows only.
    final[owner] = values
    action, outcome = np.where(log.available, log.action, 0), final[log.participant.codes]
    awaited = None if log.awaited is None else log.awaited & np.isnan(outcome)
    return replace(log, action=action, outcome=outcome, awaited=awaited, distal=True)
