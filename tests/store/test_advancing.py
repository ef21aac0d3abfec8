"""A snapshot that was advanced by new rows is the one that a fresh build gives."""

import gc
import shutil
import weakref
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from jitai_dash import Exclusion, JitaiError, Store
from jitai_dash.api import snapshots
from jitai_dash.ingest.advancing import Base
from jitai_dash.store import database, other_tables
from tests.ingest.logs import contents

KEYS = {
    "numbers": {},
    "numbers alone": {"time": False},
    "times": {"decision": False},
    "event ids": {"decision": "event", "updated": "version"},
    "slots": {"decision": ["day", "slot"]},
}
START = pd.Timestamp("2025-11-01 10:30")  # and in Detroit the clocks go back that night


def rows(rng, size, tidy):
    """Decisions whose values follow from their key, but for the outcome and a few slips."""
    who, step = rng.integers(1, 4 if tidy else 12, size), rng.integers(1, 9, size)

    def slipped(values, *slips):
        return np.where(rng.random(size) < 0.03 * (not tidy), rng.choice(slips, size), values)

    times = (START + pd.to_timedelta(step * 3, "h")).astype(str)
    return pd.DataFrame(
        {
            "participant": [f"P{each}" for each in who],
            "decision": step,
            "event": [f"e{each * 7 % 11}x" for each in step],
            "day": step // 2,
            "slot": np.where(step % 2, "evening", "morning"),
            "time": slipped(times, "", str(START), "2025-11-01 09:00:00.5-05:00"),
            "version": rng.integers(3, size=size),
            "available": 1,
            "probability": 0.5,
            "action": slipped((who + step) % 2, "1", "TRUE", "2"),
            "policy": slipped(np.where(step > 5, "v2", "v1"), "V2", "v3", ""),
            "x": slipped(step % 3, "1.0", "", "none"),
            "place": slipped(np.where(who % 2, "home", "work"), "Home", "3", ""),
            "spare": slipped(np.full(size, "F"), "T", "0", "1,234", "oops"),
            "outcome": rng.choice(["", "1", "2", "2.0", "3"], size),
        }
    )


FIRST = rows(np.random.default_rng(0), 20, tidy=True).drop_duplicates(["participant", "decision"])


def change(store, rng, key):
    new = rows(rng, rng.integers(1, 5), tidy=False)
    named = ["decision" if "decision" not in key else key["decision"] or "time"]
    late = new[["participant", *np.ravel(named), "outcome"]]
    match rng.integers(14):
        case 0 | 1 | 2 | 3 | 4:
            store.feed("trial", new.to_csv(index=False).encode())
        case 5 | 6 | 7:
            store.feed("trial", late.to_json(orient="records", lines=True).encode())
        case 8:  # the first export again, with or without news
            store.load("trial", [FIRST, new[: rng.integers(2)]])
        case 9:
            store.load("trial", late)
        case 10:
            store.load("trial", new, mode="correct")
        case 11:
            store.exclude("trial", Exclusion("P1", "Travelling", 2, 4))
        case 12:
            store.undo("trial", int(rng.integers(2, store.info("trial").revision + 2)))
        case 13:
            store.add_note("trial", "stuck_sensor", None, "resolved", "Phoned", {})


def check(path, key, seed, steps):
    rng, store = np.random.default_rng(seed), Store(path)
    spec = {
        "columns": {"context": ["x", "place"], **key},
        "design": {"time_zone": "America/Detroit" if seed % 10 in (0, 8, 9) else "UTC"},
        "derive": {"before": {"value": "outcome", "decisions": -1}} if seed % 4 == 3 else {},
    }
    store.load("trial", FIRST, spec)
    store.study("trial")
    for step in range(steps):
        with suppress(JitaiError):
            change(store, rng, key)
        found, fresh = (each.study("trial").snapshot for each in (store, Store(path)))
        assert contents(found.log) == contents(fresh.log), (seed, step)
        assert found.waiting_outcomes == fresh.waiting_outcomes


