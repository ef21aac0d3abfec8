"""Reading the stored rows again, after a change that bears on how they are read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from jitai_dash.core.errors import InputError, SpecError
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.spec import Spec
from jitai_dash.ingest import checks, roles
from jitai_dash.ingest.merge import with_news
from jitai_dash.store.ledger import Headers, Ledger
from jitai_dash.store.revisions import History
from jitai_dash.store.snapshots import Content

_READING = {"actions", "probability", "probability_of", "outcome_type", "missing", "time_zone"}


def reread(ledger: Ledger, spec: Spec, before: Spec, headers: Headers | None = None) -> Content:
    """The log under a study file, which must fit it. `before` is the one that it has fitted."""
    content = Content(ledger.read(), ledger.forgetting_news(), headers or ledger.headers, spec)
    with unquoted(ledger.history):
        reader, names = content.reader, content.headers.names
        settled = roles.feature_columns(before, names) if _reading(before) == _reading(spec) else ()
        checks.check_log(reader, settled)
        if roles.keying(roles.resolve(before, names, content.headers.late)) != roles.keying(
            reader.spec
        ):
            checks.check_key(reader)
        check_exclusions(ledger.history, reader.spec)
    known = replace(content, loads=with_news(reader, content.live, content.loads, reader.key))
    vars(known).update(live=content.live, reader=reader)
    return known


def indexing(spec: Spec) -> str:
    """Everything that the rows' buckets depend on. `spec` has its roles resolved."""
    return repr((roles.keying(spec), spec.columns.date, spec.file.decimal, spec.file.date_order))


def reindex(ledger: Ledger, content: Content) -> None:
    reader = content.reader
    ledger.reindex(content.live, reader.buckets, content.loads, indexing(reader.spec))


def check_exclusions(history: History, spec: Spec) -> None:
    """Under another key an exclusion would silently cover other rows."""
    for exclusion in history.exclusions:
        if exclusion.keying != keying(exclusion, spec):
            raise SpecError(
                f"The exclusion of revision {exclusion.revision} names its rows by columns that "
                "would no longer be the key. Undo it first, and exclude the rows again afterwards."
            )


def keying(exclusion: Exclusion, spec: Spec) -> str:
    span = exclusion.first_decision is not None or exclusion.last_decision is not None
    return roles.keying(spec) if span else repr(spec.columns.participant)


def check_blind(ledger: Ledger, before: Spec, after: Spec) -> None:
    """Other roles or missing codes could make the blinded view count the events by arm."""
    if ledger.entry.next_row and _reading(before) != _reading(after) and ledger.history.blinded:
        raise SpecError(
            f'"{ledger.study.name}" is blinded, so the way in which its columns are read cannot '
            "change: that is [columns], decimal and date_order under [file], and "
            f"{', '.join(sorted(_READING))} under [design]. Unblind it first."
        )


def _reading(spec: Spec) -> object:
    design = spec.design.model_dump(include=_READING)
    return spec.columns.model_dump(), spec.file.decimal, spec.file.date_order, design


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
