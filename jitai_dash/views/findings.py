"""The health checks' findings: all of them, and those that bear on a result."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from jitai_dash.core.finding_text import HEADINGS, calendar_day
from jitai_dash.core.findings import Finding, by_code
from jitai_dash.core.text import counted, natural_key
from jitai_dash.monitoring.findings import Health
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Table, Text

Naming: TypeAlias = Callable[[str], str]

_IDS_IN_A_PHRASE = 5
_MOST_OF_A_KIND = 10


def whose(findings: Iterable[Finding], names: Naming = str) -> str:
    """'the whole study', 'participants 7 and 12', '40 participants'."""
    named = {name for f in findings for name in f.who or [f.participant]}
    ids = [name for name in named if name is not None]
    parts = ["the whole study"] * (None in named)
    if len(ids) > _IDS_IN_A_PHRASE:
        parts.append(counted(len(ids), "participant"))
    elif ids:
        *others, last = sorted(map(names, ids), key=natural_key)
        parts.append(
            f"participants {', '.join(others)} and {last}" if others else f"participant {last}"
        )
    return ", and ".join(parts)


def subject(finding: Finding, names: Naming = str) -> str:
    """'Whole study', 'Participant 7'."""
    return (
        "Whole study"
        if finding.participant is None
        else f"Participant {names(finding.participant)}"
    )


def extent(finding: Finding) -> str:
    """'Decisions 40 to 52, from 4 Mar 2026.' Empty for a finding that covers no rows."""
    first, last = finding.first_decision, finding.last_decision
    day = finding.since and calendar_day(finding.since)
    if first is None:
        return ""
    if finding.kind == "missing_decisions":
        return f"Their numbering is unbroken until {day}." if day else ""
    if finding.code == "silent_participant":
        return f"Their last row is decision {last}, on {day}."
    if day and finding.participant is None:
        return f"{'On' if finding.code == 'stopped_together' else 'From'} {day}."
    span = f"Decision {first}" if first == last else f"Decisions {first} to {last}"
    return f"{span}, {'on' if first == last else 'from'} {day}." if day else f"{span}."


def urgent(findings: Sequence[Finding], names: Naming = str) -> Iterator[Text]:
    """The warning that stands above a result, given the unresolved findings that bear on it."""
    if findings:
        groups = by_code(findings).values()
        named = "; ".join(f"{group[0].title} ({whose(group, names)})" for group in groups)
        yield Text(f"Urgent and unresolved, so read these results with care: {named}.", "warning")


@shows(Health)
def health(result: Health, names: Naming | None = str, scrub: Naming = str) -> Iterator[Block]:
    """With no `names`, participants' findings are only counted. `scrub` cleans notes' text."""
    yield Text(result.summary, "lead")
    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in result.findings:
        groups.setdefault((finding.title, finding.code, finding.severity), []).append(finding)
    counts = []
    for (title, code, severity), found in groups.items():
        statuses = Counter(each.status for each in found)
        counts.append(
            {"Check": title, "Code": code, "Severity": severity, "Findings": len(found)}
            | {"Open": sum(each.is_open for each in found)}
            | {status.capitalize(): statuses[status] for status in ("acknowledged", "resolved")}
        )
    caption = "What the checks found. A finding is about one participant, or the whole study."
    yield Table("checks", caption, counts)
    yield _listed([f for f in result.findings if names or f.participant is None], names, scrub)
    for title, advice in {f.title: f.advice for f in result.findings if f.is_open}.items():
        yield Text(f"{title}: {advice}")
    if result.passed:
        titles = "; ".join(HEADINGS[code].title.lower() for code in result.passed)
        yield Text(f"These checks found nothing: {titles}.", "note")
    yield not_checked(result)


def not_checked(result: Health) -> Table:
    titles: dict[str, list[str]] = {}
    for each in result.not_checked:
        titles.setdefault(each.reason, []).append(each.title)
    rows = [{"Check": "; ".join(alike), "Why not": why} for why, alike in titles.items()]
    return Table("not checked", "Checks that could not be run. This is not a pass.", rows)


def _listed(findings: Sequence[Finding], names: Naming | None, scrub: Naming) -> Table:
    """The whole study's findings, all that have notes, and the first few others of each kind."""
    kinds: dict[tuple[bool, str, str], list[tuple[str, Finding]]] = {}
    for each in findings:
        who = names(each.participant) if names and each.participant is not None else ""
        kinds.setdefault((each.is_open, each.severity, each.code), []).append((who, each))

    def seen(finding: Finding) -> str:
        who = f"It concerns {whose([finding], names)}." if names and finding.who else ""
        notes = [f"Note of {n.written:%Y-%m-%d}: {scrub(n.text)}" for n in finding.notes if n.text]
        return "\n".join([" ".join(filter(None, [finding.sentence, extent(finding), who])), *notes])

    rows = [
        {
            "Who": who or "Whole study",
            "Check": finding.title,
            "State": f"{finding.severity}, {finding.status}",
            "What was seen": seen(finding),
        }
        for kind in kinds.values()
        # In the order of the ids, the rows would show whose pseudonym is whose.
        for place, (who, finding) in enumerate(sorted(kind, key=lambda pair: natural_key(pair[0])))
        if place < _MOST_OF_A_KIND or finding.notes
    ]
    more = len(findings) - len(rows)
    others = f" Of those without a note, {more:,} more are not listed." * (more > 0)
    return Table("findings", f"The findings, open ones first.{others}", rows)
