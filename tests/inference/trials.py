"""Small trials drawn without the product's simulator, so that its faults cannot hide others."""

from pathlib import Path

import numpy as np

from jitai_dash.core.arrays import Categories
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec
from jitai_dash.study import Study

LOGS = Path(__file__).parent / "logs"


def columns(seed=0, participants=20, decisions=60, actions=2, outcome_type="continuous"):
    rng = np.random.default_rng(seed)
    size = participants * decisions
    who = np.repeat(np.arange(participants), decisions)
    x, z = rng.normal(size=(2, size))
    chances = 0.1 + rng.dirichlet(np.full(actions, 3.0), size)
    chances /= chances.sum(axis=1, keepdims=True)
    action = (rng.random(size)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    mean = 0.3 * z + 0.2 * rng.normal(size=participants)[who] + (action > 0) * (0.3 + 0.2 * x) - 0.5
    outcome = {
        "continuous": lambda: mean + rng.normal(size=size),
        "binary": lambda: rng.random(size) < 1 / (1 + np.exp(-mean)),
        "count": lambda: rng.poisson(np.exp(mean)),
    }[outcome_type]().astype(float)
    return {"who": who, "x": x, "z": z, "chances": chances, "action": action, "outcome": outcome}


def study_of(data, outcome_type="continuous", design=None, roles=None, **changes):
    data = {**data, **changes}
    who, chances, action, outcome = map(data.pop, ("who", "chances", "action", "outcome"))
    actions = [str(k) for k in range(chances.shape[1])]
    spec = {"design": {"actions": actions, "outcome_type": outcome_type, **(design or {})}}
    log = Log.build(
        Spec.read(spec),
        participant=Categories(who, tuple(f"P{i}" for i in range(who.max() + 1))),
        action=action,
        outcome=outcome,
        logged_probability=chances,
        columns=data,
        **(roles or {}),
    )
    return Study(Snapshot(log))


def subset(data, rows):
    return {name: values[rows] for name, values in data.items()}


def numbers(result, field="estimate"):
    return np.array([getattr(each, field) for each in result.estimates])


def with_gaps(data, seed=0):
    """People answer more often after a treatment, and when x is high."""
    chance = 1 / (1 + np.exp(-0.8 - 1.2 * data["x"] * (data["action"] > 0) - 0.5 * data["action"]))
    answered = np.random.default_rng(seed).random(len(chance)) < chance
    return {**data, "outcome": np.where(answered, data["outcome"], np.nan)}


def closed_from(data, decision, seed=0):
    """The last action has no chance from that decision on, and outcomes are then 5 higher."""
    late = np.arange(len(data["who"])) % np.count_nonzero(data["who"] == 0) >= decision
    chances, last = data["chances"].copy(), data["chances"].shape[1] - 1
    chances[late, last] = 0
    chances /= chances.sum(axis=1, keepdims=True)
    draws = np.random.default_rng(seed).random(len(late))[:, None]
    action = np.where(
        late & (data["action"] == last),
        (draws > chances.cumsum(axis=1)).sum(axis=1),
        data["action"],
    )
    return {**data, "chances": chances, "action": action, "outcome": data["outcome"] + 5 * late}
