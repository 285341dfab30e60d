"""What a file's site generator makes of its page: the link, the anchors, and whether the site publishes it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urljoin

from twofold.errors import InvalidInput
from twofold.ingest.chunking.outline import outline, title_of
from twofold.ingest.options import is_url
from twofold.ingest.readers import RECORD_SUFFIXES
from twofold.ingest.readers.access import near_groups, take_groups
from twofold.ingest.readers.fields import entries_of, key_of
from twofold.ingest.sources.folder.generators.anchors import with_anchors
from twofold.ingest.sources.folder.generators.built import HTML, Built, unlisted_in_build
from twofold.ingest.sources.folder.generators.generator import MARKDOWN, MARKUP, Generator
from twofold.ingest.sources.folder.generators.hugo import Hugo
from twofold.ingest.sources.folder.generators.hugo_content import json_front_matter
from twofold.ingest.sources.folder.generators.links import cites_files, link
from twofold.ingest.sources.folder.generators.states import (
    PARTIAL,
)
from twofold.ingest.sources.folder.source import Source
from twofold.records import LISTED, Page, PageState, Standing
from twofold.text.decoding import decode

# Some generators publish these folders too, but nobody means their files as pages.
_PARTIALS_FOLDER = re.compile(r"_(?:include|partial|snippet|fragment)s?", re.I)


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
    generator = source.generators.of_file(path)
    is_row = path.suffix.lower() in RECORD_SUFFIXES
    # The columns of an export are no front matter.
    own_fields = {} if is_row else page.metadata
    if path.suffix.lower() in MARKDOWN and isinstance(source.generators.site_of(path), Hugo):
        # Hugo builds no site from a page whose JSON does not parse, so such text is no front matter.
        with suppress(ValueError, RecursionError):
            own_fields = {**own_fields, **(json_front_matter(decode(content)) or {})}
    publication = source.generators.publication_of(path, own_fields)
    standing = publication.standing
    if is_row:
        # An export among a site's data files is indexed for its rows, though the site shows it within other pages.
        standing = LISTED if standing.state == PageState.UNLISTED else standing
        page = replace(page, url=_own_link(source, page))
    else:
        has_address = standing.state == PageState.LISTED or isinstance(generator, Built)
        page = _with_link(source, generator, path, page, has_address)
        if standing == LISTED:
            standing = _standing_by_content(generator, path, content, page)
    own_keys = set(map(key_of, own_fields))
    inherited = {key: value for key, value in publication.inherited.items() if key_of(key) not in own_keys}
    if _has_stray_cascade(source, path, page) and "groups" not in inherited:
        reason = "its groups are in doubt: a cascade counts only in the _index file of a Hugo section"
        standing = Standing(PageState.WITHHELD, reason)
    try:
        page = _with_inherited_groups(page, inherited)
    except InvalidInput as error:
        if standing.state != PageState.WITHHELD:
            standing = Standing(
                PageState.WITHHELD, f"it takes fields from {publication.origin or 'a cascade'}, where {error}"
            )
    inherited = {key: value for key, value in inherited.items() if key_of(key) != "groups"}
    return Published(page, standing, inherited, publication.depends_on_date)


def layout(source: Source, path: Path) -> list[Any]:
    """All that shapes a file's page from outside the file, as JSON. The file is read again when this changes."""
    generator = source.generators.of_file(path)
    paths = [generator.route(path, {}), generator.path_of_folder(source.root), generator.address()]
    # Inherited fields may hold dates, which JSON lacks.
    publication = repr(source.generators.publication_of(path, {}))
    site_digest = source.generators.site_of(path).digest
    return [source.links, generator.digest, site_digest, *paths, publication, source.metadata_of(path)]


def _own_link(source: Source, page: Page) -> str:
    """The URL that the page gives itself, made absolute."""
    base = source.base_url
    if "{" in base:
        base = base.partition("{")[0]
    elif base:
        base = base.rstrip("/") + "/"
    return page.url and urljoin(base, page.url)


def _with_link(source: Source, generator: Generator, path: Path, page: Page, has_address: bool) -> Page:
    """The page with its link, and with the anchors that the generator gives its headings."""
    base = source.base_url
    # To Hugo, a page's `url` is a path on the site.
    is_route = isinstance(generator, Hugo) and not is_url(page.url)
    front = {**page.metadata, "title": page.title, "url": page.url if is_route else ""}
    route = generator.route(path, front) if has_address else None
    if path.suffix.lower() in MARKDOWN and (source.links or not cites_files(base)) and generator.top_of(path):
        page = replace(page, text=with_anchors(page.text, generator))
    file = PurePosixPath(source.relative(path))
    made, own = link(base, generator, file, route, generator.path_of_folder(source.root)), _own_link(source, page)
    return replace(page, url=(made or own) if is_route and not cites_files(base) else (own or made))


def _standing_by_content(generator: Generator, path: Path, content: bytes, page: Page) -> Standing:
    """Finds the partials that no config names, and the pages of a build that are no articles."""
    suffix = path.suffix.lower()
    if isinstance(generator, Built) and suffix in HTML:
        reason = unlisted_in_build(content, page.title, page.text)
        return Standing(PageState.UNLISTED, reason) if reason else LISTED
    if suffix not in MARKUP or not (top := generator.top_of(path)):
        return LISTED
    if any(map(_PARTIALS_FOLDER.fullmatch, path.relative_to(top).parts[:-1])):
        return PARTIAL
    is_named_as_partial = type(generator) is Generator and path.stem.startswith("_") and not _is_section(path)
    return PARTIAL if is_named_as_partial and not _has_title(page, path.stem) else LISTED


def _has_title(page: Page, name: str) -> bool:
    """A partial may open with a heading too, but that is one of a lower level, for the page that includes it."""
    sections = outline(page.text)
    if page.title or any(section.level == 1 for section in sections):
        return True
    return name in title_of(sections).replace("\\", "")


def _is_section(path: Path) -> bool:
    return path.name.lower().startswith("_index.")


def _is_cascade_with_groups(key: str, value: Any) -> bool:
    return key_of(key) == "cascade" and any(key_of(path[-1]) == "groups" for path, _ in entries_of(value))


def _has_stray_cascade(source: Source, path: Path, page: Page) -> bool:
    """Whether the page names groups only in a cascade that its site does not follow."""
    if page.groups or not any(_is_cascade_with_groups(key, value) for key, value in page.metadata.items()):
        return False
    site = source.generators.site_of(path)
    return not (_is_section(path) and type(site) in (Hugo, Generator) and site.top_of(path))


def _with_inherited_groups(page: Page, inherited: Mapping[str, Any]) -> Page:
    """Gives a page without groups those that it inherits. It raises InvalidInput if they are in doubt."""
    # The groups in a page's own cascade are for the pages that it selects, and are no metadata of this one.
    metadata = {key: value for key, value in page.metadata.items() if not _is_cascade_with_groups(key, value)}
    if page.groups or not inherited:
        return replace(page, metadata=metadata)
    fields = dict(inherited)
    groups = take_groups(fields)
    # A key such as `group` may be a slip for `groups`. As metadata, it is checked like one of the page's own.
    for key, value in fields.items():
        if near_groups(Page(page.id, "", metadata={key: value})):
            metadata[key] = value
    return replace(page, metadata=metadata, groups=groups)
