"""Lets a client that is still sending its body read an early answer (RFC 9112, section 9.6)."""

from contextlib import suppress

from anyio import fail_after, move_on_after
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_QUIET_SECONDS = 5
_SECONDS = 120


def lingering(app: ASGIApp) -> ASGIApp:
    """Answers at once, but discards the rest of the body before the connection can close.

    To close a socket with unread bytes is to reset it, and the client then loses the answer.
    """

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        unread = True

        async def receiving() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def sending(message: Message) -> None:
            if unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with move_on_after(_SECONDS), suppress(TimeoutError):
                    while unread:
                        with fail_after(_QUIET_SECONDS):
                            await receiving()
                message = {"type": "http.response.body"}
            await send(message)

        await app(scope, receiving, sending)

    return answering
