"""Walks a page's fields, such as its front matter, in the many ways that people spell and nest them."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

# These patterns match keys as `key_of` gives them.
_NEAR_GROUPS = re.compile(
    r".*groups?(?:names?|ids?|list|access|allowed|only)?|grupos?|gruppen?|acl|allowedroles|(?:restricted|visible)to"
)
_NAVIGATION = re.compile(
    r"(?:sidebar|nav|menu|toc|tabs?group).*|.*(?:sidebar|nav|navbar|navigation|menu|breadcrumb)s?|tabs"
)
# In Zendesk, this says who may edit a page.
_EDITORS = "permissiongroupid"


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A key without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_for_navigation(path: tuple[str, ...]) -> bool:
    """Whether a key, or one that it is nested under, is about the page's place in a sidebar or a menu."""
    return any(_NAVIGATION.fullmatch(key_of(key)) for key in path)


def is_near_groups(path: tuple[str, ...]) -> bool:
    """Whether a key is `groups` or may have been meant as it. `path` ends with the key, after those it is under."""
    key = key_of(path[-1])
    if not (_NEAR_GROUPS.fullmatch(key) or (key.startswith("g") and _is_typo_of_groups(key))):
        return False
    return not is_for_navigation(path) and not any(key_of(part).startswith(_EDITORS) for part in path)


def _is_typo_of_groups(key: str) -> bool:
    from rapidfuzz.distance import OSA

    return min(OSA.distance(key, word, score_cutoff=1) for word in ("group", "groups")) < 2


def split_names(text: str) -> list[str]:
    """Where a value can only be text, as in a meta tag, people still type a list."""
    if listed := re.fullmatch(r"\s*\[(.*)\]\s*", text, re.S):
        return [name.strip().strip("\"'") for name in listed[1].split(",") if name.strip()]
    return text.strip(", ").split(",")


def names_in(value: Any) -> Iterator[str]:
    """Every name that a value may hold: its texts at any depth, split into names, and its keys that are true."""
    if isinstance(value, Mapping):
        yield from (str(key) for key, inner in value.items() if inner is True)
        value = list(value.values())
    if isinstance(value, list | tuple):
        yield from (name for inner in value for name in names_in(inner))
    elif value is not None and not isinstance(value, bool):
        names = (name.strip() for part in re.split(r"[;|\n]", str(value)) for name in split_names(part))
        yield from filter(None, names)


def entries_of(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every key at any depth, with its value. Front matter writes a meta tag as `{name: ..., content: ...}`."""
    if isinstance(value, Mapping):
        if path and isinstance(value.get("name"), str) and "content" in value:
            yield (*path, value["name"]), value["content"]
        for key, inner in value.items():
            yield (*path, str(key)), inner
            yield from entries_of(inner, (*path, str(key)))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from entries_of(inner, path)
