"""Pages, their chunks and their questions as documents.

The engines have no cheap join. So every chunk repeats the fields that decide its page's visibility, and every question
repeats those of the chunk that answers it, and that chunk's passage.
"""

import base64
import json
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from twofold.records import Chunk, GivenBy, PageState, Standing, Vector
from twofold.stores import states
from twofold.stores.elastic.head import OFFSET_BITS, short_hash
from twofold.stores.elastic.transport import Json
from twofold.stores.facet_counts import PageGroup
from twofold.stores.filters import SOURCE_KEY, Axis, facets
from twofold.stores.lineage import Lineage, title_hash
from twofold.stores.schema import (
    CHUNK,
    CHUNK_CONTEXT,
    LINEAGE,
    PAGE,
    SECTIONS,
    STORED_PAGE,
    STORED_QUESTIONS,
    TERMS,
    UNEMBEDDED,
    VECTOR,
)
from twofold.stores.values import NewChunk, NewQuestion, PageHead, PageWrite, Passage, StoredPage, StoredQuestion

EVERYONE = "everyone"
HEAD_PARTS = ["key", "page", "shown"]
PASSAGE_PARTS = [*HEAD_PARTS, "origin", "position", "passage", "places", "tokens", *TERMS.fields]
FACET_PARTS = ["shown", "origin"]
# The part of a search's body that asks for each hit's bundle. See `_bundle`.
WITH_BUNDLE = {"docvalue_fields": ["bundle"]}
# The same for a search of questions, whose hits also bring the question's text and who gave it.
WITH_QUESTION = {"docvalue_fields": ["bundle", "question"]}
# Questions have fields of their own for these, so they are in neither the chunks' graph nor BM25's statistics.
CHUNK_VECTOR, QUESTION_VECTOR = "vector", "question_vector"
ANSWER_TERMS = "answer_terms"
# The values of the field `hidden`. An unpublished page counts as withheld too, for the reason in `stores/states.py`.
_HIDDEN_TERMS = {
    PageState.LISTED: None,
    PageState.UNLISTED: "junk",
    PageState.UNPUBLISHED: ["withheld", "unpublished"],
    PageState.WITHHELD: "withheld",
}
_ANALYSED = {"type": "text", "analyzer": "whitespace"}


class KnownVectors(NamedTuple):
    """The vectors that the store already has, by digest."""

    chunks: Mapping[str, Vector]
    questions: Mapping[str, Vector]


def mappings(vector_field: Json) -> Json:
    """Metadata goes into two fields, whatever its keys, so the mapping never grows."""
    fields = {
        **{name: {"type": "long"} for name in ("key", "batch", "position", "tokens")},
        **{name: {"type": "long", "index": False} for name in ("fingerprint", "documents", "chunk_key", "text_rank")},
        **{name: {"type": "keyword"} for name in ("page", "embeds", "waits_for", "basis")},
        **{name: {"type": "keyword", "index": False} for name in ("seal", "origin", "digest")},
        **{
            name: {"type": "keyword", "doc_values": False}
            for name in ("kind", "hidden", "groups", "facets", "axes", "embedding")
        },
        **{name: {"type": "long"} for name in ("family", "path_key", "title_key")},
        "title_hash": {"type": "long", "index": False},
        "version": {"type": "keyword", "index": False},
        "sortable_versions": {"type": "keyword", "doc_values": False},
        **dict.fromkeys(TERMS.fields, _ANALYSED),
        "rev": {"type": "long"},
        "forms": _ANALYSED | {"norms": False},
        ANSWER_TERMS: _ANALYSED | {"norms": False},
        "has_questions": {"type": "boolean", "doc_values": False},
        **dict.fromkeys((CHUNK_VECTOR, QUESTION_VECTOR), vector_field),
        **{name: {"type": "binary", "doc_values": True} for name in ("bundle", "question")},
    }
    # The source keeps the vector as `packed`, which is exact and half the size.
    # An update rebuilds a document from its source, so it must supply the vector and the bundle again.
    return {"properties": fields, "_source": {"excludes": [CHUNK_VECTOR, QUESTION_VECTOR, "bundle"]}}


def url_term(url: str) -> str:
    """The term in `facets` that finds a page by its URL. No filter can name its key."""
    return short_hash("$url", url)


def document_count(write: PageWrite) -> int:
    return 1 + len(write.chunks) + sum(len(new.questions) for new in write.chunks)


