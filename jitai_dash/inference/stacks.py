"""Many participants' own effects at once, from their rows padded to one length and stacked.

A participant who comes near to any refusal gets no effect here. The caller fits them alone, and so
learns the reason.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.results import Estimate
from jitai_dash.core.work import Progress, run_all
from jitai_dash.inference.effects import Estimator
from jitai_dash.inference.equations import GLM, Family
from jitai_dash.inference.estimators import SCALES, family_of, row_weights
from jitai_dash.inference.intervals import summarise
from jitai_dash.inference.missing import RARE, Nuisances
from jitai_dash.inference.products import inner, moments
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import row_influence

MIN_ROWS_AN_ACTION = 10
"""Below this, one participant's interval is too unreliable to draw."""
MOST_STACKED_ROWS = 4096
"""A participant with more is quicker to fit alone."""

_NUMBERS_A_STACK = 250_000
_CLEARLY = 1e-7
"""Far above the tolerances at which a fit is refused."""


def stacked_effects(
    model: Estimator, sample: Sample, names: Sequence[str], progress: Progress | None
) -> dict[int, Sequence[Estimate]]:
    """Average effects with rows as the clusters, by the participant's place in the sample."""
    method = model.analysis.method
    if method not in ("wcls", "emee", "adaptive"):
        return {}
    family, weight = family_of(method, sample.outcome_type), row_weights(sample, method)
    treatments, level = sample.actions[1:], model.analysis.level

    def fit(people: Ints) -> dict[int, Sequence[Estimate]]:
        with np.errstate(all="ignore"):
            values, errors, sound = _fit(sample, people, family, weight)
        places, size = people[sound].tolist(), len(treatments)
        named = ((action, names[person]) for person, action in product(places, treatments))
        found = summarise(named, SCALES[family], values[sound], errors[sound], None, level)
        return {person: found[n * size : (n + 1) * size] for n, person in enumerate(places)}

    stacks = run_all(fit, [*_stacks(sample, weight)], progress)
    return {person: own for stack in stacks for person, own in stack.items()}


def _stacks(sample: Sample, weight: Floats) -> Iterator[Ints]:
    """Those who have enough rows with each action, and none closed, in groups of a like length."""
    starts, sizes = sample.bounds[:-1], np.diff(sample.bounds)
    counted, size = sample.observed & (weight > 0), len(sample.terms) + len(sample.actions) - 1
    actions = (counted & (sample.action == code) for code in range(len(sample.actions)))
    taken = np.array([np.add.reduceat(rows, starts, dtype=int) for rows in actions])
    fits = (taken.min(axis=0) >= MIN_ROWS_AN_ACTION) & (taken.sum(axis=0) >= size + 3)
    if sample.open is not None:
        fits &= np.logical_and.reduceat(sample.open.all(axis=1), starts)
    people = np.flatnonzero(fits & (sizes <= MOST_STACKED_ROWS))
    people = people[np.argsort(-sizes[people], kind="stable")]
    while len(people):
        at_once = 1 + _NUMBERS_A_STACK // (size * sizes[people[0]])
        yield people[:at_once]
        people = people[at_once:]


def _fit(
    sample: Sample, people: Ints, family: Family, weight: Floats
) -> tuple[Floats, Floats, Bools]:
    """Participants by treatments: the effects, and their standard errors. Then whose are sound."""
    starts, stops = sample.bounds[people, None], sample.bounds[people + 1, None]
    places = starts + np.arange((stops - starts).max())
    rows = np.minimum(places, stops - 1)  # The padding repeats the last row, with no weight.
    weight, action, outcome = (
        weight[rows] * (places < stops),
        sample.action[rows],
        sample.filled[rows],
    )
    present, controls = weight > 0, len(sample.terms)
    seen, count = present & sample.observed[rows], present.sum(axis=1)

    x = np.ones((len(people), controls + len(sample.actions) - 1, rows.shape[1]))
    for code in range(1, len(sample.actions)):
        x[:, controls + code - 1] = action == code
    # A baseline trait becomes zero throughout, and a penalty holds its coefficient there.
    traits, sound = np.zeros(x.shape[:2]), np.ones(len(people), dtype=bool)
    for term in range(1, controls):
        values = sample.features[:, term][rows]
        traits[:, term] = trait = (values == values[:, :1]).all(axis=1)
        mean = inner(values, present) / count
        values -= mean[:, None]
        spread = np.sqrt(inner(values * present, values) / count)
        sound &= trait | ((spread > _CLEARLY * np.abs(mean)) & np.isfinite(spread))
        x[:, term] = values * np.where(trait, 0, 1 / spread)[:, None]
    held = traits[:, None] * np.eye(x.shape[1])

    observed = GLM(x, outcome, family, weight * seen, controls, held)
    solved = observed.solve()
    squares = solved.bread if family == "linear" else moments(x, observed.weight)[0] + held
    sound &= np.linalg.slogdet(squares / squares[:, :1, :1] + held).logabsdet > np.log(_CLEARLY)
    least = _CLEARLY * np.abs(solved.coefficients).max(axis=1)
    sound &= np.abs(solved.residual * seen).max(axis=1) > least + _CLEARLY * (family != "linear")
    sound &= (outcome.min(axis=1) >= 0) | (family == "linear")

    added = None
    if (gaps := present & ~seen).any():
        pseudo, added, nuisances = outcome.copy(), np.zeros_like(x), []
        ridge = np.diag((np.arange(controls) > 0).astype(np.float64))
        for code in np.unique(action[gaps]).tolist():
            own = np.flatnonzero((gaps & (action == code)).any(axis=1))
            z, taken = x[own, :controls], 1.0 * (present & (action == code))[own]
            response = GLM(z, taken * seen[own], "logistic", taken, penalty=ridge)
            fitted = Nuisances(response, outcome[own], sample.probability[rows[own]], family)
            pseudo[own] += taken * fitted.change
            sound[own] &= (fitted.rare(z) & present[own]).sum(axis=1) <= RARE * count[own]
            sound[own] &= np.isfinite(fitted.e.coefficients + fitted.m.coefficients).all(axis=1)
            nuisances.append((code, own, taken, fitted))
        solved = GLM(x, pseudo, family, weight, controls, held).solve(solved.coefficients)
        for code, own, taken, fitted in nuisances:
            scores = fitted.scores(solved.weight[own] * taken, None)
            added[own, :controls] += scores
            if code:
                added[own, controls + code - 1] += scores[:, 0]

    pulls, _, spare = row_influence(x, solved, added)
    errors = np.sqrt(inner(pulls[:, controls:], pulls[:, controls:]))
    sound &= np.isfinite(spare).all(axis=1) & (errors.min(axis=1) > least)
    effects = solved.coefficients[:, controls:]
    return effects, errors, sound & np.isfinite(effects + errors).all(axis=1)
