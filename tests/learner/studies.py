"""Small logs for the learner's tests."""

import numpy as np
import pandas as pd

from jitai_dash import Study
from tests.support import case


def reference(name):
    return Study.from_frame(pd.read_csv(case(name) / "log.csv"), case(name) / "study.toml")


def frame(participants=3, decisions=80, seed=0):
    """Treatment helps at home and when u is high."""
    random, size = np.random.default_rng(seed), participants * decisions
    u, place = random.random(size), random.choice(["home", "out", "work"], size)
    probability = random.uniform(0.3, 0.7, size)
    action = (random.random(size) < probability).astype(int)
    return pd.DataFrame(
        {
            "participant": np.repeat([f"P{n + 1}" for n in range(participants)], decisions),
            "decision": np.tile(np.arange(1, decisions + 1), participants),
            "available": 1,
            "u": u,
            "place": place,
            "probability": probability,
            "action": action,
            "outcome": 2 + u + action * (u - 0.6 + (place == "home")) + random.normal(0, 0.5, size),
        }
    )


def spec(design=None, **learner):
    features = {"reward_features": ["u"], "policy_features": ["u"]}
    return {"design": design or {}, "learner": features | learner}


def study(rows=None, design=None, **learner):
    return Study.from_frame(frame() if rows is None else rows, spec(design, **learner))


def opposed():
    """Five participants gain a little less as u rises, and four gain far more."""
    rows = frame(9, 300)
    slope = np.repeat([-1.0] * 5 + [4.0] * 4, 300)
    level = np.repeat([-1.5, -1, 0, 1, 1.5, 0, 0, 0, 0], 300) / 4
    noise = np.random.default_rng(1).normal(0, 0.2, len(rows))
    return rows.assign(outcome=rows.action * (level + slope * (rows.u - 0.5)) + noise)
