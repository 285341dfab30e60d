"""Turns a response into markdown and links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from twofold.errors import InvalidInput
from twofold.ingest.crawl.copies import OWN_GROUPS
from twofold.ingest.crawl.fetching import AGENT, Reply
from twofold.ingest.crawl.urls import Area, normalise, suffix_of
from twofold.ingest.options import Columns
from twofold.ingest.pages import checked, digest_of, page_digest
from twofold.ingest.readers import read_pages
from twofold.ingest.readers.html import read_html
from twofold.records import Page

_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
}
# With these types the server knows no more than the file's name says.
_VAGUE = ("", "text/plain", "application/octet-stream", "binary/octet-stream", "application/zip")
_NAMED = (".html", ".htm", ".pdf", ".docx", ".md", ".markdown", ".mdx", ".rst", ".txt")


@dataclass(frozen=True)
class Document:
    """`links` and `canonical` are places within the site. `refresh` is a URL."""

    page: Page
    links: Sequence[str] = field(default_factory=list)
    canonical: str | None = None
    refresh: str = ""
    noindex: bool = False
    is_html: bool = False
    has_password_field: bool = False

    @cached_property
    def fingerprint(self) -> str:
        """It covers a canonical that points elsewhere, so the original is never taken for a copy of its alias."""
        return digest_of(page_digest(replace(self.page, url="")), repr(self.canonical))


def read_document(reply: Reply, page_id: str, place: str, area: Area) -> Document:
    """Raises `InvalidInput` with the reason why it cannot be read."""
    url, kind = area.url_of(place), reply.headers.get("content-type", "")
    charset = found[1] if (found := re.search(r"charset=[\"']?([\w-]+)", kind, re.I)) else None
    suffix, rules = _suffix(kind.partition(";")[0].strip().lower(), url, reply.body), _header_rules(reply)
    noindex = bool(rules & {"noindex", "none"})
    if suffix not in (".html", ".htm"):
        pages = read_pages(page_id, reply.body, suffix, Columns()).pages
        if not pages:
            raise InvalidInput("it has no text")
        page = pages[0]
        metadata = {**page.metadata, OWN_GROUPS: page.groups} if page.groups else page.metadata
        return Document(_clean(replace(page, id=page_id, url=url, metadata=metadata), area), noindex=noindex)
    html = read_html(reply.body, url, charset)
    followed = [] if html.nofollow or rules & {"nofollow", "none"} else html.links
    places = (area.place_of(normalise(link, url)) for link in dict.fromkeys(followed))
    canonical = area.place_of(normalise(html.canonical, url)) if html.canonical else None
    refresh = (normalise(html.refresh, url) or "") if html.refresh else ""
    return Document(
        _clean(Page(page_id, html.markdown, html.title, url), area),
        [link for link in places if link is not None],
        None if canonical == place else canonical,
        "" if refresh == url else refresh,
        noindex or html.noindex,
        is_html=True,
        has_password_field=html.has_password_field,
    )


def _clean(page: Page, area: Area) -> Page:
    """A site may echo its credentials in its own links."""
    host = re.escape(area.origin.split("/")[2])
    return checked(replace(page, text=re.sub(rf"://[^\s/@]{{1,500}}@(?={host})", "://", page.text)))


def _suffix(kind: str, url: str, body: bytes) -> str:
    if kind in _SUFFIXES:
        return _SUFFIXES[kind]
    if kind in _VAGUE and suffix_of(url) in _NAMED:
        return suffix_of(url)
    if kind in _VAGUE and body.startswith(b"%PDF-"):
        return ".pdf"
    if kind in _VAGUE and re.match(rb"\s*<(!doctype html|html)", body[:500], re.I):
        return ".html"
    if kind == "text/plain" and not suffix_of(url):
        return ".txt"
    raise InvalidInput(f"twofold does not read {kind or 'this kind of file'} from a site")


def _header_rules(reply: Reply) -> set[str]:
    """The X-Robots-Tag rules for every crawler, and for this one."""
    rules = set()
    for header in reply.headers.get_list("x-robots-tag"):
        agent = AGENT
        for rule in header.lower().split(","):
            name, colon, value = (part.strip() for part in rule.partition(":"))
            if colon and not name.startswith(("max-", "unavailable_after")):
                agent, name = name, value
            if agent == AGENT:
                rules.update(name.split())
    return rules
