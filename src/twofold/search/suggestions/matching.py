"""Scores the titles and headings of passages against a half-typed query."""

from collections.abc import Sequence
from typing import NamedTuple

from twofold.records import Generation
from twofold.search.ranking.page_features import is_history
from twofold.search.suggestions.headings import TITLE, Heading, Span, find, headings_of
from twofold.search.suggestions.words import Word
from twofold.stores.values import Passage
from twofold.text.analysis import Analyser, page_analyser

# Bonuses for an entry. Each outweighs all the later ones together.
_HOLDS_ALL, _NOT_HISTORY, _IS_TITLE = 32, 16, 8
# These are weighed against each other, and against the share of the entry that the query covers.
_AS_TYPED, _LEADS, _WHOLE_WORDS, _EACH_LEVEL = 1.0, 0.5, 0.3, 0.1
# No heading scores as much.
GOOD_TITLE = _HOLDS_ALL + _NOT_HISTORY + _IS_TITLE
_DEEPEST = 6


class Entry(NamedTuple):
    score: float
    passage: Passage
    heading: Heading
    text: str
    spans: list[Span]


class Matcher:
    """An entry must hold one of the words. The others may be in the headings above it, or in the title."""

    def __init__(self, query: str, words: Sequence[Word], generation: Generation) -> None:
        self._typed, self._generation = " ".join(query.lower().split()), generation
        self._words = words

    def titles(self, passages: Sequence[Passage]) -> list[Entry]:
        pages = {one.page: one for one in passages}.values()
        return [entry for one in pages if (entry := self._matched(one, TITLE, self._analyser(one)))]

    def headings(self, passages: Sequence[Passage]) -> list[Entry]:
        return [
            entry
            for one in passages
            for analyser in [self._analyser(one)]
            for heading in headings_of(one.chunk)
            if (entry := self._matched(one, heading, analyser))
        ]

    def _analyser(self, passage: Passage) -> Analyser:
        return page_analyser(self._generation, passage.metadata)

    def _matched(self, passage: Passage, heading: Heading, analyser: Analyser) -> Entry | None:
        text = heading.path[-1] if heading.path else passage.title
        found, lacking = [], []
        for word in self._words:
            if place := find(word, text, analyser):
                found.append(place)
            else:
                lacking.append(word)
        if not found:
            return None
        for word in lacking:
            if not any(find(word, above, analyser) for above in (passage.title, *heading.path)[:-1]):
                return None
        found.sort()
        spans: list[Span] = []
        is_whole = True
        for start, end, is_word in found:
            if spans and start <= spans[-1][1]:
                start, end = spans[-1][0], max(spans.pop()[1], end)
            spans.append((start, end))
            is_whole &= is_word
        score = (
            _HOLDS_ALL * (not lacking)
            + _NOT_HISTORY * (not is_history(passage.page, passage.title))
            + _IS_TITLE * (not heading.path)
            + _AS_TYPED * (self._typed in text.lower())
            + _LEADS * (not text[: spans[0][0]].strip("-._@ "))
            + _WHOLE_WORDS * is_whole
            + sum([end - start for start, end in spans]) / len(text)
            + _EACH_LEVEL * max(_DEEPEST - len(heading.path), 0)
        )
        return Entry(score, passage, heading, text, spans)
