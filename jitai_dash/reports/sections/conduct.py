"""Enrolment, completeness and findings. It sees no study, so the blinded report can use it too."""

from collections.abc import Callable, Iterator, Sequence

from jitai_dash.charts.health import completeness_chart, enrolment_chart
from jitai_dash.core.findings import Finding
from jitai_dash.core.text import natural_key
from jitai_dash.monitoring.checks import CHECKS
from jitai_dash.monitoring.conduct import Completeness, Enrolment
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.wording import progress
from jitai_dash.reports.blocks import Block, Figure, Table, Text

_MOST_OF_A_KIND = 10


def state(enrolment: Enrolment, completeness: Completeness) -> str:
    """The trial so far, in up to three sentences."""
    sentences = [progress(enrolment)]
    if completeness.availability is not None:
        sentences.append(f"Participants were available at {completeness.availability:.1%} of them.")
    if completeness.complete is not None:
        sentences.append(f"Of the outcomes due, {completeness.complete:.1%} have arrived.")
    return " ".join(sentences)


def conduct(enrolment: Enrolment, completeness: Completeness) -> Iterator[Block]:
    counts = {
        "Participants enrolled": (enrolment.participants, None),
        "Decision points logged": (enrolment.decisions, None),
        "Neither excluded nor in conflict": (completeness.decisions, None),
        "Available for treatment": (completeness.available, completeness.availability),
        "Outcomes due": (completeness.due, None),
        "Outcomes that have arrived": (
            completeness.due - completeness.missing,
            completeness.complete,
        ),
    }
    yield Table(
        "counts",
        "The trial in counts. Each share is of the line above. An outcome is due once it has had "
        "time to arrive.",
        [
            {"Item": item, "Count": count, "Share": None if share is None else f"{share:.1%}"}
            for item, (count, share) in counts.items()
        ],
        [{"Item": item, "Count": count, "Share": share} for item, (count, share) in counts.items()],
    )
    if len(enrolment.dates) > 1 and enrolment.participants > 1:
        caption = "Participants enrolled, and those between their first decision and their last."
        yield Figure("enrolment", caption, enrolment_chart(enrolment))
    if completeness.decisions:
        caption = "The share of decision points available, and of outcomes due that have arrived."
        yield Figure("completeness", caption, completeness_chart(completeness))


def overview(health: Health) -> Iterator[Block]:
    """What each check found, in counts."""
    yield Text(health.summary)
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in health.findings:
        groups.setdefault((finding.title, finding.severity), []).append(finding)
    rows = [
        {
            "Check": title,
            "Severity": severity,
            "Findings": len(found),
            "Open": sum(each.is_open for each in found),
            "Acknowledged": sum(each.status == "acknowledged" for each in found),
            "Resolved": sum(each.status == "resolved" for each in found),
        }
        for (title, severity), found in groups.items()
    ]
    if rows:
        caption = "What the checks found. A finding is about one participant, or the whole study."
        yield Table("checks", caption, rows)


def details(
    findings: Sequence[Finding], alias: Callable[[str], str], scrub: Callable[[str], str]
) -> Iterator[Block]:
    """The whole study's findings, all that have notes, and the first few others of each kind."""
    kinds: dict[tuple[bool, str, str], list[tuple[str, Finding]]] = {}
    for each in findings:
        who = "" if each.participant is None else alias(each.participant)
        kinds.setdefault((each.is_open, each.severity, each.code), []).append((who, each))
    rows = [
        {
            "Who": who or "Whole study",
            "Check": finding.title,
            "State": f"{finding.severity}, {finding.status}",
            "What was seen": finding.sentence
            + "".join(
                f"\nNote of {note.written:%Y-%m-%d}: {scrub(note.text)}"
                for note in finding.notes
                if note.text
            ),
        }
        for kind in kinds.values()
        # In the order of the ids, the rows would show whose pseudonym is whose.
        for place, (who, finding) in enumerate(sorted(kind, key=lambda pair: natural_key(pair[0])))
        if place < _MOST_OF_A_KIND or finding.notes
    ]
    more = len(findings) - len(rows)
    if rows:
        others = f" Of those without a note, {more:,} more are not listed." * (more > 0)
        yield Table("findings", f"The findings, open ones first.{others}", rows)


def coverage(health: Health) -> Iterator[Block]:
    """Which checks found nothing, and which could not look."""
    if health.passed:
        titles = "; ".join(CHECKS[code].title.lower() for code in health.passed)
        yield Text(f"These checks found nothing: {titles}.", "note")
    if health.not_checked:
        rows = [{"Check": each.title, "Why not": each.reason} for each in health.not_checked]
        yield Table("not checked", "Checks that could not be run. This is not a pass.", rows)
