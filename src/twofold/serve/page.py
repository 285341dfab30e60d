"""Serves the search page: a few static files, with no build step."""

from importlib.resources import files

from fastapi import FastAPI
from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles


def mount(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse((files(__package__) / "web/index.html").read_bytes())

    app.mount("/web", StaticFiles(packages=[(__package__, "web")]))
