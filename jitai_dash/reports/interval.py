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
from jitai_dash.reports.sections.provenance import Source
from jitai_dash.views import view
from jitai_dash.views.blocks import Block, Refusal, Text, attempt, printed


@dataclass(frozen=True)
class Topic:
    """A section that the interval report can have."""

    title: str
    write: Callable[[Request], Iterable[Block]]
    results: Results | None = None
    """Which urgent findings must stand beside it."""


SECTIONS = {
    "summary": Topic("Summary", summary.summary),
    "changes": Topic("Since the last report", history.changes),
    "flow": Topic("Rows analysed", effects.flow),
    "effects": Topic("Effects", effects.effects, "effects"),
    "moderation": Topic("Moderation", effects.moderation, "effects"),
    "anytime": Topic("The effect as data came in", effects.anytime, "effects"),
    "sensitivity": Topic("Sensitivity", effects.sensitivity, "effects"),
    "policy": Topic("Policy and critic", policy.policy, "policy"),
    "propensities": Topic("Logged probabilities", policy.propensities, "policy"),
    "conduct": Topic("Enrolment and completeness", summary.enrolment),
    "health": Topic("Health checks", summary.health),
    "methods": Topic("Methods", methods.methods),
    "reproducibility": Topic("Reproducibility", history.reproducibility),
}
ALWAYS = "reproducibility"


def topics() -> dict[str, Topic]:
    """Every section, in order. The registered analyses stand before the methods."""
    *results, methods, source = SECTIONS.items()
    added = {key: Topic(each.title, partial(_registered, key)) for key, each in ANALYSES.items()}
    return dict([*results, *added.items(), methods, source])


def _registered(name: str, request: Request) -> Iterable[Block]:
    procedure = ANALYSES[name].procedure
    shared = {"level": request.level, "now": request.now}
    settings = {key: value for key, value in shared.items() if key in procedure.model_fields}
    return view(request.study.run(procedure.of(**settings)), request.names)


def chosen(sections: Sequence[str] | None) -> tuple[str, ...]:
    """In the report's own order. None is all of them."""
    known = topics()
    asked = known if sections is None else [sections] if isinstance(sections, str) else sections
    for key in asked:
        if key not in known:
            raise SpecError(f'A report has no section "{key}". {suggest(key, known)}')
    return tuple(key for key in known if key in asked or key == ALWAYS)


def chapter(request: Request, key: str) -> Chapter:
    known = topics()
    topic = known[key]
    blocks = attempt("This section", partial(_written, topic, request))
    first = next(each for each in request.sections if known[each].results == topic.results)
    if topic.results and key == first:
        blocks[:0] = summary.urgent(request, topic.results)
    if key == request.sections[0]:
        blocks[:0] = history.method_changed(request)
    scrub = request.names.scrub
    safe = (Text(scrub(b.text)) if isinstance(b, Refusal) else b for b in printed(blocks))
    return Chapter(key, topic.title, safe)


def _written(topic: Topic, request: Request) -> Iterable[Block]:
    if topic.results == "effects":
        request.names.require_anonymous(request.study.analysis(request.analysis).moderators)
    return topic.write(request)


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
        byline=Source.of(study, request.now).byline,
        marks=tuple(mark for mark, applies in marks.items() if applies),
        sections=tuple(chapter(request, key) for key in request.sections),
        record=history.record(request),
    )
