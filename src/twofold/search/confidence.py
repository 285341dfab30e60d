"""Estimates whether the best hits answer the query, from 0 to 1."""

from dataclasses import replace

from twofold.search.inputs import Search
from twofold.search.query import literals
from twofold.search.ranking import features
from twofold.search.ranking.candidate import Features, Ranking
from twofold.settings import Settings

LOW = 0.5
_TOP = 3
# The value at which each feature alone gives a confidence of `LOW`.
_LIFT, _COVERAGE_BESIDE_VECTORS, _COVERAGE_ALONE = 0.29, 0.9, 0.35
# Less coverage is enough if the matched words have the IDF of two very rare ones.
_HIGH_IDF, _COVERAGE_WITH_HIGH_IDF = 2.0, 0.5


def estimate(search: Search, ranking: Ranking) -> Ranking:
    query, evidence = ranking.query, dict[str, float]()
    with search.trace.stage("confidence", may_fail=True):
        is_empty = not query.literals and all(search.analyser.is_stop_word(word.text) for word in query.words)
        if not ranking.candidates or is_empty or literals.asks_for_unknown(query, ranking.literals):
            return ranking
        if ranking.bm25 and not ranking.bm25.error:
            top = features.extract(search, ranking, ranking.candidates[:_TOP], text=[features.matched_idf])
            ranking = ranking.with_leading(top)
            evidence |= _keyword_evidence(ranking, search.settings)
        evidence |= _vector_evidence(ranking)
    return replace(ranking, confidence=_confidence(evidence, search.settings))


def _keyword_evidence(ranking: Ranking, settings: Settings) -> Features:
    """`coverage` is the largest share of the query's IDF that one of the top candidates matches."""
    # A chunk that got past min_match, or a pinned code, is evidence enough.
    if (settings.min_match and ranking.bm25_found) or (ranking.pin_tiers and literals.has_known_code(ranking.literals)):
        return {"coverage": 1.0, "matched_idf": 0.0}
    total = sum(ranking.query.idf[piece] for word in ranking.query.words for piece in word.pieces)
    matched = max(one.features.get("matched_idf", 0.0) for one in ranking.candidates[:_TOP])
    return {"coverage": matched / total if total else 0.0, "matched_idf": matched}


def _vector_evidence(ranking: Ranking) -> Features:
    """`lift` is how far the best cosine has come on the way from the kb's baseline to 1."""
    if not ranking.knn_found:
        return {}
    cosine, baseline = ranking.knn_found[0].score, ranking.baseline
    return {"cosine": cosine} | ({} if baseline is None else {"lift": _lift(cosine, baseline)})


def _confidence(evidence: Features, settings: Settings) -> float:
    """The strongest evidence decides. A leg that failed, or did not run, gives none."""
    strengths = [0.0]
    if "cosine" in evidence and settings.min_cosine is not None:
        strengths.append(1 + _lift(evidence["cosine"], settings.min_cosine))
    elif "lift" in evidence:
        strengths.append(evidence["lift"] / _LIFT)
    if "coverage" in evidence:
        strengths.append(evidence["coverage"] / (_COVERAGE_BESIDE_VECTORS if len(strengths) > 1 else _COVERAGE_ALONE))
        strengths.append(min(evidence["coverage"] / _COVERAGE_WITH_HIGH_IDF, evidence["matched_idf"] / _HIGH_IDF))
    odds = max(strengths) ** 3
    return odds / (1 + odds)


def _lift(cosine: float, floor: float) -> float:
    return (cosine - floor) / max(1 - floor, 1e-6)
