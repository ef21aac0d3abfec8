"""From signals to findings, and what notes do to them: only new evidence reopens a finding."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from jitai_dash.core.arrays import Ints
from jitai_dash.core.findings import SEVERITIES, Finding, Severity
from jitai_dash.core.labels import column_name
from jitai_dash.core.snapshot import Note
from jitai_dash.monitoring.trial import Signal, Trial


def as_finding(trial: Trial, code: str, gravest: Severity, signal: Signal) -> Finding:
    """A signal in the study's own ids, decision numbers and times."""
    log, severity = trial.log, signal.severity or gravest
    first = last = since = until = None
    marks, facts = signal.marks, dict(signal.facts)
    if signal.rows is not None:
        decisions, facts["rows"] = log.decision[signal.rows], len(signal.rows)
        first, last = signal.span or (int(decisions.min()), int(decisions.max()))
        if log.time is not None:
            times = log.time[signal.rows]
            since, until = (trial.moment(end.reduce(times)) for end in (np.fmin, np.fmax))
        if marks is None:
            marks = {"rows": len(decisions), "last": last}
    since = since or facts.get("newest")
    labelled = {"column": facts.get("column"), "component": signal.component}
    evidence = {
        "part": signal.part,
        "severity": severity,
        "marks": {name: float(value) for name, value in (marks or {}).items()},
    }
    if signal.retest:
        evidence["judged"] = _end_of(trial, signal.retest.rows)
    return Finding(
        code=code,
        severity=severity,
        participant=None if signal.participant is None else log.participants[signal.participant],
        kind=signal.kind or code,
        facts={
            name: v.item() if isinstance(v, np.generic) else v
            for name, v in facts.items()
            if v is not None
        },
        first_decision=first,
        last_decision=last,
        since=since,
        until=until,
        who=() if signal.who is None else tuple(log.participants[i] for i in signal.who),
        part=signal.part,
        component=signal.component,
        labels={key: column_name(log.spec, name) for key, name in labelled.items() if name},
        evidence=evidence,
    )


def with_notes(
    trial: Trial, found: Iterable[tuple[Finding, Signal]], notes: Sequence[Note]
) -> list[Finding]:
    """Each finding with its notes, oldest first, and the status that the newest gives it."""
    about = defaultdict(list)
    for note in sorted(notes, key=lambda note: note.written):
        about[note.code, note.participant, note.evidence.get("part", "")].append(note)
    return [
        _noted(trial, finding, signal, own) if (own := about.get(finding.key)) else finding
        for finding, signal in found
    ]


def _noted(trial: Trial, finding: Finding, signal: Signal, notes: list[Note]) -> Finding:
    note, retest = notes[-1], signal.retest
    reopened = _has_grown(note.evidence, finding.evidence, signal.slack)
    if retest and len(rows := _after(trial, retest.rows, note)) and (again := retest.test(rows)):
        # The reader has seen the old rows, so the finding now describes the new ones.
        severity = min(finding.severity, again.severity or "urgent", key=SEVERITIES.index)
        again = replace(again, participant=signal.participant, part=signal.part, severity=severity)
        again = replace(again, component=signal.component)
        evidence = {**finding.evidence, "severity": severity}
        finding = replace(as_finding(trial, finding.code, severity, again), evidence=evidence)
        reopened = True
    return replace(finding, notes=tuple(notes), status="reopened" if reopened else note.status)


def _has_grown(then: Mapping[str, Any], now: Mapping[str, Any], slack: float) -> bool:
    """Whether the finding is graver, or a mark has risen by more than the slack for chance."""
    if SEVERITIES.index(now["severity"]) < SEVERITIES.index(then.get("severity", "urgent")):
        return True
    marks = then.get("marks", {})
    return any(value > marks[name] + slack for name, value in now["marks"].items() if name in marks)


def _end_of(trial: Trial, rows: Ints) -> dict[str, float]:
    """Where some rows end: in time, or else in the numbering of decisions."""
    end = np.nan if trial.times is None else np.fmax.reduce(trial.times[rows])
    return {"decision": int(trial.log.decision[rows].max())} if np.isnan(end) else {"time": end}


def _after(trial: Trial, rows: Ints, note: Note) -> Ints:
    """Those of some rows that a note's writer had not seen judged."""
    judged = note.evidence.get("judged") or _loaded_by(trial, note.written)
    if "decision" in judged:
        return np.asarray(rows[trial.log.decision[rows] > judged["decision"]])
    return rows[:0] if trial.times is None else rows[trial.times[rows] > judged["time"]]


def _loaded_by(trial: Trial, written: datetime) -> dict[str, float]:
    """Where the log ended then, for a note that does not record it: by the rows loaded so far."""
    whole_history = trial.changes and trial.changes[0].revision == 1
    rows = sum(each.added for each in trial.changes if each.made <= written and not each.undone)
    end = _end_of(trial, trial.log.study_order[: rows if whole_history and rows else None])
    return {"time": min(end["time"], written.timestamp())} if "time" in end else end
