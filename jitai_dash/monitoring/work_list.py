"""Who needs a call today, why, and since when."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

from jitai_dash.core.finding_text import HEADINGS, describe
from jitai_dash.core.findings import Finding
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.snapshot import Note, ParticipantStatus, Snapshot
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.participation import Participation, Person, participation
from jitai_dash.monitoring.trial import Trial

BLIND = "written_blind"
"""Marks the evidence of a note that was written under blinding, and so may be read under it."""
_SILENCES = ("silent_participant", "stopped_together")
_TROUBLES = (
    "missing_outcomes",
    "low_availability",
    "flat_outcome",
    "stuck_context",
    "missing_context",
    "delivery_mismatch",
    "unusual_dose",
    "future_time",
    "time_order",
    "randomised_while_away",
)
"""One person's findings that they, their phone or their tracker may be behind."""
_LATELY = timedelta(days=7)
_LONG_PAUSE = timedelta(days=14)


@dataclass(frozen=True)
class Cause:
    """One reason for a call."""

    code: str
    """A check's; or "not_started" or "long_pause"."""
    title: str
    sentence: str
    since: date | None
    urgent: bool = False
    evidence: Mapping[str, Any] = field(default_factory=dict, metadata=INTERNAL)
    reopened: bool = field(default=False, metadata=INTERNAL)


@dataclass(frozen=True)
class Call:
    participant: str
    status: ParticipantStatus
    since: date | None
    causes: tuple[Cause, ...]
    last_note: Note | None
    noted_today: bool

    @property
    def urgent(self) -> bool:
        return any(cause.urgent for cause in self.causes)


@dataclass(frozen=True)
class WorkList(Result):
    """Those not yet noted today first; then the urgent, and then who has waited longest."""

    today: date
    """The date of the clock or, in a study that is not running, of its newest row."""
    running: bool
    blinded: bool
    calls: tuple[Call, ...] = field(repr=False)
    everyone: Participation = field(repr=False, metadata=INTERNAL)

    @property
    def waiting(self) -> int:
        return sum(not call.noted_today for call in self.calls)

    def rows(self) -> list[Row]:
        return [
            {
                "participant": call.participant,
                "status": call.status,
                "why": "; ".join(dict.fromkeys(cause.title for cause in call.causes)),
                "since": call.since,
                "urgent": call.urgent,
                "details": " ".join(cause.sentence for cause in call.causes),
                "last_note": call.last_note and call.last_note.text,
                "noted": call.last_note and call.last_note.written.date(),
                "noted_by": call.last_note and call.last_note.by,
            }
            for call in self.calls
        ]


def work_list(snapshot: Snapshot, trial: Trial, health: Health) -> WorkList:
    """An acknowledged cause stays on the list, and a resolved one is off it until there is news.

    A silence brings no news, so in a running study it comes back after a week with no status.
    """
    everyone, now = participation(snapshot, trial.today), trial.moment(trial.now)
    today = now.date() if now else trial.today
    # Where rows come in weekly exports, a newcomer's first may only be on its way.
    newest = trial.moment(trial.newest)
    logged_to = min(newest.date(), today) if newest else today
    notes: dict[str | None, list[Note]] = defaultdict(list)
    for note in snapshot.notes:
        notes[note.participant].append(note)
    causes = defaultdict(list)
    for finding in health.findings:
        cleared = finding.status == "resolved" and finding.code != "silent_participant"
        if not cleared and _is_current(finding, today, snapshot.finished):
            for name in finding.who or filter(None, [finding.participant]):
                causes[name].append(_cause(finding))
    calls, lapsed = [], today - _LATELY if trial.running else date.min
    for person in everyone.people:
        status, name = person.status_on(everyone.today), person.participant
        own = [
            cause
            for cause in causes.get(name, ())
            if status == "active" or cause.code == "randomised_while_away"
        ]
        if not snapshot.finished and (status == "paused" or not person.decisions):
            own += _overdue(person, today, logged_to, trial.thresholds.silent_days)
        said = notes.get(name, ())
        if own := [cause for cause in own if not _is_resolved(cause, said, lapsed)]:
            last = _readable(said, own, trial, blinded=snapshot.blinded)
            since = min((cause.since for cause in own if cause.since), default=None)
            noted = last is not None and last.written.date() >= everyone.today
            calls.append(Call(name, status, since, tuple(own), last, noted))
    calls.sort(key=lambda call: (call.noted_today, not call.urgent, call.since or date.max))
    return WorkList(today, trial.running, snapshot.blinded, tuple(calls), everyone)


def _is_current(finding: Finding, today: date, finished: bool) -> bool:
    if finding.code in _SILENCES:
        return True
    lately = finding.until is None or finding.until.date() >= today - _LATELY
    return finding.code in _TROUBLES and bool(finding.participant) and lately and not finished


def _cause(finding: Finding) -> Cause:
    return Cause(
        finding.code,
        finding.title,
        finding.sentence,
        finding.since and finding.since.date(),
        finding.severity == "urgent",
        finding.evidence,
        finding.status == "reopened",
    )


def _overdue(person: Person, today: date, logged_to: date, patience: float) -> Iterator[Cause]:
    """What no check of the log can see: someone who never began, or whose pause was forgotten."""
    span = person.span_on(today)
    if span and span.status == "paused" and not span.end and today - span.start >= _LONG_PAUSE:
        code, since = "long_pause", span.start
    elif not span and not person.decisions and person.enrolled:
        ends = [each.end for each in person.spans if each.end and each.end < today]
        if (logged_to - max([person.enrolled, *ends])).days < patience:
            return
        code, since = "not_started", person.enrolled
    else:
        return
    sentence = describe(code, {"days": (today - since).days})
    evidence = {"part": since.isoformat()}
    yield Cause(code, HEADINGS[code].title, sentence, since, False, evidence)


def _is_resolved(cause: Cause, notes: Sequence[Note], lapsed: date) -> bool:
    """Whether a note written after `lapsed` has dealt with a silence, and it is the same one."""
    if cause.code in _TROUBLES:
        return False
    part = cause.evidence["part"]
    own = [
        note for note in notes if (note.code, note.evidence.get("part", "")) == (cause.code, part)
    ]
    if not own or own[-1].status != "resolved" or cause.reopened:
        return False
    return own[-1].written.date() > lapsed


def _readable(
    notes: Sequence[Note], causes: Sequence[Cause], trial: Trial, *, blinded: bool
) -> Note | None:
    """Their last note on one of these causes or on no finding, dated in the study's time zone."""
    codes = {"contact", *(cause.code for cause in causes)}
    note = next((note for note in reversed(notes) if note.code in codes), None)
    if note is None:
        return None
    text = "" if blinded and not note.evidence.get(BLIND) else note.text
    written = trial.moment(note.written.timestamp()) or note.written
    return replace(note, text=text, written=written, evidence={})
