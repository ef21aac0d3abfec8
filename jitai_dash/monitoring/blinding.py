"""Which of the other tables, and of their columns, could tell a blinded reader the effect.

The answer comes from the study file alone, so that it cannot itself depend on the data.
"""

import re
from collections.abc import Iterable

from jitai_dash.core.definitions import Window
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold

_ROLES = ("action", "probability", "outcome", "delivered", "policy")


class Telling:
    """The actions, probabilities and outcomes, and all that they are derived from."""

    def __init__(self, spec: Spec) -> None:
        self._names, self._formulas = set(map(fold, _named(spec))), list[str]()
        self.tables: set[str | None] = set()
        """Those that any of them is derived from, whose count of rows may be the outcome."""
        waiting = dict(spec.derive)
        while name := next(filter(self.column, waiting), None):
            if isinstance(definition := waiting.pop(name), Window):
                self._names.add(fold(definition.column))
                self.tables.add(definition.table)
            else:
                self._formulas.append(definition)

    def column(self, name: str) -> bool:
        """Whether it is one of them. To be safe, any mention in a formula counts."""
        return fold(name) in self._names or any(_mentions(each, name) for each in self._formulas)


def availability_tells(spec: Spec) -> bool:
    """Whether availability is derived from actions or outcomes, as a rest after a prompt is.

    Its count then follows the dose, which under a learning policy follows the effect.
    """
    found, waiting = set(map(fold, _named(spec))), dict(spec.derive)

    def follows(name: str) -> bool:
        if isinstance(definition := waiting[name], Window):
            return not definition.table and fold(definition.column) in found
        return any(_mentions(definition, each) for each in found)

    while name := next(filter(follows, waiting), None):
        found.add(fold(name))
        del waiting[name]
    return fold(spec.columns.available or "available") in found


def _mentions(formula: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(fold(name))}(?!\w)", fold(formula)))


def _named(spec: Spec) -> Iterable[str]:
    roles = spec.columns
    yield from (*_ROLES, *roles.secondary_outcomes, *roles.parameters, *spec.named_outcomes)
    yield from spec.participants.distal_outcomes
    for named in (getattr(roles, role) or () for role in _ROLES):
        yield from [named] if isinstance(named, str) else named
    for each in spec.planned.values():
        yield from (name for name in each.component_columns if name != each.available)
