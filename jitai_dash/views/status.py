"""Participants' status, who needs a call, and what people have noted."""

from collections.abc import Iterator, Sequence
from datetime import date

from jitai_dash.core.days import local_time
from jitai_dash.core.finding_text import HEADINGS, calendar_day
from jitai_dash.core.log import Log
from jitai_dash.core.results import Row
from jitai_dash.core.snapshot import Note, StatusEntry, StatusSpan
from jitai_dash.core.text import counted
from jitai_dash.monitoring.checks import CHECKS
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.participation import Participation, Person
from jitai_dash.monitoring.status import listed
from jitai_dash.monitoring.work_list import WorkList
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Table, Text

UNCHANGED = "Their rows stay, and no effect changes."
_SOURCES = {"table": "the participants' table", "design": "the planned days in the study"}


def span(of: StatusSpan) -> str:
    """'paused from 4 Mar 2026 to 9 Mar 2026 (travel)', 'left on 2 Apr 2026'."""
    lasting = of.status in ("paused", "active")
    said = f"{of.status} {'from' if lasting else 'on'} {calendar_day(of.start)}"
    if of.status == "paused":
        said += f" to {calendar_day(of.end)}" if of.end else ", with no end date"
    elif of.end:
        said += f", and came back after {calendar_day(of.end)}"
    return said + f" ({of.reason})" * bool(of.reason)


def standing(person: Person, today: date) -> str:
    """'active', 'active; paused from 4 Mar 2026 to 9 Mar 2026': today's status, and any to come."""
    ahead = [span(each) for each in person.spans if (each.end or date.max) >= today]
    return "; then ".join(["active"] * (person.span_on(today) is None) + ahead)


def recorded(person: Person, today: date) -> str:
    """What an entry has led to."""
    return f"Recorded. Participant {person.participant}: {standing(person, today)}. {UNCHANGED}"


def tally(result: Participation) -> str:
    """'33 active, 1 paused, 3 left.'"""
    counts = [*result.counts.items(), ("withdrawn", result.withdrawn)]
    return ", ".join(f"{count:,} {status}" for status, count in counts if count)


@shows(Participation)
def participation(result: Participation) -> Iterator[Block]:
    yield Text(f"On {calendar_day(result.today)}: {tally(result) or 'nobody'}.", "lead")
    yield Table("statuses", "", _headed(result.rows()), result.rows())


def calls_due(result: WorkList) -> str:
    waiting, noted = result.waiting, len(result.calls) - result.waiting
    who = counted(waiting, "person", "people") if waiting else "Nobody else" if noted else "Nobody"
    if result.running:
        return f"{who} need{'s' * (waiting < 2)} a call today"
    return f"{who} needed a call as of {calendar_day(result.today)}"


@shows(WorkList)
def work_list(result: WorkList) -> Iterator[Block]:
    yield Text(f"{calls_due(result)}.", "lead")
    rows = [row | {"urgent": row["urgent"] or None} for row in result.rows()]
    yield Table("calls", "", _headed(rows), result.rows())
    if result.blinded:
        yield Text("Under blinding, only the checks that cannot tell the effect count.", "note")


def on_record(person: Person, log: Log) -> list[str]:
    """What the participants' table and the design say of them, whether or not it is overruled."""
    table = listed(log).get(person.participant)
    spans = [*(table.spans if table else ()), *(s for s in person.spans if s.source == "design")]
    return [f"{span(each)}, by {_SOURCES[each.source]}" for each in spans]


def entry(of: StatusEntry, zone: str) -> str:
    written = calendar_day(local_time(of.written.timestamp(), zone))
    return f"{span(of.span)}, entered on {written}" + f" by {of.by}" * bool(of.by)


def note_rows(notes: Sequence[Note], health: Health, zone: str) -> list[Row]:
    """Newest first, each with what has since become of its finding."""
    now = {finding.key: finding for finding in health.findings}
    rows = []
    for note in reversed(notes):
        finding = now.get((note.code, note.participant, note.evidence.get("part", "")))
        gone = "cleared" if note.code in CHECKS and note.code != "stopped_together" else None
        titled = finding or HEADINGS.get(note.code)
        rows.append(
            {
                "Written": calendar_day(local_time(note.written.timestamp(), zone)),
                "Who": note.participant or "Whole study",
                "About": titled.title if titled else note.code,
                "Note": note.text,
                "By": note.by,
                "Marked as": None if note.code == "contact" else note.status,
                "The finding now": finding.status if finding else gone,
            }
        )
    return rows


def _headed(rows: Sequence[Row]) -> list[Row]:
    return [{name.replace("_", " ").capitalize(): v for name, v in row.items()} for row in rows]
