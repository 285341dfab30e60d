"""Step 6: keeps one page, or one repeated passage, from filling the list."""

from collections import Counter

from twofold.search.ranking.candidate import Candidate
from twofold.settings import Settings

_SHORT_LIST = 5


def diversify(ranked: list[Candidate], pins: int, size: int, settings: Settings) -> list[Candidate]:
    """Chunks over a page's cap move to the end, where they backfill. The leading `pins` stay."""
    cap = (settings.page_cap_short if size <= _SHORT_LIST else settings.page_cap_long) or len(ranked)
    kept: list[Candidate] = []
    demoted: list[Candidate] = []
    of_page: Counter[str] = Counter()
    seen = set()
    for rank, candidate in enumerate(ranked):
        if settings.collapse_identical and rank >= pins and candidate.chunk.fingerprint in seen:
            continue
        seen.add(candidate.chunk.fingerprint)
        of_page[candidate.chunk.page] += 1
        (kept if of_page[candidate.chunk.page] <= cap else demoted).append(candidate)
    return kept + demoted
