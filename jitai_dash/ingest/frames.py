"""Data frames, or one file's table, as a typed log, by the same rules as a load."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from jitai_dash.core.log import Log
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import cells, checks, files, notation, other_tables, roles
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.joining import check_joined, join
from jitai_dash.ingest.merge import merge_file
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.typed import read_frame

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
    checks.check_log(reader, {})
    checks.check_key(reader)
    log = join(build_log(merge_file(reader)), typed)
    check_joined(log)
    return log


def _table(name: str, frame: "pd.DataFrame", stated: Spec) -> OtherTable:
    where, whole = f'the data frame "{name}"', read_frame(frame, roles.expected_names(stated))
    spec = other_tables.table_spec(stated, name, list(whole.columns), where)
    reader = Reader(notation.standardised(other_tables.dated_rows(whole, spec), spec), spec)
    merged = merge_file(reader)
    other_tables.check_distinct(merged, name, where)
    numeric = checks.numeric_columns(merged.reader, ())
    rows = other_tables.TypedRows.of(merged.reader, name, numeric)
    return rows.table(name, numeric, passed_over=len(whole) - len(reader.table))
