"""Turns the SQL stores' rows of pages and chunks back into records."""

import json

from twofold.records import Chunk, Page, SectionStart, Terms
from twofold.stores.protocol import StoredPage

# Of `chunks c` and `chunk_texts x`.
CHUNK_COLUMNS = "x.passage, x.places, c.tokens, " + ", ".join(f"x.{field}" for field in Terms._fields)


def stored_page(page_id: str, text: str, title: str, url: str, metadata: str, groups: str, *rest: str) -> StoredPage:
    return StoredPage(Page(page_id, text, title, url, json.loads(metadata), json.loads(groups)), *rest)


def chunk(text: str, places: str, tokens: int, *terms: str) -> Chunk:
    return Chunk(text, tuple(SectionStart(*place) for place in json.loads(places)), tokens, Terms(*terms))
