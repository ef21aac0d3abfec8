"""A log advanced by the rows that have come since it was built.

What a key comes to depends on its own rows alone. So only the keys that later loads touch are
merged again, and their rows take the place of the old ones. Where that might not give what a fresh
build gives, nothing is advanced.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Categories, Column, Floats, Ints, LazyColumns
from jitai_dash.core.errors import InputError
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.text import in_natural_order
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.content import Content
from jitai_dash.ingest.loads import FILES, Loads, Versions
from jitai_dash.ingest.merge import Merged, merge
from jitai_dash.ingest.reader import Reader, attempt
from jitai_dash.ingest.table import TextTable

MOST_ROWS = 50_000
"""Beyond so many rows since the fresh build, another makes the next advances cheaper."""
COLUMNS_AHEAD = 16
_ROLES = (
    *("decision", "available", "action", "outcome", "logged_probability", "time", "day"),
    *("delivered", "excluded", "conflicting", "outcome_changed"),
)


class Base:
    """A log that was built afresh, with what it was built from."""

    def __init__(self, content: Content, exclusions: Sequence[Exclusion]) -> None:
        self.content, self.exclusions, merged = content, exclusions, content.merged
        self.decisions, self.waiting = merged.decisions(), merged.waiting()
        self.decisions.reader.read_ahead()
        self.log = build_log(self.decisions, exclusions)
        self._texts: dict[str, Categories] = {}

    def texts(self, name: str) -> Categories:
        """A column's cells as they were written, in the log's order."""
        if name not in self._texts:
            written = arrow.distinct(self.decisions.reader.table.cells(name))
            self._texts[name] = written[self.log.source]
        return self._texts[name]

    def read_ahead(self) -> None:
        """Converts the context and then other numbers, so that no analysis waits for its first."""
        log, numeric = self.log, self.content.headers.numeric
        named = (*roles.feature_columns(log.spec, list(numeric)), *filter(numeric.get, numeric))
        spare = log.columns.keys() - {*roles.role_columns(log.spec.columns)}
        names = [name for name in dict.fromkeys(named) if name in spare]
        attempt([partial(log.column, name) for name in names[:COLUMNS_AHEAD]], len(log))

    def advanced(
        self, later: Content, exclusions: Sequence[Exclusion], afresh: Callable[[], Log]
    ) -> tuple[Log, int] | None:
        """The log at a later revision and how many outcomes wait, or None if it cannot be told.

        Args:
            later: That revision, with only the rows that were stored since this one.
            exclusions: Those of that revision.
            afresh: Builds the same log from all its rows, for a column that must be refused.
        """
        if exclusions != self.exclusions or not self._leads_to(later):
            return None
        content, loads = self.content, later.loads
        held = loads.runs_after(content.loads.revision)[0]
        again = loads.arrivals(content.live, held)[0] if len(held) else held
        touched = np.append(later.reader.buckets, content.reader.buckets[again])
        if len(touched) > MOST_ROWS:
            return None
        earlier = np.flatnonzero(arrow.among(content.reader.buckets, touched))
        rows = content.live.take(earlier).then(later.live)
        if (merged := self._merged(rows, loads)) is None:
            return None
        changed = merged.decisions()
        part = build_log(changed, exclusions)
        if len(part) and not self._ordered_alike(changed.reader, part):
            return None
        kept = np.flatnonzero(~arrow.among(self._buckets, touched))
        log = _Splice(self, kept, part, changed.reader.table).log(afresh)
        waiting = ~arrow.among(self.waiting.reader.buckets, touched)
        return (log, int(waiting.sum() + (~merged.decided).sum())) if self._settled(log) else None

    @cached_property
    def _buckets(self) -> Ints:
        return self.decisions.reader.buckets[self.log.source]

    def _leads_to(self, later: Content) -> bool:
        """Whether all that has happened since is that more rows have come."""
        content, then, now = self.content, self.content.loads, later.loads
        return (
            bool(len(self.log) and content.reader.position)
            and content.stored.file[-1] // FILES <= then.revision <= now.revision
            and then.revision > then.first_rules
            and (later.stated, later.headers.names) == (content.stated, content.headers.names)
            and later.headers.late == content.headers.late
            and (now.since, {*now.undone}) == (then.since, {*then.undone})
            and None not in now.files.values()
            and now.unsettled(self.log.spec) == then.unsettled(self.log.spec)
        )

    def _merged(self, rows: Versions, loads: Loads) -> Merged | None:
        """What some keys come to, unless it may depend on the other keys' rows."""
        reader = Reader(loads.readable(rows, self.log.spec), self.log.spec)
        merged = merge(reader, rows, loads)
        doubtful = merged.by_context or self.decisions.by_context or len(reader.repeated_hour()[0])
        return None if doubtful else merged

    def _ordered_alike(self, reader: Reader, part: Log) -> bool:
        """Whether its keys are numbers and words where this log's are."""
        pairs = zip(reader.position, self.decisions.reader.position, strict=True)
        alike = all((ours.words is None) == (theirs.words is None) for ours, theirs in pairs)
        return alike and (part.numbered or not self.log.numbered)

    def _settled(self, log: Log) -> bool:
        """Whether its rows' own numbers or times give their order, whatever order they came in."""
        gaps = log.time is not None and bool(np.isnan(log.time).any())
        if log.numbered:
            return not (gaps and log.conflicting.any())
        if log.time is None or gaps:
            return False
        codes = log.participant.codes
        ties = (log.time[1:] == log.time[:-1]) & (codes[1:] == codes[:-1])
        return not (log.spec.columns.decision and ties.any())


