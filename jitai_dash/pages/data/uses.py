"""What a study uses each column for, and changing that."""

from collections.abc import Collection

from jitai_dash.core.features import columns_of
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.derive import sources
from jitai_dash.derive.formulas import parse
from jitai_dash.derive.recipes import UNDEFINED
from jitai_dash.ingest.roles import ROLES, listed
from jitai_dash.pages.session import Visit

_ROLES = {role: f"the {role}" for role in ROLES} | {
    "available": "the availability",
    "secondary_outcomes": "a secondary outcome",
}


def save(visit: Visit, spec: Spec, said: str) -> str:
    """Stores a study file, and gives the sentence that confirms it."""
    visit.store.set_spec(visit.info.name, spec, by=visit.access.holder)
    return said


def labelled(spec: Spec, column: str) -> str:
    """A column in a picker, where two with one label must still be told apart."""
    label = spec.label(column).name
    return f"{column}: {label}" if label and label != column else column


def uses_of(spec: Spec, column: str) -> list[str]:
    """Such as "the outcome" and "a control"."""
    named = {words: listed(getattr(spec.columns, role)) for role, words in _ROLES.items()} | {
        "a control": spec.effects.controls,
        "a moderator": spec.effects.moderators,
        "a feature of the policy": spec.learner.reward_features + spec.learner.policy_features,
        "part of the rule for rows": sources.kept_by(spec),
    }
    for name, each in {"primary": spec.effects, **spec.analyses}.items():
        where = parse(each.where, name).columns if each.where else ()
        features = () if each is spec.effects else (*each.moderators, *each.controls)
        named[f'part of the analysis "{name}"'] = (*features, *where, *listed(each.outcome))
    return [
        words
        for words, names in named.items()
        if fold(column) in map(fold, columns_of(names, [*spec.derive]))
    ]


def still_to_derive(spec: Spec) -> list[str]:
    """The roles that were left open at the upload, in words."""
    undefined = (name for name, definition in spec.derive.items() if definition == UNDEFINED)
    return [use for name in undefined for use in uses_of(spec, name)]


def placeholder(role: str, taken: Collection[str]) -> str:
    """The name of the column that holds a role's place until it is derived."""
    name = role
    while name in map(fold, taken):
        name = f"derived_{name}"
    return name


def without_placeholders(spec: Spec) -> Spec:
    """Without those whose role another column has taken."""
    read = {fold(name) for own in spec.derive for name in sources.reads(spec, own)}
    spare = [
        name
        for name, definition in spec.derive.items()
        if definition == UNDEFINED and not uses_of(spec, name) and fold(name) not in read
    ]
    return spec.changed("derive", **dict.fromkeys(spare))


def with_label(spec: Spec, column: str, name: str, unit: str, log: bool) -> Spec:
    stated = {
        key: value for key, value in {"name": name, "unit": unit, "log": log}.items() if value
    }
    own = next((key for key in spec.labels if fold(key) == fold(column)), column)
    return spec.changed("labels", **{own: name if [*stated] == ["name"] else stated or None})
