"""Reads an HTML page: its main content as markdown, and what a crawler needs to know of it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urljoin

from bs4.dammit import EncodingDetector

from twofold.errors import InvalidInput
from twofold.ingest.junk import BOT_CHECK_TEXT, LONGEST_BOT_CHECK
from twofold.ingest.readers.access import take_groups, with_meta_tags
from twofold.ingest.readers.fields import key_of
from twofold.ingest.readers.front_matter import read_front_matter
from twofold.ingest.readers.html.bot_checks import has_bot_check_markup
from twofold.ingest.readers.html.content import drop_unseen, main_content
from twofold.ingest.readers.html.excluded import drop_excluded
from twofold.ingest.readers.html.generated import why_generated
from twofold.ingest.readers.html.hiding import is_hidden
from twofold.ingest.readers.html.struck import without_flagged
from twofold.ingest.readers.html.to_markdown import label_of, markdown_of
from twofold.ingest.readers.html.tree import HEADINGS, Element, meta_tags, parse, text_of, words_of
from twofold.ingest.readers.markdown.opening import check_opening
from twofold.ingest.readers.markdown.page import page_of
from twofold.ingest.readers.markdown.visible import Part
from twofold.ingest.readers.publication import says_noindex
from twofold.ingest.readers.reading import Reading
from twofold.text.decoding import decode

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)
_COMMENT = re.compile(r"(<!--.*?(?:-->|\Z))", re.S)
# What a page shows, apart from headings, until its scripts have run.
_SHELL = re.compile(r".{0,25}|.{0,150}\b(?:javascript|loading)\b.{0,150}", re.I | re.S)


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
    groups: tuple[str, ...] = ()
    # The kind of generated page that it is, if any.
    generated: str = ""
    # Whether it has next to no text, and scripts that may bring some.
    needs_scripts: bool = False
    # Its front matter, and the meta tags that are for search or may say who can see it.
    metadata: dict[str, Any] = field(default_factory=dict)
    # What the report should say about the page.
    warnings: tuple[str, ...] = ()
    # The addresses of the pages that it shows in frames, and of its own text as markdown.
    frames: tuple[str, ...] = ()
    twin: str = ""


def read_html(content: bytes, url: str = "", charset: str | None = None, page_id: str = "") -> HtmlPage:
    """`charset` is the one in the Content-Type header."""
    return _read(_decode(content, charset), url, page_id)


def read_html_file(page_id: str, content: bytes, charset: str | None) -> Reading:
    read = read_html(content, charset=charset, page_id=page_id)
    page = page_of(page_id, {**read.metadata, "groups": read.groups}, read.markdown)
    unlisted = {page_id: read.generated} if read.generated else {}
    return Reading([replace(page, title=page.title or read.title)], unlisted=unlisted, warnings=list(read.warnings))


def one_language(tags: str) -> str:
    """A list, as Content-Language allows, names the audience and not the text's language."""
    return tags.strip() if re.fullmatch(r"\s*[A-Za-z]{2,3}(?:[-_]\w{1,8}){0,4}\s*", tags) else ""


def fragment_markdown(html: str) -> str:
    """For HTML that is all content, with no site around it."""
    drop_unseen(root := parse(html))
    return markdown_of(root)


def _decode(content: bytes, charset: str | None = None) -> str:
    return decode(content, charset or EncodingDetector.find_declared_encoding(content[:8192], is_html=True))


def _check_opening(html: str) -> None:
    if re.search(r"groups\W{0,9}[:=：]", html, re.I):
        check_opening(Part("comment" if text.startswith("<!--") else "prose", text) for text in _COMMENT.split(html))


def _search_tags(root: Element) -> dict[str, Any]:
    """What the page says of itself for search engines."""
    said: dict[str, str] = {}
    for tag in meta_tags(root):
        name = tag.get("name") or tag.get("property") or tag.get("http-equiv") or ""
        if content := " ".join(tag.get("content", "").split()):
            said.setdefault(name.strip().lower(), content)
    found = {
        "description": said.get("description") or said.get("og:description"),
        "keywords": [word.strip() for word in re.split("[,，、]", said.get("keywords", "")) if word.strip()],
        "lang": one_language(root.get("lang") or root.get("xml:lang") or said.get("content-language", "")),
    }
    return {key: value for key, value in found.items() if value}


