"""What a file's site generator makes of its page: the link, the anchors, and whether the site publishes it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urljoin

from twofold.ingest.options import is_url
from twofold.ingest.readers import RECORD_SUFFIXES
from twofold.ingest.sources.folder.generators.anchors import with_anchors
from twofold.ingest.sources.folder.generators.built import HTML, Built, hidden_in_build
from twofold.ingest.sources.folder.generators.generator import MARKDOWN
from twofold.ingest.sources.folder.generators.hugo import Hugo
from twofold.ingest.sources.folder.generators.links import cites_files, link
from twofold.ingest.sources.folder.source import Source
from twofold.records import LISTED, Page, PageState, Standing


class Published(NamedTuple):
    """A page as its site has it."""

    # With its link and anchors, and with the groups of a cascade or of defaults if it has none of its own.
    page: Page
    # What the generator's own rules say: unlisted for a partial, or unpublished for an excluded file.
    standing: Standing = LISTED
    # The fields that a cascade or defaults give the page, and that it does not set itself.
    inherited_fields: Mapping[str, Any] = {}
    # Whether `standing` may change with the date alone, as that of a future post does.
    depends_on_date: bool = False


def publish(source: Source, path: Path, content: bytes, page: Page) -> Published:
    base, suffix = source.base_url, path.suffix.lower()
    own = page.url and urljoin(base.partition("{")[0] if "{" in base else base and base.rstrip("/") + "/", page.url)
    if suffix in RECORD_SUFFIXES:
        return Published(replace(page, url=own))
    generator = source.generators.of_file(path)
    # To Hugo, a page's `url` is a path on the site.
    is_route = isinstance(generator, Hugo) and not is_url(page.url)
    front = {**page.metadata, "title": page.title, "url": page.url if is_route else ""}
    route, hidden = generator.route(path, front)
    if isinstance(generator, Built) and suffix in HTML:
        hidden = hidden or hidden_in_build(content, page.title, page.text)
    if suffix in MARKDOWN and (source.links or not cites_files(base)) and generator.top_of(path):
        page = replace(page, text=with_anchors(page.text, generator))
    file = PurePosixPath(source.relative(path))
    made = link(base, generator, file, route, generator.path_of_folder(source.root))
    page = replace(page, url=(made or own) if is_route and not cites_files(base) else (own or made))
    return Published(page, Standing(PageState.UNLISTED, hidden) if hidden else LISTED)


def layout(source: Source, path: Path) -> list[Any]:
    """All that shapes a file's page from outside the file, as JSON. The file is read again when this changes."""
    generator = source.generators.of_file(path)
    paths = [generator.route(path, {}), generator.path_of_folder(source.root), generator.address()]
    return [source.links, generator.digest, *paths, source.metadata_of(path)]
