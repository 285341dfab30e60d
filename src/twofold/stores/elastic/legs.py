"""The keyword leg and the vector leg, with the passages and family members that they volunteer."""

import math
from collections.abc import Sequence

import numpy as np

from twofold.errors import StoreError
from twofold.stores.elastic import documents, pages, queries
from twofold.stores.elastic.batch import Batch, Pending
from twofold.stores.elastic.cluster import MOST_HITS, Answer
from twofold.stores.elastic.dialects import cosine_of
from twofold.stores.elastic.hits import BEST_FIRST, chunk_of, chunks_in, key_of, passage_of
from twofold.stores.elastic.transport import Json, Late
from twofold.stores.lazy import LazyMapping
from twofold.stores.questions import Legs, Retrieved
from twofold.stores.values import Leg, Passage

_FEWEST_CANDIDATES, _CANDIDATES_PER_HIT = 500, 8


def retrieve(batch: Batch, question: Legs) -> Pending[Retrieved]:
    """Every hit brings its passage, if any is wanted. Which hits lead is known only after fusion."""
    options: Json = {"sort": BEST_FIRST}
    if question.seconds is not None:
        options["timeout"] = f"{math.ceil(1000 * question.seconds)}ms"
    if question.with_passages or question.with_metadata:
        options |= documents.WITH_BUNDLE
    vector_error = _vector_error(batch, question)
    by_keyword = _keyword_searches(batch, question, options)
    by_vector = [] if vector_error else _vector_searches(batch, question, options)
    members = pages.members_at_hand(batch) if question.with_passages else None

    def unpack(hit: Json) -> Passage:
        passage = passage_of(hit)
        batch.memory.note_words(f"{passage.chunk.terms.text} {passage.chunk.terms.forms}".split())
        return passage

    def answer() -> Retrieved:
        keyword_answers, vector_answers = [pending() for pending in by_keyword], [pending() for pending in by_vector]
        bm25 = _leg(keyword_answers)
        knn = Leg(error=vector_error) if vector_error else _with_cosines(_leg(vector_answers))
        hits = [hit for answer in keyword_answers + vector_answers for hit in answer.hits if "fields" in hit]
        passages = LazyMapping({key_of(hit): hit for hit in hits}, unpack)
        by_page = {chunk_of(hit).page: hit for hit in hits} if question.with_metadata else {}
        metadata = LazyMapping(by_page, lambda hit: passage_of(hit).metadata)
        families = {chunk.family for chunk in bm25.found + knn.found if chunk.family}
        return Retrieved(bm25, knn, passages, metadata, members(families) if members else {})

    return answer


def _keyword_searches(batch: Batch, question: Legs, options: Json) -> list[Pending[Answer]]:
    """One for the pool, and another for the chunks that must be scored even if they rank below it."""
    if question.keyword is None:
        return []
    visible, always = batch.visible(), question.keyword.always
    ranking = queries.bm25(question.keyword, visible)
    bodies = [{"query": queries.scored(ranking, visible), "size": question.pool}]
    if always:
        bodies.append({"query": queries.scored(ranking, visible, queries.among("key", always)), "size": len(always)})
    return [batch.add(body | options, global_idf=True) for body in bodies]


def _vector_searches(batch: Batch, question: Legs, options: Json) -> list[Pending[Answer]]:
    if question.vector is None:
        return []
    candidates = min(max(_FEWEST_CANDIDATES, _CANDIDATES_PER_HIT * question.pool), MOST_HITS)
    query = batch.snapshot.cluster.dialect.knn(documents.listed(question.vector), candidates, batch.visible())
    return [batch.add({"query": query, "size": question.pool} | options)]


def _vector_error(batch: Batch, question: Legs) -> StoreError | None:
    """A vector that the engine cannot parse would fail the whole request, so it is not sent."""
    assert batch.snapshot.generation
    vector, dimension = question.vector, batch.snapshot.generation.dimension
    if vector is None or (vector.shape == (dimension,) and np.isfinite(vector).all()):
        return None
    return StoreError(f"The query's vector is not {dimension} finite numbers.")


def _leg(answers: Sequence[Answer]) -> Leg:
    ms = float(sum(answer.raw.get("took", 0) for answer in answers))
    for answer in answers:
        if answer.error or answer.raw["timed_out"]:
            return Leg(error=answer.error or Late("The cluster did not finish in time."), ms=ms)
    return Leg(chunks_in(*answers), None, ms, max((answer.lacking for answer in answers), default=""))


def _with_cosines(leg: Leg) -> Leg:
    return leg._replace(found=[chunk._replace(score=cosine_of(chunk.score)) for chunk in leg.found])
