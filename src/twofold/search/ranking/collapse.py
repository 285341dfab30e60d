"""Keeps one page, or copies of one passage, from filling the list."""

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
    of_page: dict[str, int] = {}
    seen: set[int] = set()
    first_dropped = ranking.pinned if settings.collapse_identical else len(ranked)
    with search.trace.stage("diversity") as stage:
        for rank, candidate in enumerate(ranked):
            _, page, _, fingerprint, *_ = candidate.chunk
            if fingerprint in seen and rank >= first_dropped:
                continue
            seen.add(fingerprint)
            count = of_page[page] = of_page.get(page, 0) + 1
            (kept if count <= cap else demoted).append(candidate)
        kept += demoted if asked is None else ()
        stage.hits = len(kept)
    return ranking._replace(candidates=kept)
