"""Commands that put logs into the store and take them out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jitai_dash
from jitai_dash.cli import data_changes
from jitai_dash.cli.data_changes import By
from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Output,
    Overwrite,
    Revision,
    StorePath,
    StudyName,
)
from jitai_dash.cli.output import answer, done, notice
from jitai_dash.core.errors import InputError, NoKey
from jitai_dash.core.text import counted

if TYPE_CHECKING:
    from jitai_dash.api.store import Mode

commands = typer.Typer()

TableName = Annotated[
    str, typer.Option(metavar="NAME", help='"participants", or any other table than the log.')
]


@commands.command()
def load(
    study: StudyName,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="CSV, Excel, SPSS, Stata, SAS, R, Parquet or JSON."),
    ],
    spec: Annotated[Path | None, typer.Option(help="The study file. It is remembered.")] = None,
    table: TableName = "log",
    append: Annotated[
        bool, typer.Option("--append", help="Add every row, to a log whose rows have no key.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="These files become the whole log.")
    ] = False,
    correct: Annotated[
        bool, typer.Option("--correct", help="These rows overrule stored rows with their keys.")
    ] = False,
    parameters: Annotated[
        bool,
        typer.Option("--parameters", help="The files hold the learner's parameters, not the log."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    errors: Annotated[
        Path | None, typer.Option(help="If cells cannot be read, list them in this CSV file.")
    ] = None,
    admit: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="An id that was held back, but is a new participant's."),
    ] = None,
    by: By = "",
    overwrite: Overwrite = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Add what is new in some files to a study, or start a study with them."""
    chosen: dict[Mode, bool] = {"append": append, "replace": replace, "correct": correct}
    modes = [mode for mode, wanted in chosen.items() if wanted]
    if len(modes) > 1 or (parameters and (modes or spec or dry_run or table != "log")):
        raise typer.BadParameter("Give only one of --append, --replace, --correct, --parameters.")
    try:
        if parameters:
            added = jitai_dash.Store(store).load_parameters(study, files, by=by)
            told = f"Stored {counted(added, 'new or changed update')} of the parameters."
            answer(as_json, {"study": study, "added": added}, told)
            return
        mode = modes[0] if modes else "merge"
        result = jitai_dash.Store(store).load(
            study, files, spec, table=table, mode=mode, dry_run=dry_run, admit=admit or (), by=by
        )
    except NoKey as error:
        raise NoKey(f"{error} A log with no key takes --replace or --append.") from None
    except InputError as error:
        if errors and error.problems:
            from jitai_dash.core.private import write_private
            from jitai_dash.core.tables import to_csv

            write_private(errors, to_csv([*map(vars, error.problems)]), overwrite=overwrite)
        raise
    for sentence in filter(None, (result.probability, *result.notices)):
        notice(sentence)
    if result.conflicting:
        notice("To correct rows, add --correct; to replace the log, --replace.")
    if result.held_back:
        notice("To admit an id, add --admit ID.")
    state = "Nothing was stored." if dry_run else f'"{study}" is at revision {result.revision}.'
    answer(as_json, result.to_dict(), f"{result.summary} {state}", result.rows())


@commands.command()
def studies(store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """List the studies in the store."""
    found = jitai_dash.Store(store).studies()
    marks = ("simulated", "demo", "blinded", "finished")
    rows = [
        {
            "study": each.name,
            "title": each.title,
            "rows": each.rows,
            "revision": each.revision,
            "changed (UTC)": f"{each.changed:%Y-%m-%d %H:%M}",
            "state": ", ".join(mark for mark in marks if getattr(each, mark)) or None,
        }
        for each in found
    ]
    none = f"There are no studies in {store}. Add one with: jitai-dash load STUDY FILE"
    answer(as_json, {"studies": found}, "" if found else none, rows)


@commands.command("spec")
def study_file(
    study: StudyName,
    new: Annotated[
        Path | None, typer.Option("--set", help="Use this study file. A new name makes a study.")
    ] = None,
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Print a study's study file, or replace it."""
    kept = jitai_dash.Store(store)
    if new:
        done(study, kept.set_spec(study, new, by=by), "The study file is set.", as_json)
    else:
        spec = kept.spec(study)
        answer(as_json, spec.model_dump(mode="json", by_alias=True), spec.to_toml().rstrip())


@commands.command()
def export(
    study: StudyName,
    output: Output,
    table: TableName = "log",
    revision: Revision = None,
    overwrite: Overwrite = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Write a study's log as .csv or .parquet, which loads back to the same results."""
    kept = jitai_dash.Store(store)
    rows = kept.export(study, output, revision, table=table, overwrite=overwrite)
    if table == "log" and (others := kept.spec(study).table_names):
        notice(f"Export its other tables with --table: {', '.join(others)}.")
    told = f"Wrote {counted(rows, 'row')} to {output}."
    answer(as_json, {"study": study, "file": str(output), "rows": rows}, told)


@commands.command()
def backup(
    output: Output,
    overwrite: Overwrite = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Copy the whole store to a file, even while the dashboard runs."""
    jitai_dash.Store(store).backup(output, overwrite=overwrite)
    told = f"Wrote {output}. It is a store like any other: open it with --store."
    answer(as_json, {"file": str(output)}, told)


commands.add_typer(data_changes.commands)
