"""The `light` reranker: orders the shortlist by a weighted sum of its features. `evaluate/fitting.py` fits it."""

from collections.abc import Callable, Iterable, Mapping
from operator import mul

from twofold.search.inputs import Search
from twofold.search.ranking import features, page_features
from twofold.search.ranking.candidate import Candidate, Features, Ranking, as_candidates, by_score, passages_of
from twofold.settings import Settings

_OF_THE_LEGS = (features.vector, features.keyword, page_features.page_match)
# The setting that holds each feature's weight. `blend_knn` holds those of the two legs.
WEIGHTS: dict[Callable[..., list[float]], str] = {
    page_features.page_match: "page_match_weight",
    features.proximity: "proximity_weight",
    features.window: "window_weight",
    features.title_match: "title_match_weight",
    page_features.name_match: "name_match_weight",
    page_features.heading_match: "heading_match_weight",
    page_features.folder_match: "folder_match_weight",
    features.literal: "literal_bonus",
    features.length: "length_weight",
    page_features.main_page: "main_page_weight",
}


def blend(search: Search, ranking: Ranking) -> Ranking:
    settings = search.settings
    with search.trace.stage("blend") as stage:
        if search.rerank == "off" or (search.rerank == "full" and settings.rerank_alone):
            stage.status = "skipped"
            return ranking
        ranking = ranking._replace(weights=_weights(settings, ranking))
        shortlist, weights = ranking.candidates[: settings.shortlist], ranking.weights
        stage.hits = len(shortlist)
        columns = {feature.__name__: feature(ranking, shortlist) for feature in _OF_THE_LEGS}
        ranked = by_score(_scored(shortlist, columns, weights))
        # Text is slow to read, so only the leaders' is. No feature is negative, so they stay ahead of the rest.
        leaders = ranked[: settings.text_depth] if ranking.bm25_found else []
        passages = passages_of(search, leaders)
        if passages and not search.answers.is_waiting:
            read = [
                leader.with_passage(passages[leader.chunk.key]) for leader in leaders if leader.chunk.key in passages
            ]
            gone = [leader for leader in leaders if leader.chunk.key not in passages]
            texts = features.Shortlist(ranking.query, [passages[leader.chunk.key] for leader in read])
            columns = {feature.__name__: feature(texts) for feature in WEIGHTS if feature not in _OF_THE_LEGS}
            ranked[: len(leaders)] = by_score([*_scored(read, columns, weights), *gone])
        return ranking.with_leading(ranked)


def _scored(candidates: Iterable[Candidate], columns: Mapping[str, list[float]], weights: Features) -> list[Candidate]:
    """Add these features to the candidates. The first features replace the fused score, and later ones add to it."""
    rows, factors = [], [weights[name] for name in columns]
    for candidate, values in zip(candidates, zip(*columns.values(), strict=True), strict=True):
        chunk, score, bm25, knn, logit, passage, earlier = candidate
        named = dict(zip(columns, values))  # noqa: B905  The check would double its time.
        if earlier:
            named = {**earlier, **named}
        score = sum(map(mul, factors, values), score if earlier else 0.0)
        rows.append((chunk, score, bm25, knn, logit, passage, named))
    return as_candidates(rows)


def contributions(ranking: Ranking, candidate: Candidate) -> dict[str, float]:
    """What each feature adds to the candidate's score."""
    values = candidate.features
    return {name: weight * values[name] for name, weight in ranking.weights.items() if name in values}


def _weights(settings: Settings, ranking: Ranking) -> Features:
    """If only one leg found anything, it gets the whole of the legs' weight."""
    share = settings.blend_knn if ranking.bm25_found and ranking.knn_found else float(bool(ranking.knn_found))
    others = {feature.__name__: getattr(settings, name) for feature, name in WEIGHTS.items()}
    return {"vector": share, "keyword": 1 - share, **others}
