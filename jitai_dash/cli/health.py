"""The `check`, `note`, `participants` and `calls` commands."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import jitai_dash
from jitai_dash.cli.alerts import send_due
from jitai_dash.cli.data_changes import Editing
from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Revision,
    StorePath,
    StudyName,
    grouped,
    opened,
)
from jitai_dash.cli.output import notice, show
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.text import counted

if TYPE_CHECKING:
    from jitai_dash.study import Study

commands = typer.Typer()

Now = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="Judge the study as running at this time, such as 2026-03-04T09:00."
    ),
]

URGENT_STATUS = 3


@commands.command()
def check(
    name: StudyName,
    now: Now = None,
    blinded: Annotated[
        bool, typer.Option("--blinded", help="Run only the checks that cannot tell the effect.")
    ] = False,
    notify: Annotated[
        bool, typer.Option("--notify", help="Also send the alerts and the digest that are due.")
    ] = False,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Run the health checks. Exits with status 3 while an urgent finding is open."""
    from jitai_dash.views import conduct, findings
    from jitai_dash.views.blocks import Text

    if notify and revision:
        raise SpecError("Alerts are about the study as it stands. Leave out --revision.")
    kept = jitai_dash.Store(store)
    study = kept.study(name, revision=revision)
    if study.snapshot.blinded:
        notice("The study is blinded, so only the checks that cannot tell the effect were run.")
    health = study.check(now, blinded=blinded)
    blocks = [Text(conduct.progress(study.enrolment(now))), *findings.health(health)]
    show(study, health.to_dict(), blocks, as_json)
    if notify:
        send_due(kept, name, now)
    if health.urgent:
        raise typer.Exit(URGENT_STATUS)


@commands.command()
@grouped(edit=Editing)
def note(
    edit: Editing,
    code: Annotated[str, typer.Argument(help="The finding's code, as `check` prints it.")],
    text: Annotated[str, typer.Argument(help="What was found or done.")],
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="By default, the whole study's finding.")
    ] = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="Note every finding with this code.")
    ] = False,
    resolve: Annotated[
        bool, typer.Option("--resolve", help="Resolve it, and not only acknowledge it.")
    ] = False,
    now: Now = None,
) -> None:
    """Acknowledge or resolve a finding with a dated note. Only new evidence reopens it."""
    from jitai_dash.core.log import find_id
    from jitai_dash.monitoring.checks import CHECKS
    from jitai_dash.views.blocks import Text
    from jitai_dash.views.findings import whose

    if code not in CHECKS:
        raise SpecError(f'There is no check "{code}". {suggest(code, CHECKS)}')
    study = edit.store.study(edit.name)
    found = [f for f in study.check(now).findings if f.code == code]
    participant = participant and find_id(participant, study.log.participants)
    chosen = [f for f in found if everyone or f.participant == participant]
    if not found:
        raise SpecError(f"The study has no {code} finding. `check` lists those that it has.")
    if not chosen:
        raise SpecError(f"{code} was found for {whose(found)}. Say whose: --participant or --all.")
    status: Literal["acknowledged", "resolved"] = "resolved" if resolve else "acknowledged"
    for finding in chosen:
        about = (edit.name, code, finding.participant)
        edit.store.add_note(*about, status, text, finding.evidence, by=edit.by)
    said = Text(f"{counted(len(chosen), 'finding')} {status}, for {whose(chosen)}.")
    show(None, {"code": code, "status": status, "findings": len(chosen)}, [said], edit.as_json)


@commands.command()
@grouped(study=opened)
def participants(study: "Study", now: Now = None, as_json: AsJson = False) -> None:
    """List the participants, with their status, dose, availability, outcomes and findings."""
    from jitai_dash.views import view

    roster = study.roster(now)
    show(study, {"participants": roster.rows()}, view(roster), as_json)


@commands.command()
@grouped(study=opened)
def calls(
    study: "Study",
    now: Now = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")] = False,
    as_json: AsJson = False,
) -> None:
    """List who needs a call today, why, and since when."""
    from jitai_dash.core.tables import to_csv
    from jitai_dash.views.status import work_list

    found = study.work_list(now)
    if as_csv and not as_json:
        typer.echo(to_csv(found.rows()), nl=False)
    else:
        show(study, found.to_dict(), work_list(found), as_json)
