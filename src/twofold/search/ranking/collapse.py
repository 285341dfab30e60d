"""Keeps one page, one title or copies of one passage from filling the list."""

import re
from collections import Counter
from functools import cached_property

from twofold.search.inputs import Search
from twofold.search.query.parse import Query
from twofold.search.ranking.candidate import Candidate, Ranking
from twofold.stores.filters import facets

_SHORT_LIST = 5
_PAGES_OF_ONE_TITLE = 3
_WORD = re.compile(r"[^\W_]+")


def diversify(search: Search, ranking: Ranking) -> Ranking:
    """Chunks over their page's cap, and pages over their title's, move to the end to backfill the list.

    A cap that the request names is a promise, so chunks over that one are dropped.
    """
    settings, ranked, asked = search.settings, ranking.candidates, search.request.page_cap
    usual = settings.page_cap_short if search.request.size <= _SHORT_LIST else settings.page_cap_long
    cap = (usual if asked is None else asked) or len(ranked)
    kept: list[Candidate] = []
    backfill: list[Candidate] = []
    with search.trace.stage("diversity") as stage:
        surplus_pages: set[str] = set()
        if settings.collapse_identical:
            ranked = _without_repeated_text(ranking)
            surplus_pages = _pages_over_their_title_s_cap(ranking._replace(candidates=ranked))
        chunks_of_page: dict[str, int] = {}
        for candidate in ranked:
            page = candidate.chunk.page
            count = chunks_of_page[page] = chunks_of_page.get(page, 0) + 1
            if count <= cap and page not in surplus_pages:
                kept.append(candidate)
            elif count <= cap or asked is None:
                backfill.append(candidate)
        stage.hits = len(kept) + len(backfill)
    return ranking._replace(candidates=kept + backfill)


def _without_repeated_text(ranking: Ranking) -> list[Candidate]:
    """Drop each copy of a higher chunk, unless it is pinned or the question names its page."""
    kept = []
    with_text: dict[int, list[Candidate]] = {}
    names = _Names(ranking.query)
    for rank, candidate in enumerate(ranking.candidates):
        higher = with_text.setdefault(candidate.chunk.fingerprint, [])
        if not higher or rank < ranking.pinned or names.single_out(candidate, higher):
            higher.append(candidate)
            kept.append(candidate)
    return kept


def _pages_over_their_title_s_cap(ranking: Ranking) -> set[str]:
    """A page that is pinned, or that the question names, is never among them."""
    pages = {candidate.chunk.page: candidate.chunk.title_hash for candidate in ranking.candidates}
    crowded = {title for title, count in Counter(pages.values()).items() if title and count > _PAGES_OF_ONE_TITLE}
    surplus: set[str] = set()
    if not crowded:
        return surplus
    with_title: dict[int, list[Candidate]] = {title: [] for title in crowded}
    names = _Names(ranking.query)
    for rank, candidate in enumerate(ranking.candidates):
        # Only a page's best chunk still finds its title here.
        higher = with_title.get(pages.pop(candidate.chunk.page, 0))
        if higher is None:
            continue
        if len(higher) < _PAGES_OF_ONE_TITLE or rank < ranking.pinned or names.single_out(candidate, higher):
            higher.append(candidate)
        else:
            surplus.add(candidate.chunk.page)
    return surplus


class _Names:
    """Look-alike pages often differ only by a product, plan or platform in their ids or metadata, which no leg sees."""

    def __init__(self, query: Query) -> None:
        self._query = query
        # By the key of a group's first chunk: how many of the group were looked at, and the words that name none.
        self._unclaimed: dict[int, tuple[int, set[str]]] = {}

    @cached_property
    def _asked(self) -> set[str]:
        words = _WORD.findall(self._query.text.casefold())
        return {word for word in words if not self._query.analyser.is_stop_word(word)}

    def single_out(self, candidate: Candidate, others: list[Candidate]) -> bool:
        """Whether the candidate's page is named by a word of the question that names none of the others' pages.

        `others` is a group that only grows at its end.
        """
        seen, words = self._unclaimed.get(others[0].chunk.key, (0, self._asked))
        if seen < len(others):
            words = words.difference(*map(self._names_of, others[seen:]))
            self._unclaimed[others[0].chunk.key] = len(others), words
        # Most pages fail the substring test, which is much quicker than splitting their names into words.
        text = _name_text(candidate)
        return any(map(text.__contains__, words)) and not words.isdisjoint(_WORD.findall(text))

    def _names_of(self, candidate: Candidate) -> set[str]:
        return self._asked.intersection(_WORD.findall(_name_text(candidate)))


def _name_text(candidate: Candidate) -> str:
    """The page's id and its metadata's values. Metadata is known only for the leaders, whose passages were read."""
    if candidate.passage is None:
        return candidate.chunk.page.casefold()
    return " ".join([candidate.chunk.page, *(facet.text for facet in facets(candidate.passage.metadata))]).casefold()
