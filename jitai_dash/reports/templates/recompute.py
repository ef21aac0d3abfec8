"""Recomputes the analysis plan from the files beside this script: python recompute.py

Needs NumPy, pandas and SciPy. Writes recomputed.csv for each analysis and recomputed_plan.csv for
them all, and fails if anything differs from what was reported.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

Array = Any
here = Path(__file__).parent
NUMBERS = ["estimate", "std_error", "lower", "upper"]


def mean_and_slope(eta: Array, family: str) -> tuple[Array, Array]:
    """A regression's mean, and its derivative by the linear predictor."""
    mean = {"linear": np.asarray, "poisson": np.exp, "logistic": special.expit}[family](eta)
    slopes = {"linear": np.ones(len(eta)), "poisson": mean, "logistic": mean * (1 - mean)}
    return mean, slopes[family]


def ridge(Z: Array, y: Array, weight: Array, family: str) -> tuple[Array, Array, Array]:
    """A regression with the penalty ½‖b‖², but not on the intercept: means, slopes, information."""
    penalty, b = np.diag([0.0] + [1.0] * (Z.shape[1] - 1)), np.zeros(Z.shape[1])
    b[0] = np.log(np.average(y, weights=weight)) if family == "poisson" else 0
    for _ in range(200):
        mean, slope = mean_and_slope(Z @ b, family)
        H = Z.T @ ((weight * slope)[:, None] * Z) + penalty
        step = np.linalg.solve(H, Z.T @ (weight * (y - mean)) - penalty @ b)
        size = np.abs(step).max() / (y.std() + 1 if family == "linear" else 1)
        if size < 1e-10:
            return mean, slope, H
        b += step if family == "linear" else step / max(1, size)
    sys.exit("A model for the missing outcomes did not converge.")


def pseudo_outcomes(y: Array, action: Array, P: Array, features: Array, method: str) -> Any:
    """m + R (Y - m) / e, and for each model its rows, ∂Ỹ/∂b, its scores and its information."""
    Z = features.copy()
    Z[:, 1:] = (Z[:, 1:] - Z[:, 1:].mean(axis=0)) / Z[:, 1:].std(axis=0)
    R, y, models = 1.0 * ~np.isnan(y), np.nan_to_num(y), []
    for k in np.unique(action[R == 0]):
        i = action == k
        z, r, own = Z[i], R[i], y[i]
        e, de, He = ridge(z, r, np.ones(len(r)), "logistic")
        m, dm, Hm = ridge(z, own, r / P[i], "poisson" if method == "emee" else "linear")
        y[i] = m + r * (own - m) / e
        models += [
            (i, (-r * (own - m) * de / e**2)[:, None] * z, (r - e)[:, None] * z, He),
            (i, ((1 - r / e) * dm)[:, None] * z, (r / P[i] * (own - m))[:, None] * z, Hm),
        ]
    return y, models


def proximal(rows: Any, action: Array, columns: Any, q: int, model: Any) -> Any:
    """The effects of actions 1, 2, ... against 0, each cluster's influence on them, and the df."""
    method, family, cluster = model["estimator"], model["family"], model["cluster"]
    features, P = rows[columns].to_numpy(dtype=float), rows["probability"].to_numpy()
    y, models = pseudo_outcomes(rows["outcome"].to_numpy(dtype=float), action, P, features, method)
    # Orthonormal features keep the equations well conditioned; `back` undoes that at the end.
    Z, triangle = np.linalg.qr(features)
    K = action.max() + 1
    own = {"adaptive": 1 / np.sqrt(P), "unweighted": np.ones(len(P))}.get(method, 1 / (K * P))
    weight = np.asarray(rows.get("span_weight", 1)) * own
    # Centring the actions at 1/K would change nothing: Z holds S, so X would span the same columns.
    treated = np.hstack([(action == k)[:, None] * Z[:, :q] for k in range(1, K)])
    X, effects = np.hstack([Z, treated]), slice(Z.shape[1], None)

    # Newton's method on D'(y - m) = 0. G is the derivative of m, and M minus that of the equations.
    theta = np.zeros(X.shape[1])
    start = {"linear": np.asarray, "logistic": special.logit}.get(family, np.log)
    theta[0] = start(y.mean()) / Z[0, 0]
    for _ in range(100):
        if method == "emee":
            m = np.exp(X @ theta)
            D, G = (weight * np.exp(-treated @ theta[effects]))[:, None] * X, m[:, None] * X
            M = D.T @ np.hstack([m[:, None] * Z, y[:, None] * treated])
        else:
            m, slope = mean_and_slope(X @ theta, family)
            D, G = weight[:, None] * X, slope[:, None] * X
            M = D.T @ G
        step = np.linalg.solve(M, D.T @ (y - m))
        size = np.abs(X @ step).max() / (y.std() if family == "linear" else 1)
        if size < 1e-9:
            break
        theta += step if family == "linear" else step / max(1, size)
    else:
        sys.exit("The fit did not converge.")

    # Each row's part of the equations, with what it adds through the models for missing outcomes.
    U = D * (y - m)[:, None]
    for i, derivative, scores, H in models:
        U[i] += scores @ np.linalg.solve(H, derivative.T @ D[i])

    # Each cluster's influence on theta, with Mancl and DeRouen's correction (by row, that is HC3).
    if method == "unweighted":  # The textbook covariance has no clusters; a root of it stands in.
        variance = np.sum((y - m) ** 2) / (len(y) - len(theta)) if family == "linear" else 1
        influence, df = np.linalg.cholesky(variance * np.linalg.inv(M)).T, np.inf
    elif cluster == "row":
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
    labels = rows.index[: len(influence)] if cluster == "row" else np.unique(rows["id"])
    return back @ theta[effects], pd.DataFrame(influence[:, effects] @ back.T, labels), df


