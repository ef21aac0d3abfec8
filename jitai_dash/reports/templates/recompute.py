"""Recomputes the report's main table from the files beside this script: python recompute.py

Needs NumPy, pandas and SciPy. Writes recomputed.csv, and fails if that differs from reported.csv.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

Array = Any
here = Path(__file__).parent
logged = pd.read_csv(here / "rows.csv")
terms = pd.read_csv(here / "terms.csv", keep_default_na=False)
reported = pd.read_csv(here / "reported.csv", dtype={"action": str}, keep_default_na=False)
method, level, cluster = (reported[name].iloc[0] for name in ("method", "level", "cluster"))
q = int((terms["role"] == "moderator").sum())


def ridge(Z: Array, y: Array, weight: Array, link: str) -> tuple[Array, Array, Array]:
    """A regression with the penalty ½‖b‖², but not on the intercept: means, slopes, information."""
    penalty, b = np.diag([0.0] + [1.0] * (Z.shape[1] - 1)), np.zeros(Z.shape[1])
    b[0] = np.log(np.average(y, weights=weight)) if link == "log" else 0
    for _ in range(200):
        mean = {"identity": np.asarray, "log": np.exp, "logit": special.expit}[link](Z @ b)
        slope = {"identity": np.ones(len(y)), "log": mean, "logit": mean * (1 - mean)}[link]
        H = Z.T @ ((weight * slope)[:, None] * Z) + penalty
        step = np.linalg.solve(H, Z.T @ (weight * (y - mean)) - penalty @ b)
        size = np.abs(step).max() / (y.std() + 1 if link == "identity" else 1)
        if size < 1e-10:
            return mean, slope, H
        b += step if link == "identity" else step / max(1, size)
    sys.exit("A model for the missing outcomes did not converge.")


def pseudo_outcomes(y: Array, action: Array, P: Array, features: Array) -> tuple[Array, list[Any]]:
    """m + R (Y - m) / e, and for each model its rows, ∂Ỹ/∂b, its scores and its information."""
    Z = features.copy()
    Z[:, 1:] = (Z[:, 1:] - Z[:, 1:].mean(axis=0)) / Z[:, 1:].std(axis=0)
    R, y, models = 1.0 * ~np.isnan(y), np.nan_to_num(y), []
    for k in np.unique(action[R == 0]):
        i = action == k
        z, r, own = Z[i], R[i], y[i]
        e, de, He = ridge(z, r, np.ones(len(r)), "logit")
        m, dm, Hm = ridge(z, own, r / P[i], "log" if method == "emee" else "identity")
        y[i] = m + r * (own - m) / e
        models += [
            (i, (-r * (own - m) * de / e**2)[:, None] * z, (r - e)[:, None] * z, He),
            (i, ((1 - r / e) * dm)[:, None] * z, (r / P[i] * (own - m))[:, None] * z, Hm),
        ]
    return y, models


def analyse(rows: pd.DataFrame, action: Array) -> Array:
    """The effects of actions 1, 2, ... against action 0, their errors and degrees of freedom."""
    features, P = rows[terms["column"]].to_numpy(dtype=float), rows["probability"].to_numpy()
    y, models = pseudo_outcomes(rows["outcome"].to_numpy(dtype=float), action, P, features)
    # Orthonormal features keep the equations well conditioned; `back` undoes that at the end.
    Z, triangle = np.linalg.qr(features)
    K = action.max() + 1
    weight = 1 / (K * P)
    # Centring the actions at 1/K would change nothing: Z holds S, so X would span the same columns.
    treated = np.hstack([(action == k)[:, None] * Z[:, :q] for k in range(1, K)])
    X, effects = np.hstack([Z, treated]), slice(Z.shape[1], None)

    # Newton's method on D'(y - m) = 0. G is the derivative of m, and M minus that of the equations.
    theta = np.zeros(X.shape[1])
    theta[0] = (np.log(y.mean()) if method == "emee" else y.mean()) / Z[0, 0]
    for _ in range(100):
        if method == "emee":
            m = np.exp(X @ theta)
            D, G = (weight * np.exp(-treated @ theta[effects]))[:, None] * X, m[:, None] * X
            M = D.T @ np.hstack([m[:, None] * Z, y[:, None] * treated])
        else:
            m, D, G = X @ theta, weight[:, None] * X, X
            M = D.T @ G
        step = np.linalg.solve(M, D.T @ (y - m))
        size = np.abs(X @ step).max() / (1 if method == "emee" else y.std())
        if size < 1e-9:
            break
        theta += step / max(1, size) if method == "emee" else step
    else:
        sys.exit("The fit did not converge.")

    # Each row's part of the equations, with what it adds through the models for missing outcomes.
    U = D * (y - m)[:, None]
    for i, derivative, scores, H in models:
        U[i] += scores @ np.linalg.solve(H, derivative.T @ D[i])

    # Each cluster's influence on theta, with Mancl and DeRouen's correction (by row, that is HC3).
    if cluster == "row":
        direction, plain = np.linalg.solve(M, D.T).T, np.linalg.solve(M, U.T).T
        spare = 1 - (direction * G).sum(axis=1)
        own = (plain * G).sum(axis=1) / np.where(np.abs(spare) < 1e-9, np.inf, spare)
        influence, df = plain + direction * own[:, None], np.inf
    else:
        groups = list(rows.groupby("id").indices.values())
        n = len(groups)
        corrected = method == "emee" or n <= 50
        # A pseudo-inverse, since a control may rest on one participant alone.
        influence = np.array(
            [np.linalg.pinv(M - corrected * D[i].T @ G[i], 1e-9) @ U[i].sum(axis=0) for i in groups]
        )
        df = max(n - len(theta), min(3, n - treated.shape[1]))

    back = np.kron(np.eye(K - 1), np.linalg.inv(triangle)[:q, :q])
    error = np.linalg.norm(influence[:, effects] @ back.T, axis=0)
    return np.array([back @ theta[effects], error, np.full(len(error), df)])


# Where some action was closed at times, each is compared with the reference where it was open.
action = logged["action"].to_numpy()
if "open_1" in logged:
    pairs = [
        (logged[f"open_{k}"] == 1) & np.isin(action, (0, k)) for k in range(1, action.max() + 1)
    ]
    estimate, error, df = np.hstack([analyse(logged[i], np.sign(action[i])) for i in pairs])
else:
    estimate, error, df = analyse(logged, action)

margin = stats.t.ppf((1 + level) / 2, df) * error
table = reported[["action", "term"]].assign(
    estimate=estimate,
    std_error=error,
    lower=estimate - margin,
    upper=estimate + margin,
    p_value=2 * stats.t.sf(np.abs(estimate / error), df),
)
table.to_csv(here / "recomputed.csv", index=False)
print(table.to_string(index=False).encode("ascii", "backslashreplace").decode())

numbers = ["estimate", "std_error", "lower", "upper"]
if not (np.abs((table[numbers] - reported[numbers]).to_numpy()) < 1e-6 * error[:, None]).all():
    sys.exit("This differs from the report.")
print("This agrees with the report.")
