"""What a page's own fields say about whether it is published, and whether search should list it."""

import re
from collections.abc import Mapping
from typing import Any

from twofold.ingest.readers.fields import entries_of, key_of, names_in
from twofold.ingest.readers.reading import NOINDEX
from twofold.records import LISTED, PageState, Standing
from twofold.stores.filters import canonical

_YES: tuple[str, ...] = ("true", "yes", "on", "1")
_NO: tuple[str, ...] = ("false", "no", "off", "0")
# Keys are as `key_of` gives them, with a nested key joined to its parent.
_DRAFT = dict.fromkeys(("draft", "isdraft"), _YES)
_UNPUBLISHED = {**dict.fromkeys(("published", "ispublished", "publish"), _NO), "unpublished": _YES}
_PRIVATE = {"private": _YES, "public": _NO, "visibility": ("private", "internal")}
_NOINDEX = dict.fromkeys(("noindex", "seonoindex", "robotsnoindex", "preventindexing"), _YES)
_UNLISTED = {
    # Docusaurus; Material for MkDocs and Just the Docs; Docsy and Hextra; Redocly; PaperMod; Hugo Book.
    **dict.fromkeys(
        ("unlisted", "searchexclude", "excludesearch", "excludefromsearch", "searchhidden", "booksearchexclude"), _YES
    ),
    # VitePress and Quarto; Nextra and Mintlify; Starlight; Zola.
    **dict.fromkeys(("search", "searchable", "pagefind", "insearchindex"), _NO),
    "nosearch": (*_YES, ""),  # In Sphinx, the field has no value.
    "status": ("hidden",),  # Pelican.
}
# The site does not publish such a page. It is stored all the same, so that `keep_pages` lets it in at once: Pelican
# publishes no page with the status of a draft, but a list of design proposals does.
_NOT_RENDERED = {"buildrender": ("never", "false"), "status": ("draft",)}
Fields = Mapping[str, Any]


def standing_of(fields: Fields) -> Standing:
    """The state that a page's front matter and meta tags ask for."""
    if reason := private_reason(fields) or draft_reason(fields):
        return Standing(PageState.UNPUBLISHED, reason)
    if said := _said(fields, _NOT_RENDERED):
        return Standing(PageState.UNPUBLISHED, f"it says {said}")
    if said := _said(fields, _UNLISTED):
        return Standing(PageState.UNLISTED, f"it says {said}")
    robots = [value for path, value in entries_of(fields) if key_of(path[-1]) in ("robots", "metarobots")]
    if _said(fields, _NOINDEX) or any(map(says_noindex, names_in(robots))):
        return Standing(PageState.UNLISTED, NOINDEX)
    return LISTED


def private_reason(fields: Fields) -> str:
    return "it is marked private" if _said(fields, _PRIVATE) else ""


def draft_reason(fields: Fields) -> str:
    if _said(fields, _DRAFT):
        return "it is a draft"
    return "it is not published" if _said(fields, _UNPUBLISHED) else ""


def says_noindex(robots: str) -> bool:
    """`none` is short for `noindex, nofollow`, but not in `max-image-preview: none`."""
    return bool(re.search(r"\bnoindex\b|(?:^|,)\s*+none\b", robots, re.I))


def is_publication_key(name: str) -> bool:
    key = key_of(name)
    return any(key in words for words in (_DRAFT, _UNPUBLISHED, _PRIVATE, _NOT_RENDERED, _NOINDEX, _UNLISTED))


def _said(fields: Fields, words: Mapping[str, tuple[str, ...]]) -> str:
    """The first entry that has one of these keys and values, as it was typed."""
    for path, value in entries_of(fields):
        # Hugo keeps a theme's keys under `params`.
        if values := words.get(key_of("".join(path)).removeprefix("params")):
            text = "" if value is None else canonical(value).strip()
            if text.lower() in values:
                return f"{'.'.join(path)}: {text}".rstrip(": ")
    return ""
