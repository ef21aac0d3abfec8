"""The interval report: which sections it can have, and putting them together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.registry import ANALYSES
from jitai_dash.monitoring.checks import Results
from jitai_dash.reports.model import IDENTIFIED, SIMULATED, Chapter, Report
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import effects, history, methods, policy, summary
from jitai_dash.reports.sections.provenance import Provenance
from jitai_dash.views import view
from jitai_dash.views.blocks import Block, Refusal, Text, attempt, printed


@dataclass(frozen=True)
class ChapterKind:
    """A section that the interval report can have."""

    title: str
    write: Callable[[Request], Iterable[Block]]
    results: Results | None = None
    """Which urgent findings must stand beside it."""


SECTIONS = {
    "summary": ChapterKind("Summary", summary.summary),
    "changes": ChapterKind("Since the last report", history.changes),
    "flow": ChapterKind("Rows analysed", effects.flow),
    "effects": ChapterKind("Effects", effects.effects, "effects"),
    "moderation": ChapterKind("Moderation", effects.moderation, "effects"),
    "anytime": ChapterKind("The effect as data came in", effects.anytime, "effects"),
    "sensitivity": ChapterKind("Sensitivity", effects.sensitivity, "effects"),
    "policy": ChapterKind("Policy and critic", policy.policy, "policy"),
    "propensities": ChapterKind("Logged probabilities", policy.propensities, "policy"),
    "conduct": ChapterKind("Enrolment and completeness", summary.enrolment),
    "health": ChapterKind("Health checks", summary.health),
    "methods": ChapterKind("Methods", methods.methods),
    "reproducibility": ChapterKind("Reproducibility", history.reproducibility),
}
ALWAYS = "reproducibility"


def chapter_kinds() -> dict[str, ChapterKind]:
    """Every section, in order. The registered analyses stand before the methods."""
    *results, methods, source = SECTIONS.items()
    added = {
        key: ChapterKind(each.title, partial(_registered, key)) for key, each in ANALYSES.items()
    }
    return dict([*results, *added.items(), methods, source])


def _registered(name: str, request: Request) -> Iterable[Block]:
    procedure = ANALYSES[name].procedure
    shared = {"level": request.level, "now": request.now}
    settings = {key: value for key, value in shared.items() if key in procedure.model_fields}
    return view(request.study.run(procedure.of(**settings)), request.names)


def chosen(sections: Sequence[str] | None) -> tuple[str, ...]:
    """In the report's own order. None is all of them."""
    known = chapter_kinds()
    asked = known if sections is None else [sections] if isinstance(sections, str) else sections
    for key in asked:
        if key not in known:
            raise SpecError(f'A report has no section "{key}". {suggest(key, known)}')
    return tuple(key for key in known if key in asked or key == ALWAYS)


def chapter(request: Request, key: str) -> Chapter:
    known = chapter_kinds()
    kind = known[key]
    blocks = attempt("This section", partial(_written, kind, request))
    first = next(each for each in request.sections if known[each].results == kind.results)
    if kind.results and key == first:
        blocks[:0] = summary.urgent(request, kind.results)
    if key == request.sections[0]:
        blocks[:0] = history.method_changed(request)
    scrub = request.names.scrub
    safe = (Text(scrub(b.text)) if isinstance(b, Refusal) else b for b in printed(blocks))
    return Chapter(key, kind.title, safe)


def _written(kind: ChapterKind, request: Request) -> Iterable[Block]:
    if kind.results == "effects":
        request.names.require_anonymous(request.study.analysis(request.analysis).moderators)
    return kind.write(request)


def interval_report(request: Request) -> Report:
    study = request.study
    marks = {
        SIMULATED: study.simulated,
        "Exploratory analysis": request.exploratory,
        IDENTIFIED: request.names.ids,
    }
    return Report(
        title=study.title,
        kind="Interval report",
        byline=Provenance.of(study, request.now).byline,
        marks=tuple(mark for mark, applies in marks.items() if applies),
        sections=tuple(chapter(request, key) for key in request.sections),
        record=history.record(request),
    )
