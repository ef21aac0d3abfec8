"""The check that outcomes arrive, and arrive alike under every action."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from jitai_dash.core.arrays import Bools
from jitai_dash.core.calibration import has_every_chance
from jitai_dash.core.findings import Severity
from jitai_dash.core.text import counted
from jitai_dash.inference.wording import action_name
from jitai_dash.monitoring.trial import CannotCheck, Sign, Trial

BY_ACTION = "by action"
_CHANCE = 0.01
_Z_BY_ACTION = 3.5


def missing_outcomes(trial: Trial) -> Iterator[Sign]:
    missing = trial.due & np.isnan(trial.log.outcome)
    due, lost = trial.count(trial.due), trial.count(missing)
    if due.sum() == 0:
        raise CannotCheck("No outcome is due yet.")
    if lost.sum() == 0:
        return
    watch, urgent = trial.thresholds.missing_watch, trial.thresholds.missing_urgent

    def sign(participant: int | None, severity: Severity, count: int, of: int) -> Sign:
        return Sign(
            f"{count:,} of the {counted(of, 'outcome')} due ({count / of:.1%}) "
            f"{'is' if count == 1 else 'are'} missing.",
            participant,
            np.flatnonzero(missing) if participant is None else trial.own(participant, missing),
            severity,
            # This rises only while outcomes go on missing at more than the threshold's rate.
            marks={"excess": count - watch * of},
            slack=2,
        )

    # In the first days one blank can pass any threshold, so the study's rate must at least be
    # clear of the level below.
    count, of = int(lost.sum()), int(due.sum())
    if count > urgent * of and bdtrc(count - 1, of, watch) < _CHANCE / 10:
        yield sign(None, "urgent", count, of)
    elif count > watch * of and bdtrc(count - 1, of, watch / 2) < _CHANCE:
        yield sign(None, "watch", count, of)

    grave = bdtrc(lost - 1, due, urgent) < _CHANCE
    for participant in np.flatnonzero(bdtrc(lost - 1, due, watch) < _CHANCE).tolist():
        severity: Severity = "urgent" if grave[participant] else "watch"
        yield sign(participant, severity, int(lost[participant]), int(due[participant]))
    yield from _by_action(trial, missing)


def _by_action(trial: Trial, missing: Bools) -> Iterator[Sign]:
    """A randomisation test, so that those who are both treated and absent more are no alarm."""
    log, design = trial.log, trial.log.spec.design
    has_chances = has_every_chance(log)
    rows = np.flatnonzero(trial.due & (trial.randomised if has_chances else log.action >= 0))
    action, absent = log.action[rows], missing[rows]
    if not absent.any() or absent.all():
        return
    centred, scores = absent - absent.mean(), []
    for k in range(len(design.actions) == 2, len(design.actions)):
        taken = action == k
        if has_chances:
            chance = log.probabilities[:, k][rows]
        else:
            codes = log.participant.codes[rows]
            chance = (np.bincount(codes, taken) / np.maximum(np.bincount(codes), 1))[codes]
        spread = np.sqrt(centred**2 @ (chance * (1 - chance)))
        scores.append((abs(centred @ (taken - chance)) - 0.5) / max(spread, 1e-9))
    if max(scores) > _Z_BY_ACTION:
        sizes, counts = np.bincount(action), np.bincount(action, absent)
        rates = [
            f"{counts[k] / sizes[k]:.1%} after {action_name(design, design.actions[k])}"
            for k in np.flatnonzero(sizes)
        ]
        yield Sign(
            f"Outcomes go missing unequally, which can bias the effect: {', '.join(rates)}.",
            rows=rows[absent],
            severity="watch",
            marks={"z": max(scores)},
            slack=1,
            part=BY_ACTION,
        )
