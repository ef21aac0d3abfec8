"""Commands that show and change what has happened to a study."""

import re
from typing import Annotated, Literal

import typer

from jitai_dash.cli.options import DEFAULT_STORE, AsJson, StorePath, StudyName
from jitai_dash.cli.output import answer, done, notice
from jitai_dash.core.errors import SpecError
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
    """Take back a load, an exclusion, a note, a status, an edit of the study file, or an undo."""
    from jitai_dash.api.store import Store

    opened = Store(store)
    made = opened.undo(study, revision, by=by)
    done(study, made, f"{opened.history(study)[made - 1].summary}.", as_json)


@commands.command()
def exclude(
    study: StudyName,
    participant: Participant,
    reason: Annotated[str, typer.Option(help="Why. It is kept with the study.")],
    first: Annotated[str | None, typer.Option("--from", help="The first decision or date.")] = None,
    last: Annotated[str | None, typer.Option("--to", help="The last decision or date.")] = None,
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Leave a participant, or a span of their decisions, out of every analysis."""
    from jitai_dash.api.store import Store
    from jitai_dash.core.snapshot import Exclusion

    numbered = {re.fullmatch(r"[-+]?\d+", end.strip()) is not None for end in (first, last) if end}
    if len(numbered) > 1:
        raise SpecError("Give --from and --to both as decisions, or both as dates.")
    if False in numbered:
        revision = Store(store).exclude_dates(
            study, participant, reason, start=first, end=last, by=by
        )
    else:
        ends = (int(first) if first else None, int(last) if last else None)
        revision = Store(store).exclude(study, Exclusion(participant, reason, *ends), by=by)
    done(study, revision, "Excluded; undo this revision to lift it.", as_json)


@commands.command()
def status(
    study: StudyName,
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
    by: By = "",
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Record that someone is paused, has left, has completed, or is back. Their rows stay."""
    from jitai_dash.api.store import Store
    from jitai_dash.views.status import recorded

    opened = Store(store)
    made = opened.set_status(study, participant, status, start=start, end=end, reason=reason, by=by)
    now = opened.study(study).participation()
    done(study, made, recorded(now[participant], now.today), as_json)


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
