"""Draws all that is random in a trial, before any decision is made.

Each row gets its potential outcomes, and the coin that will choose its action. So two samplers
given one seed meet the same participants.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from jitai_dash.core.arrays import Bools, Column, Floats, Ints
from jitai_dash.core.days import DAY
from jitai_dash.core.errors import SpecError
from jitai_dash.learner.environment import Environment, new_environment
from jitai_dash.learner.updates import HOUR
from jitai_dash.simulation.scenario import Scenario

Seed: TypeAlias = int | tuple[int, int]
"""An experiment pairs its own seed with the number of a repetition."""

FIRST_SLOT, WAKING = 8 * HOUR, 13 * HOUR
LATE_BY = (4 * HOUR, 20 * HOUR)
MAX_LOG_RATE = 20
_NEVER_CERTAIN = (1e-12, 1 - 1e-12)


@dataclass(frozen=True, eq=False)
class Potential:
    """What would happen at each row under each action. Rows are grouped by participant."""

    participant: Ints
    time: Floats
    context: dict[str, Column]
    x: Floats
    """Rows by the scenario's terms."""
    arrival: Floats
    """When the outcome becomes known; NaN if it is lost at random."""
    means: Floats
    """Previous actions by actions by rows. Without carry-over, one previous action serves both."""
    leaves: Bools
    """Whether a treatment here would make the participant drop out."""


def draw_potential(scenario: Scenario, seed: Seed) -> tuple[Potential, Environment]:
    """What only the simulator knows, and the environment in which a sampler will decide."""
    people, clock, contexts, noise, coins, habits = np.random.default_rng(seed).spawn(6)
    shape = (scenario.participants, scenario.decisions)
    stays = _stays(scenario, people)

    def logged(values: NDArray[Any]) -> NDArray[Any]:
        whole = np.broadcast_to(values, shape)
        return whole[stays] if scenario.dropout else whole.reshape(-1)

    decision = logged(np.arange(1, shape[1] + 1)).copy()
    size = len(decision)
    level, response = people.standard_normal((2, shape[0], 1))
    level = scenario.baseline_sd * level
    if scenario.drift:
        level = level + scenario.drift * people.standard_normal(shape).cumsum(1) / shape[1] ** 0.5
    context = contexts_at(scenario, contexts.random((len(scenario.contexts), size)))
    x = scenario.feature_map.matrix(context, size)
    if scenario.latent_noise:
        level = level + _noise(scenario, noise, shape)
    carried = [0, scenario.carryover] if scenario.carryover else [0]
    level, response = logged(level), logged(response)
    means = np.array([mean_outcomes(scenario, x, decision, level + c, response) for c in carried])
    if scenario.outcome_type == "continuous":
        outcomes = means + logged(_noise(scenario, noise, shape))
    elif scenario.outcome_type == "binary":
        outcomes = (noise.random(size) < means).astype(np.float64)
    else:
        outcomes = noise.poisson(means).astype(np.float64)
    participant = logged(np.arange(shape[0], dtype=np.int32)[:, None])
    moments = logged(_times(scenario, clock))
    arrival = _arrivals(scenario, clock, moments)
    answered = _answered(scenario, habits, x) & ~np.isnan(arrival)
    tolerance = (
        habits.random(size) / scenario.habituation if scenario.habituation else np.ones(size)
    )
    leaves = _happens(habits, scenario.treatment_dropout, size)
    remaining = stays.sum(axis=1)[participant] - decision
    lowest, highest = scenario.limits or _NEVER_CERTAIN
    seen = x.T[: None if scenario.use_context else 1]
    return Potential(participant, moments, context, x, arrival, means, leaves), new_environment(
        outcomes,
        x=seen,
        g=seen,
        sign=float(scenario.spec.design.sign),
        lowest=lowest,
        highest=highest,
        decision=decision,
        coin=coins.random(size),
        answered=answered,
        tolerance=tolerance,
        pause=np.where(leaves, remaining, np.minimum(remaining, scenario.rest)),
        **dict(scenario.outcome_scale),
        available=~_happens(coins, 1 - scenario.availability, size),
    )