def distal(rows: Any, columns: Any, q: int) -> Any:
    """The same three for an outcome that is measured once, at the end."""
    Z, triangle = np.linalg.qr(rows[columns].to_numpy(dtype=float))
    y, A, p = (rows[name].to_numpy() for name in ("outcome", "action", "probability_of_treatment"))
    m0, m1 = (Z @ np.linalg.lstsq(Z[k == A], y[k == A], rcond=1e-10)[0] for k in (0, 1))
    psi = rows["available"].to_numpy() * (A / p - (1 - A) / (1 - p)) * (y - (1 - p) * m1 - p * m0)
    S, back = Z[:, :q], np.linalg.inv(triangle[:q, :q])
    scores = pd.DataFrame(S * (psi - S @ (S.T @ psi))[:, None] @ back.T)
    return back @ S.T @ psi, scores.groupby(rows["id"]).sum(), rows["id"].nunique() - q


def anytime_multiplier(level: float, df: Array, progress: Array) -> Array:
    """The confidence sequence of Waudby-Smith and others (2024), carried over to Student's t."""
    a = -2 * np.log(1 - level)
    v = progress * (np.log(1 + a) + a)
    normal = np.sqrt((v + 1) / v * (np.log(1 + v) + a))
    return np.maximum(normal, stats.t.isf(stats.norm.sf(np.minimum(normal, 37)), df))


def intervals(estimate: Array, error: Array, df: Array, level: float, asked: Any) -> pd.DataFrame:
    anytime = "progress" in asked
    margin = stats.t.ppf((1 + level) / 2, df) * error
    if anytime:
        margin = anytime_multiplier(level, df, asked["progress"].to_numpy()) * error
    numbers = dict(
        zip(NUMBERS, (estimate, error, estimate - margin, estimate + margin), strict=True)
    )
    p = np.nan if anytime else 2 * stats.t.sf(np.abs(estimate / error), df)
    return pd.DataFrame(numbers).assign(p_value=p)


def agrees(found: pd.DataFrame, reported: pd.DataFrame, labels: list[str], path: Path) -> bool:
    table = pd.concat([reported[labels], found], axis=1)
    table.to_csv(path, index=False)
    show(table.to_string(index=False))
    apart = (found[NUMBERS] - reported[NUMBERS]).abs()
    return bool(apart.lt(1e-6 * found["std_error"], axis=0).all(axis=None))


def show(text: str) -> None:
    print(text.encode("ascii", "backslashreplace").decode())


