"""Reads a markdown or text file into a page."""

import re
from typing import Any

from twofold.ingest.readers.access import take_groups, with_meta_tags
from twofold.ingest.readers.front_matter import split_front_matter
from twofold.ingest.readers.markdown.site.text import site_text
from twofold.ingest.readers.markdown.stray_groups import refuse_stray_groups
from twofold.ingest.readers.markdown.visible import Part, parts_of, visible_markdown, visible_text, without_images
from twofold.ingest.readers.reading import Reading
from twofold.records import Page
from twofold.text.decoding import decode

# Most pages hold none of these, and need no closer look. Branches that open with a literal are the quickest to find.
_NOTABLE = re.compile(r"g(?i:roups)\W{0,9}[:=：]|G(?i:roups)\W{0,9}[:=：]|<(?i:meta)\s|<!--|/\*|\{[%#]|%%|\{\{[<!]")
_INCLUDING_COMMENT = re.compile(r"<!--\s*+@include:")
_META_TAG = re.compile(r"<meta\s[^<>]*+>", re.I)


def read_markdown(page_id: str, content: bytes, charset: str | None, is_mdx: bool = False) -> Reading:
    metadata, text = split_front_matter(decode(content, charset))
    parts = parts_of(text, is_mdx) if _NOTABLE.search(text) else []
    metadata = _with_body(metadata, parts) if parts else metadata
    shown, includes = site_text(visible_text(parts) if parts else visible_markdown(text, is_mdx), metadata, is_mdx)
    includes += sum(kind == "comment" and bool(_INCLUDING_COMMENT.match(part)) for kind, part in parts)
    unclosed = any(part.kind == "unclosed" for part in parts)
    warnings = ["a comment is never closed, so the text after it is left out"] * unclosed
    return Reading([page_of(page_id, metadata, shown)], warnings=warnings, includes=includes)


def read_mdx(page_id: str, content: bytes, charset: str | None) -> Reading:
    return read_markdown(page_id, content, charset, is_mdx=True)


def read_text(page_id: str, content: bytes, charset: str | None) -> Page:
    """Plain text shows its reader everything, and so what looks like a comment stays."""
    metadata, text = split_front_matter(decode(content, charset))
    return page_of(page_id, body_metadata(metadata, text), without_images(text))


def body_metadata(metadata: dict[str, Any], text: str) -> dict[str, Any]:
    """The front matter, with what the text below it says about who may see the page."""
    return _with_body(metadata, parts_of(text)) if _NOTABLE.search(text) else metadata


def _with_body(metadata: dict[str, Any], parts: list[Part]) -> dict[str, Any]:
    if tags := [tag for kind, text in parts if kind in ("prose", "hidden") for tag in _META_TAG.findall(text)]:
        from twofold.ingest.readers.html.tree import meta_tags, parse

        metadata = with_meta_tags(metadata, meta_tags(parse("".join(tags))))
    # A page that is already restricted cannot leak through a stray `groups` line.
    if not take_groups(dict(metadata)):
        refuse_stray_groups(parts)
    return metadata


def page_of(page_id: str, metadata: dict[str, Any], text: str) -> Page:
    """Takes the title, URL and groups out of the front matter."""
    groups = take_groups(metadata)
    title, url = (_text(_take(metadata, name)) for name in ("title", "url"))
    return Page(page_id, text, title, url, metadata, groups)


def _take(metadata: dict[str, Any], name: str) -> list[Any]:
    return [metadata.pop(key) for key in list(metadata) if key.strip().lower() == name]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(filter(None, map(_text, value)))
    return "" if value is None else str(value)
