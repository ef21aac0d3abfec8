"""A finding: one fault that a health check saw."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from jitai_dash.core.finding_text import COMPONENT_ADVICE, HEADINGS, describe
from jitai_dash.core.results import INTERNAL
from jitai_dash.core.snapshot import Note

Severity: TypeAlias = Literal["urgent", "watch", "info"]
Status: TypeAlias = Literal["open", "reopened", "acknowledged", "resolved"]

SEVERITIES: tuple[Severity, ...] = ("urgent", "watch", "info")
_IDS_IN_A_MESSAGE = 50


@dataclass(frozen=True)
class Finding:
    """One fault, of one participant or (`participant` is None) of the whole study."""

    code: str
    severity: Severity
    participant: str | None
    message: str = field(init=False)
    """The sentence, and the participants that it speaks of."""
    title: str = field(init=False)
    sentence: str = field(init=False, metadata=INTERNAL)
    """What was seen, with the numbers. It never holds a participant's id."""
    advice: str = field(init=False)
    kind: str
    """Which of the check's findings this is, such as "outage"; for most checks, the code."""
    facts: Mapping[str, Any]
    """The numbers and names that the sentence gives."""
    first_decision: int | None = None
    last_decision: int | None = None
    since: datetime | None = None
    """When the first of the rows that it covers was decided."""
    until: datetime | None = field(default=None, metadata=INTERNAL)
    who: tuple[str, ...] = ()
    """The participants that a finding of the whole study lists."""
    part: str = ""
    """Tells apart two findings of one check and participant: the context column, for one."""
    component: str | None = None
    """The action column of the randomised component that it is about, if not the study's own."""
    labels: Mapping[str, str] = field(default_factory=dict, metadata=INTERNAL)
    """What the sentence calls its column and its component."""
    status: Status = "open"
    notes: tuple[Note, ...] = ()
    evidence: Mapping[str, Any] = field(default_factory=dict, metadata=INTERNAL)
    """What a note about this finding keeps, to tell later whether there is more."""

    def __post_init__(self) -> None:
        listed = ", ".join(self.who[:_IDS_IN_A_MESSAGE])
        if len(self.who) > _IDS_IN_A_MESSAGE:
            listed += f" and {len(self.who) - _IDS_IN_A_MESSAGE:,} more"
        sentence = describe(self.kind, {**self.facts, **self.labels})
        heading = HEADINGS.get(self.kind, HEADINGS[self.code])
        if self.component:
            sentence = f'In the component "{self.labels["component"]}": {sentence}'
        vars(self).update(
            title=heading.title,
            advice=COMPONENT_ADVICE if self.component else heading.advice,
            sentence=sentence,
            message=f"{sentence} Who: {listed}." if listed else sentence,
        )

    @property
    def key(self) -> tuple[str, str | None, str]:
        """The same for as long as the fault is."""
        return self.code, self.participant, self.part

    @property
    def is_open(self) -> bool:
        """Nobody has yet seen all of the evidence."""
        return self.status in ("open", "reopened")

    @property
    def stands(self) -> bool:
        """It needs attention: it is open and more than information, or urgent and unresolved."""
        if self.severity == "urgent":
            return self.status != "resolved"
        return self.is_open and self.severity == "watch"


def by_code(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.code, []).append(finding)
    return groups