def contexts_at(scenario: Scenario, uniforms: Floats) -> dict[str, Column]:
    """Contexts from independent uniforms, a row of them for each context."""
    if scenario.correlation is not None:
        scores = ndtri(uniforms.clip(1e-12, 1 - 1e-12))
        uniforms = ndtr(np.linalg.cholesky(scenario.correlation) @ scores)
    return {c.name: c.at(row) for c, row in zip(scenario.contexts, uniforms, strict=True)}


def mean_outcomes(
    scenario: Scenario, x: Floats, decision: Ints, level: Floats, response: Floats
) -> Floats:
    """Actions by rows. `level` shifts the baseline; `response`, in SDs, shifts the effect."""
    untreated = x @ np.array(scenario.baseline) + level
    effect = np.array([x @ own for own in scenario.effects]) + scenario.effect_sd * response
    if scenario.fade:
        effect *= 1 - scenario.fade * (decision - 1) / max(scenario.decisions - 1, 1)
    linear = np.array([untreated, *(untreated + effect)])
    if scenario.outcome_type == "continuous":
        return linear
    if scenario.outcome_type == "count" and linear.max() > MAX_LOG_RATE:
        raise SpecError(
            "These coefficients give counts in the hundreds of millions. They are on the log "
            "scale; make them smaller."
        )
    means: Floats = expit(linear) if scenario.outcome_type == "binary" else np.exp(linear)
    return means


def _answered(scenario: Scenario, rng: Generator, x: Floats) -> Bools:
    if scenario.response is None:
        return np.ones((scenario.actions, len(x)), dtype=bool)
    treated = np.add(scenario.response, scenario.response_effect or 0)
    by_action = [scenario.response, *[treated] * (scenario.actions - 1)]
    answered: Bools = rng.random(len(x)) < expit(np.array(by_action) @ x.T)
    return answered


def _happens(rng: Generator, chance: float, size: int) -> Bools:
    return rng.random(size) < chance if chance else np.zeros(size, dtype=bool)


def _stays(scenario: Scenario, rng: Generator) -> Bools:
    """Participants by decisions. One who drops out is as likely to go after any decision."""
    count, decisions = scenario.participants, scenario.decisions
    leaves = rng.random(count) < scenario.dropout
    last = np.where(leaves, rng.integers(1, decisions, count, endpoint=True), decisions)
    return np.arange(decisions) < last[:, None]


def _noise(scenario: Scenario, rng: Generator, shape: tuple[int, int]) -> Floats:
    if scenario.noise == "truncated":
        noise: Floats = ndtri(rng.uniform(ndtr(-1), ndtr(1), shape))
    else:
        noise = rng.standard_t(5, shape) if scenario.noise == "t5" else rng.standard_normal(shape)
    if kept := scenario.autocorrelation:
        noise[:, 1:] *= (1 - kept**2) ** 0.5
        # The recursion e[t] += ρ e[t - 1], in log T passes.
        lag = 1
        while lag < shape[1] and abs(kept) > 1e-17:
            noise[:, lag:] += kept * noise[:, :-lag]
            lag, kept = 2 * lag, kept**2
    return scenario.noise_scale * noise


def _times(scenario: Scenario, rng: Generator) -> Floats:
    """Participants by decisions: slots spread over the waking day, at each one's own hours."""
    count, gap = scenario.participants, WAKING // scenario.decisions_per_day
    day, slot = np.divmod(np.arange(scenario.decisions), scenario.decisions_per_day)
    entry = np.sort(rng.integers(scenario.enrolment_days, size=count))
    first = (
        scenario.opening
        + (entry - entry[0]) * DAY
        + FIRST_SLOT
        + rng.integers(gap // 2, size=count)
    )
    times: Floats = first[:, None] + (day * DAY + slot * gap)
    return times


def _arrivals(scenario: Scenario, rng: Generator, moments: Floats) -> Floats:
    arrival = moments + scenario.delay_hours * HOUR
    lost = _happens(rng, scenario.missing, len(moments))
    late = _happens(rng, scenario.late, len(moments))
    arrival[late] += rng.integers(*LATE_BY, size=np.count_nonzero(late))
    arrival[lost] = np.nan
    return arrival
