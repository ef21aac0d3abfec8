"""The interval report: which sections it can have, and putting them together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.core.registry import ANALYSES
from jitai_dash.core.results import Row
from jitai_dash.monitoring.checks import Results
from jitai_dash.reports.model import IDENTIFIED, SIMULATED, UNBLINDED, Chapter, Report
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import (
    amendments,
    effects,
    history,
    methods,
    plan,
    policy,
    randomisation,
    summary,
)
from jitai_dash.reports.sections.board import PACK, registered
from jitai_dash.reports.sections.provenance import Provenance
from jitai_dash.study import Study
from jitai_dash.views import view
from jitai_dash.views.blocks import Block, Printed, Refusal, Table, Text, attempt, printed


@dataclass(frozen=True)
class ChapterKind:
    """A section that the interval report can have."""

    title: str
    write: Callable[[Request], Iterable[Block]]
    results: Results | None = None
    """Which urgent findings must stand beside it."""
    usual: Callable[[Study], object] = lambda study: True
    """Whether a study's report has it without being asked."""


def _has_learner(study: Study) -> bool:
    return study.spec.learner.featured


def _is_in_pack(name: str, study: Study) -> object:
    return PACK[name](study.log)


def _registered(name: str, request: Request) -> Iterable[Block]:
    result = registered(request.study, name, level=request.level, now=request.now)
    return view(result, request.names)


def _reproducibility(request: Request) -> Iterable[Block]:
    usual = request.sections == chosen(None, request.study)
    named = [key for key in request.sections if key not in ALWAYS] or ALWAYS[:1]
    return history.reproducibility(request, () if usual else named)


SECTIONS = {
    "summary": ChapterKind("Summary", summary.summary),
    "changes": ChapterKind("Since the last report", history.changes),
    **{
        key: ChapterKind(
            ANALYSES[key].title, partial(_registered, key), usual=partial(_is_in_pack, key)
        )
        for key in PACK
    },
    "flow": ChapterKind("Rows analysed", effects.flow),
    "actions": ChapterKind("Treatments and outcomes", randomisation.actions),
    "balance": ChapterKind(
        "Covariate balance", randomisation.balance, usual=lambda study: study.context
    ),
    "effects": ChapterKind("Effects", effects.effects, "effects"),
    "plan": ChapterKind(
        "The planned analyses", plan.planned, "effects", lambda study: study.spec.analyses
    ),
    "moderation": ChapterKind(
        "Unplanned subgroups", effects.moderation, "effects", lambda _: False
    ),
    "anytime": ChapterKind("The effect as data came in", effects.anytime, "effects"),
    "sensitivity": ChapterKind("Sensitivity", effects.sensitivity, "effects"),
    "policy": ChapterKind("The learner and its policy", policy.policy, "policy", _has_learner),
    "propensities": ChapterKind(
        "Logged probabilities",
        policy.propensities,
        "policy",
        lambda study: study.log.logged_probability is not None or study.snapshot.parameters,
    ),
    "conduct": ChapterKind("Enrolment and completeness", summary.enrolment),
    "health": ChapterKind("Health checks", summary.health),
    "methods": ChapterKind("Methods", methods.methods),
    "amendments": ChapterKind("Amendments", amendments.amendments),
    "reproducibility": ChapterKind("Reproducibility", _reproducibility),
}
ALWAYS = ("amendments", "reproducibility")


def chapter_kinds() -> dict[str, ChapterKind]:
    """Every section, in order. The registered analyses stand before the methods."""
    *results, methods, amended, source = SECTIONS.items()
    added = {
        key: ChapterKind(each.title, partial(_registered, key))
        for key, each in ANALYSES.items()
        if key not in SECTIONS
    }
    return dict([*results, *added.items(), methods, amended, source])


def chosen(sections: Sequence[str] | None, study: Study) -> tuple[str, ...]:
    """In the report's own order. None is those that are usual for the study."""
    known = chapter_kinds()
    if sections is None:
        sections = [key for key, kind in known.items() if kind.usual(study)]
    asked = [sections] if isinstance(sections, str) else sections
    for key in asked:
        if key not in known:
            raise SpecError(f'A report has no section "{key}". {suggest(key, known)}')
    return tuple(key for key in known if key in asked or key in ALWAYS)


def chapter(request: Request, key: str) -> Chapter:
    known = chapter_kinds()
    kind = known[key]
    blocks = attempt("This section", partial(_written, kind, request))
    first = next(each for each in request.sections if known[each].results == kind.results)
    if kind.results and key == first:
        blocks[:0] = summary.urgent(request, kind.results)
    if key == request.sections[0]:
        blocks[:0] = history.method_changed(request)
    return Chapter(key, kind.title, (_anonymous(request, block) for block in printed(blocks)))


def _anonymous(request: Request, block: Printed) -> Printed:
    """A refusal can name a participant, and so can a formula."""
    clean = request.without_ids

    def cleaned(rows: Sequence[Row]) -> list[Row]:
        return [{k: clean(v) if isinstance(v, str) else v for k, v in r.items()} for r in rows]

    if isinstance(block, Text):
        text = clean(block.text)
        return Text(request.names.scrub(text) if isinstance(block, Refusal) else text, block.style)
    if isinstance(block, Table):
        block = replace(block, rows=cleaned(block.rows), exact=block.exact and cleaned(block.exact))
    return replace(block, caption=clean(block.caption))


def _written(kind: ChapterKind, request: Request) -> Iterable[Block]:
    if kind.results == "effects" and kind.write is not plan.planned:
        request.names.require_anonymous(request.study.analysis(request.analysis).moderators)
    return kind.write(request)


def interval_report(request: Request) -> Report:
    study = request.study
    marks = {
        SIMULATED: study.simulated,
        UNBLINDED: study.snapshot.running and not study.ended,
        "Exploratory analysis": request.exploratory,
        IDENTIFIED: request.names.ids,
    }
    return Report(
        title=study.title,
        kind="Interval report",
        byline=Provenance.of(study, request.now, request.original).byline,
        marks=tuple(mark for mark, applies in marks.items() if applies),
        sections=tuple(chapter(request, key) for key in request.sections),
        record=history.record(request),
    )