def _read(html: str, url: str, page_id: str) -> HtmlPage:
    # Site generators take front matter above HTML too.
    metadata, html, warnings = read_front_matter(html)
    root = parse(html)
    metadata = with_meta_tags(metadata, meta_tags(root))
    if not (groups := take_groups(metadata)):
        _check_opening(html)
    typed = {key_of(key) for key in metadata}
    metadata |= {key: value for key, value in _search_tags(root).items() if key not in typed}
    has_scripts = any("ld+json" not in tag.get("type", "") for tag in root.iter("script"))
    base = _absolute(url, next((tag.get("href", "") for tag in root.iterfind(".//base[@href]")), "")) or url
    targets = (link.get("href", "") for link in root.iter("a", "area") if "nofollow" not in words_of(link, "rel"))
    links = (_absolute(base, target) for target in dict.fromkeys(targets) if target)
    canonical = next((tag.get("href") for tag in root.iter("link") if "canonical" in words_of(tag, "rel")), "")
    metas = list(root.iter("meta"))
    robots = [tag for tag in metas if words_of(tag, "name") == ["robots"]]
    refreshes = (_REFRESH.match(tag.get("content", "")) for tag in metas if _is_refresh(tag))
    page = HtmlPage(
        title=next((text_of(tag) for tag in root.iter("title") if not list(tag.iterancestors("svg"))), ""),
        markdown="",
        links=tuple(dict.fromkeys(filter(None, links))),
        canonical=_absolute(base, canonical) if canonical else "",
        noindex=any(says_noindex(tag.get("content", "")) for tag in robots),
        nofollow=any({"nofollow", "none"}.intersection(words_of(tag, "content")) for tag in robots),
        refresh=next((_absolute(base, found[1]) for found in refreshes if found), ""),
        has_password_field=any(words_of(box, "type") == ["password"] for box in root.iter("input")),
        groups=groups,
        metadata=metadata,
        warnings=tuple(warnings),
        twin=next((_absolute(base, tag.get("href", "")) for tag in root.iter("link") if _is_twin(tag)), ""),
    )
    may_be_bot_check = has_bot_check_markup(root)
    frames = tuple(filter(None, (_absolute(base, target) for target in _frame_targets(root))))
    try:
        markdown = markdown_of(main := main_content(root))
    except RecursionError:
        raise InvalidInput("its HTML is nested too deeply. Close its open tags") from None
    if may_be_bot_check and len(markdown) <= LONGEST_BOT_CHECK:
        # Its links, redirect and noindex say nothing about the page that it stands in for.
        return HtmlPage(page.title, BOT_CHECK_TEXT, groups=page.groups)
    return replace(
        page,
        title=_title(page.title, main),
        markdown=markdown,
        frames=frames,
        generated=why_generated(page_id, root, main),
        needs_scripts=has_scripts and bool(_SHELL.fullmatch(re.sub(r"(?m)^#.*\s*", "", markdown))),
    )


def _is_twin(link: Element) -> bool:
    return "alternate" in words_of(link, "rel") and "markdown" in link.get("type", "").lower()


def _frame_targets(root: Element) -> list[str]:
    """The addresses of the visible frames, outside the parts of the page that are excluded from search."""
    if next(root.iter("frame", "iframe"), None) is None:
        return []
    drop_excluded(root)
    targets = []
    for frame in root.iter("frame", "iframe"):
        around = (frame, *frame.iterancestors())
        if not any(is_hidden(element) or element.tag in ("noscript", "template") for element in around):
            targets.append(frame.get("src") or frame.get("data-src") or "")
    return list(filter(None, targets))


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


def _heading_text(heading: Element) -> str:
    return without_flagged(label_of(heading))


def _title(declared: str, main: Element) -> str:
    """<title> tends to add the name of the site, and so the heading that it starts with is preferred."""
    first = next(filter(None, map(_heading_text, main.iter(*HEADINGS))), "")
    top = next(filter(None, map(_heading_text, main.iter("h1"))), "")
    if first and re.match(rf"{re.escape(first[:300])}\s+[-|–—·:»]", declared):
        return first
    is_site_name = declared.endswith(top) and not declared.startswith(top)
    return declared if is_site_name else top or declared or first
