"""Reads a page that a program gives, so that it is no more public than the same text in a file."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.readers.access import take_groups
from twofold.ingest.readers.fields import key_of
from twofold.ingest.readers.front_matter import NAMES_GROUPS, BrokenFrontMatter, split_front_matter
from twofold.ingest.readers.markdown.page import body_metadata, page_of
from twofold.ingest.readers.markdown.visible import visible_markdown
from twofold.records import Page

_RULE = re.compile(r"\S\n(?:---|\+\+\+)")


class AddedPage(NamedTuple):
    # The page to store.
    page: Page
    # All that the page says of itself in its metadata, front matter and meta tags, as a file's metadata would be.
    fields: dict[str, Any]
    # What the report should say about the page, each a sentence without its full stop.
    warnings: list[str]


def added_page(page: Page) -> AddedPage:
    """Honours the groups in its text and metadata, and drops what a reader does not see. All else stays as given."""
    try:
        # To a program, an empty value is the plain way to say none.
        given = {key: value for key, value in page.metadata.items() if value not in (None, "")}
        places = {"`groups`": tuple(page.groups), "its text": _text_groups(page)}
        if any(key_of(key) == "groups" for key in given) or not any(places.values()):
            places["its metadata"] = take_groups(given)
    except BrokenFrontMatter as error:
        raise InvalidInput(f"The page {page.id} is refused, as {error}.") from None
    named = {place: sorted(groups) for place, groups in places.items() if groups}
    groups = next(iter(named.values()), [])
    if any(other != groups for other in named.values()):
        said = ", but ".join(f"{place} says {', '.join(names)}" for place, names in named.items())
        raise InvalidInput(f"The groups of the page {page.id} are in doubt: {said}. Give them once.")
    shown = replace(page, text=visible_markdown(page.text), groups=groups)
    return AddedPage(shown, {**page.metadata, **_text_fields(page)}, [])


def _text_fields(page: Page) -> dict[str, Any]:
    with suppress(BrokenFrontMatter):
        metadata, text = split_front_matter(re.sub(r"\r\n?", "\n", page.text))
        return dict(page_of(page.id, body_metadata(metadata, text), "").metadata)
    return {}


def _text_groups(page: Page) -> tuple[str, ...]:
    if not re.search("groups", page.text, re.I):
        return ()
    text = re.sub(r"\r\n?", "\n", page.text)
    try:
        metadata, text = split_front_matter(text)
    except BrokenFrontMatter:
        # In an added page, broken front matter is plain text, unless it may hold groups.
        if NAMES_GROUPS.search(_RULE.split(text.lstrip(), maxsplit=1)[0].partition("```")[0]):
            raise
        metadata = {}
    if page.groups and not any(key_of(key) == "groups" for key in metadata):
        return ()
    return take_groups(body_metadata(metadata, text))
