"""What the health checks tell an investigator."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from jitai_dash.core.finding_text import health_summary
from jitai_dash.core.findings import Finding, Severity
from jitai_dash.core.results import Result, Row

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class NotChecked:
    """A check that lacks what it needs. This is not a pass."""

    code: str
    reason: str
    title: str


@dataclass(frozen=True)
class Health(Result):
    findings: tuple[Finding, ...]
    """The open ones first, and of those the gravest."""
    not_checked: tuple[NotChecked, ...]
    passed: tuple[str, ...]
    """The codes of the checks that ran and found nothing."""
    now: datetime | None

    def open(self, severity: Severity) -> tuple[Finding, ...]:
        return tuple(f for f in self.findings if f.is_open and f.severity == severity)

    @property
    def urgent(self) -> tuple[Finding, ...]:
        return self.open("urgent")

    @property
    def unresolved(self) -> tuple[Finding, ...]:
        """The urgent findings that still stand: acknowledging one does not undo it."""
        return tuple(f for f in self.findings if f.severity == "urgent" and f.status != "resolved")

    @property
    def summary(self) -> str:
        """The state of the trial's health in a sentence."""
        urgent, checked = len(self.urgent), bool(self.passed or self.findings)
        noted = len(self.unresolved) - urgent
        return health_summary(urgent, noted, len(self.open("watch")), checked=checked)

    def lacking_in(self, other: "Health") -> list[Finding]:
        """The findings that another check, such as an earlier revision's, does not have."""
        theirs = {finding.key for finding in other.findings}
        return [finding for finding in self.findings if finding.key not in theirs]

    def rows(self) -> list[Row]:
        return [{name: getattr(f, name) for name in _COLUMNS} for f in self.findings]

    def to_frame(self) -> "pd.DataFrame":
        # A healthy trial's table is empty, and scripts still select its columns.
        return super().to_frame().reindex(columns=_COLUMNS)


_COLUMNS = [
    "code",
    "severity",
    "participant",
    "status",
    "first_decision",
    "last_decision",
    "since",
    "message",
    "advice",
]
