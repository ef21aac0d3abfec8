"""From feature names to a matrix: products, indicators, history controls and scaling."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

import numpy as np

from jitai_dash.core.analysed import AnalysedLog
from jitai_dash.core.arrays import Categories, Column, Floats, Rows, run_bounds, sum_before
from jitai_dash.core.days import study_days
from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import Scale
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold

INTERCEPT = "intercept"
PAST_OUTCOMES = ("@previous_outcome", "@mean_outcome")
HISTORY = (*PAST_OUTCOMES, "@decision")
DAYS = "@day"
BUILT_IN = (*HISTORY, DAYS)
"""The features that no column holds: the history controls, and days in study."""
MAX_LEVELS = 100
MAX_TERMS = 200


def factors(feature: str, columns: Iterable[str] = ()) -> Names:
    """The columns that a feature multiplies. A column with a colon in its name is one factor."""
    if ":" not in feature or fold(feature) in map(fold, columns):
        return (feature,)
    return tuple(part.strip() for part in feature.split(":"))


def columns_of(features: Iterable[str], columns: Iterable[str] = ()) -> Names:
    """The distinct columns that some features are made from."""
    known = tuple(columns)
    return tuple(dict.fromkeys(name for feature in features for name in factors(feature, known)))


def context(log: Log) -> Names:
    """The columns known before the decision, which are all that a page's pickers offer."""
    declared, derived = log.spec.columns.context or (), log.derived.before if log.derived else ()
    named = columns_of([*declared, *log.spec.named_features, *derived], log.columns)
    return tuple({fold(name): name for name in reversed(named)}.values())[::-1]


def after_decision(spec: Spec, name: str) -> str | None:
    """What a column is, if its role puts it after the decision."""
    roles = spec.columns
    late = {
        "the action": [roles.action or "action"],
        "an outcome": [roles.outcome_name, *roles.secondary_outcomes, *spec.named_outcomes],
        "a distal outcome": [*spec.participants.distal_outcomes],
        "the record of delivery": [roles.delivered or "delivered"],
    }
    if spec.design.probability_of == "action_taken" and isinstance(roles.probability, str):
        late["the chance of the action taken"] = [roles.probability]
    return next((role for role, names in late.items() if fold(name) in map(fold, names)), None)


def refuse_if_after_decision(spec: Spec, name: str) -> None:
    """Refuses a feature that the action may have caused, which would bias the effect unseen."""
    if role := after_decision(spec, name):
        raise SpecError(
            f'"{name}" is {role}, so it is not known before the decision and cannot be a '
            "moderator, control or feature. Use a column that was measured earlier."
        )


def feature_column(log: Log, name: str) -> Column:
    """A logged column or a built-in feature, for all rows."""
    if isinstance(log, AnalysedLog):
        # Only a lagged outcome can be a feature too, as it stood at this decision.
        if not (log.lagged and fold(name) == fold(log.spec.columns.outcome_name)):
            refuse_if_after_decision(log.spec, name)
        log = log.history
    if name in BUILT_IN:
        return _built_in(log, name)
    refuse_if_after_decision(log.spec, name)
    own = log.column_name(name)
    return log.features[own] if own and log.features else log.column(name)


def feature_values(log: Log, features: Iterable[str], rows: Rows) -> dict[str, Column]:
    """The columns that some features need, on some rows."""
    return {name: feature_column(log, name)[rows] for name in columns_of(features, log.columns)}


@per_log
def _built_in(log: Log, name: str) -> Floats:
    if name == DAYS:
        if (days := study_days(log)) is None:
            raise SpecError("Days in study need a day or a time column. Give a column that role.")
        return days
    if name == "@decision":
        return log.decision.astype(np.float64)
    if log.derived and log.derived.overlaps(own := log.spec.columns.outcome_name):
        raise SpecError(
            f'"{name}" is not known before the decision, since "{own}" reaches past the next one. '
            "Derive a lag that goes back far enough, and use that."
        )
    # Which of two conflicting outcomes is true is unknown, and an excluded one is distrusted.
    seen = log.trusted & ~np.isnan(log.outcome)
    outcome = np.where(seen, log.outcome, 0.0)
    bounds = run_bounds(log.participant.codes)
    count = sum_before(seen.astype(np.float64), bounds)
    if name == "@mean_outcome":
        return np.where(count > 0, sum_before(outcome, bounds), 0.0) / np.maximum(count, 1)
    latest = np.maximum.accumulate(np.where(seen, np.arange(len(log)), 0))
    return np.where(count > 0, outcome[np.roll(latest, 1)], 0.0)


