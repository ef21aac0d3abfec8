"""The settings of a simulated trial, which are stored with it as its truth."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from functools import cached_property
from math import ceil
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from jitai_dash.core.arrays import Categories, Column, Floats
from jitai_dash.core.days import DAY
from jitai_dash.core.definitions import Label
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.features import FeatureMap, columns_of, factors
from jitai_dash.core.learner import (
    OWN_KEYS,
    Moderate,
    Positive,
    RewardModel,
    Scale,
    Smoothing,
    Updates,
)
from jitai_dash.core.results import EffectScale
from jitai_dash.core.section import Names, OutcomeType, Section, validated
from jitai_dash.core.spec import Chance, Share, Spec
from jitai_dash.core.text import fold

SamplerName: TypeAlias = Literal["actor-critic", "posterior", "fixed"]
Spread: TypeAlias = Annotated[float, Field(ge=0, le=1e12)]

ROLES = (
    *("participant", "decision", "time", "day", "available"),
    *("probability", "action", "policy", "delivered"),
)
"""A simulated log names these columns after their roles."""


class Context(Section):
    """The distribution of one variable that is known before the decision."""

    name: str
    values: tuple[Moderate, ...] = Field(min_length=1)
    """Evenly spaced quantiles, so two make a uniform. With `shares`, the possible values."""
    shares: tuple[Share, ...] | None = None
    levels: Names | None = None
    """For text: `values` are indices into these."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        shares, levels = self.shares, self.levels
        if shares is not None and (len(shares) != len(self.values) or abs(sum(shares) - 1) > 1e-6):
            raise ValueError("shares must give each value a chance, and these must sum to 1")
        if levels is not None and not (shares and set(self.values) <= set(range(len(levels)))):
            raise ValueError("a context with levels needs shares, and values that index the levels")
        return self

    def at(self, quantile: Floats) -> Column:
        """The variable's values at some quantiles."""
        values = np.array(self.values)
        if self.shares is None:
            return np.asarray(np.interp(quantile, np.linspace(0, 1, len(values)), values))
        drawn: Floats = values[(quantile >= np.cumsum(self.shares)[:-1, None]).sum(axis=0)]
        return drawn if self.levels is None else Categories(drawn.astype(np.int32), self.levels)


