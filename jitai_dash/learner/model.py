"""The terms of the critic and the policy, and the scale that they are on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.arrays import Column, Floats
from jitai_dash.core.errors import NotEstimable, SpecError, suggest
from jitai_dash.core.features import FeatureMap
from jitai_dash.core.labels import action_name, term_name
from jitai_dash.core.learner import LearnerSettings, Scale
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted, fold

ParameterName: TypeAlias = Literal["theta", "mu"]

OUTCOME = "outcome"
"""The outcome's key among fixed scales."""
AS_LOGGED = Scale(centre=0, sd=1)
MAX_PARAMETERS = 50
LARGEST = 1e40
"""Products of a few such numbers still fit in a float."""


@dataclass(frozen=True)
class Model:
    reward: FeatureMap
    policy: FeatureMap
    actions: Names
    outcome: Scale = AS_LOGGED
    centred: bool = False
    """The advantage is in the policy's terms, and not in the reward's."""

    @classmethod
    def of(cls, settings: LearnerSettings, actions: Names, values: Mapping[str, Column]) -> "Model":
        """The unscaled model, with the levels that `values` holds."""
        model = cls(
            FeatureMap.of(settings.reward_features, values),
            FeatureMap.of(settings.policy_features, values),
            actions,
            centred=settings.centred,
        )
        if (size := len(model.theta_terms)) > MAX_PARAMETERS:
            raise SpecError(
                f"This policy has {size} parameters, and the limit is {MAX_PARAMETERS}. Use fewer "
                "policy features, or text columns with fewer levels."
            )
        return model

    def standardised(self, values: Mapping[str, Column], outcome: Floats) -> "Model":
        parts = self.reward.part_values(values) | self.policy.part_values(values)
        scale = {name: _standard(name, part) for name, part in parts.items()}
        return self._with(scale, _standard(OUTCOME, outcome))

    def fixed(self, scale: Mapping[str, Scale], outcome: str, others: Sequence[str]) -> "Model":
        """The model on a given scale, which may also name `others`. The rest stays as logged."""
        given = {fold(name): value for name, value in scale.items()}
        parts = [
            part
            for made in (self.reward, self.policy)
            for name in made.columns
            for part in made.parts(name)
        ]
        known = [OUTCOME, outcome, *parts, *others]
        for name in scale:
            if {fold(name), fold(name.split("=")[0])}.isdisjoint(map(fold, known)):
                raise SpecError(
                    f'The scale names "{name}", which is unknown. {suggest(name, known)}'
                )
        own = {part: given[fold(part)] for part in parts if fold(part) in given}
        shorthand = None if OUTCOME in map(fold, parts) else given.get(OUTCOME)
        return self._with(own, given.get(fold(outcome)) or shorthand or AS_LOGGED)

    def _with(self, scale: Mapping[str, Scale], outcome: Scale) -> "Model":
        reward, policy = (replace(made, scale=scale) for made in (self.reward, self.policy))
        return replace(self, reward=reward, policy=policy, outcome=outcome)

    @property
    def advantage(self) -> FeatureMap:
        """What the learner lets the effect of treatment vary with."""
        return self.policy if self.centred else self.reward

    @property
    def mu_terms(self) -> Names:
        return self.reward.terms * len(self.actions)

    @property
    def theta_terms(self) -> Names:
        return self.policy.terms * (len(self.actions) - 1)

    def initial(self, theta: Sequence[float] | None) -> Floats:
        """The policy before any data, as treatments by terms."""
        terms = self.theta_terms
        if theta is not None and len(theta) != len(terms):
            raise SpecError(
                f"initial_policy has {counted(len(theta), 'number')}, but needs one for each of "
                f"the policy's parameters: {', '.join(terms)}."
            )
        flat = np.zeros(len(terms)) if theta is None else np.array(theta, dtype=np.float64)
        return flat.reshape(len(self.actions) - 1, -1)

    def matrices(self, values: Mapping[str, Column], size: int) -> tuple[Floats, Floats]:
        """x and g, as terms by rows."""
        x = term_rows(self.reward, values, size)
        return x, x if self.policy == self.reward else term_rows(self.policy, values, size)

    def scaled(self, outcome: Floats) -> Floats:
        scaled: Floats = (outcome - self.outcome.centre) / self.outcome.sd
        _require_moderate(OUTCOME, scaled)
        return scaled


def parameter_names(
    parameter: ParameterName, actions: Names, terms: Names
) -> list[tuple[str, str]]:
    """The action and term of each entry. θ has none for the reference action."""
    own = actions[1:] if parameter == "theta" else actions
    return [(own[place * len(own) // len(terms)], term) for place, term in enumerate(terms)]


def parameter_label(actions: Names, action: str | None, term: str) -> str:
    """The name of an entry of θ or of the advantage: its term, after its action if that varies."""
    return f"{action}: {term}" if action and len(actions) > 2 else term


def parameter_title(spec: Spec, action: str | None, term: str) -> str:
    """The same, as readers see it: by the study's labels."""
    shown = action and action_name(spec.design, action)
    return parameter_label(spec.design.actions, shown, term_name(spec, term))


def term_rows(features: FeatureMap, values: Mapping[str, Column], size: int) -> Floats:
    """The features' matrix, as terms by rows. Refuses values too large to learn from."""
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = features.matrix(values, size).T
    if not _moderate(matrix):
        for term, row in zip(features.terms, matrix, strict=True):
            _require_moderate(term, row)
    return matrix


def _standard(name: str, values: Floats) -> Scale:
    """The mean and SD. A constant gets an SD of 1, so that its term is exactly zero."""
    _require_moderate(name, values)
    if (values == values[0]).all():
        return Scale(centre=values[0], sd=1)
    return Scale(centre=values.mean(), sd=values.std() or 1)


def _moderate(values: Floats) -> bool:
    return bool(values.min(initial=0) > -LARGEST and values.max(initial=0) < LARGEST)


def _require_moderate(name: str, values: Floats) -> None:
    if not _moderate(values):
        raise NotEstimable(
            "too_large",
            f'"{name}" has values beyond ±{LARGEST:g}, too large to learn from. Rescale it, or '
            "declare such values missing.",
        )