@pytest.fixture
def builds(monkeypatch):
    """For each attempt to advance, whether it succeeded."""
    made, advanced = [], Base.advanced

    def spy(*given):
        made.append(advanced(*given))
        return made[-1]

    monkeypatch.setattr(Base, "advanced", spy)
    return made


@pytest.mark.parametrize(("seed", "key"), list(enumerate(KEYS)))
def test_an_advanced_snapshot_equals_one_built_afresh(store_path, builds, seed, key):
    check(store_path, KEYS[key], seed, steps=10)
    assert any(builds)


def test_a_revision_that_touches_no_row_shares_the_log(store, frame):
    store.load("trial", frame, {"columns": {"time": False}})
    log = store.study("trial").log
    store.add_note("trial", "stuck_sensor", None, "resolved", "Phoned", {})
    store.set_finished("trial")
    store.undo("trial", 2)
    assert store.study("trial").log is log


def test_an_outcome_can_wait_in_a_study_with_named_slots_and_an_excluded_span(store):
    store.load("trial", FIRST, {"columns": KEYS["slots"]})
    store.exclude("trial", Exclusion("P1", "Travelling", 2, 4))
    post = b'{"participant": "P1", "day": 9, "slot": "morning", "outcome": 1}'
    assert store.feed("trial", post).waiting == 1


def test_a_table_advanced_by_new_rows_equals_one_read_afresh(store, monkeypatch):
    windows = {"table": "steps", "from": "-9h", "to": "0min"}
    derive = {"total": windows | {"sum": "x"}, "latest": windows | {"last": "place"}}
    spec = {"tables": {"steps": {"time": "time", "key": ["policy"]}}, "derive": derive}
    store.load("trial", FIRST, spec)
    rng, readings, shares = np.random.default_rng(1), [], other_tables._shares
    monkeypatch.setattr(other_tables, "_shares", lambda *of: readings.append(of) or shares(*of))
    for step in range(STEPS := 14):
        post = rows(rng, 2, tidy=step % 2)[["participant", "time", "policy", "place"]]
        with suppress(JitaiError):
            store.feed("trial", post.assign(x=step).to_csv(index=False).encode(), table="steps")
        if step == 9:
            store.undo("trial", 4)
        assert contents(store.study("trial").log) == contents(Store(store.path).study("trial").log)
    assert STEPS + 2 < len(readings) < 2 * STEPS - 3  # some revised a row, and the rest were added


@pytest.mark.parametrize("more", [0, 1, 2])
def test_a_backup_put_in_the_stores_place_is_not_advanced_from_what_it_replaced(
    store, tmp_path, monkeypatch, more
):
    monkeypatch.setattr(database, "REMEMBERED_FOR", -1)
    post = "participant,decision,available,action,outcome\nP9,{},1,1,{}\n".format
    store.load("trial", FIRST, {"columns": {"time": False}})
    store.backup(tmp_path / "backup")
    store.feed("trial", post(1, 50).encode())
    store.study("trial")
    shutil.copyfile(tmp_path / "backup", store.path)
    for decision in range(more):
        Store(store.path).feed("trial", post(decision, 70).encode())
    outcomes = store.study("trial").log.outcome
    assert outcomes[outcomes > 9].tolist() == [70] * more


def test_a_long_table_under_a_short_log_does_not_pile_up_in_memory(store, monkeypatch):
    monkeypatch.setattr(snapshots, "ROWS_HELD", 1000)
    total = {"table": "steps", "sum": "x", "from": "-9h", "to": "0min"}
    store.load("trial", FIRST, {"tables": {"steps": {"time": "time"}}, "derive": {"all": total}})
    times = pd.date_range(START, periods=600, freq="min")
    store.load("trial", pd.DataFrame({"participant": "P1", "time": times, "x": 1}), table="steps")
    seen = []
    gc.disable()
    try:
        for step in range(4):
            store.feed("trial", f"participant,time,x\nP2,{times[step]},1\n".encode(), table="steps")
            seen.append(weakref.ref(store.study("trial").log.derived.tables["steps"]))
        assert sum(table() is not None for table in seen) <= 2
    finally:
        gc.enable()
