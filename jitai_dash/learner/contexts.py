"""A live service's dictionaries, as the columns that features are made from."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from jitai_dash.core.arrays import Categories, Column
from jitai_dash.core.errors import InputError, SpecError, suggest
from jitai_dash.core.section import Names

_FIRST = np.zeros(1)


def declared(columns: Names, levels: Mapping[str, Sequence[str]]) -> dict[str, Column]:
    """Columns that hold every declared level, for `FeatureMap.of`."""
    for name in levels.keys() - set(columns):
        raise SpecError(f'levels names "{name}", which no feature uses. {suggest(name, columns)}')
    text = {name: tuple(dict.fromkeys(map(str, own))) for name, own in levels.items()}
    return {
        name: Categories(np.arange(len(text[name])), text[name]) if name in text else _FIRST
        for name in columns
    }


def one_row(
    context: Mapping[str, object], columns: Names, levels: Mapping[str, Names]
) -> dict[str, Column]:
    """One context as columns of one row. A missing or unknown value is refused, not imputed."""
    row: dict[str, Column] = {}
    for name in columns:
        value = context.get(name)
        if name in levels and value is not None:
            if str(value) not in levels[name]:
                hint = suggest(str(value), levels[name])
                raise InputError(f'"{value}" is not a level of "{name}". {hint}')
            row[name] = Categories(np.array([levels[name].index(str(value))]), levels[name])
        elif isinstance(value, str):
            raise InputError(
                f'"{name}" is the text "{value}". Pass a number, or list its values when making '
                f'the learner, as in levels={{"{name}": ["{value}", ...]}}.'
            )
        elif isinstance(value, float | Real | np.bool_) and math.isfinite(value):
            row[name] = _FIRST + float(value)
        else:
            raise InputError(
                f'The context has no usable value for "{name}". Supply one, or let a fallback '
                "policy make this decision."
            )
    return row
