"""Measures the error rates in docs/validation.md.

python benchmarks/policy_checks.py [maximum|coverage|tests]... [--repetitions R] [--seed S]
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from jitai_dash import ActorCritic, Study, simulate
from jitai_dash.core.arrays import Categories
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec
from jitai_dash.learner.actor_critic.kernels.actor import best_policy
from jitai_dash.learner.gain import folds
from jitai_dash.learner.settings import settings_for
from jitai_dash.learner.training import select

STARTS = 200
RESAMPLES = 19
"""As (19 + 1) × 5% is whole, a test has the same level as with hundreds; only less power."""


def loss(flat, advantage, g, penalty):
    """Minus the actor's objective, and its gradient, written apart from the product's."""
    logits = flat.reshape(len(advantage), -1) @ g
    chance = np.exp(logits - np.logaddexp.reduce(logits, initial=0))
    mean = (chance * advantage).sum(axis=0)
    gradient = (chance * (advantage - mean)) @ g.T / g.shape[1]
    return penalty * flat @ flat - mean.mean(), 2 * penalty * flat - gradient.ravel()


def hard_objective(random):
    """2 to 8 parameters, two or three actions, and an advantage that no policy can follow."""
    size = random.integers(2, 9)
    treatments = 2 if size % 2 == 0 and random.random() < 0.4 else 1
    terms, rows = size // treatments, random.choice([15, 30, 60, 100, 200])
    s = random.normal(size=(terms, rows))
    g = (s + random.normal(size=(terms, 1))) * np.exp(random.normal(0, 0.5, (terms, 1)))
    g[0] = 1
    shapes = [
        random.standard_t(3, (treatments, rows)),
        np.einsum("kij,in,jn->kn", random.normal(size=(treatments, terms, terms)), s, s) / terms,
        np.sin(2 * random.normal(size=(treatments, terms)) @ s),
    ]
    advantage = shapes[random.integers(3)]
    advantage -= random.random() * advantage.mean(axis=1, keepdims=True)
    return advantage, g, random.choice([1e-4, 10 ** random.uniform(-4, -2)])


def shortfalls(seed, starts=STARTS):
    """How far the actor, and one climb from zero, fall short of the best of many SciPy starts."""
    random = np.random.default_rng(seed)
    problem = advantage, g, _ = hard_objective(random)
    points = random.normal(size=(starts, len(advantage) * len(g)))
    points *= np.exp(random.uniform(-1, 3, (starts, 1)))
    points[0] = 0
    found = [
        optimize.minimize(loss, point, problem, "L-BFGS-B", jac=True, tol=1e-12).fun
        for point in points
    ]
    return loss(best_policy(*problem)[0].ravel(), *problem)[0] - min(found), found[0] - min(found)


@dataclass(frozen=True)
class Trial:
    """Contexts u and v are uniform; the outcome is 1 + u + v/2 + the action's effect + noise."""

    participants: int
    decisions: int
    logging: str
    """"actor-critic", "posterior", or "fixed": a chance of 0.2, or one that rises with u."""
    pooling: str = "participant"
    actions: int = 2
    rough: bool = False
    """Baselines differ between participants and drift, and the noise is skewed and grows with u."""
    scale: str = "none"

    def __str__(self):
        who = "one participant" if self.participants == 1 else f"{self.participants} participants"
        traits = [
            f"{who} × {self.decisions}",
            self.logging,
            *["pooled"] * (self.pooling == "study"),
        ]
        traits += [f"{self.actions} actions"] * (self.actions > 2) + ["rough"] * self.rough
        return ", ".join(traits + ["standardised"] * (self.scale == "standard"))

    def effects(self, kind):
        """Treatments by the terms 1, u and v."""
        varying = np.array([[0.1, 0.8, -0.4], [0.4, -0.6, 0.2]])
        effects = {"none": 0 * varying, "constant": 0 * varying + [0.4, 0, 0], "varying": varying}
        return effects[kind][: self.actions - 1]

    def fixed_chances(self, u):
        odds = np.stack([4 + 0 * u, 1 + 0 * u, 1 + 4 * u][: self.actions], axis=-1)
        return odds / odds.sum(axis=-1, keepdims=True)

    def study(self, kind, seed):
        random = np.random.default_rng(seed)
        shape = (self.decisions, self.participants)
        x = np.stack([np.ones(shape), *random.random((2, *shape))], axis=-1)
        noise = random.normal(size=shape)
        if self.rough:
            noise = (random.exponential(size=shape) - 1) * (0.3 + 1.4 * x[..., 1])
            noise += random.normal(0, 0.7, shape[1])
            noise += np.cumsum(random.normal(0, self.decisions**-0.5, shape), axis=0)
        effects = np.vstack([np.zeros(3), self.effects(kind)])
        outcomes = (x @ [1, 1, 0.5] + noise)[..., None] + x @ effects.T
        chances, action = self._run(x, outcomes, random)
        return self._study(x, chances, action, np.take_along_axis(outcomes, action[..., None], -1))

    def _run(self, x, outcomes, random):
        """Each decision's probabilities and action, as decisions by participants."""
        if self.logging == "actor-critic":
            return self._actor_critic(x, outcomes, random)
        if self.logging == "posterior":
            return self._posterior(x, outcomes, random)
        chances = self.fixed_chances(x[..., 1])
        uniform = random.random((*x.shape[:2], 1))
        return chances, (uniform > np.cumsum(chances, axis=-1)[..., :-1]).sum(axis=-1)

    def _actor_critic(self, x, outcomes, random):
        chances, action = np.empty(outcomes.shape), np.empty(x.shape[:2], dtype=int)
        names, count = list("012"[: self.actions]), 1 if self.pooling == "study" else x.shape[1]
        seeds = random.integers(2**32, size=count)
        learners = [ActorCritic(["u", "v"], ["u", "v"], actions=names, seed=s) for s in seeds]
        for at in np.ndindex(action.shape):
            learner = learners[at[1] % count]
            made = learner.decide({"u": x[at][1], "v": x[at][2]})
            learner.update(made, outcomes[at][made.action])
            chances[at], action[at] = made.probabilities, made.action
        return chances, action

    def _posterior(self, x, outcomes, random):
        """Each participant's own sampler, with N(0, I) priors, clipped to 0.1 and 0.9."""
        chance, action = np.empty(x.shape[:2]), np.empty(x.shape[:2], dtype=int)
        people = np.arange(x.shape[1])
        precision, total = np.tile(np.eye(3), (x.shape[1], 2, 1, 1)), np.zeros((x.shape[1], 2, 3))
        for t, now in enumerate(x):
            spread = np.linalg.solve(precision, now[:, None, :, None])[..., 0]
            means, variance = (spread * total).sum(axis=-1), np.einsum("pkj,pj->p", spread, now)
            chance[t] = special.ndtr(np.diff(means)[:, 0] / np.sqrt(variance)).clip(0.1, 0.9)
            action[t] = random.random(len(now)) < chance[t]
            precision[people, action[t]] += now[:, :, None] * now[:, None]
            total[people, action[t]] += now * outcomes[t, people, action[t], None]
        return np.stack([1 - chance, chance], axis=-1), action

    def _study(self, x, chances, action, outcome):
        taken_only = self.actions > 2 and self.logging == "fixed"
        design = {"actions": list("012"[: self.actions])}
        logged = chances.reshape(-1, self.actions)
        if taken_only:
            design["probability_of"] = "action_taken"
            logged = logged[np.arange(len(logged)), action.ravel()]
        learner = {
            "reward_features": ["u", "v"],
            "policy_features": ["u", "v"],
            "pooling": self.pooling,
            "scale": self.scale,
            "deployed": self.logging == "actor-critic",
        }
        decision, who = np.indices(action.shape).reshape(2, -1)
        log = Log.build(
            Spec.read({"design": design, "learner": learner}),
            participant=Categories(who, tuple(map(str, range(self.participants)))),
            decision=decision + 1,
            action=action.ravel(),
            outcome=outcome.ravel(),
            logged_probability=logged,
            columns={"u": x[..., 1].ravel(), "v": x[..., 2].ravel()},
        )
        return Study(Snapshot(log))


