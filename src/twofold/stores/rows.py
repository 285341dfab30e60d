"""Turns the SQL stores' rows of pages and chunks back into records."""

import json
from typing import Any

from twofold.records import Chunk, Vector
from twofold.stores import states
from twofold.stores.lineage import PageLineage
from twofold.stores.schema import CHUNK, CHUNK_CONTEXT, LINEAGE, PAGE, TERMS, UNEMBEDDED
from twofold.stores.values import NewChunk, Passage, StoredPage

TERM_COLUMNS = ", ".join(TERMS.fields)
LINEAGE_COLUMNS = ", ".join(LINEAGE.fields)
# Of `chunks c` and `chunk_texts x`.
CHUNK_COLUMNS = "x.passage, x.places, c.tokens, " + ", ".join(f"x.{field}" for field in TERMS.fields)
# Twice as quick as `json.loads` on the short texts of which a search reads a hundred. It gives a value and its end.
from_json = json.JSONDecoder().raw_decode


def stored_page(
    page_id: str,
    text: str,
    title: str,
    url: str,
    metadata: str,
    groups: str,
    source: str,
    digest: str,
    junk: str,
    withheld: str,
) -> StoredPage:
    page = PAGE.from_row([page_id, text, title, url, json.loads(metadata), json.loads(groups)])
    return StoredPage(page, source, digest, states.from_fields(junk, withheld))


def page_lineage(page_id: str, digest: str, *lineage: Any) -> PageLineage:
    return PageLineage(page_id, digest, LINEAGE.from_row(lineage))


def is_same_version(one: StoredPage, other: StoredPage) -> bool:
    """A blank digest says nothing about a page's version, so its text and metadata are compared instead."""
    if one.standing != other.standing:
        return False
    if one.digest or other.digest:
        return one.digest == other.digest
    return (one.page.text, one.page.metadata) == (other.page.text, other.page.metadata)


def passage(page: str, position: int, title: str, url: str, metadata: str, *chunk: Any) -> Passage:
    return Passage(page, position, title, url, from_json(metadata)[0], _chunk(*chunk))


def new_chunk(
    vector: Vector | None, fingerprint: int, digest: str, text: str | None, basis: str, context: str, *chunk: Any
) -> NewChunk:
    """`text` is what waits to be embedded, if anything does. `basis` is the context's digest."""
    to_embed, written = UNEMBEDDED.from_row([digest, text or ""]), CHUNK_CONTEXT.from_row([basis, context])
    return NewChunk(_chunk(*chunk), fingerprint, to_embed, written if basis else None, vector)


def _chunk(text: str, sections: str, tokens: int, *terms: str) -> Chunk:
    return CHUNK.from_row([text, from_json(sections)[0], tokens, terms])
