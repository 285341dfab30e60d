"""Keeps people's questions out of a server's telemetry: request spans, access logs and reports of crashes."""

import logging
import traceback

from fastapi import FastAPI
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twofold import Forbidden, InvalidInput, NotFound, TwofoldError
from twofold.errors import PushConflict

log = logging.getLogger(__name__)

_STATUS_CODES = {InvalidInput: 422, NotFound: 404, Forbidden: 403, PushConflict: 409}
_HIDDEN = "twofold.query_string"


class QueryHidingApp(FastAPI):
    """Takes the query string out of a request before FastAPI's or OpenTelemetry's own middleware can record it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "query_string" in scope:  # In place, as the server writes its access log from this scope.
            scope[_HIDDEN], scope["query_string"] = scope["query_string"], b""
        await super().__call__(scope, receive, send)


def query_of(scope: Scope) -> bytes:
    """The request's query string. It also works in middleware outside `RestoreQuery`."""
    query: bytes = scope.get(_HIDDEN) or scope["query_string"]
    return query


class RestoreQuery:
    """Inside the tracing middleware: gives the routes their query string, and lets no exception's message out."""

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
            detail = public_message(error)
        if not has_begun:
            await JSONResponse({"detail": detail}, 500)(scope, receive, send)
        return None


def status_code(error: BaseException) -> int:
    return next((code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), 503)


def public_message(error: Exception) -> str:
    """What a caller may be told of an error. One that is not the caller's own mistake goes to the log instead."""
    if isinstance(error, tuple(_STATUS_CODES)):
        return str(error)
    if isinstance(error, TwofoldError):  # It may name paths and hosts.
        log.error("%s", error)
    else:  # Its message may quote the question, so only its type and traceback are logged.
        log.error("Unexpected %s, at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return "The search service cannot answer now. Its log says why."