class _Splice:
    """The `kept` rows of a base, with the rows of another log among them."""

    def __init__(self, base: Base, kept: Ints, part: Log, text: TextTable) -> None:
        self.base, self.part, self.text, old = base, part, text, base.log
        new = set(part.participants).difference(old.participants)
        ids = in_natural_order([*old.participants, *new]) if new else old.participants
        codes = [each.participant.recoded(ids).codes for each in (old, part)]
        at = [each.decision if old.numbered else each.time for each in (old, part)]
        # Complex numbers sort by one part and then the other. Log.build makes sure of the order.
        theirs, ours = (c + 1j * (0 if a is None else a) for c, a in zip(codes, at, strict=True))
        places = np.maximum.accumulate(theirs.searchsorted(ours))
        self.rows = np.insert(kept, kept.searchsorted(places), len(old) + np.arange(len(part)))
        self.participant = Categories(self._of(*codes), tuple(ids))

    def log(self, afresh: Callable[[], Log]) -> Log:
        old, named = self.base.log, self.base.log.spec.columns
        arrays = {name: self._of(getattr(old, name), getattr(self.part, name)) for name in _ROLES}
        policy = None
        if named.policy:
            policy = cells.categories(self._texts(named.policy), old.spec.design.missing)
        if not old.numbered:
            del arrays["decision"]
        known = {named.time: arrays["time"], named.participant: self.participant}
        log = Log.build(
            old.spec,
            participant=self.participant,
            numbered=old.numbered,
            policy=policy,
            columns=LazyColumns(old.columns, lambda n: known[n] if n in known else self._column(n)),
            **arrays,
        )

        def column(name: str) -> Column:
            try:
                return log.columns[name]
            except InputError:  # which must name the row as a fresh build does
                return afresh().columns[name]

        return replace(log, columns=LazyColumns(old.columns, column))

    def _of(self, old: Any, new: Any) -> Any:
        return None if old is None else np.concatenate([old, new])[self.rows]

    def _texts(self, name: str) -> Categories:
        """A column's cells as they were written."""
        old, new = self.base.texts(name), arrow.distinct(self.text.cells(name))[self.part.source]
        levels = tuple(dict.fromkeys(old.levels + new.levels))
        return Categories(self._of(old.codes, new.recoded(levels).codes), levels)

    def _column(self, name: str) -> Column:
        """Numbers stay numbers. Whether any other column is text is for all its cells to say."""
        spec = self.base.log.spec
        old, new = self.base.log.columns[name], self.part.columns[name]
        if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
            values: Floats = self._of(old, new)
            if np.fmax.reduce(values) > 0:  # or it may be nothing but the letter F
                return values
        text = arrow.labels(self._texts(name))
        return Reader(TextTable.of({name: text}, len(text)), spec).column(name)
