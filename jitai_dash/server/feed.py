"""The live feed: a trial's own service posts its decisions, outcomes and other tables' rows."""

import logging
from contextlib import suppress
from dataclasses import asdict

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jitai_dash.api.store import Store, StoreBusy, StoreError, StoreFull, UnknownStudy, WrongKind
from jitai_dash.core.access import Access
from jitai_dash.core.definitions import LOG
from jitai_dash.core.errors import InputError, JitaiError
from jitai_dash.ingest.limits import FEED_BYTES
from jitai_dash.server.gate import Gate, bearer

_PATHS = ("/api/studies/{study:path}/tables/{table}", "/api/studies/{study:path}/decisions")
_WAITING_POSTS = 64
"""Posts that can share one commit. They have their own threads, so the pages never starve."""
_PROBLEMS_LISTED = 100
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "5"}}


class Feed:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate
        self._threads = CapacityLimiter(_WAITING_POSTS)
        self.app = Starlette(routes=[Route(path, self._post, methods=["POST"]) for path in _PATHS])

    async def _post(self, request: Request) -> Response:
        name, table = request.path_params["study"], request.path_params.get("table", LOG)
        try:
            access = await to_thread.run_sync(self._gate.admit, request, bearer(request))
        except StoreError as error:
            return _failure(error)
        if access is None:
            return _refusal(
                401,
                'Send a feed token in the header "Authorization: Bearer TOKEN". Make one with '
                "`jitai-dash token create NAME --role feed`.",
            )
        if not access.can_feed(name):
            return _refusal(403, "This token is not a feed token for this study.")
        try:
            body = await _limited_body(request)
        except ClientDisconnect:
            return _refusal(400, "The post was cut short, and nothing was stored.")
        if body is None:
            return _refusal(413, f"A post may hold {FEED_BYTES:,} bytes. Send smaller batches.")
        post = name, table, body, access, request.headers.get("idempotency-key") or None
        return await to_thread.run_sync(self._commit, *post, limiter=self._threads)

    def _commit(
        self, name: str, table: str, body: bytes, access: Access, key: str | None
    ) -> Response:
        try:
            result = self._store.feed(
                name,
                body,
                table=table,
                simulated=access.simulated,
                by=access.holder,
                idempotency_key=key,
            )
        except UnknownStudy:  # whose own message would name the other studies
            return _refusal(404, "There is no such study. Create it before posting to it.")
        except WrongKind as error:
            return _refusal(409, str(error))
        except StoreError as error:
            return _failure(error)
        except InputError as error:
            problems = [asdict(problem) for problem in error.problems[:_PROBLEMS_LISTED]]
            return JSONResponse({"error": str(error), "problems": problems}, 422)
        except JitaiError as error:
            return _refusal(422 if self._lists(name, table) else 404, str(error))
        return JSONResponse(result.to_dict())

    def _lists(self, name: str, table: str) -> bool:
        with suppress(StoreError):  # the refusal stands, whatever its status
            return table == LOG or table in self._store.spec(name).table_names
        return True


async def _limited_body(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > FEED_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > FEED_BYTES:
            return None
    return bytes(body)


def _failure(error: StoreError) -> Response:
    """The store's own message names its path, so only the dashboard's terminal gets that."""
    logging.getLogger(__name__).error("The feed could not store a post. %s", error)
    if isinstance(error, StoreBusy):
        return _refusal(503, "The store is busy. Send the post again.")
    if isinstance(error, StoreFull):
        return _refusal(503, "The store's disk is full or cannot be written. Send the post again.")
    return _refusal(
        500, "The store is damaged. Keep the rows, and tell whoever runs the dashboard."
    )


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status, _HEADERS.get(status))
