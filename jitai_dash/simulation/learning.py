"""Measures how fast the actor-critic learns a known truth: Lei et al.'s figures, and regret."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from jitai_dash.core.arrays import Floats
from jitai_dash.core.results import Result, Row, plain
from jitai_dash.core.section import Names
from jitai_dash.core.work import Progress
from jitai_dash.learner.actor_critic.kernels.actor import best_policy
from jitai_dash.simulation.engine import Realisation, run_trial
from jitai_dash.simulation.limits import check_runs
from jitai_dash.simulation.population import population
from jitai_dash.simulation.scenario import Scenario

LANDMARKS = (10, 30, 100, 300, 1000, 3000, 10_000)
_MARKS = 50


@dataclass(frozen=True)
class Point:
    """One measure after some decisions: the median over the runs, and the middle 95% of them."""

    measure: str
    decisions: int
    median: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Learning(Result):
    """How far the actor-critic is from the truth as decisions accumulate."""

    scenario: str
    settings: Scenario
    seed: int
    runs: int
    decisions: int
    better: str
    exact: bool
    """Whether the critic's model is the truth. If not, μ* is its best fit over all participants."""
    terms: Names
    best_mu: Floats
    best_theta: Floats
    best_objective: float
    uniform_objective: float
    points: tuple[Point, ...]

    def rows(self) -> list[Row]:
        return [plain(point) for point in self.points]


def learning_curves(
    scenario: Scenario, runs: int, seed: int, progress: Progress | None
) -> Learning:
    """Follows `runs` participants, each with their own actor-critic, whatever the sampler."""
    check_runs(runs)
    scenario = scenario.changed(
        participants=runs, actions=2, sampler="actor-critic", pooling="participant", dropout=0
    )
    marks = _marks(scenario.decisions)
    run = run_trial(scenario, seed, progress, marks=marks)
    mus, thetas = run.parameters["mu"], run.parameters["theta"][:, :, 0]
    whole, scale, sign = population(scenario), scenario.outcome_scale, scenario.spec.design.sign
    x = whole.x[:, : thetas.shape[-1]]
    untreated, treated = (whole.means - scale.centre) / scale.sd
    effect = treated - untreated
    best_mu = np.linalg.lstsq(x, np.array([untreated, effect]).T)[0].T
    best_theta = best_policy(sign * effect[None], x.T, scenario.penalty)[0][0]

    def objective(thetas: Floats) -> Floats:
        """For each row of θ, the population's mean outcome made worse by the penalty."""
        # σ(z) = (1 + tanh(z / 2)) / 2, which NumPy vectorises.
        mean = untreated.mean() + (effect.mean() + np.tanh(thetas / 2 @ x.T) @ effect / len(x)) / 2
        return np.asarray(mean - sign * scenario.penalty * (thetas**2).sum(axis=1))

    policy_error = np.linalg.norm(thetas - best_theta, axis=2)
    measures = {
        "critic_error": np.linalg.norm(mus - best_mu, axis=(2, 3)),
        "policy_error": policy_error,
        "objective": np.array([objective(path) for path in thetas]),
        "scaled_policy_error": np.array(marks) * policy_error**2,
        "regret": _regret(run, best_theta)[:, np.array(marks) - 1],
    }
    best, uniform = objective(np.array([best_theta, 0 * best_theta])).tolist()
    return Learning(
        scenario=scenario.name,
        settings=scenario,
        seed=seed,
        runs=runs,
        decisions=scenario.decisions,
        better=scenario.better,
        exact=_exact(scenario),
        terms=scenario.terms[: len(best_theta)],
        best_mu=best_mu.ravel(),
        best_theta=best_theta,
        best_objective=best,
        uniform_objective=uniform,
        points=tuple(
            Point(name, mark, *spread)
            for name, values in measures.items()
            for mark, spread in zip(
                marks, np.quantile(values, [0.5, 0.025, 0.975], axis=0).T.tolist(), strict=True
            )
        ),
    )


def _marks(decisions: int) -> list[int]:
    even = np.linspace(0, decisions, _MARKS + 1).astype(int).tolist()
    return sorted({mark for mark in (1, 2, 5, *LANDMARKS, *even) if 0 < mark <= decisions})


def _regret(run: Realisation, best_theta: Floats) -> Floats:
    """The outcome lost so far against the policy θ*, as runs by decisions."""
    scenario, decided = run.scenario, run.decided
    best = expit(best_theta @ decided.x).clip(*scenario.limits or (0, 1))
    advantage = scenario.spec.design.sign * (run.means[1] - run.means[0])
    lost = np.where(decided.available, advantage * (best - decided.probability[:, 1]), 0)
    return lost.reshape(scenario.participants, -1).cumsum(axis=1)


def _exact(scenario: Scenario) -> bool:
    sees_all = scenario.use_context or not scenario.features
    return scenario.outcome_type == "continuous" and sees_all and scenario.homogeneous
