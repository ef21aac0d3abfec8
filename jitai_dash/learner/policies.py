"""The parameters of each learner at the end of a log."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from jitai_dash.core.arrays import Floats
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import INTERNAL, Estimate, Row
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.inference.result import WithFindings
from jitai_dash.learner.model import ParameterName, parameter_names
from jitai_dash.learner.protocol import Parameters
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.training import left_out


@dataclass(frozen=True)
class Belief:
    """The normal prior or posterior of one term of a treatment's advantage."""

    action: str
    term: str
    mean: float
    sd: float


@dataclass(frozen=True)
class Policy:
    """One learner. `mu` and `theta` run by action and then term; `theta` has no reference.

    A posterior sampler has no `mu`, and its `theta` is the mean of its `advantage`.
    """

    participant: str | None
    decisions: int
    mu: tuple[float, ...]
    mu_terms: Names
    theta: tuple[float, ...]
    theta_terms: Names
    certified: bool
    """The maximum is proven to be global. Otherwise it is the best of many starts."""
    advantage: tuple[Belief, ...] | None = None
    intervals: tuple[Estimate, ...] | None = None
    advantage_intervals: tuple[Estimate, ...] | None = None
    no_intervals: str | None = None
    """Why there are none, if they were asked for."""

    def estimates(self, parameter: ParameterName) -> dict[tuple[str, str], Estimate]:
        """The intervals of "theta" or "mu", by action and term."""
        own = parameter == "theta" and self.advantage is None
        found = self.intervals if own else self.advantage_intervals
        return {(one.action, one.term): one for one in found or ()}


@dataclass(frozen=True)
class Coefficient:
    """One entry of θ or μ: the median over learners, between the 10th and 90th percentiles."""

    action: str
    term: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Policies(WithFindings):
    """Each learner's policy and critic, and the rows that they rest on."""

    settings: LearnerSettings
    actions: Names
    outcome: str
    outcome_sd: float
    """μ is in multiples of this."""
    rows_used: int
    excluded: dict[str, int]
    """The rows left out, by reason; for one participant, among their own rows."""
    not_in_reward: Names
    """Policy features that the reward model lacks, so that it sees no effect of them."""
    policies: tuple[Policy, ...]
    spec: Spec = field(metadata=INTERNAL)
    level: float | None = None
    intervals_certified: bool = True
    prior: tuple[Belief, ...] | None = None
    """Of a posterior sampler's advantage."""

    @property
    def learned(self) -> list[Policy]:
        """The learners that have had a decision to learn from."""
        return [policy for policy in self.policies if policy.decisions]

    def names(self, parameter: ParameterName) -> list[tuple[str, str]]:
        """The action and term of each entry of "mu" or "theta"."""
        terms = getattr(self.policies[0], f"{parameter}_terms")
        return parameter_names(parameter, self.actions, terms)

    def coefficients(self, parameter: ParameterName = "theta") -> tuple[Coefficient, ...]:
        if not self.names(parameter):
            return ()
        values = [getattr(policy, parameter) for policy in self.learned or self.policies]
        return coefficients(self.names(parameter), values)

    def rows(self) -> list[Row]:
        keys = ("estimate", "std_error", "lower", "upper") if self.level else ()
        if self.prior:
            return [
                {"participant": policy.participant, "decisions": policy.decisions}
                | vars(one)
                | {k: getattr(policy.estimates("mu").get(name), k, None) for k in keys}
                for policy in self.policies
                for name, one in zip(self.names("theta"), policy.advantage or (), strict=True)
            ]
        parameters: tuple[ParameterName, ...] = ("theta", "mu")
        return [
            {"participant": policy.participant, "decisions": policy.decisions}
            | {"parameter": parameter, "action": name[0], "term": name[1], "value": value}
            | {key: getattr(policy.estimates(parameter).get(name), key, None) for key in keys}
            for policy in self.policies
            for parameter in parameters
            for name, value in zip(self.names(parameter), getattr(policy, parameter), strict=True)
        ]


def coefficients(names: list[tuple[str, str]], values: ArrayLike) -> tuple[Coefficient, ...]:
    """From each learner's value of each entry."""
    spread = zip(names, over_learners(values).T.tolist(), strict=True)
    return tuple(Coefficient(*name, *heights) for name, heights in spread)


def over_learners(values: ArrayLike) -> Floats:
    """The median, and the 10th and 90th percentiles, along the first axis."""
    return np.quantile(np.asarray(values, dtype=np.float64), [0.5, 0.1, 0.9], axis=0)


_FINAL: WeakKeyDictionary[Refit, Policies] = WeakKeyDictionary()


def final_policies(refit: Refit) -> Policies:
    """Made once for a refit: there may be thousands, and a what-if run needs them too."""
    return _FINAL.get(refit) or _FINAL.setdefault(refit, _final_policies(refit))


def _final_policies(refit: Refit) -> Policies:
    training, model = refit.training, refit.training.model
    found, count = refit.fit.parameters, len(training.learners)
    mu_terms, theta_terms = model.mu_terms * ("mu" in found), model.theta_terms
    thetas = found["theta"].reshape(count, -1).tolist()
    mus = found.get("mu", np.empty((count, 0))).reshape(count, len(mu_terms)).tolist()
    names, nothing = parameter_names("theta", model.actions, theta_terms), np.zeros(1, np.int64)
    (prior,) = beliefs(refit.learner.fit(training, (nothing, nothing)).parameters, names)
    columns = training.learners, training.sizes.tolist(), mus, thetas, refit.fit.certified.tolist()
    modelled = [set(map(fold, product)) for product in model.advantage.products]
    return Policies(
        settings=refit.settings,
        actions=model.actions,
        outcome=training.log.spec.columns.outcome_name,
        outcome_sd=model.outcome.sd,
        rows_used=len(training.rows),
        excluded=left_out(training.log, refit.settings, len(training.rows)),
        not_in_reward=tuple(
            ":".join(names)
            for names in model.policy.products
            if not any(set(map(fold, names)) <= seen for seen in modelled)
        ),
        policies=tuple(
            Policy(name, size, tuple(mu), mu_terms, tuple(theta), theta_terms, certified, own)
            for name, size, mu, theta, certified, own in zip(
                *columns, beliefs(found, names), strict=True
            )
        ),
        spec=refit.log.spec,
        prior=prior,
    )


def beliefs(found: Parameters, names: list[tuple[str, str]]) -> list[tuple[Belief, ...] | None]:
    """Each span's posterior of the advantage, or None where the learner keeps none."""
    if "sd" not in found:
        return [None] * len(found["theta"])
    means, sds = (found[key].reshape(-1, len(names)).tolist() for key in ("theta", "sd"))
    return [
        tuple(Belief(*name, mean, sd) for name, mean, sd in zip(names, *own, strict=True))
        for own in zip(means, sds, strict=True)
    ]
