"""A policy as JSON: all that a live learner needs to start from it."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from pydantic import ValidationError

from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import Scale
from jitai_dash.core.results import Row
from jitai_dash.core.section import Names, Section
from jitai_dash.core.text import fold
from jitai_dash.learner.model import AS_LOGGED, OUTCOME
from jitai_dash.learner.refit import Refit

JsonSource: TypeAlias = Mapping[str, Any] | str | PathLike[str]
Stored = TypeVar("Stored", bound=Section)


class PolicyFile(Section):
    format: Literal["jitai-dash policy"]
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
    penalty: float
    theta: tuple[float, ...]
    theta_terms: Names
    source: dict[str, str | int] = {}  # noqa: RUF012 (pydantic copies defaults)


def export_policy(refit: Refit, study: str, revision: int) -> PolicyFile:
    """One learner's policy. Its `source` says whose it is, and what it was learned from."""
    training, settings, learner = refit.training, refit.settings, refit.only_learner()
    model, scale = training.model, dict(training.model.reward.scale)
    columns = tuple(dict.fromkeys(model.reward.columns + model.policy.columns))
    if model.outcome != AS_LOGGED:
        if OUTCOME in map(fold, columns):
            raise SpecError(f'An exported policy keeps the name "{OUTCOME}". Rename that feature.')
        scale[OUTCOME] = model.outcome
    source: Row = {"study": study, "revision": revision, "decisions": int(training.sizes[learner])}
    whose = training.learners[learner]
    return PolicyFile(
        format="jitai-dash policy",
        version=1,
        actions=model.actions,
        better=training.log.spec.design.better,
        limits=settings.limits,
        reward_features=settings.reward_features,
        policy_features=settings.policy_features,
        columns=columns,
        levels={**model.reward.levels, **model.policy.levels},
        scale=scale,
        penalty=settings.penalty,
        theta=tuple(refit.fit.parameters["theta"][learner].ravel().tolist()),
        theta_terms=model.theta_terms,
        source=source | ({"participant": whose} if whose else {}),
    )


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
