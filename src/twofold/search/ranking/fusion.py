"""Weighted reciprocal rank fusion (RRF) of the two legs."""

from collections.abc import Sequence

from twofold.records import Kind
from twofold.search.inputs import Search
from twofold.search.ranking.candidate import Candidate, Ranking
from twofold.settings import Settings
from twofold.stores.protocol import Found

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
    # Rows that sort as `by_score` would, since a key function costs more than all the rest.
    rows: dict[int, tuple[float, str, int, Found, float | None, float | None]] = {
        one.key: (-bm25_weight / (k + rank), one.page, one.position, one, one.score, None)
        for rank, one in enumerate(bm25, 1)
    }
    for rank, one in enumerate(knn, 1):
        negated, _, _, _, keyword, _ = rows.get(one.key, _UNSEEN)
        rows[one.key] = negated - knn_weight / (k + rank), one.page, one.position, one, keyword, one.score
    return [Candidate(one, -negated, keyword, cosine) for negated, _, _, one, keyword, cosine in sorted(rows.values())]
