"""The learner's policy, and what the trial did with its probabilities."""

from collections.abc import Iterator
from dataclasses import replace

from jitai_dash.core.labels import column_name, term_name
from jitai_dash.core.text import counted
from jitai_dash.learner.policies import Policies
from jitai_dash.reports.request import Request
from jitai_dash.views import policy as views
from jitai_dash.views import posterior, trial_policy
from jitai_dash.views.blocks import Block, Table, Text, attempt
from jitai_dash.views.estimates import listed
from jitai_dash.views.participants import days

_MOST_MAPPED = 50


def policy(request: Request) -> Iterator[Block]:
    study = request.study
    request.names.require_anonymous(study.spec.learner.features)
    result = study.policy()
    lead, *curves = views.curves_view(study.policy_curves())
    yield from (lead, *views.basis(result), *curves, Text("Parameters", "heading"))
    intervals = attempt("Intervals for the policy", lambda: views.intervals(study, request.level))
    if len(result.learned) > 1 or not any(isinstance(block, Table) for block in intervals):
        yield from views.parameters(result)
    yield from intervals
    yield Text("How they developed", "heading")
    yield from views.history_view(study.policy_history())
    if study.spec.learner.deployed:
        yield Text("Replay audit", "heading")
        yield from attempt(
            "The replay", lambda: trial_policy.replay_view(study.replay_audit(), request.names)
        )


def propensities(request: Request) -> Iterator[Block]:
    """What the trial did, from its log alone."""
    study = request.study
    yield from attempt(
        "What moved the probability", lambda: trial_policy.drivers_view(study.probability_drivers())
    )
    yield from views.propensities_view(study.propensities())
    if study.log.logged_probability is not None:
        yield from attempt("The heat map", lambda: _heat_map(request))
    if logged := study.logged_parameters():
        yield from views.history_view(logged)


def _heat_map(request: Request) -> Iterator[Block]:
    study, names = request.study, request.names
    shown = sorted(study.log.participants, key=names)[:_MOST_MAPPED]
    found = study.participant_days("probability", shown)
    cells = tuple(replace(cell, participant=names(cell.participant)) for cell in found.cells)
    yield from days(replace(found, participants=tuple(map(names, shown)), cells=cells))
    if (everyone := len(study.log.participants)) > len(shown):
        yield Text(f"The heat map has {len(shown)} of {everyone:,} participants.", "note")


def learner_methods(request: Request) -> str:
    """How the learner was fitted, for the methods section."""
    result = request.study.policy()
    settings, spec = result.settings, result.spec
    reward, policy = (
        listed(["an intercept", *(term_name(spec, name) for name in features)])
        for features in (settings.reward_features, settings.policy_features)
    )
    ran = fitted = "an actor-critic contextual bandit (Lei et al., 2017)"
    if result.prior:
        ran, fitted = "Bayesian posterior sampling", "a Bayesian posterior sampler"
    origin = (
        f"The trial ran {ran}, which we replayed"
        if settings.deployed
        else f"The policy is an offline refit, and not what the trial ran: {fitted} was fitted"
    )
    whose = "all participants together" if settings.pooling == "study" else "each participant"
    how = (_sampler if result.prior else _actor_critic)(result, reward, policy)
    rows = counted(result.rows_used, "decision point")
    return f"{origin} on {rows}, for {whose}. {how}" * bool(result.learned)


def _actor_critic(result: Policies, reward: str, policy: str) -> str:
    scale = {"standard": "standardised over the rows used", "none": "used as logged"}.get(
        str(result.settings.scaling), "put on the study file's fixed scale"
    )
    return (
        f"The critic is a ridge regression of the outcome on {reward}, each crossed with the "
        f"action. The actor is a softmax policy in {policy} that maximises the critic's mean "
        f"advantage less {result.settings.penalty:g} times the squared norm of its parameters. "
        f"Features and outcome were {scale}."
    )


def _sampler(result: Policies, reward: str, policy: str) -> str:
    settings, spec = result.settings, result.spec
    model = (
        f"with an advantage in {policy}, and actions centred on their logged probabilities"
        if settings.centred
        else "for each action"
    )
    means, sds = (
        ", ".join(f"{value:g}" for value in values or ())
        for values in (settings.prior_mean, settings.prior_sd)
    )
    rule = (
        f"the posterior mean of a logistic curve in the advantage ({posterior.smoothing(settings)})"
        if settings.smoothing
        else "the posterior probability that it is the best"
    )
    scale = {"standard": "standardised", "none": "as logged"}.get(
        str(settings.scaling), "on the study file's fixed scale"
    )
    return (
        f"Its model is a normal linear regression of {column_name(spec, result.outcome)} on "
        f"{reward}, {model}. "
        f"The priors are independent normals with means {means} and SDs {sds}, and the noise SD is "
        f"{settings.noise_sd:g}, with features and reward {scale}. A treatment's chance is {rule}, "
        f"within {settings.limits[0]:g} and {settings.limits[1]:g}. It updates "
        f"{posterior.schedule(settings)}. Credible intervals are the sampler's own; confidence "
        "intervals for the advantage are by WCLS, and use no prior."
    )
