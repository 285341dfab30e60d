"""Finds a query's terms among the words of a passage, and the part of it that matches best."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, compress, count
from operator import add, not_

import regex

from twofold.text.analysis import Analyser

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
UNSPACED = regex.compile(f"[{_SCRIPTS}]")
# Unspaced text is taken two characters at a time, and read with the next, for the bigram that starts at its end.
_WORD = regex.compile(rf"(\s*+)([{_SCRIPTS}]{{1,2}}(?=([{_SCRIPTS}])?)|[^\s{_SCRIPTS}]++)")
_ENDS_SENTENCE = tuple(".!?。！？")
# A window opens at a sentence or a line, or after this share of its length without one.
_LONGEST_STRIDE = 0.5
_NO_TERMS = frozenset[str]()


class Words:
    """A text's words, by number. `matches` has the terms of those that hold any of `terms`, in order.

    A search does this for every hit, so no loop in Python passes over the words that do not match.
    """

    def __init__(self, text: str, terms: frozenset[str], analyser: Analyser) -> None:
        self.text = text
        gaps, self.words, read = _split(text)
        self.ends: list[int] = list(accumulate(map(add, gaps, map(len, self.words))))
        own = list(map(analyser.word_terms, read))
        self._matching = list(compress(count(), map(not_, map(terms.isdisjoint, own))))
        self.matches = {word: terms.intersection(own[word]) for word in self._matching}

    def start(self, word: int) -> int:
        return self.ends[word] - len(self.words[word])

    def matching(self, first: int, end: int) -> list[int]:
        return self._matching[bisect_left(self._matching, first) : bisect_left(self._matching, end)]

    def terms(self, first: int, end: int) -> frozenset[str]:
        return _NO_TERMS.union(*map(self.matches.__getitem__, self.matching(first, end)))


def terms_of(text: str, analyser: Analyser) -> Iterator[str]:
    read = _split(text)[2] if _has_unspaced(text) else text.split()
    return chain.from_iterable(map(analyser.word_terms, read))


def best_window(text: str, weights: Mapping[str, float], analyser: Analyser, length: int) -> tuple[int, int]:
    """The span of `length` words with the most weight of distinct terms. The first wins a tie."""
    words = Words(text, frozenset(weights), analyser)
    total = len(words.words)
    if total <= length:
        return 0, len(text)
    best, best_weight, last_tried = 0, -1.0, 0
    for first in range(total):
        before = text[words.ends[first - 1] - 1 : words.start(first)] if first else "\n"
        if "\n" in before or before.startswith(_ENDS_SENTENCE) or first - last_tried >= _LONGEST_STRIDE * length:
            weight, last_tried = sum(weights[term] for term in sorted(words.terms(first, first + length))), first
            if weight > best_weight:
                best, best_weight = first, weight
    return words.start(best), words.ends[min(best + length, total) - 1]


def _has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(UNSPACED.search(text))


def _split(text: str) -> tuple[list[int], list[str], list[str]]:
    """The width of the gap before each word, the words, and each as it is read for terms."""
    words = text.split()
    # Rendered text has one space or line break between words, and then no pattern is needed.
    if len(" ".join(words)) == len(text) and not _has_unspaced(text):
        return [0, *[1] * len(words)], words, words
    found = _WORD.findall(text.rstrip())
    return [len(gap) for gap, _, _ in found], [word for _, word, _ in found], [word + more for _, word, more in found]
