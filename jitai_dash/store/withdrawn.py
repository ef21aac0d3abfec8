"""The register of those who have withdrawn, which keeps them out of all that is stored later.

It holds keyed hashes of their ids, and the shape of each id that could be found in free text.
"""

import hashlib
import hmac
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from jitai_dash.core import arrow
from jitai_dash.core.arrow import Cells
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold, likeness
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.table import TextTable
from jitai_dash.store import catalog
from jitai_dash.store.database import StoreError
from jitai_dash.store.engine import Connection, insert

MARK = "[withdrawn]"
_PADDED_TO = 8
_LETTER = r"[^\W\d_]"


@dataclass(frozen=True)
class Screened:
    withdrawn: int = 0
    """Rows of people who have withdrawn."""
    doubtful: Counter[str] = field(default_factory=Counter)
    """The rows of each new id that may be one of theirs."""

    @property
    def held_back(self) -> int:
        return self.doubtful.total()


def distinctive(participant: str) -> bool:
    """Whether an id can be told in free text. One like 7 would match other things."""
    lettered = len(participant) >= 3 and any(map(str.isalpha, participant))
    return lettered or (len(participant) >= 6 and participant.isdigit())


class Withdrawn:
    def __init__(self, connection: Connection, study: catalog.Entry) -> None:
        self._connection, self._study = connection, study
        query = (
            f"SELECT digest, header, likeness, shape FROM withdrawn WHERE study = {study.number}"
        )
        rows = connection.execute(query).fetchall()
        self._in_column = {(header, digest) for digest, header, _, _ in rows}
        self._likenesses = {alike for _, _, alike, _ in rows if alike}
        self._shapes = sorted({shape for *_, shape in rows if shape})
        self._id_columns = {header for _, header, alike, _ in rows if header and alike}

    def __bool__(self) -> bool:
        return bool(self._in_column)

    @cached_property
    def _key(self) -> bytes:
        return catalog.key(self._connection, self._study, "withdrawal")

    def _digest(self, text: str) -> bytes:
        return hmac.digest(self._key, text.encode(errors="replace"), hashlib.sha256)

    def add(self, value: str, header: str, is_id: bool) -> None:
        """Registers an id, or the value of another column that would serve as one."""
        alike = self._digest(likeness(value)) if is_id else None
        shape = _shape(value) if is_id and distinctive(value) else None
        headers = [fold(header), None] if shape else [fold(header)]
        rows = [(self._study.number, self._digest(value), each, alike, shape) for each in headers]
        insert(self._connection, "withdrawn", rows)

    def has(self, participant: str, header: str) -> bool:
        """A short id counts only in its own column: 7 may be someone else in another."""
        digest = self._digest(participant)
        return bool({(fold(header), digest), (None, digest)} & self._in_column)

    def _resembles(self, participant: str) -> bool:
        bare = likeness(participant)
        spellings = (bare, bare.upper(), *(bare.zfill(size) for size in range(_PADDED_TO + 1)))
        return self._digest(bare) in self._likenesses or any(
            (None, self._digest(each)) in self._in_column for each in spellings
        )

    def refuse(self, participants: Iterable[str | None], spec: Spec) -> None:
        """A page that was open before a withdrawal must not write the id back."""
        header = spec.columns.participant or "participant"
        if self and any(name and self.has(name, header) for name in participants):
            raise StoreError("This names a participant who has withdrawn. Reload the study.")

    def screen(
        self,
        table: TextTable,
        spec: Spec,
        admit: Collection[str],
        known: Callable[[], Collection[str]],
        study: Spec,
    ) -> tuple[TextTable, Screened]:
        """The table without their rows or any mention of them. `known` gives the stored ids.

        `spec` has the table's own roles. Its ids are those of the `study`, under any heading.
        """
        header = spec.columns.participant
        if not header:
            return table, Screened()
        ids = arrow.distinct(table.cells(header))
        in_log = study.columns.participant or "participant"
        gone = np.array([self.has(name, in_log) for name in ids.levels], dtype=bool)
        doubt = np.array([self._resembles(name) for name in ids.levels], dtype=bool)
        for name in [n for n in table.columns if fold(n) in self._id_columns and n != header]:
            former = arrow.distinct(table.columns[name])
            theirs = np.array([self.has(value, name) for value in former.levels], dtype=bool)
            doubt[ids.codes[theirs[former.codes]]] = True
        doubt &= ~gone
        if doubt.any():
            accepted = {"", *known(), *admit}
            doubt &= np.array([name not in accepted for name in ids.levels])
        sizes = np.bincount(ids.codes, minlength=len(gone))
        doubtful = Counter({ids.levels[code]: int(sizes[code]) for code in np.flatnonzero(doubt)})
        kept = table.take(np.flatnonzero(~(gone | doubt)[ids.codes]))
        return self.scrubbed(kept, spec), Screened(int(sizes[gone].sum()), doubtful)

    def scrubbed(self, table: TextTable, spec: Spec) -> TextTable:
        """A remark that names one of them is blanked. In a feature, a mark takes the id's place."""
        features = roles.fixed_columns(spec, list(table.columns))
        columns = dict(table.columns)
        for name in columns.keys() - set(roles.role_columns(spec.columns)) if self._shapes else ():
            columns[name] = self._scrubbed(columns[name], name in features)
        return replace(table, columns=columns)

    @property
    def _pattern(self) -> str:
        """For Arrow and DuckDB, which have their own way to say "a letter"."""
        shapes = "|".join(self._shapes).replace(_LETTER, r"\pL")
        return rf"(^|[^\pL\d])({shapes})($|[^\pL\d])"

    def suspected(self, column: str) -> str:
        """SQL for the cells that may mention one of them."""
        pattern = self._pattern.replace("'", "''")
        return f"regexp_matches({column}, '{pattern}')" if self._shapes else "false"

    def _scrubbed(self, column: Cells, feature: bool) -> Cells:
        suspect = arrow.matches(column, self._pattern)
        suspect[suspect] = ~arrow.matches(column.filter(arrow.wrap(suspect)), cells.PLAIN)
        found = arrow.distinct(column.filter(arrow.wrap(suspect)))
        clean = [self.text(cell, distinct=True) for cell in found.levels]
        if clean == list(found.levels):
            return column
        if not feature:
            clean = [new * (new == old) for new, old in zip(clean, found.levels, strict=True)]
        replaced = arrow.take(arrow.text(clean), found.codes)
        return pc.replace_with_mask(column, arrow.wrap(suspect), replaced)

    def text(self, text: str, distinct: bool = False) -> str:
        """With a mark in place of each of their ids. `distinct` gives each person their own."""
        for shape in self._shapes:
            mentions = re.finditer(rf"(?<![^\W_])(?=({shape})(?![^\W_]))", text)
            for mention in {match[1] for match in mentions}:
                if (digest := self._digest(likeness(mention))) in self._likenesses:
                    mark = f"[withdrawn {digest.hex()[:4]}]" if distinct else MARK
                    text = re.sub(rf"(?<![^\W_]){re.escape(mention)}(?![^\W_])", mark, text)
        return text

    def value(self, value: Any) -> Any:
        """`text` for all the text in some JSON. An entry that is keyed by one of them goes."""
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items() if self.text(key) != MARK}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _shape(participant: str) -> str:
    """A pattern for text with letters, digits and signs in the same places."""
    return "".join(
        _LETTER if each.isalpha() else r"\d" if each.isdecimal() else re.escape(each)
        for each in participant
    )
