"""What a study can be asked about the trial's health, and about its participants."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import TypeAlias

from jitai_dash.core.findings import Finding
from jitai_dash.core.moments import read_moment
from jitai_dash.monitoring.checks import Results, check_health, urgent_findings
from jitai_dash.monitoring.conduct import (
    Completeness,
    Enrolment,
    completeness,
    enrolment,
    is_long_over,
)
from jitai_dash.monitoring.dose import (
    Audit,
    AuditBy,
    Dose,
    DoseAnalysis,
    MissingByAction,
    audit,
    missing_by_action,
)
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.roster import Measure, ParticipantDays, Roster, participant_days, roster
from jitai_dash.monitoring.timeline import Timeline, timeline
from jitai_dash.monitoring.trial import Trial
from jitai_dash.study.base import StudyBase

Now: TypeAlias = datetime | str | None
"""By default the wall clock for a running study, and otherwise the newest time in the log."""

_TICK_SECONDS = 300


class HealthAnalyses(StudyBase):
    @property
    def ended(self) -> bool:
        """Whether the trial is marked as finished, or its log stopped over 90 days ago."""
        return self.snapshot.finished or (not self.snapshot.running and is_long_over(self.log))

    def check(self, now: Now = None, *, blinded: bool = False) -> Health:
        """Runs every health check.

        Args:
            now: The moment to judge at, such as "2026-03-04 09:00". By default the wall clock for
                a running study, and otherwise the time of its newest row.
            blinded: Run only the checks that cannot tell the effect, as a blinded study does.

        Example:
            >>> [finding.message for finding in study.check().urgent]
        """
        trial, notes = self._trial(now), self.snapshot.notes
        blinded |= self.snapshot.blinded
        return self._cached(
            ("check", trial, blinded),
            lambda: check_health(trial, notes, blinded=blinded),
            blind_safe=blinded,
        )

    def urgent_findings(self, affects: Results = "effects", now: Now = None) -> tuple[Finding, ...]:
        """Finds the unresolved urgent findings that bear on some results.

        Args:
            affects: "effects" or "policy".
            now: As for `check`.

        Example:
            >>> assert not study.urgent_findings("effects")
        """
        trial, notes = self._trial(now), self.snapshot.notes
        return self._cached(
            ("urgent", trial, affects), lambda: urgent_findings(trial, notes, affects)
        )

    def enrolment(self, now: Now = None, *, participant: str | None = None) -> Enrolment:
        """Counts who has joined and who is active, by date. It is safe under blinding.

        Args:
            now: As for `check`.
            participant: One participant's id. By default, everyone.

        Example:
            >>> study.enrolment().active
        """
        return enrolment(self._trial(now).of(participant))

    def completeness(self, now: Now = None) -> Completeness:
        """Counts available decisions and their outcomes, by day. It is safe under blinding.

        Args:
            now: As for `check`. It decides which outcomes are due.

        Example:
            >>> study.completeness().missing
        """
        trial = self._trial(now)
        return self._cached(("completeness", trial), lambda: completeness(trial), blind_safe=True)

    def missing_by_action(self, now: Now = None) -> MissingByAction:
        """Counts the outcomes that are due, and missing, after each action.

        Args:
            now: As for `check`.

        Example:
            >>> study.missing_by_action().to_frame()
        """
        self.require_unblinded()
        return missing_by_action(self._trial(now))

    def dose(self, participant: str | None = None) -> Dose:
        """Counts the treatments given, and expected from the probabilities, by day.

        Args:
            participant: One participant's id. By default, the average over everyone.

        Example:
            >>> study.dose().mean
        """
        return self.run(DoseAnalysis.of(participant=participant))

    def audit(self, participant: str | None = None, *, by: AuditBy = "probability") -> Audit:
        """Compares how often each action was chosen with its logged probability.

        Args:
            participant: One participant's id. By default, everyone.
            by: Group the decisions by "probability" or by "time".

        Example:
            >>> study.audit(by="time").to_frame()
        """
        return self._cached(
            ("audit", participant, by), lambda: audit(Trial(self.log).of(participant), by)
        )

    def roster(self, now: Now = None) -> Roster:
        """Lists the participants, with their dose, availability, missing outcomes and findings.

        Args:
            now: As for `check`.

        Example:
            >>> study.roster().to_frame().nlargest(5, "dose_7")
        """
        trial = self._trial(now)
        return self._cached(("roster", trial), lambda: roster(trial, self.check(now)))

    def participant_days(self, measure: Measure, participants: Sequence[str]) -> ParticipantDays:
        """Averages one measure over each day of some participants, as the heat map shows it.

        Args:
            measure: "treated", "probability", "available", "missing", "outcome" or "decisions".
            participants: Their ids.

        Example:
            >>> study.participant_days("available", study.log.participants).to_frame()
        """
        self.require_unblinded()
        return participant_days(self._trial(None), measure, participants)

    def timeline(
        self,
        participant: str,
        *,
        context: str | None = None,
        start: int | None = None,
        replay: bool = False,
    ) -> Timeline:
        """Lists up to 400 of one participant's decisions.

        Args:
            participant: Their id.
            context: A column to show beside each decision.
            start: The number of the first decision. By default, their latest are shown.
            replay: Add the probability that the deployed learner should have logged.

        Example:
            >>> study.timeline("P001", context="stress").to_frame()
        """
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
