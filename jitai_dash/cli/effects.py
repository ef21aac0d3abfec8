"""The `effects` and `plan` commands."""

from itertools import chain
from typing import Annotated, Literal

import typer

from jitai_dash.cli import options
from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Cluster,
    Controls,
    Missing,
    Moderators,
    NoControls,
    NoModerators,
    Outcome,
    OutcomeType,
    Revision,
    StorePath,
    StudyName,
    named,
)
from jitai_dash.cli.output import show

commands = typer.Typer()


@commands.command()
def effects(
    name: StudyName,
    analysis: options.PlannedName = None,
    moderator: Moderators = None,
    control: Controls = None,
    no_moderators: NoModerators = False,
    no_controls: NoControls = False,
    level: Annotated[
        float | None,
        typer.Option(help="The confidence level; by default the study file's, or 0.95."),
    ] = None,
    method: Annotated[
        Literal["wcls", "emee", "adaptive", "unweighted", "dcee", "anytime"] | None,
        typer.Option(help="By default wcls; emee for a binary or count outcome, dcee for distal."),
    ] = None,
    cluster: Cluster = None,
    missing: Missing = None,
    outcome: Outcome = None,
    outcome_type: OutcomeType = None,
    where: options.Where = None,
    at: options.At = None,
    alternative: options.Alternative = None,
    lag: options.Lag = None,
    span: options.Span = None,
    action: options.Action = None,
    actions: options.Actions = None,
    action_labels: options.ActionLabels = None,
    probability: options.Probability = None,
    available: options.Available = None,
    show_controls: options.ShowControls = False,
    lags: Annotated[
        int | None, typer.Option(metavar="N", help="Add the effect at each lag from 0 to N.")
    ] = None,
    curve: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add the effect along a column, or @day.")
    ] = None,
    subgroups: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add the effect in a column's subgroups.")
    ] = None,
    participants: Annotated[
        bool, typer.Option("--participants", help="Add each participant's own effect.")
    ] = False,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Add the sensitivity analyses.")
    ] = False,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Estimate the treatment effects, with intervals that are valid on adaptive data."""
    from jitai_dash.api.store import Store
    from jitai_dash.views.effects import effects as view
    from jitai_dash.views.explorations import Explored, explored
    from jitai_dash.views.plan import standing_in

    study = Store(store).study(name, revision=revision)
    result = study.effects(
        analysis,
        moderators=named(moderator, no_moderators),
        controls=named(control, no_controls),
        outcome=outcome,
        outcome_type=outcome_type,
        level=level,
        method=method,
        cluster=cluster,
        missing=missing,
        where=where,
        at=at,
        alternative=alternative,
        lag=lag,
        span=span,
        action=action,
        actions=actions,
        action_labels=action_labels,
        probability=probability,
        available=available,
        show_controls=show_controls or None,
    )
    asked = result.analysis
    more: dict[str, Explored] = {}
    if lags is not None:
        more["lags"] = study.lagged_effects(lags, analysis=asked)
    if curve:
        more["curve"] = study.effect_curve(curve, analysis=asked)
    if subgroups:
        more["subgroups"] = study.subgroup_effects(subgroups, analysis=asked)
    if participants:
        more["by_participant"] = study.participant_effects(analysis=asked)
    if sensitivity:
        more["sensitivity"] = study.sensitivity(analysis=asked)
    content = {key: each.to_dict() for key, each in more.items()} if as_json else {}
    planned = standing_in(study, result.name) if result.name and not as_json else ()
    blocks = chain(view(result, planned), *map(explored, more.values()))
    show(study, result.to_dict() | {"revision": study.revision} | content, blocks, as_json)


@commands.command()
def plan(
    name: StudyName,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Run every analysis of the study file's plan, with p-values adjusted for their number."""
    from jitai_dash.api.store import Store
    from jitai_dash.views.plan import plan as view

    study = Store(store).study(name, revision=revision)
    result = study.plan()
    content = result.to_dict() | {"revision": study.revision} if as_json else {}
    show(study, content, view(result), as_json)
