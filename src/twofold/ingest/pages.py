"""Checks a page on its way in."""

import hashlib
import json
import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any

from twofold.errors import InvalidInput
from twofold.records import Page
from twofold.stores.filters import group_names
from twofold.text.folding import storable

LARGEST_PAGE = 50_000_000
_LONGEST_ID = 2000
_LONGEST_TITLE = 1000
_DEEPEST_METADATA = 20


def digest_of(*parts: str | bytes) -> str:
    hashed = hashlib.blake2b(digest_size=16)
    for part in parts:
        content = part.encode() if isinstance(part, str) else part
        hashed.update(len(content).to_bytes(8) + content)
    return hashed.hexdigest()


def checked(page: Page) -> Page:
    """The page with plain JSON metadata and a list of groups, or the reason why it cannot be kept."""
    if not isinstance(page, Page):
        raise InvalidInput(f"Expected a twofold.Page, not {type(page).__name__}.")
    is_text = isinstance(page.id, str) and page.id == storable(page.id)
    if not is_text or not page.id.strip() or len(page.id) > _LONGEST_ID:
        raise InvalidInput(f"A page's id must be text of 1 to {_LONGEST_ID:,} characters, not {page.id!r:.80}.")
    title, url, metadata = page.title or "", page.url or "", page.metadata or {}
    if not all(isinstance(part, str) for part in (page.text, title, url)) or not isinstance(metadata, Mapping):
        raise InvalidInput(f"The page {page.id} needs text for its text, title and url, and a mapping for metadata.")
    if len(page.text) > LARGEST_PAGE:
        raise InvalidInput(f"The page {page.id} is over {LARGEST_PAGE:,} characters. Split it.")
    title = storable(" ".join(title.split())[:_LONGEST_TITLE])
    return Page(page.id, storable(page.text), title, storable(url), _json(metadata), list(group_names(page.groups)))


def page_digest(page: Page) -> str:
    return digest_of(page.text, json.dumps([page.title, page.url, page.metadata, page.groups], sort_keys=True))


def _json(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST_METADATA:
        raise InvalidInput(f"Metadata is nested more than {_DEEPEST_METADATA} deep. Flatten it.")
    if isinstance(value, Mapping):
        return {storable(str(key)): _json(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        ordered = value if isinstance(value, list | tuple) else sorted(value, key=str)
        return [_json(inner, depth + 1) for inner in ordered]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, int) else storable(str(value))
