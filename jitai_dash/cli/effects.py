"""The `effects` command."""

from itertools import chain
from typing import Annotated, Literal

import typer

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
    moderator: Moderators = None,
    control: Controls = None,
    no_moderators: NoModerators = False,
    no_controls: NoControls = False,
    level: Annotated[
        float | None,
        typer.Option(help="The confidence level; by default the study file's, or 0.95."),
    ] = None,
    method: Annotated[
        Literal["wcls", "emee", "adaptive", "unweighted", "anytime"] | None,
        typer.Option(help="By default wcls, or emee for binary and count outcomes."),
    ] = None,
    cluster: Cluster = None,
    missing: Missing = None,
    outcome: Outcome = None,
    outcome_type: OutcomeType = None,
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
    from jitai_dash.inference.sensitivity import Sensitivity
    from jitai_dash.inference.variation import Variation
    from jitai_dash.views.effects import effects as view
    from jitai_dash.views.explorations import explored

    study = Store(store).study(name, revision=revision)
    result = study.effects(
        moderators=named(moderator, no_moderators),
        controls=named(control, no_controls),
        outcome=outcome,
        outcome_type=outcome_type,
        level=level,
        method=method,
        cluster=cluster,
        missing=missing,
    )
    asked = result.analysis
    more: dict[str, Variation | Sensitivity] = {}
    if curve:
        more["curve"] = study.effect_curve(curve, analysis=asked)
    if subgroups:
        more["subgroups"] = study.subgroup_effects(subgroups, analysis=asked)
    if participants:
        more["by_participant"] = study.participant_effects(analysis=asked)
    if sensitivity:
        more["sensitivity"] = study.sensitivity(analysis=asked)
    content = {key: each.to_dict() for key, each in more.items()} if as_json else {}
    blocks = chain(view(result), *map(explored, more.values()))
    show(study, result.to_dict() | {"revision": study.revision} | content, blocks, as_json)
