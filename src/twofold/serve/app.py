"""Puts the server together."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from itertools import chain, repeat

from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twofold import TwofoldError
from twofold.cores import model_threads
from twofold.serve import ask_routes, browser, mcp, metrics, push_routes, routes, schemas, token_routes
from twofold.serve.answering import Answering
from twofold.serve.authentication import LOOPBACK, Authenticator
from twofold.serve.chat_completions import OpenAiErrors
from twofold.serve.cors import Cors
from twofold.serve.counters import Counters
from twofold.serve.dispatch import Reply
from twofold.serve.limits import EnforceLimits, Limits
from twofold.serve.origins import origin_of
from twofold.serve.pool import KbPool
from twofold.serve.privacy import QueryHidingApp, RestoreQuery, public_message, status_code
from twofold.serve.rates import RateLimiter
from twofold.serve.root_path import StripRootPath

# Enough to keep the cores busy while some wait on a store or a model server.
_THREADS_A_CORE = 8
_FIRST_EXPIRY_SECONDS, _EXPIRY_SECONDS = 60, 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(
    store: str,
    limits: Limits | None = None,
    origins: Sequence[str] = (),
    proxies: Sequence[str] = LOOPBACK,
    root_path: str = "",
    limiter: RateLimiter | None = None,
    counters: Counters | None = None,
) -> FastAPI:
    """An ASGI app over every knowledge base in the store.

    Pages of `origins` may use secret keys. `proxies` may say whose request they forward.
    Workers share a `limiter`, and the `counters` for `/metrics`.
    """
    limits, origins = limits or Limits(), [origin_of(one) for one in origins]
    pool = KbPool(store, limits.max_open_kbs, counters)
    limiter = limiter or RateLimiter()
    authenticator = Authenticator(pool, limits, limiter, proxies)
    answering = Answering(store, limits.max_answers, limiter)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_A_CORE * model_threads()))
        await asyncio.to_thread(pool.health)  # Loads the models, so that no request waits for them.
        expiring = asyncio.create_task(_expire_logs(pool))
        async with running_mcp():
            yield
        expiring.cancel()
        answering.close()
        pool.close()

    # The interactive docs pages would load scripts from elsewhere.
    app = QueryHidingApp(title="twofold", version=version("twofold"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.router.redirect_slashes = False  # Behind a proxy, a redirect would lose the scheme or the sub-path.
    app.servers = [{"url": "."}]  # Relative to the OpenAPI document, wherever a proxy serves that.
    app.state.authenticator = authenticator
    app.state.answering = answering
    app.router.routes.extend(routes.router.routes)  # An included router is slower to match.
    app.router.routes.extend(ask_routes.router.routes)
    app.router.routes.extend(push_routes.router.routes)
    app.router.routes.extend(token_routes.router.routes)
    app.router.routes.extend(metrics.router.routes)
    running_mcp = mcp.mount(app, authenticator, origins)
    browser.mount(app)

    @app.get("/healthz")
    async def live() -> dict[str, str]:
        """The process is up."""
        return {"status": "ok"}

    @app.get("/readyz", response_model=schemas.Health, responses={503: {"description": "No leg can answer"}})
    def ready() -> Reply:
        """Each leg's state, from a real search. With one leg down, the server still takes requests."""
        legs = pool.health()
        status = ("down", "degraded", "ok")[list(legs.values()).count("ok")]
        return Reply({"status": status, "legs": legs}, 503 if status == "down" else 200)

    app.add_exception_handler(TwofoldError, _error_reply)
    app.add_middleware(RestoreQuery)
    app.add_middleware(EnforceLimits, limits=limits)
    app.add_middleware(OpenAiErrors)
    app.add_middleware(_SafeHeaders)
    app.add_middleware(Cors, origins=origins, keys=pool.keys)
    if root_path:
        app.add_middleware(StripRootPath, root_path=root_path)
    return app


async def _expire_logs(pool: KbPool) -> None:
    for seconds in chain([_FIRST_EXPIRY_SECONDS], repeat(_EXPIRY_SECONDS)):
        await asyncio.sleep(seconds)
        await asyncio.to_thread(pool.expire_logs)


async def _error_reply(request: Request, error: Exception) -> Reply:
    code = status_code(error)
    return Reply({"detail": public_message(error)}, code, {"Retry-After": "5"} if code == 503 else None)


class _SafeHeaders:
    """Adds the security headers that a reply does not set for itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._headers = [(name.lower().encode(), value.encode()) for name, value in _HEADERS.items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                message["headers"] = [*message["headers"], *(one for one in self._headers if one[0] not in own)]
            await send(message)

        await self._app(scope, receive, with_headers)
