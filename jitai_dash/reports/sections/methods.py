"""The methods, written from the results themselves, so that they say what was run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import get_args

from jitai_dash.core.analysis import ROBUST, Standing
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import columns_of
from jitai_dash.core.labels import SCALE_NAMES, column_name, column_title, term_name
from jitai_dash.core.results import Row
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted, fold, percent
from jitai_dash.inference.effects import Effects
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections.policy import learner_methods
from jitai_dash.reports.sections.provenance import software
from jitai_dash.views import plan
from jitai_dash.views.blocks import Block, Table, Text
from jitai_dash.views.estimates import listed, outcome_of, spoken

REFERENCES = {
    "Boruvka et al., 2018": "Boruvka, A., Almirall, D., Witkiewitz, K. and Murphy, S. A. (2018). "
    "Assessing time-varying causal effect moderation in mobile health. Journal of the American "
    "Statistical Association, 113(523), 1112–1121. doi:10.1080/01621459.2017.1305274",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65–70.",
    "Lei et al., 2017": "Lei, H., Tewari, A. and Murphy, S. A. (2017). An actor-critic contextual "
    "bandit algorithm for personalized mobile health interventions. arXiv:1706.09090",
    "Mancl and DeRouen, 2001": "Mancl, L. A. and DeRouen, T. A. (2001). A covariance estimator for "
    "GEE with improved small-sample properties. Biometrics, 57(1), 126–134. "
    "doi:10.1111/j.0006-341X.2001.00126.x",
    "Qian, 2025": "Qian, T. (2025). Distal causal excursion effects: modeling long-term effects "
    "of time-varying treatments in micro-randomized trials. Biometrics, 81(4). "
    "doi:10.1093/biomtc/ujaf134",
    "Qian et al., 2021": "Qian, T., Yoo, H., Klasnja, P., Almirall, D. and Murphy, S. A. (2021). "
    "Estimating time-varying causal excursion effects in mobile health with binary outcomes. "
    "Biometrika, 108(3), 507–527. doi:10.1093/biomet/asaa070",
    "Waudby-Smith et al., 2024": "Waudby-Smith, I., Arbour, D., Sinha, R., Kennedy, E. H. and "
    "Ramdas, A. (2024). Time-uniform central limit theory and asymptotic confidence sequences. "
    "Annals of Statistics, 52(6), 2613–2640. arXiv:2103.06476",
    "Zhang et al., 2021": "Zhang, K. W., Janson, L. and Murphy, S. A. (2021). Statistical "
    "inference with M-estimators on adaptively collected data. Advances in Neural Information "
    "Processing Systems, 34, 7460–7471. arXiv:2104.14074",
}
_ESTIMATORS = {
    "wcls": "weighted and centred least squares (Boruvka et al., 2018)",
    "emee": "the estimator of the marginal excursion effect (Qian et al., 2021)",
    "dcee": "the estimator of the distal causal excursion effect (Qian, 2025)",
    "adaptive": "adaptively weighted regression (Zhang et al., 2021)",
    "unweighted": "ordinary regression, which is not valid for adaptively collected data",
}
_REGRESSIONS = {"continuous": "least squares", "binary": "logistic", "count": "Poisson"}
_BUILT_IN = {
    "@previous_outcome": "The previous outcome is the participant's last observed one.",
    "@mean_outcome": "The mean of earlier outcomes is the participant's own.",
}
_MOST_NAMED = 6


def methods(request: Request) -> Iterator[Block]:
    paragraphs = [
        _described(request, (None, _main), ("effects", _comparison), ("effects", _secondary))
        or "No treatment effect could be estimated from these data.",
        _described(request, ("plan", _plan), (None, _multiplicity)),
        _described(
            request,
            ("balance", _balance),
            ("moderation", _moderation),
            ("anytime", _anytime),
            ("sensitivity", _sensitivity),
        ),
        _described(request, ("policy", learner_methods), ("policy", _learner_intervals)),
        f"All results were computed with {software()}.",
    ]
    yield from map(Text, filter(None, paragraphs))
    if "plan" in request.sections:
        yield _specifications(request)
    if cited := [entry for key, entry in REFERENCES.items() if f"({key})" in "".join(paragraphs)]:
        yield Text("References", "heading")
        yield from (Text(entry, "note") for entry in cited)


def _described(request: Request, *parts: tuple[str | None, Callable[[Request], str]]) -> str:
    """A part whose section the report lacks, or whose analysis is refused, goes undescribed."""
    sentences = []
    for section, describe in parts:
        if section is None or section in request.sections:
            with suppress(JitaiError):
                sentences.append(describe(request))
    return " ".join(sentences).strip()


def _main(request: Request) -> str:
    result, log = request.effects, request.study.estimator(request.analysis).log
    spec, analysis, method = result.spec, result.analysis, result.fit.method
    reference, *others = (spoken(result.design, each) for each in result.fit.actions)
    compared = listed(others) if len(others) <= _MOST_NAMED else f"each of {len(others)} actions"
    features = [
        term_name(spec, name) for name in dict.fromkeys(analysis.controls + analysis.moderators)
    ]
    history = [name for name in columns_of(analysis.features, log.columns) if name in _BUILT_IN]
    arms, distal = 2 if result.fit.apart else len(result.fit.actions), method == "dcee"
    chance = "the logged" if log.logged_probability is not None else "the design's fixed"
    logged = ", on a logarithmic scale" * spec.label(result.outcome).log
    formula = next((v for k, v in spec.derive.items() if fold(k) == fold(result.outcome)), None)
    sentences = [
        f"We estimated the {'distal' if distal else 'proximal'} effect of {compared}, compared "
        f"with {reference}, on {outcome_of(result)} ({result.outcome_type}{logged}), as a "
        f"{SCALE_NAMES[result.estimates[0].scale]}, by {_ESTIMATORS[method]}.",
        f"The outcome was computed as {formula}." * isinstance(formula, str),
        f"This is a {result.role} analysis of the study file's plan."
        if result.name and request.departs
        else "This is the study file's primary analysis."
        if result.name
        else "This analysis is exploratory: it is not in the study file.",
        f"It used {counted(result.rows_used, 'decision point')} of "
        f"{counted(result.participants, 'participant')}: those "
        + "at which the participant was available, "
        * (not distal)
        + "with a valid action and probability, an outcome and every feature, and neither in "
        "conflict nor excluded by an investigator.",
        *(
            f"Only decision points where {rule} were kept."
            for rule in (spec.rows.keep, analysis.where)
            if rule
        ),
        f"Weights were the inverse of {chance} probability of the action taken, with action "
        f"indicators centred at 1/{arms}." * (method in ROBUST),
        "Each action was compared with the reference in a model of its own, over the decision "
        "points at which both had a chance." * result.fit.apart,
        f"The effect was modelled as linear in {_terms(spec, result.moderators)}."
        if result.moderators
        else "The effect was marginal, with no moderators.",
        f"The working model for the outcome had {listed(['an intercept', *features])}.",
        *(_BUILT_IN[name] for name in history),
        *_kinds([result]),
        _missing(result),
        _errors(result),
        f"Its test was one-sided ({analysis.alternative} than zero), and its interval two-sided."
        * result.one_sided,
    ]
    return " ".join(filter(None, sentences))


def _terms(spec: Spec, names: Sequence[str]) -> str:
    return listed([term_name(spec, name) for name in names])


def _kinds(results: Sequence[Effects]) -> Iterator[str]:
    """A sentence for each special kind of effect among some results."""
    if any(each.analysis.lag for each in results):
        yield (
            "A lagged effect took the outcome that many decisions later, whether or not the "
            "participant was available then, and left out decisions that had no such later one."
        )
    if any(each.analysis.span > 1 for each in results):
        yield (
            "Where an outcome spanned later decisions, each row was also weighted by the inverse "
            "probability of no treatment at those decisions, and by zero if there was one "
            "(Qian et al., 2021)."
        )
    if any(each.fit.method == "dcee" for each in results):
        yield (
            "A distal effect used every decision, available or not, of the participants who had "
            "the outcome, with least-squares models of it among treated and untreated decisions."
        )
    if any(each.analysis.probability is not None for each in results):
        yield "Another randomised component was weighted by its own probabilities."
    if any(c.at or c.versus != each.reference for each in results for c in each.contrasts):
        yield "Contrasts were linear combinations of an analysis's effect coefficients."


def _secondary(request: Request) -> str:
    ran = []
    for analysis in request.secondary.values():
        with suppress(JitaiError):
            result = request.study.effects(analysis)
            ran.append(f"{outcome_of(result)}, by {_ESTIMATORS[result.fit.method]}")
    return f"The same terms were fitted to each secondary outcome: {'; '.join(ran)}." * bool(ran)


def _plan(request: Request) -> str:
    entries = request.plan.analyses
    ran = [each.effects for each in entries if each.effects]
    roles = Counter(each.role for each in entries)
    counts = listed([f"{roles[role]} {role}" for role in get_args(Standing) if roles[role]])
    estimators = dict.fromkeys(f"{e.fit.method} is {_ESTIMATORS[e.fit.method]}" for e in ran)
    said: set[str] = set()
    with suppress(JitaiError):
        said = {*_kinds([request.effects])}
    corrected = any(each.fit.clustering.corrected and each.cluster != "row" for each in ran)
    sentences = [
        f"The plan has {counted(len(entries), 'analysis', 'analyses')} ({counts}), which the "
        "table below specifies.",
        f"In that table, {listed([*estimators])}." * bool(ran),
        "Corrected errors have a small-sample correction (Mancl and DeRouen, 2001)." * corrected,
        *(each for each in _kinds(ran) if each not in said),
        "Missing outcomes that were weighted for were handled by doubly robust weighting."
        * any(each.rows_weighted_for for each in ran),
        "An analysis's p-value is that of a Wald test of its moderators' terms if it has any, and "
        "else of its effects.",
    ]
    return " ".join(filter(None, sentences))


def _multiplicity(request: Request) -> str:
    spec = request.study.spec
    sizes = Counter(map(spec.role_of, spec.planned))
    families = [f"the {sizes[r]} {r} analyses" for r in ("primary", "secondary") if sizes[r] > 1]
    if not families or {"summary", "effects", "plan"}.isdisjoint(request.sections):
        return ""
    if spec.plan.multiplicity == "none":
        return "No p-value was adjusted for the number of analyses."
    among = ", and among ".join(families)
    return (
        f"P-values were adjusted by Holm's method (Holm, 1979) among {among}. "
        f"Intervals{' and exploratory analyses' * bool(sizes['exploratory'])} were not adjusted."
    )


def _specifications(request: Request) -> Table:
    rows = []
    for entry in request.plan.analyses:
        row: Row = {"Analysis": plan.title(request.study.spec, entry.name)}
        if result := entry.effects:
            spec, analysis, rule = result.spec, result.analysis, result.fit.clustering
            particulars = {
                f"component {column_name(spec, analysis.action or '')}": analysis.probability,
                f"where {analysis.where}": analysis.where,
                f"lag {analysis.lag}": analysis.lag,
                f"span {analysis.span}": analysis.span > 1,
                f"one-sided ({analysis.alternative})": analysis.alternative != "two-sided",
                "missing outcomes weighted for": result.rows_weighted_for,
                "missing outcomes dropped": not result.rows_weighted_for
                and "missing_outcome" in result.excluded,
                "anytime interval": result.method == "anytime",
                f"{percent(result.level)} level": result.level != request.level,
            }
            errors = (
                f"by {rule.by}{', corrected' * rule.corrected}{f', df {rule.df}' * bool(rule.df)}"
            )
            row |= {
                "Outcome": f"{column_title(spec, result.outcome)}, {result.outcome_type}",
                "Moderators": _terms(spec, result.moderators) or "none",
                "Controls": _terms(spec, result.controls) or "none",
                "Estimator": result.fit.method
                + f"; errors {errors}" * (result.fit.method != "unweighted"),
                "Also": "; ".join(what for what, applies in particulars.items() if applies),
            }
        rows.append(row if result else row | {"Also": "could not be run"})
    return Table("specifications", "What each planned analysis fitted.", rows)


def _balance(request: Request) -> str:
    request.study.estimator(request.analysis)
    return (
        "Covariate balance compared inverse-probability-weighted means between actions, in units "
        "of each covariate's standard deviation over randomised decision points."
    ) * bool(request.study.context)


def _missing(result: Effects) -> str:
    if not result.rows_weighted_for:
        lacking = "missing_outcome" in result.excluded
        return "Decision points without an outcome were left out." * lacking
    model = "least squares" if result.fit.method == "wcls" else "Poisson"
    return (
        f"The {counted(result.rows_weighted_for, 'outcome')} missing before a participant's last "
        "observed one were handled by doubly robust weighting, with a logistic model of being "
        f"observed and a {model} model of the outcome, each a ridge regression on the working "
        "model's terms within each action. The standard errors allow for estimating both."
    )


def _errors(result: Effects) -> str:
    rule, level = result.fit.clustering, percent(result.level)
    if result.method == "unweighted":
        return "Standard errors were the textbook ones."
    if rule.by == "row":
        return (
            "Sandwich standard errors treated each decision point as the unit, with the HC3 "
            f"correction, and {level} intervals used the normal distribution, so they speak of "
            "these participants only."
        )
    correction = "with" if rule.corrected else "without"
    source = " (Mancl and DeRouen, 2001)" * rule.corrected
    return (
        f"Sandwich standard errors were clustered by participant, {correction} a small-sample "
        f"correction{source}, and {level} intervals used the t distribution on {rule.df:,} degrees "
        "of freedom."
    )


def _comparison(request: Request) -> str:
    request.study.effects(request.analysis, method="adaptive")
    return (
        f"For comparison we fitted the same terms by {_REGRESSIONS[request.effects.outcome_type]} "
        "regression, weighted by the inverse square root of that probability (Zhang et al., 2021)."
    )


def _moderation(request: Request) -> str:
    test = "χ²" if request.effects.cluster == "row" else "Hotelling's T²"
    return (
        "Each exploratory analysis of moderation refitted the model with that one moderator, "
        f"keeping the others as controls, and referred its Wald statistic to {test}."
    )


def _anytime(request: Request) -> str:
    request.study.anytime_band(request.analysis)
    return (
        "The anytime interval takes the average effect's estimate, standard error and degrees of "
        "freedom, with the multiplier of an asymptotic confidence sequence "
        "(Waudby-Smith et al., 2024), set to be tightest at "
        f"{request.study.spec.design.planned_decisions:,} decision points."
    )


def _sensitivity(request: Request) -> str:
    result = request.study.sensitivity(analysis=request.analysis)
    everyone = result.participants_left_out == result.participants
    who = "each participant" if everyone else "each of the most influential participants"
    ran = {
        f"left out {who} in turn": result.participants_left_out,
        "left out the fallback policy's decisions": any(
            case.kind == "without_fallback" for case in result.scenarios
        ),
        "handled missing outcomes the other way (by weighting or by dropping)": any(
            case.kind.startswith("missing") for case in result.scenarios
        ),
        "shifted the missing outcomes from their fitted values until the conclusion changed, "
        "keeping the standard error of the observed rows": result.tipping,
    }
    done = [what for what, happened in ran.items() if happened]
    return f"Sensitivity analyses {listed(done)}." if done else ""


def _learner_intervals(request: Request) -> str:
    if request.study.policy().prior:
        return ""
    several = len(request.study.policy().policies) > 1
    request.study.policy(intervals=True, level=request.level, pooling="study" if several else None)
    return (
        f"For intervals{', with all participants pooled,' * several} the advantage was estimated "
        "again by weighted and centred least squares (Boruvka et al., 2018), and its influence "
        "function was carried through the actor's first-order condition."
    )
