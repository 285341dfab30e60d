"""Takes a request to its route's function, and the result back as JSON.

FastAPI's own way costs as much as a search: it inspects each parameter anew, and changes threads for each dependency.
Here it only matches the path and writes the OpenAPI document.
"""

import asyncio
import json
from collections.abc import Callable, Coroutine
from dataclasses import fields
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl

from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from twofold import InvalidInput
from twofold.serve import public
from twofold.serve.keys import looks_public
from twofold.serve.schemas import Arguments, validated


def as_json(content: Any, ensure_ascii: bool = True) -> str:
    """Records go as objects, without the deep copy that `asdict` makes."""
    return json.dumps(content, separators=(",", ":"), ensure_ascii=ensure_ascii, check_circular=False, default=_fields)


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _field_names(record.__class__)}


@cache
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


class Reply(JSONResponse):
    """As ASCII, since a query that is echoed may hold half a surrogate pair."""

    def render(self, content: Any) -> bytes:
        return as_json(content).encode()


class KeyedRoute(APIRoute):
    """Its function runs on a thread, and takes the `caller`, the path's parameters, and any of these models:

    `asked` has the URL's parameters, and `body` the body's. Any other parameter is refused: an ignored `groups` leaks.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        models = get_type_hints(self.endpoint)
        in_url = models.get("asked", Arguments)
        lists = _list_fields(in_url)
        public_cost = (self.openapi_extra or {}).get("x-public-cost", 1)
        public_body = (self.openapi_extra or {}).get("x-public-body", public.LARGEST_BODY)

        def answer(request: Request, body: bytes) -> Response:
            cost = max(public_cost, min(len(body), public_body) // public.LARGEST_BODY)
            caller = request.app.state.authenticator.authenticate(request.scope, cost)
            if caller.key.is_public and len(body) > public_body:
                raise HTTPException(413, f"The body is over {public_body:,} bytes.")
            asked = validated(in_url, _parameters(request.scope["query_string"], lists))
            arguments = {"asked": asked} if "asked" in models else {}
            if "body" in models:
                arguments["body"] = validated(models["body"], _parsed(body))
            found = self.endpoint(caller, **request.path_params, **arguments)
            if isinstance(found, Response):
                return found
            return Response(status_code=204) if found is None else Reply(found, self.status_code or 200)

        async def handle(request: Request) -> Response:
            return await asyncio.to_thread(answer, request, await request.body() if "body" in models else b"")

        return handle


def _list_fields(model: type[BaseModel]) -> set[str]:
    kinds = {name: (field.annotation, *get_args(field.annotation)) for name, field in model.model_fields.items()}
    return {name for name, some in kinds.items() if list in map(get_origin, some)}


def _parameters(query_string: bytes, lists: set[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in parse_qsl(query_string.decode("latin-1"), keep_blank_values=True):
        if name in lists:
            found.setdefault(name, []).append(value)
        elif name != "key" or not looks_public(value):
            found[name] = value
    return found


def _parsed(body: bytes) -> Any:
    """Whatever its content type says, so that a page can send it as plain text, which needs no preflight."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise InvalidInput("The body must be a JSON object.") from None
