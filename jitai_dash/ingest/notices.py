"""What was loaded as it stood, but may not be what was meant."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from jitai_dash.core.calibration import fitting_reading
from jitai_dash.core.errors import Advice
from jitai_dash.core.log import Log
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted, fold, likeness
from jitai_dash.derive import sources
from jitai_dash.derive.joins import Joins
from jitai_dash.ingest import cells, roles
from jitai_dash.ingest.checks import strange_actions
from jitai_dash.ingest.merge import Merged
from jitai_dash.ingest.reader import Reader

READINGS = {
    "treatment": "the chance of treatment",
    "action_taken": "the chance of the action taken",
}
PASSED_OVER = {
    "corrected": "a correction stands until it is undone or corrected",
    "updated_earlier": "the stored value was updated later",
    "older_file": "the file has nothing new, so it takes no value back",
    "revised_since": "the file repeats its earlier value, which has been revised since",
}


def quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:8]) + (", …" if len(names) > 8 else "")


def probability_reading(log: Log) -> str:
    columns, design = roles.listed(log.spec.columns.probability), log.spec.design
    if len(columns) > 1:
        return f"{quoted(columns)} are read as the chances of {quoted(design.actions)}."
    if columns:
        return f"{quoted(columns)} is read as {READINGS[design.probability_of]}."
    if chances := design.constant_probabilities:
        pairs = zip(chances[1:], design.actions[1:], strict=True)
        stated = ", ".join(f'{chance:g} for action "{action}"' for chance, action in pairs)
        return f"The probability is the design's: {stated}."
    return (
        "The log has no probabilities, so it gets the learner and the health checks but no effect "
        "interval, which needs the chance that each action had. "
        + Advice(
            "Name the column as probability under [columns], or give a constant probability "
            "under [design].",
            "probability",
        )
    )


def about_cells(reader: Reader, numeric: Collection[str], passed: Counter[str]) -> Iterator[str]:
    table, named = reader.table, reader.roles
    for reason, count in passed.items():
        yield f"Passed over another value in {counted(count, 'row')}: {PASSED_OVER[reason]}."
    if strange := strange_actions(reader):
        yield (
            f'"{named.action}" also holds {strange}, so those rows are left out. '
            + Advice("If they are actions, list them under [design] actions.", "actions")
        )
    logged = named.available in table.columns and reader.available is not None
    if logged and (gaps := np.isnan(np.asarray(reader.available)) & reader.decided).any():
        rows = counted(int(gaps.sum()), "row")
        yield f'"{named.available}" is missing on {rows}, counted as unavailable.'
    features = roles.feature_columns(reader.spec, list(table.columns))
    checked = (*roles.role_columns(named), *features)
    for name in {name for part in table.parts for name in part.coded}.intersection(features):
        if name not in named.categories:
            yield (
                f'"{name}" holds labelled codes, which are read as numbers. If they are kinds and '
                f'not amounts, use "{name}.label", or '
                + Advice("list it under [columns] categories.", "categories")
            )
    for name in table.columns:
        if name in numeric and name not in (*checked, *named.categories, *named.ignore):
            bad = np.isinf(cells.numbers(table.columns[name], reader.spec.design.missing))
            if bad.any():
                first = table.problems(name, bad, "")[0]
                yield (
                    f'"{name}" holds numbers, but also "{first.value[:40]}" ({first.file}, line '
                    f"{first.line}). It is stored, and cannot be analysed until that is corrected."
                )


def about_log(merged: Merged, log: Log) -> Iterator[str]:
    named = log.spec.columns
    if merged.disputed:
        yield (
            f"{counted(int(merged.conflicting.sum()), 'row')} share a key with another and "
            f"disagree in {quoted(merged.disputed)}. All are kept, and left out of analyses. Load "
            "the right rows as a correction, or replace the log with a corrected export."
        )
    if merged.reader.position and not merged.reader.ordered:
        yield (
            "The log has no time, so decisions that their key does not order are taken in the "
            "order of the file."
        )
    if waiting := int((~merged.decided).sum()):
        yield (
            f"Waiting, and not in the log: {counted(waiting, 'outcome')} whose decision has not "
            "come. If it should have, check the id and the decision."
        )
    inputs = sources.logged_inputs(log.spec, [named.outcome_name])
    known = set(map(fold, (*roles.with_derived(log.spec, log.columns), *named.by_role, "day")))
    if len(log) and (lacking := [name for name in inputs if fold(name) not in known]):
        yield (
            f'There is no column "{lacking[0]}", so no decision has an outcome yet. Load the '
            "outcomes when they come. "
            + Advice("Or name the right column as outcome under [columns].", "column")
        )
    if other := fitting_reading(log):
        yield (
            f'The actions do not fit that reading of "{named.probability}", and do fit '
            f"{READINGS[other]}. Effects are refused until "
            + Advice(f'probability_of = "{other}" is set under [design].', "probability_of")
        )


def about_joins(found: Joins) -> Iterator[str]:
    """What did not join: ids that are in one table only, and windows with no data."""
    for each in found.tables:
        if each.rows is None:
            yield f'The table "{each.table}" has not been loaded, so what comes from it is pending.'
        if each.only_in_table:
            yield f'In "{each.table}" but not in the log: {quoted(each.only_in_table)}.'
        if each.only_in_log and not each.complete:
            yield f'In the log but not in "{each.table}": {quoted(each.only_in_log)}.'
    loaded = all(each.rows is not None for each in found.tables)
    for column in found.columns:
        counts = {
            "has no data in its window": column.missing,
            "is pending": column.pending * loaded,
        }
        told = [f"{what} at {count:,}" for what, count in counts.items() if count]
        if column.problem:
            yield column.problem
        elif told and column.windowed:
            whole = counted(column.decisions, "decision")
            yield f'"{column.column}" {" and ".join(told)} of {whole}.'


def about_roles(new: Sequence[str], spec: Spec) -> Iterator[str]:
    for name in new:
        if fold(name) in roles.ROLES and name not in roles.role_columns(spec.columns):
            yield f'The new column "{name}" is stored, with no role until the study file names it.'


def about_columns(new: Sequence[str], missing: Sequence[str], reordered: bool) -> Iterator[str]:
    if new:
        yield f"New columns, blank on earlier rows: {quoted(new)}."
    if missing:
        yield f"Columns that earlier loads had and this one lacks: {quoted(missing)}."
    if reordered:
        yield "The columns are in a new order, and were matched by name."


def about_ids(new: Collection[str], known: Collection[str]) -> Iterator[str]:
    """A spreadsheet turns 007 into 7, which would enrol the same person twice."""
    spellings: dict[str, list[str]] = {}
    for name in (*known, *new):
        spellings.setdefault(likeness(name), []).append(name)
    for name in new:
        if others := [other for other in spellings[likeness(name)] if other != name]:
            yield (
                f'The ids "{name}" and "{others[0]}" count as two participants. If they are one, '
                "undo this load and spell the ids alike."
            )
            return
