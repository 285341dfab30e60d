"""Picks the copy to show from each family, by what the legs found of its copies."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from twofold.search.copies import Copy, Family
from twofold.search.inputs import Search
from twofold.search.query.literals import containing_any
from twofold.search.ranking.candidate import Ranking
from twofold.stores.values import Found, Passage

# An older version wins if it holds this much more of the query's IDF. Less is a chance of wording.
_OWN_WORDS = 0.25
# Comparing words means reading passages. It is done for so many of the best families, and for those in which the
# keyword leg scores another copy this much higher than the preferred one.
_LEADING, _HIGHER = 10, 1.05


class Chooser:
    """Each family has its preferred copy first. `ranking.candidates` are those from before any pool was deepened.

    `margin` are the pages that only the far end of a deepened leg holds.
    """

    def __init__(self, search: Search, ranking: Ranking, named: Collection[str], margin: Collection[str]) -> None:
        self._reader, self._named, self._margin, query = search.reader, named, margin, ranking.query
        self._idf = query.idf
        self._whole_idf = math.fsum(query.idf[piece] for word in query.words for piece in word.pieces)
        self._terms = [(term, f" {term} ") for term in query.idf]
        self._literals = [containing_any([literal]) for literal in query.literals]
        self._ranks: dict[str, float] = {one.chunk.page: at for at, one in reversed([*enumerate(ranking.candidates)])}
        self._bm25 = {one.page: one.score for one in reversed(ranking.bm25_found)}
        self._pinned = {one.page for tier in ranking.pin_tiers for one in tier}
        self._chunks = defaultdict[str, dict[int, int]](dict)  # For each page, a key for each fingerprint.
        self._held: dict[int, set[str | int]] = {}  # By fingerprint.
        self.add(ranking.bm25_found + ranking.knn_found)

    def add(self, chunks: Iterable[Found]) -> None:
        for key, page, _, fingerprint, *_ in chunks:
            self._chunks[page][fingerprint] = key

    def choose(self, families: Sequence[Family]) -> list[tuple[Copy, Family]]:
        """In the margin, the pool's end may part a family. It then gets its preferred copy, even without a chunk."""
        chosen, in_doubt = [], []
        for at, family in enumerate(sorted(families, key=lambda family: min(map(self._rank, family)))):
            copies = [one for one in family if one.page in self._chunks]
            copies = [one for one in copies if one.version in self._named] or copies
            is_pinned = any(one.page in self._pinned for one in copies)
            if not is_pinned and all(one.page in self._margin for one in copies):
                chosen.append((copies[0] if copies[0].version == family[0].version else family[0], family))
            elif is_pinned or at < _LEADING or self._is_outscored(family):
                in_doubt.append((copies, family))
            else:
                chosen.append(
                    (min((one for one in copies if one.version == copies[0].version), key=self._rank), family)
                )
        self._read(family for _, family in in_doubt)
        return chosen + [(self._by_words(copies), family) for copies, family in in_doubt]

    def _is_outscored(self, family: Family) -> bool:
        own, *others = (self._bm25.get(one.page, 0.0) for one in family)
        return max(others) > _HIGHER * own

    def _rank(self, copy: Copy) -> float:
        return self._ranks.get(copy.page, math.inf)

    def _read(self, families: Iterable[Family]) -> None:
        """Nothing need be read of a family whose preferred copy has every chunk that the others have."""
        unread: dict[int, int] = {}
        for family in families:
            own, *others = (self._chunks.get(copy.page, {}) for copy in family)
            if len(chunks := dict(chain(own.items(), *(some.items() for some in others)))) > len(own):
                unread |= {key: fingerprint for fingerprint, key in chunks.items() if fingerprint not in self._held}
        for key, passage in (self._reader.passages(list(unread)) if unread else {}).items():
            self._held[unread[key]] = self._held_by(passage)

    def _held_by(self, passage: Passage) -> set[str | int]:
        """The query's terms that a passage has, and the numbers of its literals."""
        terms = passage.chunk.terms
        fields = f"{terms.text}{terms.title}{terms.section}"
        literals = [at for at, is_in in enumerate(self._literals) if is_in(terms)]
        return {*literals, *[term for term, spaced in self._terms if spaced in fields]}

    def _by_words(self, copies: Family) -> Copy:
        weights = {one.page: self._weight(one.page) for one in copies}
        if len({one.version for one in copies}) == 1:
            return max(copies, key=lambda one: (weights[one.page], -self._rank(one)))
        literals, idf = max(weights.values())
        enough = literals, idf - _OWN_WORDS * self._whole_idf
        return next(one for one in copies if weights[one.page] >= enough)

    def _weight(self, page: str) -> tuple[int, float]:
        """How many of the query's literals the page holds, and the IDF of the terms that it does."""
        held = set[str | int]().union(*filter(None, map(self._held.get, self._chunks[page])))
        weights = [weight for term, weight in self._idf.items() if term in held]
        return len(held) - len(weights), math.fsum(weights)
