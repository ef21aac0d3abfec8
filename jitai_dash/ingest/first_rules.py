"""The rules under which a store of format version 1 merged its loads.

They apply to a key until a later load holds it, so that old revisions keep their rows.
"""

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints
from jitai_dash.ingest import roles
from jitai_dash.ingest.compare import value_codes
from jitai_dash.ingest.loads import FILES, Loads, Versions
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.repeats import Repeats
from jitai_dash.ingest.standing import Claims, Verdict


class FirstRules(Repeats):
    def __init__(
        self, reader: Reader, every: Versions, loads: Loads, key: Ints, rows: Ints
    ) -> None:
        row, file = loads.arrivals(every)
        last, corrected = np.zeros((2, len(every)), dtype=np.int64)
        np.maximum.at(last, row, file // FILES)
        np.maximum.at(corrected, row, file // FILES * loads.corrects(file))
        rows = rows[np.lexsort((last[rows], key[rows]))]
        super().__init__(reader, every, loads, key, rows)
        self.first, self.last, self.corrected = (
            loads.first(every)[rows],
            last[rows],
            corrected[rows],
        )

    def key_source(self) -> Ints:
        return self.keys.most(self.keys.place)

    def codes(self, column: arrow.Cells, name: str) -> Ints:
        return value_codes(column, name, self.spec, all_numbers=True)

    def verdict(self, name: str, some: Ints, claims: Claims) -> Verdict:
        """An outcome is the latest; any other values conflict, back to the last correction."""
        code, place = np.full(len(self.rows), -1), np.full(len(self.rows) + 1, -1)
        code[some], place[some] = claims.code, np.arange(len(some))
        known, since = code >= 0, self.keys.most(self.corrected)
        if name in roles.outcome_columns(self.spec.columns):
            known &= self._of_latest_kind(code)
            since = self.last[self.keys.last(known)]
        return Verdict(place[self.keys.last(known)][some], (known & (self.last >= since))[some], {})

    def _of_latest_kind(self, code: Ints) -> Bools:
        alone, came = ~self.decided, self.first.copy()
        series = 2 * self.keys.run + alone
        rows = np.flatnonzero(code >= 0)
        rows = rows[np.lexsort((came[rows], series[rows]))]
        earlier, later = rows[:-1], rows[1:]
        came[later[(series[earlier] == series[later]) & (code[earlier] == code[later])]] = 0
        arrival = 2 * np.maximum(came, self.corrected) + alone
        latest: Bools = self.keys.most(np.where(code >= 0, arrival, 0)) % 2 == alone
        return latest

    def side_codes(self, taking: Bools, code: Ints, source: Ints) -> Ints:
        return np.where(taking, code, -1)

    def shown(self, name: str) -> Ints:
        """Each side keeps its own value, unless the latest came from a row that takes no side."""
        source, present = self.source[name], arrow.not_blank(self.reader.table.columns[name])
        own = (self.side > 0) & (self.side[source] > 0) & present[self.rows]
        return np.where(own, self.keys.place, source)
