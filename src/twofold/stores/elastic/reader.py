"""The `IndexReader` on a cluster. It answers without a shard that is down, and says so in `Leg.lacking`."""

import json
import math
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from twofold.errors import StoreError
from twofold.records import Generation, Vector
from twofold.stores.elastic import documents, queries
from twofold.stores.elastic.cluster import MOST_HITS, NO_INDEX, Answer, Search
from twofold.stores.elastic.dialects import cosine_of
from twofold.stores.elastic.queries import CHUNKS, among, chunk_test, containing, scored
from twofold.stores.elastic.snapshots import Snapshot, Snapshots, blocks
from twofold.stores.elastic.transport import Json, Late
from twofold.stores.filters import Scope
from twofold.stores.one_by_one import read_one_by_one
from twofold.stores.protocol import Store
from twofold.stores.questions import Question
from twofold.stores.values import (
    Found,
    KeywordQuery,
    Leg,
    Member,
    PageHead,
    Passage,
    PhraseQuery,
    Span,
    best_first,
    in_order,
)
from twofold.text.spelling import commonest_first, completions_in, within_edits

# Page and position break ties. A hit's sort values are all that a `Found` needs, so no document is read.
# The last three fields are not mapped in formats 1 and 2.
_BEST_FIRST = [
    *("_score", "page", "position", "key", "fingerprint"),
    {"family": {"unmapped_type": "long", "missing": 0}},
    {"version": {"unmapped_type": "keyword"}},
    {"title_hash": {"unmapped_type": "long", "missing": 0}},
]
_FEWEST_CANDIDATES, _CANDIDATES_PER_HIT = 500, 8
# The engine stops a late leg by itself. This is how much longer its answer is waited for.
_GRACE_SECONDS = 1.0
_SPELLING_SAMPLE = 200
_COUNTING_SEARCHES = 50
_PATTERNS_PER_SEARCH = 50


