"""Pages and chunks as documents. Every chunk repeats the fields that decide its page's visibility."""

import base64
import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from twofold.records import Chunk, Page, PageState, Standing, Vector
from twofold.stores import states
from twofold.stores.elastic.head import OFFSET_BITS, short_hash
from twofold.stores.elastic.transport import Json
from twofold.stores.filters import Axis, facets
from twofold.stores.lineage import Lineage, title_hash
from twofold.stores.schema import CHUNK, CHUNK_CONTEXT, LINEAGE, PAGE, SECTIONS, STORED_PAGE, TERMS, UNEMBEDDED, VECTOR
from twofold.stores.values import NewChunk, PageHead, PageWrite, Passage, StoredPage

EVERYONE = "everyone"
HEAD_PARTS = ["key", "page", "shown"]
PASSAGE_PARTS = [*HEAD_PARTS, "position", "passage", "places", "tokens", *TERMS.fields]
# The part of a search's body that asks for each hit's bundle. See `_bundle`.
WITH_BUNDLE = {"docvalue_fields": ["bundle"]}
# The values of the field `hidden`. An unpublished page counts as withheld too, for the reason in `stores/states.py`.
_HIDDEN_TERMS = {
    PageState.LISTED: None,
    PageState.UNLISTED: "junk",
    PageState.UNPUBLISHED: ["withheld", "unpublished"],
    PageState.WITHHELD: "withheld",
}
_ANALYSED = {"type": "text", "analyzer": "whitespace"}


def mappings(vector_field: Json) -> Json:
    """Metadata goes into two fields, whatever its keys, so the mapping never grows."""
    fields = {
        **{name: {"type": "long"} for name in ("key", "batch", "position", "tokens")},
        **{name: {"type": "long", "index": False} for name in ("fingerprint", "documents")},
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
        "vector": vector_field,
        "bundle": {"type": "binary", "doc_values": True},
    }
    # The source keeps the vector as `packed`, which is exact and half the size.
    # An update rebuilds a document from its source, so it must supply these two fields again.
    return {"properties": fields, "_source": {"excludes": ["vector", "bundle"]}}


def documents(write: PageWrite, rev: int, known: Mapping[str, Vector]) -> Iterator[Json]:
    """One version of a page. Its keys count up from `rev`."""
    stored, page = write.stored, write.stored.page
    values = list(facets(page.metadata))
    junk, withheld = states.to_fields(stored.standing)
    shared = {
        "batch": rev >> OFFSET_BITS,
        "rev": rev,
        "page": page.id,
        "hidden": _HIDDEN_TERMS[stored.standing.state],
        "groups": [short_hash(group) for group in page.groups] or [EVERYONE],
        "facets": [short_hash(facet.key, facet.text) for facet in values],
        "axes": [
            on_axis(facet.key, facet.axis, facet.number) for facet in values if facet.axis and facet.number is not None
        ],
        "sortable_versions": [facet.sortable_version for facet in values if facet.sortable_version],
        "family": write.lineage.family,
        "version": write.lineage.version,
        "title_hash": title_hash(page.title),
        # As text, since an engine may reorder keys and round numbers.
        "shown": json.dumps([page.title, page.url, page.metadata]),
    }
    yield shared | {
        "key": rev,
        "kind": "page",
        "documents": 1 + len(write.chunks),
        "seal": version_hash(stored),
        "origin": stored.source,
        "digest": stored.digest,
        "junk": junk,
        "withheld": withheld,
        "group_names": list(page.groups),
        "markdown": page.text,
        **LINEAGE.to_json(write.lineage),
    }
    for position, new in enumerate(write.chunks):
        chunk, digest, text = new.chunk, new.to_embed.digest, new.to_embed.text
        vector = known.get(digest) if new.vector is None else new.vector
        yield {
            **shared,
            **TERMS.to_json(chunk.terms),
            **({"embedding": "pending", "waits_for": digest, "input": text} if vector is None else embedded(vector)),
            **({"basis": new.context.digest, "situation": new.context.text} if new.context else {}),
            "key": rev + 1 + position,
            "kind": "chunk",
            "position": position,
            "fingerprint": new.fingerprint,
            "tokens": chunk.tokens,
            "embeds": digest,
            "passage": chunk.text,
            "places": SECTIONS.encode(chunk.sections),
            "bundle": _bundle(page, chunk),
        }


def _bundle(page: Page, chunk: Chunk) -> str:
    """A copy of all that a passage needs, deflated into one doc value, which is far cheaper to read than the source."""
    row = [page.title, page.url, page.metadata, CHUNK.to_row(chunk)]
    return base64.b64encode(zlib.compress(json.dumps(row).encode())).decode()


def bundle_of(hit: Json) -> str | None:
    """The chunks of formats 1 and 2 have none. The engines return base64 without the padding that they require."""
    if "fields" not in hit:
        return None
    bundle: str = hit["fields"]["bundle"][0]
    return bundle + "=" * (-len(bundle) % 4)


def bundled_passage(hit: Json, page: str, position: int) -> Passage:
    title, url, metadata, chunk = _unbundled(hit)
    return Passage(page, position, title, url, metadata, CHUNK.from_row(chunk))


def bundled_chunk(hit: Json) -> Chunk:
    *_, chunk = _unbundled(hit)
    return CHUNK.from_row(chunk)


def _unbundled(hit: Json) -> list[Any]:
    bundle = bundle_of(hit)
    assert bundle
    return list(json.loads(zlib.decompress(base64.b64decode(bundle))))


def embedded(vector: Vector) -> Json:
    packed = VECTOR.encode(vector)
    return {"embedding": "ok", "vector": listed(vector), "packed": packed, "waits_for": None, "input": None}


def listed(vector: Vector) -> list[float]:
    """Seven decimals halve the JSON, and move no cosine by a millionth."""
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
    return StoredPage(page, source["origin"], source["digest"], standing(source))


def lineage(source: Json) -> Lineage:
    """Of a page's document. Those of formats 1 and 2 have none of its fields."""
    return LINEAGE.from_json({name: source[name] for name in LINEAGE.fields if name in source})


def standing(source: Json) -> Standing:
    return states.from_fields(source["junk"], source["withheld"])


def metadata_of(source: Json) -> Json:
    return dict(json.loads(source["shown"])[2])


def passage(source: Json) -> Passage:
    title, url, metadata = json.loads(source["shown"])
    return Passage(source["page"], source["position"], title, url, metadata, _chunk(source))


def page_head(source: Json) -> PageHead:
    title, url, _ = json.loads(source["shown"])
    return PageHead(source["page"], title, url)


def new_chunk(source: Json) -> NewChunk:
    return NewChunk(
        _chunk(source),
        source["fingerprint"],
        UNEMBEDDED.from_row([source["embeds"], source.get("input") or ""]),
        CHUNK_CONTEXT.from_row([source["basis"], source["situation"]]) if "basis" in source else None,
        VECTOR.decode(source["packed"]) if "packed" in source else None,
    )


def _chunk(source: Json) -> Chunk:
    terms = [source[name] for name in TERMS.fields]
    return CHUNK.from_row([source["passage"], source.get("places", ()), source["tokens"], terms])
