"""What a study can be asked about the trial's health, and about its participants."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import TypeAlias

from jitai_dash.core.findings import Finding
from jitai_dash.core.moments import read_moment
from jitai_dash.monitoring.checks import Results, check_health, urgent_findings
from jitai_dash.monitoring.conduct import Completeness, Enrolment, completeness, enrolment
from jitai_dash.monitoring.dose import (
    Audit,
    AuditBy,
    Dose,
    MissingByAction,
    audit,
    dose,
    missing_by_action,
)
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.roster import Grid, Measure, Roster, grid, roster
from jitai_dash.monitoring.timeline import Timeline, timeline
from jitai_dash.monitoring.trial import Trial
from jitai_dash.study.base import StudyBase

Now: TypeAlias = datetime | str | None
"""By default the wall clock for a running study, and otherwise the newest time in the log."""

_TICK_SECONDS = 300


class HealthAnalyses(StudyBase):
    def check(self, now: Now = None, *, blinded: bool = False) -> Health:
        """Every health check. When blinded, by request or as a study, only the blind-safe ones."""
        trial, notes = self._trial(now), self.snapshot.notes
        blinded |= self.snapshot.blinded
        return self._cached(
            ("check", trial, blinded),
            lambda: check_health(trial, notes, blinded=blinded),
            blind_safe=blinded,
        )

    def urgent_findings(self, affects: Results = "effects", now: Now = None) -> tuple[Finding, ...]:
        """The unresolved urgent findings that bear on the effects, or on the policy."""
        trial, notes = self._trial(now), self.snapshot.notes
        return self._cached(
            ("urgent", trial, affects), lambda: urgent_findings(trial, notes, affects)
        )

    def enrolment(self, now: Now = None, *, participant: str | None = None) -> Enrolment:
        """Who has joined, who is active, and how fresh the data are."""
        return enrolment(self._trial(now).of(participant))

    def completeness(self, now: Now = None) -> Completeness:
        """Availability, and the outcomes that have arrived."""
        trial = self._trial(now)
        return self._cached(("completeness", trial), lambda: completeness(trial), blind_safe=True)

    def missing_by_action(self, now: Now = None) -> MissingByAction:
        self.require_unblinded()
        return missing_by_action(self._trial(now))

    def dose(self, participant: str | None = None) -> Dose:
        return self._cached(("dose", participant), lambda: dose(Trial(self.log).of(participant)))

    def audit(self, participant: str | None = None, *, by: AuditBy = "probability") -> Audit:
        """How often each action was chosen, against its logged probability."""
        return self._cached(
            ("audit", participant, by), lambda: audit(Trial(self.log).of(participant), by)
        )

    def roster(self, now: Now = None) -> Roster:
        """A row for each participant."""
        trial = self._trial(now)
        return self._cached(("roster", trial), lambda: roster(trial, self.check(now)))

    def participant_days(self, measure: Measure, participants: Sequence[str]) -> Grid:
        self.require_unblinded()
        return grid(self._trial(None), measure, participants)

    def timeline(
        self,
        participant: str,
        *,
        context: str | None = None,
        start: int | None = None,
        replay: bool = False,
    ) -> Timeline:
        """One participant's decisions from number `start`, or else their latest."""
        self.require_unblinded()
        return timeline(self._trial(None), participant, context, start, replay=replay)

    def _trial(self, now: Now) -> Trial:
        snapshot, clock = self.snapshot, None
        running = snapshot.running if now is None else not snapshot.finished
        if now is not None:
            clock = read_moment(now, self.spec.design.time_zone).timestamp()
        elif running:
            # The clock moves in ticks, so that open pages can share results between them.
            clock = time.time() // _TICK_SECONDS * _TICK_SECONDS
            if self.simulated:  # played live, it runs ahead of the clock
                clock = max(clock, Trial(self.log).newest or clock)
        withdrawals = any(change.kind == "withdrawal" for change in snapshot.changes)
        trial = Trial(self.log, clock, running, withdrawals)
        return self._cached(("trial", clock, running), lambda: trial, blind_safe=True)