class ElasticReader:
    is_remote = True

    def __init__(self, store: Store, snapshots: Snapshots, generation: Generation, scope: Scope) -> None:
        self._store = store
        self.generation, self.scope = generation, scope
        self._read = partial(snapshots.read, generation)

    def read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        return read_one_by_one(self._store, self, questions)

    def retrieve(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        try:
            return self._read(partial(self._legs, keyword, vector, pool, seconds))
        except StoreError as error:
            return Leg(error=None if keyword is None else error), Leg(error=None if vector is None else error)

    def _legs(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None, snapshot: Snapshot
    ) -> tuple[Leg, Leg]:
        visible, started = snapshot.where(chunk_test(self.scope)), time.perf_counter()
        limit = {} if seconds is None else {"timeout": f"{math.ceil(1000 * seconds)}ms"}

        def search(query: Json, size: int, global_idf: bool) -> Search:
            return Search(snapshot.index, {"query": query, "size": size, "sort": _BEST_FIRST, **limit}, global_idf)

        by_keyword, by_vector, bad_vector = [], [], Leg()
        if keyword is not None:
            ranking = queries.bm25(keyword, visible)
            by_keyword.append(search(scored(ranking, visible), pool, True))
            if always := keyword.always:
                by_keyword.append(search(scored(ranking, visible, among("key", always)), len(always), True))
        if vector is not None:
            dimension = self.generation.dimension
            # A vector that the engine cannot parse would cost both legs.
            if vector.shape == (dimension,) and np.isfinite(vector).all():
                candidates = min(max(_FEWEST_CANDIDATES, _CANDIDATES_PER_HIT * pool), MOST_HITS)
                knn_query = snapshot.cluster.dialect.knn(documents.listed(vector), candidates, visible)
                by_vector = [search(knn_query, pool, False)]
            else:
                bad_vector = Leg(error=StoreError(f"The query's vector is not {dimension} finite numbers."))
        waiting = {} if seconds is None else {"seconds": seconds + _GRACE_SECONDS, "may_repeat_if_late": False}
        try:
            answers = snapshot.cluster.try_searches(by_keyword + by_vector, **waiting)
        except Late as late:
            lost = Leg(error=late, ms=1000 * (time.perf_counter() - started))
            if by_keyword and by_vector:  # A round trip waits for its slower leg, and that is seldom BM25.
                return self._legs(keyword, None, pool, seconds, snapshot)[0], lost
            return lost if by_keyword else Leg(), lost if by_vector else bad_vector
        bm25, knn = _leg(answers[: len(by_keyword)]), _leg(answers[len(by_keyword) :])
        cosines = [one._replace(score=cosine_of(one.score)) for one in knn.found]
        return bm25, Leg(cosines, knn.error, knn.ms, knn.lacking) if by_vector else bad_vector

    def passages(self, keys: Sequence[int]) -> dict[int, Passage]:
        return self._passages(among("key", keys)) if keys else {}

    def heads(self, keys: Sequence[int], to_show: bool = False) -> dict[str, PageHead]:
        def read(snapshot: Snapshot) -> list[Json]:
            tests = chunk_test(self.scope), among("key", keys)
            return snapshot.scan(*tests, may_lack=True, _source=documents.HEAD_PARTS)

        heads = (documents.page_head(hit["_source"]) for hit in self._read(read)) if keys else ()
        return {one.page: one for one in heads}

    def neighbours(self, spans: Sequence[Span]) -> list[Passage]:
        near = [
            {"bool": {"filter": [among("page", [page]), {"range": {"position": {"gte": first, "lte": last}}}]}}
            for page, first, last in spans
        ]
        return in_order(self._passages(queries.any_of(near)).values()) if near else []

    def members(self, families: Sequence[int]) -> list[Member]:
        body = {"size": MOST_HITS, "sort": _BEST_FIRST, "collapse": {"field": "page"}, "_source": ["shown"]}
        tests = chunk_test(self.scope), among("family", families)
        hits = self._read(lambda snapshot: snapshot.hits(*tests, may_lack=True, **body)) if families else []
        return [Member(_chunk(hit)._replace(score=0.0), json.loads(hit["_source"]["shown"])[1]) for hit in hits]

    def first_chunks(self, ends: Sequence[tuple[str, str]]) -> list[Found]:
        body = {"size": MOST_HITS, "sort": _BEST_FIRST, "collapse": {"field": "page"}}

        def read(snapshot: Snapshot) -> list[Answer]:
            visible, patterns = chunk_test(self.scope), [queries.starting_and_ending(*pair) for pair in ends]
            tests = (snapshot.where(visible, queries.any_of(some)) for some in blocks(patterns, _PATTERNS_PER_SEARCH))
            searches = [Search(snapshot.index, {"query": test, **body}) for test in tests]
            return snapshot.cluster.searches(searches, may_lack=True)

        return best_first(one._replace(score=0.0) for one in _found(*self._read(read))) if ends else []

    def matches(self, phrases: Sequence[PhraseQuery], pages: int) -> list[list[Found]]:
        wanted = min(4 * pages, MOST_HITS)

        def ask(snapshot: Snapshot, some: Sequence[PhraseQuery], **more: Json) -> dict[PhraseQuery, Answer]:
            visible, body = snapshot.where(chunk_test(self.scope)), {"size": wanted, "sort": _BEST_FIRST, **more}
            searches = [Search(snapshot.index, {"query": scored(containing(one), visible), **body}) for one in some]
            return dict(zip(some, snapshot.cluster.searches(searches, may_lack=True), strict=True))

        def is_crowded(found: list[Found]) -> bool:
            """Whether a few long pages took up the whole limit."""
            return len(found) == wanted and len({one.page for one in found}) < pages

        def read(snapshot: Snapshot) -> list[list[Found]]:
            best = ask(snapshot, phrases)
            per_page = ask(snapshot, [one for one in best if is_crowded(_found(best[one]))], collapse={"field": "page"})
            return [_found(*(answers[one] for answers in (best, per_page) if one in answers)) for one in phrases]

        return self._read(read) if phrases else []

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        """One search for each term, which the engine's request cache can reuse. Very many terms are sent in batches."""
        seen = {"seen": {"filter": chunk_test(self.scope.permitted)}}

        def read(snapshot: Snapshot) -> list[Answer]:
            searches = [snapshot.counting(CHUNKS)]
            for some in blocks(terms, min(len(terms) // _COUNTING_SEARCHES + 1, 200)):
                each = {"filters": {"filters": [{"term": {"text": term}} for term in some]}, "aggs": seen}
                body = {"query": snapshot.where(among("text", some)), "size": 0, "aggs": {"each": each}}
                searches.append(Search(snapshot.index, body))
            return snapshot.cluster.searches(searches, may_lack=True)

        chunks, *answers = self._read(read)
        buckets = (one for answer in answers for one in answer.raw["aggregations"]["each"]["buckets"])
        return chunks.total, [one["doc_count"] if one["seen"]["doc_count"] else 0 for one in buckets]

    def similar_forms(self, word: str, edits: int) -> list[str]:
        counts = Counter(self._sampled_forms(queries.fuzzy(word, edits)).split())
        return commonest_first(within_edits(word, list(counts), edits), counts)

    def completions(self, start: str) -> list[str]:
        return completions_in(self._sampled_forms(queries.longer_than(start)), start)

    def _sampled_forms(self, query: Json) -> str:
        """A query returns chunks, not terms. Sorting by fingerprint draws an unbiased, repeatable sample."""
        sample = {"size": _SPELLING_SAMPLE, "sort": ["fingerprint"], "_source": ["forms"]}
        hits = self._read(lambda snapshot: snapshot.hits(chunk_test(self.scope), query, may_lack=True, **sample))
        return " ".join(hit["_source"]["forms"] for hit in hits)

    def _passages(self, *filters: Json) -> dict[int, Passage]:
        tests = chunk_test(self.scope), *filters
        hits = self._read(lambda snapshot: snapshot.scan(*tests, may_lack=True, _source=documents.PASSAGE_PARTS))
        return {hit["sort"][0]: documents.passage(hit["_source"]) for hit in hits}


def _leg(answers: Sequence[Answer]) -> Leg:
    ms = float(max((answer.raw.get("took", 0) for answer in answers), default=0))
    for answer in answers:
        if answer.error and answer.error.kind == NO_INDEX:
            raise answer.error
        if answer.error or answer.raw["timed_out"]:
            return Leg(error=answer.error or Late("The cluster did not finish in time."), ms=ms)
    return Leg(_found(*answers), None, ms, max((answer.lacking for answer in answers), default=""))


def _found(*answers: Answer) -> list[Found]:
    chunks = (_chunk(hit) for answer in reversed(answers) for hit in answer.hits)
    return best_first({chunk.key: chunk for chunk in chunks}.values())


def _chunk(hit: Json) -> Found:
    score, page, position, key, fingerprint, family, version, title_hash = hit["sort"]
    return Found(key, page, position, fingerprint, family, version or "", title_hash, score)
