"""Makes a page's citation link from its route and the source's base URL."""

import re
from pathlib import PurePosixPath
from urllib.parse import quote

from twofold.ingest.options import is_url
from twofold.ingest.sources.folder.generators.generator import Generator

# Where GitHub, GitLab, Bitbucket and Gitea show a repository's files.
_REPOSITORY = re.compile(r"//raw\.|//[^/]+/[^/]+/.+/(?:blob|tree|raw|src)/")


def cites_files(base_url: str) -> bool:
    """Whether links lead to the files themselves, and not to the pages made of them."""
    return "{path}" in base_url or bool(_REPOSITORY.search(base_url))


def link(base_url: str, generator: Generator, file: PurePosixPath, route: str | None, folder: str) -> str:
    """`file` is relative to the source. `route` and `folder` are the paths of the page and the source on the site."""
    if base_url and "{" not in base_url and (type(generator) is Generator or cites_files(base_url)):
        base_url = base_url.rstrip("/") + "/{path}"
    for mark, value in (("{path}", file), ("{stem}", file.with_suffix(""))):
        if mark in base_url:
            base_url = base_url.replace(mark, _quoted(str(value)))
            if "{" not in base_url:
                return base_url
    if route is None:
        return ""
    if not base_url:
        address = generator.address()
        return f"{address.rstrip('/')}/{_quoted(route)}" if is_url(address) else ""
    start, has_mark, ending = base_url.partition("{route}")
    if not has_mark:
        return _root(start.rstrip("/") + "/", folder) + _quoted(route)
    if f"{route}/".startswith(folder):
        route = route[len(folder) :]
    else:
        start = _root(start, folder)
    is_file = PurePosixPath(route).suffix in (".html", ".pdf", ".docx") and not route.endswith("/")
    is_sure = type(generator) is Generator or (generator.knows_endings and generator.is_configured)
    if is_file and (ending == ".html" or (ending in ("", "/") and (is_sure or not route.endswith(".html")))):
        return start + _quoted(route)
    url = start + _quoted(re.sub(r"(?:^|/)index\.html$|\.html$|/$", "", route)) + ending
    return url.removesuffix("/") if url.endswith("//") else url


def _root(base_url: str, folder: str) -> str:
    """A base URL may be that of the site, or that of the source's folder on it."""
    return base_url.removesuffix(_quoted(folder)) if base_url.endswith(f"/{_quoted(folder)}") else base_url


def _quoted(path: str) -> str:
    return quote(path, errors="replace")
