"""Takes the records that stand within other records out of them, so that each is judged on its own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.exports.columns import find
from twofold.ingest.readers.exports.locales import holds_translations, locale_in
from twofold.ingest.readers.exports.marks import column_key, is_private_name, word_of
from twofold.ingest.readers.exports.records import TOO_DEEP, Record, Values, flat, is_blank
from twofold.ingest.readers.exports.restrictions import maybe_groups
from twofold.ingest.readers.exports.rows import slug
from twofold.ingest.readers.limits import DEEPEST_JSON
from twofold.stores.filters import canonical

_EARLIER = re.compile(r"history|revisions|versions|(?:previous|old)[_ ]?versions?", re.I)


def unpublished_under(key: str) -> str:
    """Why the records under a key such as `drafts` are unpublished, or nothing."""
    return f"it is listed under {key}" if is_private_name(key) or _EARLIER.fullmatch(key) else ""


@lru_cache(maxsize=1024)
def columns_for(keys: tuple[str, ...], named: Columns) -> Columns:
    """Nested records need not have the columns that were named for the file."""
    usable = Columns(**{role: name for role, name in asdict(named).items() if find(keys, role, named)})
    return Columns(**{role: find(keys, role, usable) for role in asdict(named)})


class Nesting:
    """Gathers the nested records of a file, by the keys that lead to them."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self.tables: defaultdict[str, list[Record]] = defaultdict(list)
        # The keys of those that are no pages, such as comments.
        self.unread: set[str] = set()

    def emptied(self, record: Record, path: str = "", depth: int = 0) -> Record:
        """The record, with its values flat and without the records within it."""
        if depth > DEEPEST_JSON:
            raise InvalidInput(TOO_DEEP)
        held: list[tuple[str, dict[str, Any]]] = []
        record = record._replace(values=dict(flat(self._pruned(record.values, "", held, 0))))
        if not held:
            return record
        own = columns_for(tuple(record.values), self._columns)
        name = canonical(record.values.get(own.id) or "") or slug(str(record.values.get(own.title, "")))
        near = maybe_groups(record.values)
        for number, (key, values) in enumerate(held, 1):
            last = key.rpartition(".")[2]
            holder = _without_draft(record.values, values) if holds_translations(key) else record.values
            inner = Record(
                f"{record.place} {key} record {number}",
                near | values,
                (holder, *record.governed_by),
                record.under + "".join(f"{part}/" for part in (name, last) if part),
                record.unpublished or unpublished_under(last),
                locale_in(key),
            )
            inner = self.emptied(inner, f"{path}{key}.", depth + 1)
            found = columns_for(tuple(inner.values), self._columns)
            if not self._has_body(inner.values) or inner.values[found.body] == record.values.get(own.body):
                continue
            if found.title:
                self.tables[path + key].append(inner)
            else:
                self.unread.add(path + key)
        return record

    def _pruned(self, value: Any, key: str, held: list[tuple[str, dict[str, Any]]], depth: int) -> Any:
        if depth > DEEPEST_JSON:
            raise InvalidInput(TOO_DEEP)
        if isinstance(value, list):
            records = [inner for inner in value if self._holds_text(inner)]
            held += [(key, inner) for inner in _objects(records)]
            if not records:
                return value
            return [inner for inner in value if not self._holds_text(inner)] or None
        if not isinstance(value, dict):
            return value
        if key and self._is_titled_text(value) and not self._columns.body.lower().startswith(f"{key.lower()}."):
            held.append((key, value))
            return None
        return {
            name: self._pruned(inner, f"{key}.{name}".lstrip("."), held, depth + 1) for name, inner in value.items()
        }

    def _has_body(self, values: Mapping[str, Any]) -> bool:
        """A name and a description alone are how a tag, a folder or an author describes itself."""
        found = columns_for(tuple(values), self._columns)
        described = found.body.lower() == "description" and found.title.lower() in ("", "name")
        return isinstance(values.get(found.body), str) and not described

    def _is_titled_text(self, value: dict[str, Any]) -> bool:
        """An object with a title and a description may be the row's category, or its SEO settings."""
        found = columns_for(tuple(value), self._columns)
        return bool(found.title) and found.body.lower() != "description" and self._has_body(value)

    def _holds_text(self, value: Any) -> bool:
        if isinstance(value, dict):
            return self._has_body(dict(flat(value))) or any(map(self._holds_text, value.values()))
        return isinstance(value, list) and any(map(self._holds_text, value))


def _without_draft(article: Values, translation: Values) -> Values:
    """Each language is published on its own, so a translation's own state overrides its article's draft state."""

    def is_overridden(name: str) -> bool:
        is_draft_mark = column_key(name) in ("draft", "isdraft") or word_of(article[name]) == "draft"
        return is_draft_mark and not is_blank(translation.get(name))

    return {name: value for name, value in article.items() if not is_overridden(name)}


def _objects(values: list[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, list):
            yield from _objects(value)
        elif isinstance(value, dict):
            yield value
