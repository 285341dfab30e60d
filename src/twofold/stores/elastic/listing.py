"""Reads for indexing, exports and `status`. They fail rather than answer from a part of the shards."""

from collections import defaultdict
from collections.abc import Sequence

from twofold.records import Vector
from twofold.stores.elastic import documents, queries
from twofold.stores.elastic.cluster import BLOCK, MOST_HITS, Search
from twofold.stores.elastic.queries import CHUNKS, PAGES, QUESTIONS, among
from twofold.stores.elastic.snapshots import Snapshot, blocks
from twofold.stores.elastic.transport import Json
from twofold.stores.filters import Scope
from twofold.stores.lineage import PageLineage
from twofold.stores.schema import LINEAGE, UNEMBEDDED, VECTOR
from twofold.stores.values import Counts, NewChunk, PageWrite, StoredPage, Unembedded


def stored_pages(snapshot: Snapshot, *filters: Json) -> list[StoredPage]:
    return [documents.stored_page(hit["_source"]) for hit in snapshot.scan(PAGES, *filters, _source=True)]


def whole_pages(snapshot: Snapshot, limit: int, *filters: Json) -> list[PageWrite]:
    hits = snapshot.hits(PAGES, *filters, size=min(limit, MOST_HITS), sort=["page"], _source=True)
    pages = {hit["_source"]["rev"]: hit["_source"] for hit in hits}
    chunks: defaultdict[int, list[NewChunk]] = defaultdict(list)
    hits = snapshot.scan(queries.any_of([CHUNKS, QUESTIONS]), among("rev", pages), _source=True)
    sources = [hit["_source"] for hit in hits]
    questions_by_chunk: defaultdict[int, list[Json]] = defaultdict(list)
    for source in sources:
        if source["kind"] == "question":
            questions_by_chunk[source["chunk_key"]].append(source)
    for source in sources:
        if source["kind"] == "chunk":
            chunks[source["rev"]].append(documents.new_chunk(source, questions_by_chunk[source["key"]]))
    return [PageWrite(documents.stored_page(page), chunks[rev], documents.lineage(page)) for rev, page in pages.items()]


def lineages(snapshot: Snapshot, ids: Sequence[str], keys: Sequence[int] | None) -> list[PageLineage]:
    tests: list[Json] = [PAGES, {"range": {"family": {"gt": 0}}}]
    if keys is not None:
        tests.append(queries.any_of([among("page", ids), among("path_key", keys), among("title_key", keys)]))
    sources = (hit["_source"] for hit in snapshot.scan(*tests, _source=["page", "digest", *LINEAGE.fields]))
    return [PageLineage(source["page"], source["digest"], documents.lineage(source)) for source in sources]


def versions(snapshot: Snapshot, ids: Sequence[str]) -> dict[str, tuple[int, str]]:
    """The rev and the `version_hash` of each of these pages that the generation has."""
    rows = (
        hit["sort"]
        for some in blocks(ids)
        for hit in snapshot.hits(PAGES, among("page", some), size=len(some), sort=["page", "rev", "seal"])
    )
    return {page: (rev, page_hash) for page, rev, page_hash in rows}


def known_vectors(snapshot: Snapshot, writes: Sequence[PageWrite]) -> documents.KnownVectors:
    """The stored vectors for those of these pages' chunks and questions that come without one."""
    chunks = [new for write in writes for new in write.chunks]
    chunk_digests = {new.to_embed.digest for new in chunks if new.vector is None}
    question_digests = {question.digest for new in chunks for question in new.questions if question.vector is None}
    return documents.KnownVectors(
        _vectors(snapshot, CHUNKS, list(chunk_digests)), _vectors(snapshot, QUESTIONS, list(question_digests))
    )


def _vectors(snapshot: Snapshot, kind: Json, digests: Sequence[str]) -> dict[str, Vector]:
    packed = look_up(snapshot, "embeds", digests, "packed", kind, among("embedding", ["ok"]))
    return {digest: VECTOR.decode(text) for digest, text in packed.items()}


def look_up(snapshot: Snapshot, field: str, values: Sequence[str], part: str, *filters: Json) -> dict[str, str]:
    """For each value of `field`, the source field `part` of one document that has it, in either generation."""
    body = {"sort": [field], "collapse": {"field": field}, "_source": [part]}
    tests = [(snapshot.where(among(field, some), *filters), len(some)) for some in blocks(values)]
    indexes = map(snapshot.catalog.index_of, snapshot.head.generations)
    searches = [Search(index, {"query": test, "size": size, **body}) for index in indexes for test, size in tests]
    answers = snapshot.cluster.searches(searches)
    return {hit["sort"][0]: hit["_source"][part] for answer in answers for hit in answer.hits}


def unembedded(snapshot: Snapshot, after: str, limit: int, *filters: Json) -> list[Unembedded]:
    later, each_once = {"range": {"waits_for": {"gt": after}}}, {"field": "waits_for"}
    waiting = [among("embedding", ["pending", "failed"]), *filters]
    hits = snapshot.hits(
        *waiting, later, size=min(limit, MOST_HITS), sort=["waits_for"], collapse=each_once, _source=["input"]
    )
    return [UNEMBEDDED.from_row([hit["sort"][0], hit["_source"]["input"]]) for hit in hits]


def pages_by_source(snapshot: Snapshot, scope: Scope) -> dict[str, int]:
    found: dict[str, int] = {}
    query = snapshot.where(queries.all_of(PAGES, but=[queries.hidden_by_state(scope)]))
    each: Json = {"size": BLOCK, "sources": [{"source": {"terms": {"field": "origin"}}}]}
    while snapshot.generation:
        body = {"query": query, "size": 0, "aggs": {"each": {"composite": each}}}
        buckets = snapshot.cluster.search(snapshot.index, body).raw["aggregations"]["each"]["buckets"]
        found |= {bucket["key"]["source"]: bucket["doc_count"] for bucket in buckets}
        if len(buckets) < BLOCK:
            break
        each |= {"after": buckets[-1]["key"]}
    return found


def counts(snapshot: Snapshot, scope: Scope | None, with_chunks: bool) -> Counts:
    seen = [queries.page_test(scope)] if scope else []
    active = snapshot.of(snapshot.head.active)
    if not with_chunks:
        return Counts(active.count(PAGES, *seen), 0, 0, 0, "")
    kinds = [CHUNKS, *(queries.all_of(CHUNKS, among("embedding", [state])) for state in ("pending", "failed"))]
    searches = [snapshot.counting(kind, *seen) for kind in kinds]
    searches += [active.counting(PAGES, *seen)] if active.generation else []
    chunks, pending, failed, *pages = (answer.total for answer in snapshot.cluster.searches(searches))
    errors = snapshot.hits(kinds[-1], *seen, size=1, _source=["error"]) if failed else []
    return Counts(sum(pages), chunks, pending, failed, errors[0]["_source"]["error"] if errors else "")
