"""Bounds the cost of a pasted log or document."""

import math
from collections.abc import Mapping
from itertools import accumulate

from twofold.search.query.lexicon import Lexicon
from twofold.search.query.parse import Query, Word
from twofold.text.literals import Literal, Shape

_MOST_WORDS = 200
_MOST_TERMS = 1000
_MOST_LITERALS = 24


def shorten_paste(query: Query, lexicon: Lexicon) -> Query:
    """Keep the rarest of the words and literals that are indexed, which a log's timestamps are not."""
    if len(_within_limits(query.words)) == len(query.words) and len(query.literals) <= _MOST_LITERALS:
        return query
    terms = query.terms
    counts = dict(zip(terms, lexicon.frequencies(terms)[1], strict=True))
    frequency = {word.text: _lowest_frequency(word, counts) or math.inf for word in query.words}
    words = sorted(query.words, key=lambda word: frequency[word.text])

    def is_unindexed(literal: Literal) -> bool:
        """A code within a path is no word of the query, but is one of its terms."""
        if literal.text in frequency:
            return frequency[literal.text] == math.inf
        return literal.shape is Shape.CODE and not counts.get(literal.terms[0])

    literals = sorted(query.literals, key=lambda literal: (is_unindexed(literal), literal.shape is not Shape.CODE))
    return query._replace(words=_within_limits(words), literals=literals[:_MOST_LITERALS])


def _lowest_frequency(word: Word, counts: Mapping[str, int]) -> int:
    """Among the word's terms in the query's own language."""
    foreign = {stem for variant in word.variants for stem in variant}.difference(word.pieces)
    return min(counts[term] for term in word.terms if term not in foreign)


def _within_limits(words: list[Word]) -> list[Word]:
    """Terms are limited as well as words, because a path or a hash is one word of many terms."""
    terms_before = accumulate((len(word.terms) for word in words), initial=0)
    return [word for word, terms in zip(words[:_MOST_WORDS], terms_before, strict=False) if terms < _MOST_TERMS]
