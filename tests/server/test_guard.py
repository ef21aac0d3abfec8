"""The guard, in process, in front of an app that lets everything through."""

from types import SimpleNamespace

import anyio
import pytest
from starlette.responses import PlainTextResponse
from streamlit.proto.BackMsg_pb2 import BackMsg

from jitai_dash.api.store import Store
from jitai_dash.core.errors import JitaiError
from jitai_dash.pages import downloads
from jitai_dash.server.gate import Gate
from jitai_dash.server.guard import KEY_HEADER, Guard

HOME = "127.0.0.1:8501"
ELSEWHERE = "192.0.2.7"
SOCKET = "/_stcore/stream"
UPLOAD = "/_stcore/upload_file/session/file"
REQUESTS = [("GET", "/"), ("GET", "/static/js/index.js"), ("PUT", UPLOAD), ("WS", SOCKET)]


class Site:
    def __init__(self, path):
        self.store = Store(path)
        self.tokens = {r: self.store.create_token(r, r) for r in ("editor", "viewer", "feed")}
        self.gate = Gate(self.store)
        self.guard = Guard(self.app, self.gate, PlainTextResponse("feed", 202))
        self.key, self.heard = None, None
        self.on_connect = lambda: None

    async def app(self, scope, receive, send):
        if scope["type"] == "http":
            return await PlainTextResponse("page")(scope, receive, send)
        self.key = [
            value.decode() for name, value in scope["headers"] if name == KEY_HEADER.encode()
        ]
        await send({"type": "websocket.accept"})
        self.on_connect()
        self.heard = (await receive())["bytes"]
        return await send({"type": "websocket.send", "bytes": b""})

    def ask(self, method, target, key=None, client="127.0.0.1", **headers):
        """The status, with 200 and 403 for a websocket that was accepted or closed."""
        path, _, query = target.partition("?")
        headers = {"host": HOME, **({"cookie": f"jitai-dash-8501={key}"} if key else {}), **headers}
        scope = {
            **({"type": "websocket"} if method == "WS" else {"type": "http", "method": method}),
            "scheme": "http",
            "path": path,
            "query_string": query.encode(),
            "client": (client, 50000),
            "server": ("127.0.0.1", 8501),
            "headers": [(k.replace("_", "-").encode(), v.encode()) for k, v in headers.items()],
        }
        sent = []

        async def receive():
            return {"type": "websocket.receive", "bytes": b"a click"}

        async def send(message):
            sent.append(message)

        anyio.run(self.guard, scope, receive, send)
        self.headers = {name.decode(): value.decode() for name, value in sent[0].get("headers", [])}
        return sent[0].get("status") or (200 if sent[0]["type"] == "websocket.accept" else 403)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("guard") / "studies.duckdb")


@pytest.mark.parametrize(("method", "path"), REQUESTS)
@pytest.mark.parametrize(
    "stranger",
    [
        {"client": ELSEWHERE},
        {"client": f"::ffff:{ELSEWHERE}"},
        {"host": "rebound.example:8501"},
        {"host": "localhost.example"},
        {"host": "["},
        {"x_forwarded_for": "127.0.0.1"},
        {"forwarded": f"for={ELSEWHERE}"},
        {"x_real_ip": ELSEWHERE},
    ],
)
def test_only_a_token_admits_anyone_who_is_not_local(site, method, path, stranger):
    for key in (None, "guest", "wrong", "é", site.gate.secret):
        assert site.ask(method, path, key, **stranger) in (401, 403)
    assert site.ask(method, path, site.tokens["editor"], **stranger) == 200


@pytest.mark.parametrize(("method", "path"), [*REQUESTS, ("POST", "/api/studies/a/decisions")])
@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:9999", "null"])
def test_another_web_page_is_refused_even_with_the_cookie(site, method, path, origin):
    assert site.ask(method, path, site.gate.secret, origin=origin) == 403
    assert site.ask(method, path, site.gate.secret, origin=f"http://{HOME}") < 300


def test_what_each_role_can_reach(site):
    keys = {"guest": None, "owner": site.gate.secret, **site.tokens}
    found = {role: [site.ask(*request, key) for request in REQUESTS] for role, key in keys.items()}
    assert found == {
        "guest": [200, 200, 403, 200],
        "owner": [200, 200, 200, 200],
        "editor": [200, 200, 200, 200],
        "viewer": [200, 200, 403, 200],
        "feed": [403, 403, 403, 403],
    }


def test_the_link_becomes_a_cookie_and_leaves_the_address(site):
    assert site.ask("GET", f"/effects?study=a&token={site.gate.secret}") == 303
    assert site.headers["location"] == "/effects?study=a"
    cookie = site.headers["set-cookie"]
    assert cookie.startswith(f"jitai-dash-8501={site.gate.secret}; HttpOnly")
    assert "Secure" not in cookie

    site.ask("GET", f"/?token={site.tokens['viewer']}", x_forwarded_proto="https")
    assert "Secure" in site.headers["set-cookie"]


@pytest.mark.parametrize("path", ["//other.example", "/\\other.example"])
def test_a_link_stays_on_the_site(site, path):
    site.ask("GET", f"{path}?token={site.gate.secret}")
    assert site.headers["location"] in ("/other.example", "/%5Cother.example")


def test_a_wrong_token_in_a_link_is_refused_and_sets_no_cookie(site):
    for token in ("wrong", "guest", "", site.tokens["feed"]):
        assert site.ask("GET", f"/?token={token}") == 401
        assert "set-cookie" not in site.headers


def test_a_client_cannot_name_its_own_key(site):
    site.ask("WS", SOCKET, **{KEY_HEADER: site.tokens["editor"]})
    assert site.key == ["guest"]


def test_a_download_is_served_to_its_visitor_alone_and_only_while_it_is_on_screen(
    site, monkeypatch
):
    def refused():
        raise JitaiError("The study is blinded.")

    editor = site.tokens["editor"]
    monkeypatch.setattr(downloads, "st", SimpleNamespace(session_state={}, user={"key": editor}))
    with downloads.renewed():
        address, other = downloads.offer(lambda: "a,b", 'é"\n.csv'), downloads.offer(refused, "b")
    assert site.ask("GET", address, editor) == 200
    assert site.headers["cache-control"] == "no-store"
    assert site.headers["content-disposition"] == "attachment; filename*=UTF-8''%C3%A9%22%0A.csv"
    assert [site.ask("GET", address, key) for key in (site.tokens["viewer"], None)] == [403, 403]
    assert site.ask("GET", other, editor) == 409
    assert site.ask("GET", "/media/abc.csv", editor) == 403

    with downloads.renewed():
        assert downloads.offer(lambda: "new", "b") == other
    assert [site.ask("GET", each, editor) for each in (address, other)] == [403, 200]
    downloads.st.session_state.clear()
    assert site.ask("GET", other, editor) == 403


def test_revoking_turns_an_open_pages_clicks_into_a_redraw(site, monkeypatch):
    token = site.store.create_token("leaver", "editor")
    site.ask("WS", SOCKET, token)
    assert site.heard == b"a click"

    monkeypatch.setattr(site, "on_connect", lambda: Store(site.store.path).revoke_token("leaver"))
    site.ask("WS", SOCKET, token)
    redraw = BackMsg.FromString(site.heard)
    assert redraw.WhichOneof("type") == "rerun_script"
    assert not redraw.rerun_script.ListFields()
    assert site.ask("GET", "/", token, client=ELSEWHERE) == 401