def documents(write: PageWrite, rev: int, known: KnownVectors) -> Iterator[Json]:
    """One version of a page. Its keys count up from `rev`: the page's, then its chunks', and then their questions'."""
    stored, page = write.stored, write.stored.page
    values = list(facets(page.metadata))
    junk, withheld = states.to_fields(stored.standing)
    facet_terms = [short_hash(SOURCE_KEY, stored.source), *(short_hash(facet.key, facet.text) for facet in values)]
    shared = {
        "batch": rev >> OFFSET_BITS,
        "rev": rev,
        "page": page.id,
        "hidden": _HIDDEN_TERMS[stored.standing.state],
        "groups": [short_hash(group) for group in page.groups] or [EVERYONE],
        "facets": facet_terms,
        "axes": [
            on_axis(facet.key, facet.axis, facet.number) for facet in values if facet.axis and facet.number is not None
        ],
        "sortable_versions": [facet.sortable_version for facet in values if facet.sortable_version],
        "family": write.lineage.family,
        "version": write.lineage.version,
        "title_hash": title_hash(page.title),
    }
    # These and the page's questions are kept as text, since an engine may reorder keys and round numbers.
    shown = json.dumps([page.title, page.url, page.metadata])
    questions = {"has_questions": True, "questions": json.dumps(STORED_QUESTIONS.encode(stored.questions))}
    yield shared | {
        "key": rev,
        "kind": "page",
        "facets": [*facet_terms, url_term(page.url.partition("#")[0])],
        "documents": document_count(write),
        "shown": shown,
        "seal": version_hash(stored),
        "origin": stored.source,
        "digest": stored.digest,
        "junk": junk,
        "withheld": withheld,
        "group_names": list(page.groups),
        "markdown": page.text,
        **LINEAGE.to_json(write.lineage),
        **(questions if stored.questions else {}),
    }
    question_keys = count(rev + 1 + len(write.chunks))
    for position, new in enumerate(write.chunks):
        chunk, digest, text = new.chunk, new.to_embed.digest, new.to_embed.text
        vector = known.chunks.get(digest) if new.vector is None else new.vector
        key = rev + 1 + position
        shared_with_questions = shared | {
            "position": position,
            "fingerprint": new.fingerprint,
            "tokens": chunk.tokens,
            "bundle": _bundle(stored, chunk),
        }
        yield {
            **shared_with_questions,
            **TERMS.to_json(chunk.terms),
            **(_pending(digest, text) if vector is None else embedded(CHUNK_VECTOR, vector)),
            **({"basis": new.context.digest, "situation": new.context.text} if new.context else {}),
            "key": key,
            "kind": "chunk",
            "shown": shown,
            "origin": stored.source,
            "embeds": digest,
            "passage": chunk.text,
            "places": SECTIONS.encode(chunk.sections),
        }
        for fields in _question_fields(new, known.questions):
            yield shared_with_questions | fields | {"key": next(question_keys), "chunk_key": key}


def _question_fields(new: NewChunk, known: Mapping[str, Vector]) -> Iterator[Json]:
    # A text may be too long for a sortable field, so ties are broken by its rank among the chunk's questions.
    ranks = {text: rank for rank, text in enumerate(sorted(question.text for question in new.questions))}
    for text, by, digest, given_vector in new.questions:
        vector = known.get(digest) if given_vector is None else given_vector
        yield {
            **(_pending(digest, text) if vector is None else embedded(QUESTION_VECTOR, vector)),
            "kind": "question",
            "question": base64.b64encode(json.dumps([text, by]).encode()).decode(),
            "text_rank": ranks[text],
            "embeds": digest,
            ANSWER_TERMS: new.chunk.terms.text,  # Only for a scope's excluded phrases.
        }


def question_of(hit: Json) -> tuple[str, GivenBy]:
    """The text of a question, and who gave it, for a hit of a search that asks `WITH_QUESTION`."""
    return _decoded_question(_binary_value(hit, "question"))


def _decoded_question(encoded: str) -> tuple[str, GivenBy]:
    text, by = json.loads(base64.b64decode(encoded))
    return text, by


def _bundle(stored: StoredPage, chunk: Chunk) -> str:
    """A copy of all that a passage needs, deflated into one doc value, which is far cheaper to read than the source."""
    row = [stored.page.title, stored.page.url, stored.page.metadata, stored.source, CHUNK.to_row(chunk)]
    return base64.b64encode(zlib.compress(json.dumps(row).encode())).decode()


