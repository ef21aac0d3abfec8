"""The sections about the trial as a whole: the summary, its conduct and its health."""

from collections.abc import Iterator
from dataclasses import replace

from jitai_dash.monitoring.checks import Results
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import amendments
from jitai_dash.reports.sections.board import Pack
from jitai_dash.views import conduct, findings, plan
from jitai_dash.views.blocks import Block, Text, attempt
from jitai_dash.views.effects import headline


def summary(request: Request) -> Iterator[Block]:
    study = request.study
    if study.simulated:
        yield Text("This study is simulated. Its participants are not real people.", "warning")
    yield from urgent(request)
    yield from amendments.late(amendments.opened(study.snapshot.amendments))
    yield from attempt("An effect", lambda: _effect(request))
    if study.spec.analyses:
        yield Text(next(plan.summary(request.plan)).text)
    yield from Pack(study, request.now).summary()
    yield Text(
        f"{conduct.state(study.enrolment(request.now), study.completeness(request.now))} "
        f"{study.check(request.now).summary}"
    )


def _effect(request: Request) -> Iterator[Block]:
    result = request.effects
    if result.name is None:
        yield Text(
            "This analysis is exploratory: it is not in the study file. With enough tries, some "
            "analysis will look significant by chance.",
            "warning",
        )
    elif request.departs:
        title = plan.title(request.study.spec, result.name)
        yield Text(f"This report is about the plan's {result.role} analysis “{title}”.")
    yield from headline(result)
    if result.outcome == request.study.spec.columns.outcome_name:
        yield Text(f"A {result.design.better} outcome is better.", "note")


def urgent(request: Request, affects: Results | None = None) -> Iterator[Text]:
    """The urgent findings that nobody has resolved, or those of them that bear on some results."""
    study, now = request.study, request.now
    found = study.urgent_findings(affects, now) if affects else study.check(now).unresolved
    return findings.urgent(found, request.names)


def enrolment(request: Request) -> Iterator[Block]:
    said, *chart = conduct.enrolment(request.study.enrolment(request.now))
    yield from [said] if "accrual" in request.sections else [said, *chart]
    yield from conduct.completeness(request.study.completeness(request.now))


def health(request: Request) -> Iterator[Block]:
    found = request.study.check(request.now)
    withheld = not request.notes and any(n.text for each in found.findings for n in each.notes)
    if withheld:
        silent = (
            replace(each, notes=tuple(replace(note, text="") for note in each.notes))
            for each in found.findings
        )
        found = replace(found, findings=tuple(silent))
    yield from findings.health(found, request.names, request.names.scrub)
    if withheld:
        yield Text("The text of investigators' notes is left out: it can name people.", "note")
