"""A trial's own posterior sampler, written apart from the product's, with faults to plant in it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from jitai_dash import Study
from jitai_dash.core.arrays import Categories
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec

HOUR, DAY = 3600, 86_400
A_MONDAY = 1_777_852_800  # 4 May 2026, at midnight
FAULTS = ("skipped_update", "doubled_update", "stale_state", "lost_prior", "reset")
PRIOR_MEAN, PRIOR_SD = [0.5, 0, 0, 0.2, 0], [2, 1, 1, 0.4, 0.4]
NOISE_SD, LIMITS = 1.2, (0.1, 0.9)
_GRID = np.linspace(-8, 8, 161)
_DENSITY = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()


@dataclass(frozen=True)
class Service:
    """Two decisions a day. The reward is 0.5 + u/2 + v/3 + action · (a + b u) + noise."""

    updates: str = "nightly"
    delay_hours: float = 0
    pooling: str = "study"
    participants: int = 8
    days: int = 42
    smoothed: bool = True
    rough: bool = False
    """Baselines differ between participants and drift, and the noise is skewed and uneven."""

    def __str__(self):
        traits = [
            "pooled" if self.pooling == "study" else "each their own",
            self.updates + f" after {self.delay_hours:g} h" * bool(self.delay_hours),
            "smoothed" if self.smoothed else "clipped",
        ]
        size = f"{self.participants} × {2 * self.days}"
        return ", ".join([size, *traits] + ["rough"] * self.rough)

    @property
    def spec(self):
        learner = {
            "kind": "posterior",
            "deployed": True,
            "reward_features": ["u", "v"],
            "policy_features": ["u"],
            "prior_mean": PRIOR_MEAN,
            "prior_sd": PRIOR_SD,
            "noise_sd": NOISE_SD,
            "smoothing": {"steepness": 5, "offset": 2} if self.smoothed else None,
            "updates": self.updates,
            "delay_hours": self.delay_hours,
            "pooling": self.pooling,
        }
        return Spec.read({"design": {"limits": LIMITS}, "learner": learner})

    def run(self, seed, fault=None, effect=(0.1, -0.2)):
        """The study, and the time of the first decision under the fault.

        The fault strikes the first learner, at its first update after a random moment in the
        middle half of the trial.
        """
        random, shape = np.random.default_rng(seed), (2 * self.days, self.participants)
        slot, who = np.indices(shape).reshape(2, -1)
        time = A_MONDAY + slot // 2 * DAY + (8 + 11 * (slot % 2)) * HOUR + 60.0 * who
        x = np.column_stack([np.ones(len(time)), random.normal(size=len(time)), who * 0.0])
        x[:, 2] = random.random(len(time)) < 0.5
        noise = random.normal(size=shape)
        if self.rough:
            noise = (random.exponential(size=shape) - 1) * (0.6 + 0.8 * x[:, 2].reshape(shape))
            noise += random.normal(0, 0.7, shape[1])
            noise += np.cumsum(random.normal(0, shape[0] ** -0.5, shape), axis=0)
        base, lift = x @ [0.5, 0.5, 1 / 3] + noise.ravel(), x[:, :2] @ effect
        coin, strikes = random.random(len(time)), np.quantile(time, random.uniform(0.25, 0.75))
        chance, since = np.empty(len(time)), None
        for learner in range(1 if self.pooling == "study" else self.participants):
            own = np.flatnonzero((who == learner) | (self.pooling == "study"))
            rows = (part[own] for part in (time, x, base, lift, coin))
            chance[own], began = self._decide(*rows, fault if learner == 0 else None, strikes)
            since = since or began
        action = (coin < chance).astype(int)
        log = Log.build(
            self.spec,
            participant=Categories(who, tuple(f"P{n + 1}" for n in range(self.participants))),
            decision=slot + 1,
            time=time,
            action=action,
            outcome=base + action * lift,
            logged_probability=chance,
            columns={"u": x[:, 1], "v": x[:, 2]},
        )
        return Study(Snapshot(log)), since

    def _decide(self, time, x, base, lift, coin, fault, strikes):
        period = {"step": 1, "nightly": DAY, "weekly": 7 * DAY}[self.updates]
        updated = time - (time - A_MONDAY - 3 * HOUR) % period
        known = np.searchsorted(time + self.delay_hours * HOUR, updated, "right")
        known = np.minimum(known, np.arange(len(time)))
        mean, sd = (np.array(part + part[3:]) for part in (PRIOR_MEAN, PRIOR_SD))
        gram, moment, since = np.zeros((7, 7)), np.zeros(7), None
        chance, seen = np.empty(len(time)), 0
        starts = np.flatnonzero(np.diff(known, prepend=-1))
        for start, stop in zip(starts, [*starts[1:], len(time)], strict=True):
            new, times = slice(seen, known[start]), 1
            if fault and not since and time[start] >= min(strikes, time[starts[-2]]):
                since = time[start]
                times = {"skipped_update": 0, "doubled_update": 2}.get(fault, 1)
                if fault == "lost_prior":
                    mean, sd = np.zeros(7), np.ones(7)
                if fault == "reset":
                    gram, moment = 0 * gram, 0 * moment
            times *= not (since and fault == "stale_state")
            p, treated = chance[new, None], (coin[new] < chance[new])[:, None]
            f = np.hstack([x[new], p * x[new, :2], (treated - p) * x[new, :2]])
            gram += times * f.T @ f / NOISE_SD**2
            moment += times * f.T @ (base[new] + treated[:, 0] * lift[new]) / NOISE_SD**2
            spread, seen = np.linalg.inv(gram + np.diag(sd**-2.0)), known[start]
            g = x[start:stop, :2]
            centre = g @ (spread @ (moment + mean / sd**2))[5:]
            width = np.sqrt(((g @ spread[5:, 5:]) * g).sum(axis=1))
            if self.smoothed:
                curve = expit(5 * (centre[:, None] + width[:, None] * _GRID) - np.log(2))
                chance[start:stop] = LIMITS[0] + (LIMITS[1] - LIMITS[0]) * curve @ _DENSITY
            else:
                chance[start:stop] = ndtr(centre / width).clip(*LIMITS)
        return chance, since
