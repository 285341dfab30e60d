"""The `light` reranker: orders the shortlist by a weighted sum of its features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from twofold.search.inputs import Search
from twofold.search.ranking import features
from twofold.search.ranking.candidate import Features, Ranking, by_score
from twofold.settings import Settings


def _retrieval_weights(settings: Settings, ranking: Ranking) -> dict[features.RetrievalFeature, float]:
    """If only one leg found anything, it gets the whole weight."""
    share = settings.blend_knn if ranking.bm25_found and ranking.knn_found else float(bool(ranking.knn_found))
    return {features.vector: share, features.keyword: 1 - share}


def _text_weights(settings: Settings) -> dict[features.TextFeature, float]:
    return {
        features.proximity: settings.proximity_weight,
        features.title_match: settings.title_match_weight,
        features.literal: settings.literal_bonus,
    }


def precompute_features(search: Search, ranking: Ranking) -> Ranking:
    """Use the wait for the query's embedding. About half of the shortlist will be the keyword leg's best chunks."""
    keys = [found.key for found in ranking.bm25_found[: search.settings.shortlist // 2]]
    if not ranking.is_embedding or not keys or search.rerank == "off":
        return ranking
    # The passages are not kept: a write may yet hide them before the vector leg has run.
    precomputed = features.of_texts(ranking.query, search.reader.passages(keys), _text_weights(search.settings))
    return replace(ranking, precomputed=precomputed)


def blend(search: Search, ranking: Ranking) -> Ranking:
    settings = search.settings
    with search.trace.stage("blend") as stage:
        if search.rerank == "off" or (search.rerank == "full" and settings.rerank_alone):
            stage.status = "skipped"
            return ranking
        retrieval = _retrieval_weights(settings, ranking)
        text = _text_weights(settings) if ranking.bm25_found else {}
        shortlist = features.extract(search, ranking, ranking.candidates[: settings.shortlist], retrieval, text)
        stage.hits = len(shortlist)
        scored = (one._replace(score=_dot(retrieval, one.features) + _dot(text, one.features)) for one in shortlist)
        return ranking.with_leading(by_score(scored))


def _dot(weights: Mapping[Any, float], values: Features) -> float:
    total = 0.0
    for feature, weight in weights.items():
        total += weight * values.get(feature.__name__, 0.0)
    return total
