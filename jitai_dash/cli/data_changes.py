"""Commands that show and change what has happened to a study."""

import re
from typing import Annotated, Literal

import typer

import jitai_dash
from jitai_dash.cli.options import DEFAULT_STORE, AsJson, Command, StorePath, StudyName, grouped
from jitai_dash.cli.output import answer, done, notice
from jitai_dash.core.errors import SpecError
from jitai_dash.core.text import counted

commands = typer.Typer()

Participant = Annotated[str, typer.Argument(metavar="ID", help="The participant's id.")]
By = Annotated[str, typer.Option(help="Who is recorded; by default, your account's name.")]


class Editing:
    """The flags of each command that changes a study."""

    def __init__(
        self,
        study: StudyName,
        by: By = "",
        store: StorePath = DEFAULT_STORE,
        as_json: AsJson = False,
    ) -> None:
        self.name, self.by, self.store, self.as_json = study, by, jitai_dash.Store(store), as_json

    def done(self, revision: int, sentence: str) -> None:
        done(self.name, revision, sentence, self.as_json)


def changing(command: Command) -> Command:
    return commands.command()(grouped(edit=Editing)(command))


@commands.command()
def history(study: StudyName, store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """List a study's revisions."""
    changes = jitai_dash.Store(store).history(study)
    rows = [
        {
            "revision": change.revision,
            "made (UTC)": f"{change.made:%Y-%m-%d %H:%M:%S}",
            "by": change.by or None,
            "change": change.summary + (" (undone)" if change.undone else ""),
        }
        for change in changes
    ]
    answer(as_json, {"study": study, "changes": changes}, "", rows)


@changing
def undo(
    edit: Editing,
    revision: Annotated[
        int | None, typer.Argument(help="By default, the latest but for posts.")
    ] = None,
) -> None:
    """Take back a load, an exclusion, a note, a status, an edit of the study file, or an undo."""
    made = edit.store.undo(edit.name, revision, by=edit.by)
    edit.done(made, f"{edit.store.history(edit.name)[made - 1].summary}.")


@changing
def exclude(
    edit: Editing,
    participant: Participant,
    reason: Annotated[str, typer.Option(help="Why. It is kept with the study.")],
    first: Annotated[str | None, typer.Option("--from", help="The first decision or date.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="The last decision or date.")] = None,
) -> None:
    """Leave a participant, or a span of their decisions, out of every analysis."""
    numbered = {re.fullmatch(r"[-+]?\d+", end.strip()) is not None for end in (first, last) if end}
    if len(numbered) > 1:
        raise SpecError("Give --from and --to both as decisions, or both as dates.")
    if False in numbered:
        revision = edit.store.exclude_dates(
            edit.name, participant, reason, start=first, end=last, by=edit.by
        )
    else:
        ends = (int(first) if first else None, int(last) if last else None)
        span = jitai_dash.Exclusion(participant, reason, *ends)
        revision = edit.store.exclude(edit.name, span, by=edit.by)
    edit.done(revision, "Excluded; undo this revision to lift it.")


@changing
def status(
    edit: Editing,
    participant: Participant,
    status: Annotated[
        Literal["paused", "left", "completed", "active"], typer.Argument(help="Their new status.")
    ],
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Its first day; by default today.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="The last day of a pause.")
    ] = None,
    reason: Annotated[str, typer.Option(help="A short label. Reports count these.")] = "",
) -> None:
    """Record that someone is paused, has left, has completed, or is back. Their rows stay."""
    from jitai_dash.views.status import recorded

    made = edit.store.set_status(
        edit.name, participant, status, start=start, end=end, reason=reason, by=edit.by
    )
    now = edit.store.study(edit.name).participation()
    edit.done(made, recorded(now[participant], now.today))


@changing
def finish(
    edit: Editing,
    reopen: Annotated[bool, typer.Option("--reopen", help="Take the mark off again.")] = False,
) -> None:
    """Mark a study as finished, so that it is no longer expected to get new rows."""
    revision = edit.store.set_finished(edit.name, not reopen, by=edit.by)
    edit.done(revision, "Reopened." if reopen else "Marked as finished.")


@changing
def blind(edit: Editing) -> None:
    """Show everyone only the blinded view of a study, until it is unblinded."""
    edit.done(edit.store.set_blinded(edit.name, True, edit.by), "Blinded.")


@changing
def unblind(edit: Editing) -> None:
    """Show a blinded study's results again. The history records who did, and when."""
    edit.done(edit.store.set_blinded(edit.name, False, edit.by), "Unblinded.")


@changing
def withdraw(edit: Editing, participant: Participant) -> None:
    """Remove a participant from the store for good, and keep them out of later loads."""
    result = edit.store.withdraw(name := edit.name, participant, by=edit.by)
    for sentence in (*result.notices, "Your own files, exports and backups are not touched."):
        notice(sentence)
    told = f'Removed {counted(result.rows_removed, "stored row")} from every revision of "{name}".'
    answer(edit.as_json, result.to_dict(), told, result.rows())


@commands.command()
def delete(
    study: StudyName,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm it: there is no undo.")] = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Remove a study and all its history from the store for good."""
    opened = jitai_dash.Store(store)
    if not yes:
        rows = counted(opened.info(study).rows, "row")
        raise SpecError(f'This would delete "{study}" and its {rows} for good. Add --yes to do so.')
    opened.delete(study)
    answer(as_json, {"deleted": study}, f'Deleted "{study}".')
