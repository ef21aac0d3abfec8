"""Participants: a row each, their days side by side, and one person's decisions."""

from collections.abc import Callable, Iterator, Sequence

from jitai_dash import charts
from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.labels import column_title
from jitai_dash.core.results import Row
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.text import counted
from jitai_dash.monitoring.participation import Person
from jitai_dash.monitoring.person import Readings
from jitai_dash.monitoring.roster import ParticipantDays, Roster, RosterRow
from jitai_dash.monitoring.timeline import Panel, Timeline
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Figure, Table, Text


@shows(Roster)
def roster(result: Roster, names: Callable[[str], str] = str) -> Iterator[Block]:
    yield Text(attention(result), "lead")
    rows = [roster_row(person, names) for person in result.people]
    for row in rows:
        row["Last seen"] = row["Last seen"] and f"{row['Last seen']:%Y-%m-%d %H:%M}"
        row |= {
            name: f"{row[name]:.1%}" for name in ("Available", "Missing") if row[name] is not None
        }
    yield Table("participants", "", rows, result.rows())


def attention(result: Roster) -> str:
    flagged = sum(bool(person.urgent or person.watch) for person in result.people)
    some = counted(flagged, "has", "have") if flagged else "none has"
    everyone = counted(len(result.people), "participant")
    if waiting := sum(not person.decisions for person in result.people):
        everyone += f", {waiting:,} with no decision yet"
    return f"{everyone}; {some} a finding that needs attention."


def roster_row(person: RosterRow, names: Callable[[str], str] = str) -> Row:
    """A participant under the table's headings, with numbers that still sort as numbers."""
    first, *others = person.findings or [""]
    findings = "Urgent: " * bool(person.urgent) + first + f" +{len(others)}" * bool(others)
    return {
        "Id": names(person.participant),
        "Status": person.status.capitalize(),
        "Findings": findings or None,
        "Days": person.days,
        "Last seen": person.last_seen,
        "Decisions": person.decisions,
        "Available": person.availability and round(person.availability, 3),
        "Missing": person.missing_outcomes and round(person.missing_outcomes, 3),
        "Dose 7 d": person.dose_7,
        "Dose 14 d": person.dose_14,
        "Dose 30 d": person.dose_30,
        "Excluded": person.excluded or None,
    }


def story(person: Person, row: RosterRow) -> str:
    """One participant's time in the trial."""
    said = f"Enrolled on {calendar_day(person.enrolled)}. " if person.enrolled else ""
    if not row.decisions:
        return f"{said}No decision yet."
    said += counted(row.decisions, "decision")
    if row.days:
        said += f" over {counted(row.days, 'day')}"
    if row.last_seen:
        said += f", the latest on {calendar_day(row.last_seen)}"
    if row.availability is not None:
        said += f". Available at {row.availability:.0%} of them"
        said += " while taking part" * any(span.source != "design" for span in person.spans)
    if row.dose_7 is not None:
        said += f", and treated {counted(row.dose_7, 'time')} in their last week"
    return f"{said}."


def baseline(measures: Sequence[Row]) -> Table:
    rows = [
        row
        | {"Value": f"{value:.10g}" if isinstance(value := row["Value"], float | int) else value}
        for row in measures
    ]
    return Table("baseline", "From the participants' table.", rows, measures)


def course(readings: Readings, column: str) -> Iterator[Block]:
    """One column of another table over time."""
    at, values, unit = readings.course(column)
    title, table = column_title(readings.log.spec, column), readings.table
    if len(at):
        caption = f"A point is the mean of one {unit}." if unit else "A point is one row."
        dated = table.time is not None or table.dated
        yield Figure(
            "course", caption, lambda: charts.participants.course_chart(at, values, title, dated)
        )


def days(result: ParticipantDays) -> Iterator[Block]:
    caption = f"A cell is {counted(result.width, result.unit)}. A gap has no data."
    yield Figure(f"{result.measure}-by-day", caption, lambda: charts.participants.heat_map(result))


def timeline(
    result: Timeline,
    panels: Sequence[Panel] = ("context", "probability", "action", "outcome"),
    shaded: tuple[int, int] | None = None,
) -> Iterator[Block]:
    caption = "Dashed lines are the design's limits. " * bool(
        result.limits and "probability" in panels
    )
    caption += "The decisions that the finding covers are shaded." * bool(shaded)
    yield Figure(
        "timeline", caption, lambda: charts.participants.timeline_chart(result, panels, shaded)
    )


def span(exclusion: Exclusion) -> str:
    """'all decisions', 'decisions 20 to 40'."""
    first, last = exclusion.first_decision, exclusion.last_decision
    if first is None:
        return "all decisions" if last is None else f"decisions up to {last}"
    if first == last:
        return f"decision {first}"
    return f"decisions from {first} on" if last is None else f"decisions {first} to {last}"
