"""Which value stands, where a key has come with several. docs/logs.md states these rules."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jitai_dash.core.arrays import Bools, Floats, Ints, Runs
from jitai_dash.ingest.loads import FILES, Loads, Versions


@dataclass(frozen=True, eq=False)
class Claims:
    """What the rows of some keys say in one column."""

    rows: Versions
    key: Ints
    code: Ints
    """The same for equal values, and -1 for none."""
    given: Bools
    """The row's file had the column, if only blank."""
    alone: Bools
    """The row brought an outcome, and no decision."""
    updated: Floats | None


@dataclass(frozen=True, eq=False)
class Verdict:
    """For each row of the claims."""

    source: Ints
    """The row that gives its key's value; -1 where none has one."""
    stands: Bools
    """The row's value is not overruled. Different values that stand are in conflict."""
    passed_over: dict[str, Bools]
    """By reason, the rows of the latest load whose value gave way to another."""


class Arrivals:
    """Each time that a row came, by key and then in order."""

    def __init__(self, claims: Claims, loads: Loads) -> None:
        row, file = loads.arrivals(claims.rows)
        posted = loads.posted(file)
        # Within a load, an outcome that comes alone is later than its decision. A post keeps order.
        order = np.lexsort((row, file, claims.alone[row] & ~posted, file // FILES, claims.key[row]))
        self.row, self.file, self.posted = row[order], file[order], posted[order]
        self.revision, self.code = self.file // FILES, claims.code[self.row]
        self.claims, self.loads, self.keys = claims, loads, Runs(claims.key[self.row])
        self.known: Bools = self.code >= 0

    def first_with_value(self, among: Bools) -> Ints:
        """For each of some arrivals, the first of them with the same key and value."""
        some, first = np.flatnonzero(among), np.arange(len(among))
        pair = self.keys.run[some] * (self.code.max(initial=0) + 2) + self.code[some] + 1
        _, earliest, place = np.unique(pair, return_index=True, return_inverse=True)
        first[some] = some[earliest[place]]
        return first

    def novel(self, among: Bools) -> Bools:
        """Those whose value no earlier load gave."""
        return np.where(self.revision[self.first_with_value(among)] == self.revision, among, False)

    @cached_property
    def corrections(self) -> Bools:
        """The cells of each key's latest correction.

        People correct with whole rows, so a cell is one only if it departs from what came before.
        """
        keys, revision, never = self.keys, self.revision, self.loads.revision + 1

        def since(among: Bools) -> Ints:
            return -keys.most(np.where(among, -revision, -never))

        first_code = self.code[-keys.most(np.where(self.known, -keys.place, 1 - len(revision)))]
        valued = revision > since(self.known)
        departs = (self.code != first_code) | (
            revision > since(self.known & (self.code != first_code))
        )
        fills = self.known & (revision > revision[keys.starts][keys.run])
        fixes = self.loads.corrects(self.file) & self.claims.given[self.row]
        fixes &= self.known | (revision > self.loads.first_rules)
        fixes &= revision >= since(fixes & np.where(valued, departs, fills))
        fixes &= revision == keys.most(revision * fixes)
        latest: Bools = fixes & (self.known | ~keys.any(fixes & self.known))
        return latest

    def verdict(self, revisable: bool, has_news: Callable[[Ints], Bools]) -> Verdict:
        """`has_news` says whether files brought a row or a value that was new to the study."""
        keys, stands, steps = self.keys, self.known, {}
        if (updated := self.claims.updated) is not None:
            stamp = updated[self.row]
            stands = stands & ~(stamp < keys.most(np.where(stands, stamp, np.nan)))
            steps["updated_earlier"] = stands
        if revisable:
            stale = stands & ~self.posted & ~self.novel(stands)
            stale[stale] = ~has_news(self.file[stale])
            steps["older_file"] = stands = stands & ~stale
            steps["revised_since"] = stands = stands & self._of_latest_kind(stands)
            last = keys.last(stands)
            latest = np.where(self.posted, keys.place == last, self.revision == self.revision[last])
            stands = stands & latest
        corrected = keys.any(self.corrections)
        stands = np.where(corrected, self.corrections, stands)
        last = keys.last(stands)
        # A value keeps its first spelling, so that a file that was only saved anew changes nothing.
        same = self.first_with_value(self.known)
        source = np.where(corrected | (last < 0), last, same[last])
        lost = self.known & (self.revision == self.loads.revision) & ~stands
        lost &= self.code != self.code[last]
        passed = {"corrected": lost & corrected}
        lost &= ~corrected
        for reason, kept in steps.items():
            passed[reason], lost = lost & ~kept, lost & kept
        sources = np.empty(len(self.claims.key), dtype=np.int64)
        sources[self.row] = np.where(source < 0, -1, self.row[source])
        stands = np.bincount(same[stands], minlength=len(same))[same] > 0
        return Verdict(sources, self._rows(stands), {k: self._rows(v) for k, v in passed.items()})

    def _of_latest_kind(self, among: Bools) -> Bools:
        """Decisions, or outcomes that came alone: whichever last changed its value.

        So an export that repeats its outcome does not take back one revised since, and the reverse.
        """
        alone, changes = self.claims.alone[self.row], among.copy()
        for kind in (alone, ~alone):
            some = np.flatnonzero(among & kind)
            same = (np.diff(self.keys.run[some]) == 0) & (np.diff(self.code[some]) == 0)
            changes[some[1:][same & ~self.posted[some[1:]]]] = False
        latest: Bools = alone == alone[self.keys.last(changes)]
        return latest

    def _rows(self, arrivals: Bools) -> Bools:
        return np.bincount(self.row[arrivals], minlength=len(self.claims.key)) > 0
