"""The sections about the report as a whole: its summary, what has changed, and its source."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.text import counted
from jitai_dash.inference import readable
from jitai_dash.inference.wording import action_name
from jitai_dash.monitoring.checks import Results, bearing_on
from jitai_dash.reports.blocks import Block, Text, attempt
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import conduct


def summary(request: Request) -> Iterator[Block]:
    study = request.study
    if study.simulated:
        yield Text("This study is simulated. Its participants are not real people.", "warning")
    yield from urgent(request)
    yield from attempt("An effect", lambda: _effect(request))
    yield Text(
        f"{conduct.state(study.enrolment(request.now), study.completeness(request.now))} "
        f"{study.check(request.now).summary}"
    )


def _effect(request: Request) -> Iterator[Block]:
    result, design = request.effects, request.study.spec.design
    if not result.primary:
        yield Text(
            "This analysis is exploratory: it is not the one in the study file. With enough tries, "
            "some analysis will look significant by chance.",
            "warning",
        )
    yield from (Text(sentence, "lead") for sentence in readable.summary(result, design))
    own = result.outcome == request.study.spec.columns.outcome_name
    better = f" A {design.better} outcome is better." * own
    yield Text(f"{readable.rows_sentence(result)}{better}")
    with suppress(JitaiError):
        band = request.study.anytime_band(request.analysis)
        readings = "; ".join(
            f"{each} for {action_name(design, each.action)}, which "
            f"{'excludes' if each.excludes_zero else 'includes'} zero"
            for each in band.estimates
        )
        yield Text(
            "That result is valid for one planned look at the data. A trial that is looked at "
            f"often needs the wider anytime interval. As a difference, it is {readings}."
        )


def urgent(request: Request, affects: Results | None = None) -> Iterator[Text]:
    """The urgent findings that nobody has resolved, or those of them that bear on some results."""
    health = request.study.check(request.now)
    found = Counter(
        f.title for f in (bearing_on(health, affects) if affects else health.unresolved)
    )
    if found:
        named = "; ".join(f"{title} ({counted(n, 'finding')})" for title, n in found.items())
        yield Text(f"Urgent and unresolved, so read these results with care: {named}.", "warning")


def enrolment(request: Request) -> Iterator[Block]:
    study = request.study
    return conduct.conduct(study.enrolment(request.now), study.completeness(request.now))


def health(request: Request) -> Iterator[Block]:
    result = request.study.check(request.now)
    yield from conduct.overview(result)
    yield from conduct.details(result.findings, request.names, request.names.scrub)
    yield from conduct.coverage(result)
