"""Which of a log's columns plays which role."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from jitai_dash.core.errors import Advice, MissingColumn, SpecError, suggest
from jitai_dash.core.features import BUILT_IN, columns_of, refuse_if_after_decision
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Columns, Spec
from jitai_dash.core.text import fold
from jitai_dash.derive import sources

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
    "updated",
)
LISTS = ("secondary_outcomes", "categories", "parameters", "ignore")
EXCLUDED = "excluded_by_user"
"""The column in which an export gives the reason for each row that an investigator left out."""
WAITING = "waiting_for_decision"
"""The column in which an export marks the outcomes whose decision has not come."""


class TableColumns(Columns):
    """The roles in a table other than the log. All its other columns merge as outcomes do."""

    days: str | None = None
    dates: Names = ()


def listed(role: str | Names | bool | None) -> Names:
    """The columns that a role names."""
    if isinstance(role, str):
        return (role,)
    return role if isinstance(role, tuple) else ()


def role_columns(roles: Columns, among: Iterable[str] = ROLES) -> Names:
    return tuple(name for role in among for name in listed(getattr(roles, role)))


def position_columns(roles: Columns) -> Names:
    """What tells one participant's rows apart. With none, rows have no key."""
    return (listed(roles.decision) or listed(roles.time)) if roles.key else ()


def key_columns(roles: Columns) -> Names:
    return listed(roles.participant) + position_columns(roles)


def keying(spec: Spec) -> str:
    """Everything that a row's key depends on."""
    roles = spec.columns
    timed = bool(roles.time) and roles.time in position_columns(roles)
    return repr((key_columns(roles), spec.design.time_zone if timed else None))


def outcome_columns(roles: Columns) -> Names:
    return listed(roles.outcome) + roles.secondary_outcomes


def number_columns(roles: Columns) -> Names:
    """The columns that can hold nothing but numbers."""
    return role_columns(
        roles, ("outcome", "probability", "day", "secondary_outcomes", "parameters")
    )


def compared_as_numbers(roles: Columns) -> Names:
    return outcome_columns(roles) + listed(roles.probability)


def ignored_columns(roles: Columns) -> Names:
    """The columns in which a difference is neither news nor a conflict."""
    return (*roles.ignore, *listed(roles.updated), EXCLUDED)


def derived_roles(spec: Spec) -> Names:
    """The roles that a derived column has."""
    named = {role: listed(getattr(spec.columns, role)) for role in ROLES if spec.derive}
    return tuple(
        r for r, names in named.items() if any(sources.derived_name(spec, n) for n in names)
    )


def inputs(spec: Spec, columns: Iterable[str], names: Sequence[str], stop: Names = ()) -> Names:
    """Those of a log's columns that some columns are, or are derived from."""
    own = {fold(name): name for name in names}
    found = map(fold, sources.logged_inputs(spec, columns, stop))
    return tuple(own[name] for name in found if name in own)


def used_columns(spec: Spec, names: Sequence[str]) -> Names:
    """Those of a table's columns that the study file uses, the outcomes first."""
    named = spec.columns
    used = (*inputs(spec, number_columns(named), names), *fixed_columns(spec, names))
    used = (
        tuple(names) if isinstance(named, TableColumns) else used + inputs(spec, spec.derive, names)
    )
    return tuple(name for name in dict.fromkeys(used) if name not in ignored_columns(named))


def fixed_columns(spec: Spec, names: Sequence[str]) -> Names:
    """The columns that are settled at the decision, so that another value is a conflict."""
    named = spec.columns
    used = (*role_columns(named), *named.parameters, *listed(named.date), *sources.kept_by(spec))
    used += sources.planned_inputs(spec)
    found = inputs(spec, used + feature_columns(spec, names), names, outcome_columns(named))
    ignored = names if isinstance(named, TableColumns) else ignored_columns(named)
    return tuple(name for name in found if name not in ignored)


def feature_columns(spec: Spec, names: Sequence[str]) -> Names:
    """The columns that the study file names as context or as a feature."""
    own = spec.columns.by_role | {fold(name): name for name in names}
    named = columns_of([*(spec.columns.context or ()), *spec.named_features], names)
    return tuple(own.get(fold(name), name) for name in named if name not in BUILT_IN)


