"""The blinded report: what a monitoring board's open session may see.

`BlindedView` is the allow-list. The report is written from it alone and never sees the study, so
nothing reaches a blinded reader without being added to the view by name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from jitai_dash.api.store import Document
from jitai_dash.core.registry import ANALYSES
from jitai_dash.core.results import Row
from jitai_dash.monitoring.checks import CHECKS
from jitai_dash.monitoring.conduct import Completeness, Enrolment
from jitai_dash.monitoring.findings import Health
from jitai_dash.reports.model import IDENTIFIED, SIMULATED, Chapter, Report
from jitai_dash.reports.request import clock
from jitai_dash.reports.sections import amendments
from jitai_dash.reports.sections.board import PACK, Pack
from jitai_dash.reports.sections.provenance import Provenance, changes, last_issued
from jitai_dash.study import Now, Study
from jitai_dash.views import conduct, findings, view
from jitai_dash.views.blocks import Block, Text, attempt

BLINDED = "blinded"
"""Stands for the analysis in an issued report's record."""
_SOMEONE = ""
_WITHHELD = Text(
    "Availability is worked out from earlier actions or outcomes, so it could tell the effect. It "
    "is left out, and so are the count of outcomes due and the checks of either."
)


@dataclass(frozen=True)
class BlindedView:
    title: str
    simulated: bool
    pack: dict[str, list[Block]]
    """The board's pack by section, each made for a blinded reader; and its summary."""
    record: Row
    enrolment: Enrolment
    completeness: Completeness | None
    health: Health
    """Of the checks that cannot depend on the effect, and without the text of notes."""
    ids: bool
    """Whether findings say whom they are about."""
    amendments: tuple[amendments.OpenAmendment, ...]
    source: Provenance
    last: Document | None
    """The blinded report issued before this one."""

    def report(self, *, ids: bool = False) -> Report:
        named = ids and self.ids
        flags = ["--blinded", *["--ids"] * named]
        sections = (
            ("summary", "Summary", self._summary()),
            ("changes", "Since the last report", changes(self.record, self.last)),
            *((key, ANALYSES[key].title, self.pack[key]) for key in PACK if key in self.pack),
            ("conduct", "Enrolment and completeness", self._conduct()),
            ("health", "Health checks", findings.health(self.health, str if named else None)),
            ("amendments", "Amendments", amendments.blinded(self.amendments)),
            ("reproducibility", "Reproducibility", [self.source.table("%Y-%m-%d", flags)]),
        )
        return Report(
            title=self.title,
            kind="Blinded report",
            byline=self.source.byline,
            marks=(*[SIMULATED] * self.simulated, *[IDENTIFIED] * named),
            sections=tuple(Chapter(key, title, blocks) for key, title, blocks in sections),
            record=self.record,
        )

    def _conduct(self) -> Iterator[Block]:
        yield Text(conduct.progress(self.enrolment))
        yield from conduct.completeness(self.completeness) if self.completeness else [_WITHHELD]

    def _summary(self) -> Iterator[Block]:
        enrolled, complete = self.enrolment, self.completeness
        said = conduct.state(enrolled, complete) if complete else conduct.progress(enrolled)
        yield Text(said, "lead")
        yield from self.pack["summary"]
        yield from amendments.late(self.amendments)
        checks = f"In the checks that a blinded reader may see: {self.health.summary.lower()}"
        yield Text(checks, "warning" if self.health.unresolved else "plain")
        yield Text(
            "This report is blinded. It leaves out the outcomes' values, what participants were "
            "sent and how that was chosen, the health checks that look at any of these, the number "
            "analysed, and investigators' notes. Someone who is not blinded must review those "
            "checks.",
            "note",
        )


def blinded_view(
    study: Study,
    ids: bool = False,
    now: Now = None,
    issued: Sequence[Document] = (),
    original: Document | None = None,
) -> BlindedView:
    moment = clock(study, now)
    health = study.check(moment, blinded=True)
    # The summary says once what is withheld. Listed by name, those checks would read as gaps.
    unable = tuple(each for each in health.not_checked if CHECKS[each.code].blind_safe)
    health = replace(health, not_checked=unable)
    pack, source = Pack(study, moment, blinded=True), Provenance.of(study, moment, original)
    blocks = {
        key: attempt("This section", partial(lambda key: view(pack[key]), key))
        for key, applies in PACK.items()
        if applies(study.log)
    }
    return BlindedView(
        title=study.title,
        simulated=study.simulated,
        pack=blocks | {"summary": [*pack.summary()]},
        record=source.record(pack) | {"analysis": BLINDED},
        enrolment=study.enrolment(moment),
        completeness=pack.completeness,
        health=health if ids else _anonymous(health),
        ids=ids,
        amendments=amendments.opened(study.snapshot.amendments),
        source=source,
        last=last_issued(issued, study.revision, BLINDED),
    )


def _anonymous(health: Health) -> Health:
    unnamed = (
        replace(each, participant=each.participant and _SOMEONE, who=(), notes=())
        for each in health.findings
    )
    return replace(health, findings=tuple(unnamed))
