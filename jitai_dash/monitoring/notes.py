"""What notes do to findings: a noted finding stays noted until there is new evidence."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from jitai_dash.core.findings import SEVERITIES, Finding
from jitai_dash.core.snapshot import Note


def with_notes(findings: Iterable[Finding], notes: Sequence[Note]) -> list[Finding]:
    """Each finding with its notes, oldest first, and the status that the newest gives it."""
    about = defaultdict(list)
    for note in sorted(notes, key=lambda note: note.written):
        about[note.code, note.participant, note.evidence.get("part", "")].append(note)
    noted = []
    for finding in findings:
        if own := about.get(finding.key):
            grown = _has_grown(own[-1].evidence, finding.evidence)
            finding = replace(
                finding, notes=tuple(own), status="reopened" if grown else own[-1].status
            )
        noted.append(finding)
    return noted


def _has_grown(then: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Whether the finding is graver, or a mark has risen by more than the slack for chance."""
    if SEVERITIES.index(now["severity"]) < SEVERITIES.index(then.get("severity", "urgent")):
        return True
    marks = then.get("marks", {})
    return any(
        value > marks[name] + now["slack"] for name, value in now["marks"].items() if name in marks
    )