@dataclass(frozen=True)
class FeatureMap:
    """Turns contexts into the terms of a model, the intercept first.

    It remembers the levels and the scale, so the same map serves logged rows, a chart's grid and
    a live decision.
    """

    products: tuple[Names, ...]
    """For each feature, the columns that it multiplies."""
    levels: Mapping[str, Names] = field(default_factory=dict)
    """For each text column its levels, the reference first."""
    scale: Mapping[str, Scale] = field(default_factory=dict)
    """By column, or by `column=level`; applied before products are formed."""

    @classmethod
    def of(cls, features: Sequence[str], values: Mapping[str, Column]) -> "FeatureMap":
        """The unscaled map, with the levels that `values` holds. A repeated feature counts once."""
        distinct: dict[Names, Names] = {}
        for feature in features:
            names = factors(feature, values)
            distinct.setdefault(tuple(sorted(map(fold, names))), names)
        levels = {
            name: levels_of(name, column)
            for name in columns_of(features, values)
            if isinstance(column := values[name], Categories)
        }
        made = cls(tuple(distinct.values()), levels)
        size = sum(prod(len(made.parts(name)) for name in names) for names in made.products)
        if size > MAX_TERMS:
            raise SpecError(
                f"These features make {size:,} terms, and the limit is {MAX_TERMS}. "
                "Use fewer features, or text columns with fewer levels."
            )
        return made

    @property
    def columns(self) -> Names:
        return tuple(dict.fromkeys(name for names in self.products for name in names))

    @property
    def terms(self) -> Names:
        return (INTERCEPT, *(":".join(parts) for parts in self.term_parts))

    @property
    def term_parts(self) -> list[Names]:
        """For each term after the intercept, the parts that it multiplies."""
        return [parts for names in self.products for parts in product(*map(self.parts, names))]

    def parts(self, column: str) -> Names:
        """The column's own name, or the names of its indicators."""
        if column not in self.levels:
            return (column,)
        return tuple(f"{column}={level}" for level in self.levels[column][1:])

    def part_values(self, values: Mapping[str, Column]) -> dict[str, Floats]:
        """Each number column and each indicator, unscaled."""
        found: dict[str, Floats] = {}
        for name in self.columns:
            column = values[name]
            if isinstance(column, Categories):
                codes = column.recoded(self.levels[name]).codes
                for code, part in enumerate(self.parts(name), start=1):
                    found[part] = (codes == code).astype(np.float64)
            else:
                found[name] = column
        return found

    def matrix(self, values: Mapping[str, Column], size: int) -> Floats:
        """Rows by terms, with each term contiguous in memory."""
        parts = self.part_values(values)
        terms = self.term_parts
        matrix = np.empty((len(terms) + 1, size))
        matrix[0] = 1

        def scaled(name: str, out: Floats | None = None) -> Floats:
            if (scale := self.scale.get(name)) is None:
                return parts[name] if out is None else np.positive(parts[name], out=out)
            out = np.subtract(parts[name], scale.centre, out=out)
            return np.divide(out, scale.sd, out=out)

        for term, (first, *others) in zip(matrix[1:], terms, strict=True):
            scaled(first, out=term)
            for name in others:
                term *= scaled(name)
        return matrix.T


def levels_of(name: str, column: Categories) -> Names:
    levels = tuple(sorted(column.present()))
    if len(levels) > MAX_LEVELS:
        raise SpecError(
            f'"{name}" is text with {len(levels):,} different values, and a feature may have '
            f"{MAX_LEVELS}. Group its values, or leave it out."
        )
    return levels
