"""A study's other tables: which columns key them, and from merged text to a typed table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Categories, Column, Floats, LazyColumns, columns_at
from jitai_dash.core.days import DAY
from jitai_dash.core.definitions import PARTICIPANTS, TableRoles, check_table_name
from jitai_dash.core.errors import Advice, InputError, Problem, SpecError
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.spec import Columns, Design, Spec
from jitai_dash.core.text import counted, fold
from jitai_dash.derive.windows import Series
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.assemble import participants
from jitai_dash.ingest.loads import NOTHING
from jitai_dash.ingest.merge import Merged
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.roles import TableColumns
from jitai_dash.ingest.table import STORED, TextTable, concatenate


def section(name: str) -> str:
    """Where the study file describes a table."""
    return "[participants]" if name == PARTICIPANTS else f"[tables.{name}]"


def table_spec(stated: Spec, name: str, names: Sequence[str], where: str = STORED) -> Spec:
    """How a table with these columns is read, in the form that a log's roles have.

    A role that is left out is looked for under the log's name for it, and then under its own.
    """
    people, own = stated.participants, {fold(each): each for each in names}
    given = stated.tables.get(name) or TableRoles(participant=people.id, updated=people.updated)

    def spelled(role: str, column: str) -> str:
        if fold(column) not in own:
            raise roles.missing_column(role, column, names, where, section(name))
        return own[fold(column)]

    def like_the_logs(role: str, *more: str) -> str | None:
        likely = (*roles.listed(getattr(stated.columns, role)), role, *more)
        return next((own[fold(each)] for each in likely if fold(each) in own), None)

    who = given.participant or like_the_logs("participant") or "participant"
    who = spelled("id" if name == PARTICIPANTS else "participant", who)
    time, day = given.time and spelled("time", given.time), given.day and spelled("day", given.day)
    key = [spelled("key", column) for column in given.key]
    if name != PARTICIPANTS and not (time or day):
        time, day = like_the_logs("time"), like_the_logs("day", "date")
        if not (time or day or key):
            raise SpecError(
                f"{where} has no column that says when each row is from. "
                + Advice(f"Name one as time or as day under {section(name)}.", "column")
            )
    columns = TableColumns(
        participant=who,
        decision=(who,) if name == PARTICIPANTS else (*filter(None, [time or day]), *key),
        time=time or False,
        available=False,
        updated=given.updated and spelled("updated", given.updated),
        categories=tuple(own.get(fold(each), each) for each in stated.columns.categories),
        days=day,
        dates=tuple(
            own[fold(each)] for each in people.dates if name == PARTICIPANTS and fold(each) in own
        ),
    )
    design = Design(missing=stated.design.missing, time_zone=stated.design.time_zone)
    return Spec(file=stated.file, design=design).model_copy(update={"columns": columns})


def declared(stated: Spec, name: str, table: TextTable, ids: Collection[str]) -> Spec:
    """The study file, with an entry for this table if it has none. `ids` are the log's."""
    if name in stated.table_names:
        return stated
    check_table_name(name)
    first, names = next(iter(table.columns)), list(table.columns)
    known = {*roles.listed(stated.columns.participant), "participant"}
    shared = set(cells.identifiers(table.columns[first]).levels)
    named = {*map(fold, known)} & {*map(fold, names)}
    who = first if not named and 2 * len(shared & set(ids)) > len(shared) else None
    if name == PARTICIPANTS:
        found = table_spec(stated.changed(name, id=who), name, names, table.name).columns
        return stated.changed(name, id=found.participant)
    trial = stated.changed("tables", **{name: {"participant": who}})
    found = table_spec(trial, name, names, table.name).columns
    keys = {"participant": found.participant, "time": found.time or None, "day": _day_column(found)}
    return stated.changed("tables", **{name: keys})


def _day_column(named: Columns) -> str | None:
    return named.days if isinstance(named, TableColumns) else None


def dated_rows(table: TextTable, spec: Spec) -> TextTable:
    """Without the rows that have no time or day."""
    when = table.cells(roles.listed(spec.columns.decision)[0])
    if spec.columns.decision == (spec.columns.participant,):
        return table
    dated = arrow.not_blank(when)
    if arrow.is_text(when) or spec.design.missing:
        # No time or day is a short cell, so only the short ones need a look.
        longest = max(map(len, (*cells.MISSING, *spec.design.missing)))
        short = np.flatnonzero(arrow.lengths(when) <= longest)
        dated[short] = ~cells.missing(arrow.take(when, short), spec.design.missing)
    return table.where(dated)


def check_table(reader: Reader) -> None:
    """Refuses ids, times and days that cannot be read."""
    reader.check(())
    _days(reader)
    _dates(reader)


