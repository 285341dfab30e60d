"""Serves the search page: a few static files, with no build step."""

import mimetypes
from importlib.resources import files

from fastapi import FastAPI
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles


def mount(app: FastAPI) -> None:
    # The Windows registry may call scripts plain text, and a browser refuses such a module.
    mimetypes.add_type("text/javascript", ".js")
    html = (files(__package__) / "web/index.html").read_bytes()

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html)

    app.mount("/web", StaticFiles(packages=[(__package__, "web")]))
