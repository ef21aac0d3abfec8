"""The `check`, `note` and `participants` commands."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from jitai_dash.cli.options import DEFAULT_STORE, AsJson, Revision, StorePath, StudyName
from jitai_dash.cli.output import notice, print_json, print_table, print_title, say
from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.text import counted

if TYPE_CHECKING:
    from jitai_dash.core.findings import Finding
    from jitai_dash.monitoring.findings import Health

commands = typer.Typer()

Now = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="Judge the study as running at this time, such as 2026-03-04T09:00."
    ),
]

URGENT_STATUS = 3
_LINES_A_CHECK = 25


@commands.command()
def check(
    name: StudyName,
    now: Now = None,
    blinded: Annotated[
        bool, typer.Option("--blinded", help="Run only the checks that cannot tell the effect.")
    ] = False,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Run the health checks. Exits with status 3 while an urgent finding is open."""
    from jitai_dash.api.store import Store
    from jitai_dash.monitoring.wording import progress

    study = Store(store).study(name, revision=revision)
    if study.snapshot.blinded:
        notice("The study is blinded, so only the checks that cannot tell the effect were run.")
    health = study.check(now, blinded=blinded)
    if as_json:
        print_json({**health.to_dict(), "revision": study.revision})
    else:
        print_title(study)
        say(f"{progress(study.enrolment(now))} {health.summary}")
        _print_health(health)
    if health.urgent:
        raise typer.Exit(URGENT_STATUS)


def _print_health(health: "Health") -> None:
    from jitai_dash.core.findings import by_code

    for code, findings in by_code(health.findings).items():
        say(f"\n{findings[0].title} ({code})")
        for finding in findings[:_LINES_A_CHECK]:
            _print_finding(finding)
        if len(findings) > _LINES_A_CHECK:
            say(f"  … and {len(findings) - _LINES_A_CHECK:,} more, which --json lists.")
        say(f"  Next: {findings[0].advice}")
    if health.passed:
        say(f"\nFound nothing: {', '.join(health.passed)}")
    if health.not_checked:
        say("\nNot checked, which is not a pass:")
    for skipped in health.not_checked:
        say(f"  {skipped.code}: {skipped.reason}")


def _print_finding(finding: "Finding") -> None:
    from jitai_dash.core.finding_text import calendar_day
    from jitai_dash.monitoring.wording import extent

    status = "" if finding.status == "open" else f", {finding.status}"
    who = "Whole study" if finding.participant is None else f"Participant {finding.participant}"
    say(f"  [{finding.severity}{status}] {who}: {finding.message} {extent(finding)}".rstrip())
    for written in finding.notes:
        say(f"    {written.status} on {calendar_day(written.written)}: {written.text}")


@commands.command()
def note(
    name: StudyName,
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
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Acknowledge or resolve a finding with a dated note. Only new evidence reopens it."""
    from jitai_dash.api.store import Store
    from jitai_dash.monitoring.checks import CHECKS
    from jitai_dash.monitoring.wording import whose

    if code not in CHECKS:
        raise SpecError(f'There is no check "{code}". {suggest(code, CHECKS)}')
    opened = Store(store)
    study = opened.study(name)
    found = [f for f in study.check(now).findings if f.code == code]
    chosen = [f for f in found if everyone or f.participant == participant]
    if not found:
        raise SpecError(f"The study has no {code} finding. `check` lists those that it has.")
    if not chosen:
        raise SpecError(f"{code} was found for {whose(found)}. Say whose: --participant or --all.")
    status: Literal["acknowledged", "resolved"] = "resolved" if resolve else "acknowledged"
    for finding in chosen:
        opened.add_note(name, code, finding.participant, status, text, finding.evidence)
    if as_json:
        print_json({"code": code, "status": status, "findings": len(chosen)})
    else:
        say(f"{counted(len(chosen), 'finding')} {status}, for {whose(chosen)}.")


@commands.command()
def participants(
    name: StudyName,
    now: Now = None,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """List the participants, with their dose, availability, missing outcomes and findings."""
    from jitai_dash.api.store import Store

    study = Store(store).study(name, revision=revision)
    rows = study.roster(now).rows()
    if as_json:
        print_json({"participants": rows, "revision": study.revision})
        return
    for row in rows:
        row["last_seen"] = row["last_seen"] and f"{row['last_seen']:%Y-%m-%d %H:%M}"
        row["findings"] = row.pop("findings")
    print_table(rows)
