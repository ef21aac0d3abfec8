"""Making a report, and issuing one: writing its file, and noting in the store that it went out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from os import PathLike
from typing import Any, Unpack

from jitai_dash.api.store import Document, Store
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.errors import SpecError
from jitai_dash.core.keywords import AnalysisKeywords, spelled_out
from jitai_dash.core.moments import read_moment
from jitai_dash.core.results import Row
from jitai_dash.reports.blinded import BLINDED, blinded_view
from jitai_dash.reports.interval import chosen, interval_report
from jitai_dash.reports.model import FORMATS, Report, format_of
from jitai_dash.reports.request import Request, clock
from jitai_dash.reports.saving import write_report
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
    notes: bool = False,
    now: Now = None,
    analysis: str | None = None,
    issued: Sequence[Document] = (),
    **settings: Unpack[AnalysisKeywords],
) -> Report:
    """Makes the interval report or the blinded one. It touches no store.

    Args:
        study: The study, at the revision to report.
        blinded: Whether to make the board's open report, which tells nothing of the effect.
        sections: The sections to give, such as "effects". By default, the usual ones.
        ids: Whether to give participants' ids in place of pseudonyms.
        notes: Whether to give investigators' notes and reasons for exclusion: they can name people.
        now: The moment at which a running study's health is judged.
        analysis: The planned analysis to report on; by default the primary one.
        issued: The study's issued reports, to say what has changed since.
        moderators, controls, outcome, outcome_type, level, cluster, missing, where, at,
            alternative, lag, span, action, actions, action_labels, probability, available,
            show_controls: As for `Study.effects`. A departure from the plan marks the report
            exploratory.
        method: Refused, since a report gives the estimators side by side.

    Example:
        >>> make_report(study, sections=["summary", "effects"]).save("effects.pdf")
    """
    asked = Analysis.of(based_on=analysis, **settings)
    return as_report(Occasion(study, issued, now).subject(blinded, asked, sections, ids, notes))


def as_report(subject: Report | Request) -> Report:
    return interval_report(subject) if isinstance(subject, Request) else subject


def as_file(subject: Report | Request, ending: str) -> tuple[bytes, Row]:
    """A report's file or the analysis bundle, and what the store keeps of it."""
    if ending != BUNDLE:
        report = as_report(subject)
        return report.render(ending), report.record
    if not isinstance(subject, Request):
        raise SpecError("The analysis bundle holds outcomes, so it cannot be blinded. Use a .pdf.")
    from jitai_dash.reports.bundle import bundle

    return bundle(subject), record(subject)


@spelled_out
def issue_report(
    store: Store,
    name: str,
    path: str | PathLike[str],
    *,
    blinded: bool = False,
    sections: Sequence[str] | None = None,
    ids: bool = False,
    notes: bool = False,
    revision: int | None = None,
    as_of: datetime | str | None = None,
    now: Now = None,
    analysis: str | None = None,
    draft: bool = False,
    overwrite: bool = False,
    **settings: Unpack[AnalysisKeywords],
) -> Row:
    """Writes a report, records it as issued, and returns the record.

    Asked for by `revision` or `as_of`, a report that has been issued is a copy, and not recorded.

    Args:
        store: The store that holds the study.
        name: The study's name.
        path: A .pdf, .docx, .html, .xlsx or .csv file, or a .zip for the analysis bundle.
        revision: Report the study as it stood at this revision.
        as_of: Report the study as it stood at this time.
        draft: Whether to keep the report off the list of those issued.
        overwrite: Whether to replace a file that is not an earlier report.
        blinded, sections, ids, notes, now, analysis, moderators, controls, outcome, outcome_type,
            level, cluster, missing, method, where, at, alternative, lag, span, action, actions,
            action_labels, probability, available, show_controls: As for `make_report`.

    Example:
        >>> issue_report(store, "walking", "open.pdf", blinded=True)
    """
    ending = format_of(path, (*FORMATS, BUNDLE))
    study, issued = store.study(name, revision, as_of), store.documents(name, KIND)
    if now is None and as_of is not None and study.snapshot.running:
        then = read_moment(as_of, study.spec.design.time_zone, time.max)
        now = then if then < datetime.now(UTC) else None
    asked, again = Analysis.of(based_on=analysis, **settings), bool(revision or as_of)
    occasion = Occasion(study, issued, now, store.info(name).revision if again else None)
    content, kept = as_file(occasion.subject(blinded, asked, sections, ids, notes), ending)
    write_report(path, content, overwrite)
    recorded = not draft and note_issued(store, name, kept, ending, again=again)
    return kept | {"copy": not (draft or recorded)}


@dataclass(frozen=True)
class Occasion:
    """A study to report on, among the reports that have been issued."""

    study: Study
    issued: Sequence[Document] = ()
    now: Now = None
    newest: int | None = None
    """The latest revision, if the study's was asked for by name. Its reports are made as then."""

    def subject(
        self,
        blinded: bool,
        analysis: Analysis | None = None,
        sections: Sequence[str] | None = None,
        ids: bool = False,
        notes: bool = False,
    ) -> Report | Request:
        """The blinded report, or the request for an interval report, which is written later."""
        study, analysis = self.study, analysis or Analysis()
        if not blinded:
            names, keys = Pseudonyms(study, ids), chosen(sections, study)
            request = Request(study, analysis, names, None, keys, notes=notes)
            now, earlier, original = self._then(request.compared_as)
            return replace(request, now=clock(study, now), earlier=earlier, original=original)
        if sections is not None or analysis.stated or notes:
            raise SpecError(
                "The blinded report has fixed contents. Leave out sections, notes and analysis."
            )
        return blinded_view(study, ids, *self._then(BLINDED)).report(ids=ids)

    def _then(self, analysis: object) -> tuple[Now, Sequence[Document], Document | None]:
        """The clock, the reports that had been issued, and the original."""
        snapshot, now = self.study.snapshot, self.now
        if self.newest is None:
            return now, self.issued, None
        original = _original(self.issued, snapshot.revision, analysis)
        earlier = [d for d in self.issued if not original or d.made <= original.made]
        alike = [original] if original else [d for d in earlier if d.revision == snapshot.revision]
        if now is None and alike:
            now = alike[-1].content["now"]
        elif now is None and snapshot.running and snapshot.revision < self.newest:
            now = snapshot.changes[-1].made
        return now, earlier, original


def _original(
    issued: Sequence[Document], revision: int, analysis: object, *, bundle: bool = False
) -> Document | None:
    """The last issue of this analysis from this revision."""
    alike = (
        each
        for each in reversed(issued)
        if (each.revision, each.content["analysis"]) == (revision, analysis)
        and (each.content["format"] == BUNDLE) == bundle
    )
    return next(alike, None)


def note_issued(store: Store, name: str, kept: Row, ending: str, *, again: bool = False) -> bool:
    """Records a report as issued, unless it was asked for `again` and is a copy. Says if it did."""
    issued = store.documents(name, KIND) if again else ()
    if _original(issued, kept["revision"], kept["analysis"], bundle=ending == BUNDLE):
        return False
    kept = kept | {"format": ending}
    # The store replaces a document that has the same title, and every issue is to be kept.
    title = f"{_kind(kept)} ({ending}) of {datetime.now(UTC).isoformat()}"
    store.save_document(name, KIND, title, kept, revision=kept["revision"])
    return True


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
    analysis = kept.get("role", analysis)
    return f"{analysis.capitalize()} {'bundle' if kept['format'] == BUNDLE else 'report'}"
