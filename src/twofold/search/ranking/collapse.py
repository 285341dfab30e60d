"""Keeps one page, or copies of one passage, from filling the list."""

from collections import defaultdict

from twofold.search.inputs import Search
from twofold.search.ranking.candidate import Candidate, Ranking

_SHORT_LIST = 5


def diversify(search: Search, ranking: Ranking) -> Ranking:
    """A copy of a higher chunk is dropped, unless it is pinned. Chunks over their page's cap move to the end.

    A cap that the request names is a promise, so chunks over that one are dropped.
    """
    settings, ranked, asked = search.settings, ranking.candidates, search.request.page_cap
    usual = settings.page_cap_short if search.request.size <= _SHORT_LIST else settings.page_cap_long
    cap = (usual if asked is None else asked) or len(ranked)
    kept: list[Candidate] = []
    demoted: list[Candidate] = []
    of_page = defaultdict[str, int](int)
    seen = set()
    with search.trace.stage("diversity") as stage:
        for rank, candidate in enumerate(ranked):
            if settings.collapse_identical and rank >= ranking.pinned and candidate.chunk.fingerprint in seen:
                continue
            seen.add(candidate.chunk.fingerprint)
            of_page[candidate.chunk.page] += 1
            (kept if of_page[candidate.chunk.page] <= cap else demoted).append(candidate)
        kept += demoted if asked is None else ()
        stage.hits = len(kept)
    return ranking._replace(candidates=kept)
