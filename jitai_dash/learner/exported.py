"""A policy as JSON, for a live learner to start from; and a posterior as the next trial's prior."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import ValidationError

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import RewardModel, Scale, Smoothing
from jitai_dash.core.results import Row
from jitai_dash.core.section import Names, Section
from jitai_dash.core.text import fold
from jitai_dash.learner.model import AS_LOGGED, OUTCOME, Model
from jitai_dash.learner.posterior import PosteriorLearner, moments
from jitai_dash.learner.posterior.prior import regression_terms
from jitai_dash.learner.refit import Refit

JsonSource: TypeAlias = Mapping[str, Any] | str | PathLike[str]
SAMPLER_KEYS = ("model", "noise_sd", "smoothing")
"""What a posterior sampler has besides its prior."""
Stored = TypeVar("Stored", bound=Section)


class Exported(Section):
    format: str
    version: Literal[1]
    actions: Names
    better: Literal["higher", "lower"]
    limits: tuple[float, float]
    reward_features: Names
    policy_features: Names
    columns: Names
    """What a context must hold. It tells a colon in a column's name from a product."""
    levels: dict[str, Names]
    scale: dict[str, Scale]
    source: dict[str, str | int] = {}  # noqa: RUF012 (pydantic copies defaults)

    def arguments(self, *own: str) -> dict[str, Any]:
        """What a live learner takes of it, with some keys of its own kind."""
        shared = Exported.model_fields.keys() - {"format", "version", "source"}
        arguments = self.model_dump(include={*shared, *own})
        return arguments | {"scale": arguments["scale"] or "none"}


class PolicyFile(Exported):
    format: Literal["jitai-dash policy"]
    penalty: float
    theta: tuple[float, ...]
    theta_terms: Names


class PosteriorFile(Exported):
    """`mean` and `covariance` have one entry for a centred model, and else one for each action."""

    format: Literal["jitai-dash posterior"]
    model: RewardModel
    noise_sd: float
    smoothing: Smoothing | None
    terms: Names
    mean: list[list[float]]
    covariance: list[list[list[float]]]


def export_policy(refit: Refit, study: str, revision: int) -> Exported:
    """One learner's policy. Its `source` says whose it is, and what it was learned from."""
    training, settings, learner = refit.training, refit.settings, refit.only_learner()
    model, whose = training.model, training.learners[learner]
    source: Row = {"study": study, "revision": revision, "decisions": int(training.sizes[learner])}
    shared: Row = {
        "version": 1,
        "actions": model.actions,
        "better": training.log.spec.design.better,
        **settings.model_dump(include={"limits", "reward_features", "policy_features"}),
        "columns": _columns(model),
        "levels": {**model.reward.levels, **model.policy.levels},
        "scale": _scale(model),
        "source": source | ({"participant": whose} if whose else {}),
    }
    if settings.kind == "posterior":
        mean, covariance = _posterior(refit)
        return PosteriorFile(
            format="jitai-dash posterior",
            **shared,
            **settings.model_dump(include=set(SAMPLER_KEYS)),
            terms=regression_terms(model),
            mean=mean.tolist(),
            covariance=covariance.tolist(),
        )
    return PolicyFile(
        format="jitai-dash policy",
        **shared,
        penalty=settings.penalty,
        theta=tuple(refit.fit.parameters["theta"][learner].ravel().tolist()),
        theta_terms=model.theta_terms,
    )


def export_prior(refit: Refit) -> dict[str, Any]:
    """The [learner] of a study file whose prior has this posterior's means and SDs."""
    refit.require_kind("posterior", "a posterior to pass on")
    model, (mean, covariance) = refit.training.model, _posterior(refit)
    # Of a centred model's two blocks of policy terms, the advantage is the one that decides.
    baseline, middle = len(model.reward.terms), len(model.policy.terms) * model.centred
    kept = np.r_[:baseline, baseline + middle : mean.shape[1]]
    keys = {"kind", "reward", "reward_features", "policy_features", *SAMPLER_KEYS}
    return refit.settings.model_dump(mode="json", include=keys, exclude_none=True) | {
        "prior_mean": mean[:, kept].ravel().tolist(),
        "prior_sd": np.sqrt(covariance[:, kept, kept]).ravel().tolist(),
        "scale": {name: own.model_dump() for name, own in _scale(model).items()} or "none",
    }


def _posterior(refit: Refit) -> tuple[Floats, Floats]:
    learner, (starts, stops) = [refit.only_learner()], refit.training.spans
    own = starts[learner], stops[learner]
    return moments(PosteriorLearner(refit.settings).states(refit.training, own)[0])


def _columns(model: Model) -> Names:
    return tuple(dict.fromkeys(model.reward.columns + model.policy.columns))


def _scale(model: Model) -> dict[str, Scale]:
    scale = dict(model.reward.scale)
    if model.outcome != AS_LOGGED:
        if OUTCOME in map(fold, _columns(model)):
            raise SpecError(f'An exported policy keeps the name "{OUTCOME}". Rename that feature.')
        scale[OUTCOME] = model.outcome
    return scale


def read_json(source: JsonSource, form: type[Stored], what: str) -> Stored:
    """Reads a stored form from a file, or from the same keys in a dictionary."""
    try:
        content = source if isinstance(source, Mapping) else json.loads(Path(source).read_bytes())
        return form.model_validate(content)
    except OSError as error:
        raise SpecError(f"Cannot read {source}: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        why = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except ValueError as error:
        why = str(error)
    raise SpecError(f"This is not {what} that this version of jitai-dash can read ({why}).")
