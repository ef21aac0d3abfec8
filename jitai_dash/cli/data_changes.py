"""Commands that show and change what has happened to a study."""

from typing import Annotated

import typer

from jitai_dash.cli.options import DEFAULT_STORE, AsJson, StorePath, StudyName
from jitai_dash.cli.output import answer, done, notice
from jitai_dash.core.text import counted

commands = typer.Typer()

Participant = Annotated[str, typer.Argument(metavar="ID", help="The participant's id.")]
By = Annotated[str, typer.Option(help="Who is recorded; by default, your account's name.")]


@commands.command()
def history(study: StudyName, store: StorePath = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """List a study's revisions."""
    from jitai_dash.api.store import Store

    changes = Store(store).history(study)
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


@commands.command()
def undo(
    study: StudyName,
    revision: Annotated[
        int | None, typer.Argument(help="By default, the latest but for posts.")
    ] = None,
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Take back a load, an exclusion, a note, an edit of the study file, or an undo."""
    from jitai_dash.api.store import Store

    opened = Store(store)
    made = opened.undo(study, revision, by=by)
    done(study, made, f"{opened.history(study)[made - 1].summary}.", as_json)


@commands.command()
def exclude(
    study: StudyName,
    participant: Participant,
    reason: Annotated[str, typer.Option(help="Why. It is kept with the study.")],
    first: Annotated[int | None, typer.Option("--from", help="The first decision.")] = None,
    last: Annotated[int | None, typer.Option("--to", help="The last decision.")] = None,
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Leave a participant, or a span of their decisions, out of every analysis."""
    from jitai_dash.api.store import Store
    from jitai_dash.core.snapshot import Exclusion

    revision = Store(store).exclude(study, Exclusion(participant, reason, first, last), by=by)
    done(study, revision, "Excluded; undo this revision to lift it.", as_json)


@commands.command()
def finish(
    study: StudyName,
    reopen: Annotated[bool, typer.Option("--reopen", help="Take the mark off again.")] = False,
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Mark a study as finished, so that it is no longer expected to get new rows."""
    from jitai_dash.api.store import Store

    revision = Store(store).set_finished(study, not reopen, by=by)
    done(study, revision, "Reopened." if reopen else "Marked as finished.", as_json)


@commands.command()
def blind(
    study: StudyName, by: By = "", store: StorePath = DEFAULT_STORE, as_json: AsJson = False
) -> None:
    """Show everyone only the blinded view of a study, until it is unblinded."""
    from jitai_dash.api.store import Store

    done(study, Store(store).set_blinded(study, True, by), "Blinded.", as_json)


@commands.command()
def unblind(
    study: StudyName, by: By = "", store: StorePath = DEFAULT_STORE, as_json: AsJson = False
) -> None:
    """Show a blinded study's results again. The history records who did, and when."""
    from jitai_dash.api.store import Store

    done(study, Store(store).set_blinded(study, False, by), "Unblinded.", as_json)


@commands.command()
def withdraw(
    study: StudyName,
    participant: Participant,
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Remove a participant from the store for good, and keep them out of later loads."""
    from jitai_dash.api.store import Store

    result = Store(store).withdraw(study, participant, by=by)
    for sentence in (*result.notices, "Your own files, exports and backups are not touched."):
        notice(sentence)
    told = f'Removed {counted(result.rows_removed, "stored row")} from every revision of "{study}".'
    answer(as_json, result.to_dict(), told, result.rows())


@commands.command()
def delete(
    study: StudyName,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm it: there is no undo.")] = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Remove a study and all its history from the store for good."""
    from jitai_dash.api.store import Store, StoreError

    opened = Store(store)
    if not yes:
        rows = counted(opened.info(study).rows, "row")
        raise StoreError(
            f'This would delete "{study}" and its {rows} for good. Add --yes to do so.'
        )
    opened.delete(study)
    answer(as_json, {"deleted": study}, f'Deleted "{study}".')
