"""Moving to `views.conduct` and `views.findings`."""

from collections.abc import Callable, Iterator, Sequence

from jitai_dash.core.findings import Finding
from jitai_dash.monitoring.conduct import Completeness, Enrolment
from jitai_dash.monitoring.findings import Health
from jitai_dash.views import conduct as views
from jitai_dash.views import findings
from jitai_dash.views.blocks import Block
from jitai_dash.views.conduct import state

__all__ = ["conduct", "coverage", "details", "overview", "state"]


def conduct(enrolment: Enrolment, completeness: Completeness) -> Iterator[Block]:
    yield from views.enrolment(enrolment)
    yield from views.completeness(completeness)


def overview(health: Health) -> list[Block]:
    return list(findings.health(health, None))[:2]


def details(
    found: Sequence[Finding], alias: Callable[[str], str], scrub: Callable[[str], str]
) -> list[Block]:
    return list(findings.health(Health(tuple(found), (), (), None), alias, scrub))[2:]


def coverage(health: Health) -> list[Block]:
    return list(findings.health(Health((), health.not_checked, health.passed, None)))[3:]
