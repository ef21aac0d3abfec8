"""Loads: each is reconciled with what is stored, and several can share one commit."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jitai_dash.core.days import DAY
from jitai_dash.core.definitions import LOG, PARAMETERS
from jitai_dash.core.errors import InputError, JitaiError
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted
from jitai_dash.ingest import other_tables, parameters
from jitai_dash.ingest.content import Content, Headers
from jitai_dash.ingest.joining import check_plan
from jitai_dash.ingest.loads import Versions
from jitai_dash.ingest.reconcile import Reconciled, reconcile, stow
from jitai_dash.store import catalog, intake, rereading
from jitai_dash.store.intake import Checked, Delivery
from jitai_dash.store.ledger import Ledger
from jitai_dash.store.receipt import LoadResult, receipt, with_whole_log
from jitai_dash.store.revisions import History, Revision

_VERBS = {
    "merge": "Loaded",
    "append": "Appended",
    "replace": "Replaced the rows with",
    "correct": "Corrected rows from",
}


class Loader:
    """Call `load` once, and then `write` unless it is a dry run."""

    def __init__(
        self, history: History, spec: Spec | None = None, table: str = LOG, compare: bool = True
    ) -> None:
        """A blinded dry run does not `compare`, or guesses would tell each row's arm."""
        self.compare = compare
        self.history, self.study, self.ledger = history, history.study, Ledger(history, table)
        self.before = history.spec
        self.spec = spec or self.before
        self.new_spec = not self.study.revision or self.spec != self.before
        rereading.check_blind(history, self.before, self.spec)
        self.headers, self.loads = self.ledger.headers, self.ledger.loads
        self.posted: dict[int, int] = {}
        self.stored = Versions.none()
        """The rows from earlier commits that the loads at hand may touch."""
        self.fresh = Versions.none()
        self.revisions: list[Revision] = []
        self.reread: Content | None = None

    def load(self, deliveries: Sequence[Delivery]) -> list[LoadResult | JitaiError]:
        """A delivery that is refused leaves the others as they would have been without it."""
        self.posted = self.history.posted([d.idempotency[0] for d in deliveries if d.idempotency])
        results: list[LoadResult | JitaiError] = []
        while len(results) < len(deliveries):
            batch = self._check_alike(deliveries[len(results) :])
            try:
                self._look_up([each for each in batch if isinstance(each, Checked)])
            except JitaiError as error:
                batch = [error] * len(batch)
            for each in batch:
                try:
                    results.append(self._add(each) if isinstance(each, Checked) else each)
                except JitaiError as error:
                    results.append(error)
        return results

    def _check_alike(self, deliveries: Sequence[Delivery]) -> list[Checked | JitaiError]:
        """Stops at one that changes the log's columns, and so how the next is checked."""
        batch: list[Checked | JitaiError] = []
        for delivery in deliveries:
            try:
                checked = intake.check(delivery, self.spec, self.headers, self.ledger)
            except JitaiError as error:
                batch.append(error)
                continue
            if self.headers.then(checked.numeric, checked.begins) != self.headers:
                return batch or [checked]
            batch.append(checked)
        return batch

    def _look_up(self, batch: Sequence[Checked]) -> None:
        if not batch:
            return
        ledger, spec = self.ledger, batch[0].incoming.reader.spec
        replacing = batch[0].delivery.mode == "replace"
        changed = self.new_spec or rereading.indexing(spec) != ledger.entry.keyed_by
        if replacing and ledger.name == LOG:
            rereading.check_exclusions(self.history, spec)
        if not (self.compare and ledger.headers.names) or (changed and replacing):
            self.stored = Versions.none()
        elif not changed:
            near = np.concatenate([each.incoming.reader.buckets for each in batch])
            found = ledger.read(near=None if replacing else near)
            self.stored = ledger.loads.live(found, ledger.headers.names)
        else:
            headers = self.headers.then(batch[0].numeric)
            content = self.reread = rereading.reread(ledger, self.spec, self.before, headers)
            self.stored = replace(content.live, buckets=content.reader.buckets)
            self.loads = replace(self.loads, files=self.loads.files | content.merged.loads.files)
            if not self.revisions and ledger.name == LOG:
                self.study.decisions = int(content.merged.decided.sum())

    def _add(self, checked: Checked) -> LoadResult:
        key, body = checked.delivery.idempotency or (None, None)
        if key is not None and self.posted.get(key, body) != body:
            raise InputError(
                "An earlier post with other rows had this Idempotency-Key. Use a new one."
            )
        known, next_id = self.stored.then(self.fresh), self.ledger.entry.next_row + len(self.fresh)
        with rereading.unquoted(self.history):
            found = reconcile(known, self.loads, checked.incoming, next_id)
            if self.ledger.name != LOG:
                where = checked.incoming.logged.name
                other_tables.check_distinct(found.after, self.ledger.name, where)
                found = replace(found, growth=0)
            elif checked.delivery.mode == "replace" and not len(known):
                gone = self.study.decisions
                found = replace(found, removed=gone, growth=found.growth - gone)
            if repeated := key in self.posted:
                after = replace(found.after, passed_over=Counter(), disputed=())
                found = replace(found, after=after, added=0, updated=0, removed=0)
            revision = self.loads.revision + (not repeated)
            result = receipt(self.ledger, self.headers, checked, found, revision)
        if not self.compare:
            told = "The study is blinded, so this preview counts every row as new."
            result = replace(result, notices=(told, *result.notices))
        if not repeated:
            self._keep(checked, found)
        return result

    def _keep(self, checked: Checked, found: Reconciled) -> None:
        self.revisions.append(self._revision(checked, found))
        self.loads, self.fresh = found.after.loads, self.fresh.then(found.fresh)
        before = Headers({}) if checked.delivery.mode == "replace" else self.headers
        self.headers = before.then(checked.numeric, checked.begins)
        self.posted.update(filter(None, [checked.delivery.idempotency]))
        self.study.decisions += found.growth
        self.keyed_by, self.new_spec = rereading.indexing(checked.incoming.reader.spec), False

    def _revision(self, checked: Checked, found: Reconciled) -> Revision:
        delivery, reader = checked.delivery, checked.incoming.reader
        # A time in the future is a slip, but a simulation that is played live runs ahead.
        latest = time.time() + DAY if self.study.truth is None else np.inf
        times = np.zeros(0) if reader.time is None else reader.time[reader.time < latest]
        counts = {"added": found.added, "updated": found.updated, "removed": found.removed}
        counts["held back"] = checked.screened.held_back
        told = [f"{count:,} {what}" for what, count in counts.items() if count]
        if self.new_spec and self.study.revision:
            told.append("study file changed")
        into = "" if self.ledger.name == LOG else f', for the table "{self.ledger.name}"'
        sizes = {"rows": sum(map(len, delivery.tables)) - checked.other, "undated": checked.other}
        digest, body = delivery.idempotency or (None, None)
        return Revision(
            "feed" if delivery.posted else "load",
            f"{_VERBS[delivery.mode]} {reader.table.name}{into}: "
            + (", ".join(told) or "nothing new"),
            found.added,
            found.updated,
            spec=self.spec.to_toml() if self.new_spec else None,
            mode=delivery.mode,
            headers=catalog.to_json(checked.numeric),
            newest=float(times.max()) if len(times) else None,
            digest=digest,
            detail=None if self.ledger.name == LOG else catalog.to_json(sizes),
            table=self.ledger.entry.number,
            by=delivery.by,
            begins=checked.begins,
            body=body,
        )

    def write(self) -> None:
        if not self.revisions:
            return
        if self.reread:
            rereading.reindex(self.ledger, self.reread)
        self.ledger.write(self.fresh, self.loads)
        self.ledger.entry.keyed_by, self.study.title = self.keyed_by, self.spec.title
        self.history.record(*self.revisions)


