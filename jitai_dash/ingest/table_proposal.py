"""What a table other than the log is, and its columns' roles, for someone to confirm."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.definitions import PARTICIPANTS, Participants, TableRoles
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names
from jitai_dash.core.spec import File
from jitai_dash.core.text import fold
from jitai_dash.ingest import cells, files, roles
from jitai_dash.ingest.proposal import FEW_LEVELS, Candidate, mostly_distinct, without_roles

_JUDGED = 100_000
"""The first rows stand for a long table."""
_LEFT = "drop(ped)?(out)?|left|withdr[a-z]*|quit"
_PAUSE = "pause[a-z]*|travel[a-z]*|away|holiday|vacation|break"
_ENROLLED = "enrol[a-z]*|consent[a-z]*|intake|joined|randomi[sz][a-z]*"
_GRADED = r"severity|grade|related|serious|causality|expected"
_EVENT = r"\b(event|onset|adverse|s?ae)\b"
_AT_THE_END = "exit|final|post|follow(up)?|endline|distal"
_AT_THE_START = "age|sex|gender|race|ethnicity|education|site|cohort|baseline|intake|pre|screening"


@dataclass(frozen=True)
class TableProposal:
    columns: Names
    rows: int
    name: str | None
    """The study's table that it continues, or "participants". None for any other."""
    belongs: bool
    """Whether it seems to be about this study's people, and not another trial's log."""
    people: Participants
    keys: TableRoles
    preview: list[dict[str, str | None]]


def propose_table(sources: files.Sources, log: Log, file: File | None = None) -> TableProposal:
    """Reads a table, and proposes its roles both as the participants' table and as any other."""
    whole = without_roles(sources, file)
    table = whole.take(np.arange(min(len(whole), _JUDGED)))
    columns = [Candidate(name, text) for name, text in table.columns.items()]
    who, shared = _participant(columns, log)
    others = [each for each in columns if each is not who]
    keys, people = _keys(who, others), _people(who, others, log)
    ids = cells.identifiers(who.text) if who else None
    once_each = ids is not None and len(ids.levels) == np.count_nonzero(ids.codes >= 0)
    dated = keys.day not in (None, *people.dates) or bool(keys.count_by)
    name = _continued(tuple(table.columns), log)
    a_log = any(each.named_for("action")[0] == 2 for each in others)
    return TableProposal(
        columns=tuple(table.columns),
        rows=len(whole),
        name=name or (PARTICIPANTS if once_each and not dated else None),
        belongs=name is not None or (shared and not a_log),
        people=people,
        keys=keys,
        preview=whole.head(),
    )


def tables_with(headings: Names, log: Log) -> Names:
    """The study's other tables that have exactly these columns."""
    return tuple(
        name
        for name in log.spec.table_names
        if set(map(fold, columns_in(log, name))) == set(map(fold, headings))
    )


def columns_in(log: Log, name: str) -> Names:
    """The columns of one of a study's other tables: those that key it, until it is loaded."""
    table = log.derived.tables.get(name) if log.derived else None
    return tuple(
        {fold(n): n for n in (*_keyed_by(log, name), *(table.columns if table else ()))}.values()
    )


def _keyed_by(log: Log, name: str) -> Names:
    own = log.spec.tables.get(name) or TableRoles(participant=log.spec.participants.id)
    who = own.participant or log.spec.columns.participant or None
    return tuple(filter(None, (who, own.time, own.day, *own.key)))


def _continued(headings: Names, log: Log) -> str | None:
    """The one table whose key the file has, with most of that table's other columns."""
    given, shares = set(map(fold, headings)), {}
    for name in log.spec.table_names:
        key = set(map(fold, _keyed_by(log, name)))
        read = [each for each in log.spec.derive.values() if not isinstance(each, str)]
        named = [each.column for each in read if each.table == name]
        named += log.spec.participants.columns if name == PARTICIPANTS else ()
        rest = set(map(fold, (*columns_in(log, name), *named))) - key
        if key <= given and rest:
            shares[name] = len(rest & given) / len(rest)
    best = [name for name, share in shares.items() if share == max(shares.values()) > 0.5]
    return best[0] if len(best) == 1 else None


