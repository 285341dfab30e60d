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
        ranked = by_score(_scored(shortlist, {one.__name__: one(ranking, shortlist) for one in _OF_THE_LEGS}, weights))
        # Text is slow to read, so only the leaders' is. No feature is negative, so they stay ahead of the rest.
        leaders = ranked[: settings.text_depth] if ranking.bm25_found else []
        if passages := passages_of(search, leaders):
            read = {one.chunk.key: one.with_passage(p) for one in leaders if (p := passages.get(one.chunk.key))}
            texts = features.Shortlist(ranking.query, [passages[key] for key in read])
            columns = {one.__name__: one(texts) for one in WEIGHTS if one not in _OF_THE_LEGS}
            gone = (one for one in leaders if one.chunk.key not in read)
            ranked[: len(leaders)] = by_score([*_scored(read.values(), columns, weights), *gone])
        return ranking.with_leading(ranked)


def _scored(candidates: Iterable[Candidate], columns: Mapping[str, list[float]], weights: Features) -> list[Candidate]:
    """With these features after any that they were scored by before."""
    rows, factors = [], [weights[name] for name in columns]
    for one, values in zip(candidates, zip(*columns.values(), strict=True), strict=True):
        chunk, score, bm25, knn, logit, passage, known = one
        new = dict(zip(columns, values))  # noqa: B905  The check would double its time.
        score, new = (score, {**known, **new}) if known else (0.0, new)
        rows.append((chunk, sum(map(mul, factors, values), score), bm25, knn, logit, passage, new))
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
