"""From merged rows to the typed log."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from jitai_dash.core.arrays import Bools, Categories, Column, Floats, Ints, LazyColumns
from jitai_dash.core.errors import InputError
from jitai_dash.core.log import Log, one_participant
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.text import in_natural_order
from jitai_dash.ingest import roles
from jitai_dash.ingest.keys import KeyPart, ranks
from jitai_dash.ingest.merge import Merged
from jitai_dash.ingest.notation import FIX_DECIMAL
from jitai_dash.ingest.reader import Reader


def build_log(merged: Merged, exclusions: Sequence[Exclusion] = ()) -> Log:
    merged = merged.decisions()
    reader, loads = merged.reader, merged.loads
    numbered = is_numbered(reader)
    decision = _decision(reader, numbered)
    time = reader.time
    if time is not None and decision is not None and loads.revision > loads.first_rules:
        time = _in_order_of(decision, time, reader)
    unsettled = loads.unsettled(reader.spec)

    def column(name: str) -> Column:
        if name in unsettled:
            raise InputError(f'The numbers in "{name}" could be decimals or whole. {FIX_DECIMAL}')
        if name == reader.roles.participant and reader.participant is not None:
            return reader.participant.recoded(in_natural_order(reader.participant.levels))
        return time if time is not None and name == reader.roles.time else reader.column(name)

    names = [name for name in reader.table.columns if name != roles.EXCLUDED]
    return Log.build(
        reader.spec,
        action=reader.action,
        outcome=reader.outcome,
        participant=reader.participant,
        decision=decision,
        numbered=numbered,
        available=None if reader.available is None else reader.available == 1,
        logged_probability=reader.probability,
        time=time,
        day=reader.day,
        policy=reader.policy,
        delivered=reader.delivered,
        excluded=reader.excluded | (excluded_by(exclusions, merged) >= 0),
        conflicting=merged.conflicting,
        outcome_changed=merged.outcome_changed,
        columns=LazyColumns(names, column),
    )


def is_numbered(reader: Reader) -> bool:
    """Whether one column counts the decisions."""
    parts = _decision_parts(reader)
    return isinstance(reader.roles.decision, str) and bool(parts[0].counts.all())


def _decision_parts(reader: Reader) -> list[KeyPart]:
    if reader.roles.decision and reader.position:
        return reader.position
    return [reader.key_part(name) for name in roles.listed(reader.roles.decision)]


def _decision(reader: Reader, numbered: bool) -> Ints | None:
    """The logged number, or else any that puts a participant's rows in the order of their key."""
    parts = _decision_parts(reader)
    if numbered or not parts:
        return parts[0].values.astype(np.int64) if parts else None
    return np.argsort(np.lexsort([column for part in parts for column in part.columns][::-1]))


def _in_order_of(decision: Ints, time: Floats, reader: Reader) -> Floats:
    """A time in a repeated hour is its second pass, if an earlier decision has a later time."""
    rows, later = reader.repeated_hour()
    if not len(rows) or any(part.words is not None for part in _decision_parts(reader)):
        return time
    ids, time = participants(reader).codes, time.copy()
    order = np.lexsort((decision[rows], ids[rows]))
    for before, own in pairwise(order):
        same = ids[rows[before]] == ids[rows[own]] and decision[rows[before]] < decision[rows[own]]
        if same and time[rows[own]] < time[rows[before]]:
            time[rows[own]] = later[own]
    return time


def excluded_by(exclusions: Sequence[Exclusion], merged: Merged) -> Ints:
    """For each row, the place of an exclusion that covers it, or -1."""
    reader = merged.reader
    found = np.full(len(reader.table), -1)
    if not exclusions:
        return found
    ids = participants(reader)
    code = {name: place for place, name in enumerate(ids.levels)}
    for place, exclusion in enumerate(exclusions):
        rows = np.flatnonzero(ids.codes == code.get(exclusion.participant, -1))
        found[rows[_within(exclusion, reader, rows)]] = place
    return found


def _within(exclusion: Exclusion, reader: Reader, rows: Ints) -> Bools:
    """By key, since a row's place among its participant's moves when an earlier row arrives."""
    within = np.ones(len(rows), dtype=bool)
    for bound, sign in ((exclusion.first_key, 1), (exclusion.last_key, -1)):
        if bound is not None:
            # A few rows of a log may lack the words that its slots have, or the other way round.
            by_key = len(bound) > 1 if len(reader.position) > 1 else None
            beyond, position = np.zeros(len(rows)), positions(reader, rows, by_key)
            for part, value in reversed(list(zip(position, bound, strict=True))):
                beyond = np.where(part == value, beyond, part - value)
            within &= sign * beyond >= 0
    return within


def participants(reader: Reader) -> Categories:
    return one_participant(len(reader.table)) if reader.participant is None else reader.participant


def is_timed(reader: Reader) -> bool:
    """Whether `positions` are times that the rows' key does not hold."""
    worded = any(part.words is not None for part in reader.position)
    return worded and reader.time is not None


def positions(reader: Reader, rows: Ints, by_key: bool | None = None) -> list[Floats]:
    """What orders all one participant's rows: their keys, numbers, times, or else their places."""
    if by_key is None:
        by_key = all(part.words is None for part in reader.position)
    if reader.position and by_key:
        return [part.values[rows] for part in reader.position]
    numbered = not reader.position and is_numbered(reader)
    decision = _decision(reader, numbered)
    if numbered and decision is not None:
        return [decision[rows].astype(np.float64)]
    place = ranks(rows if decision is None else decision[rows])
    if reader.time is None:
        return [(place + 1).astype(np.float64)]
    # As in the log, a row with no time follows the one before it.
    time = np.append(0, reader.time[rows][np.argsort(place)])
    time = time[np.maximum.accumulate(np.arange(len(time)) * ~np.isnan(time))][place + 1]
    return [time] if reader.position else [time, place + 1.0]
