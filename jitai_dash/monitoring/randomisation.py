"""Checks that actions and probabilities are valid, and that the dose and delivery fit them."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr, bdtrc

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.calibration import has_every_chance, only_taken
from jitai_dash.core.log import Log
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial

WEEK = 7


def limited(log: Log) -> Floats:
    """Rows by one or more columns: the logged probabilities to which a design's limits apply."""
    if only_taken(log):
        return log.probability[:, None]
    return log.probabilities[:, 1:] if len(log.spec.design.actions) == 2 else log.probabilities


def invalid_action(trial: Trial) -> Iterator[Signal]:
    return trial.signals(trial.available & (trial.log.action < 0))


def invalid_probability(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    if not log.has_probabilities:
        raise CannotCheck("no_probabilities")

    def facts(rows: Ints) -> dict[str, int | None]:
        logged = log.probability if log.logged_probability is None else log.logged_probability
        blank = int(np.isnan(logged[rows].reshape(len(rows), -1)).any(axis=1).sum())
        rest = "inconsistent" if logged.ndim == 2 else "impossible"
        return {"blank": blank or None, rest: len(rows) - blank or None}

    return trial.signals(trial.available & ~log.valid_probability, facts)


def probability_out_of_limits(trial: Trial) -> Iterator[Signal]:
    log, limits = trial.log, trial.log.spec.design.limits
    if not log.has_probabilities:
        raise CannotCheck("no_probabilities")
    if limits is None:
        raise CannotCheck("no_limits")
    chances, (low, high) = limited(log), limits
    reach = (high - low) / 2 + trial.thresholds.probability_tolerance + 1e-12
    beyond = np.abs(chances - (low + high) / 2)
    return trial.signals(
        trial.available & log.valid_probability & (beyond > reach).any(axis=1),
        lambda rows: {
            "low": low,
            "high": high,
            "furthest": chances[rows].flat[beyond[rows].argmax()],
        },
    )


def treated_while_unavailable(trial: Trial) -> Iterator[Signal]:
    log = trial.log
    if log.spec.columns.available is False:
        raise CannotCheck("always_available")
    return trial.signals(trial.trusted & log.known_unavailable & (log.action > 0))


def misdelivered(log: Log) -> Bools:
    if log.delivered is None:
        return np.zeros(len(log), dtype=bool)
    yes_or_no = log.delivered.max(initial=0) <= 1
    chosen = np.minimum(log.action, 1) if yes_or_no else log.action
    return np.asarray((log.action >= 0) & (log.delivered >= 0) & (log.delivered != chosen))


def delivery_mismatch(trial: Trial) -> Iterator[Signal]:
    delivered = trial.log.delivered
    if delivered is None:
        raise CannotCheck("no_delivery")

    def facts(rows: Ints) -> dict[str, int | None]:
        lost = int(np.count_nonzero(delivered[rows] == 0))
        return {"lost": lost or None, "extra": len(rows) - lost or None}

    return trial.signals(trial.trusted & misdelivered(trial.log), facts)


def unusual_dose(trial: Trial) -> Iterator[Signal]:
    log, back, limit = trial.log, trial.days_back, trial.thresholds.max_weekly_dose
    if back is None:
        raise CannotCheck("no_days")
    has_chances = has_every_chance(log)
    if limit is None and not has_chances:
        raise CannotCheck("no_dose_rule")
    week = trial.trusted & (back < WEEK)
    found = _implausible_doses(trial, week & trial.randomised) if has_chances else {}
    if limit is not None:
        doses = trial.count(week & (log.action > 0))
        for participant in np.flatnonzero(doses > limit).tolist():
            found[participant] = {"dose": doses[participant], "limit": limit}
    for participant, facts in found.items():
        # Only a week that does not overlap the noted one is new evidence.
        marks = {"day": trial.days_in_study[participant]}
        yield Signal(participant, trial.own(participant, week), facts, marks=marks, slack=WEEK - 1)


def _implausible_doses(trial: Trial, week: Bools) -> dict[int, dict[str, float]]:
    log = trial.log
    size, dose = trial.count(week), trial.count(week & (log.action > 0))
    expected = np.bincount(log.participant.codes[week], 1 - log.probabilities[week, 0], len(size))
    # A sum of unequal coins has lighter tails than this binomial (Hoeffding, 1956).
    mean = expected / np.maximum(size, 1)
    tail = np.minimum(bdtr(dose, size, mean), bdtrc(dose - 1, size, mean))
    alpha = trial.thresholds.dose_alpha / max(len(size), 25)
    return {
        i: {"dose": dose[i], "decisions": size[i], "expected": expected[i]}
        for i in np.flatnonzero(2 * tail < alpha).tolist()
    }
