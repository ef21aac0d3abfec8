"""The arguments and flags that several commands take."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

import jitai_dash
from jitai_dash.core.errors import SpecError

if TYPE_CHECKING:
    from jitai_dash.study import Study

Command: TypeAlias = Callable[..., None]

DEFAULT_STORE = Path("data/studies.duckdb")

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="The study's name in the store.")]
StorePath = Annotated[
    Path, typer.Option("--store", envvar="JITAI_DASH_STORE", help="The store's file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Level = Annotated[float, typer.Option(help="The confidence level.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Revision = Annotated[int | None, typer.Option(help="Use the study as it stood at this revision.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a store or a file of another kind.")
]
_LAST = ("revision", "store", "as_json")


def grouped(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Fills some of a command's parameters from functions, whose own parameters become its flags.

    Example:
        >>> @commands.command()
        ... @grouped(study=opened)
        ... def plan(study: "Study", as_json: AsJson = False) -> None: ...
    """

    def decorate(command: Command) -> Command:
        own = signature(command).parameters
        shared = {name: signature(group).parameters for name, group in groups.items()}

        def run(**given: Any) -> None:
            made = {name: groups[name](**{k: given[k] for k in shared[name]}) for name in groups}
            command(**{name: made[name] if name in made else given[name] for name in own})

        flags = {k: flag for name in own for k, flag in shared.get(name, {name: own[name]}).items()}
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        return taking(run, *sorted(flags.values(), key=lambda flag: flag.name in _LAST))

    return decorate


def taking(function: Callable[..., Any], *flags: Parameter) -> Callable[..., Any]:
    """Says which keywords a function of `**keywords` takes, in the form that Typer reads."""
    keywords = [flag.replace(kind=Parameter.KEYWORD_ONLY) for flag in flags]
    function.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    function.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return function


def opened(
    study: StudyName, revision: Revision = None, store: StorePath = DEFAULT_STORE
) -> "Study":
    """The study that a command reads."""
    return jitai_dash.Store(store).study(study, revision)


def flag(about: str, metavar: str | None = None, *names: str) -> Any:
    """A flag's help, what it calls its value, and its names if they are not the parameter's."""
    return typer.Option(*names, metavar=metavar, help=about)


_REPLACES = "Replaces the study file's. Repeat for more."
_LISTED = "Use commas, or repeat the flag."
Text: TypeAlias = str | None
Texts: TypeAlias = list[str] | None


def analysis_keys(
    analysis: Annotated[Text, flag("Start from this planned analysis.", "NAME")] = None,
    moderators: Annotated[Texts, flag(_REPLACES, "NAME", "--moderator")] = None,
    controls: Annotated[Texts, flag(_REPLACES, "NAME", "--control")] = None,
    no_moderators: Annotated[
        bool, flag("Drop the study file's moderators.", None, "--no-moderators")
    ] = False,
    no_controls: Annotated[
        bool, flag("Drop the study file's controls.", None, "--no-controls")
    ] = False,
    level: Annotated[
        float | None, flag("The confidence level; by default the study file's, or 0.95.")
    ] = None,
    cluster: Annotated[
        Literal["participant", "row"] | None,
        flag("By default participant, unless there is only one."),
    ] = None,
    missing: Annotated[
        Literal["weighted", "drop"] | None,
        flag("Correct for missing outcomes, or leave their rows out."),
    ] = None,
    outcome: Annotated[Text, flag("A secondary outcome's column.")] = None,
    outcome_type: Annotated[
        Literal["continuous", "binary", "count"] | None,
        flag("By default binary for a column of 0 and 1, else continuous."),
    ] = None,
    where: Annotated[Text, flag("Use only these rows: 'at_home = 1'.", "FORMULA")] = None,
    at: Annotated[
        Texts, flag("The effect at these moderators. Repeatable.", "NAME=VALUE,...")
    ] = None,
    alternative: Annotated[
        Literal["two-sided", "greater", "less"] | None,
        flag("Of the test. Intervals stay two-sided."),
    ] = None,
    lag: Annotated[int | None, flag("Take the outcome this many decisions later.")] = None,
    span: Annotated[int | None, flag("How many decisions the outcome spans.")] = None,
    action: Annotated[Text, flag("Another randomised component's column.", "NAME")] = None,
    actions: Annotated[Texts, flag(f"Its actions, the reference first. {_LISTED}", "A,B")] = None,
    action_labels: Annotated[Texts, flag(f"What to call them. {_LISTED}", "A,B")] = None,
    probability: Annotated[
        Texts, flag(f"Its chances: numbers or columns. {_LISTED}", "A,B")
    ] = None,
    available: Annotated[Text, flag("Its availability, or false for always.", "NAME")] = None,
    show_controls: Annotated[
        bool | None, flag("Add the controls' coefficients.", None, "--show-controls")
    ] = None,
) -> dict[str, Any]:
    """The flags of an analysis, as the keywords of `Study.effects`. None keeps the study file's."""
    keys = dict(locals())
    for name in ("moderators", "controls"):
        if keys.pop(f"no_{name}"):
            if keys[name]:
                raise SpecError("Name moderators or controls, or drop them, but not both.")
            keys[name] = []
    return keys
