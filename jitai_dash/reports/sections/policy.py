"""The policy and its critic, and the probabilities that the trial logged."""

from collections.abc import Iterator

from jitai_dash.reports.request import Request
from jitai_dash.views import policy as views
from jitai_dash.views.blocks import Block, Table, Text, attempt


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
    for history in filter(None, [study.policy_history(), study.logged_parameters()]):
        yield from views.history_view(history)


def propensities(request: Request) -> Iterator[Block]:
    return views.propensities_view(request.study.propensities())
