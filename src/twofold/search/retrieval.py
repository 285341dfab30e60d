"""The stages that find candidates: the keyword leg (BM25) and the vector leg (kNN). Either may fail alone."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from twofold.errors import SearchFailed
from twofold.records import Vector
from twofold.search import calibration, names
from twofold.search.inputs import Search
from twofold.search.query import literals, synonyms
from twofold.search.query.embedding import QueryEmbedding
from twofold.search.query.parse import Query, kind_of, prune, query_text, read_query, scaled_idf
from twofold.search.query.spelling import correct
from twofold.search.query.widening import widen
from twofold.search.ranking import pins
from twofold.search.ranking.candidate import Ranking
from twofold.search.trace import describe
from twofold.settings import Settings
from twofold.stores.errors import StaleGeneration
from twofold.stores.protocol import IndexReader
from twofold.stores.values import KeywordQuery, Leg

log = logging.getLogger(__name__)
_POOL_PER_HIT = 5


def calibrated(search: Search, record: object) -> Ranking:
    """The first ranking: the kb's baseline, and the query without the site's own names."""
    text, settings = query_text(search.request.query), search.settings
    known, asked = calibration.Calibration(), text
    with suppress(Exception):  # If the store fails, the legs report that.
        known = calibration.stored(search.store, search.reader.generation, record)
        asked = names.without(search, text, known.names)
    query = read_query(asked, search.analyser, settings)
    if asked != text:
        query = query._replace(kind=kind_of(text, settings))
    return Ranking(query, baseline=known.baseline, chunks=known.chunks)


def start_embedding(search: Search, ranking: Ranking) -> Ranking:
    if search.request.mode == "keyword":
        return ranking
    generation = search.reader.generation
    load = partial(search.models.embedder_of, generation)
    return ranking._replace(embedding=QueryEmbedding(load, ranking.query.text, generation.dimension))


def prepare_keywords(search: Search, ranking: Ranking) -> Ranking:
    """Correct the query's spelling, weigh its terms and look up its literals. If this fails, so has the keyword leg."""
    if search.request.mode == "vector":
        return ranking
    query, frequencies = ranking.query, search.reader.frequencies
    with search.trace.stage("query", may_fail=True) as stage:
        query = correct(search, prune(query, lambda terms: frequencies(terms)[1]))
        if query.text != ranking.query.text:  # The model makes little of a mistyped or half-typed word.
            ranking = start_embedding(search, ranking._replace(query=query))
        query = widen(search, query)
        chunks, counts = frequencies(query.terms)
        query, ranking = query._replace(idf=_idf(query.terms, chunks, counts)), ranking._replace(chunks=chunks)
        matches = literals.look_up(search, query)
        ranking = ranking._replace(literals=matches, pin_tiers=pins.choose_tiers(query, matches, search.settings))
    return ranking._replace(query=query, bm25=Leg(error=stage.error) if stage.error else None)


def run_keyword_leg_early(search: Search, ranking: Ranking) -> Ranking:
    """A local store need not wait for the embedding. A remote one does, to run both legs in one round trip."""
    if not ranking.is_embedding or search.reader.is_remote or not _is_keyword_leg_due(search, ranking):
        return ranking
    return ranking._replace(bm25=_retrieve(search, ranking, None)[0])


def run_legs(search: Search, ranking: Ranking) -> Ranking:
    """Wait for the embedding, and run the legs that have not run yet."""
    trace, embedding = search.trace, ranking.embedding
    prepared_ms = trace.last_stage_end_ms
    vector, embedded = embedding.wait(search.settings.leg_timeout_ms / 1000 or None) if embedding else (None, None)
    asked_ms = trace.elapsed_ms
    bm25, knn = _retrieve(search, ranking, vector)
    trace.add_leg("embed", embedded, trace.ms_at(embedding.started) if embedding else 0.0)
    trace.add_leg("bm25", ranking.bm25 or bm25, prepared_ms if ranking.bm25 else asked_ms)
    if embedded and embedded.error:
        knn = Leg(error=embedded.error)
    trace.add_leg("knn", knn, asked_ms)
    ranking = ranking._replace(vector=vector, bm25=ranking.bm25 or bm25, knn=knn)
    _require_a_leg(ranking)
    # The keyword leg scores every chunk of the pin tiers, so a missing one may have been replaced since its look-up.
    unscored = ranking.pin_tiers and set(ranking.pin_keys) - {found.key for found in ranking.bm25_found}
    if unscored and len(search.reader.passages(list(unscored))) < len(unscored):
        trace.lost.add("hit")
    return ranking


