"""Making a report, and issuing one: writing its file, and noting in the store that it went out."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from jitai_dash.api.store import Document, Store
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.errors import SpecError
from jitai_dash.core.keywords import AnalysisKeywords, spelled_out
from jitai_dash.core.moments import read_moment
from jitai_dash.core.private import write_private
from jitai_dash.core.results import Row
from jitai_dash.reports.blinded import blinded_view
from jitai_dash.reports.interval import chosen, interval_report
from jitai_dash.reports.model import FORMATS, Report, format_of
from jitai_dash.reports.request import Request, clock
from jitai_dash.reports.sections.history import record
from jitai_dash.study import Now, Study
from jitai_dash.views.pseudonyms import Pseudonyms

KIND = "report"
"""Of the store's documents."""
BUNDLE = "zip"
_HASH_SHOWN = 12


@spelled_out
def make_report(
    study: Study,
    *,
    blinded: bool = False,
    sections: Sequence[str] | None = None,
    ids: bool = False,
    now: Now = None,
    issued: Sequence[Document] = (),
    **settings: Unpack[AnalysisKeywords],
) -> Report:
    """Makes the interval report or the blinded one. It touches no store.

    Args:
        study: The study, at the revision to report.
        blinded: Whether to give only enrolment, completeness and health.
        sections: The sections to give, such as "effects". By default, all.
        ids: Whether to give participants' ids in place of pseudonyms.
        now: The moment at which a running study's health is judged.
        issued: The study's issued reports, to say what has changed since.
        moderators, controls, outcome, outcome_type, level, cluster, missing, where, at,
            alternative, lag, span, action, actions, action_labels, probability, available,
            show_controls: As for
            `Study.effects`. Any departure from the study file marks the report exploratory.
        method: Refused, since a report gives the estimators side by side.

    Example:
        >>> make_report(study, sections=["summary", "effects"]).save("effects.pdf")
    """
    analysis = Analysis.of(**settings)
    if not blinded:
        names, moment = Pseudonyms(study, ids), clock(study, now)
        return interval_report(Request(study, analysis, names, moment, chosen(sections), issued))
    if sections is not None or analysis.stated:
        raise SpecError("The blinded report has fixed contents. Leave out sections and analysis.")
    return blinded_view(study, ids=ids, now=now, issued=issued).report(ids=ids)


def make_bundle(request: Request) -> tuple[bytes, Row]:
    """The zip file, and what the store keeps of it."""
    from jitai_dash.reports.bundle import bundle

    return bundle(request), record(request)


@spelled_out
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
    overwrite: bool = False,
    **settings: Unpack[AnalysisKeywords],
) -> Row:
    """Writes a report, records it as issued, and returns the record.

    Args:
        store: The store that holds the study.
        name: The study's name.
        path: A .pdf, .html, .xlsx or .csv file, or a .zip for the analysis bundle.
        revision: Report the study as it stood at this revision.
        as_of: Report the study as it stood at this time.
        draft: Whether to keep the report off the list of those issued.
        overwrite: Whether to replace a store, or a file of another kind.
        blinded, sections, ids, now, moderators, controls, outcome, outcome_type, level, cluster,
            missing, method, where, at, alternative, lag, span, action, actions, action_labels,
            probability, available, show_controls: As for `make_report`.

    Example:
        >>> issue_report(store, "walking", "open.pdf", blinded=True)
    """
    ending = format_of(path, (*FORMATS, BUNDLE))
    study, issued = store.study(name, revision, as_of), store.documents(name, KIND)
    if now is None and as_of is not None and study.snapshot.running:
        then = read_moment(as_of, study.spec.design.time_zone, time.max)
        now = then if then < datetime.now(UTC) else None
    elif now is None and revision:
        now = clock_then(study, store.info(name).revision, issued)
    if ending != BUNDLE:
        report = make_report(
            study, blinded=blinded, sections=sections, ids=ids, now=now, issued=issued, **settings
        )
        content, kept = report.render(ending), report.record
    elif blinded:
        raise SpecError("The analysis bundle holds outcomes, so it cannot be blinded. Use a .pdf.")
    else:
        names, moment = Pseudonyms(study, ids), clock(study, now)
        content, kept = make_bundle(Request(study, Analysis.of(**settings), names, moment))
    write_private(Path(path), content, overwrite=overwrite)
    if not draft:
        note_issued(store, name, kept, ending)
    return kept


def clock_then(study: Study, newest: int, issued: Sequence[Document]) -> Now:
    """When to judge a revision: as its last report did, or else as of when it was made."""
    if not study.snapshot.running:
        return None
    for document in reversed(issued):
        if document.revision == study.revision:
            moment: str | None = document.content["now"]
            return moment
    return study.snapshot.changes[-1].made if study.revision < newest else None


def note_issued(store: Store, name: str, kept: Row, ending: str) -> None:
    """Records a report as issued."""
    kept = kept | {"format": ending}
    # The store replaces a document that has the same title, and every issue is to be kept.
    title = f"{_kind(kept)} ({ending}) of {datetime.now(UTC).isoformat()}"
    store.save_document(name, KIND, title, kept, revision=kept["revision"])


def issued_rows(issued: Sequence[Document]) -> list[Row]:
    """The issued reports, newest first. It holds no result, so a blinded study may list it."""
    return [
        {
            "issued": f"{document.made.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
            "report": _kind(document.content),
            "format": document.content["format"],
            "revision": document.revision,
            "data_hash": document.content["data_hash"][:_HASH_SHOWN],
            "reproducible": document.reproducible,
        }
        for document in reversed(issued)
    ]


def _kind(kept: Mapping[str, Any]) -> str:
    analysis = kept["analysis"] if isinstance(kept["analysis"], str) else "exploratory"
    return f"{analysis.capitalize()} {'bundle' if kept['format'] == BUNDLE else 'report'}"
