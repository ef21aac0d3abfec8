"""The critic and the actor at the end of a log, for each learner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Estimate, Result, Row
from jitai_dash.core.section import Names
from jitai_dash.learner.kinds import LEARNERS
from jitai_dash.learner.model import AS_LOGGED
from jitai_dash.learner.protocol import Fit, Learner
from jitai_dash.learner.training import Training, left_out, selected

DEPLOYED = "Deployed learner"
OFFLINE = "Offline refit"


@dataclass(frozen=True, eq=False)
class Refit:
    training: Training
    settings: LearnerSettings
    learner: Learner
    fit: Fit

    @classmethod
    def of(cls, training: Training, settings: LearnerSettings) -> "Refit":
        log = training.log
        if settings.deployed and ((log.excluded | log.conflicting) & selected(log, settings)).any():
            settings = settings.without("deployed")
        learner = LEARNERS[settings.kind](settings)
        return cls(training, settings, learner, learner.fit(training))

    @cached_property
    def chances(self) -> Floats:
        """Rows by actions: what each learner's final policy would do in its logged contexts."""
        return self.fit.probabilities(self.training.g, self.training.bounds, self.settings.limits)

    def only_learner(self) -> int:
        """For what describes a single policy."""
        self.training.require_rows()
        learned = np.flatnonzero(self.training.sizes)
        if len(learned) > 1:
            raise SpecError(
                f"Each of {len(learned):,} participants has a policy of their own. Choose one "
                "participant, or pool the study."
            )
        return int(learned[0])

    @property
    def label(self) -> str:
        return DEPLOYED if self.settings.deployed else OFFLINE

    @property
    def units(self) -> str:
        model = self.training.model
        if self.settings.scale == "standard":
            return "per SD"
        return (
            "on a fixed scale"
            if model.reward.scale or model.outcome != AS_LOGGED
            else "original units"
        )


@dataclass(frozen=True)
class Policy:
    """One learner. `mu` and `theta` run by action and then term; `theta` has no reference."""

    participant: str | None
    decisions: int
    mu: tuple[float, ...]
    mu_terms: Names
    theta: tuple[float, ...]
    theta_terms: Names
    certified: bool
    """The maximum is proven to be global. Otherwise it is the best of many starts."""
    intervals: tuple[Estimate, ...] | None = None
    advantage_intervals: tuple[Estimate, ...] | None = None
    no_intervals: str | None = None
    """Why not, where they were asked for."""


@dataclass(frozen=True)
class Policies(Result):
    label: str
    units: str
    actions: Names
    settings: LearnerSettings
    rows_used: int
    excluded: dict[str, int]
    policies: tuple[Policy, ...]
    level: float | None = None
    notes: tuple[str, ...] = ()
    """What limits the intervals, a sentence each."""

    @classmethod
    def of(cls, refit: Refit) -> "Policies":
        training = refit.training
        model, count = training.model, len(training.learners)
        mu_terms, theta_terms = model.mu_terms, model.theta_terms
        columns = (
            training.sizes.tolist(),
            refit.fit.parameters["mu"].reshape(count, len(mu_terms)).tolist(),
            refit.fit.parameters["theta"].reshape(count, len(theta_terms)).tolist(),
            refit.fit.certified.tolist(),
        )
        return cls(
            label=refit.label,
            units=refit.units,
            actions=model.actions,
            settings=refit.settings,
            rows_used=len(training.rows),
            excluded=left_out(training.log, refit.settings, len(training.rows)),
            policies=tuple(
                Policy(name, size, tuple(mu), mu_terms, tuple(theta), theta_terms, certified)
                for name, size, mu, theta, certified in zip(
                    training.learners, *columns, strict=True
                )
            ),
        )

    def to_dict(self) -> Row:
        return {**super().to_dict(), "settings": self.settings.model_dump(mode="json")}

    @property
    def learned(self) -> list[Policy]:
        """The learners that have had a decision to learn from."""
        return [policy for policy in self.policies if policy.decisions]

    def names(self, parameter: str) -> list[tuple[str, str]]:
        """The action and term of each entry of "mu" or "theta"."""
        first = self.policies[0]
        if parameter == "mu":
            return parameter_names(self.actions, first.mu_terms)
        return parameter_names(self.actions[1:], first.theta_terms)

    def spread(self, parameter: str) -> Floats:
        """The 10th, 50th and 90th percentiles of each entry, over the learners."""
        values = [getattr(policy, parameter) for policy in self.learned or self.policies]
        return np.quantile(values, [0.1, 0.5, 0.9], axis=0)

    def rows(self) -> list[Row]:
        rows: list[Row] = []
        for policy in self.policies:
            for parameter, values, intervals in (
                ("theta", policy.theta, policy.intervals),
                ("mu", policy.mu, policy.advantage_intervals),
            ):
                found = {(one.action, one.term): one for one in intervals or ()}
                for name, value in zip(self.names(parameter), values, strict=True):
                    row = {
                        "participant": policy.participant,
                        "decisions": policy.decisions,
                        "parameter": parameter,
                        "action": name[0],
                        "term": name[1],
                        "value": value,
                    }
                    if self.level is not None:
                        keys = ("estimate", "std_error", "lower", "upper")
                        row |= {key: getattr(found.get(name), key, None) for key in keys}
                    rows.append(row)
        return rows


def parameter_names(actions: Names, terms: Names) -> list[tuple[str, str]]:
    each = len(terms) // len(actions)
    return [(actions[place // each], term) for place, term in enumerate(terms)]


def parameter_label(actions: Names, action: str | None, term: str) -> str:
    """What an entry of θ or μ is called. Its action is named where there are several."""
    if action == actions[0]:
        return f"baseline: {term}"
    return f"{action}: {term}" if action and len(actions) > 2 else term
