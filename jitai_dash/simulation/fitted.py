"""A scenario that resembles a loaded study. It keeps summaries of the log, and none of its rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from jitai_dash.core.arrays import Categories, Column, Floats, Ints
from jitai_dash.core.days import study_days
from jitai_dash.core.features import BUILT_IN, FeatureMap, factors, feature_values
from jitai_dash.core.labels import action_name
from jitai_dash.core.learner import Scale
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.text import fold
from jitai_dash.inference.design import design
from jitai_dash.inference.equations import Equations, mean_of, solve
from jitai_dash.inference.estimators import OUTCOME_MODELS
from jitai_dash.inference.sample import Sample, draw, usable_rows
from jitai_dash.simulation.population import with_baseline, with_effect
from jitai_dash.simulation.scenario import ROLES, Context, Scenario

_QUANTILES = (np.arange(41) + 0.5) / 41
_FEW_VALUES = 12


def fit_scenario(snapshot: Snapshot) -> Scenario:
    """Fits a scenario to a study. Each treatment is compared with the reference on its own."""
    log, spec = snapshot.log, snapshot.log.spec
    moderators, controls = _features(log)
    features = (*moderators, *controls)
    used = usable_rows(log, features).used
    values = feature_values(log, features, used)
    sample = draw(log, used, moderators, controls)
    # Refuses a constant feature before it is divided by its SD.
    design(replace(sample, action=sample.action.clip(0, 1), actions=sample.actions[:2]))
    scale = {name: _scale(v) for name, v in values.items() if not isinstance(v, Categories)}
    made = replace(FeatureMap.of(features, values), scale=scale)
    sample = replace(sample, features=made.matrix(values, len(used)))
    taken = [k for k in range(1, len(sample.actions)) if (sample.action == k).any()][:9]
    pairs = [sample.comparing([k]) for k in taken]
    fits = [_regress(pair) for pair in pairs]
    numbered = replace(sample, outcome=used.astype(np.float64))
    first = numbered.comparing(taken[:1]).outcome.astype(np.int64)  # The first pair's rows.
    terms, outcome = len(sample.terms), spec.columns.outcome_name
    scenario = Scenario.read(
        {
            "name": "fitted",
            "title": f"Like {spec.title or snapshot.name}",
            "fitted_from": snapshot.id,
            "labels": {name: spec.label(name) for name in (outcome, *values) if spec.labels},
            "actions": 1 + len(taken),
            "action_labels": [action_name(spec.design, sample.actions[k]) for k in (0, *taken)],
            "contexts": [_context(name, column) for name, column in values.items()],
            "correlation": _correlation(list(values.values())),
            "features": [":".join(names) for names in made.products],
            "scale": {**scale, outcome: _scale(sample.outcome)},
            "outcome": outcome,
            "outcome_type": spec.design.outcome_type,
            "better": spec.design.better,
            "baseline": fits[0][0][:terms],
            "effect": np.ravel(
                [np.pad(c[terms:], (0, 2 * terms - len(c))) for c, _ in fits]
            ).tolist(),
            **_variation(pairs[0], fits[0][1], first),
            **_course(log),
            **_sampler(log, 1 + len(taken)),
        }
    )
    # Differences between participants move the mean of a binary or count outcome.
    means = [_standardised_means(sample, np.array(coefficients)) for coefficients, _ in fits]
    effects = [float(scenario.contrast(pair)[0]) for pair in means]
    return with_effect(with_baseline(scenario, means[0][0]), *effects)


def _features(log: Log) -> tuple[Names, Names]:
    """What the effect may vary with, and the rest. Clocks and history cannot be drawn at random."""
    spec, roles = log.spec, log.spec.columns
    decision = [roles.decision] if isinstance(roles.decision, str) else roles.decision or ()
    clocks = {fold(name) for name in (*ROLES, *BUILT_IN, *decision, roles.day, roles.time) if name}

    def drawable(features: Names) -> Names:
        return tuple(f for f in features if not clocks & set(map(fold, factors(f, log.columns))))

    learner = spec.learner.reward_features + spec.learner.policy_features
    return drawable(spec.effects.moderators + learner), drawable(spec.effects.controls)


def _regress(sample: Sample) -> tuple[list[float], Equations]:
    """Weighted by 1 / P, so that whom the policy favoured does not bias the effect."""
    made = design(sample)
    solved = solve(made, sample, OUTCOME_MODELS[sample.outcome_type], 1 / sample.probability)
    return (made.basis @ solved.coefficients).tolist(), solved


def _standardised_means(sample: Sample, coefficients: Floats) -> Floats:
    """The mean outcome of the logged rows had none been treated, and had all."""
    terms = len(sample.terms)
    untreated = sample.features @ coefficients[:terms]
    effect = sample.features[:, : sample.moderators] @ coefficients[terms:]
    means = mean_of(OUTCOME_MODELS[sample.outcome_type], np.array([untreated, untreated + effect]))
    return np.asarray(means.mean(axis=1))


def _variation(sample: Sample, solved: Equations, used: Ints) -> dict[str, float]:
    """How participants differ, on the scale of the coefficients, and the noise that is left."""
    treated, bounds, error = sample.action == 1, sample.bounds, solved.residual
    if (slope := solved.slope) is not None:
        error = error / np.where(treated, slope[treated].mean(), slope[~treated].mean())
    counts = np.diff(bounds)
    within = error - np.repeat(np.add.reduceat(error, bounds[:-1]) / counts, counts)
    effect = _between(np.where(treated, within, -within) / sample.probability, bounds)
    level = max(_between(error, bounds) - treated.mean() ** 2 * effect, 0)
    if sample.outcome_type == "count":  # These are variances of ratios, taken to be log-normal.
        level, effect = np.log1p(level), np.log1p(effect / (1 + level))
    found = {"baseline_sd": level**0.5, "effect_sd": effect**0.5}
    if sample.outcome_type == "continuous":
        noise = max(error.var() - level - treated.mean() * effect, 1e-12 * sample.outcome.var())
        follows = (np.diff(used) == 1) & (np.diff(sample.participant) == 0)
        carried = (within[1:] * within[:-1]) @ follows / max(follows.sum(), 1) / noise
        found |= {"noise_scale": noise**0.5, "autocorrelation": np.clip(carried, -0.95, 0.95)}
    return {name: float(value) for name, value in found.items()}


def _between(values: Floats, bounds: Ints) -> float:
    """The variance of participants' true means, by one-way analysis of variance."""
    counts, rows = np.diff(bounds), len(values)
    if not 1 < len(counts) < rows:
        return 0.0
    means = np.add.reduceat(values, bounds[:-1]) / counts
    among = counts @ (means - values.mean()) ** 2
    within = (values.var() * rows - among) / (rows - len(counts))
    return float(max(among - (len(counts) - 1) * within, 0) / (rows - counts @ counts / rows))


