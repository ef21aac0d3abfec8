"""The `report`, `reports` and `pseudonyms` commands."""

from typing import Annotated, Any

import typer

import jitai_dash
from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Output,
    Overwrite,
    Revision,
    StorePath,
    StudyName,
    analysis_keys,
    grouped,
)
from jitai_dash.cli.output import answer

commands = typer.Typer()


@commands.command()
@grouped(keys=analysis_keys)
def report(
    name: StudyName,
    output: Output,
    keys: dict[str, Any],
    blinded: Annotated[
        bool, typer.Option("--blinded", help="The board's open report: nothing of the effect.")
    ] = False,
    section: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this section, such as effects. Repeat for more."),
    ] = None,
    ids: Annotated[
        bool, typer.Option("--ids", help="Give participants' ids in place of pseudonyms.")
    ] = False,
    notes: Annotated[
        bool,
        typer.Option("--notes", help="Give notes and reasons for exclusion: they can name people."),
    ] = False,
    revision: Revision = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="Use the study as it stood at this time.")
    ] = None,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="Judge the study's health as of this time.")
    ] = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Keep it off the list of issued reports.")
    ] = False,
    overwrite: Overwrite = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Write a report as .pdf, .docx, .html, .xlsx or .csv, or the analysis bundle as .zip."""
    from jitai_dash.reports.issuing import issue_report

    kept = issue_report(
        jitai_dash.Store(store),
        name,
        output,
        blinded=blinded,
        sections=section,
        ids=ids,
        notes=notes,
        revision=revision,
        as_of=as_of,
        now=now,
        draft=draft,
        overwrite=overwrite,
        **keys,
    )
    told = f"Wrote {output}, from revision {kept['revision']}."
    told += " It is a copy of an issued report, and is not listed again." * kept["copy"]
    answer(as_json, {"file": str(output), **kept}, told)


@commands.command()
def reports(name: StudyName, store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """List the reports that have been issued."""
    from jitai_dash.reports.issuing import KIND, issued_rows

    rows = issued_rows(jitai_dash.Store(store).documents(name, KIND))
    answer(as_json, {"reports": rows}, "" if rows else "No report has been issued yet.", rows)


@commands.command()
def pseudonyms(name: StudyName, store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """Show which participant each pseudonym in the reports stands for."""
    from jitai_dash.views.pseudonyms import Pseudonyms

    rows = Pseudonyms(jitai_dash.Store(store).study(name)).key()
    answer(as_json, {"pseudonyms": rows}, "", rows)
