"""A data frame as a typed log, by the same rules as a file."""

from typing import TYPE_CHECKING

from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import files, roles
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.checks import check_log, decision_points
from jitai_dash.ingest.merge import Loads, merge
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.table import Table

if TYPE_CHECKING:
    import pandas as pd


def log_from_frame(frame: "pd.DataFrame", spec: Spec) -> Log:
    table = files.standardised(files.read(frame, spec)[0], spec)
    spec = roles.resolve(spec, list(table.columns))
    # No later load can bring a data frame its outcomes.
    roles.require(spec, roles.ROLES + roles.LISTS, list(table.columns), table.name)
    reader = Reader(decision_points(table, spec), spec)
    check_log(reader)
    return build_log(merge(reader, Loads.of(len(reader.table), 1)))


def log_from_table(table: Table, spec: Spec) -> Log:
    """The log of a standardised table. Nothing is checked but the cells that its roles read."""
    reader = Reader(table, roles.resolve(spec, list(table.columns)))
    return build_log(merge(reader, Loads.of(len(table), 1)))
