"""From the log as it was logged, and the other tables, to the log that is analysed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.analysis import PRIMARY
from jitai_dash.core.arrays import Categories, Column, LazyColumns
from jitai_dash.core.definitions import PARTICIPANTS, Window
from jitai_dash.core.errors import InputError, JitaiError, SpecError, suggest
from jitai_dash.core.log import Log
from jitai_dash.core.other_tables import OtherTable
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import fold
from jitai_dash.derive import sources
from jitai_dash.derive.columns import AXES, DerivedColumns
from jitai_dash.derive.formulas import parse
from jitai_dash.derive.timing import Timings, check_before
from jitai_dash.derive.windows import at_rows
from jitai_dash.ingest import roles
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.table import TextTable

_FIELDS = {"probability": "logged_probability"}
_READ_AS_TEXT = ("action", "delivered", "policy", "time")


def join(log: Log, tables: Mapping[str, OtherTable]) -> Log:
    """Adds the derived and baseline columns, gives derived ones their roles, and applies `keep`.

    A role that cannot be worked out leaves the log `unusable`, since rows that were posted later
    must not stop a study from opening.
    """
    spec = log.spec
    if not spec.joins:
        return log
    derived, changes, problems = DerivedColumns(log, tables), dict[str, Any](), []
    for role in sorted(roles.derived_roles(spec), key=lambda role: role not in ("time", "action")):
        try:
            changes[_FIELDS.get(role, role)] = values = _role(derived, role)
        except JitaiError as error:
            problems.append(str(error))
        else:
            if role == "time":  # which orders the rows
                log = log.with_time(changes.pop(role))
                derived = DerivedColumns(log, tables)
            elif role == "available":
                changes[role] = values == 1
                # It waits for a table, or its definition has yet to be written.
                waiting = derived.pending(spec.columns.available or "")
                changes["undetermined"] = waiting | np.isnan(values).all()
            elif role == "outcome":
                changes["awaited"] = derived.pending(spec.columns.outcome_name)
    try:
        if spec.rows.keep:
            changes["excluded_by_rule"] = ~derived.condition(spec.rows.keep, sources.KEEP)
    except JitaiError as error:
        problems.append(str(error))
    own = set(map(fold, derived.names))
    names = [*(name for name in log.columns if fold(name) not in own), *derived.names]
    columns = LazyColumns(names, lambda n: (derived if fold(n) in own else log).column(n))

    def feature(name: str) -> Column:
        if (timing := derived.timing(name)).lies == "after":
            raise timing.refusal(name, "be a moderator, control or feature")
        if timing.too_late is None:
            return columns[name]
        return at_rows(columns[name], np.where(timing.too_late, -1, np.arange(len(log))))

    features = LazyColumns(names, feature)
    unusable = "\n".join(dict.fromkeys(problems))
    return replace(
        log, columns=columns, features=features, derived=derived, unusable=unusable, **changes
    )


def _role(derived: DerivedColumns, role: str) -> Any:
    """A derived column as its role reads it."""
    spec, names = derived.spec, roles.listed(getattr(derived.spec.columns, role))
    if role == "available" or (role == "probability" and spec.design.probability_of == "treatment"):
        check_before(derived.timings, names, f"[columns] {role}")
    columns, reading = {}, spec
    for name in names:
        column = derived.column(name)
        if isinstance(column, Categories):
            columns[name] = arrow.filled(arrow.labels(column))
            continue
        late = derived.timing(name).too_late if role == "available" else None
        columns[name] = arrow.wrap(column if late is None else np.where(late, np.nan, column))
        if role not in _READ_AS_TEXT:  # a number that was worked out is no code for missing
            reading = spec.model_copy(
                update={"design": spec.design.model_copy(update={"missing": ()})}
            )
    try:
        return getattr(Reader(TextTable.of(columns, len(derived.log)), reading), role)
    except InputError as error:
        first = error.problems[0]
        raise SpecError(
            f"{sources.place_of(first.column)} is the {role}, but gives a value that {first.why}. "
            "Change its definition, or the study's design."
        ) from None


def check_definitions(spec: Spec) -> None:
    """Refuses what is wrong with the derived columns whatever the data. `spec` is resolved."""
    names = [*sources.in_order(spec), *spec.participants.columns]
    if twice := [name for name in names if [*map(fold, names)].count(fold(name)) > 1]:
        raise SpecError(f'The study file defines "{twice[0]}" twice. Rename one of them.')
    for name, definition in spec.derive.items():
        if isinstance(definition, Window) and definition.table not in (None, *spec.table_names):
            hint = suggest(definition.table or "", (PARTICIPANTS, *spec.tables))
            raise SpecError(
                f'{sources.place_of(name)} reads the table "{definition.table}", which the study '
                f"file does not list. {hint}"
            )
    _check_uses(Timings.far_apart(spec), spec)


def _check_uses(timings: Timings, spec: Spec) -> None:
    features = roles.feature_columns(spec, list(spec.derive))
    check_before(timings, features, "the context, or as a moderator, control or feature")
    check_before(timings, sources.kept_by(spec), sources.KEEP)
    check_before(timings, roles.listed(spec.columns.available), "[columns] available")


def check_joined(log: Log) -> None:
    """Refuses a study file whose definitions do not fit the data that have come."""
    spec, derived = log.spec, log.derived
    if not isinstance(derived, DerivedColumns):
        return
    check_definitions(spec)
    for name in derived.names:
        if fold(name) in map(fold, derived.log.columns):
            raise SpecError(
                f'The log has a column "{name}" of its own. Give this one another name.'
            )
        derived.column(name)
    if log.unusable:
        raise SpecError(log.unusable)
    _check_uses(derived.timings, spec)
    for name, table in derived.tables.items():
        people = spec.participants
        listed = (*people.dates, *filter(None, [people.reason]))
        for column in listed if name == PARTICIPANTS else spec.tables[name].count_by:
            table.column(column)


def check_plan(log: Log, before: Spec) -> None:
    """Refuses a planned analysis whose `where`, new since `before`, names no column of the log."""
    earlier, known = {each.where for each in before.planned.values()}, [*log.columns, *AXES]
    for name, analysis in log.spec.planned.items():
        where = "[effects] where" if name == PRIMARY else f"[analyses.{name}] where"
        if analysis.where and analysis.where not in earlier and len(log):
            for column in parse(analysis.where, where).columns:
                if fold(column) not in map(fold, known):
                    raise SpecError(
                        f'{where}: There is no column "{column}". {suggest(column, known)}'
                    )
