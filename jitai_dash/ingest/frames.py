"""A data frame, or one file's table, as a typed log, by the same rules as a load."""

from typing import TYPE_CHECKING

from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import checks, files, notation, roles
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.merge import merge_file
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.table import Table

if TYPE_CHECKING:
    import pandas as pd


def log_from_frame(frame: "pd.DataFrame", spec: Spec) -> Log:
    table = checks.with_waiting(files.read(frame, spec)[0])
    spec = roles.resolve(spec, list(table.columns))
    # No later load can bring a data frame its outcomes.
    roles.require(spec, roles.ROLES + roles.LISTS, list(table.columns), table.name)
    reader = Reader(notation.standardised(checks.decision_points(table, spec), spec), spec)
    checks.check_log(reader)
    checks.check_key(reader)
    return build_log(merge_file(reader))


def log_from_table(table: Table, spec: Spec) -> Log:
    """The log of a standardised table. Nothing is checked but the cells that its roles read."""
    return build_log(merge_file(Reader(table, roles.resolve(spec, list(table.columns)))))