def expected_names(spec: Spec) -> set[str]:
    """Folded names that mark a row of a file as its header."""
    features = (*(spec.columns.context or ()), *spec.named_features)
    people = spec.participants
    keys = (name for t in spec.tables.values() for name in (t.participant, t.time, t.day, *t.key))
    read = (each.column for each in spec.derive.values() if not isinstance(each, str))
    others = filter(None, (people.id, *people.columns, *people.dates, *keys, *read))
    return set(
        map(fold, (*ROLES, *role_columns(spec.columns), *features, *columns_of(features), *others))
    )


def with_derived(spec: Spec, names: Iterable[str]) -> Names:
    """A log's columns, and those that the study file adds to them."""
    return (*names, *spec.derive, *spec.participants.columns)


def resolve(spec: Spec, names: Sequence[str], late: Collection[str] = ()) -> Spec:
    """The spec in the log's own spelling, with roles found under their own names filled in.

    A `late` column, which the log's first decisions lacked, takes no role from them unasked.
    """
    if isinstance(spec.columns, TableColumns):
        return spec
    own = {fold(name): name for name in with_derived(spec, names)}
    outcomes = (spec.columns.outcome_name, *spec.columns.secondary_outcomes)
    known = set(map(fold, outcomes + spec.participants.distal_outcomes))
    if more := [name for name in spec.named_outcomes if fold(name) not in known]:
        spec = spec.changed("columns", secondary_outcomes=[*outcomes[1:], *more])
    # A day may be part of the key too, but a "time" that is named as the decision is a count.
    claimed = set(map(fold, role_columns(spec.columns, (*ROLES, "secondary_outcomes")))) - {"day"}
    found: dict[str, str | Names | bool] = {}
    for role in ROLES + LISTS:
        stated = getattr(spec.columns, role)
        if stated is None and role in _ALWAYS:
            stated = role
        elif stated is None and role != "updated" and role in own.keys() - claimed:
            lacking = role == "probability" and spec.design.probability is None
            stated = found[role] = (own[role] not in late or lacking) and role
        if named := tuple(own.get(fold(name), name) for name in listed(stated)):
            found[role] = named if role in LISTS or len(named) > 1 else named[0]
    return spec.model_copy(update={"columns": spec.columns.model_copy(update=found)})


_ALWAYS = ("participant", "available", "action", "outcome")
_WITHOUT = {
    "participant": ", or set participant = false if all rows are one person's",
    "available": ", or set available = false if every decision point was available",
}


def missing_column(role: str, name: str, names: Sequence[str], where: str, under: str) -> SpecError:
    remedy = Advice(f"Name the right one as {role} under {under}.", "column")
    return MissingColumn(
        role, name, f'{where} has no column "{name}". {suggest(name, names)} ' + remedy
    )


def require(spec: Spec, roles: Iterable[str], names: Sequence[str], where: str) -> None:
    """Refuses unless the columns of these roles are among `names`. `spec` is resolved."""
    names = with_derived(spec, names)
    for role in roles:
        for name in listed(getattr(spec.columns, role)):
            if name not in names:
                under = f"[columns] in the study file{_WITHOUT.get(role, '')}"
                raise missing_column(role, name, names, where, under)


def check(spec: Spec, names: Sequence[str], where: str) -> None:
    """Refuses a resolved spec that does not fit a log with these columns."""
    _check_distinct(spec.columns)
    for name in key_columns(spec.columns):
        if sources.derived_name(spec, name):
            raise SpecError(f'"{name}" is part of the key, so it must be logged, and not derived.')
    names = with_derived(spec, names)
    require(spec, (role for role in ROLES if role != "outcome"), names, where)
    require(spec, ("categories", "parameters"), names, where)
    features = feature_columns(spec, names)
    for name in features:
        refuse_if_after_decision(spec, name)
        if name not in names:
            raise SpecError(
                f'The study file names "{name}" as context or as a feature, but {where} has no '
                f"such column. {suggest(name, [*names, *BUILT_IN])}"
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
                    f'"{name}" is given as both {seen[name]} and {role}. Give each its own column.'
                )
            seen[name] = role


def _check_probability(spec: Spec) -> None:
    columns, design = listed(spec.columns.probability), spec.design
    actions = len(design.actions)
    if len(columns) > 1 and len(columns) != actions:
        raise SpecError(
            f"There are {len(columns)} probability columns for {actions} actions. "
            "List one for each action, in the order of the actions."
        )
    if len(columns) == 1 and actions > 2 and design.probability_of != "action_taken":
        raise SpecError(
            f"With {actions} actions, one probability column can only hold the chance of the "
            'action taken. If it does, set probability_of = "action_taken" under [design]; '
            "otherwise list one column for each action."
        )
