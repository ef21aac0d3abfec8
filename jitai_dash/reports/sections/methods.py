"""The methods, written from the results themselves, so that they say what was run."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from jitai_dash.core.analysis import ROBUST
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import columns_of
from jitai_dash.core.labels import SCALE_NAMES, action_name
from jitai_dash.core.text import counted, percent
from jitai_dash.inference.effects import Effects
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections.provenance import software
from jitai_dash.views.blocks import Block, Text
from jitai_dash.views.estimates import listed

REFERENCES = {
    "Boruvka et al., 2018": "Boruvka, A., Almirall, D., Witkiewitz, K. and Murphy, S. A. (2018). "
    "Assessing time-varying causal effect moderation in mobile health. Journal of the American "
    "Statistical Association, 113(523), 1112–1121. doi:10.1080/01621459.2017.1305274",
    "Lei et al., 2017": "Lei, H., Tewari, A. and Murphy, S. A. (2017). An actor-critic contextual "
    "bandit algorithm for personalized mobile health interventions. arXiv:1706.09090",
    "Mancl and DeRouen, 2001": "Mancl, L. A. and DeRouen, T. A. (2001). A covariance estimator for "
    "GEE with improved small-sample properties. Biometrics, 57(1), 126–134. "
    "doi:10.1111/j.0006-341X.2001.00126.x",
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
    "adaptive": "adaptively weighted regression (Zhang et al., 2021)",
    "unweighted": "ordinary regression, which is not valid for adaptively collected data",
}
_REGRESSIONS = {"continuous": "least squares", "binary": "logistic", "count": "Poisson"}
_BUILT_IN = {
    "@previous_outcome": "the participant's last observed outcome",
    "@mean_outcome": "the mean of the participant's earlier outcomes",
    "@decision": "the decision number",
    "@day": "the day in study",
}


def methods(request: Request) -> Iterator[Block]:
    paragraphs = [
        _described(request, (None, _main), ("effects", _comparison))
        or "No treatment effect could be estimated from these data.",
        _described(
            request,
            ("moderation", _moderation),
            ("anytime", _anytime),
            ("sensitivity", _sensitivity),
        ),
        _described(request, ("policy", _learner), ("policy", _learner_intervals)),
        f"All results were computed with {software()}.",
    ]
    yield from map(Text, filter(None, paragraphs))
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
    result, log = request.effects, request.study.log
    reference, *others = (action_name(result.design, each) for each in result.fit.actions)
    features = list(dict.fromkeys(result.controls + result.moderators))
    history = [name for name in columns_of(features, log.columns) if name in _BUILT_IN]
    method, arms = result.fit.method, 2 if result.fit.apart else len(result.fit.actions)
    chance = "the logged" if log.logged_probability is not None else "the design's fixed"
    sentences = [
        f"We estimated the proximal effect of {listed(others)}, compared with {reference}, on "
        f"{result.outcome} ({result.outcome_type}), as a "
        f"{SCALE_NAMES[result.estimates[0].scale]}, by {_ESTIMATORS[method]}.",
        "This is the study file's primary analysis."
        if result.primary
        else "This analysis is exploratory: it is not the one in the study file.",
        f"It used {result.rows_used:,} of the {counted(result.rows_logged, 'decision point')}"
        f", from {counted(result.participants, 'participant')}: those at which the participant "
        "was available, with a valid action and probability, an outcome and every feature, and "
        "neither in conflict nor excluded by an investigator.",
        f"Weights were the inverse of {chance} probability of the action taken, with action "
        f"indicators centred at 1/{arms}." * (method in ROBUST),
        "Each action was compared with the reference in a model of its own, over the decision "
        "points at which both had a chance." * result.fit.apart,
        f"The effect was modelled as linear in {listed(result.moderators)}."
        if result.moderators
        else "The effect was marginal, with no moderators.",
        f"The working model for the outcome had {listed(['an intercept', *features])}.",
        *(f"{name} is {_BUILT_IN[name]}." for name in history),
        _missing(result),
        _errors(result),
    ]
    return " ".join(filter(None, sentences))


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
        "handled missing outcomes the other way, by weighting or dropping": any(
            case.kind.startswith("missing") for case in result.scenarios
        ),
        "shifted the missing outcomes from their fitted values until the conclusion changed, "
        "keeping the standard error of the observed rows": result.tipping,
    }
    done = [what for what, happened in ran.items() if happened]
    return f"Sensitivity analyses {listed(done)}." if done else ""


def _learner(request: Request) -> str:
    result = request.study.policy()
    settings = result.settings
    if not result.learned:
        return ""
    origin = (
        "The policy is an offline refit, and not what the trial ran: an actor-critic contextual "
        "bandit (Lei et al., 2017) was fitted"
        if not settings.deployed
        else "The trial ran an actor-critic contextual bandit (Lei et al., 2017), which we replayed"
    )
    whose = "all participants together" if settings.pooling == "study" else "each participant"
    scale = {
        "standard": "Features and outcome were standardised over the rows used.",
        "none": "Features and outcome were used as logged.",
    }.get(str(settings.scaling), "Features and outcome were put on the study file's fixed scale.")
    return (
        f"{origin} on {counted(result.rows_used, 'decision point')}, for {whose}. The critic is a "
        f"ridge regression of the outcome on {listed(['an intercept', *settings.reward_features])}"
        ", each crossed with the action. The actor is a softmax policy in "
        f"{listed(['an intercept', *settings.policy_features])} that maximises the critic's mean "
        f"advantage less {settings.penalty:g} times the squared norm of its parameters. {scale}"
    )


def _learner_intervals(request: Request) -> str:
    several = len(request.study.policy().policies) > 1
    request.study.policy(intervals=True, level=request.level, pooling="study" if several else None)
    return (
        f"For intervals{', with all participants pooled,' * several} the advantage was estimated "
        "again by weighted and centred least squares (Boruvka et al., 2018), and its influence "
        "function was carried through the actor's first-order condition."
    )
