"""Runs the keyword leg so that a synonym of several words counts only where they stand together."""

from twofold.records import Vector
from twofold.search.query.parse import Query
from twofold.stores.protocol import IndexReader
from twofold.stores.values import KeywordQuery, Leg, PhraseQuery, best_first


def retrieve(
    reader: IndexReader,
    query: Query,
    keyword: KeywordQuery | None,
    vector: Vector | None,
    pool: int,
    seconds: float | None,
) -> tuple[Leg, Leg]:
    """Stores score single terms. So the chunks that hold such a phrase are scored apart, with its terms."""
    phrases = dict.fromkeys(phrase for word in query.words for phrase in word.synonyms if len(phrase) > 1)
    if not keyword or not phrases:
        return reader.retrieve(keyword, vector, pool, seconds)
    words = [{term: word.terms[term] for term in word.terms if term not in word.phrase_terms} for word in query.words]
    bm25, knn = reader.retrieve(keyword._replace(words=words), vector, pool, seconds)
    if bm25.error:
        return bm25, knn
    try:
        holders = reader.matches([PhraseQuery(("text", "title", "section"), phrase) for phrase in phrases], pool)
    except Exception as error:  # Each leg fails alone.
        return Leg(error=error), knn
    if not (keys := {one.key for chunks in holders for one in chunks}):
        return bm25, knn
    whole, _ = reader.retrieve(keyword._replace(always=sorted(keys)), None, 1, seconds)
    found = best_first(
        [*(one for one in whole.found if one.key in keys), *(one for one in bm25.found if one.key not in keys)]
    )
    kept = found[:pool] + [one for one in found[pool:] if one.key in keyword.always]
    return whole if whole.error else bm25._replace(found=kept, ms=bm25.ms + whole.ms), knn
