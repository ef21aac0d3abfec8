"""Making a report, and issuing one: writing its file, and noting in the store that it went out."""

from collections.abc import Sequence
from datetime import UTC, datetime, time
from os import PathLike
from pathlib import Path
from typing import Unpack

from jitai_dash.api.store import Document, Store
from jitai_dash.core.errors import SpecError
from jitai_dash.core.moments import read_moment
from jitai_dash.core.private import write_private
from jitai_dash.core.results import Row
from jitai_dash.reports.blinded import blinded_view
from jitai_dash.reports.interval import chosen, interval_report
from jitai_dash.reports.model import FORMATS, Report, format_of
from jitai_dash.reports.request import Request, clock
from jitai_dash.reports.sections.summary import record
from jitai_dash.study import Study
from jitai_dash.study.effects import Options
from jitai_dash.study.health import Now
from jitai_dash.views.pseudonyms import Pseudonyms

KIND = "report"
"""Of the store's documents."""
BUNDLE = "zip"
_HASH_SHOWN = 12


def make_report(
    study: Study,
    *,
    blinded: bool = False,
    sections: Sequence[str] | None = None,
    ids: bool = False,
    now: Now = None,
    issued: Sequence[Document] = (),
    **options: Unpack[Options],
) -> Report:
    """The interval report or the blinded one. `options` are those of `Study.effects`."""
    if not blinded:
        names, moment = Pseudonyms(study, ids), clock(study, now)
        return interval_report(Request(study, options, names, moment, chosen(sections), issued))
    if sections is not None or any(value is not None for value in options.values()):
        raise SpecError("The blinded report has fixed contents. Leave out sections and analysis.")
    return blinded_view(study, ids=ids, now=now, issued=issued).report(ids=ids)


def make_bundle(request: Request) -> tuple[bytes, Row]:
    """The zip file, and what the store keeps of it."""
    from jitai_dash.reports.bundle import bundle

    return bundle(request), record(request)


def issue_report(
    store: Store,
    name: str,
    path: str | PathLike[str],
    *,
    blinded: bool = False,
    sections: Sequence[str] | None = None,
    ids: bool = False,
    revision: int | None = None,
    as_of: datetime | str | None = None,
    now: Now = None,
    draft: bool = False,
    **options: Unpack[Options],
) -> Row:
    """Writes a report or, to a .zip, the analysis bundle, and returns what is recorded of it.

    A draft is not recorded.
    """
    ending = format_of(path, (*FORMATS, BUNDLE))
    study, issued = store.study(name, revision, as_of), store.documents(name, KIND)
    if now is None and study.snapshot.running and (revision or as_of):
        now = _clock_then(store, study, as_of, issued)
    if ending != BUNDLE:
        report = make_report(
            study, blinded=blinded, sections=sections, ids=ids, now=now, issued=issued, **options
        )
        content, kept = report.render(ending), report.record
    elif blinded:
        raise SpecError("The analysis bundle holds outcomes, so it cannot be blinded. Use a .pdf.")
    else:
        content, kept = make_bundle(
            Request(study, options, Pseudonyms(study, ids), clock(study, now))
        )
    write_private(Path(path), content)
    if not draft:
        note_issued(store, name, kept, ending)
    return kept


def _clock_then(
    store: Store, study: Study, as_of: datetime | str | None, issued: Sequence[Document]
) -> Now:
    """A revision is judged as its last report judged it, or else as of when it was made."""
    if as_of is not None:
        then = read_moment(as_of, study.spec.design.time_zone, time.max)
        return then if then < datetime.now(UTC) else None
    for document in reversed(issued):
        if document.revision == study.revision:
            moment: str | None = document.content["now"]
            return moment
    past = study.revision < store.info(study.name).revision
    return study.snapshot.changes[-1].made if past else None


def note_issued(store: Store, name: str, kept: Row, ending: str) -> None:
    analysis = kept["analysis"] if isinstance(kept["analysis"], str) else "exploratory"
    what = "bundle" if ending == BUNDLE else "report"
    # The store replaces a document that has the same title, and every issue is to be kept.
    title = f"{analysis.capitalize()} {what} ({ending}) of {datetime.now(UTC).isoformat()}"
    store.save_document(name, KIND, title, kept | {"format": ending}, revision=kept["revision"])


def issued_rows(issued: Sequence[Document]) -> list[Row]:
    """Newest first. It holds no result, so it can be listed while the study is blinded."""
    return [
        {
            "issued": f"{document.made.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
            "report": document.title.partition(" (")[0],
            "format": document.content["format"],
            "revision": document.revision,
            "data_hash": document.content["data_hash"][:_HASH_SHOWN],
            "reproducible": document.reproducible,
        }
        for document in reversed(issued)
    ]
