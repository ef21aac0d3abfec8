"""The effect of one treatment on an outcome that is measured once, at the end (Qian, 2025)."""

import numpy as np

from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.text import counted
from jitai_dash.inference.design import design, require_identified
from jitai_dash.inference.estimators import RegressionFit, Support
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import Clustering


def fit_distal(sample: Sample) -> RegressionFit:
    """Regresses each decision's doubly robust contrast on the moderators.

    The sample has every decision, and its `weight` says which of them were available.
    """
    assert sample.weight is not None
    people, size, outcome = len(sample.bounds) - 1, sample.moderators, sample.outcome
    if people <= size:
        raise NotEstimable(
            "too_few_participants",
            f"This effect needs the outcome of at least {size + 1} participants, and has that of "
            f"{counted(people, 'participant')}. Wait for more.",
        )
    if outcome.min() == outcome.max():
        raise NotEstimable(
            "constant_outcome",
            f"The outcome is {outcome[0]:g} for every participant, so there is no effect to "
            "estimate. Check the outcome column, or wait for more data.",
        )
    made, available, treated = design(sample), sample.weight > 0, sample.action == 1
    require_identified((made.x * available) @ made.x.T, sample)
    z, s = made.x[: made.controls], made.x[:size]
    if_not, if_treated = (
        np.linalg.lstsq(z[:, rows].T, outcome[rows], rcond=1e-10)[0] @ z
        for rows in (~treated, treated)
    )
    taken = np.where(available, sample.probability, 1)
    chance = np.where(treated, taken, 1 - taken)
    residual = outcome - (1 - chance) * if_treated - chance * if_not
    contrast = available * np.where(treated, 1, -1) / taken * residual
    solve = made.basis[:size, :size] @ np.linalg.inv(s @ s.T)
    coefficients = solve @ (s @ contrast)
    left = contrast - sample.features[:, :size] @ coefficients
    pulls = solve @ np.add.reduceat(s * left, sample.bounds[:-1], axis=1)
    fitted = RegressionFit(
        coefficients=coefficients,
        root=np.asarray(np.linalg.qr(pulls.T, mode="r")),
        method="dcee",
        family="linear",
        clustering=Clustering("participant", corrected=False, df=people - size),
        participants=people,
        actions=sample.actions,
        terms=sample.terms,
        moderators=size,
        support=(Support(len(sample), people, None, people - size),),
        by_participant=pulls,
    )
    if np.abs(residual[available]).max() < 1e-9 * np.ptp(outcome) or not fitted.spans(
        fitted.effects
    ):
        raise NotEstimable(
            "too_few_participants",
            "The features single out participants, so the uncertainty of this effect cannot be "
            "estimated. Use fewer moderators and controls, or wait for more participants.",
        )
    return fitted
