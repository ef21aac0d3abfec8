"""The `effects` and `plan` commands."""

from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from jitai_dash.cli.options import AsJson, analysis_keys, grouped, opened
from jitai_dash.cli.output import show

if TYPE_CHECKING:
    from jitai_dash.study import Study

commands = typer.Typer()


@commands.command()
@grouped(study=opened, keys=analysis_keys)
def effects(
    study: "Study",
    keys: dict[str, Any],
    method: Annotated[
        Literal["wcls", "emee", "adaptive", "unweighted", "dcee", "anytime"] | None,
        typer.Option(help="By default wcls; emee for a binary or count outcome, dcee for distal."),
    ] = None,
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
    as_json: AsJson = False,
) -> None:
    """Estimate the treatment effects, with intervals that are valid on adaptive data."""
    from jitai_dash.views.effects import effects as view
    from jitai_dash.views.explorations import Explored, explored
    from jitai_dash.views.plan import standing_in

    result = study.effects(method=method, **keys)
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
    show(study, result.to_dict() | content, blocks, as_json)


@commands.command()
@grouped(study=opened)
def plan(study: "Study", as_json: AsJson = False) -> None:
    """Run every analysis of the study file's plan, with p-values adjusted for their number."""
    from jitai_dash.views.plan import plan as view

    result = study.plan()
    show(study, result.to_dict() if as_json else {}, view(result), as_json)
