"""The store against a plain model of the rules in docs/logs.md."""

import io
import json
import random
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

from jitai_dash import Exclusion, Store, Study
from jitai_dash.api.store import Upload

PEOPLE = ["Ann", "Bea", "Cyd"]
COLUMNS = ("action", "outcome", "raw")


@dataclass
class Load:
    mode: str
    rows: list
    """Each a dictionary of its key and the columns that it has, with None for a blank."""
    newer: bool = False
    """It was newer before a withdrawal took some of its rows."""


@dataclass
class Cell:
    """All that one column of one key has been given, as (load, value, kind, version)."""

    given: list = field(default_factory=list)
    corrected: set | None = None

    def standing(self, fixed, newer):
        if self.corrected is not None:
            return self.corrected - {None}
        latest = max((version for *_, version in self.given if version is not None), default=None)
        given = [each for each in self.given if each[3] in (None, latest)]
        if fixed:
            return {value for _, value, _, _ in given}
        values, by_kind, kind_standing = set(), {}, None
        for load in dict.fromkeys(id(each[0]) for each in given):
            own = [each for each in given if id(each[0]) == load]
            posted = own[0][0].mode == "post"
            counted = [each for each in own if posted or load in newer or each[1] not in values]
            values |= {each[1] for each in own}
            for place, (_, value, kind, _) in enumerate(counted):
                last = by_kind.get(kind, [])
                if posted or last[-1:] != [value]:
                    kind_standing = kind
                same_load = not posted and any(each[2] == kind for each in counted[:place])
                by_kind[kind] = [*last, value] if same_load else [value]
        return set(by_kind.get(kind_standing, []))


def model(loads):
    """{key: (decided, {column: the values that stand})}, and the loads that were newer."""
    cells, decided, newer = {}, {}, set()
    for load in loads:
        if load.mode == "replace":
            cells, decided = {}, {}
        before = {place: {each[1] for each in cell.given} for place, cell in cells.items()}
        known, fixes = dict(decided), {}
        rows = load.rows
        if load.mode != "post":
            rows = sorted(rows, key=lambda row: "action" not in row)
        for row in rows:
            key, kind = row["key"], "action" in row
            decided[key] = decided.get(key, False) or kind
            if load.newer or key not in known or (kind and not known[key]):
                newer.add(id(load))
            for column in set(COLUMNS) & row.keys():
                cell, value = cells.setdefault((key, column), Cell()), row[column]
                if value is not None:
                    cell.given.append((load, value, kind, row.get("version")))
                    if column != "raw" and value not in before.get((key, column), ()):
                        newer.add(id(load))
                if load.mode == "correct":
                    fixes.setdefault((key, column), set()).add(value)
        for (key, column), values in fixes.items():
            cell, earlier = cells[key, column], before.get((key, column))
            departs = len(earlier | values) > 1 if earlier else key in known and values != {None}
            if departs or cell.corrected is not None:
                cell.corrected = values
    log = {
        key: (own, {c: cells.get((key, c), Cell()).standing(c == "action", newer) for c in COLUMNS})
        for key, own in decided.items()
    }
    return log, newer


def as_text(rows, posted):
    records = [
        {"participant": row["key"][0], "decision": row["key"][1]}
        | {name: value for name, value in row.items() if name != "key"}
        for row in rows
    ]
    if posted or len({tuple(record) for record in records}) > 1:
        return "\n".join(map(json.dumps, records)).encode()
    return pd.DataFrame(records, dtype=object).to_csv(index=False).encode()


def random_rows(rng, mode, versions):
    keys = [(who, number) for who in PEOPLE for number in (1, 2)]
    keys = rng.sample(keys, rng.choice([1, 2, 4, 6])) + rng.sample(keys, rng.random() < 0.25)
    alone, raw, rows = mode != "replace" and rng.random() < 0.35, rng.random() < 0.4, []
    for key in keys:
        row = {"key": key}
        if not alone and not (mode == "post" and rng.random() < 0.3):
            row["action"] = int(rng.random() < 0.07)
        blank = [None] * ("action" in row or mode == "correct")
        row["outcome"] = rng.choice([5, 5, 6, 7, *blank])
        row |= {"raw": rng.choice([1, 2, None])} if raw else {}
        rows.append(row | ({"version": rng.choice([1, 2, 3, None])} if versions else {}))
    return rows


def exported_rows(data):
    frame = pd.read_csv(io.BytesIO(data)).astype(object)
    rows = []
    for record in frame.where(frame.notna(), None).to_dict("records"):
        row = {name: record[name] for name in (*COLUMNS, "version") if name in record}
        if record.get("waiting_for_decision"):
            row = {name: value for name, value in row.items() if value is not None}
        rows.append({"key": (record["participant"], record["decision"]), **row})
    return rows


def check(store, expected, excluded):
    study = store.study("trial")
    log, found = study.log, {}
    for row, who in enumerate(log.participant.labels()):
        found.setdefault((who, int(log.decision[row])), []).append(row)
    assert found.keys() == {key for key, (decided, _) in expected.items() if decided}
    raw = log.columns.get("raw", np.full(len(log), np.nan))
    for key, rows in found.items():
        wanted = expected[key][1]
        for name, column in zip(COLUMNS, (log.action, log.outcome, raw), strict=True):
            assert {value for value in column[rows] if value >= 0} == wanted[name], (key, name)
        assert set(log.conflicting[rows]) == {any(len(each) > 1 for each in wanted.values())}
        assert set(log.excluded[rows]) == {key[0] in excluded}
    assert (study.snapshot.waiting_outcomes > 0) == (len(found) < len(expected))
    assert store.info("trial").rows == len(log)
    return study


