"""Turns the stores' rows of pages and chunks back into records."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from twofold.records import Chunk, GivenBy, Vector
from twofold.stores import states
from twofold.stores.lineage import PageLineage
from twofold.stores.schema import CHUNK, CHUNK_CONTEXT, LINEAGE, PAGE, STORED_QUESTIONS, TERMS, UNEMBEDDED
from twofold.stores.values import NewChunk, NewQuestion, Passage, StoredPage, StoredQuestion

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
    questions: str | None = None,
) -> StoredPage:
    page = PAGE.from_row([page_id, text, title, url, json.loads(metadata), json.loads(groups)])
    return StoredPage(page, source, digest, states.from_fields(junk, withheld), questions_from_json(questions))


def questions_to_json(questions: Sequence[StoredQuestion]) -> str | None:
    """A page's questions as the value of one column, which is NULL if it has none."""
    return json.dumps(STORED_QUESTIONS.encode(questions)) if questions else None


def questions_from_json(stored: str | None) -> tuple[StoredQuestion, ...]:
    return tuple(STORED_QUESTIONS.decode(json.loads(stored))) if stored else ()


def questions_by_page(rows: Iterable[Sequence[str]], by: GivenBy | None) -> dict[str, tuple[StoredQuestion, ...]]:
    """From rows of a page's id and its questions' JSON. With `by`, only the pages that have a question from it."""
    # Decoding is most of the time, and a model's questions far outnumber a person's. In a text, quotes are escaped.
    mark = json.dumps({"by": by})[1:-1] if by else ""
    return {page: questions_from_json(questions) for page, questions in rows if mark in questions}


def page_lineage(page_id: str, digest: str, *lineage: Any) -> PageLineage:
    return PageLineage(page_id, digest, LINEAGE.from_row(lineage))


def is_same_version(one: StoredPage, other: StoredPage) -> bool:
    """Whether chunks that were made from one of the two are right for the other.

    The digest covers neither the standing nor the questions. A blank digest says nothing about a page's version, so its
    text and metadata are compared instead.
    """
    if one.standing != other.standing or one.questions != other.questions:
        return False
    if one.digest or other.digest:
        return one.digest == other.digest
    return (one.page.text, one.page.metadata) == (other.page.text, other.page.metadata)


def passage(page: str, position: int, title: str, url: str, metadata: str, source: str, *chunk: Any) -> Passage:
    return Passage(page, position, title, url, from_json(metadata)[0], _chunk(*chunk), source)


def new_chunk(
    vector: Vector | None,
    fingerprint: int,
    digest: str,
    text: str | None,
    basis: str,
    context: str,
    *chunk: Any,
    questions: Sequence[NewQuestion] = (),
) -> NewChunk:
    """`text` is what waits to be embedded, if anything does. `basis` is the context's digest."""
    to_embed, written = UNEMBEDDED.from_row([digest, text or ""]), CHUNK_CONTEXT.from_row([basis, context])
    return NewChunk(_chunk(*chunk), fingerprint, to_embed, written if basis else None, vector, tuple(questions))


def _chunk(text: str, sections: str, tokens: int, *terms: str) -> Chunk:
    return CHUNK.from_row([text, from_json(sections)[0], tokens, terms])
