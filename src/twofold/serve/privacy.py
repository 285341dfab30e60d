"""Keeps people's questions out of what observes a server: request spans, access logs and reports of crashes."""

import logging
import traceback

from fastapi import FastAPI
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)

CANNOT_ANSWER = "The search service cannot answer now. Its log says why."
_HIDDEN = "twofold.query_string"


class DiscreetApp(FastAPI):
    """Takes the query string out of a request before FastAPI's or OpenTelemetry's own middleware can record it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "query_string" in scope:  # In place, as the server writes its access log from this scope.
            scope[_HIDDEN], scope["query_string"] = scope["query_string"], b""
        await super().__call__(scope, receive, send)


class Unobserved:
    """Inside the observers: gives the routes their query string back, and lets no exception's message out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _HIDDEN not in scope:
            return await self._app(scope, receive, send)
        has_begun = False

        async def noting(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            return await self._app({**scope, "query_string": scope[_HIDDEN]}, receive, noting)
        except Exception as error:
            log_crash(error)
        if not has_begun:
            await JSONResponse({"detail": CANNOT_ANSWER}, 500)(scope, receive, send)
        return None


def log_crash(error: Exception) -> None:
    """Its type and place. The message of an error that nobody foresaw may quote the question."""
    log.error("Unexpected %s, at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
