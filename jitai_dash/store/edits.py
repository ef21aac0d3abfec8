"""Changes other than loads of the log. Each makes a revision."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from jitai_dash.core.errors import JitaiError, SpecError
from jitai_dash.core.log import find_id
from jitai_dash.core.snapshot import LONGEST_LABEL, Exclusion, StatusSpan, next_to_undo
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import assemble
from jitai_dash.ingest.merge import Merged
from jitai_dash.store import catalog, rereading
from jitai_dash.store.database import StoreError
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.revisions import History, Revision

LONGEST_TEXT = 10_000


def set_spec(history: History, spec: Spec) -> int:
    study = history.study
    if study.revision and spec == history.spec:
        return study.revision
    summary = "Changed the study file" if study.revision else "Created the study"
    return rereading.record(history, Revision("spec", summary, spec=spec.to_toml()))


def undo(history: History, revision: int | None) -> int:
    """Takes back a revision. One that cannot be undone never lets an earlier go in its place."""
    name, changes = history.study.name, history.changes()
    catalog.check_revision(name, len(changes), revision)
    change = changes[revision - 1] if revision else next_to_undo(changes)
    if change is None:
        raise StoreError(f'"{name}" has nothing to undo. To undo a post, name its revision.')
    revision = change.revision
    if not change.undoable:
        why = "is already undone" if change.undone else f"({change.summary}) cannot be undone"
        raise StoreError(f"Revision {revision} {why}. Name another from the history.")
    undoing = Revision("undo", f"Undid revision {revision} ({change.summary})", undoes=revision)
    if change.kind in ("exclusion", "note", "status", "parameters"):
        return history.record(undoing)
    try:
        return rereading.record(history, undoing)
    except JitaiError as error:
        if history.blinded:
            raise
        raise StoreError(
            f"Without revision {revision} the study could not be read, so undo the later changes "
            f"first. {error}"
        ) from None


def exclude(history: History, exclusion: Exclusion) -> int:
    first, last = exclusion.first_decision, exclusion.last_decision
    merged = Ledger(history).content().merged.decisions()
    reader = merged.reader
    participant = find_id(exclusion.participant, assemble.participants(reader).present())
    keys = _span(merged, participant, first, last)
    detail = {
        "reason": _checked_text(history, exclusion.reason, "reason"),
        "first_decision": first,
        "last_decision": last,
        "first_key": keys[0],
        "last_key": keys[1],
        "keying": rereading.keying(exclusion, reader.spec, assemble.is_timed(reader)),
    }
    whole = first is None and last is None
    summary = "Excluded a participant" if whole else "Excluded some of a participant's decisions"
    return history.record(
        Revision("exclusion", summary, participant=participant, detail=catalog.to_json(detail))
    )


def _span(
    merged: Merged, participant: str, first: int | None, last: int | None
) -> list[list[float] | None]:
    """The keys of a span's ends, from the numbers that the log gives its decisions."""
    if first is None and last is None:
        return [None, None]
    lowest, highest = -np.inf if first is None else first, np.inf if last is None else last
    if lowest > highest:
        raise SpecError(f"Decision {first} comes after {last}. Give the earlier one first.")
    log = assemble.build_log(merged)
    log = log.take(log.rows_of(participant))
    chosen = (log.decision >= lowest) & (log.decision <= highest)
    if log.numbered:
        if not chosen.any():
            raise SpecError(
                f'"{participant}" has no decision in that span: theirs run from '
                f"{log.decision.min()} to {log.decision.max()}. Choose among those."
            )
        return [None if end is None else [float(end)] for end in (first, last)]
    if any(end is not None and not 1 <= end <= len(log) for end in (first, last)):
        raise SpecError(f'"{participant}" has decisions 1 to {len(log)}. Choose among those.')
    keys = np.array(assemble.positions(merged.reader, log.source)).T.tolist()
    low, high = min(compress(keys, chosen)), max(compress(keys, chosen))
    for number, key in compress(enumerate(keys, 1), ~chosen & ~log.conflicting):
        if (first is None or low <= key) and (last is None or key <= high):
            raise SpecError(
                f"That span would also cover decision {number}, whose key and time do not set it "
                "apart from those in it. Take that decision in, or exclude them one by one."
            )
    return [None if first is None else low, None if last is None else high]


def add_note(
    history: History,
    code: str,
    participant: str | None,
    status: str,
    text: str,
    evidence: Mapping[str, Any],
) -> int:
    if status not in ("acknowledged", "resolved"):
        raise SpecError(f'A note\'s status is "acknowledged" or "resolved", not "{status}".')
    history.withdrawn.refuse([participant], history.spec)
    text = _checked_text(history, text, "note") if text.strip() else ""
    detail = catalog.to_json({"code": code, "status": status, "text": text, "evidence": evidence})
    summary = f"{status.capitalize()} the finding {code}"
    summary = "Wrote a note on a participant" if code == "contact" else summary
    return history.record(Revision("note", summary, participant=participant, detail=detail))


def set_status(history: History, participant: str, span: StatusSpan) -> int:
    """The summary names nobody and gives no reason, since reports print the history."""
    if span.end and span.status != "paused":
        raise SpecError(f'Only a pause has a last day. Leave it out for "{span.status}".')
    if span.end and span.end < span.start:
        raise SpecError(f"The pause would end on {span.end}, before it starts on {span.start}.")
    reason = " ".join(span.reason.split())
    if len(reason) > LONGEST_LABEL:
        raise SpecError(
            f"Reports count the reasons, so give a label of up to {LONGEST_LABEL} characters, such "
            'as "moved away". Details belong in a note.'
        )
    history.withdrawn.refuse([participant], history.spec)
    days = {"start": span.start.toordinal(), "end": span.end and span.end.toordinal()}
    reason = history.withdrawn.text(reason)
    detail = catalog.to_json({"status": span.status, **days, "reason": reason})
    summary = f"Recorded a participant as {span.status}"
    return history.record(Revision("status", summary, participant=participant, detail=detail))


def _checked_text(history: History, text: str, what: str) -> str:
    if not 0 < len(text.strip()) <= LONGEST_TEXT:
        raise SpecError(f"Give a {what} of 1 to {LONGEST_TEXT:,} characters.")
    return history.withdrawn.text(text.strip())


def set_finished(history: History, finished: bool) -> int:
    study = history.study
    if study.finished == finished:
        return study.revision
    study.finished = finished
    marked = ("finish", "Marked as finished") if finished else ("reopen", "Reopened")
    return history.record(Revision(*marked))


def set_blinded(history: History, blinded: bool) -> int:
    study = history.study
    if study.blinded == blinded:
        return study.revision
    study.blinded = blinded
    kind = "blind" if blinded else "unblind"
    return history.record(Revision(kind, f"{kind.capitalize()}ed by {history.by}"))
