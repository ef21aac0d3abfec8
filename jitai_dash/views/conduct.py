"""How the trial is being conducted: enrolment, completeness, dose and randomisation."""

from collections.abc import Iterator
from datetime import datetime

from jitai_dash import charts
from jitai_dash.core.finding_text import calendar_day
from jitai_dash.core.text import counted
from jitai_dash.core.thresholds import Monitoring
from jitai_dash.monitoring.conduct import Completeness, Enrolment
from jitai_dash.monitoring.dose import Audit, Dose, MissingByAction
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Figure, Metric, Metrics, Table, Text


def progress(result: Enrolment) -> str:
    """How far the trial has come."""
    if not result.decisions:
        return "No decision has been logged yet."
    size = (
        f"{counted(result.decisions, 'decision')} for {counted(result.participants, 'participant')}"
    )
    if result.first is None or result.newest is None:
        return f"{size}."
    first, newest = calendar_day(result.first), calendar_day(result.newest)
    if result.running:
        return f"Running since {first}, with {size}."
    return f"{size}, {f'on {first}' if first == newest else f'from {first} to {newest}'}."


def state(enrolled: Enrolment, complete: Completeness) -> str:
    """The trial so far, in up to three sentences."""
    sentences = [progress(enrolled)]
    if complete.availability is not None:
        among = "those made while they were taking part" if complete.away else "them"
        sentences.append(f"Participants were available at {complete.availability:.1%} of {among}.")
    if complete.due:
        sentences.append(f"Of the outcomes due, {complete.complete:.1%} have arrived.")
    return " ".join(sentences)


@shows(Enrolment)
def enrolment(result: Enrolment) -> Iterator[Block]:
    yield Text(progress(result))
    if len(result.dates) > 1 and result.participants > 1:
        caption = "Participants who had had their first decision, and those yet to have their last."
        yield Figure("enrolment", caption, lambda: charts.health.enrolment_chart(result))


@shows(Completeness)
def completeness(result: Completeness) -> Iterator[Block]:
    counts = {
        "Decision points neither excluded nor in conflict": result.decisions + result.away,
        **({"Left out here: paused, left or completed": result.away} if result.away else {}),
        "Available for treatment": result.available,
        "Outcomes that have arrived": result.arrived,
        "Outcomes due and missing": result.missing,
        "Outcomes not yet due": result.available - result.arrived - result.missing,
    }
    caption = (
        "The outcomes are those of available decisions. One is due once it has had time to come."
    )
    yield Table("counts", caption, [{"Item": item, "Count": n} for item, n in counts.items()])
    if len(result.stretches) > 1:
        caption = "The share of decision points available, and of outcomes due that have arrived."
        yield Figure("completeness", caption, lambda: charts.health.completeness_chart(result))


@shows(Dose)
def dose(result: Dose) -> Iterator[Block]:
    """Treatments given, against those that the probabilities lead one to expect."""
    rate = f"{_dose(result)} {'a day per person' if result.unit == 'day' else 'of decisions'}"
    yield Text(f"{counted(result.treatments, 'treatment')} in all: {rate}.", "lead")
    if result.while_away:
        yield Text(
            f"The rate leaves out the days on which someone was paused, had left or had completed, "
            f"and the {counted(result.while_away, 'treatment')} given on them.",
            "note",
        )
    if len(result.stretches) > 1:
        caption = "Treatments given to a participant, and expected from their probabilities."
        yield Figure("dose", caption, lambda: charts.health.dose_chart(result))


@shows(Audit)
def audit(result: Audit) -> Iterator[Block]:
    outside = sum(point.outside for point in result.points)
    yield Text(f"Groups of decisions beyond chance: {outside or 'none'} of {len(result.points)}.")
    caption = "The dashed line is what the probabilities promise, and the band how far chance goes."
    yield Figure(f"audit-by-{result.against}", caption, lambda: charts.health.audit_chart(result))


@shows(MissingByAction)
def missing_by_action(result: MissingByAction) -> Iterator[Block]:
    rows = [{name.capitalize(): value for name, value in row.items()} for row in result.rows()]
    yield Figure("missing-by-action", "", lambda: charts.health.missing_by_action_chart(result))
    yield Table("missing by action", "Outcomes due and missing after each action.", rows)


def headline(
    enrolled: Enrolment, complete: Completeness, given: Dose, waits: Monitoring
) -> Metrics:
    """The trial in five numbers."""
    people, newest = f"{enrolled.participants:,}", enrolled.newest and f"{enrolled.newest:%b %Y}"
    live = enrolled.running and newest
    if live and enrolled.newest and enrolled.now:
        people = f"{enrolled.active:,} of {enrolled.expected:,}"
        newest = _ago(enrolled.newest, enrolled.now)
    return Metrics(
        "headline",
        [
            Metric(
                "Sending data" if live else "Participants",
                people,
                "Of those who are active (not paused, left or completed), the people with a row "
                f"in the last {waits.silent_days:g} days."
                if live
                else "Those with a row in the log.",
            ),
            Metric(
                "Newest row",
                newest or "Unknown",
                "A study is running if its newest row was under two weeks old when it was loaded, "
                f"until it is marked as finished. This one is {'' if enrolled.running else 'not '}"
                "running.",
            ),
            Metric(
                "Available",
                _share(complete.availability),
                f"Of {counted(complete.decisions, 'decision')}, those at which the participant "
                "could be treated. Only these are randomised.",
            ),
            Metric(
                "Daily dose" if given.unit == "day" else "Treated",
                _dose(given),
                "For the average participant. A treatment is any action but the design's first.",
            ),
            Metric(
                "Outcomes in",
                _share(complete.complete),
                f"Of those that are due, {waits.outcome_due_hours:g} hours after an available "
                f"decision. {complete.arrived:,} have arrived, and {complete.missing:,} are late.",
            ),
        ],
    )


def _dose(result: Dose) -> str:
    daily = result.unit == "day" and result.mean is not None
    return f"{result.mean:.1f}" if daily else _share(result.mean)


def _share(share: float | None) -> str:
    """Never rounded up to 100%, which would say that nothing is lacking."""
    return "–" if share is None else f"{share if share == 1 else min(share, 0.99):.0%}"


def _ago(moment: datetime, now: datetime) -> str:
    hours = int((now.timestamp() - moment.timestamp()) / 3600)
    if hours < 1:
        return "This hour"
    return f"{hours} h ago" if hours < 48 else f"{hours // 24:,} days ago"