def read_baseline(search: Search, ranking: Ranking) -> Ranking:
    if ranking.knn_found:
        generation = search.reader.generation
        with search.trace.stage("calibration", may_fail=True):
            if ranking.baseline is None:
                embedder = search.models.embedder_of(generation)
                return ranking._replace(baseline=calibration.baseline(search.store, generation, embedder))
    return ranking


def pool_size(search: Search) -> int:
    return min(search.settings.max_pool, max(search.settings.min_pool, _POOL_PER_HIT * search.request.size))


def again(
    search: Search, ranking: Ranking, reader: IndexReader, pool: int, by_keyword: bool = True, by_vector: bool = True
) -> Ranking:
    """Run the legs that found something once more, with another reader or pool. Raises if one fails."""
    is_due = by_keyword and ranking.bm25_found
    keyword = keyword_query(ranking.query, search.settings, ranking.pin_keys) if is_due else None
    vector = ranking.vector if by_vector and ranking.knn_found else None
    bm25, knn = synonyms.retrieve(
        reader, ranking.query, keyword, vector, pool, search.settings.leg_timeout_ms / 1000 or None
    )
    if error := bm25.error or knn.error:
        raise error
    return ranking._replace(bm25=bm25 if keyword else ranking.bm25, knn=ranking.knn if vector is None else knn)


def keyword_query(query: Query, settings: Settings, always: Sequence[int]) -> KeywordQuery:
    count = len(query.words)
    min_words = count if settings.min_match and count <= 2 else math.floor(settings.min_match * count)
    words = [word.terms for word in query.words]
    return KeywordQuery(words, settings.boosts, settings.field_scoring == "best", min_words, always)


def _idf(terms: Sequence[str], chunks: int, counts: Sequence[int]) -> dict[str, float]:
    return {term: scaled_idf(count, chunks) for term, count in zip(terms, counts, strict=True)}


def _is_keyword_leg_due(search: Search, ranking: Ranking) -> bool:
    return search.request.mode != "vector" and ranking.bm25 is None


def _retrieve(search: Search, ranking: Ranking, vector: Vector | None) -> tuple[Leg | None, Leg | None]:
    """The keyword leg if it is still due, and the vector leg if there is a vector."""
    settings = search.settings
    keyword = keyword_query(ranking.query, settings, ranking.pin_keys) if _is_keyword_leg_due(search, ranking) else None
    bm25, knn = synonyms.retrieve(
        search.reader, ranking.query, keyword, vector, pool_size(search), settings.leg_timeout_ms / 1000 or None
    )
    return bm25 if keyword else None, None if vector is None else knn


def _require_a_leg(ranking: Ranking) -> None:
    """One leg may fail. All of them failing is an error, never an empty success."""
    ran = {name: leg for name, leg in (("bm25", ranking.bm25), ("knn", ranking.knn)) if leg}
    errors = {name: leg.error for name, leg in ran.items() if leg.error}
    for name, error in errors.items():
        if isinstance(error, StaleGeneration):
            raise error
        log.warning("The %s leg failed: %s", name, describe(error))
    if len(errors) == len(ran):
        causes = "; ".join(f"{name}: {describe(error)}" for name, error in errors.items())
        raise SearchFailed(f"No leg could answer. {causes}") from next(iter(errors.values()))