class Scenario(Section):
    """Everything about a simulated trial but its seed. docs/simulation.md explains each setting.

    The mean outcome is link⁻¹(x·baseline + action · x·effect), with x from `features`.
    """

    name: str
    title: str
    fitted_from: str | None = None
    """The id of the study that the scenario was fitted from."""
    labels: dict[str, str | Label] = Field(default_factory=dict)
    action_labels: Names = ()

    actions: int = Field(2, ge=2, le=10)
    participants: PositiveInt = 1
    decisions: PositiveInt = 1000
    decisions_per_day: int = Field(5, ge=1, le=1440)
    start: date = Field(date(2025, 3, 3), ge=date(1970, 1, 1), le=date(2200, 1, 1))
    enrolment_days: int = Field(1, ge=1, le=3650)
    availability: float = Field(1, gt=0, le=1)
    dropout: Share = 0
    missing: float = Field(0, ge=0, lt=1)
    late: Share = 0
    response: tuple[Moderate, ...] | None = None
    response_effect: tuple[Moderate, ...] | None = None
    """An outcome is observed with log odds x·response + action · x·response_effect."""

    contexts: tuple[Context, ...] = ()
    correlation: tuple[tuple[float, ...], ...] | None = None
    """Between the contexts' normal scores."""
    features: Names = ()
    scale: dict[str, Scale] = Field(default_factory=dict)
    """Of contexts, for the coefficients and the sampler; of the outcome, for the sampler alone."""

    outcome: str = "outcome"
    outcome_type: OutcomeType = "continuous"
    better: Literal["higher", "lower"] = "higher"
    baseline: tuple[Moderate, ...] = (0,)
    effect: tuple[Moderate, ...] = (0,)
    """One number a term, for all treatments alike or for each in turn."""
    noise: Literal["normal", "truncated", "t5"] = "normal"
    noise_scale: Spread = 1
    baseline_sd: Spread = 0
    effect_sd: Spread = 0
    fade: Share = 0
    drift: Spread = 0
    autocorrelation: float = Field(0, gt=-1, lt=1)
    carryover: Moderate = 0
    habituation: Share = 0
    """A treatment is ignored with this chance, times the share of recent decisions treated."""
    rest: int = Field(0, ge=0, le=1_000_000)
    """How many decisions after a treatment are unavailable."""
    treatment_dropout: Share = 0
    """The chance that a treatment is the participant's last decision."""

    sampler: SamplerName = "posterior"
    probability: Chance = 0.5
    limits: tuple[Chance, Chance] | None = None
    updates: Updates = "step"
    pooling: Literal["participant", "study"] = "participant"
    use_context: bool = True
    penalty: PositiveFloat = Field(0.1, ge=1e-6, le=1e6)
    delay_hours: float = Field(0, ge=0, le=10_000)
    model: RewardModel = "per_action"
    prior_mean: tuple[Moderate, ...] | Moderate | None = None
    prior_sd: tuple[Positive, ...] | Positive | None = None
    noise_sd: Positive | None = None
    smoothing: Smoothing | None = None

    decimals: int | None = Field(None, ge=1, le=15)
    declare_limits: bool = True
    log_policy: bool = False
    log_delivered: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [context.name for context in self.contexts]
        columns = [*ROLES, self.outcome, *names]
        if len(set(map(fold, columns))) < len(columns):
            raise ValueError(f"the outcome and contexts need distinct names, none of {ROLES}")
        for name in columns_of(self.features, names):
            if name not in names:
                raise ValueError(f'the feature "{name}" is not a context. {suggest(name, names)}')
        for part in ("baseline", "effect", "response", "response_effect"):
            given, sets = getattr(self, part), self.actions - 1 if part == "effect" else 1
            if given is not None and len(given) / len(self.terms) not in (1, sets):
                needs = f"{part} needs one number for each of: {', '.join(self.terms)}"
                raise ValueError(needs + f"; or {sets} such sets, one a treatment" * (sets > 1))
        if self.response_effect and not self.response:
            raise ValueError("response_effect needs response, the log odds without treatment")
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError("give the lower limit first, as in [0.2, 0.8]")
        if self.actions > 2 and self.model == "centred":
            raise ValueError('the centred model is for two actions, so use model = "per_action"')
        limited = self.actions > 2 and self.sampler != "fixed" and self.limits
        if limited and not limited[0] < 1 / self.actions < limited[1]:
            raise ValueError(
                f"limits bound every action, so 1/{self.actions} must lie between them"
            )
        if self.correlation is not None:
            # LinAlgError is a ValueError, so a matrix that is not positive definite is reported.
            root = np.linalg.cholesky(np.array(self.correlation))
            if len(root) != len(names) or not np.allclose((root**2).sum(axis=1), 1):
                raise ValueError("correlation needs a row for each context, and 1 on its diagonal")
        return self

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> "Scenario":
        """A scenario from its settings. A slip is a `SpecError` that names the setting."""
        require_settings(settings)
        return validated(cls, settings, "scenario")

    def changed(self, **settings: object) -> "Scenario":
        """A checked copy with some settings replaced. New actions get the first's effect."""
        if settings.get("actions", self.actions) != self.actions:
            settings.setdefault("effect", self.effects[0].tolist())
        return Scenario.read({**self.model_dump(), **settings})

    @cached_property
    def feature_map(self) -> FeatureMap:
        names = [context.name for context in self.contexts]
        return FeatureMap(
            tuple(factors(feature, names) for feature in self.features),
            {context.name: context.levels for context in self.contexts if context.levels},
            self.scale,
        )

    @property
    def terms(self) -> Names:
        return self.feature_map.terms

    @property
    def days(self) -> int:
        return ceil(self.decisions / self.decisions_per_day)

    @property
    def fixed_probabilities(self) -> tuple[float, ...]:
        """The chance of each action under the fixed sampler."""
        treatments = self.actions - 1
        return (1 - self.probability, *[self.probability / treatments] * treatments)

    @property
    def action_names(self) -> Names:
        """The actions as the log has them, the reference first."""
        return tuple(map(str, range(self.actions)))

    @property
    def effects(self) -> Floats:
        """The coefficients of the effect, as treatments by terms."""
        return np.resize(np.array(self.effect, dtype=float), (self.actions - 1, len(self.terms)))

    @property
    def treatments(self) -> list["Scenario"]:
        """For each treatment, the scenario that has only it and the reference."""
        return [self.changed(actions=2, effect=own) for own in self.effects.tolist()]

    @property
    def rows(self) -> int:
        return self.participants * self.decisions

    @property
    def planned_decisions(self) -> int:
        return ceil(self.rows * self.availability)

    @property
    def opening(self) -> float:
        """The Unix time of the midnight at which the first day starts."""
        return datetime.combine(self.start, time(), UTC).timestamp()

    def day_of(self, moments: Floats) -> Floats:
        """The trial's calendar days, from 0, of some Unix times."""
        return np.floor((moments - self.opening) / DAY)

    @property
    def effect_scale(self) -> EffectScale:
        """The scale of the default estimator."""
        return "difference" if self.outcome_type == "continuous" else "log_ratio"

    def contrast(self, means: Floats) -> Floats:
        """Each treatment's effect on that scale, from the mean outcome under each action."""
        if self.effect_scale == "log_ratio":
            means = np.log(np.maximum(means, np.finfo(float).tiny))
        return np.asarray(means[1:] - means[0])

    @property
    def outcome_scale(self) -> Scale:
        return self.scale.get(self.outcome) or Scale(centre=0, sd=1)

    @property
    def homogeneous(self) -> bool:
        """Whether `baseline` and `effect` give the mean outcome of everyone, at every decision."""
        people = self.baseline_sd or self.effect_sd or self.drift or self.latent_noise
        return not (people or self.fade or self.carryover or self.habituation)

    @property
    def latent_noise(self) -> float:
        """The SD of the autocorrelated noise in a binary or count outcome's linear predictor."""
        return self.noise_scale if self.autocorrelation and self.outcome_type != "continuous" else 0

    @property
    def replayable(self) -> bool:
        """Whether the log holds all that the sampler knew and chose at each decision."""
        return (
            self.sampler != "fixed"
            and not self.late
            and (self.decimals is None or self.decimals >= 3)
            and (self.declare_limits or self.limits is None)
        )

    @cached_property
    def spec(self) -> Spec:
        """The study file of the log that this scenario makes."""
        adaptive = self.sampler != "fixed"
        seen = self.features if self.use_context else ()
        absent = {"policy": not self.log_policy, "delivered": not self.log_delivered}
        columns: dict[str, object] = {role: role for role in ROLES if not absent.get(role)}
        names = [context.name for context in self.contexts]
        plain: Names = ()
        if self.actions > 2:
            columns["probability"] = [f"probability_{action}" for action in self.action_names]
            plain = ("no treatment", *(f"treatment {action}" for action in self.action_names[1:]))
        design = {
            "limits": self.limits if adaptive and self.declare_limits else None,
            "actions": self.action_names,
            "action_labels": self.action_labels
            if len(self.action_labels) == self.actions
            else plain,
            "outcome_type": self.outcome_type,
            "better": self.better,
            "decisions_per_day": self.decisions_per_day,
            "days_per_participant": self.days,
            "planned_decisions": self.planned_decisions,
        }
        learner = {
            "reward_features": seen,
            "policy_features": seen,
            "penalty": self.penalty,
            "pooling": self.pooling,
            "deployed": self.replayable,
        }
        if adaptive:
            own = OWN_KEYS["posterior"] * (self.sampler == "posterior")
            learner |= {"kind": self.sampler, "scale": self.scale or "none"}
            learner |= self.model_dump(include={"updates", "delay_hours", *own})
        return Spec.read(
            {
                "title": self.title,
                "columns": {**columns, "outcome": self.outcome, "context": names},
                "design": design,
                "labels": {k: v for k, v in self.labels.items() if k in (self.outcome, *names)},
                "effects": {"controls": self.features},
                "learner": learner,
            }
        )


def require_settings(keys: Iterable[str]) -> None:
    known = Scenario.model_fields
    for key in keys:
        if key not in known:
            raise SpecError(f'A scenario has no setting "{key}". {suggest(key, known)}')
