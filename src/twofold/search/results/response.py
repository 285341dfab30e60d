"""Turns the final ranking into a response."""

from collections.abc import Sequence
from itertools import accumulate

from twofold.records import Ranked, Response
from twofold.search import confidence
from twofold.search.inputs import Search
from twofold.search.query import literals
from twofold.search.ranking.candidate import Candidate, Ranking, with_passages
from twofold.search.results.hits import to_hit
from twofold.search.results.snippets import with_snippet

_EXPLAINED = 10


def to_response(search: Search, ranking: Ranking) -> Response:
    request, query, analyser = search.request, ranking.query, search.analyser
    end = request.page * request.size
    # Stages score on different scales, so a hit is capped at the score of the one above it.
    capped = accumulate(ranking.candidates[:end], lambda above, one: one._replace(score=min(above.score, one.score)))
    shown = with_passages(search, list(capped)[end - request.size :], "hit")
    hits = [to_hit(one, one.passage, query, analyser) for one in shown if one.passage]
    return Response(
        query=request.query,
        kind=query.kind,
        low_confidence=ranking.confidence < confidence.LOW,
        confidence=ranking.confidence,
        unknown_literals=literals.unknown(query, ranking.literals),
        corrections=query.corrections,
        degraded=search.trace.degraded,
        has_more=len(ranking.candidates) > end,
        results=[with_snippet(query, hit, analyser) for hit in hits] if request.snippets else hits,
        stages=search.trace.stages,
        ms=search.trace.elapsed_ms,
        rankings=_explain(search, ranking) if request.explain else None,
    )


def _explain(search: Search, ranking: Ranking) -> dict[str, list[Ranked]]:
    def top(candidates: Sequence[Candidate]) -> list[Ranked]:
        return [
            Ranked(hit.id, hit.title, hit.section, hit.score, dict(one.features))
            for one in with_passages(search, candidates[:_EXPLAINED], "hit")
            if one.passage and (hit := to_hit(one, one.passage, ranking.query, search.analyser))
        ]

    return {
        "bm25": top([Candidate(found, found.score) for found in ranking.bm25_found]),
        "knn": top([Candidate(found, found.score) for found in ranking.knn_found]),
        "fused": top(ranking.fused),
        "final": top(ranking.candidates),
    }
