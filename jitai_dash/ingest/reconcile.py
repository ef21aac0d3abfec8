"""What a load adds to the rows that are already stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Bools, Ints
from jitai_dash.ingest import roles
from jitai_dash.ingest.compare import value_codes
from jitai_dash.ingest.keys import ranks
from jitai_dash.ingest.loads import FILES, Loads, Mode, Versions, bare, runs_of
from jitai_dash.ingest.merge import Merged, merge
from jitai_dash.ingest.notation import Notation
from jitai_dash.ingest.reader import Reader
from jitai_dash.ingest.repeats import with_news
from jitai_dash.ingest.table import TextTable


@dataclass(frozen=True, eq=False)
class Incoming:
    """The rows of one load or post."""

    logged: TextTable
    file: Ints
    """Each row's place among the files, which have these notations."""
    notations: Sequence[Notation]
    reader: Reader
    mode: Mode = "merge"
    posted: bool = False


@dataclass(frozen=True, eq=False)
class Reconciled:
    fresh: Versions
    """The rows whose text is not stored yet."""
    after: Merged
    """What the keys of the load now come to. Its `loads` have this one among them."""
    added: int
    updated: int
    removed: int
    growth: int
    """In the number of decisions."""


def stow(
    stored: Versions, loads: Loads, incoming: Incoming, next_id: int
) -> tuple[Versions, Loads]:
    """The new rows of the next revision, and its loads, which say what stored rows it holds."""
    revision = loads.revision + 1
    files = revision * FILES + np.arange(len(incoming.notations))
    file, twin = files[incoming.file], _twins(stored, loads, incoming)
    new, old = np.flatnonzero(twin < 0), np.flatnonzero(twin >= 0)
    ids, buckets = next_id + np.arange(len(new)), incoming.reader.buckets[new]
    runs = runs_of(stored.ids[twin[old]], file[old])
    noted = zip(files.tolist(), incoming.notations, strict=True)
    replacing, correcting = incoming.mode == "replace", incoming.mode == "correct"
    later = replace(
        loads,
        revision=revision,
        since=revision if replacing else loads.since,
        corrections=np.append(loads.corrections, revision) if correcting else loads.corrections,
        files={**loads.files, **dict.fromkeys([] if incoming.posted else files.tolist())},
        notations={**loads.notations, **{n: each for n, each in noted if each != Notation()}},
        runs=runs if replacing else np.hstack([loads.runs, runs]),
    )
    return Versions(incoming.logged.take(new), ids, buckets, file[new]), later


def _twins(stored: Versions, loads: Loads, incoming: Incoming) -> Ints:
    """For each incoming row, the last stored one of its key and kind if it is the same; or -1.

    The kinds are decisions, and outcomes that came alone. Rows whose order matters have no twin.
    """
    reader = incoming.reader
    if not len(stored) or not reader.ordered:
        return np.full(len(reader.table), -1)
    readable = loads.readable(stored, reader.spec)
    theirs = 2 * stored.buckets + Reader(readable, reader.spec).decided
    ours = 2 * reader.buckets + reader.decided
    order, asked = np.argsort(theirs, kind="stable"), np.argsort(ours)
    twin = np.empty(len(ours), dtype=np.int64)
    twin[asked] = order[np.searchsorted(theirs[order], ours[asked], side="right") - 1]
    alike = np.ones(len(ours), dtype=bool)
    twice = np.flatnonzero(np.diff(reader.buckets[asked]) == 0)
    alike[asked[twice]] = alike[asked[twice + 1]] = False
    for name in {*reader.table.columns, *stored.table.columns}:
        texts = (incoming.logged, stored.table), (reader.table, readable)
        plain = all(a.columns.get(name) is b.columns.get(name) for a, b in zip(*texts, strict=True))
        for new, old in texts[: 1 if plain else 2]:
            alike &= arrow.same(new.cells(name), arrow.take(old.cells(name), twin))
    return np.where(alike, twin, -1)


