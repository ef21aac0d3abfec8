"""A study's history, and what stands at any point in it."""

import getpass
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from datetime import time as clock
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from jitai_dash.core.amendments import Amendment, edits_between
from jitai_dash.core.log import Log
from jitai_dash.core.moments import read_moment
from jitai_dash.core.snapshot import Change, Exclusion, Note, StatusEntry, StatusSpan
from jitai_dash.core.spec import Spec
from jitai_dash.store import catalog
from jitai_dash.store.catalog import Entry, moment
from jitai_dash.store.database import StoreError
from jitai_dash.store.engine import Connection, insert, one
from jitai_dash.store.withdrawn import Withdrawn


@dataclass(frozen=True)
class Revision:
    """A row of `revisions`, less its study, number and time."""

    kind: str
    summary: str
    added: int = 0
    updated: int = 0
    spec: str | None = None
    mode: str | None = None
    headers: str | None = None
    newest: float | None = None
    digest: int | None = None
    undoes: int | None = None
    participant: str | None = None
    detail: str | None = None
    table: int | None = None
    by: str = ""
    begins: bool | None = None
    body: int | None = None
    outcomes: int | None = None


_parsed = lru_cache(maxsize=32)(Spec.from_toml)


def _undone(marks: Sequence[Any]) -> set[int]:
    undone: set[int] = set()
    for revision, undoes, *_ in reversed(marks):
        if undoes and revision not in undone:
            undone.add(undoes)
    return undone


def _stated(marks: Sequence[Any]) -> Spec:
    """The study file that stands. A study keeps its first even when that load is undone."""
    specs = {revision: spec for revision, _, spec, *_ in marks if spec is not None}
    return _parsed(specs[max(specs.keys() - _undone(marks), default=min(specs))])


def _span(status: Any, start: int, end: int | None, reason: str) -> StatusSpan:
    last = None if end is None else date.fromordinal(end)
    return StatusSpan(status, date.fromordinal(start), last, reason, "entered")


