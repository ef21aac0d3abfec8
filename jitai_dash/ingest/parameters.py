"""The parameters that a trial's own learner logged: in the log's columns, or in a second file."""

from collections.abc import Iterable

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import InputError
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import LoggedParameters
from jitai_dash.core.spec import Columns, Spec
from jitai_dash.core.text import fold, natural_key
from jitai_dash.ingest import roles
from jitai_dash.ingest.loads import Loads, Versions
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.table import TextTable

KEYS = ("participant", "decision", "time")


def parameter_table(table: TextTable, spec: Spec) -> TextTable:
    """A file with a row an update, with its key columns under the names in KEYS."""
    own = {fold(name): name for name in table.columns}
    renamed = {}
    for role in KEYS:
        stated = getattr(spec.columns, role)
        names = [fold(stated), role] if isinstance(stated, str) else [role]
        if found := next((own[name] for name in names if name in own), None):
            renamed[found] = role
    if not {"decision", "time"} & set(renamed.values()):
        raise InputError(
            f"{table.name} does not say when each update was made. Give it a decision or a time "
            "column, named as in the log."
        )
    other_roles = set(map(fold, (*roles.role_columns(spec.columns), *roles.ROLES)))
    columns = {
        renamed.get(name, name): cells
        for name, cells in table.columns.items()
        if name in renamed or fold(name) not in other_roles
    }
    if columns.keys() <= set(KEYS):
        raise InputError(f"{table.name} has no parameters. Give it a column for each.")
    return TextTable(columns, table.parts)


def parameter_spec(names: Iterable[str], spec: Spec) -> Spec:
    """The roles of a table of parameters, in a study's own time zone and notation."""
    names = list(names)
    named = {role: role in names and role for role in KEYS}
    columns = Columns.model_validate({**named, "parameters": [n for n in names if n not in KEYS]})
    return Spec(columns=columns, file=spec.file, design=spec.design)


def from_rows(stored: Versions, loads: Loads, spec: Spec) -> LoggedParameters:
    """Of several updates with the same key, the one loaded last counts."""
    spec = parameter_spec(stored.table.columns, spec)
    updates = Reader(loads.readable(stored, spec), spec)
    row, file = loads.arrivals(stored)
    row = row[np.lexsort((row, file))][::-1]
    rows, ids = row[np.unique(updates.key[row], return_index=True)[1]], updates.participant
    if ids is not None:
        ids = ids.recoded(sorted(ids.levels, key=natural_key))
        rows = rows[np.argsort(ids.codes[rows], kind="stable")]
    names = [name for name in updates.table.columns if name not in KEYS]
    return LoggedParameters(
        {name: updates.numbers(name)[rows] for name in names},
        None if ids is None else ids[rows],
        updates.position[0].values[rows] if updates.roles.decision else None,
        None if updates.time is None else updates.time[rows],
    )


def count_new(before: LoggedParameters | None, after: LoggedParameters | None) -> int:
    """How many updates are new or changed."""
    names = list(after.values) if after else []
    old, new = (_updates(each, names) if each else set() for each in (before, after))
    return len(new - old)


def _updates(logged: LoggedParameters, names: list[str]) -> set[tuple[object, ...]]:
    when = logged.time if logged.decision is None else logged.decision
    assert when is not None
    ids = [] if logged.participant is None else [logged.participant.labels()]
    values = (logged.values.get(name, np.full(len(when), np.nan)) for name in names)
    return set(zip(*ids, when, *(np.char.mod("%.14g", each) for each in values), strict=True))


def from_log(log: Log) -> LoggedParameters | None:
    """The rows on which a participant's parameters change, and their last."""
    values: dict[str, Floats] = {
        name: column
        for name in log.spec.columns.parameters
        if isinstance(column := log.columns.get(name), np.ndarray)
    }
    if not values:
        return None
    matrix = np.array(list(values.values()))
    rows = np.flatnonzero(~np.isnan(matrix).all(axis=0) & ~log.conflicting)
    edge = np.diff(log.participant.codes[rows], prepend=-1, append=-1) != 0
    moved = (np.diff(matrix[:, rows], prepend=np.nan) != 0).any(axis=0)
    rows = rows[moved | edge[:-1] | edge[1:]]
    return LoggedParameters(
        {name: column[rows] for name, column in values.items()},
        log.participant[rows],
        log.decision[rows].astype(np.float64),
        None if log.time is None else log.time[rows],
    )
