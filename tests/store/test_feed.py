import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from jitai_dash import InputError, JitaiError
from jitai_dash.ingest import limits
from jitai_dash.store.feed import GroupCommit
from tests.ingest.logs import csv


def post(decision, **cells):
    row = {"participant": "A", "decision": decision, "available": 1, "probability": 0.5}
    return json.dumps({**row, "action": 1, "outcome": None, **cells}).encode()


def outcome(decision, value):
    return json.dumps({"participant": "A", "decision": decision, "outcome": value}).encode()


@pytest.fixture
def store(store):
    store.set_spec("trial", {"file": {"encoding": "utf-16", "separator": ";", "decimal": ","}})
    return store


def test_a_post_that_repeats_its_key_changes_nothing_even_after_a_revision(store):
    first = post(1, outcome=1.234)
    store.feed("trial", first, idempotency_key="a")
    assert store.study("trial").log.outcome.tolist() == [1.234]
    store.feed("trial", csv("A,1,1,0.5,1,2").data)
    again = store.feed("trial", first, idempotency_key="a")
    assert (again.unchanged, again.revision) == (1, 3)
    assert store.study("trial").log.outcome.tolist() == [2]
    with pytest.raises(InputError, match="Idempotency-Key"):
        store.feed("trial", outcome(1, 9), idempotency_key="a")


def test_the_later_outcome_stands_between_posts_and_within_one(store):
    store.feed("trial", post(1))
    for value in (0, 1, 0):
        assert store.feed("trial", outcome(1, value)).updated == 1
    assert store.study("trial").log.outcome.tolist() == [0]
    for rows in ([outcome(1, 5), outcome(1, 7)], [outcome(1, 5), post(1, outcome=7)]):
        assert store.feed("trial", b"\n".join(rows)).conflicting == 0
        assert store.study("trial").log.outcome.tolist() == [7]
    assert store.feed("trial", b"\n".join([post(2), post(2, action=0)])).conflicting == 2


def test_an_outcome_may_bring_a_new_field(store):
    store.feed("trial", post(1))
    row = {"participant": "A", "decision": 1, "outcome": 3, "received_at": "2026-01-01 10:00"}
    assert store.feed("trial", json.dumps(row).encode()).updated == 1
    assert store.study("trial").log.column("received_at").levels == ("2026-01-01 10:00",)


def test_an_outcome_for_a_mistyped_id_is_said_to_wait(store):
    store.feed("trial", post(1))
    result = store.feed("trial", outcome(1, 3).replace(b'"A"', b'"AA"'))
    assert "without a decision: 1 outcome" in result.summary
    assert "check the id" in result.notices[0]


def test_posts_cannot_grow_a_study_past_the_limit_on_columns(store, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 8)
    store.feed("trial", post(1, a=1, b=2))
    with pytest.raises(InputError, match="more than 8 columns"):
        store.feed("trial", post(2, c=3))


def test_one_post_may_mix_decisions_and_outcomes(store):
    unavailable = json.dumps({"participant": "A", "decision": 2, "available": False}).encode()
    result = store.feed("trial", b"\n".join([post(1), outcome(1, 4), unavailable, outcome(3, 1)]))
    assert (result.rows_used, result.excluded, result.waiting) == (1, {"unavailable": 1}, 1)


def test_posts_in_one_commit_see_each_other_and_a_bad_one_fails_alone(store):
    store.feed("trial", post(1))
    bodies = [
        post(2),
        post(3, outcome="lots"),
        post(2),
        outcome(2, 5),
        post(4, mood=1),
        outcome(1, 7),
        b"{",
    ]
    with ThreadPoolExecutor(len(bodies) + 2) as pool:
        with store._database.read():  # so that the posts queue up
            answers = []
            for name, body in [("trial", post(0)), ("other", post(9))] + [
                ("trial", b) for b in bodies
            ]:
                answers.append(pool.submit(store.feed, name, body))
                time.sleep(0.02)
        told = [
            type(answer.exception()).__name__
            if answer.exception()
            else answer.result().summary[12:]
            for answer in answers
        ]
    added, updated = "1 added, 0 updated, 0 unchanged.", "0 added, 1 updated, 0 unchanged."
    assert told[:5] == [
        added,
        "UnknownStudy",
        added,
        "InputError",
        "0 added, 0 updated, 1 unchanged.",
    ]
    assert told[5:] == [updated, added, updated, "InputError"]
    log = store.study("trial").log
    assert (log.decision.tolist(), log.outcome[1:3].tolist()) == ([0, 1, 2, 4], [7, 5])
    assert len({change.made for change in store.history("trial")[3:]}) == 1


def test_a_failed_commit_fails_all_its_posts_and_no_later_ones():
    gate, batches = threading.Event(), []

    def commit(posts):
        gate.wait()
        batches.append(list(posts))
        if "bad" in posts:
            raise JitaiError("The disk is full.")
        return posts

    group = GroupCommit(commit)
    with ThreadPoolExecutor(3) as pool:
        answers = []
        for item in ("first", "bad", "with it"):
            answers.append(pool.submit(group.submit, item))
            time.sleep(0.05)
        gate.set()
    assert [answer.exception() is None for answer in answers] == [True, False, False]
    assert group.submit("later") == "later"
    assert batches == [["first"], ["bad", "with it"], ["later"]]


def test_a_post_that_is_too_large_or_has_no_key_is_refused(store):
    with pytest.raises(InputError, match="limit"):
        store.feed("trial", b" " * (limits.FEED_BYTES + 1))
    with pytest.raises(InputError, match="the feed needs"):
        store.feed("trial", csv("A,1,1,1", header="participant,available,action,outcome").data)
