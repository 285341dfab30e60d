"""Turns the rows of an export into pages."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from functools import lru_cache
from typing import Any, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.columns import NotPages, recognise
from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.ranges import ready_for_ranges
from twofold.records import Page
from twofold.stores.scope import canonical, group_names
from twofold.text.tables import column_named

_OPENS_WITH_TAG = re.compile(r"\s*<(?:!doctype|html|body|p|div|h[1-6]|ul|ol|table|section|article|pre|span)\b", re.I)
_TAG = re.compile(r"</(?:p|div|h[1-6]|li|td|a|b|i|em|strong|span|code)>|<br ?/?>", re.I)
_MARKDOWN = re.compile(r"^(?:#{1,6} |```|[-*] )|`<|\]\(", re.M)


class Record(NamedTuple):
    """`place` is how a message names it, like "line 7"."""

    place: str
    values: dict[str, Any]


def groups_in_doubt(cause: str) -> BrokenFrontMatter:
    return BrokenFrontMatter(cause, "its groups are in doubt")


@lru_cache(maxsize=1024)
def is_groups(name: str) -> bool:
    return column_named([name], ["groups"]) is not None


@contextmanager
def failing_closed(has_groups: bool) -> Iterator[None]:
    """When a file with groups cannot be read, the part that broke may have changed them."""
    try:
        yield
    except (BrokenFrontMatter, NotPages):
        raise
    except InvalidInput as error:
        raise (groups_in_doubt(str(error)) if has_groups else error) from None


def pages_of(page_id: str, records: Sequence[Record], columns: Columns) -> list[Page]:
    columns = recognise(list(dict.fromkeys(name for record in records for name in record.values)), columns)
    pages = [(record.place, _page(record, columns)) for record in records]
    pages = [(place, page) for place, page in pages if page.text or page.title]
    if pages and not any(character.isalpha() for _, page in pages for character in page.text):
        raise NotPages(f"its {columns.body} column holds no text. If it holds pages, name the body column")
    metadata = ready_for_ranges(page_id, [page.metadata for _, page in pages])
    pages = [(place, replace(page, metadata=ready)) for (place, page), ready in zip(pages, metadata, strict=True)]
    names = Counter(page.id or _name(page) for _, page in pages)
    places: dict[str, str] = {}
    by_id: dict[str, Page] = {}
    for place, page in pages:
        if page.id in places:
            raise InvalidInput(f"{places[page.id]} and {place} have the same id, {page.id}. Give each row its own")
        if page.id:
            places[page.id] = place
        # Rows that share a name are told apart by what they hold, never by their order.
        name = _name(page)
        row_id = page.id or (name if name and names[name] == 1 else f"{name}-{_digest(page)}".lstrip("-"))
        by_id[row_id] = replace(page, id=f"{page_id}/{row_id}")
    return list(by_id.values())


def _page(record: Record, columns: Columns) -> Page:
    row_id, title, body, url = (_text(record, name) for name in astuple(columns))
    used = set(astuple(columns))
    metadata = {
        "draft" if name.lower() == "draft" else name: _value(value)
        for name, value in record.values.items()
        if name not in used and not is_groups(name) and value not in ("", None)
    }
    return Page(canonical(row_id), _markdown(body), " ".join(title.split()), url, metadata, _groups(record))


def _text(record: Record, name: str) -> str:
    value = record.values.get(name)
    parts = value if isinstance(value, list) else [] if value is None else [value]
    if any(isinstance(part, dict | list) for part in parts):
        raise InvalidInput(f"the {name} of {record.place} is not text. Name another column")
    return "\n\n".join(part if isinstance(part, str) else canonical(part) for part in parts).strip()


def _value(value: Any) -> Any:
    return {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value


def _markdown(body: str) -> str:
    body = body.replace("\r\n", "\n")
    if _OPENS_WITH_TAG.match(body) or (_TAG.search(body) and not _MARKDOWN.search(body)):
        from twofold.ingest.readers.html import fragment_markdown

        return fragment_markdown(body)
    return body


def _groups(record: Record) -> tuple[str, ...]:
    """An empty cell restricts nothing. Anything else must plainly be names."""
    if nested := [name for name in record.values if _nests_groups(name)]:
        raise groups_in_doubt(f"{record.place} has {nested[0]}. Make groups a list of names at the top of the record")
    values = [value for name, value in record.values.items() if is_groups(name) and value not in ("", None)]
    try:
        return group_names([_split(value) if isinstance(value, str) else value for value in values])
    except ValueError:
        raise groups_in_doubt(f"the groups of {record.place} are not names. Separate names with commas") from None


@lru_cache(maxsize=1024)
def _nests_groups(name: str) -> bool:
    """Exporters flatten keys and lists into names like `meta.groups`, `groups/0` and `groups[0]`."""
    return not is_groups(name) and any(map(is_groups, re.split(r"[./\[]", name)))


def _split(cell: str) -> Any:
    return json.loads(cell) if cell.startswith("[") else re.split(r"[,;|\n]", cell.strip(",;| "))


def _name(page: Page) -> str:
    """What stands in for a missing id."""
    return "-".join(re.findall(r"\w+", (page.title or page.url.partition("://")[2]).casefold()))[:100]


def _digest(page: Page) -> str:
    held = json.dumps([page.text, page.title, page.url, page.metadata, page.groups], sort_keys=True)
    return hashlib.blake2b(held.encode(), digest_size=6).hexdigest()
