"""twofold as MCP tools."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from fastapi import FastAPI

from twofold.serve.access import Access
from twofold.serve.auth import Gate


def mount(app: FastAPI, gate: Gate) -> Callable[[], AbstractAsyncContextManager[None]]:
    return nullcontext


def run_stdio(access: Access) -> None:
    raise NotImplementedError
