"""What a trial's service meets on a real socket: refusals, a TLS proxy, a full disk, damage."""

import json
import resource
import runpy
import socket
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from jitai_dash import Store
from jitai_dash.ingest.limits import FEED_BYTES
from tests.dashboard import serving
from tests.server.proxy import documented, proxying
from tests.support import ROOT

SPEC = {"columns": {"available": False}, "design": {"probability": 0.5}}
LARGE = b"x" * (FEED_BYTES + 1)


def row(decision, **more):
    return {"participant": "P1", "decision": decision, "action": 1, "outcome": 1.5} | more


def send(url, token="", body=None, trust=None, **headers):
    """As urllib does it: the whole body first, on a connection that is then closed."""
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    request = Request(url, body, {"Authorization": f"Bearer {token}", **headers})
    try:
        response = build_opener(ProxyHandler({}), HTTPSHandler(context=trust)).open(request)
    except HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode()


def feed(url, study="trial"):
    return f"{url}/api/studies/{study}/decisions"


def new_store(path):
    store = Store(path)
    store.set_spec("trial", SPEC)
    return store, store.create_token("phones", "feed")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    store, token = new_store(tmp_path_factory.mktemp("delivery") / "studies.duckdb")
    with serving(store.path) as server, proxying(server.url) as proxy:
        yield store, token, server, proxy


@pytest.fixture
def unheard():
    """The address of a port that is ours, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The names of the example service, which can be changed."""
    monkeypatch.chdir(tmp_path)
    return runpy.run_path(str(ROOT / "docs/service.py"))["main"].__globals__


def unsent():
    return [json.loads(line) for line in Path("unsent.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("tls", [False, True], ids=["direct", "behind nginx"])
def test_a_client_with_a_large_body_can_read_its_refusal(site, tls):
    store, token, server, proxy = site
    url, viewer = feed(proxy.url if tls else server.url), store.create_token(f"v{tls}", "viewer")
    for key, status, words in (
        ("wrong", 401, "token"),
        (viewer, 403, "not"),
        (token, 413, "small"),
    ):
        for body in (LARGE, iter([LARGE, LARGE])):  # with its length, and in chunks
            answered, answer = send(url, key, body, proxy.trust)
            assert (answered, words in json.loads(answer)["error"]) == (status, True)


def test_behind_the_proxy_a_token_is_needed_and_none_is_logged(site, unheard):
    store, token, server, proxy = site
    viewer = store.create_token("board", "viewer")
    assert send(feed(proxy.url), token, row(1), proxy.trust)[0] == 200
    statuses = [send(proxy.url, key, None, proxy.trust)[0] for key in ("", server.secret, viewer)]
    assert statuses == [401, 401, 200]
    send(f"{proxy.url}/?token={viewer}", trust=proxy.trust)
    assert viewer not in proxy.logs()
    assert token not in proxy.logs()

    def logged_while_the_dashboard_is_down(configuration):
        with proxying(unheard, configuration) as alone:
            assert send(f"{alone.url}/?token={viewer}", trust=alone.trust)[0] == 502
            return viewer in alone.logs()

    assert not logged_while_the_dashboard_is_down(documented())
    assert logged_while_the_dashboard_is_down(documented().replace("error_log", "#"))


def test_the_service_delivers_a_large_outbox_over_tls_but_for_its_bad_row(
    site, example, monkeypatch
):
    store, token, _, proxy = site
    store.set_spec("large", SPEC)
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.folder / "trial.crt"))
    service = example["Service"](feed(proxy.url, "large"), token)
    service.flush()
    assert store.info("large").revision == 1

    service.outbox += [row(number, diary="x" * 90_000) for number in range(1, 381)]
    service.flush()
    service.outbox += [row(381), row(382, outcome="lots"), row(383)]
    service.flush()
    assert (service.outbox, unsent()) == ([], [row(382, outcome="lots")])
    assert store.study("large").log.decision.tolist() == [*range(1, 382), 383]


def test_the_service_keeps_what_it_cannot_deliver_and_stops_sending_it(site, example, unheard):
    store, _, server, _ = site
    refused = example["Service"](feed(server.url), "revoked")
    refused.outbox.append(row(1))
    refused.flush()
    assert (refused.outbox, unsent()) == ([], [row(1)])

    waiting = example["Service"](feed(unheard), "any")
    waiting.outbox.append(row(2))
    waiting.flush()
    assert waiting.outbox == [row(2)]
    example["PATIENCE_SECONDS"] = 0
    waiting.flush()
    assert waiting.outbox == []
    assert store.load("later", "unsent.jsonl", SPEC).added == 2
    assert Path("unsent.jsonl").stat().st_mode & 0o077 == 0


def test_a_batch_whose_answer_was_lost_does_not_revert_a_newer_outcome(site, example):
    store, token, server, _ = site
    store.set_spec("lost", SPEC)
    service = example["Service"](feed(server.url, "lost"), token)
    post = service.post
    service.post = lambda *batch: (post(*batch) and None, "The answer was lost.")
    service.outbox.append(row(1, outcome=5))
    service.flush()
    assert send(service.feed, token, row(1, outcome=7))[0] == 200

    service.post = post
    service.outbox.append(row(2, outcome=1))
    service.flush()
    assert (service.outbox, service.unsent) == ([], 0)
    assert store.study("lost").log.outcome.tolist() == [7, 1]
    assert store.history("lost")[-1].by == "phones"


def test_a_key_cannot_be_used_for_another_body(site):
    _, token, server, _ = site
    key = {"Idempotency-Key": "batch 1"}
    assert send(feed(server.url), token, row(8), **key)[0] == 200
    assert send(feed(server.url), token, row(9), **key)[0] == 422


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_and_then_a_damaged_store(store_path):
    store, token = new_store(store_path)
    with serving(store_path) as server:
        url, process = feed(server.url), server.process.pid
        assert send(url, token, row(1))[0] == 200
        limits = resource.prlimit(process, resource.RLIMIT_FSIZE)
        for room in (0, 200):
            resource.prlimit(process, resource.RLIMIT_FSIZE, (room, limits[1]))
            status, answer = send(url, token, row(2), **{"Idempotency-Key": "second"})
            assert (status, "again" in answer, store_path.name in answer) == (503, True, False)
        resource.prlimit(process, resource.RLIMIT_FSIZE, limits)
        assert send(url, token, row(2), **{"Idempotency-Key": "second"})[0] == 200
        assert store.study("trial").log.decision.tolist() == [1, 2]

        with store_path.open("r+b") as file:
            file.write(b"\xff" * 20_000)
        for _ in ("its tokens are remembered", "they are not"):
            status, answer = send(url, token, row(3))
            assert (status, "damaged" in answer) == (500, True)
            assert "again" not in answer
            assert store_path.name not in answer
            Path(f"{store_path}.changes").unlink(missing_ok=True)
