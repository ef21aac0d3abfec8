"""The feed of a real server."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from threading import Event

import numpy as np
import pytest

from jitai_dash import JitaiError, Store
from jitai_dash.ingest.limits import FEED_BYTES
from jitai_dash.server.player import play
from jitai_dash.simulation.engine import simulate_trial
from tests.dashboard import serving
from tests.support import ROOT, run_json

SPEC = {"columns": {"available": False}, "design": {"probability": 0.5}}


def line(participant, decision, **more):
    row = {"participant": participant, "decision": decision, "action": decision % 2, "outcome": 1.5}
    return json.dumps(row | more)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("feed") / "studies.duckdb")
    store.set_spec("trial", SPEC)
    return store


@pytest.fixture(scope="module")
def server(store):
    with serving(store.path) as running:
        yield running


@pytest.fixture(scope="module")
def token(store):
    return store.create_token("phones", "feed")


def test_only_a_feed_token_for_the_study_can_post(store, server):
    store.set_spec("other", SPEC)
    revoked = store.create_token("old", "feed")
    store.revoke_token("old")
    refused = {
        "": 401,
        revoked: 401,
        server.secret: 403,
        store.create_token("editor", "editor"): 403,
        store.create_token("elsewhere", "feed", study="other"): 403,
    }
    revision = store.info("trial").revision
    assert {key: server.post("trial", line("x", 1), key)[0] for key in refused} == refused
    assert store.info("trial").revision == revision


def test_a_feed_token_cannot_read(server, token):
    assert server.request("GET", "/", token)[0] == 403
    assert server.request("GET", "/api/studies/trial/decisions", token)[0] == 405
    status, answer = server.post("trail", line("x", 1), token)
    assert status == 404
    assert "trial" not in answer["error"]


def test_posts_to_other_tables_complete_an_outcome_that_was_pending(store, server, token):
    def post(table, body, key=token):
        status, answer = server.request("POST", f"/api/studies/a/b/tables/{table}", key, body)
        return status, json.loads(answer)

    window = {"table": "step counts", "sum": "n", "from": "0min", "to": "30min"}
    store.set_spec(
        "a/b",
        {
            "columns": {"available": False, "outcome": "steps"},
            "design": {"probability": 0.5},
            "participants": {"id": "id", "baseline": ["age"]},
            "tables": {"step counts": {"participant": "id", "time": "at"}},
            "derive": {"steps": window},
        },
    )
    assert server.post("a/b", "participant,time,action\nP1,2026-05-04 08:00,1", token)[0] == 200
    early = "id,at,n\nP1,2026-05-04 08:00,5\nP1,2026-05-04 08:29,7"
    assert [post("step%20counts", early)[1]["added"] for _ in range(2)] == [2, 0]
    assert np.isnan(store.study("a/b").log.outcome).all()
    assert post("step%20counts", '{"id": "P1", "at": "2026-05-04 08:30", "n": 100}')[0] == 200
    assert post("participants", "id,age\nP1,44")[1]["table"] == "participants"
    log, revision = store.study("a/b").log, store.info("a/b").revision
    assert (log.outcome.tolist(), log.column("age").tolist()) == ([12], [44])

    assert post("step%20counts", early, "")[0] == 401
    assert post("step%20counts", "id,at,n\nP1,noon,1")[1]["problems"][0]["value"] == "noon"
    assert [post(table, early)[0] for table in ("stepz", "parameters")] == [404, 404]
    assert store.info("a/b").revision == revision


def test_a_batch_is_stored_before_the_answer_and_only_once(store, server, token):
    body = "participant,decision,action,outcome\n007,1,1,2.5\n007,2,0,\n"
    first, again = (server.post("trial", body, token)[1] for _ in range(2))
    late = server.post("trial", '{"participant": "007", "decision": 2, "outcome": 4}', token)[1]
    counts = [
        [a[k] for k in ("rows_read", "added", "updated", "unchanged")] for a in (first, again, late)
    ]
    assert counts == [[2, 2, 0, 0], [2, 0, 0, 2], [1, 0, 1, 0]]
    log = store.study("trial").log
    assert log.outcome[log.rows_of("007")].tolist() == [2.5, 4]


def test_a_bad_cell_is_named_and_nothing_is_stored(store, server, token):
    body = "\n".join([line("bad", 1), line("bad", 2, outcome="lots")])
    status, answer = server.post("trial", body, token)
    assert status == 422
    assert [(p["line"], p["column"], p["value"]) for p in answer["problems"]] == [
        (2, "outcome", "lots")
    ]
    assert "bad" not in store.study("trial").log.participants


@pytest.mark.parametrize("body", ["", "{", "[1, 2]", "\0", "a,b\n1,2", '{"participant": {}}'])
def test_nonsense_is_refused_with_a_reason(server, token, body):
    status, answer = server.post("trial", body, token)
    assert status == 422
    assert answer["error"]


def test_an_oversized_body_is_refused_before_it_is_sent(server, token):
    length = {"Content-Length": str(FEED_BYTES + 1)}
    assert server.request("POST", "/api/studies/trial/decisions", token, **length)[0] == 413


def test_the_player_delivers_the_trial_and_ignores_proxies(store, server, token, monkeypatch):
    monkeypatch.setenv("http_proxy", f"{server.url}/not-a-proxy")
    trial = simulate_trial("trial", seed=1, participants=4, decisions=30)
    assert play(store.path, "rehearsal é", trial, seconds=2) == len(trial)
    played = store.study("rehearsal é")
    assert played.simulated
    np.testing.assert_array_equal(played.log.action, trial.log().action)
    np.testing.assert_allclose(played.log.outcome, trial.log().outcome, rtol=1e-12)
    assert all(each.revoked for each in store.tokens() if each.simulated)
    assert server.post("rehearsal é", line("real", 1), token)[0] == 409


def test_the_player_needs_a_running_dashboard(store_path):
    with pytest.raises(JitaiError, match="No dashboard is running"):
        play(store_path, "rehearsal", simulate_trial("trial", seed=1, participants=2))
    assert not store_path.exists()


def test_the_example_service_logs_what_its_learner_decided(store, server):
    run_json(store.path, "spec", "pilot", "--set", ROOT / "docs/service.toml")
    made = run_json(store.path, "token", "create", "pilot", "--role", "feed", "--study", "pilot")
    command = [
        sys.executable,
        ROOT / "docs/service.py",
        f"{server.url}/api/studies/pilot/decisions",
    ]
    subprocess.run(command, env={"FEED_TOKEN": made["token"]}, check=True, timeout=300)
    study = store.study("pilot")
    assert len(study.account().used) == 100
    assert "policy_mismatch" in study.check().passed


def test_every_acknowledged_row_survives_kill_9_exactly_once(store_path):
    store = Store(store_path)
    store.set_spec("trial", SPEC)
    token, acknowledged, enough = store.create_token("phones", "feed"), [], Event()

    def client(name):
        with suppress(OSError, HTTPException):
            for decision in range(1, 10_000):
                assert server.post("trial", line(name, decision), token)[0] == 200
                acknowledged.append((name, decision))
                if len(acknowledged) >= 60:
                    enough.set()

    with serving(store_path) as server, ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(client, f"P{number}") for number in range(8)]
        reached = enough.wait(120)
        server.process.kill()
    assert reached
    assert not any(each.exception() for each in clients)
    log = store.study("trial").log
    stored = list(zip(log.participant.labels(), log.decision.tolist(), strict=True))
    assert len(stored) == len(set(stored))
    assert set(acknowledged) <= set(stored)
