"""What a log must pass before it is stored."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.errors import Advice, NoKey, SpecError
from jitai_dash.core.section import Names
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.keys import KeyPart, repeats
from jitai_dash.ingest.merge import merge_file
from jitai_dash.ingest.reader import FIX_KEY, Reader
from jitai_dash.ingest.table import TextTable

_DECIDING = ("available", "action", "probability")
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_LIST_IT = Advice("list it under [columns] categories.", "categories")
_NAME_KEY = Advice("name a decision column under [columns].", "decision")
FEW = 20
"""So few rows may all have a bad action by accident."""
SHARED = 6
"""So few rows may share their times by accident."""


def check_log(
    reader: Reader,
    numeric: Mapping[str, bool],
    settled: Collection[str] = (),
    names: Sequence[str] = (),
) -> None:
    """Refuses rows that the study file does not fit.

    Args:
        reader: The rows.
        numeric: Whether each of the log's columns so far has held numbers.
        settled: Features that need no second look.
        names: The log's columns, if it has more than these rows.
    """
    spec, own = reader.spec, list(reader.table.columns)
    if reader.decided.any():
        roles.check(spec, names or own, reader.table.name)
    parameters = spec.columns.parameters
    used = (*roles.feature_columns(spec, own), *spec.columns.secondary_outcomes, *parameters)
    known = {*filter(numeric.get, numeric), *parameters}
    reader.check([name for name in used if name in own and name not in settled], known)
    _check_numbering(reader, numeric)
    _check_totals(reader)
    strange = strange_actions(reader)
    if strange and len(reader.table) > FEW and not (reader.action >= 0).any():
        raise SpecError(
            f'"{spec.columns.action}" holds {strange}, but the study\'s actions are '
            f"{', '.join(spec.design.actions)}. "
            + Advice("List them as actions under [design], the reference first.", "actions")
        )


def _check_numbering(reader: Reader, numeric: Mapping[str, bool]) -> None:
    """A word among decision numbers is a slip, and must not turn them all into event ids."""
    named = reader.roles
    for name in set(roles.listed(named.decision)) - {named.time, *named.categories}:
        part = reader.position[roles.listed(named.decision).index(name)] if named.key else None
        part = part or reader.key_part(name)
        if numeric.get(name, _counts(part)):
            bad = ~part.counts | (name == named.decision) & (part.values != np.floor(part.values))
            remedy = f'{FIX_KEY} If "{name}" holds ids, ' + _LIST_IT
            reader.table.refuse(name, bad, "is not a whole decision number", remedy)


def _counts(part: KeyPart) -> bool:
    return 2 * int(np.count_nonzero(part.counts)) > len(part.counts)


def check_key(reader: Reader) -> None:
    """Refuses a time that cannot tell one file's rows apart. A few conflicts are only flagged."""
    time = reader.roles.time
    if not time or time not in roles.position_columns(reader.roles):
        return
    twice = np.zeros(len(reader.table), dtype=bool)
    twice[reader.repeated_hour()[0]] = True
    remedy = "Write these times with their offset, or " + _NAME_KEY
    reader.table.refuse(time, twice, "came twice when the clocks went back, so is no key", remedy)
    remedy = Advice(
        "Under [columns], name what tells them apart as decision, or set key = false to keep "
        "every row.",
        "key",
    )
    several, days = reader.spec.design.decisions_per_day or 1, reader.table.cells(time)
    alone = several > 1 and not reader.roles.decision and len(days) and arrow.is_text(days)
    if alone and arrow.matches(days, "^[0-9]{4}-[0-9]{2}-[0-9]{2}$").all():
        raise NoKey(
            f'"{time}" is no key: it holds dates, with {several} decisions a day. ' + remedy
        )
    if repeats(reader.key) < SHARED // 2:
        return
    merged = merge_file(reader)
    shared = int(arrow.among(reader.key, merged.key[merged.conflicting]).sum())
    if shared >= max(SHARED, len(reader.key) / 10):
        raise NoKey(
            f'"{time}" is no key: {shared:,} rows of {reader.table.name} share their time with a '
            "different row of the same participant. " + remedy
        )