def _scale(values: Floats) -> Scale:
    return Scale(centre=float(values.mean()), sd=float(values.std()))


def _context(name: str, column: Column) -> Context:
    levels = None
    if isinstance(column, Categories):
        levels = tuple(sorted(column.present()))
        column = column.recoded(levels).codes.astype(np.float64)
    values, counts = np.unique(column, return_counts=True)
    if levels is None and len(values) > _FEW_VALUES:
        return Context(name=name, values=np.quantile(column, _QUANTILES).tolist())
    shares = (counts / len(column)).tolist()
    return Context(name=name, values=values.tolist(), shares=shares, levels=levels)


def _correlation(columns: list[Column]) -> list[list[float]] | None:
    if len(columns) < 2:
        return None
    scores = []
    for column in columns:
        if isinstance(column, Categories):
            column = column.recoded(sorted(column.levels)).codes.astype(np.float64)
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        scores.append(ndtri((np.cumsum(counts) - counts / 2) / len(column))[places])
    # Shrunk a little, so that two columns in the same order still have a Cholesky factor.
    matrix: list[list[float]] = (0.999 * np.corrcoef(scores) + 0.001 * np.eye(len(scores))).tolist()
    return matrix


def _course(log: Log) -> dict[str, Any]:
    lengths = np.diff(log.bounds)
    days, per_day = study_days(log), log.spec.design.decisions_per_day
    if per_day is None and days is not None:
        new_days = np.count_nonzero((np.diff(days) != 0) | (np.diff(log.participant.codes) != 0))
        per_day = round(len(log) / (new_days + 1))
    return {
        "participants": np.count_nonzero(lengths),
        "decisions": round(np.median(lengths[lengths > 0])),
        "decisions_per_day": min(per_day or 5, 1440),
        "availability": float(log.available.mean()),
        "missing": float(np.isnan(log.outcome[log.available]).mean()),
    }


def _sampler(log: Log, actions: int) -> dict[str, Any]:
    design, learner = log.spec.design, log.spec.learner
    chance = 1 - log.probabilities[log.available & log.valid_probability, 0]
    chance = chance[~np.isnan(chance)]
    fixed = len(chance) and np.ptp(chance) < 1e-9
    limits = np.clip(design.limits or (0.2 / actions, 0.9), 1e-3, 1 - 1e-3).tolist()
    return {
        "sampler": "fixed" if fixed else learner.kind if learner.deployed else "posterior",
        "probability": round(float(chance[0]), 9) if fixed else 0.5,
        "limits": None if learner.deployed and not design.limits else limits,
        "pooling": learner.pooling,
        "penalty": learner.penalty,
        "updates": learner.updates,
        "delay_hours": learner.delay_hours,
    }
