"""A report's files, and the record of those that were downloaded."""

from collections.abc import Callable

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.section import Section
from jitai_dash.core.tables import to_csv
from jitai_dash.pages import widgets
from jitai_dash.pages.session import Visit
from jitai_dash.reports.issuing import BUNDLE, as_file, note_issued
from jitai_dash.reports.model import Report
from jitai_dash.reports.request import Request
from jitai_dash.views.pseudonyms import Pseudonyms

_FORMATS = {
    "pdf": ("PDF", "To print, or to send to a monitoring board."),
    "docx": ("Word", "To edit, or to paste tables and paragraphs into a paper."),
    "html": ("HTML", "One web page that opens without a connection."),
    "xlsx": ("Excel", "The words, and the numbers at full precision. No charts."),
    "csv": ("CSV", "One tidy table for scripts, with the intervals first."),
}


class Recording(Section):
    record: bool = True


def issuing(visit: Visit, make: Callable[[], Report | Request], ending: str) -> Callable[[], bytes]:
    """What makes a file on the click, and records an editor's as issued."""
    name, again = visit.info.name, bool(visit.revision)
    store = visit.store if visit.can_edit and visit.controls(Recording).state.record else None

    def issue() -> bytes:
        content, kept = as_file(make(), ending)
        if store:
            note_issued(store, name, kept, ending, again=again)
            visit.redraw()
        return content

    return issue


def offer(visit: Visit, subject: Report | Request, label: str) -> None:
    """A button for each format and, with an interval report, for an editor's private files."""
    stem = f"{visit.name}-{label}"
    for ending, (title, about) in _FORMATS.items():
        look = "primary" if ending == "pdf" else "secondary"
        widgets.download(
            title,
            issuing(visit, lambda: subject, ending),
            f"{stem}.{ending}",
            help=about,
            type=look,
        )
    if not visit.can_edit:
        return
    if isinstance(subject, Request):
        _private(subject, issuing(visit, lambda: subject, BUNDLE), stem)
    about = (
        "Lists each download as issued, so that the next report can say what has changed. A copy "
        "of a report that was issued from the chosen revision is not listed again."
    )
    visit.controls(Recording).toggle("record", "Record as issued", help=about)


def _private(request: Request, bundle: Callable[[], bytes], stem: str) -> None:
    about = "The used rows, with R and Python scripts that recompute the whole plan."
    refused = False
    try:
        request.names.require_anonymous(request.effects.controls)
    except JitaiError as error:
        about, refused = widgets.escape(error), True
    widgets.download("Analysis bundle", bundle, f"{stem}.{BUNDLE}", help=about, disabled=refused)
    widgets.download(
        "Pseudonyms",
        lambda: to_csv(Pseudonyms(request.study).key()),
        f"{request.study.name}-pseudonyms.csv",
        help="Which participant each pseudonym stands for. Do not send it with a report.",
        type="tertiary",
        icon=":material/key:",
    )
