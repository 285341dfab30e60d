"""Chooses the version of a page to show: the one that the question names, the one with its words, or the newest."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from twofold.search.query.literals import containing_any
from twofold.search.ranking.candidate import Ranking
from twofold.stores.values import Found, Member, Passage

# An older version wins if it holds this much more of the query's IDF. A smaller difference is a chance of wording.
_OWN_WORDS = 0.25
# Comparing words means reading passages. It is done for this many of the best families, and for those in which BM25
# clearly favours an older version.
_LEADING_FAMILIES = 10
# A score is clearly higher than another if it is this many times as high.
_CLEARLY_HIGHER = 1.05


class Chooser:
    """Takes each family's visible members with the preferred one first: a version that is named, or else the newest.

    `depth` is the number of chunks that each leg was asked for.
    """

    def __init__(
        self, ranking: Ranking, families: Mapping[int, Sequence[Member]], named: Collection[str], depth: int
    ) -> None:
        self._query, self._families, self._named = ranking.query, families, named
        self._literal_tests = [containing_any([literal]) for literal in ranking.query.literals]
        self._pinned = {chunk.page for tier in ranking.pin_tiers for chunk in tier}
        in_order = dict.fromkeys(candidate.chunk.family for candidate in ranking.candidates if candidate.chunk.family)
        self._leading = set(list(in_order)[:_LEADING_FAMILIES])
        self._bm25 = _LegScores(ranking.bm25_found, depth)
        self._knn = _LegScores(ranking.knn_found, depth)
        # The distinct texts that the legs found on each page, and one chunk that has each text.
        self._fingerprints: defaultdict[str, set[int]] = defaultdict(set)
        self._keys: dict[int, int] = {}
        for candidate in ranking.candidates:
            if (chunk := candidate.chunk).family:
                self._fingerprints[chunk.page].add(chunk.fingerprint)
                self._keys.setdefault(chunk.fingerprint, chunk.key)
        self._contenders = {family: self._contenders_of(family) for family in families}

    def keys_to_read(self) -> list[int]:
        """The chunks whose passages `choose` needs."""
        contested = (pages for pages in self._contenders.values() if len(pages) > 1)
        texts = {fingerprint for pages in contested for page in pages for fingerprint in self._fingerprints[page]}
        return sorted(self._keys[fingerprint] for fingerprint in texts)

    def choose(self, passages: Mapping[int, Passage]) -> dict[int, str]:
        """The page to show for each family."""
        held = {text: self._words_in(passages[key]) for text, key in self._keys.items() if key in passages}
        return {family: self._by_words(pages, held) for family, pages in self._contenders.items()}

    def _contenders_of(self, family: int) -> list[str]:
        """The pages among which the query's words decide, preferred first. Most families have only one."""
        members = [member.chunk for member in self._families[family]]
        allowed = [chunk.page for chunk in members if chunk.version in self._named] or [chunk.page for chunk in members]
        found = [page for page in allowed if page in self._fingerprints]
        preferred = allowed[0]
        if not found:
            return [preferred]
        is_favoured = self._bm25.favours(found, preferred) or not self._pinned.isdisjoint(found)
        if not is_favoured:
            # The preferred page may have missed a leg only because the end of the pool fell within a run of ties.
            if self._bm25.may_have_cut(found, preferred) or self._knn.may_have_cut(found, preferred):
                return [preferred]
            if family not in self._leading:
                return found[:1]
        has_every_text = all(self._fingerprints[page] <= self._fingerprints[found[0]] for page in found)
        return found[:1] if has_every_text else found

    def _words_in(self, passage: Passage) -> set[str | int]:
        """The query's terms that a passage has, and the positions in the query of the literals that it has."""
        terms = passage.chunk.terms
        text = f"{terms.text}{terms.title}{terms.section}"
        literals = [position for position, is_in in enumerate(self._literal_tests) if is_in(terms)]
        return {*literals, *(term for term in self._query.idf if f" {term} " in text)}

    def _by_words(self, pages: Sequence[str], held: Mapping[int, set[str | int]]) -> str:
        """The first page that has as many of the query's literals as any, and nearly as much of its IDF."""
        if len(pages) == 1:
            return pages[0]
        idf = self._query.idf
        weights = []
        for page in pages:
            words = set[str | int]().union(*(held.get(text, ()) for text in self._fingerprints[page]))
            literals = sum(isinstance(word, int) for word in words)
            weights.append((literals, math.fsum(weight for term, weight in idf.items() if term in words)))
        most_literals, most_idf = max(weights)
        query_idf = math.fsum(idf.get(piece, 0.0) for word in self._query.words for piece in word.pieces)
        threshold = most_literals, most_idf - _OWN_WORDS * query_idf
        return next(page for page, weight in zip(pages, weights, strict=True) if weight >= threshold)


class _LegScores:
    """Each page's best score in one leg."""

    def __init__(self, found: Sequence[Found], depth: int) -> None:
        self._best = {chunk.page: chunk.score for chunk in reversed(found)}
        self._is_full = len(found) >= depth
        # No page that the leg lacks can have scored higher.
        self._floor = found[depth - 1].score if self._is_full else 0.0

    def favours(self, pages: Sequence[str], preferred: str) -> bool:
        """Whether one of the pages scored clearly higher than the preferred one."""
        threshold = _CLEARLY_HIGHER * self._best.get(preferred, self._floor)
        return any(self._best.get(page, 0.0) > threshold for page in pages)

    def may_have_cut(self, pages: Sequence[str], preferred: str) -> bool:
        """Whether the leg lacks the preferred page, and has some of the others, but only at its very end."""
        is_cut = self._is_full and preferred not in self._best and any(page in self._best for page in pages)
        return is_cut and not self.favours(pages, preferred)
