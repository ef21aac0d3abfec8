"""The actor's objective over two of one learner's parameters."""

from dataclasses import dataclass, field

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import NotEstimable, SpecError, suggest
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.learner.actor_critic.kernels.objective import objective
from jitai_dash.learner.curves import sample_places
from jitai_dash.learner.model import parameter_label, parameter_names, parameter_title
from jitai_dash.learner.refit import Refit

_SIDE = 61
_SAMPLE = 8000


@dataclass(frozen=True, eq=False)
class Surface(Result):
    """The objective over two parameters, with the others held at the maximum."""

    settings: LearnerSettings
    across: str
    up: str
    across_values: Floats
    up_values: Floats
    objective: Floats
    """Indexed by `across`, then `up`."""
    maximum: tuple[float, float]
    certified: bool
    contexts: int
    """How many logged contexts the heights average over: a sample, where there are very many."""
    titles: Names = field(metadata=INTERNAL)
    """`across` and `up`, by the study's labels."""

    def rows(self) -> list[Row]:
        return [
            {"across": across, "up": up, "objective": height}
            for across, heights in zip(self.across_values.tolist(), self.objective, strict=True)
            for up, height in zip(self.up_values.tolist(), heights.tolist(), strict=True)
        ]


def objective_surface(refit: Refit, across: str | None = None, up: str | None = None) -> Surface:
    refit.require_kind("actor-critic", "an objective")
    training, learner = refit.training, refit.only_learner()
    actions = training.model.actions
    names = parameter_names("theta", actions, training.model.theta_terms)
    labels = [parameter_label(actions, *name) for name in names]
    pair = _pair(labels, across, up)
    rows = training.bounds[learner] + sample_places(training.sizes[learner], _SAMPLE)
    advantage = training.sign * training.mu[learner, 1:] @ training.x[:, rows]
    g, theta = training.g.take(rows, axis=1), refit.fit.parameters["theta"][learner].flatten()
    best = theta[pair]
    # Wide enough to show rival peaks, which lie about as far from zero as this one.
    size = np.sqrt(np.mean(g[np.array(pair) % len(g)] ** 2, axis=1))
    reach = np.maximum(1.6 * max(np.abs(best) * size), 0.5) / np.where(size > 0, size, 1)
    first, second = (np.linspace(-edge, edge, _SIDE) for edge in reach)
    heights = np.empty((_SIDE, _SIDE))
    for i, j in np.ndindex(heights.shape):
        theta[pair] = first[i], second[j]
        heights[i, j] = objective(advantage, g, refit.settings.penalty, theta)[0]
    return Surface(
        settings=refit.settings,
        across=labels[pair[0]],
        up=labels[pair[1]],
        across_values=first,
        up_values=second,
        objective=heights,
        maximum=(float(best[0]), float(best[1])),
        certified=bool(refit.fit.certified[learner]),
        contexts=len(rows),
        titles=tuple(parameter_title(refit.log.spec, *names[entry]) for entry in pair),
    )


def _pair(labels: list[str], across: str | None, up: str | None) -> list[int]:
    if len(labels) < 2:
        raise NotEstimable(
            "one_parameter", "A contour needs two parameters. Add a policy feature to see one."
        )
    across = across or next(label for label in labels if label != up)
    up = up or next(label for label in labels if label != across)
    for name in (across, up):
        if name not in labels:
            raise SpecError(f'The policy has no parameter "{name}". {suggest(name, labels)}')
    if across == up:
        raise SpecError("Choose two different parameters for the contour.")
    return [labels.index(across), labels.index(up)]