def bundle_of(hit: Json) -> str | None:
    """The chunks of formats 1 and 2 have none."""
    return _binary_value(hit, "bundle") if "fields" in hit else None


def _binary_value(hit: Json, field: str) -> str:
    """The engines return base64 without the padding that they require."""
    encoded: str = hit["fields"][field][0]
    return encoded + "=" * (-len(encoded) % 4)


def bundled_passage(hit: Json, page: str, position: int) -> Passage:
    title, url, metadata, source, chunk = _unbundled(hit)
    return Passage(page, position, title, url, metadata, CHUNK.from_row(chunk), source)


def bundled_chunk(hit: Json) -> Chunk:
    *_, chunk = _unbundled(hit)
    return CHUNK.from_row(chunk)


def _unbundled(hit: Json) -> list[Any]:
    bundle = bundle_of(hit)
    assert bundle
    return list(json.loads(zlib.decompress(base64.b64decode(bundle))))


def _pending(digest: str, text: str) -> Json:
    return {"embedding": "pending", "waits_for": digest, "input": text}


def embedded(vector_field: str, vector: Vector) -> Json:
    packed = VECTOR.encode(vector)
    return {"embedding": "ok", vector_field: listed(vector), "packed": packed, "waits_for": None, "input": None}


def listed(vector: Vector) -> list[float]:
    """The vector as a list. Rounding to seven decimals halves the JSON, and changes a cosine by under a millionth."""
    return vector.astype(np.float64).round(7).tolist()  # type: ignore[no-any-return]


def on_axis(key: str, axis: Axis, number: float) -> str:
    """A term that sorts among those of its key and axis as its number does."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", number + 0.0))  # The sum makes -0.0 into 0.0.
    # A float's bits sort as it does once the sign bit is flipped, and all the others too if it is negative.
    is_negative = bits >> 63
    sortable = bits ^ (2**64 - 1 if is_negative else 2**63)
    return f"{short_hash(key, axis)}{sortable:016x}"


def version_hash(stored: StoredPage) -> str:
    """A hash of all that is stored of a page. It distinguishes versions even where their digests are blank."""
    return short_hash(STORED_PAGE.to_json(stored))


def stored_page(source: Json) -> StoredPage:
    title, url, metadata = json.loads(source["shown"])
    page = PAGE.from_row([source["page"], source["markdown"], title, url, metadata, source.get("group_names", [])])
    return StoredPage(page, source["origin"], source["digest"], standing(source), stored_questions(source))


def stored_questions(source: Json) -> tuple[StoredQuestion, ...]:
    return tuple(STORED_QUESTIONS.decode(json.loads(source.get("questions", "[]"))))


def lineage(source: Json) -> Lineage:
    """The lineage in a page's document. Documents of formats 1 and 2 have none of its fields."""
    return LINEAGE.from_json({name: source[name] for name in LINEAGE.fields if name in source})


def standing(source: Json) -> Standing:
    return states.from_fields(source["junk"], source["withheld"])


def page_group(source: Json) -> PageGroup:
    """From the `FACET_PARTS` of one page."""
    return json.loads(source["shown"])[2], source["origin"], 1


def passage(source: Json) -> Passage:
    title, url, metadata = json.loads(source["shown"])
    return Passage(source["page"], source["position"], title, url, metadata, _chunk(source), source["origin"])


def page_head(source: Json) -> PageHead:
    title, url, _ = json.loads(source["shown"])
    return PageHead(source["page"], title, url)


def new_chunk(source: Json, question_sources: Iterable[Json]) -> NewChunk:
    return NewChunk(
        _chunk(source),
        source["fingerprint"],
        UNEMBEDDED.from_row([source["embeds"], source.get("input") or ""]),
        CHUNK_CONTEXT.from_row([source["basis"], source["situation"]]) if "basis" in source else None,
        _vector(source),
        tuple(map(_new_question, question_sources)),
    )


def _new_question(source: Json) -> NewQuestion:
    text, by = _decoded_question(source["question"])
    return NewQuestion(text, by, source["embeds"], _vector(source))


def _vector(source: Json) -> Vector | None:
    return VECTOR.decode(source["packed"]) if "packed" in source else None


def _chunk(source: Json) -> Chunk:
    terms = [source[name] for name in TERMS.fields]
    return CHUNK.from_row([source["passage"], source.get("places", ()), source["tokens"], terms])