def check_distinct(merged: Merged, name: str, where: str) -> None:
    """Refuses different rows that have one key, since no rule could say which of them stands."""
    if not merged.disputed:
        return
    reader, row = merged.reader, np.flatnonzero(merged.conflicting)[:1]
    key = dict.fromkeys(roles.key_columns(reader.roles))
    example = ", ".join(f'{each} "{reader.table.take(row).head()[0][each]}"' for each in key)
    remedy = Advice(
        f"If they are different records, list what tells them apart as key under {section(name)}.",
        "table_key",
    )
    raise InputError(
        f"In {where}, {counted(int(merged.conflicting.sum()), 'row')} share a key with another and "
        f'differ in "{merged.disputed[0]}", as at {example}. '
        + ("Keep one row for each participant." if name == PARTICIPANTS else remedy),
        [Problem(where, 0, merged.disputed[0], example, "has several different rows")],
    )


def _days(reader: Reader) -> tuple[Floats | None, bool]:
    """Each row's day, and whether those are calendar dates."""
    if not (name := _day_column(reader.roles)):
        return None, False
    values = cells.numbers(reader.table.cells(name), reader.spec.design.missing)
    if not (values > 19_000_000).any():
        return values, False
    return np.floor(reader.seconds(name, "UTC") / DAY), True


def _dates(reader: Reader) -> dict[str, Floats]:
    named = reader.roles.dates if isinstance(reader.roles, TableColumns) else ()
    return {fold(name): reader.seconds(name, reader.spec.design.time_zone) for name in named}


@dataclass(frozen=True, eq=False)
class TypedRows:
    """Merged rows of a table. Only text columns keep their text, to spare memory."""

    spec: Spec
    participant: Categories
    arrays: dict[tuple[str, str], Floats]
    """By kind (an axis, a date or a number) and name."""
    words: TextTable
    dated: bool

    @classmethod
    def of(cls, reader: Reader, name: str, numeric: Mapping[str, bool | None]) -> "TypedRows":
        spec, named, (days, dated) = reader.spec, reader.roles, _days(reader)
        axes = {"time": reader.time, "day": days}
        arrays = {("axis", axis): values for axis, values in axes.items() if values is not None}
        arrays |= {("date", own): values for own, values in _dates(reader).items()}
        text = {}
        for own, column in reader.table.columns.items():
            if own in (named.participant, named.time):
                continue
            if numeric.get(own) and own not in named.categories:
                arrays["number", own] = cells.numbers(column, spec.design.missing)
            else:
                text[own] = arrow.spelled(column)  # a typed one shares its data frame's memory
        words = TextTable.of(text, len(reader.table), f'the table "{name}"')
        return cls(spec, participants(reader), arrays, words, dated)

    @classmethod
    def joined(cls, pieces: Sequence["TypedRows"]) -> "TypedRows":
        """The pieces give up their arrays one by one, to spare memory."""
        ids = tuple(dict.fromkeys(level for each in pieces for level in each.participant.levels))
        codes = np.concatenate([each.participant.recoded(ids).codes for each in pieces])
        arrays = {
            key: np.concatenate([each.arrays.pop(key) for each in pieces])
            for key in list(pieces[0].arrays)
        }
        text = concatenate([each.words for each in pieces]).columns
        words = TextTable.of(text, len(codes), pieces[0].words.name)
        dated = any(each.dated for each in pieces)
        return cls(pieces[0].spec, Categories(codes, ids), arrays, words, dated)

    def table(self, name: str, columns: Iterable[str], passed_over: int) -> OtherTable:
        named, arrays, words = self.spec.columns, self.arrays, Reader(self.words, self.spec)
        time, day = arrays.get(("axis", "time")), arrays.get(("axis", "day"))

        def column(own: str) -> Column:
            values = time if own == named.time else arrays.get(("number", own))
            if values is not None and (spoiled := int(np.isinf(values).sum())):
                raise InputError(
                    f'"{own}" in the table "{name}" holds numbers, but not in '
                    f"{counted(spoiled, 'cell')}. "
                    "Correct them, or list them under [design] missing if they mean missing."
                )
            return words.column(own) if values is None else values

        lazy = LazyColumns([own for own in columns if own != named.participant], column)
        dates = {own: values for (kind, own), values in arrays.items() if kind == "date"}
        return _in_order(
            OtherTable(name, self.participant, lazy, time, day, self.dated, dates, passed_over)
        )


def _in_order(table: OtherTable) -> OtherTable:
    """The table by participant and time, so that no window has to sort it again."""
    at = table.day if table.time is None else table.time
    if at is None or isinstance(
        order := Series.of(table.participant.codes, at, NOTHING).rows, slice
    ):
        return table
    return replace(
        table,
        participant=table.participant[order],
        columns=columns_at(table.columns, order),
        time=None if table.time is None else table.time[order],
        day=None if table.day is None else table.day[order],
    )
