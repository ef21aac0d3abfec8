"""Which of a log's columns plays which role."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.features import HISTORY, columns_of, refuse_if_after_decision
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Columns, Spec
from jitai_dash.core.text import fold

ROLES = (
    "participant",
    "decision",
    "time",
    "day",
    "available",
    "action",
    "probability",
    "outcome",
    "policy",
    "delivered",
)
LISTS = ("secondary_outcomes", "categories", "parameters", "ignore")
EXCLUDED = "excluded_by_user"
"""The column in which an export gives the reason for each row that an investigator left out."""


def listed(role: str | Names | bool | None) -> Names:
    """The columns that a role names."""
    if isinstance(role, str):
        return (role,)
    return role if isinstance(role, tuple) else ()


def role_columns(roles: Columns, among: Iterable[str] = ROLES) -> Names:
    return tuple(name for role in among for name in listed(getattr(roles, role)))


def position_columns(roles: Columns) -> Names:
    """What tells one participant's rows apart. With none, rows have no key."""
    return listed(roles.decision) or listed(roles.time)


def key_columns(roles: Columns) -> Names:
    return listed(roles.participant) + position_columns(roles)


def keying(spec: Spec) -> str:
    """Everything that a row's key depends on."""
    roles = spec.columns
    timed = bool(roles.time) and roles.time in position_columns(roles)
    return repr((key_columns(roles), spec.design.time_zone if timed else None))


def outcome_columns(roles: Columns) -> Names:
    return listed(roles.outcome) + roles.secondary_outcomes


def feature_columns(spec: Spec, names: Sequence[str]) -> Names:
    """The columns that the study file names as context or as a feature."""
    own = spec.columns.by_role | {fold(name): name for name in names}
    named = columns_of([*(spec.columns.context or ()), *spec.named_features], names)
    return tuple(own.get(fold(name), name) for name in named if name not in HISTORY)


def expected_names(spec: Spec) -> set[str]:
    """Folded names that mark a row of a file as its header."""
    return set(map(fold, (*ROLES, *role_columns(spec.columns), *spec.named_features)))


def resolve(spec: Spec, names: Sequence[str]) -> Spec:
    """The spec in the log's own spelling, with roles found under their own names filled in."""
    own = {fold(name): name for name in names}
    # A day may be part of the key too, but a "time" that is named as the decision is a count.
    claimed = set(map(fold, role_columns(spec.columns, (*ROLES, "secondary_outcomes")))) - {"day"}
    found: dict[str, str | Names] = {}
    for role in ROLES + LISTS:
        stated = getattr(spec.columns, role)
        if stated is None and (role in _ALWAYS or role in own.keys() - claimed):
            stated = role
        if named := tuple(own.get(fold(name), name) for name in listed(stated)):
            found[role] = named if role in LISTS or len(named) > 1 else named[0]
    return spec.model_copy(update={"columns": spec.columns.model_copy(update=found)})


_ALWAYS = ("participant", "available", "action", "outcome")
_WITHOUT = {
    "participant": ", or set participant = false if all rows are one person's",
    "available": ", or set available = false if every decision point was available",
}


def require(spec: Spec, roles: Iterable[str], names: Sequence[str], where: str) -> None:
    """Refuses unless the columns of these roles are among `names`. `spec` is resolved."""
    for role in roles:
        for name in listed(getattr(spec.columns, role)):
            if name not in names:
                raise SpecError(
                    f'{where} has no column "{name}". {suggest(name, names)} Name the right one '
                    f"as {role} under [columns] in the study file{_WITHOUT.get(role, '')}."
                )


def check(spec: Spec, names: Sequence[str], where: str) -> None:
    """Refuses a resolved spec that does not fit a log with these columns."""
    _check_distinct(spec.columns)
    require(spec, (role for role in ROLES if role != "outcome"), names, where)
    require(spec, ("categories", "parameters"), names, where)
    features = feature_columns(spec, names)
    for name in features:
        refuse_if_after_decision(spec, name)
        if name not in names:
            raise SpecError(
                f'The study file names "{name}" as context or as a feature, but {where} has no '
                f"such column. {suggest(name, [*names, *HISTORY])}"
            )
    spare = [name for name in names if name not in role_columns(spec.columns, ROLES + LISTS)]
    for name in outcome_columns(spec.columns):
        # Outcomes may come later in a file of their own, so only a likely slip is refused.
        if name not in names and (near := _near(name, [n for n in spare if n not in features])):
            raise SpecError(
                f'{where} has no column "{name}". Did you mean "{near}"? Name the outcome under '
                f'[columns] in the study file, or add an empty "{name}" if it comes later.'
            )
    _check_probability(spec)


def _near(name: str, names: Sequence[str]) -> str | None:
    holding = [own for own in names if fold(name) in fold(own)]
    return next(iter(get_close_matches(name, names, n=1) + holding), None)


def _check_distinct(roles: Columns) -> None:
    """A day or a time may be part of the key, but the other roles need a column each."""
    seen: dict[str, str] = {}
    for role in ("participant", "decision", "available", "action", "probability", "outcome"):
        for name in listed(getattr(roles, role)):
            if name in seen:
                raise SpecError(
                    f'[columns] gives "{name}" as both {seen[name]} and {role}. '
                    "Give each its own column."
                )
            seen[name] = role


def _check_probability(spec: Spec) -> None:
    columns, design = listed(spec.columns.probability), spec.design
    actions = len(design.actions)
    if len(columns) > 1 and len(columns) != actions:
        raise SpecError(
            f"[columns] probability lists {len(columns)} columns for {actions} actions. "
            "List one for each action, in the order of [design] actions."
        )
    if len(columns) == 1 and actions > 2 and design.probability_of != "action_taken":
        raise SpecError(
            f"With {actions} actions, one probability column can only hold the chance of the "
            'action taken. If it does, set probability_of = "action_taken" under [design]; '
            "otherwise list one column for each action."
        )
