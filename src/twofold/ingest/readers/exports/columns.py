"""Recognises which columns or keys of an export hold what."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.text.tables import column_named

# The likeliest name comes first. Case, spaces and punctuation do not count.
_NAMES = {
    "id": "id, article id, page id, doc id, document id, faq id, uuid, key, slug, article number",
    "title": "title, article title, page title, title.rendered, question, subject, headline, heading, name, post title",
    "body": "body, article body, body html, html body, body text, body markdown, body.storage.value, content, "
    "article content, content html, content.rendered, answer, text, markdown, html, solution, resolution, description, "
    "html content, post content",
    "url": "html url, public url, article url, page url, url, link, permalink, _links.webui",
}


class NotPages(InvalidInput):
    """A data file that is plainly no export of pages."""


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a column's name, which are the same for `authorId`, `author_id` and `Author ID`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID|URL)", " ", plain_name(name))
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def plain_name(name: str) -> str:
    """Salesforce writes a custom field as `Name__c`, or as `package__Name__c`."""
    return name.removesuffix("__c").rpartition("__")[2] if name.endswith("__c") else name


def no_body(columns: Columns) -> InvalidInput:
    if columns.body:
        return NotPages(f"it has no column named {columns.body}. Name one that it has as the body column")
    return NotPages("it has no column like body, content, text or answer. If it holds pages, name the body column")


def find(header: Sequence[str], role: str, columns: Columns) -> str:
    """The header's own spelling of the column, or nothing."""
    named = asdict(columns)
    taken = {column_named(header, [name]) for other, name in named.items() if name and other != role}
    free = header if named[role] else [name for index, name in enumerate(header) if index not in taken]
    index = column_named(free, [named[role]] if named[role] else _NAMES[role].split(", "))
    return "" if index is None else free[index]


def recognise(header: Sequence[str], columns: Columns) -> Columns:
    found = {role: find(header, role, columns) for role in _NAMES}
    for role, name in asdict(columns).items():
        if name and not found[role]:
            raise InvalidInput(f"it has no column named {name}. Name one of {', '.join(header)[:200]} as the {role}")
    return Columns(**found)
