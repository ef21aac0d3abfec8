"""Data frames, or one file's table, as a typed log, by the same rules as a load."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Categories, Column, Floats, LazyColumns
from jitai_dash.core.log import Log
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import cells, checks, files, notation, other_tables, roles, times
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.joining import check_joined, join
from jitai_dash.ingest.merge import merge_file
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.roles import TableColumns
from jitai_dash.ingest.table import TextTable
from jitai_dash.ingest.typed import from_series, read_frame

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE = 1_000


def log_from_frame(
    frame: "pd.DataFrame", spec: Spec, tables: Mapping[str, "pd.DataFrame"] | None = None
) -> Log:
    table = checks.with_waiting(read_frame(frame, roles.expected_names(spec)))
    for name, other in (tables or {}).items():
        who = roles.resolve(spec, list(table.columns)).columns.participant
        ids = () if name in spec.table_names else cells.identifiers(table.cells(who or "")).levels
        spec = other_tables.declared(spec, name, files.read(other[:_SAMPLE], spec)[0], ids)
    typed = {name: _table(name, other, spec) for name, other in (tables or {}).items()}
    spec = roles.resolve(spec, list(table.columns))
    # No later load can bring a data frame its outcomes.
    roles.require(spec, roles.ROLES + roles.LISTS, list(table.columns), table.name)
    reader = Reader(notation.standardised(checks.decision_points(table, spec), spec), spec)
    checks.check_log(reader)
    checks.check_key(reader)
    log = join(build_log(merge_file(reader)), typed)
    check_joined(log)
    return log


def log_from_table(table: TextTable, spec: Spec) -> Log:
    """The log of a standardised table. Nothing is checked but the cells that its roles read."""
    return build_log(merge_file(Reader(table, roles.resolve(spec, list(table.columns)))))


def _table(name: str, frame: "pd.DataFrame", stated: Spec) -> OtherTable:
    where = f'the data frame "{name}"'
    spec = other_tables.table_spec(
        stated, name, list(files.read(frame[:1], stated)[0].columns), where
    )
    if table := _events(name, frame, spec):
        return table
    whole = files.read(frame, stated)[0]
    text = other_tables.dated_rows(whole, spec)
    merged = merge_file(Reader(notation.standardised(text, spec), spec))
    other_tables.check_distinct(merged, name, where)
    table = other_tables.typed(name, [merged.reader], checks.numeric_columns(merged.reader, ()))
    return replace(table, passed_over=len(whole) - len(text))


def _events(name: str, frame: "pd.DataFrame", spec: Spec) -> OtherTable | None:
    """Typed events with one row for each key, without their being spelled out; otherwise None."""
    import pandas as pd

    named = spec.columns
    plain = isinstance(named, TableColumns) and not named.days and named.time in frame
    if not plain or named.participant not in frame or frame[named.time].dtype.kind != "M":
        return None
    codes, ids = pd.factorize(frame[named.participant])
    who = cells.identifiers(arrow.trimmed(arrow.filled(from_series(pd.Series(ids)))))
    stamps = frame[named.time]
    time = np.asarray(stamps.array.asi8) / (
        np.timedelta64(1, "s") / np.timedelta64(1, stamps.dt.unit)
    )
    usable = len(frame) and time.min() > times.EARLIEST and time.max() < times.LATEST
    if not usable or min(codes.min(), who.codes.min()) < 0:
        return None
    time = time if stamps.dt.tz else times.from_local(time, spec.design.time_zone, 0)

    def column(own: str) -> Column:
        series = frame[own]
        exact = series.dtype.kind in "iub" or series.dtype == np.float64
        if own == named.time:
            return time
        if exact and own not in named.categories and not spec.design.missing:
            values: Floats = series.to_numpy(np.float64, na_value=np.nan)
            if not np.isinf(values).any():
                return values
        text = notation.standardised(files.read(frame[[named.participant, own]], spec)[0], spec)
        return Reader(text, spec).column(own)

    columns = LazyColumns([own for own in frame if isinstance(own, str)], column)
    table = other_tables.in_order(
        OtherTable(name, Categories(who.codes[codes], who.levels), columns, time)
    )
    assert table.time is not None
    twins = np.flatnonzero(table.time[1:] == table.time[:-1])
    twins = twins[table.participant.codes[twins] == table.participant.codes[twins + 1]]
    if len(twins) and frame.duplicated([named.participant, *roles.listed(named.decision)]).any():
        return None
    return table
