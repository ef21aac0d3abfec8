"""The regression estimators: a family, a weight for each row, and the sandwich."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from jitai_dash.core.analysis import ROBUST, Cluster, Fitting, Missing, Regression
from jitai_dash.core.arrays import Floats, Ints
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.results import EffectScale, Estimate
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.inference.design import Regressors, design
from jitai_dash.inference.equations import (
    GLM,
    Equations,
    Family,
    exceeds_rounding,
    require_noise,
    solve,
)
from jitai_dash.inference.intervals import Reference, anytime_multiplier, summarise
from jitai_dash.inference.missing import pseudo_outcomes
from jitai_dash.inference.sample import Sample
from jitai_dash.inference.sandwich import Clustering, clustering, influence

WEIGHTS: dict[Regression, Callable[[Sample], Floats]] = {
    "wcls": lambda sample: (1 / len(sample.actions)) / sample.probability,
    "emee": lambda sample: (1 / len(sample.actions)) / sample.probability,
    "adaptive": lambda sample: 1 / np.sqrt(sample.probability),
    "unweighted": lambda sample: np.ones(len(sample)),
}
_OWN_MODELS: dict[Regression, Family] = {"wcls": "linear", "emee": "emee"}
OUTCOME_MODELS: dict[OutcomeType, Family] = {
    "continuous": "linear",
    "binary": "logistic",
    "count": "poisson",
}
SCALES: dict[Family, EffectScale] = {
    "linear": "difference",
    "logistic": "log_odds_ratio",
    "poisson": "log_ratio",
    "emee": "log_ratio",
}
ANYTIME_ROWS, ANYTIME_PARTICIPANTS, ANYTIME_EVENTS = 100, 3, 20
"""What the anytime interval needs before it starts."""


@dataclass(frozen=True)
class Support:
    """What an action's effect rests on."""

    rows: int
    participants: int
    events: int | None
    """For a binary outcome."""
    df: int | None

    def too_little(self) -> NotEstimable | None:
        """Why the anytime interval cannot start yet, if it cannot."""
        clusters = None if self.df is None else self.participants
        for reason, what, needed, found in (
            ("too_few_rows", "used rows", ANYTIME_ROWS, self.rows),
            ("too_few_participants", "participants", ANYTIME_PARTICIPANTS, clusters),
            ("no_events", "events", ANYTIME_EVENTS, self.events),
        ):
            if found is not None and found < needed:
                return NotEstimable(
                    reason,
                    f"The anytime interval starts at {needed} {what}, and there are {found}. "
                    "Wait for more data.",
                )
        return None


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """Coefficients of the controls' terms, then of the effects by action and term."""

    coefficients: Floats
    root: Floats
    """The covariance is `root.T @ root`. Kept as a root, it survives features like Unix time."""
    method: Fitting
    family: Family
    clustering: Clustering
    participants: int
    actions: Names
    """The reference, and the actions that have an effect."""
    terms: Names
    moderators: int
    support: tuple[Support, ...]
    """For each action after the reference. They differ only where some action was closed."""
    by_participant: Floats
    """Effects by participants: how far each participant pulls each effect."""
    left_out: Mapping[str, NotEstimable] = field(default_factory=dict)
    """The actions that have no effect, each with the reason."""
    planned_decisions: int | None = None
    """If set, intervals are anytime intervals that are tightest at this many rows."""

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    @property
    def scale(self) -> EffectScale:
        return SCALES[self.family]

    @property
    def effects(self) -> Ints:
        """Where the effects are among the coefficients."""
        size = len(self.coefficients)
        return np.arange(size - self.moderators * len(self.support), size)

    @property
    def apart(self) -> bool:
        """Whether each action has a model of its own, whose controls are not kept."""
        return len(self.effects) == len(self.coefficients) and self.method != "dcee"

    def anytime(self, planned_decisions: int) -> "RegressionFit":
        """The same fit with intervals that hold at every look. Refused until there is enough."""
        refusals = [each.too_little() for each in self.support]
        ready = [place for place, refusal in enumerate(refusals) if refusal is None]
        if not ready:
            raise next(filter(None, refusals))
        # Only an action that was closed at times can lag behind the others.
        effects = self.effects.reshape(-1, self.moderators)[ready].ravel()
        kept = np.concatenate([np.arange(self.effects[0]), effects])
        lagging = zip(self.actions[1:], refusals, strict=True)
        return replace(
            self,
            coefficients=self.coefficients[kept],
            root=self.root[:, kept],
            actions=(self.actions[0], *(self.actions[place + 1] for place in ready)),
            support=tuple(self.support[place] for place in ready),
            left_out={**self.left_out, **{action: why for action, why in lagging if why}},
            planned_decisions=planned_decisions,
        )

    def effect_at(
        self, action: int, values: Floats, label: str, level: float, versus: int = 0
    ) -> Estimate:
        """The effect of an action against another, at some moderator terms. 0 is the reference."""
        by_action, support = self.effects.reshape(-1, self.moderators), self.support[action - 1]
        own = by_action[action - 1]
        if versus:
            own, values = np.append(own, by_action[versus - 1]), np.append(values, -values)
            support = min(support, self.support[versus - 1], key=lambda s: (s.df or 0, s.rows))
        estimate = float(self.coefficients[own] @ values)
        error = float(np.linalg.norm(self.root[:, own] @ values))
        name = self.actions[action], label
        (fixed,) = summarise([name], self.scale, estimate, error, support.df, level)
        if self.planned_decisions is None:
            return fixed
        margin = error * anytime_multiplier(
            level, support.df, support.rows / self.planned_decisions
        )
        return replace(fixed, lower=estimate - margin, upper=estimate + margin, p_value=None)

    def estimates(self, level: float) -> tuple[Estimate, ...]:
        return tuple(
            self.effect_at(action, unit, term, level)
            for action in range(1, len(self.actions))
            for unit, term in zip(np.eye(self.moderators), self.terms, strict=False)
        )

    def control_estimates(self, level: float) -> tuple[Estimate, ...]:
        """The controls' coefficients. They belong to no action, and are not effects."""
        errors, df = np.linalg.norm(self.root[:, : self.effects[0]], axis=0), self.clustering.df
        kept = np.flatnonzero(errors)
        names = (("", self.terms[term]) for term in kept)
        return tuple(summarise(names, self.scale, self.coefficients[kept], errors[kept], df, level))

    def root_of(self, which: Ints) -> Floats:
        """A square, triangular root of some coefficients' covariance."""
        return np.asarray(np.linalg.qr(self.root[:, which], mode="r"))

    def spans(self, which: Ints) -> bool:
        """Whether every combination of these coefficients has some variance."""
        root = self.root[:, which]
        size = np.linalg.norm(root, axis=0)
        return bool(size.all() and np.linalg.svd(root / size, compute_uv=False)[-1] > 1e-7)

    def wald(self, which: Ints, null: Floats | float = 0.0) -> float:
        """The squared distance of some coefficients from `null`, in units of their covariance."""
        distance = np.linalg.solve(self.root_of(which).T, self.coefficients[which] - null)
        return float(distance @ distance)

    def reference(self, which: Ints) -> Reference:
        return Reference(len(which), self.clustering.df)


