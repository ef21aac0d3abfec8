"""How a study's tables join, and what a derived column comes to."""

from collections.abc import Callable, Iterator

from jitai_dash import charts
from jitai_dash.core.labels import column_title
from jitai_dash.core.results import Row
from jitai_dash.core.section import Names
from jitai_dash.core.text import counted, percent
from jitai_dash.derive.joins import Joins
from jitai_dash.derive.preview import Cell, ColumnPreview, WorkedRow
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Figure, Metric, Metrics, Table, Text

_IDS_LISTED = 20
_PENDING = "The data for its window have not all come yet. It is not counted as 0."
_LIES = {
    "before": "Known before the decision, so it can be a control or a moderator.",
    "after": "Not known until after the decision. It can be an outcome, but as a control or a "
    "moderator it would bias the effect",
    "unknown": "It cannot be told whether this is known before the decision",
}


@shows(Joins)
def joins(result: Joins, names: Callable[[str], str] = str) -> Iterator[Block]:
    """Ids that are in one table only, and windows with no data."""

    def some(ids: Names) -> str:
        more = f" and {len(ids) - _IDS_LISTED:,} more" * (len(ids) > _IDS_LISTED)
        return ", ".join(map(names, ids[:_IDS_LISTED])) + more

    loaded = [each for each in result.tables if each.rows is not None]
    lacking = {each: () if each.complete else each.only_in_log for each in result.tables}
    if astray := {who for each in loaded for who in each.only_in_table + lacking[each]}:
        said = counted(len(astray), "id is", "ids are")
        yield Text(f"{said} in the log and not in another table, or the other way round.", "lead")
    elif loaded:
        yield Text("Every id matches between the log and the other tables.", "lead")
    elif not result.tables:
        yield Text("The study has no table but its log.", "lead")
    for problem in dict.fromkeys(each.problem for each in result.columns if each.problem):
        yield Text(problem, "warning")
    rows: list[Row] = [
        {
            "Table": each.table,
            "Rows": "not loaded yet" if each.rows is None else each.rows,
            "Ids that the log lacks": some(each.only_in_table),
            "Ids of the log that it lacks": some(lacking[each]),
        }
        for each in result.tables
    ]
    yield Table("tables", "Ids join as exact text, so 007 is not 7." * bool(astray), rows)
    rows = [
        {
            "Derived column": each.column,
            "Has a value": share(each.decisions - each.missing - each.pending, each.decisions),
            "No data": share(each.missing, each.decisions),
            "Pending": share(each.pending, each.decisions),
        }
        for each in result.columns
        if not each.problem
    ]
    about = "Decisions. A value is pending until the data for its window have all come."
    yield Table("windows", about, rows, result.rows())


def share(count: int, total: int) -> str:
    """'12 (2.5%)'."""
    return f"{count:,} ({percent(round(count / total, 3))})" if count else "0"


@shows(ColumnPreview)
def preview(result: ColumnPreview, names: Callable[[str], str] = str) -> Iterator[Block]:
    """When a column is known, how many decisions have a value, and how those came about."""
    why = f": {'; '.join(result.why)}." if result.why else "." * (result.lies != "before")
    yield Text(_LIES[result.lies] + why)
    if result.too_late:
        at = counted(result.too_late, "decision")
        yield Text(f"At {at} it is not known yet, and counts as missing in those uses.", "note")
    total, known = result.decisions, result.decisions - result.missing - result.pending
    yield Metrics(
        "preview",
        [
            Metric("Decisions with a value", share(known, total)),
            Metric(
                "Missing", share(result.missing, total), "There was nothing to work it out from."
            ),
            Metric("Pending", share(result.pending, total), _PENDING),
        ],
    )
    if result.bins:
        title = column_title(result.spec, result.column)
        yield Figure("values", "", lambda: charts.derived.histogram(result, title))
    yield _worked(result, names, "Result")


def rule(result: ColumnPreview, names: Callable[[str], str] = str) -> Iterator[Block]:
    """What a rule for rows keeps."""
    kept = sum(each.decisions for each in result.bins if each.level == "yes")
    left = result.decisions - kept
    said = f"This keeps {kept:,} of {counted(result.decisions, 'row')}, and leaves out {left:,}."
    yield Text(said, "plain" if kept else "warning")
    yield _worked(result, names, "Kept")


def _worked(result: ColumnPreview, names: Callable[[str], str], answer: str) -> Table:
    def row(each: WorkedRow) -> Row:
        more = f" and {each.more:,} more" * bool(each.more)
        inputs = {
            f"From {name}": (", ".join(map(_cell, cells)) or "no rows") + more
            for name, cells in each.inputs.items()
        }
        value = each.value
        if result.kind == "yes_no" and isinstance(value, float):
            value = "yes" if value else "no"
        return {
            "Participant": names(each.participant),
            **({"Decision at": each.time} if each.time else {"Decision": each.decision}),
            **inputs,
            answer: _cell(value),
        }

    return Table("worked", "A few decisions, worked out.", [row(each) for each in result.worked])


def _cell(value: Cell) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.5g}"
    return "missing" if value is None else value
