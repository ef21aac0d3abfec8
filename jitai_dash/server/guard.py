"""The one check that every request passes, be it a page, websocket, upload or download."""

from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState

from jitai_dash.core.errors import JitaiError
from jitai_dash.pages.downloads import PREFIX, offered
from jitai_dash.server.gate import GUEST, Gate, bearer, same_origin
from jitai_dash.server.linger import lingering

KEY_HEADER = "x-jitai-dash-key"
"""How the guard tells the page script who is visiting. A client's own is overwritten."""

_COOKIE_SECONDS = 30 * 24 * 3600
_POLICY_VIOLATION = 1008
_REDRAW = BackMsg(rerun_script=ClientState()).SerializeToString()
_HEADERS = {
    # With these the browser itself refuses outside requests, and other pages' embedding of ours.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "form-action 'self'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_ASK_FOR_TOKEN = """<!doctype html><html lang="en"><title>jitai-dash</title>
<meta name="color-scheme" content="light dark">
<body style="font-family: sans-serif; max-width: 32rem; margin: 15vh auto">
<h1>{}</h1>
<p>{}</p>
<form><label>Token <input name="token" type="password" size="40" required></label>
<button>Open</button></form>
"""
_NO_TOKEN = _ASK_FOR_TOKEN.format(
    "This dashboard needs a token",
    "Ask the person who runs it for one. If you had one, it may have been revoked.",
)
_WRONG_TOKEN = _ASK_FOR_TOKEN.format(
    "That token does not open this dashboard",
    "It may have been cut short or revoked, or be the feed's. The link that the dashboard prints "
    "changes at each start, and works only on its own machine. Enter another token, or "
    '<a href="/">go on without it</a>.',
)


class Guard:
    def __init__(self, app: ASGIApp, gate: Gate, feed: ASGIApp) -> None:
        self._app = app
        self._gate = gate
        self._feed = feed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        answer: ASGIApp
        if not same_origin(request):
            answer = _refusal("Other web pages may not use this dashboard.")
        elif scope["type"] == "http" and scope["path"].startswith("/api/"):
            answer = self._feed
        else:
            try:
                answer = await run_in_threadpool(self._answer, request)
            except JitaiError:
                answer = PlainTextResponse("The store cannot be read to check your token.", 503)
        if scope["type"] == "websocket" and isinstance(answer, Response):
            answer = WebSocketClose(_POLICY_VIOLATION)
        elif scope.get("method") in ("POST", "PUT"):
            answer = lingering(answer)
        return await answer(scope, receive, _with_headers(send, scope["path"]))

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        path, method = request.scope["path"], request.scope.get("method")
        if method == "GET" and "token" in request.query_params:
            return self._remember(request)
        for key in (bearer(request) or request.cookies.get(_cookie(request), ""), GUEST):
            if access := self._gate.admit(request, key):
                break
        else:
            return _unauthorised(_NO_TOKEN)
        if access.role == "feed":
            return _refusal("A feed token can only post decisions.")
        if method is None:
            return self._page_socket(key)
        if method not in ("GET", "HEAD") and not access.can_edit:
            return _refusal("Only an editor may upload.")
        if path.startswith("/media/"):  # which Streamlit would serve to anyone
            return _refusal("Downloads come from their page's own links.")
        if method == "GET" and path.startswith(PREFIX):
            return _download(path, key)
        return self._app

    def _remember(self, request: HTTPConnection) -> Response:
        """Moves the secret from the address bar to a cookie."""
        rest = urlencode(
            [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
        )
        page = "/" + quote(request.scope["path"].strip("/"), safe="")
        secret = request.query_params["token"].strip()
        access = self._gate.admit(request, secret)
        if access is None or access.role in ("guest", "feed"):
            return _unauthorised(_WRONG_TOKEN)
        response = RedirectResponse(f"{page}?{rest}" if rest else page, 303)
        secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        response.set_cookie(_cookie(request), secret, _COOKIE_SECONDS, secure=secure, httponly=True)
        return response

    def _page_socket(self, key: str) -> ASGIApp:
        async def socket(scope: Scope, receive: Receive, send: Send) -> None:
            async def receive_checked() -> Message:
                message = await receive()
                asks = message["type"] == "websocket.receive"
                if asks and await run_in_threadpool(self._gate.access, key) is None:
                    # Closing the socket would leave the results on the screen. A redraw clears
                    # them, and runs none of the page's own callbacks.
                    return {"type": "websocket.receive", "bytes": _REDRAW}
                return message

            MutableHeaders(scope=scope)[KEY_HEADER] = key
            await self._app(scope, receive_checked, send)

        return socket


def _download(address: str, key: str) -> Response:
    offer = offered(address)
    if offer is None or offer.visitor != key:
        return _refusal("This download has ended, or was not made for you. Get it from its page.")
    try:
        content = offer.make()
    except JitaiError as error:
        return PlainTextResponse(str(error), 409)
    saved_as = f"attachment; filename*=UTF-8''{quote(offer.file_name, safe='')}"
    return Response(content, 200, {"content-disposition": saved_as}, "application/octet-stream")


def _cookie(request: HTTPConnection) -> str:
    """Browsers share cookies between ports, and two dashboards may run side by side."""
    return f"jitai-dash-{request.scope['server'][1]}"


def _unauthorised(page: str) -> Response:
    return HTMLResponse(page, 401, {"www-authenticate": "Bearer"})


def _refusal(message: str) -> Response:
    return PlainTextResponse(message, 403)


def _with_headers(send: Send, path: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            if not path.startswith("/static/"):
                headers["cache-control"] = "no-store"
        await send(message)

    return sending