def reconcile(stored: Versions, loads: Loads, incoming: Incoming, next_id: int) -> Reconciled:
    """`stored` has at least the rows that share a key with `incoming`; all, for a replacement."""
    reader, replacing = incoming.reader, incoming.mode == "replace"
    if not replacing and len(stored):
        near = arrow.among(stored.buckets, reader.buckets) & bool(reader.position)
        stored = stored.take(np.flatnonzero(near))
    fresh, later = stow(stored, loads, incoming, next_id)
    own = [file for file in later.files if file // FILES == later.revision]
    if not len(stored):
        after = merge(reader, fresh, replace(later, files=later.files | dict.fromkeys(own, True)))
        return Reconciled(fresh, after, len(after.key), 0, 0, int(after.decided.sum()))

    both = stored.then(fresh)
    whole = Reader(later.readable(both, reader.spec), reader.spec)
    key = ranks(whole.key)

    def taken(rows: Ints) -> tuple[Reader, Versions]:
        return Reader(whole.table.take(rows), whole.spec), bare(both, rows)

    held = np.zeros(len(key), dtype=bool)
    held[later.arrivals(both, own or [later.revision * FILES])[0]] = True
    brought = np.bincount(key[held], minlength=len(key))
    ours = brought > 0
    counted = ours[key] | replacing
    # A key whose only version has come again cannot have changed, as most of a cumulative export.
    in_play = (np.bincount(key, minlength=len(key)) > 1) | ~ours
    in_play[key[len(stored) :]] = True
    earlier = np.flatnonzero((counted & in_play[key])[: len(stored)])
    now = np.flatnonzero(held if replacing else counted)
    before, remaining = merge(*taken(earlier), loads, key[earlier]), taken(now)
    after = merge(*remaining, with_news(*remaining, later, key[now]), key[now])
    changed = after.take(np.flatnonzero(in_play[after.key]))
    growth = int(changed.decided.sum() - before.decided.sum())
    counts = _differences(before, changed, brought, by_text=incoming.mode != "merge")
    return Reconciled(fresh, after, *counts, growth)


def _differences(
    before: Merged, after: Merged, brought: Ints, by_text: bool
) -> tuple[int, int, int]:
    """How many rows are added, updated and removed, of the rows `brought` for each key."""
    (had, was_decided), (has, is_decided) = (
        [np.bincount(keys, minlength=len(brought)) for keys in (side.key, side.key[side.decided])]
        for side in (before, after)
    )
    added = np.where(is_decided > was_decided, is_decided - was_decided, np.maximum(has - had, 0))
    updated = (has > 0) & (has < had) & (added == 0)
    updated |= _revised(before, after, (has == had) & (added == 0), by_text)
    added = np.minimum(added, brought)  # one row can split a conflict into several more sides
    return int(added.sum()), int(updated.sum()), int(np.maximum(had - has, 0).sum())


def _revised(before: Merged, after: Merged, compared: Bools, by_text: bool) -> Bools:
    """Among keys with as many rows as before, those in which some value has changed."""
    old, new = (np.flatnonzero(compared[side.key]) for side in (before, after))
    old, new = old[np.argsort(before.key[old])], new[np.argsort(after.key[new])]
    key, spec = after.key[new], after.reader.spec
    revised = np.zeros(len(compared), dtype=bool)
    ignored = () if by_text else roles.ignored_columns(spec.columns)
    for name in after.reader.table.columns.keys() - {*ignored, *roles.key_columns(spec.columns)}:
        was = arrow.filled(arrow.take(before.reader.table.cells(name), old))
        now = arrow.filled(arrow.take(after.reader.table.cells(name), new))
        rows = np.flatnonzero(arrow.among(key, key[~arrow.same(was, now)]))
        if len(rows):
            texts = arrow.join([arrow.take(was, rows), arrow.take(now, rows)])
            codes = arrow.distinct(texts).codes if by_text else value_codes(texts, name, spec)
            # The sides of a conflict come in no particular order.
            one, other = (side[np.lexsort((side, key[rows]))] for side in codes.reshape(2, -1))
            revised[key[rows][one != other]] = True
    return revised
