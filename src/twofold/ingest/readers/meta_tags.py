"""Reads the meta tags that say who may see a page. HTML, markdown and reStructuredText can all hold them."""

from collections.abc import Iterable, Mapping
from typing import Any

from twofold.ingest.readers.access import bears_on_access, key_of, says_noindex, take_groups
from twofold.ingest.readers.front_matter import BrokenFrontMatter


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
