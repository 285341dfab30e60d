"""What a server accepts, and the middleware that enforces it."""

from contextlib import ExitStack
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LEAVE = "twofold.leave_flight"
_CLOSE = {"Connection": "close"}


@dataclass(frozen=True)
class Limits:
    rate: float = 300.0  # Requests a second for each key. Twice as many may come at once.
    max_body: int = 2_000_000
    max_in_flight: int = 128
    max_open_kbs: int = 64  # Each holds a thread and its indexes' memory. Others are opened when they are asked for.
    public_rate: float = 20.0  # For each visitor of a public key, and never above `rate`.
    max_answers: int = 64  # Each holds a thread while it waits for the chat model.
    public_logged: int = 250  # The questions, clicks and feedback of one visitor that are logged in a day.


def leave_flight(scope: Scope) -> None:
    """Stop counting this request against `max_in_flight`. The caller must hold it to another limit."""
    scope[_LEAVE]()


class EnforceLimits:
    """Refuses a body that is too large or of unclear length, and sheds requests that cannot be answered soon."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits, self._in_flight = app, limits, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if "content-length" in headers and "transfer-encoding" in headers:
            # A proxy and this server might disagree on where the body ends, and take the rest for another request.
            refusal = JSONResponse({"detail": "Send Content-Length or Transfer-Encoding, but not both."}, 400, _CLOSE)
            return await refusal(scope, receive, send)
        if scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        # A request counts as in flight only once its body has arrived, so that slow senders cannot fill the quota.
        try:
            body = await self._body(headers, receive)
        except ClientDisconnect:
            return None
        if body is None:
            # A client that asked first may never send the body, so its connection cannot carry another request.
            # Any other is still sending, and would miss the reply if the connection closed.
            closing = _CLOSE if "expect" in headers else None
            refusal = JSONResponse({"detail": f"The body is over {self._limits.max_body:,} bytes."}, 413, closing)
            return await refusal(scope, receive, send)
        if self._in_flight >= self._limits.max_in_flight:
            refusal = JSONResponse({"detail": "The server is busy. Try again."}, 503, {"Retry-After": "1"})
            return await refusal(scope, receive, send)

        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        with ExitStack() as counted:
            self._in_flight += 1
            counted.callback(self._leave)
            scope[_LEAVE] = counted.close
            await self._app(scope, replay, send)
        return None

    def _leave(self) -> None:
        self._in_flight -= 1

    async def _body(self, headers: Headers, receive: Receive) -> bytes | None:
        """The whole body, or None if it is too large."""
        size, parts = 0, []
        if int(headers.get("content-length") or 0) > self._limits.max_body:
            return None
        while size <= self._limits.max_body:
            message = await receive()
            if message["type"] != "http.request":
                raise ClientDisconnect
            parts.append(message.get("body", b""))
            size += len(parts[-1])
            if not message.get("more_body") and size <= self._limits.max_body:
                return b"".join(parts)
        return None
