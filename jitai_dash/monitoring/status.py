"""Who is taking part, and when: the participants' table and the entered statuses, together.

Nothing here reads an action, a probability or an outcome, so a blinded reader may see it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from jitai_dash.core.arrays import Bools, Categories, Floats, Ints
from jitai_dash.core.days import as_date, as_day, local_days
from jitai_dash.core.definitions import PARTICIPANTS
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.snapshot import ENDED, StatusEntry, StatusSpan
from jitai_dash.core.text import fold

ONE_DAY = timedelta(days=1)
_FAR = 1_000_000


@dataclass(frozen=True)
class Listed:
    """What the participants' table says of one person."""

    enrolled: date | None
    spans: tuple[StatusSpan, ...]


def participants_table(log: Log) -> OtherTable | None:
    return log.derived.tables.get(PARTICIPANTS) if log.derived else None


@per_log
def listed(log: Log) -> dict[str, Listed]:
    """The people in the participants' table, less those with neither a row nor a date of enrolment.

    Where the table has no column for that date, everyone in it is enrolled.
    """
    table, named = participants_table(log), log.spec.participants
    if table is None:
        return {}

    def dates(column: str | None) -> list[date | None]:
        seconds = table.dates.get(fold(column or ""), np.full(len(table), np.nan))
        return [as_date(day) for day in local_days(seconds, log.spec.design.time_zone).tolist()]

    columns = map(dates, (named.enrolled, named.left, *(named.paused or (None, None))))
    found, logged = {}, set(log.participants)
    for name, reason, enrolled, left, start, end in zip(
        table.participant.labels(), _reasons(table, named.reason), *columns, strict=True
    ):
        spans = [StatusSpan("paused", start, end)] if start else []
        spans += [StatusSpan("left", left, None, reason)] if left else []
        if enrolled or not named.enrolled or name in logged:
            found[name] = Listed(enrolled, tuple(spans))
    return found


def _reasons(table: OtherTable, name: str | None) -> list[str]:
    column = table.column(name) if name else np.full(len(table), np.nan)
    if isinstance(column, Categories):
        return [label or "" for label in column.labels()]
    return ["" if np.isnan(code) else f"{code:g}" for code in column]


@per_log
def absences(log: Log, entries: tuple[StatusEntry, ...]) -> Mapping[str, tuple[StatusSpan, ...]]:
    """For each person who was ever not active, the spans in which they were not, in order."""
    entered, table = defaultdict(list), listed(log)
    for entry in entries:
        entered[entry.participant].append(entry.span)
    stated = {name: person.spans for name, person in table.items() if person.spans}
    return {
        name: spans
        for name in {**stated, **entered}
        if (spans := combined(stated.get(name, ()), entered[name]))
    }


def combined(table: Sequence[StatusSpan], entered: Sequence[StatusSpan]) -> tuple[StatusSpan, ...]:
    """One person's spans, with no overlap, from the table's and the entered ones, oldest first.

    An entry overrules earlier entries, and whatever the table dates on or before its first day.
    What the table dates later still counts, so that no entry hides next month's drop-out. Only an
    entry brings back someone who has left or completed, and a pause never does.
    """
    said = list(entered)
    for span in table:
        later = (n for n, each in enumerate(said) if each.start >= span.start and each in entered)
        said.insert(next(later, len(said)), span)
    spans: list[StatusSpan] = []
    for span in _stretches(said):
        last = spans[-1] if spans else None
        if last and last.status == span.status and last.end == span.start - ONE_DAY:
            spans[-1] = replace(span, start=last.start, reason=span.reason or last.reason)
        elif span.status != "active":
            spans.append(span)
    return tuple(spans)


def _stretches(said: Sequence[StatusSpan]) -> Iterator[StatusSpan]:
    """What stands from each date on which something begins or ends, up to the next."""
    turns = sorted({s.start for s in said} | {s.end + ONE_DAY for s in said if s.end})
    for day, until in zip(turns, [*turns[1:], None], strict=True):
        stands = StatusSpan("active", day)
        for span in said:
            overrules = span.source == "entered" and span.status != "paused"
            if span.covers(day) and (overrules or stands.status not in ENDED):
                stands = span
        yield replace(stands, start=day, end=until and until - ONE_DAY)


def span_on(spans: Sequence[StatusSpan], day: date) -> StatusSpan | None:
    """The one that holds a date, if any does."""
    return next((span for span in spans if span.covers(day)), None)


@dataclass(frozen=True, eq=False)
class Away:
    """The spans of those in a log, by participant and then date. Dates count days since 1970."""

    code: Ints
    start: Floats
    stop: Floats
    """The day after its last; far ahead for a span that has no end."""

    @classmethod
    def of(cls, log: Log, spans: Mapping[str, Sequence[StatusSpan]]) -> "Away":
        found = [
            (code, as_day(span.start), as_day(span.end) + 1 if span.end else _FAR)
            for code, name in enumerate(log.participants if spans else ())
            for span in spans.get(name, ())
        ]
        code, start, stop = np.array(found, dtype=np.float64).reshape(-1, 3).T
        return cls(code.astype(np.int64), start, stop)

    def __len__(self) -> int:
        return len(self.code)

    def days(self, codes: Ints, first: Floats | float, last: Floats | float) -> Floats:
        """For some participants, on how many dates from `first` to `last` they were away."""
        return np.asarray(np.fmax(self._before(codes, last + 1) - self._before(codes, first), 0))

    def on(self, codes: Ints, dates: Floats | float) -> Bools:
        return self.days(codes, dates, dates) > 0

    def _before(self, codes: Ints, dates: Floats | float) -> Floats:
        """A count of days away that runs on through one participant after another."""
        if not len(self):
            return np.zeros(len(codes))
        turns = np.column_stack([self.start, self.stop]) + 2.0 * _FAR * self.code[:, None]
        so_far = np.cumsum(np.append(0, self.stop - self.start)).repeat(2)[1:-1]
        return np.asarray(np.interp(dates + 2.0 * _FAR * codes, turns.ravel(), so_far))
