"""The arguments and flags that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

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
