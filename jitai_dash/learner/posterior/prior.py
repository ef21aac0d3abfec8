"""The prior's terms, and its numbers for each."""

from typing import Literal, NamedTuple

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.text import counted, fold
from jitai_dash.learner.model import Model


class PriorTerm(NamedTuple):
    part: Literal["baseline", "advantage"]
    term: str


def prior_terms(model: Model) -> list[PriorTerm]:
    """The order in which a prior is written: the reward terms, then a centred model's policy's."""
    baseline = [PriorTerm("baseline", term) for term in model.reward.terms]
    return baseline + [PriorTerm("advantage", term) for term in model.policy.terms * model.centred]


def regression_terms(model: Model) -> tuple[str, ...]:
    """The terms of each regression, as an exported posterior names them."""
    blocks = ("p", "(A - p)") * model.centred
    return (
        *model.reward.terms,
        *(f"{by} × {term}" for by in blocks for term in model.policy.terms),
    )


def written_prior(settings: LearnerSettings, model: Model, key: str) -> Floats:
    """The means or the SDs, as regressions by the terms of `prior_terms`."""
    terms, values = prior_terms(model), np.array(getattr(settings, key), dtype=np.float64)
    shape = (1 if model.centred else len(model.actions), len(terms))
    if len(values) == shape[0] * shape[1]:
        return values.reshape(shape)
    if len(values) in (1, len(terms)):
        return np.broadcast_to(values, shape)
    names = f"the reward terms ({', '.join(model.reward.terms)})"
    if model.centred:
        names += f", then the policy terms ({', '.join(model.policy.terms)})"
    raise SpecError(
        f"The prior {'mean' if key == 'prior_mean' else 'SD'} has "
        f"{counted(len(values), 'number')}. Give one for all terms, or {len(terms)}: "
        f"{names}."
    )


def prior_state(settings: LearnerSettings, model: Model) -> Floats:
    """Each regression's state before any data, as `kernels.ridge` holds one."""
    mean, sd = (written_prior(settings, model, key) for key in ("prior_mean", "prior_sd"))
    if model.centred:  # The policy terms' prior serves both of their blocks.
        own = len(model.reward.terms)
        mean, sd = (np.hstack([part, part[:, own:]]) for part in (mean, sd))
    size = mean.shape[1]
    state = np.zeros((len(mean), size + 1, size + 1))
    state[:, np.arange(size), np.arange(size)] = sd**-2.0
    state[:, :size, size] = mean
    return state


def carried_prior(
    settings: LearnerSettings, old: Model, new: Model
) -> dict[str, tuple[float, ...]]:
    """A prior for other terms. A new term has mean 0, and the largest SD in its part."""
    carried, before = {}, [(part, fold(term)) for part, term in prior_terms(old)]
    for key in ("prior_mean", "prior_sd"):
        written = written_prior(settings, old, key)
        if not old.centred and (new.centred or (written == written[0]).all()):
            written = written[:1]
        found = []
        for own in (dict(zip(before, row, strict=True)) for row in written.tolist()):
            for part, term in prior_terms(new):
                alike = [value for name, value in own.items() if name[0] == part] or own.values()
                found.append(own.get((part, fold(term)), max(alike) * (key == "prior_sd")))
        carried[key] = tuple(found)
    return carried
