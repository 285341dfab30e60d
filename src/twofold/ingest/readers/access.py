"""What a page's own metadata and meta tags say about who may see it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.readers.fields import entries_of, is_for_navigation, is_near_groups, key_of, names_in, split_names
from twofold.ingest.readers.front_matter import BrokenFrontMatter, split_front_matter
from twofold.ingest.readers.publication import is_publication_key, says_noindex
from twofold.records import Page
from twofold.stores.filters import group_names


def take_groups(metadata: dict[str, Any]) -> tuple[str, ...]:
    """Takes `groups` out of the metadata. A blank value is refused, as YAML also reads `groups: #hr` as one."""
    values = [metadata.pop(key) for key in list(metadata) if key_of(key) == "groups"]
    try:
        groups = group_names([split_names(value) if isinstance(value, str) else value for value in values])
    except InvalidInput:
        raise BrokenFrontMatter("groups must be a name or a list of names, or [] for none") from None
    # An indented line of YAML, or a line below a TOML table, is nested whether or not that was meant.
    # The groups of a Hugo section's `cascade` are applied by the folder source.
    if not groups:
        for path, _ in entries_of(metadata):
            if key_of(path[-1]) == "groups" and not is_for_navigation(path) and key_of(path[0]) != "cascade":
                raise BrokenFrontMatter.in_doubt(f"groups stands under {path[0]}. Move it to the top level")
    return groups


def near_groups(page: Page) -> dict[str, tuple[str, ...]]:
    """The metadata keys that may have been meant as `groups`, each with the names in its value."""
    entries = list(entries_of(page.metadata))
    with suppress(BrokenFrontMatter):  # A page given to `add` keeps its front matter in its text.
        entries += entries_of(split_front_matter(page.text)[0])
    near: dict[str, tuple[str, ...]] = {}
    for path, value in entries:
        key = ".".join(path)
        if is_near_groups(path) and key_of(key) != "groups" and (names := tuple(names_in(value))):
            near[key] = tuple(dict.fromkeys((*near.get(key, ()), *names)))
    return near


def bears_on_access(name: str) -> bool:
    """Whether a meta tag of this name is worth keeping."""
    return is_near_groups((name,)) or is_publication_key(name)


def with_meta_tags(metadata: Mapping[str, Any], tags: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Adds the meta tags that bear on access, each given as its attributes. A tag may be repeated."""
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
