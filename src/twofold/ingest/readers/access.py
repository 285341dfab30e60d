"""What a page's own metadata and meta tags say about who may see it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from rapidfuzz.distance import OSA

from twofold.errors import InvalidInput
from twofold.ingest.readers.front_matter import BrokenFrontMatter, split_front_matter
from twofold.ingest.readers.reading import NOINDEX
from twofold.records import Page
from twofold.stores.filters import canonical, group_names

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
_NEAR = re.compile(
    r".*groups?(?:names?|ids?|list|access|allowed|only)?|grupos?|gruppen?|acl|allowedroles|(?:restricted|visible)to"
)
# These are about a page's layout, or in Zendesk about who may edit it.
_UNRELATED = re.compile(r"sidebar|nav|menu|toc|tabs?group|permissiongroupid")


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A key without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def take_groups(metadata: dict[str, Any]) -> tuple[str, ...]:
    """Takes `groups` out of the metadata. A blank value is refused, as YAML also reads `groups: #hr` as one."""
    values = [metadata.pop(key) for key in list(metadata) if key_of(key) == "groups"]
    try:
        groups = group_names([split_names(value) if isinstance(value, str) else value for value in values])
    except InvalidInput:
        raise BrokenFrontMatter("groups must be a name or a list of names, or [] for none") from None
    # An indented line of YAML, or a line below a TOML table, is nested whether or not that was meant.
    holders = (path[0] for path, _ in _entries(metadata) if key_of(path[-1]) == "groups")
    if not groups and (holder := next(holders, None)) is not None:
        raise BrokenFrontMatter.in_doubt(f"groups stands under {holder}. Move it to the top level")
    return groups


def split_names(text: str) -> list[str]:
    """Where a value can only be text, as in a meta tag, people still type a list."""
    if listed := re.fullmatch(r"\s*\[(.*)\]\s*", text, re.S):
        return [name.strip().strip("\"'") for name in listed[1].split(",") if name.strip()]
    return text.strip(", ").split(",")


def not_public(page: Page) -> str:
    """Why the page is not for publication, or nothing."""
    return next((cause for cause, words in _NOT_PUBLIC.items() if _said(page, words)), "")


def unlisted(page: Page) -> str:
    """How the page's author took it out of search, or nothing."""
    if said := _said(page, _UNLISTED):
        return f"it says {said}"
    robots = (value for path, value in _entries(page.metadata) if key_of(path[-1]) in ("robots", "metarobots"))
    return NOINDEX if _said(page, _NOINDEX) or any(map(says_noindex, _names(list(robots)))) else ""


def says_noindex(robots: str) -> bool:
    """`none` is short for `noindex, nofollow`, but not in `max-image-preview: none`."""
    return bool(re.search(r"\bnoindex\b|(?:^|,)\s*+none\b", robots, re.I))


def near_groups(page: Page) -> dict[str, tuple[str, ...]]:
    """The metadata keys that may have been meant as `groups`, each with the names in its value."""
    entries = list(_entries(page.metadata))
    with suppress(BrokenFrontMatter):  # A page given to `add` keeps its front matter in its text.
        entries += _entries(split_front_matter(page.text)[0])
    near: dict[str, tuple[str, ...]] = {}
    for path, value in entries:
        key = ".".join(path)
        if _is_near(path) and key_of(key) != "groups" and (names := tuple(_names(value))):
            near[key] = tuple(dict.fromkeys((*near.get(key, ()), *names)))
    return near


def bears_on_access(name: str) -> bool:
    """Whether a meta tag of this name is worth keeping."""
    key = key_of(name)
    return _is_near((name,)) or any(key in words for words in (*_NOT_PUBLIC.values(), _NOINDEX, _UNLISTED))


def _is_near(path: tuple[str, ...]) -> bool:
    key = key_of(path[-1])
    is_typo = key.startswith("g") and min(OSA.distance(key, word, score_cutoff=1) for word in ("group", "groups")) < 2
    return bool(is_typo or _NEAR.fullmatch(key)) and not any(_UNRELATED.match(key_of(part)) for part in path)


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (str(key) for key, inner in value.items() if inner is True)
        value = list(value.values())
    if isinstance(value, list | tuple):
        yield from (name for inner in value for name in _names(inner))
    elif value is not None and not isinstance(value, bool):
        names = (name.strip() for part in re.split(r"[;|\n]", str(value)) for name in split_names(part))
        yield from filter(None, names)


def _said(page: Page, words: Mapping[str, tuple[str, ...]]) -> str:
    """The first entry that has one of these keys and values, as it was typed."""
    for path, value in _entries(page.metadata):
        # Hugo keeps a theme's keys under `params`.
        if values := words.get(key_of("".join(path)).removeprefix("params")):
            text = "" if value is None else canonical(value).strip()
            if text.lower() in values:
                return f"{'.'.join(path)}: {text}".rstrip(": ")
    return ""


def _entries(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every key at any depth, with its value. Front matter writes a meta tag as `{name: ..., content: ...}`."""
    if isinstance(value, Mapping):
        if path and isinstance(value.get("name"), str) and "content" in value:
            yield (*path, value["name"]), value["content"]
        for key, inner in value.items():
            yield (*path, str(key)), inner
            yield from _entries(inner, (*path, str(key)))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _entries(inner, path)


def with_meta_tags(metadata: Mapping[str, Any], tags: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Takes the attributes of each tag. A tag may be repeated, to give several values."""
    said: dict[str, list[str]] = {}
    for tag in tags:
        name = next((tag[key] for key in ("name", "property", "itemprop", "http-equiv") if tag.get(key)), "").strip()
        content = tag.get("content") or tag.get("value") or ""
        if bears_on_access(name) or (key_of(name) == "robots" and says_noindex(content)):
            said.setdefault("groups" if key_of(name) == "groups" else name, []).append(content)
    merged = dict(metadata)
    if "groups" in said:
        tagged = {name for content in said.pop("groups") for name in take_groups({"groups": content})}
        if (typed := take_groups(merged)) and set(typed) != tagged:
            raise BrokenFrontMatter.in_doubt("a meta tag and the front matter name different groups. Keep one")
        merged["groups"] = sorted(tagged)
    for name, values in said.items():
        merged[f"meta.{name}" if name in merged else name] = ", ".join(dict.fromkeys(values))
    return merged
