"""Keeps a knowledge base's rules in its store.

The record `rules` only names the record that lists them, which never changes. So a search reads a few bytes however
many rules there are, and an open knowledge base parses each list once.
"""

import uuid
from collections.abc import Callable
from typing import cast

from twofold.search.rule_book import NO_BOOK, RuleBook, StoredRule
from twofold.stores.errors import Conflict, retry_after_writes
from twofold.stores.protocol import Metadata, Records, update_record
from twofold.stores.schema import Codec, Field, Schema
from twofold.text.analysis import Analyser
from twofold.text.messages import what_is_asked

RULES = "rules"
_RULE = Schema(
    StoredRule, "id", "query", "action", "page", Field("versions", "versions", Codec(list, tuple)), "follows"
)


def rule_book(store: Metadata, name: str | None, analyser: Analyser) -> RuleBook:
    """`name` is what the record `RULES` holds."""
    if name is None:
        return NO_BOOK
    key = (RULES, analyser)
    cached_name, book = store.cache.get(key, (None, NO_BOOK))
    if cached_name != name:
        name, rules = _read(store)
        # A search is reduced to what it asks, so a rule's query must be too.
        book = RuleBook([rule._replace(query=rule.query and what_is_asked(rule.query)) for rule in rules], analyser)
        store.cache.put(key, (name, book))
    return cast(RuleBook, book)


def stored_rules(store: Records) -> list[StoredRule]:
    return _read(store)[1]


def change_rules(store: Records, change: Callable[[list[StoredRule]], list[StoredRule]]) -> bool:
    """Whether anything changed. `change` runs again if another writer got in between."""

    def attempt() -> bool:
        old_name, old = _read(store)
        if (new := change(old)) == old:
            return False
        name = f"{RULES}:{uuid.uuid4().hex}" if new else None
        if name:
            store.swap_record(name, None, [_RULE.to_json(rule) for rule in new])
        is_current = store.swap_record(RULES, old_name, name)
        if unused := old_name if is_current else name:
            update_record(store, unused, lambda _: None)
        if not is_current:
            raise Conflict
        return True

    return retry_after_writes(attempt)


def _read(store: Records) -> tuple[str | None, list[StoredRule]]:
    def attempt() -> tuple[str | None, list[StoredRule]]:
        name = store.record(RULES)
        listed = store.record(name) if name else []
        if listed is None and store.record(RULES) != name:  # A writer replaced the list between the two reads.
            raise Conflict
        return name, [_RULE.from_json(rule) for rule in listed or ()]

    return retry_after_writes(attempt)
