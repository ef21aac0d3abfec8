"""A study as it stood at one revision."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, TypeAlias
from uuid import uuid4

import numpy as np

from jitai_dash.core.amendments import Amendment
from jitai_dash.core.arrays import Categories, Column, Floats
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.results import INTERNAL
from jitai_dash.core.text import fold

UNDOABLE = ("load", "feed", "parameters", "spec", "exclusion", "note", "status", "undo")
"""The other kinds of change are finish, reopen, blind, unblind and withdrawal."""

NoteStatus: TypeAlias = Literal["acknowledged", "resolved"]
ParticipantStatus: TypeAlias = Literal["active", "paused", "left", "completed"]
ENDED = ("left", "completed")
LONGEST_LABEL = 60
"""Characters of a reason or a grade that reports count. Anything longer is a remark."""


@dataclass(frozen=True)
class Exclusion:
    """A participant, or a span of their decisions, that an investigator has left out."""

    participant: str
    reason: str
    first_decision: int | None = None
    last_decision: int | None = None
    revision: int = 0
    """The revision that made it. Undoing that lifts it."""
    first_key: Sequence[float] | None = field(default=None, repr=False, metadata=INTERNAL)
    last_key: Sequence[float] | None = field(default=None, repr=False, metadata=INTERNAL)
    keying: str = field(default="", repr=False, metadata=INTERNAL)
    """The store's record of the span, which stays put when unnumbered rows arrive out of order."""


@dataclass(frozen=True)
class Note:
    """What someone said about a finding."""

    code: str
    participant: str | None
    status: NoteStatus
    text: str
    written: datetime
    evidence: Mapping[str, Any]
    """What the finding rested on then, so that only new evidence reopens it."""
    by: str = ""


@dataclass(frozen=True)
class StatusSpan:
    """A status from one date to another, both included, in the study's time zone."""

    status: ParticipantStatus
    start: date
    end: date | None = None
    reason: str = ""
    source: Literal["table", "entered", "design"] = "table"
    """The participants' table, an editor, or the planned stay, which their rows have reached."""

    def covers(self, day: date) -> bool:
        return self.start <= day <= (self.end or day)


@dataclass(frozen=True)
class StatusEntry:
    """A status that an editor entered. Undoing its revision takes it back."""

    participant: str
    span: StatusSpan
    revision: int
    written: datetime
    by: str


@dataclass(frozen=True)
class Change:
    """One revision: a load, an edit of the study file, an exclusion, an undo and so on."""

    revision: int
    made: datetime
    kind: str
    summary: str
    added: int = 0
    updated: int = 0
    undone: bool = False
    by: str = ""
    """Who made it. Blank where that was not recorded."""
    table: str | None = None
    """The one that it loaded rows into, if it did."""

    @property
    def undoable(self) -> bool:
        return self.kind in UNDOABLE and not self.undone


def next_to_undo(changes: Sequence[Change]) -> Change | None:
    """What `undo` takes back when it is given no revision: never a post, which nobody chose."""
    chosen = (each for each in changes if not each.undone and each.kind not in ("undo", "feed"))
    return next(
        (each for each in reversed([*chosen]) if (each.revision, each.kind) != (1, "spec")), None
    )


@dataclass(frozen=True, eq=False)
class LoggedParameters:
    """The parameters that the trial's own learner logged, a row an update."""

    values: Mapping[str, Floats]
    participant: Categories | None
    decision: Floats | None
    time: Floats | None


@dataclass(frozen=True, eq=False)
class Snapshot:
    log: Log
    name: str = "study"
    id: str = field(default_factory=lambda: uuid4().hex)
    """Never reused, so that (id, revision) can key a cache."""
    revision: int = 0
    changes: tuple[Change, ...] = ()
    """The latest thousand, oldest first."""
    exclusions: tuple[Exclusion, ...] = ()
    notes: tuple[Note, ...] = ()
    statuses: tuple[StatusEntry, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    """All of them, oldest first."""
    withdrawn: int = 0
    """How many had rows in the log by this revision, and have since withdrawn."""
    withdrawn_without_rows: int = 0
    """How many more had enrolled by then, as the participants' table showed, and withdrew."""
    parameters: LoggedParameters | None = None
    waiting_outcomes: int = 0
    """Outcomes that have arrived before their decision, and so are not in the log yet."""
    truth: Mapping[str, Any] | None = None
    """The scenario that made a simulated study; None for a real one."""
    demo: bool = False
    running: bool = False
    blinded: bool = False
    """Today's setting, whatever the revision."""
    finished: bool = False
    pseudonym_key: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)

    @property
    def data_hash(self) -> str:
        """SHA-256 of the log's values, whatever their spelling and order in the files."""
        return _digest(self.log)


@per_log
def _digest(log: Log) -> str:
    roles = (log.decision, log.available, log.action, log.excluded, log.conflicting)
    columns: dict[str, Column] = {f"@{i}": role.astype(np.float64) for i, role in enumerate(roles)}
    columns |= {"@participant": log.participant, "@outcome": log.outcome, "@P": log.probability}
    if log.excluded_by_rule is not None:
        columns["@rule"] = log.excluded_by_rule.astype(np.float64)
    for name in set(log.columns) - {log.spec.columns.participant, *log.spec.columns.ignore}:
        with suppress(JitaiError):  # no analysis can use such a column either
            columns[fold(name)] = log.columns[name]
    digest = hashlib.sha256()
    for name, column in sorted(columns.items()):
        if isinstance(column, Categories):
            column = column.recoded(sorted(column.present()))
            digest.update(repr((name, column.levels)).encode())
            digest.update(column.codes.astype("<i4").data)
        else:
            digest.update(repr(name).encode())
            digest.update(np.where(np.isnan(column), np.inf, column + 0.0).astype("<f8").data)
    return digest.hexdigest()
