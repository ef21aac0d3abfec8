"""A trial's other randomised components, each as a log with its own action and probabilities."""

from contextlib import suppress

import numpy as np

from jitai_dash.core.analysed import with_roles
from jitai_dash.core.analysis import AnalysisKeys
from jitai_dash.core.arrays import Bools, Categories, Floats, Ints
from jitai_dash.core.errors import SpecError
from jitai_dash.core.features import feature_column
from jitai_dash.core.labels import column_name
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import YES_NO, fold

KEYS = ("action", "actions", "action_labels", "probability", "available")


def component_of(spec: Spec, analysis: AnalysisKeys) -> AnalysisKeys | None:
    """The keys that describe an analysis's component, or None if that is the study's own."""
    given = {key: value for key in KEYS if (value := getattr(analysis, key)) is not None}
    own = spec.columns.action or "action"
    if given.keys() <= {"action"} and fold(analysis.action or own) == fold(own):
        return None
    return AnalysisKeys.model_construct(**given)


def planned_components(spec: Spec) -> tuple[AnalysisKeys, ...]:
    """The distinct other components that the plan analyses."""
    found = (component_of(spec, each) for each in spec.planned.values())
    return tuple(dict.fromkeys(filter(None, found)))


@per_log
def component_log(log: Log, component: AnalysisKeys) -> Log:
    """The log with another component's action, probabilities and availability."""
    name, chances = component.action, component.probability
    if name is None or chances is None:
        raise SpecError(
            "Another randomised component needs both action, the column that holds it, and "
            "probability: its chance as a number or a column, or one of those for each action."
        )
    listed = chances if isinstance(chances, tuple) else (chances,)
    columns = tuple(each for each in listed if isinstance(each, str))
    fixed = None if columns else listed if len(listed) > 1 else listed[0]
    keys = {"actions": component.actions, "action_labels": component.action_labels}
    try:
        design = Spec().changed("design", probability=fixed, **keys).design
    except SpecError as error:
        raise SpecError(str(error).replace("[design]", f'The component "{name}"')) from None
    if design.actions == ("0", "1") and not design.action_labels:
        called = column_name(log.spec, name)
        design = design.model_copy(update={"action_labels": (f"no {called}", called)})
    actions = len(design.actions)
    if columns and len(columns) != actions and (len(columns), actions) != (1, 2):
        raise SpecError(
            f'"{name}" has {actions} actions, so list a probability column for each, in that order.'
        )
    logged = np.array([_numbers(log, each, "a probability") for each in columns]).T
    own = ("actions", "action_labels", "probability", "probability_of", "limits")
    roles = {"action": name, "probability": columns[0] if len(columns) == 1 else columns or False}
    if component.available is not None:
        roles["available"] = component.available
    return with_roles(
        log,
        roles | {"policy": False, "delivered": False},
        {key: getattr(design, key) for key in own},
        action=_action_codes(log, name, design.actions),
        logged_probability=logged[:, 0] if len(columns) == 1 else logged if columns else None,
        available=_available(log, component.available),
        policy=None,
        delivered=None,
    )


def _available(log: Log, name: str | bool | None) -> Bools:
    if not isinstance(name, str):
        return log.available if name is None else np.ones(len(log), dtype=bool)
    if fold(name) == fold(log.spec.columns.action or "action"):  # randomised only if treated
        return log.action > 0
    values = _numbers(log, name, "availability")
    if len(other := values[(values != 0) & (values != 1) & ~np.isnan(values)]):
        raise SpecError(f'"{name}" holds {other[0]:g}, and availability must be yes or no.')
    return np.asarray(values == 1)


def _numbers(log: Log, name: str, role: str) -> Floats:
    if isinstance(column := feature_column(log, name), Categories):
        raise SpecError(f'"{name}" holds text, so it cannot be {role}.')
    return column


def _action_codes(log: Log, name: str, actions: Names) -> Ints:
    """Each row's place among the actions, or -1. Yes, true and 1.0 all match the action 1."""
    places = {_meaning(action): place for place, action in enumerate(actions)}
    if isinstance(column := log.column(name), Categories):
        values, codes = [*map(_meaning, column.levels)], column.codes
    else:
        distinct, codes = np.unique(column, return_inverse=True)
        values = distinct.tolist()
    found = np.array([*(places.get(value, -1) for value in values), -1], dtype=np.int32)
    held = [f"{each:g}" if isinstance(each, float) else each for each in values]
    if set(held) - {"nan"} and found.max() < 0:
        raise SpecError(
            f'"{name}" holds {", ".join(held[:5])}, and none of its actions, which are '
            f"{', '.join(actions)}. List them under actions, the reference first."
        )
    return found[codes]


def _meaning(word: str) -> str | float:
    with suppress(ValueError):
        return float(word)
    return YES_NO.get(fold(word), fold(word))
