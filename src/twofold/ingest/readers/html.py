"""Reads an HTML page: its main content as markdown, and what a crawler needs to know of it."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urljoin

from bs4.dammit import EncodingDetector

from twofold.errors import InvalidInput
from twofold.ingest.readers.front_matter import split_front_matter
from twofold.ingest.readers.html_content import drop_unseen, main_content
from twofold.ingest.readers.html_markdown import label_of, markdown_of
from twofold.ingest.readers.html_tree import HEADINGS, Element, parse, text_of, words_of
from twofold.ingest.readers.markdown import page_of
from twofold.records import Page
from twofold.text.decoding import decode

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)
# Browsers take the first two for Windows-1252, and believe UTF-16 only from a byte order mark.
_MISNOMERS = re.compile(r"iso-?8859-1|latin-?1|utf-?16", re.I)


@dataclass(frozen=True)
class HtmlPage:
    title: str
    markdown: str
    links: tuple[str, ...] = ()
    canonical: str = ""
    noindex: bool = False
    nofollow: bool = False
    refresh: str = ""
    has_password_field: bool = False


def read_html(content: bytes, url: str = "", charset: str | None = None) -> HtmlPage:
    """`charset` is the one in the Content-Type header."""
    return _read(_decode(content, charset), url)


def read_html_file(page_id: str, content: bytes) -> Page:
    """Site generators take front matter above HTML too."""
    html = _decode(content)
    metadata, html = ({}, html) if html.lstrip().startswith("<") else split_front_matter(html)
    page, read = page_of(page_id, metadata, ""), _read(html, "")
    return replace(page, text=read.markdown, title=page.title or read.title)


def fragment_markdown(html: str) -> str:
    """For HTML that is all content, with no site around it."""
    drop_unseen(root := parse(html))
    return markdown_of(root)


def _decode(content: bytes, charset: str | None = None) -> str:
    declared = charset or EncodingDetector.find_declared_encoding(content[:8192], is_html=True) or ""
    return decode(content, None if _MISNOMERS.fullmatch(declared) else declared)


def _read(html: str, url: str) -> HtmlPage:
    root = parse(html)
    base = _absolute(url, next((tag.get("href", "") for tag in root.iterfind(".//base[@href]")), "")) or url
    targets = (
        link.get("href") or link.get("src") or ""
        for link in root.iter("a", "area", "frame")
        if "nofollow" not in words_of(link, "rel")
    )
    links = (_absolute(base, target) for target in dict.fromkeys(targets) if target)
    canonical = next((tag.get("href") for tag in root.iter("link") if "canonical" in words_of(tag, "rel")), "")
    metas = list(root.iter("meta"))
    robots = {word for tag in metas if words_of(tag, "name") == ["robots"] for word in words_of(tag, "content")}
    refreshes = (_REFRESH.match(tag.get("content", "")) for tag in metas if _is_refresh(tag))
    page = HtmlPage(
        title=next((text_of(tag) for tag in root.iter("title") if not list(tag.iterancestors("svg"))), ""),
        markdown="",
        links=tuple(dict.fromkeys(filter(None, links))),
        canonical=_absolute(base, canonical) if canonical else "",
        noindex=bool(robots & {"noindex", "none"}),
        nofollow=bool(robots & {"nofollow", "none"}),
        refresh=next((_absolute(base, found[1]) for found in refreshes if found), ""),
        has_password_field=any(words_of(field, "type") == ["password"] for field in root.iter("input")),
    )
    try:
        markdown = markdown_of(main := main_content(root))
    except RecursionError:
        raise InvalidInput("its HTML is nested too deeply. Close its open tags") from None
    return replace(page, title=_title(page.title, main), markdown=markdown)


def _is_refresh(meta: Element) -> bool:
    """One inside <noscript> only leads to a page about turning scripts on."""
    return words_of(meta, "http-equiv") == ["refresh"] and next(meta.iterancestors("noscript"), None) is None


def _absolute(base: str, target: str) -> str:
    """Empty unless it makes a web address."""
    try:
        address = urljoin(base, target.strip())
    except ValueError:
        return ""
    return address if address.lower().startswith(("http://", "https://")) else ""


def _title(declared: str, main: Element) -> str:
    """<title> tends to add the name of the site, and so the heading that it starts with is preferred."""
    first = next(filter(None, map(label_of, main.iter(*HEADINGS))), "")
    top = next(filter(None, map(label_of, main.iter("h1"))), "")
    if first and re.match(rf"{re.escape(first[:300])}\s+[-|–—·:»]", declared):
        return first
    is_site_name = declared.endswith(top) and not declared.startswith(top)
    return declared if is_site_name else top or declared or first