def family_of(method: Regression, outcome_type: OutcomeType) -> Family:
    return _OWN_MODELS.get(method) or OUTCOME_MODELS[outcome_type]


def row_weights(sample: Sample, method: Fitting) -> Floats:
    """Each row's whole weight."""
    own = WEIGHTS["wcls" if method == "dcee" else method](sample)
    if sample.weight is None:
        return own
    return np.where(sample.weight > 0, own, 0) * sample.weight


def weights_missing(method: Fitting, missing: Missing) -> bool:
    """Whether missing outcomes are weighted for. Only the robust estimators can."""
    return missing == "weighted" and method in ROBUST


def fit(
    sample: Sample,
    method: Regression,
    cluster: Cluster | None = None,
    made: Regressors | None = None,
    *,
    missing: Missing = "weighted",
) -> RegressionFit:
    """Fits an estimator. Among several actions, one that was never taken is left out.

    Args:
        sample: The rows, with NaN for a missing outcome.
        method: The estimator.
        cluster: By default participant, or row if there is only one participant.
        made: The regressors of a sample with no missing outcome, if the caller has them.
        missing: Whether to weight for missing outcomes, or drop their rows.
    """
    given, sample = sample, sample.analysable(weighted=weights_missing(method, missing))
    if len(sample.actions) > 2:
        taken = np.bincount(sample.action[sample.observed], minlength=len(sample.actions))[1:] > 0
        if taken.any() and (sample.open is not None or not taken.all()):
            return _fit_open_actions(sample, (1 + np.flatnonzero(taken)).tolist(), method, cluster)
    fitted = _fit_jointly(sample, method, cluster, made if sample is given else None)[0]
    if given.weight is None:
        return fitted
    support = (replace(each, rows=given.rows_used) for each in fitted.support)
    return replace(fitted, support=tuple(support))


def fit_with_influence(
    sample: Sample, method: Regression, cluster: Cluster | None = None
) -> tuple[RegressionFit, Floats]:
    """Fits all actions in one model, and gives each cluster's influence, as effects by clusters."""
    fitted, basis, spread = _fit_jointly(sample, method, cluster)
    return fitted, basis[fitted.effects] @ spread


