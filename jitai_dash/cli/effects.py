"""The `effects` command."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Controls,
    Moderators,
    Revision,
    StorePath,
    StudyName,
)
from jitai_dash.cli.output import print_json, print_table, print_title, say
from jitai_dash.core.errors import SpecError

if TYPE_CHECKING:
    from jitai_dash.core.spec import Design
    from jitai_dash.inference.effects import Effects
    from jitai_dash.inference.sensitivity import Sensitivity
    from jitai_dash.inference.variation import Variation
    from jitai_dash.study.effects import Options

commands = typer.Typer()


@commands.command()
def effects(
    name: StudyName,
    moderator: Moderators = None,
    control: Controls = None,
    no_moderators: Annotated[
        bool, typer.Option("--no-moderators", help="Drop the study file's moderators.")
    ] = False,
    no_controls: Annotated[
        bool, typer.Option("--no-controls", help="Drop the study file's controls.")
    ] = False,
    level: Annotated[
        float | None,
        typer.Option(help="The confidence level; by default the study file's, or 0.95."),
    ] = None,
    method: Annotated[
        Literal["wcls", "emee", "adaptive", "unweighted", "anytime"] | None,
        typer.Option(help="By default wcls, or emee for binary and count outcomes."),
    ] = None,
    cluster: Annotated[
        Literal["participant", "row"] | None,
        typer.Option(help="By default participant; row is for these participants only."),
    ] = None,
    missing: Annotated[
        Literal["weighted", "drop"] | None,
        typer.Option(help="Weight for missing outcomes (the default), or drop their rows."),
    ] = None,
    outcome: Annotated[str | None, typer.Option(help="A secondary outcome's column.")] = None,
    outcome_type: Annotated[
        Literal["continuous", "binary", "count"] | None,
        typer.Option(help="By default binary for a column of 0 and 1, else continuous."),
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

    if (moderator and no_moderators) or (control and no_controls):
        raise SpecError("Name moderators or controls, or drop them, but not both.")
    study = Store(store).study(name, revision=revision)
    options: Options = {
        "moderators": [] if no_moderators else moderator,
        "controls": [] if no_controls else control,
        "level": level,
        "method": method,
        "cluster": cluster,
        "missing": missing,
        "outcome": outcome,
        "outcome_type": outcome_type,
    }
    result = study.effects(**options)
    variations = {}
    if curve:
        variations["curve"] = study.effect_curve(curve, **options)
    if subgroups:
        variations["subgroups"] = study.subgroup_effects(subgroups, **options)
    if participants:
        variations["by_participant"] = study.participant_effects(**options)
    checked = study.sensitivity(**options) if sensitivity else None
    if as_json:
        extra = {"sensitivity": checked} if checked else {}
        print_json({**result.to_dict(), "revision": study.revision, **variations, **extra})
        return
    print_title(study)
    _print_effects(result, study.spec.design)
    for variation in variations.values():
        _print_variation(variation, study.spec.design)
    if checked:
        _print_sensitivity(checked, study.spec.design)


def _print_effects(result: "Effects", design: "Design") -> None:
    from jitai_dash.inference import readable
    from jitai_dash.inference.wording import ABOUT, SCALE_NAMES

    scale = SCALE_NAMES[result.estimates[0].scale]
    say(f"{readable.standing(result)} of {result.outcome}, as a {scale}")
    say(f"{ABOUT[result.method].name} ({result.method})")
    say(f"Controls: {', '.join(result.controls) or 'none'}\n")
    print_table(readable.estimates_table(result, design))
    say()
    for sentence in (*readable.summary(result, design), readable.rows_sentence(result)):
        say(sentence)
    say()
    for note in result.notes:
        say(f"- {note}")


def _print_variation(result: "Variation", design: "Design") -> None:
    from jitai_dash.inference import readable

    say(f"\nBy {result.name} (exploratory)\n")
    print_table(readable.variation_table(result, design))
    if result.test:
        say("\n" + readable.variation_sentence(result.test, result.name, result.level))


def _print_sensitivity(result: "Sensitivity", design: "Design") -> None:
    from jitai_dash.inference import readable

    say("\nSensitivity\n")
    print_table(readable.sensitivity_table(result, design))
    say("\n" + "\n".join(readable.sensitivity_sentences(result, design)))