class History:
    """A study's revisions up to one of them. It reads when asked, so `connection` stays open."""

    def __init__(
        self, connection: Connection, study: Entry, revision: int | None = None, by: str = ""
    ) -> None:
        self.connection, self.study, self.by = connection, study, by.strip() or _account()
        self.revision = study.revision if revision is None else revision

    @classmethod
    def of(
        cls, connection: Connection, name: str, revision: int | None = None, by: str = ""
    ) -> "History":
        study = catalog.entry(connection, name)
        catalog.check_revision(name, study.revision, revision)
        return cls(connection, study, revision, by)

    def record(self, *revisions: Revision) -> int:
        """Adds revisions and saves the study. Gives the last one's number."""
        study, scrubbed = self.study, self.withdrawn.text
        # Never earlier than the last, so that a cut-off in time is a cut-off in revisions.
        study.changed = max(round(time.time(), 6), study.changed)
        rows = []
        for each in revisions:
            by = (each.by or self.by)[: catalog.LONGEST_NAME]
            clean = replace(each, summary=scrubbed(each.summary), by=scrubbed(by))
            study.revision += 1
            rows.append((study.number, study.revision, study.changed, *vars(clean).values()))
        insert(self.connection, "revisions", rows)
        catalog.save(self.connection, study)
        return study.revision

    @cached_property
    def withdrawn(self) -> Withdrawn:
        return Withdrawn(self.connection, self.study)

    @cached_property
    def blinded(self) -> bool:
        """Today's setting. A scenario that was fitted to a blinded study is blinded too."""
        fitted = self.study.truth and catalog.infos(self.connection).get(self.study.name)
        return fitted.blinded if fitted else self.study.blinded

    def select(self, what: str, where: str = "true", rest: str = "ORDER BY revision") -> list[Any]:
        return self.connection.execute(
            f"SELECT {what} FROM revisions WHERE study = {self.study.number} "
            f"AND revision <= {self.revision} AND {where} {rest}"
        ).fetchall()

    @cached_property
    def _marks(self) -> list[Any]:
        """The few revisions that bear on how the others count."""
        marked = "(undoes IS NOT NULL OR spec IS NOT NULL OR mode IN ('replace', 'correct'))"
        return self.select('revision, undoes, spec, mode, "table"', marked)

    @cached_property
    def undone(self) -> set[int]:
        return _undone(self._marks)

    @property
    def standing(self) -> str:
        """SQL for the revisions that are not undone."""
        return f"revision NOT IN ({', '.join(map(str, [0, *self.undone]))})"

    def loaded_by(self, mode: str, table: int) -> list[int]:
        return [n for n, _, _, *how in self._marks if how == [mode, table] and n not in self.undone]

    @cached_property
    def spec(self) -> Spec:
        """A study that is not stored yet has an empty one."""
        return _stated(self._marks) if self.revision else Spec()

    def amendments(self) -> tuple[Amendment, ...]:
        """Each revision at which the plan changed, whether by an edit, a load or an undo."""
        marks, found, before = self._marks, {}, None
        for place, (revision, undoes, text, *_) in enumerate(marks):
            if undoes or text is not None:
                spec = _stated(marks[: place + 1])
                if spec is not before and any(edited := edits_between(before, spec)):
                    found[revision] = edited
                before = spec
        so_far = "OVER (ORDER BY revision)"
        rows = self.select(
            f'revision, made, "by", outcomes, sum(added * ("table" = 0)::INTEGER) {so_far}, '
            f"sum((kind = 'blind')::INTEGER - (kind = 'unblind')::INTEGER) {so_far}",
            rest=f"QUALIFY revision IN ({', '.join(map(str, [0, *found]))}) ORDER BY revision",
        )
        return tuple(
            Amendment(n, moment(made), by or "", outcomes, loaded or 0, blind > 0, *found[n])
            for n, made, by, outcomes, loaded, blind in rows
        )

    def record_outcomes(self, log: Log) -> None:
        """Notes how many outcomes the study held when this revision changed its study file."""
        self.connection.execute(
            "UPDATE revisions SET outcomes = ? WHERE study = ? AND revision = ?",
            [int(np.isfinite(log.outcome).sum()), self.study.number, self.revision],
        )

    def withdrawals(self, *, without_rows: bool = False) -> int:
        """Of people who had rows in the log by this revision, whenever they withdrew.

        `without_rows` counts instead those who were by then in the participants' table only.
        """
        query = "SELECT count(*) FROM revisions WHERE study = ? AND kind = 'withdrawal' AND "
        joined = f"coalesce((detail ->> 'first')::INTEGER, 0) BETWEEN 0 AND {self.revision}"
        if without_rows:
            joined = f"NOT ({joined}) AND (detail ->> 'listed')::INTEGER <= {self.revision}"
        return int(one(self.connection, query + joined, self.study.number))

    def changes(self, latest: int | None = None) -> tuple[Change, ...]:
        recent = f"revision > {self.revision - latest if latest else 0}"
        rows = self.select('revision, made, "by", "table", kind, summary, added, updated', recent)
        names = {entry.number: name for name, entry in self.study.tables.items()}
        return tuple(
            Change(n, moment(made), kind, said, new, old, n in self.undone, by or "", names.get(at))
            for n, made, by, at, kind, said, new, old in rows
        )

    @cached_property
    def _entered(self) -> list[Any]:
        """The exclusions, notes and statuses that stand."""
        kinds = "kind IN ('exclusion', 'note', 'status')"
        standing = f"{kinds} AND detail IS NOT NULL AND {self.standing}"
        return self.select('kind, detail, participant, revision, made, "by"', standing)

    def _details(self, kind: str) -> list[Any]:
        return [
            (json.loads(detail), who, revision, moment(made), by or "")
            for own, detail, who, revision, made, by in self._entered
            if own == kind
        ]

    @cached_property
    def exclusions(self) -> tuple[Exclusion, ...]:
        return tuple(
            Exclusion(participant, revision=revision, **detail)
            for detail, participant, revision, *_ in self._details("exclusion")
        )

    def notes(self) -> tuple[Note, ...]:
        return tuple(
            Note(participant=participant, written=written, by=by, **detail)
            for detail, participant, _, written, by in self._details("note")
        )

    def statuses(self) -> tuple[StatusEntry, ...]:
        return tuple(
            StatusEntry(participant, _span(**detail), *made)
            for detail, participant, *made in self._details("status")
        )

    def finished(self) -> bool:
        marks = self.select("kind", "kind IN ('finish', 'reopen')")
        return bool(marks) and marks[-1][0] == "finish"

    def posted(self, digests: Sequence[int]) -> dict[int, int]:
        """The hash of the body that came with each of these idempotency keys, if one has."""
        among = f"digest IN ({', '.join(map(str, digests))})"
        return dict(self.select("digest, body", among, "")) if digests else {}

    def revision_at(self, as_of: datetime | str) -> int:
        """The last revision made by then."""
        then = read_moment(as_of, self.spec.design.time_zone, clock.max)
        [(revision,)] = self.select("max(revision)", f"made <= {then.timestamp()!r}::DOUBLE", "")
        if revision:
            return int(revision)
        first = self.changes()[0].made.astimezone(then.tzinfo)
        raise StoreError(
            f'"{self.study.name}" was first loaded at {first.isoformat(" ", "seconds")}, so the '
            "store had nothing of it at that time. Give a later time, or a revision."
        )


def _account() -> str:
    with suppress(KeyError, OSError):  # as in a container, whose account may have no name
        return getpass.getuser()
    return "an unnamed account"
