"""Weighted reciprocal rank fusion (RRF) of the two legs."""

from collections.abc import Sequence
from dataclasses import replace

from twofold.records import Kind
from twofold.search.inputs import Search
from twofold.search.ranking.candidate import Candidate, Ranking, by_score
from twofold.settings import Settings
from twofold.stores.protocol import Found


def fuse(search: Search, ranking: Ranking) -> Ranking:
    with search.trace.stage("fusion") as stage:
        fused = rrf(ranking.bm25_found, ranking.knn_found, ranking.query.kind, search.settings)
        stage.hits = len(fused)
    return replace(ranking, fused=fused, candidates=fused)


def rrf(bm25: Sequence[Found], knn: Sequence[Found], kind: Kind, settings: Settings) -> list[Candidate]:
    if kind == "lexical":
        bm25_weight, knn_weight = settings.lexical_bm25_weight, settings.lexical_knn_weight
    else:
        bm25_weight, knn_weight = settings.descriptive_bm25_weight, settings.descriptive_knn_weight
    fused = {
        found.key: Candidate(found, bm25_weight / (settings.rrf_k + rank), bm25=found.score)
        for rank, found in enumerate(bm25, 1)
    }
    for rank, found in enumerate(knn, 1):
        so_far = fused.get(found.key) or Candidate(found, 0.0)
        fused[found.key] = Candidate(
            found, so_far.score + knn_weight / (settings.rrf_k + rank), so_far.bm25, found.score
        )
    return by_score(fused.values())
