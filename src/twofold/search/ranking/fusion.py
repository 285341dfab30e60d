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
    # Plain tuples, and no key function: a search has hundreds of these, and either would double the time.
    rows: dict[int, tuple[float, str, int, Found, float | None, float | None]] = {
        one.key: (-bm25_weight / at, one.page, one.position, one, one.score, None) for at, one in enumerate(bm25, k + 1)
    }
    for at, one in enumerate(knn, k + 1):
        key, page, position, cosine = one.key, one.page, one.position, one.score
        negated, _, _, _, keyword, _ = rows.get(key, _UNSEEN)
        rows[key] = negated - knn_weight / at, page, position, one, keyword, cosine
    return as_candidates(
        (one, -negated, keyword, cosine, None, None, NO_FEATURES)
        for negated, _, _, one, keyword, cosine in sorted(rows.values())
    )
