"""Each action against each earlier one, at chosen values of the moderators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import isfinite

import numpy as np

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Categories, Column, Floats
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.features import FeatureMap
from jitai_dash.core.log import Log
from jitai_dash.core.results import Estimate
from jitai_dash.core.text import fold
from jitai_dash.inference.estimators import RegressionFit

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True)
class Contrast(Estimate):
    """The effect of `action` against `versus`, where the moderators are as in `at`."""

    versus: str
    at: Mapping[str, object]


def contrasts(
    log: Log, analysis: Analysis, fitted: RegressionFit, moderators: FeatureMap
) -> Iterator[Contrast]:
    """By point, then action, then the earlier action. With no moderators there is one point."""
    pairs = sorted(combinations(range(len(fitted.actions)), 2), key=lambda pair: pair[::-1])
    for point in analysis.at or (() if analysis.moderators else ({},)):
        terms = terms_at(log, moderators, point)
        for versus, action in pairs:
            found = fitted.effect_at(action, terms, str(point or ""), analysis.level, versus)
            yield Contrast(**vars(found), versus=fitted.actions[versus], at=dict(point))


def terms_at(log: Log, moderators: FeatureMap, point: Mapping[str, object]) -> Floats:
    """The moderators' terms at a point of `at`, the intercept first."""

    def key(name: str) -> str:
        return fold(log.column_name(name) or name)

    given, columns = {key(name): value for name, value in point.items()}, moderators.columns
    if spare := [name for name in point if key(name) not in map(key, columns)]:
        hint = suggest(spare[0], columns) if columns else "Add it to the moderators."
        raise SpecError(f'at names "{spare[0]}", which is not a moderator. {hint}')
    if lacking := [name for name in columns if key(name) not in given]:
        raise SpecError(f'Each point of at needs a value for every moderator: add "{lacking[0]}".')
    values = {name: _value(moderators, name, given[key(name)]) for name in columns}
    return np.asarray(moderators.matrix(values, 1)[0])


def _value(moderators: FeatureMap, name: str, value: object) -> Column:
    word = fold(str(value))
    if levels := moderators.levels.get(name):
        if word not in map(fold, levels):
            raise SpecError(f'No used row has "{name}" at "{value}". {suggest(word, levels)}')
        spelled = value if value in levels else next(each for each in levels if fold(each) == word)
        return Categories(np.array([levels.index(spelled)]), levels)
    try:
        number = float(_TRUTH.get(word, word))
    except ValueError:
        number = np.nan
    if not isfinite(number):
        raise SpecError(f'"{name}" holds numbers, so at cannot set it to "{value}".')
    return np.array([number])
