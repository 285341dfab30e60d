"""Weighted reciprocal rank fusion (RRF) of the two legs."""

from collections.abc import Sequence

from twofold.records import Kind
from twofold.search.inputs import Search
from twofold.search.ranking.candidate import NO_FEATURES, Candidate, Ranking, as_candidates
from twofold.settings import Settings
from twofold.stores.values import Found

_UNSEEN = 0.0, "", 0, None, None, None


def fuse(search: Search, ranking: Ranking) -> Ranking:
    with search.trace.stage("fusion") as stage:
        fused = rrf(ranking.bm25_found, ranking.knn_found, ranking.query.kind, search.settings)
        stage.hits = len(fused)
    return ranking._replace(fused=fused, candidates=fused)


def rrf(bm25: Sequence[Found], knn: Sequence[Found], kind: Kind, settings: Settings) -> list[Candidate]:
    if kind == "lexical":
        bm25_weight, knn_weight = settings.lexical_bm25_weight, settings.lexical_knn_weight
    else:
        bm25_weight, knn_weight = settings.descriptive_bm25_weight, settings.descriptive_knn_weight
    k = settings.rrf_k
    # A row is the negated score, the page and the position, by which it sorts, and then the chunk and its two scores.
    # A search has hundreds of rows, and named tuples or a key function would double the time.
    rows: dict[int, tuple[float, str, int, Found, float | None, float | None]] = {
        chunk.key: (-bm25_weight / k_plus_rank, chunk.page, chunk.position, chunk, chunk.score, None)
        for k_plus_rank, chunk in enumerate(bm25, k + 1)
    }
    for k_plus_rank, chunk in enumerate(knn, k + 1):
        negated, _, _, _, bm25_score, _ = rows.get(chunk.key, _UNSEEN)
        rows[chunk.key] = negated - knn_weight / k_plus_rank, chunk.page, chunk.position, chunk, bm25_score, chunk.score
    return as_candidates(
        (chunk, -negated, bm25_score, cosine, None, None, NO_FEATURES)
        for negated, _, _, chunk, bm25_score, cosine in sorted(rows.values())
    )
