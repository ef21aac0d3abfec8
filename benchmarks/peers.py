"""The product beside its peers, on the same data in the same run. Each pair must agree."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.logs import STUDY, Shape
from benchmarks.measure import Row, command, process, seconds, shown
from jitai_dash import Store, Study, simulate
from jitai_dash.learner.replay import replay

_BARE_LOAD = """
import duckdb, sys
with duckdb.connect(sys.argv[2]) as store:
    store.execute(f"CREATE TABLE log AS FROM read_csv('{sys.argv[1]}')")
"""
_MODEL = {"moderators": ["stress"], "controls": ["at_home", "log_steps_before"], "missing": "drop"}


def _row(job: str, peer: str, ours: float, theirs: float) -> Row:
    cells = {"ours, s": shown(ours), "peer": peer, "peer, s": shown(theirs)}
    return {"job": job, **cells, "times as fast": f"{theirs / ours:.1f}"}


def _effects(study: Study, method: str) -> tuple[float, np.ndarray]:
    """A level that has not been asked for before keeps the answer from being a remembered one."""
    levels = itertools.count(0.9, 0.001)
    estimates = study.effects(method=method, **_MODEL).estimates
    time = seconds(lambda: study.effects(method=method, level=next(levels), **_MODEL), 7)
    return time, np.array([each.estimate for each in estimates])


def _prepared(study: Study) -> pd.DataFrame:
    """The peers are handed the used rows and the weights, at no cost to them."""
    log, rows = study.log, study.account(**_MODEL).used
    frame = pd.DataFrame(
        {name: log.column(name)[rows] for name in _MODEL["moderators"] + _MODEL["controls"]}
    )
    centred = log.action[rows] - 0.5
    return frame.assign(
        one=1.0,
        a=centred,
        a_stress=centred * frame["stress"],
        y=log.outcome[rows],
        chance=log.probability[rows],
        who=log.participant.codes[rows],
    )


def regressions(rows: int, seed: int) -> Iterator[Row]:
    warnings.filterwarnings("ignore", "cov_type not fully supported")
    for outcome_type in ("continuous", "binary", "count"):
        size = {"participants": rows // 200, "decisions": 200, "dropout": 0}
        study = simulate("trial", seed=seed, outcome_type=outcome_type, **size)
        race = _linear if outcome_type == "continuous" else _generalised
        yield from race(study, _prepared(study))


def _linear_peers(frame: pd.DataFrame) -> dict[str, Callable[[], pd.Series]]:
    frame["w"] = 0.5 / frame["chance"]
    x = frame.loc[:, :"a_stress"]
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": frame["who"]}}
    formula = "y ~ " + " + ".join(x.columns.drop("one"))
    return {
        "statsmodels WLS": lambda: sm.WLS(frame["y"], x, frame["w"]).fit(**clustered).params,
        "pyfixest": lambda: pyfixest.feols(formula, frame, {"CRV1": "who"}, weights="w").coef(),
    }


def _linear(study: Study, frame: pd.DataFrame) -> Iterator[Row]:
    ours, estimates = _effects(study, "wcls")
    for name, peer in _linear_peers(frame).items():
        assert_allclose(estimates, peer()[-2:], rtol=1e-6)
        yield _row("`wcls`", name, ours, seconds(peer))


def first_uses(shape: Shape) -> Iterator[Row]:
    """A control that nothing has read yet, and a typed data frame that nothing has seen."""
    frame, spec = pd.read_csv(shape.csv, parse_dates=["time"]), shape.spec
    *known, fresh = _MODEL["controls"]

    def ours() -> list[float]:
        return [each.estimate for each in Study.from_frame(frame, spec).effects(**_MODEL).estimates]

    def theirs() -> pd.Series:
        rows = frame[frame["available"] == 1].dropna(subset="log_steps")
        chance = np.where(rows["action"] == 1, rows["probability"], 1 - rows["probability"])
        rows = rows.assign(a=rows["action"] - 0.5, w=0.5 / chance)
        formula = "log_steps ~ stress + at_home + log_steps_before + a + a:stress"
        return pyfixest.feols(formula, rows, {"CRV1": "participant"}, weights="w").coef()

    assert_allclose(ours(), theirs()[["a", "a:stress"]], rtol=1e-6)
    yield _row("a typed frame to its first effect", "pyfixest", seconds(ours), seconds(theirs))

    def first_use() -> float:
        study = Store(shape.store).study(STUDY)
        study.effects(**_MODEL | {"controls": known})
        return seconds(lambda: study.effects(**_MODEL), 1)

    study = Store(shape.store).study(STUDY)
    peer = _linear_peers(_prepared(study))["statsmodels WLS"]
    assert_allclose(_effects(study, "wcls")[1], peer()[-2:], rtol=1e-6)
    time = median(first_use() for _ in range(5))
    yield _row(f"`wcls`, on first using `{fresh}`", "statsmodels WLS", time, seconds(peer))


def _generalised(study: Study, frame: pd.DataFrame) -> Iterator[Row]:
    kind = study.spec.design.outcome_type
    family = sm.families.Binomial() if kind == "binary" else sm.families.Poisson()

    def peer() -> pd.Series:
        model = sm.GLM(
            frame["y"], frame.loc[:, :"a_stress"], family, var_weights=frame["chance"] ** -0.5
        )
        return model.fit(cov_type="cluster", cov_kwds={"groups": frame["who"]}).params

    ours, estimates = _effects(study, "adaptive")
    assert_allclose(estimates, peer()[-2:], rtol=1e-5)
    theirs = seconds(peer, 3)
    yield _row(f"`adaptive`, {kind}", "statsmodels GLM", ours, theirs)
    yield _row(f"`emee`, {kind}", "statsmodels GLM", _effects(study, "emee")[0], theirs)


def _scipy_learner(
    x: np.ndarray, action: np.ndarray, cost: np.ndarray, penalty: float
) -> list[float]:
    """The critic, and a warm-started BFGS with the exact gradient, at every step."""
    size = x.shape[1]
    gram, total, theta, chances = np.eye(2 * size), np.zeros(2 * size), np.zeros(size), []

    def loss(theta: np.ndarray, seen: np.ndarray, harm: np.ndarray) -> tuple[float, np.ndarray]:
        p = expit(seen @ theta)
        slope = (harm * p * (1 - p)) @ seen / len(p) + 2 * penalty * theta
        return harm @ p / len(p) + penalty * theta @ theta, slope

    for t, row in enumerate(x):
        chances.append(expit(row @ theta))
        features = np.concatenate([row, action[t] * row])
        gram += np.outer(features, features)
        total += features * cost[t]
        harm = x[: t + 1] @ np.linalg.solve(gram, total)[size:]
        theta = minimize(loss, theta, (x[: t + 1], harm), "BFGS", jac=True).x
    return chances


def learner(steps: int, seed: int) -> Row:
    log = simulate("smoking", participants=1, decisions=steps, seed=seed).log
    urge, affect = log.column("urge"), log.column("affect")
    x = np.column_stack([np.ones(steps), urge, affect, urge * affect])

    def peer() -> list[float]:
        return _scipy_learner(x, log.action, log.outcome, log.spec.learner.penalty)

    assert_allclose(replay(log)[:, 1], peer(), atol=1e-3)
    job = f"{steps:,} steps of the actor-critic"
    return _row(job, "SciPy BFGS", seconds(lambda: replay(log)), seconds(peer, 3))


def load(shape: Shape) -> Row:
    """Both are whole commands that write a new database file."""
    csv, spec = shape.csv, shape.spec
    files = (shape.folder / f"race-{shape.rows}-{n}.duckdb" for n in itertools.count())
    ours = seconds(lambda: command(next(files), "load", STUDY, csv, "--spec", spec), 3)
    theirs = seconds(lambda: process("-c", _BARE_LOAD, csv, next(files)), 3)
    return _row("`load`", "DuckDB `read_csv` alone", ours, theirs)
