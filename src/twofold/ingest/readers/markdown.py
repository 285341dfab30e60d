"""Reads a markdown or text file into a page."""

from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.readers.front_matter import BrokenFrontMatter, split_front_matter
from twofold.records import Page
from twofold.stores.scope import group_names
from twofold.text.decoding import decode


def read_markdown(page_id: str, content: bytes) -> Page:
    return page_of(page_id, *split_front_matter(decode(content)))


def page_of(page_id: str, metadata: dict[str, Any], text: str) -> Page:
    """Takes the title, URL and groups out of the front matter."""
    groups = _groups(_take(metadata, "groups"))
    if not groups and (holder := next((key for key, value in metadata.items() if _holds_groups(value)), None)):
        raise BrokenFrontMatter(f"groups stands under {holder}. Move it to the top level", "its groups are in doubt")
    title, url = (_text(_take(metadata, name)) for name in ("title", "url"))
    return Page(page_id, text, title, url, metadata, groups)


def _holds_groups(value: Any) -> bool:
    """An indented line of YAML, or a line below a TOML table, is nested whether or not that was meant."""
    return isinstance(value, dict) and any(
        key.strip().lower() == "groups" or _holds_groups(inner) for key, inner in value.items()
    )


def _take(metadata: dict[str, Any], name: str) -> list[Any]:
    return [metadata.pop(key) for key in list(metadata) if key.strip().lower() == name]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(filter(None, map(_text, value)))
    return "" if value is None else str(value)


def _groups(values: list[Any]) -> tuple[str, ...]:
    """A blank value is refused, as YAML also reads `groups: #hr` as one."""
    try:
        return group_names([value.strip(", ").split(",") if isinstance(value, str) else value for value in values])
    except InvalidInput:
        raise BrokenFrontMatter("groups must be a name or a list of names, or [] for none") from None