def load(
    history: History, spec: Spec | None, delivery: Delivery, table: str = LOG, dry_run: bool = False
) -> LoadResult:
    """Loads some files, under a new study file if one is given.

    In a study that joins tables, even a dry run writes, so that it can say how they would join:
    the caller must roll it back.
    """
    study, notices, before = history.study, list[str](), history.spec
    if table != LOG and table not in (spec := spec or before).table_names:
        spec = other_tables.declared(spec, table, delivery.tables[0], intake.log_ids(history))
        notices += [f"The study file now says how to read it, under {other_tables.section(table)}."]
    loader = Loader(history, spec, table, compare=not (dry_run and history.blinded))
    amends = loader.new_spec
    strict = amends or not loader.headers.names or delivery.mode == "replace"
    [result] = loader.load([delivery])
    if isinstance(result, JitaiError):
        raise result
    whole = loader.spec.joins and loader.compare
    if whole or not dry_run:
        loader.write()
    now = History(history.connection, study)
    if whole:
        del loader, delivery  # whose text can be as large as all that is read next
        content = rereading.reread_all(now, before, None, loaded=table)
        result = with_whole_log(
            result, rereading.joined(now, strict, content), now.blinded, notices
        )
    log = result.log if whole or result.revision == 1 else None
    if amends and log is None and not dry_run:
        log = rereading.joined(now, strict=False)
    if amends and log is not None:
        check_plan(log, before)
        if not dry_run:
            now.record_outcomes(log)
    return result


def load_parameters(history: History, delivery: Delivery) -> int:
    """Stores the learner's updates, and gives the number that are new or changed."""
    ledger = Ledger(history, PARAMETERS)
    before = ledger.content()
    tables = [parameters.parameter_table(table, history.spec) for table in delivery.tables]
    tables = [table.spelled_as(ledger.entry.headers) for table in tables]
    names = {name: True for table in tables for name in table.columns}
    spec = parameters.parameter_spec([*before.headers.names, *names], history.spec)
    incoming, _ = intake.received(delivery, tables, spec, ledger)
    incoming.reader.check(spec.columns.parameters, spec.columns.parameters)
    fresh, loads = stow(before.live, before.loads, incoming, ledger.entry.next_row)
    headers = before.headers.then(names)
    after = replace(before, stored=before.stored.then(fresh), loads=loads, headers=headers)
    new = parameters.count_new(before.parameters(), after.parameters())
    ledger.write(fresh, loads)
    summary = f"Loaded {incoming.logged.name}: {counted(new, 'update')} of the parameters"
    history.record(
        Revision("parameters", summary, headers=catalog.to_json(names), table=ledger.entry.number)
    )
    return new
