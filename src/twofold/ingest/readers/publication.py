"""What a page's own fields say about whether it is published, and whether search should list it."""

import re
from collections.abc import Mapping

from twofold.ingest.readers.fields import entries_of, key_of, names_in
from twofold.ingest.readers.reading import NOINDEX
from twofold.records import Page
from twofold.stores.filters import canonical

_YES: tuple[str, ...] = ("true", "yes", "on", "1")
_NO: tuple[str, ...] = ("false", "no", "off", "0")
# Keys are as `key_of` gives them, with a nested key joined to its parent.
_DRAFT = dict.fromkeys(("draft", "isdraft"), _YES)
_UNPUBLISHED = {**dict.fromkeys(("published", "ispublished", "publish"), _NO), "unpublished": _YES}
_PRIVATE = {"private": _YES, "public": _NO, "visibility": ("private", "internal")}
_NOT_PUBLIC = {"it is a draft": _DRAFT, "it is not published": _UNPUBLISHED, "it is marked private": _PRIVATE}
_NOINDEX = dict.fromkeys(("noindex", "seonoindex", "robotsnoindex", "preventindexing"), _YES)
_UNLISTED = {
    # Docusaurus; Material for MkDocs and Just the Docs; Docsy and Hextra; Redocly; PaperMod; Hugo Book.
    **dict.fromkeys(
        ("unlisted", "searchexclude", "excludesearch", "excludefromsearch", "searchhidden", "booksearchexclude"), _YES
    ),
    # VitePress and Quarto; Nextra and Mintlify; Starlight; Zola.
    **dict.fromkeys(("search", "searchable", "pagefind", "insearchindex"), _NO),
    "nosearch": (*_YES, ""),  # In Sphinx, the field has no value.
    "buildrender": ("never", "false"),  # Hugo.
    # Pelican publishes no such page, but a design proposal does, so `keep_pages` must be able to let it in.
    "status": ("draft", "hidden"),
}


def not_public(page: Page) -> str:
    """Why the page is not for publication, or nothing."""
    return next((cause for cause, words in _NOT_PUBLIC.items() if _said(page, words)), "")


def unlisted(page: Page) -> str:
    """How the page's author took it out of search, or nothing."""
    if said := _said(page, _UNLISTED):
        return f"it says {said}"
    robots = (value for path, value in entries_of(page.metadata) if key_of(path[-1]) in ("robots", "metarobots"))
    return NOINDEX if _said(page, _NOINDEX) or any(map(says_noindex, names_in(list(robots)))) else ""


def says_noindex(robots: str) -> bool:
    """`none` is short for `noindex, nofollow`, but not in `max-image-preview: none`."""
    return bool(re.search(r"\bnoindex\b|(?:^|,)\s*+none\b", robots, re.I))


def is_publication_key(name: str) -> bool:
    key = key_of(name)
    return any(key in words for words in (*_NOT_PUBLIC.values(), _NOINDEX, _UNLISTED))


def _said(page: Page, words: Mapping[str, tuple[str, ...]]) -> str:
    """The first entry that has one of these keys and values, as it was typed."""
    for path, value in entries_of(page.metadata):
        # Hugo keeps a theme's keys under `params`.
        if values := words.get(key_of("".join(path)).removeprefix("params")):
            text = "" if value is None else canonical(value).strip()
            if text.lower() in values:
                return f"{'.'.join(path)}: {text}".rstrip(": ")
    return ""
