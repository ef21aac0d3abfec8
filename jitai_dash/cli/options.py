"""The arguments and flags that several commands take."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from jitai_dash.core.errors import SpecError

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
Moderators = Annotated[
    list[str] | None,
    typer.Option("--moderator", metavar="NAME", help="Replaces the study file's. Repeat for more."),
]
Controls = Annotated[
    list[str] | None,
    typer.Option("--control", metavar="NAME", help="Replaces the study file's. Repeat for more."),
]
NoModerators = Annotated[
    bool, typer.Option("--no-moderators", help="Drop the study file's moderators.")
]
NoControls = Annotated[bool, typer.Option("--no-controls", help="Drop the study file's controls.")]
Outcome = Annotated[str | None, typer.Option(help="A secondary outcome's column.")]
OutcomeType = Annotated[
    Literal["continuous", "binary", "count"] | None,
    typer.Option(help="By default binary for a column of 0 and 1, else continuous."),
]
Cluster = Annotated[
    Literal["participant", "row"] | None,
    typer.Option(help="By default participant, unless there is only one."),
]
Missing = Annotated[
    Literal["weighted", "drop"] | None,
    typer.Option(help="Correct for missing outcomes, or leave their rows out."),
]


def _listing(about: str) -> Any:
    return typer.Option(metavar="A,B", help=f"{about} Use commas, or repeat the flag.")


PlannedName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Start from this planned analysis.")
]
Where = Annotated[
    str | None, typer.Option(metavar="FORMULA", help="Use only these rows: 'at_home = 1'.")
]
At = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE,...", help="The effect at these moderators. Repeatable."),
]
Alternative = Annotated[
    Literal["two-sided", "greater", "less"] | None,
    typer.Option(help="Of the test. Intervals stay two-sided."),
]
Lag = Annotated[int | None, typer.Option(help="Take the outcome this many decisions later.")]
Span = Annotated[int | None, typer.Option(help="How many decisions the outcome spans.")]
Action = Annotated[
    str | None, typer.Option(metavar="NAME", help="Another randomised component's column.")
]
Actions = Annotated[list[str] | None, _listing("Its actions, the reference first.")]
ActionLabels = Annotated[list[str] | None, _listing("What to call them.")]
Probability = Annotated[list[str] | None, _listing("Its chances: numbers or columns.")]
Available = Annotated[
    str | None, typer.Option(metavar="NAME", help="Its availability, or false for always.")
]
ShowControls = Annotated[
    bool, typer.Option("--show-controls", help="Add the controls' coefficients.")
]


def named(columns: list[str] | None, dropped: bool) -> list[str] | None:
    """The moderators or controls that two flags ask for. None keeps the study file's."""
    if columns and dropped:
        raise SpecError("Name moderators or controls, or drop them, but not both.")
    return [] if dropped else columns