def _fit_jointly(
    sample: Sample, method: Regression, cluster: Cluster | None, made: Regressors | None = None
) -> tuple[RegressionFit, Floats, Floats]:
    """The fit, its regressors' basis, and the clusters' influence in that basis."""
    made = made or design(sample)
    family, weight = family_of(method, sample.outcome_type), row_weights(sample, method)
    complete, bounds = sample.rows_used == len(sample), sample.bounds
    # Refusals go by the observed outcomes, whose fit is also where the weighted one starts.
    solved = solve(made, sample, family, weight, roughly=not complete)
    participants, size = len(bounds) - 1, len(made.x)
    if method == "unweighted":
        rule = Clustering("row", corrected=False, df=None)
        spread, pulls = _textbook_root(solved), made.x * solved.residual
        pulls = np.asarray(np.linalg.solve(solved.bread, np.add.reduceat(pulls, bounds[:-1], 1)))
    else:
        rule, added = clustering(participants, size, method, cluster, size - made.controls), None
        if not complete:
            pseudo = pseudo_outcomes(made, sample, family)
            regression = GLM(made.x, pseudo.values, family, weight, made.controls)
            solved = regression.solve(solved.coefficients)
            added = pseudo.scores(size, solved.weight, bounds if rule.by == "participant" else None)
        spread = pulls = influence(made, solved, bounds, rule, added)
        if rule.by == "row":
            pulls = np.add.reduceat(spread, bounds[:-1], axis=1)
    sizes, vectors = np.linalg.eigh(spread @ spread.T)
    root = (vectors * np.sqrt(np.maximum(sizes, 0))).T
    require_noise(exceeds_rounding(np.linalg.norm(root[:, made.controls :], axis=0), solved))

    basis = _centred(made.basis, sample) if method == "wcls" else made.basis
    events = int(np.count_nonzero(sample.outcome > 0)) if sample.outcome_type == "binary" else None
    support = Support(sample.rows_used, participants, events, rule.df)
    fitted = RegressionFit(
        coefficients=basis @ solved.coefficients,
        root=root @ basis.T,
        method=method,
        family=family,
        clustering=rule,
        participants=participants,
        actions=sample.actions,
        terms=sample.terms,
        moderators=sample.moderators,
        support=(support,) * (len(sample.actions) - 1),
        by_participant=basis[made.controls :] @ pulls,
    )
    return fitted, basis, spread


def _fit_open_actions(
    sample: Sample, actions: list[int], method: Regression, cluster: Cluster | None
) -> RegressionFit:
    """Compares each action with the reference only on the rows where both were open.

    One model for all would set an action's early rows against the reference's late ones.
    """
    never = NotEstimable("one_action", "No used row has it.")
    left_out = {n: never for code, n in enumerate(sample.actions) if code and code not in actions}
    if sample.open is None or sample.open[:, actions].all():
        return replace(
            _fit_jointly(sample.comparing(actions), method, cluster)[0], left_out=left_out
        )
    people = len(sample.bounds) - 1
    cluster = "row" if method == "unweighted" else clustering(people, 1, method, cluster).by
    # Each comparison's influence is placed among all the clusters, for the joint covariance.
    person = np.repeat(np.arange(people), np.diff(sample.bounds))
    fits: list[RegressionFit] = []
    pulls, spreads = [], []
    for action in actions:
        pair = sample.comparing([action])
        try:
            fitted, spread = fit_with_influence(pair, method, cluster)
        except NotEstimable as refusal:
            if action == actions[-1] and not fits:
                raise
            left_out[sample.actions[action]] = refusal
            continue
        rows = np.flatnonzero(np.isin(sample.action, (0, action)) & sample.open[:, action])
        pull = np.zeros((sample.moderators, people))
        pull[:, person[rows[pair.bounds[:-1]]]] = fitted.by_participant
        fits.append(fitted)
        pulls.append(pull)
        if cluster == "row":
            spreads.append(np.zeros((sample.moderators, max(len(sample), spread.shape[1]))))
            spreads[-1][:, rows[: spread.shape[1]]] = spread
    whole = np.vstack(spreads or pulls)
    return replace(
        min(fits, key=lambda each: each.clustering.df or 0),
        coefficients=np.concatenate([each.coefficients[each.effects] for each in fits]),
        root=np.asarray(np.linalg.qr(np.pad(whole.T, ((0, len(whole)), (0, 0))), mode="r")),
        participants=people,
        actions=(sample.actions[0], *(each.actions[1] for each in fits)),
        support=tuple(each.support[0] for each in fits),
        by_participant=np.vstack(pulls),
        left_out=left_out,
    )


def _textbook_root(solved: Equations) -> Floats:
    residual = solved.residual
    linear = solved.slope is None
    variance = residual @ residual / (len(residual) - len(solved.bread)) if linear else 1.0
    return np.asarray(np.sqrt(variance) * np.linalg.inv(np.linalg.cholesky(solved.bread)).T)


def _centred(basis: Floats, sample: Sample) -> Floats:
    """The basis for centred actions, whose controls describe the average over the actions."""
    effects = basis[len(sample.terms) :].reshape(-1, sample.moderators, len(basis))
    centred = basis.copy()
    centred[: sample.moderators] += effects.sum(axis=0) / len(sample.actions)
    return centred