def _participant(columns: Sequence[Candidate], log: Log) -> tuple[Candidate | None, bool]:
    """The column of ids, and whether most of them are the log's.

    Where ids are small numbers a day or a score matches them too, so the name comes first.
    """
    known, own = set(log.participants), fold(str(log.spec.columns.participant))

    def share(column: Candidate) -> float:
        ids = set(cells.identifiers(column.text).levels)
        return len(ids & known) / max(min(len(ids), len(known)), 1)

    def named(column: Candidate) -> int:
        return 3 if fold(column.name) == own else column.named_for("participant")[0]

    fits = {
        each: (share(each) > 0.5, named(each))
        for each in columns
        if named(each) or not each.numeric
    }
    best = max(fits, key=fits.__getitem__, default=None)
    return (best, fits[best][0]) if best and any(fits[best]) else (None, False)


def _keys(who: Candidate | None, others: Sequence[Candidate]) -> TableRoles:
    times = [each for each in others if each.is_time and not each.is_clock]
    updated = next((each for each in times if each.named_for("updated")[1]), None)
    times = sorted(set(times) - {updated}, key=lambda c: (-c.named_for("time")[0], others.index(c)))
    time = next(
        (each for each in times if arrow.matches(each.sample, ":").any() or each.numeric), None
    )
    counts = [each for each in others if each.named_for("day")[0] and each.whole]
    day = next(iter(counts + ([] if time else times)), None)
    key = None
    if who and (when := time or day) and _repeated(who, when):
        few = (each for each in others if 1 < len(each.levels) <= FEW_LEVELS)
        named = (each for each in few if not each.numeric or each.named_for("slot")[0])
        key = next((each for each in named if not _repeated(who, when, each)), None)
    grades = [each for each in others if re.search(_GRADED, " ".join(each.words))]
    counts = [each for each in grades if len(each.levels) <= FEW_LEVELS] if time or day else []
    events = any(re.search(_EVENT, " ".join(each.words)) for each in others)
    return TableRoles(
        count_by=tuple(each.name for each in counts if events),
        participant=_name(who),
        time=_name(time),
        day=_name(day),
        key=roles.listed(_name(key)),
        updated=_name(updated),
    )


def _repeated(*columns: Candidate) -> bool:
    return not mostly_distinct(*(arrow.distinct(each.text).codes for each in columns))


def _people(who: Candidate | None, others: Sequence[Candidate], log: Log) -> Participants:
    """Only a name can say that something was measured at the start, so few are proposed."""

    def named(*patterns: str, suits: Callable[[Candidate], bool] = bool) -> Names:
        return tuple(
            each.name
            for each in others
            if all(any(re.fullmatch(p, word) for word in each.words) for p in patterns)
            and suits(each)
        )

    def date(*patterns: str) -> str | None:
        found = named(*patterns, suits=lambda each: each.is_time or not each.levels)
        return next((name for name in found if name not in reasons), None)

    def measure(column: Candidate) -> bool:
        return not column.is_time and log.column_name(column.name) is None

    reasons = named("reason|why")
    pause = date(_PAUSE, "start|from|begin"), date(_PAUSE, "end|to|until")
    return Participants(
        id=_name(who),
        baseline=tuple(
            n for n in named(_AT_THE_START, suits=measure) if n not in named(_AT_THE_END)
        ),
        distal_outcomes=named(_AT_THE_END, suits=lambda each: each.numeric and measure(each)),
        enrolled=date(_ENROLLED),
        left=date(_LEFT),
        reason=next(iter(reasons), None),
        paused=(pause[0], pause[1]) if pause[0] and pause[1] else None,
    )


def _name(column: Candidate | None) -> str | None:
    return column.name if column else None
