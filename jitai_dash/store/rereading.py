"""Reading the stored rows again, after a change that bears on how they are read."""

from collections.abc import Iterator
from contextlib import contextmanager

from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import InputError, SpecError
from jitai_dash.core.log import Log
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import checks, other_tables, roles
from jitai_dash.ingest.assemble import build_log
from jitai_dash.ingest.content import Content, Headers, resolved
from jitai_dash.ingest.joining import check_definitions, check_joined, check_plan, join
from jitai_dash.store import catalog
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.other_tables import read_tables
from jitai_dash.store.revisions import History, Revision

_READING = {"actions", "probability", "probability_of", "outcome_type", "missing", "time_zone"}


def record(history: History, revision: Revision) -> int:
    """Records a new study file or an undo, provided that the rows can still be read."""
    study, before = history.study, history.spec
    history.record(revision)
    now, table, undone = History(history.connection, study), None, revision.undoes
    check_blind(now, before, now.spec)
    while undone:
        [(undone, table)] = now.select('undoes, "table"', f"revision = {undone}")
    content = reread_all(now, before, table)
    if _substance(now.spec) != _substance(before) or study.revision == 1:
        log = joined(now, strict=not revision.undoes, content=content)
        if not revision.undoes:
            check_plan(log, before)
        now.record_outcomes(log)
    return study.revision


def reread(ledger: Ledger, spec: Spec, before: Spec, headers: Headers | None = None) -> Content:
    """A table under a study file, which must fit it. `before` is the one that it has fitted."""
    loads, headers = ledger.forgetting_news(), headers or ledger.headers
    content = Content(ledger.read(), loads, headers, spec, ledger.name, find_news=True)
    with unquoted(ledger.history):
        if ledger.name == LOG:
            _check_log(content, before, ledger.history)
        else:
            other_tables.check_table(content.reader)
            other_tables.check_distinct(content.merged, ledger.name, f'the table "{ledger.name}"')
    return content


def _check_log(content: Content, before: Spec, history: History) -> None:
    reader, same = content.reader, _reading(before) == _reading(content.stated)
    settled = roles.feature_columns(before, content.headers.names) if same else ()
    checks.check_log(reader, {}, settled)
    if roles.keying(resolved(before, LOG, content.headers)) != roles.keying(reader.spec):
        checks.check_key(reader)
    check_exclusions(history, reader.spec)


def reread_all(
    history: History, before: Spec, changed: int | None, loaded: str | None = None
) -> Content | None:
    """Checks and indexes the tables that a new revision bears on, but for one just `loaded`.

    `changed` is the number of a table whose loads have been undone or restored. Gives the log's
    content, if it was read.
    """
    study, spec, content = history.study, history.spec, None
    for name in {LOG, *spec.table_names}.intersection(study.tables) - {loaded}:
        ledger = Ledger(history, name)
        touched = ledger.entry.number == changed
        if name == LOG and (touched or _substance(spec) != _substance(before)):
            content = reread(ledger, spec, before)
            reindex(ledger, content)
            study.decisions = int(content.merged.decided.sum())
        elif name == LOG:  # an undo may have restored an exclusion
            check_exclusions(history, resolved(spec, LOG, ledger.headers))
        elif ledger.headers.names:
            rekeyed = indexing(resolved(spec, name, ledger.headers)) != ledger.entry.keyed_by
            if touched or rekeyed:
                reindex(ledger, reread(ledger, spec, before))
    study.title = spec.title
    catalog.save(history.connection, study)
    return content


def joined(history: History, strict: bool, content: Content | None = None) -> Log:
    """The log with all that is derived for it. If `strict`, the definitions must fit the data."""
    with unquoted(history):
        content = content or Ledger(history).content()
        if history.spec.joins:
            check_definitions(resolved(history.spec, LOG, content.headers))
        tables = {name: each.table for name, each in read_tables(history, {}).items()}
        log = join(build_log(content.merged, history.exclusions), tables)
        if strict:
            check_joined(log)
    return log


def _substance(spec: Spec) -> Spec:
    """Without the words that are only shown."""
    return spec.model_copy(update={"title": "", "labels": {}})


def indexing(spec: Spec) -> str:
    """Everything that the rows' buckets depend on. `spec` has its roles resolved."""
    if isinstance(spec.columns, roles.TableColumns):
        return repr((spec.columns, spec.design, spec.file.decimal, spec.file.date_order))
    return repr((roles.keying(spec), spec.columns.date, spec.file.decimal, spec.file.date_order))


def reindex(ledger: Ledger, content: Content) -> None:
    reader = content.reader
    ledger.reindex(content.live, reader.buckets, content.merged.loads, indexing(reader.spec))


def check_exclusions(history: History, spec: Spec) -> None:
    """Under another key an exclusion would silently cover other rows."""
    for exclusion in history.exclusions:
        if exclusion.keying not in (keying(exclusion, spec), keying(exclusion, spec, timed=True)):
            raise SpecError(
                f"The exclusion of revision {exclusion.revision} names its rows by columns that "
                "would no longer be the key. Undo it first, and exclude the rows again afterwards."
            )


def keying(exclusion: Exclusion, spec: Spec, timed: bool = False) -> str:
    """All that says which rows an exclusion covers. A `timed` span is kept by its rows' times."""
    named = spec.columns
    if exclusion.first_decision is None and exclusion.last_decision is None:
        return repr(named.participant)
    order = repr((named.decision, named.time, spec.design.time_zone))
    return roles.keying(spec) + (order if timed or not named.key else "")


def check_blind(history: History, before: Spec, after: Spec) -> None:
    """Other roles or missing codes could make the blinded view count the events by arm."""
    if (
        history.study.tables[LOG].next_row
        and _reading(before) != _reading(after)
        and history.blinded
    ):
        raise SpecError(
            f'"{history.study.name}" is blinded, so the way in which its columns are read cannot '
            "change: that is its roles, tables, definitions and rule for rows; "
            "decimal and date_order under [file]; and "
            f"{', '.join(sorted(_READING))} under [design]. Unblind it first."
        )


def _reading(spec: Spec) -> object:
    design = spec.design.model_dump(include=_READING)
    joins = spec.model_dump(include={"columns", "participants", "tables", "derive", "rows"})
    return joins, spec.file.decimal, spec.file.date_order, design


@contextmanager
def unquoted(history: History) -> Iterator[None]:
    """Keeps a blinded study's stored values out of a refusal."""
    try:
        yield
    except InputError as error:
        if not history.blinded:
            raise
        columns = ", ".join(dict.fromkeys(f'"{each.column}"' for each in error.problems))
        raise InputError(
            f"Some stored cells of {columns or 'the log'} do not fit this study file. They are not "
            "shown, because the study is blinded."
        ) from None