TRIALS = [
    Trial(1, 300, "actor-critic"),
    Trial(1, 300, "actor-critic", rough=True),
    Trial(1, 300, "actor-critic", actions=3),
    Trial(1, 300, "fixed", actions=3),
    Trial(1, 300, "posterior", scale="standard"),
    Trial(20, 50, "actor-critic", "study", rough=True),
    Trial(20, 100, "posterior", "study", rough=True, scale="standard"),
    Trial(30, 100, "fixed", "study", actions=3, rough=True, scale="standard"),
    Trial(20, 100, "posterior", rough=True, scale="standard"),
    Trial(100, 60, "posterior", scale="standard"),
    Trial(20, 100, "fixed", "study", rough=True, scale="standard"),
]


def optimum(advantage, g, penalty=0.1):
    start = np.zeros(len(advantage) * len(g))
    return optimize.minimize(loss, start, (advantage, g, penalty), jac=True, tol=1e-9).x


def contexts(side=40):
    """1, u and v on an even grid."""
    u, v = (np.indices((side, side)).reshape(2, -1) + 0.5) / side
    return np.array([np.ones(side * side), u, v])


def covered(intervals, truth):
    return [one.lower <= value <= one.upper for one, value in zip(intervals, truth, strict=True)]


def smoking_intervals_cover(seed, decisions=300):
    """For each entry of θ, and then of the advantage, whether its interval holds the truth."""
    (policy,) = simulate("smoking", decisions=decisions, seed=seed).policy(intervals=True).policies
    truth = [0.518061, 0.277767, 0.233864, 0.127118, -0.5, -0.2, 0.3, -0.15]
    return covered(policy.intervals + policy.advantage_intervals, truth)