def recompute(folder: Path, alternative: str) -> tuple[float, bool]:
    """An analysis's p-value, and whether its estimates and contrasts are those reported."""
    rows = pd.read_csv(folder / "rows.csv")
    terms = pd.read_csv(folder / "terms.csv", keep_default_na=False)
    reported = pd.read_csv(folder / "reported.csv", dtype={"action": str}, keep_default_na=False)
    method, level = reported["estimator"].iloc[0], reported["level"].iloc[0]
    q, action = int((terms["role"] == "moderator").sum()), rows["action"].to_numpy()
    model, K = (terms["column"], q, reported.iloc[0]), action.max() + 1
    if method == "dcee":
        fits = [distal(rows, terms["column"], q)]
    elif "open_1" in rows:  # Each action is compared with the reference where it was open.
        pairs = [(rows[f"open_{k}"] == 1) & np.isin(action, (0, k)) for k in range(1, K)]
        fits = [proximal(rows[i], np.sign(action[i]), *model) for i in pairs]
    else:
        fits = [proximal(rows, action, *model)]
    beta = np.concatenate([fit[0] for fit in fits])
    influence = pd.concat([fit[1] for fit in fits], axis=1).fillna(0).to_numpy()
    df = np.concatenate([np.full(len(fit[0]), fit[2]) for fit in fits])
    found = intervals(beta, np.linalg.norm(influence, axis=0), df, level, reported)
    same = agrees(found, reported, ["action", "term"], folder / "recomputed.csv")

    if (folder / "contrasts.csv").exists():
        asked = pd.read_csv(folder / "contrasts.csv", keep_default_na=False)
        signs = (np.eye(K)[asked["action"]] - np.eye(K)[asked["versus"]])[:, 1:]
        at = asked[terms["column"][:q]].to_numpy(dtype=float)
        C = (signs[:, :, None] * at[:, None, :]).reshape(len(asked), -1)
        least = np.where(signs != 0, df[::q], np.inf).min(axis=1)
        found = intervals(C @ beta, np.linalg.norm(influence @ C.T, axis=0), least, level, asked)
        same &= agrees(
            found, asked, ["action", "versus", "at"], folder / "recomputed_contrasts.csv"
        )

    # The Wald test of the moderators' terms, or else of the effects: Hotelling's T², or χ² by row.
    tested = np.arange(len(beta)) % q > 0 if q > 1 else np.full(len(beta), True)
    k, nu = tested.sum(), df.min()
    if nu < k or "progress" in reported:
        return np.nan, same
    root = np.asarray(np.linalg.qr(influence[:, tested], mode="r"))
    wald = np.sum(np.linalg.solve(root.T, beta[tested]) ** 2)
    spare = nu - k + 1
    p = stats.chi2.sf(wald, k) if nu == np.inf else stats.f.sf(wald * spare / (k * nu), k, spare)
    if alternative != "two-sided":
        p = p / 2 if (beta[-1] > 0) == (alternative == "greater") else 1 - p / 2
    return p, same


tests = ["p_value", "adjusted_p_value"]
plan = pd.read_csv(here / "plan.csv", dtype=str, keep_default_na=False)
plan[tests] = plan[tests].replace("", "nan").astype(float)
p_values, differ = plan["p_value"].to_numpy(dtype=float, copy=True), []
for place, each in enumerate(plan.to_dict("records")):
    show(f"\n== {each['name']} ({each['role']})")
    if each["folder"]:
        p_values[place], same = recompute(here / each["folder"], each["alternative"])
        differ += [each["name"]] * (not same)
    else:
        show(f"Not recomputed. {each['why_not']}")

# Holm's method, within each role. An analysis with no p-value counts as 1.
adjusted = np.where(plan["adjustment"] == "none", p_values, np.nan)
for role in ("primary", "secondary"):
    family = np.flatnonzero((plan["role"] == role) & (plan["adjustment"] == "holm"))
    p = np.nan_to_num(p_values[family], nan=1)
    steps = np.sort(p) * np.arange(len(p), 0, -1)
    adjusted[family[np.argsort(p)]] = np.maximum.accumulate(steps).clip(max=1)
adjusted[np.isnan(p_values)] = np.nan
whole = plan[["name", "role"]].assign(p_value=p_values, adjusted_p_value=adjusted)
whole.to_csv(here / "recomputed_plan.csv", index=False)
show(f"\n== The plan\n{whole.to_string(index=False, na_rep='')}")

close = np.isclose(whole[tests], plan[tests], rtol=1e-4, atol=1e-12, equal_nan=True).all(axis=1)
if differ := list(dict.fromkeys([*differ, *plan["name"].to_numpy()[~close]])):
    sys.exit(f"This differs from the report: {differ!a}")
left = int((plan["folder"] == "").sum())
print("This agrees with the report." + f" {left} could not be recomputed." * bool(left))