@pytest.mark.parametrize("seed", range(9))
def test_any_run_of_changes_agrees_with_the_written_rules(store, seed):
    rng, versions = random.Random(seed), seed % 3 == 2
    columns = {"available": False} | ({"updated": "version"} if versions else {})
    spec = {"columns": columns, "design": {"probability": 0.5}}
    store.set_spec("trial", spec)
    loads, exclusions, undone, gone, hashes = {}, {}, {}, set(), {}

    def standing(changes):
        off = set()
        for revision, target in reversed(undone.items()):
            off |= {target} if revision not in off else set()
        return {revision: change for revision, change in changes.items() if revision not in off}

    def load(mode, rows, data):
        if mode == "post":
            result = store.feed("trial", data)
        else:
            result = store.load("trial", Upload("log", data), mode=mode)
        assert min(result.added, result.updated, result.unchanged) >= 0
        loads[result.revision] = Load(mode, [row for row in rows if row["key"][0] not in gone])

    steps = ["merge"] * 6 + ["post"] * 4 + ["again"] * 3 + ["undo"] * 4
    steps += ["correct", "correct", "replace", "exclude", "export", "export", "withdraw"]
    for step in ["merge", *rng.choices(steps, k=22)]:
        expected, newer = model(standing(loads).values())
        present = sorted({key[0] for key, (decided, _) in expected.items() if decided})
        if step in ("merge", "post", "correct", "replace"):
            rows = random_rows(rng, step, versions)
            if step != "replace" or any(row["key"][0] not in gone for row in rows):
                load(step, rows, as_text(rows, step == "post"))
        elif step == "again" and (rows := rng.choice(list(loads.values())).rows):
            rows = [row for row in rows if "action" in row or row["outcome"] is not None]
            if rows:
                load("merge", rows, as_text(rows, False))
        elif step == "undo" and (open_to := list(standing(loads | exclusions | undone))):
            target = rng.choice(open_to)
            undone[store.undo("trial", target)] = target
        elif step == "exclude" and present:
            who = rng.choice(present)
            exclusions[store.exclude("trial", Exclusion(who, f"Reason {len(exclusions)}"))] = who
        elif step == "export" and present:
            data = store.export_bytes("trial", "csv")
            copy = Study.from_frame(pd.read_csv(io.BytesIO(data), dtype=str), spec).log
            own = store.study("trial").log
            assert copy.conflicting.sum() == own.conflicting.sum()
            assert copy.excluded.sum() == own.excluded.sum()
            np.testing.assert_array_equal(np.sort(copy.outcome), np.sort(own.outcome))
            load("merge", exported_rows(data), data)
        elif step == "withdraw" and len(gone) < 2:
            gone.add(who := rng.choice(PEOPLE))
            store.withdraw("trial", who)
            for each in loads.values():
                theirs = [row for row in each.rows if row["key"][0] == who]
                each.newer |= bool(theirs) and id(each) in newer
                each.rows = [row for row in each.rows if row not in theirs]
            hashes = {}
        expected, _ = model(standing(loads).values())
        study = check(store, expected, set(standing(exclusions).values()))
        hashes[study.revision] = study.snapshot.data_hash
    fresh = Store(store.path)
    assert {number: fresh.study("trial", number).snapshot.data_hash for number in hashes} == hashes


UNUSED = {
    "ticks": ["1,2", "1", "2,3", ""],
    "weight": ["71,5", "80,25"],
    "income": ["1.234", "2.500"],
    "grouped": ["1,234,567.5", "12"],
    "seen": ["13/01/2026", "02/03/2026", "02/13/2026"],
    "remark": ["none", "=1+1", 'a "b"; c', "NA"],
}


@pytest.mark.parametrize("seed", range(6))
def test_unused_columns_never_change_a_result(tmp_path, seed):
    rng, separator = random.Random(seed), ",\t;"[seed % 3]
    spellings = [["1,234", "980", "12,500.5"], ["2.093", "7", "0.25"], ["1,5", "1.234", "20"]]
    outcomes = rng.choice(spellings[:2] if separator == "," else spellings)
    rows = [
        {"participant": who, "decision": n, "available": 1, "action": rng.randrange(2)}
        for who in PEOPLE
        for n in range(12)
    ]
    first = [row | {"outcome": outcomes[place % 3]} for place, row in enumerate(rows[:24])]
    second = [row | {"outcome": rng.choice(outcomes)} for row in rows]
    results = []
    for cluttered in (False, True):
        store = Store(tmp_path / f"{cluttered}.duckdb")
        for export in (first, second, first):
            frame = pd.DataFrame(export)
            if cluttered:
                for name in rng.sample(list(UNUSED), rng.randint(1, len(UNUSED))):
                    frame[name] = rng.choices(UNUSED[name], k=len(frame))
                frame = frame[rng.sample(list(frame), frame.shape[1])]
            text = frame.to_csv(sep=separator, index=False)
            store.load("trial", Upload("log", text.encode()), {"design": {"probability": 0.5}})
        log = store.study("trial").log
        results.append((log.outcome.tolist(), log.action.tolist(), log.conflicting.any()))
    assert results[0] == results[1]
    assert not results[0][2]