def intervals_cover(trial, study):
    """The same. The truth is put on the scale that the study chose."""
    x = contexts()
    (policy,) = study.policy(intervals=True).policies
    g, advantage = x.copy(), trial.effects("varying") @ x
    if trial.scale == "standard":
        advantage /= study.log.outcome.std()
        for term, column in zip(g[1:], study.log.columns.values(), strict=True):
            term[:] = (term - column.mean()) / column.std()
    truth = [*optimum(advantage, g), *np.linalg.lstsq(g.T, advantage.T)[0].T.ravel()]
    return covered(policy.intervals + policy.advantage_intervals, truth)


def gain_covers(trial, study):
    """The truth is the interim policies' expected gain, on the rows that they are scored on."""
    log, settings, gains = study.log, settings_for(study.spec), []
    for block in folds(select(log, settings), settings):
        rows = block.scored
        x = np.array([np.ones(len(rows)), log.columns["u"][rows], log.columns["v"][rows]])
        logged = log.probabilities[rows]
        if np.isnan(logged).any():
            logged = trial.fixed_chances(x[1])
        change = block.chances(settings) - logged
        gains.append((change[:, 1:] * (trial.effects("varying") @ x).T).sum(axis=1))
    return covered([study.policy_gain()], [np.concatenate(gains).mean()])


def alarms(trial, question, kind, seed):
    test = trial.study(kind, seed).policy_test(question, resamples=RESAMPLES, seed=seed)
    return test.p_value <= 0.05


def check_maximum(seeds):
    actor, climb = np.array([shortfalls(seed) for seed in seeds]).T
    print(f"Of {len(seeds)} objectives, worse than the best of {STARTS} starts by over 1e-8:")
    print(f"the actor, {(actor > 1e-8).sum()}; one climb from zero, {(climb > 1e-8).sum()}.")
    print(f"The actor was better on {(actor < -1e-6).sum()}, at worst {actor.max():.0e} short.")


def check_coverage(seeds):
    def ranges(results):
        halves = np.split(np.mean(results, axis=0), 2)
        return " | ".join(f"{half.min():.3f} to {half.max():.3f}" for half in halves)

    print("| trial | θ | advantage | gain |\n|---|---|---|---|")
    for size in (100, 300):
        results = [smoking_intervals_cover(seed, size) for seed in seeds]
        print(f"| the smoking example × {size} | {ranges(results)} | |")
    for trial in TRIALS:
        intervals, gains = [], []
        for study in (trial.study("varying", seed) for seed in seeds):
            gains += gain_covers(trial, study)
            if trial.participants == 1 or trial.pooling == "study":
                intervals.append(intervals_cover(trial, study))
        print(f"| {trial} | {ranges(intervals) if intervals else '|'} | {np.mean(gains):.3f} |")


def check_tests(seeds):
    print("| trial | learning, no effect | personalisation, constant effect | power of each |")
    print("|---|---|---|---|")
    for trial in TRIALS:
        rates = [
            np.mean([alarms(trial, question, kind, seed) for seed in own])
            for question, kind, own in (
                ("learning", "none", seeds),
                ("personalisation", "constant", seeds),
                ("learning", "varying", seeds[:100]),
                ("personalisation", "varying", seeds[:100]),
            )
        ]
        print("| {} | {:.3f} | {:.3f} | {:.2f}, {:.2f} |".format(trial, *rates))


CHECKS = {
    "maximum": (check_maximum, 500),
    "coverage": (check_coverage, 2000),
    "tests": (check_tests, 1000),
}


def main(checks, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checks", nargs="*", help=", ".join(checks))
    parser.add_argument("--repetitions", type=int)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    for name in asked.checks or checks:
        check, repetitions = checks[name]
        first = 1_000_000 * asked.seed
        check(range(first, first + (asked.repetitions or repetitions)))
        print()


if __name__ == "__main__":
    main(CHECKS, __doc__)
