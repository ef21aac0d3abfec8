"""The trial's state in words, for pages, commands and reports alike."""

from collections.abc import Iterable
from datetime import datetime

from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.findings import Finding
from jitai_dash.core.text import counted
from jitai_dash.monitoring.conduct import Enrolment

_IDS_IN_A_PHRASE = 4


def whose(findings: Iterable[Finding]) -> str:
    """'the whole study', 'participants 7 and 12', '40 participants'."""
    named = dict.fromkeys(name for f in findings for name in f.who or [f.participant])
    ids = [name for name in named if name is not None]
    parts = ["the whole study"] * (None in named)
    if len(ids) > _IDS_IN_A_PHRASE:
        parts.append(counted(len(ids), "participant"))
    elif len(ids) > 1:
        parts.append(f"participants {', '.join(ids[:-1])} and {ids[-1]}")
    elif ids:
        parts.append(f"participant {ids[0]}")
    return ", and ".join(parts)


def extent(finding: Finding) -> str:
    """'Decisions 40 to 52, from 4 Mar 2026.' Empty for a finding that covers no rows."""
    first, last = finding.first_decision, finding.last_decision
    if first is None:
        return ""
    day = finding.since and calendar_day(finding.since)
    if finding.kind == "missing_decisions":  # it lists them
        return f"Their numbering is unbroken until {day}." if day else ""
    if finding.code == "silent_participant":
        return f"Their last row is decision {last}, on {day}."
    span = f"Decision {first}" if first == last else f"Decisions {first} to {last}"
    if day is None:
        return f"{span}."
    return f"{span}, {'on' if first == last else 'from'} {day}."


def ago(moment: datetime, now: datetime) -> str:
    hours = int((now.timestamp() - moment.timestamp()) / 3600)
    if hours < 1:
        return "This hour"
    return f"{hours} h ago" if hours < 48 else f"{hours // 24:,} days ago"


def progress(enrolment: Enrolment) -> str:
    """How far the trial has come."""
    if not enrolment.decisions:
        return "No decision has been logged yet."
    size = (
        f"{counted(enrolment.decisions, 'decision')} for "
        f"{counted(enrolment.participants, 'participant')}"
    )
    if enrolment.first is None or enrolment.newest is None:
        return f"{size}."
    first, newest = calendar_day(enrolment.first), calendar_day(enrolment.newest)
    if enrolment.running:
        return f"Running since {first}, with {size}."
    return f"{size}, {f'on {first}' if first == newest else f'from {first} to {newest}'}."
