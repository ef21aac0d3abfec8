"""Everyone who has enrolled, with their status. It is safe under blinding."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import get_args

import numpy as np

from jitai_dash.core.days import as_date, local_days
from jitai_dash.core.errors import SpecError
from jitai_dash.core.log import Log, find_id, per_log
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.snapshot import ENDED, ParticipantStatus, Snapshot, StatusEntry, StatusSpan
from jitai_dash.core.text import natural_key
from jitai_dash.monitoring.status import ONE_DAY, absences, listed, span_on
from jitai_dash.monitoring.trial import Trial


@dataclass(frozen=True)
class Person:
    participant: str
    enrolled: date | None
    """From the participants' table, or else the date of their first row."""
    first_row: date | None
    last_row: date | None
    decisions: int
    """All their rows in the log; 0 for someone who has yet to start."""
    spans: tuple[StatusSpan, ...]
    """When they were not active, in order and with no overlap."""

    def span_on(self, day: date) -> StatusSpan | None:
        """Why they were not active on a date; None if they were."""
        return span_on(self.spans, day)

    def status_on(self, day: date) -> ParticipantStatus:
        span = self.span_on(day)
        return span.status if span else "active"

    def check_entry(self, entry: StatusSpan) -> None:
        """Refuses a status that would change nothing, or whose date must be a slip."""
        then = self.span_on(entry.start)
        if entry.status == "paused" and then and then.status in ENDED and then.source != "design":
            raise SpecError(
                f'"{self.participant}" {then.status} on {then.start}, so a pause would change '
                "nothing. If they are back, record them as active first."
            )
        if entry.status in ENDED and self.enrolled and entry.start < self.enrolled:
            raise SpecError(
                f'"{self.participant}" enrolled on {self.enrolled}, so they cannot have '
                f"{entry.status} on {entry.start}. Give a later date."
            )


@dataclass(frozen=True)
class Participation(Result):
    """Those in the log or the participants' table. With `withdrawn`, it is all who enrolled."""

    today: date
    """The date on which `counts` and the table give each person's status."""
    withdrawn: int
    """How many had enrolled and were then erased, whether or not they had rows."""
    withdrawn_without_rows: int
    people: tuple[Person, ...] = field(repr=False)
    zone: str = field(metadata=INTERNAL)

    @cached_property
    def _by_id(self) -> dict[str, Person]:
        return {person.participant: person for person in self.people}

    def __getitem__(self, participant: str) -> Person:
        return self._by_id[find_id(participant, self._by_id)]

    def __contains__(self, participant: str) -> bool:
        return participant in self._by_id

    @property
    def ids(self) -> list[str]:
        return list(self._by_id)

    @cached_property
    def reasons(self) -> list[str]:
        """Those that editors have entered, the most used first."""
        spans = (span for person in self.people for span in person.spans)
        counts = Counter(span.reason for span in spans if span.reason and span.source == "entered")
        return [reason for reason, _ in counts.most_common()]

    @cached_property
    def counts(self) -> dict[ParticipantStatus, int]:
        counts = Counter(person.status_on(self.today) for person in self.people)
        return {status: counts[status] for status in get_args(ParticipantStatus)}

    def rows(self) -> list[Row]:
        rows = []
        for person in self.people:
            span = person.span_on(self.today)
            rows.append(
                {
                    "participant": person.participant,
                    "status": span.status if span else "active",
                    "from": span and span.start,
                    "to": span and span.end,
                    "reason": span.reason if span else "",
                    "enrolled": person.enrolled,
                    "last_row": person.last_row,
                    "decisions": person.decisions,
                }
            )
        return rows


def participation(snapshot: Snapshot, today: date | None = None) -> Participation:
    """By default on the date of the snapshot's newest row or change, whichever is later."""
    log, entries, unlogged = snapshot.log, snapshot.statuses, snapshot.withdrawn_without_rows
    today = today or Trial(log, changes=snapshot.changes).today
    enrolled, zone = people(log, entries), log.spec.design.time_zone
    return Participation(today, snapshot.withdrawn + unlogged, unlogged, enrolled, zone)


@per_log
def people(log: Log, entries: tuple[StatusEntry, ...]) -> tuple[Person, ...]:
    """Someone whose rows span the planned stay has completed it, unless said to be away."""
    trial, table, away = Trial(log), listed(log), absences(log, entries)
    zone, planned = log.spec.design.time_zone, log.spec.design.days_per_participant or np.inf
    firsts, lasts = (
        map(as_date, local_days(times, zone).tolist())
        for times in (trial.each(np.fmin, trial.times), trial.last_seen)
    )
    through = (trial.days_in_study >= planned).tolist()
    columns = zip(firsts, lasts, np.diff(log.bounds).tolist(), through, strict=True)
    logged = dict(zip(log.participants, columns, strict=True))
    others = table.keys() - logged.keys()
    found = []
    for name in sorted([*logged, *others], key=natural_key) if others else logged:
        first, last, decisions, done = logged.get(name, (None, None, 0, False))
        spans = away.get(name, ())
        if done and last and not any(span.status in ENDED for span in spans):
            spans = _completed(spans, last)
        enrolled = table[name].enrolled if name in table else None
        found.append(Person(name, enrolled or first, first, last, decisions, spans))
    return tuple(found)


def _completed(spans: tuple[StatusSpan, ...], last: date) -> tuple[StatusSpan, ...]:
    if any(span.end is None or span.end > last for span in spans):
        return spans
    return (*spans, StatusSpan("completed", last + ONE_DAY, source="design"))