def _check_totals(reader: Reader) -> None:
    ids, idle = reader.participant, reader.action < 0
    if ids is not None and reader.roles.participant and idle.any():
        totals = np.array([fold(name).rstrip(":") in _TOTALS for name in ids.levels], dtype=bool)
        bad, why = totals[ids.codes] & idle, "looks like a row of totals"
        reader.table.refuse(reader.roles.participant, bad, why, "Remove it from the file.")


def strange_actions(reader: Reader) -> str:
    column = reader.table.cells(reader.roles.action or "").filter(arrow.wrap(reader.action < 0))
    levels = cells.categories(column, reader.spec.design.missing).levels
    return ", ".join(f'"{level[:40]}"' for level in sorted(levels)[:5])


def numeric_columns(reader: Reader, settled: Collection[str]) -> dict[str, bool | None]:
    """Whether each column holds numbers, by its first values; None if it is empty or settled."""
    found: dict[str, bool | None] = dict.fromkeys(reader.table.columns)
    for name in found.keys() - settled:
        start = arrow.sample(reader.table.columns[name])
        values = cells.numbers(start, reader.spec.design.missing)
        found[name] = None if np.isnan(values).all() else cells.mostly_numbers(start, values)
    for name, part in zip(roles.position_columns(reader.roles), reader.position, strict=True):
        if name != reader.roles.time and len(reader.table):
            found[name] = _counts(part)
    return found


def check_file(table: TextTable, spec: Spec, correcting: bool) -> None:
    """Refuses a file that lacks the key, or has decisions and lacks what each of them needs."""
    names, named = list(table.columns), spec.columns
    keyed = bool(roles.position_columns(named))
    key = ("decision" if named.decision else "time",) * (keyed or bool(named.decision))
    roles.require(spec, ("participant", *key), names, table.name)
    deciding = _inputs(spec, roles.role_columns(named, _DECIDING), names)
    outcomes = _inputs(spec, roles.outcome_columns(named), names)
    if not keyed or not (correcting or (outcomes and not deciding)):
        roles.require(spec, ("available",), names, table.name)
        # Rows on which no one was available need no action.
        available = cells.numbers(table.cells(named.available or ""))
        if named.action not in names and (available.any()):
            roles.require(spec, ("action",), names, table.name)


def _inputs(spec: Spec, columns: Names, names: list[str]) -> list[str]:
    """The logged columns behind some roles, but for the key, which every row has."""
    key = roles.key_columns(spec.columns)
    return [name for name in roles.inputs(spec, columns, names) if name not in key]


def decision_points(table: TextTable, spec: Spec, correcting: bool = False) -> TextTable:
    """Without the rows that say nothing of any decision, such as REDCap's for other forms.

    A correction that has no action column is taken whole, since a blank in it clears a value.
    """
    named = spec.columns
    if not roles.position_columns(named) or (correcting and named.action not in table.columns):
        return table
    if "action" in roles.derived_roles(spec):  # a blank may then say that nothing was sent
        return table
    telling = np.zeros(len(table), dtype=bool)
    told = (*roles.role_columns(named, _DECIDING), *roles.outcome_columns(named))
    for name in _inputs(spec, told, list(table.columns)):
        telling[~telling] = ~cells.missing(table.cells(name).filter(arrow.wrap(~telling)))
        if telling.all():
            return table
    return table.where(telling)


def with_waiting(table: TextTable) -> TextTable:
    """An export's outcomes that wait for their decision, as they came: without its columns."""
    if roles.WAITING not in table.columns:
        return table
    waiting = cells.numbers(table.columns[roles.WAITING]) == 1
    columns = {
        name: arrow.where(~waiting | arrow.not_blank(text), arrow.spelled(text))
        for name, text in table.columns.items()
        if name != roles.WAITING
    }
    return replace(table, columns=columns)
