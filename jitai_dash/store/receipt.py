"""What became of every row of a load."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from jitai_dash.core.account import REASONS, account
from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import Advice, JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.results import INTERNAL, Result, Row
from jitai_dash.core.text import counted
from jitai_dash.derive.joins import joins
from jitai_dash.ingest import notices
from jitai_dash.ingest.assemble import build_log, participants
from jitai_dash.ingest.content import Headers
from jitai_dash.ingest.reconcile import Reconciled
from jitai_dash.store.intake import Checked
from jitai_dash.store.ledger import Ledger


@dataclass(frozen=True, eq=False)
class LoadResult(Result):
    """What became of every row of a load.

    `rows_read` is the sum of `added`, `updated`, `unchanged`, `withdrawn` and `held_back`.
    """

    study: str
    table: str
    revision: int
    rows_read: int
    added: int
    updated: int
    unchanged: int
    withdrawn: int
    """Rows of participants who have withdrawn, which are not stored."""
    held_back: int
    """Rows that are not stored, since their new id may be that of someone who has withdrawn."""
    held_back_ids: dict[str, int]
    passed_over: dict[str, int]
    """By reason, the rows with a value that gave way to a stored one."""
    removed: int
    """Decisions that a replacement or a correction took out of the log."""
    conflicting: int
    waiting: int
    """Outcomes whose decision has not arrived."""
    participants: int
    rows_used: int | None
    excluded: dict[str, int]
    """This and the four before it count the decisions that the load holds, not the study's.

    Where a study joins tables, these two count its whole log, and a post is not told them.
    """
    new_columns: tuple[str, ...]
    missing_columns: tuple[str, ...]
    reordered: bool
    probability: str
    """Where the probabilities come from, and how they are read."""
    notices: tuple[str, ...]
    preview: list[dict[str, str | None]] = field(repr=False, metadata=INTERNAL)
    log: Log | None = field(repr=False, metadata=INTERNAL)

    @property
    def summary(self) -> str:
        counts = {"added": self.added, "updated": self.updated, "unchanged": self.unchanged}
        parts = [f"{count:,} {what}" for what, count in counts.items()]
        left = {"skipped as withdrawn": self.withdrawn, "held back": self.held_back}
        parts += [f"{count:,} {what}" for what, count in left.items() if count]
        told = f"Read {counted(self.rows_read, 'row')}: {', '.join(parts)}."
        waiting = f" Still without a decision: {counted(self.waiting, 'outcome')}."
        return told + (waiting if self.waiting else "")

    def rows(self) -> list[Row]:
        counts = {} if self.rows_used is None else {"Used in the primary analysis": self.rows_used}
        counts |= {REASONS[reason]: count for reason, count in self.excluded.items()}
        if self.waiting:
            counts["Outcome waiting for its decision"] = self.waiting
        return [{"what became of them": what, "rows": count} for what, count in counts.items()]


def _with_flow(result: LoadResult, log: Log) -> LoadResult:
    features = log.spec.effects.features if len(log) else ()
    flow = account(log, features, need_probability=log.has_probabilities)
    return replace(result, rows_used=len(flow.used), excluded=flow.excluded)


def with_whole_log(result: LoadResult, log: Log, blinded: bool, more: Sequence[str]) -> LoadResult:
    """The answer to a load, with what the study's tables now come to together."""
    found = joins(log)
    said = [*more, *result.notices, *notices.about_joins(found), *filter(None, [log.unusable])]
    # A failed formula can quote a value.
    hidden = {log.unusable, *(each.problem for each in found.columns)} if blinded else ()
    told = tuple(each for each in dict.fromkeys(said) if each not in hidden)
    result = replace(result, notices=told, log=log)
    with suppress(JitaiError):  # of which a notice has told
        return _with_flow(result, log)
    return result


def receipt(
    ledger: Ledger, before: Headers, checked: Checked, found: Reconciled, revision: int
) -> LoadResult:
    """`before` has the log's columns before this load."""
    history, headers, screened = ledger.history, before.numeric, checked.screened
    reader, after = checked.incoming.reader, found.after
    log = build_log(after, history.exclusions) if ledger.name == LOG else None
    own = list(reader.table.columns)
    new = tuple(name for name in own if headers and name not in headers)
    missing = tuple(name for name in headers if name not in own and reader.decided.any())
    reordered = [name for name in own if name in headers] != [n for n in headers if n in own]
    numeric = [name for name in own if headers.get(name) or checked.numeric[name]]
    said = [*notices.about_cells(reader, numeric, after.passed_over)]
    if log is not None:
        said = [*notices.about_log(after, log), *said, *notices.about_roles(new, reader.spec)]
    ids = participants(after.decisions().reader).present()
    if doubtful := list(screened.doubtful):
        said.insert(
            0,
            f"Held back, and not stored: {counted(screened.held_back, 'row')} of "
            f"{notices.quoted(doubtful)}, who may be someone who has withdrawn. "
            + Advice(
                "If so, withdraw that id too. If it is another person's, load the rows again and "
                "admit it.",
                "admit",
            ),
        )
    if not checked.delivery.posted:
        said += notices.about_columns(new, missing, reordered)
        column = "" if checked.delivery.mode == "replace" else reader.roles.participant
        said += notices.about_ids(ids, ledger.participants(column or ""))
    if checked.other:
        passed = counted(checked.other, "row")
        what = "time or day" if log is None else "availability, action, probability or outcome"
        said.append(f"Passed over {passed} with no {what}.")
    if checked.delivery.mode == "replace" and (ledger.loads.corrections >= ledger.since).any():
        said.append(
            "Earlier corrections no longer apply. Load them again if these files need them."
        )
    if not headers and (twice := len(reader.table) - found.added) and not checked.delivery.posted:
        said.append(
            f"{counted(twice, 'row')} had the key of another and agreed with it, so count once."
        )
    if found.removed:
        said.append(f"{counted(found.removed, 'earlier row')} left the study. Undo restores them.")
    result = LoadResult(
        study=history.study.name,
        table=ledger.name,
        revision=revision,
        rows_read=len(reader.table) + screened.withdrawn + screened.held_back,
        added=found.added,
        updated=found.updated,
        unchanged=len(reader.table) - found.added - found.updated,
        withdrawn=screened.withdrawn,
        held_back=screened.held_back,
        held_back_ids=dict(screened.doubtful),
        passed_over=dict(after.passed_over),
        removed=found.removed,
        conflicting=int(after.conflicting.sum()),
        waiting=int((~after.decided).sum()),
        participants=len(ids),
        rows_used=None,
        excluded={},
        new_columns=new,
        missing_columns=missing,
        reordered=reordered,
        probability="" if log is None else notices.probability_reading(log),
        notices=tuple(said),
        preview=checked.incoming.logged.head(),
        log=log,
    )
    return result if log is None or log.spec.joins else _with_flow(result, log)
