"""Parses a query into weighted terms and literals. There are no operators, so any text is a valid query."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from twofold.records import Kind
from twofold.settings import Settings
from twofold.text.analysis import Analyser, Token, spaced
from twofold.text.folding import normalise, storable
from twofold.text.languages import TROUBLE_WORDS
from twofold.text.literals import Literal, Shape, find_literals, is_quoting

# Of a longer paste, the start and the end are read.
_LONGEST_QUERY = 100_000
_MOST_WORDS = 200
_MOST_TERMS = 1000
_MOST_LITERALS = 24
_SHORT_QUERY = 3
# An identifier is matched as typed, then joined up, then by its parts.
_WHOLE_WEIGHT = 0.7
_PART_WEIGHT = 0.4
_SYNONYM_WEIGHT = 0.7
Phrase = tuple[str, ...]


class Word(NamedTuple):
    """One token of the query, and the weight of each of its terms. `alternatives` are other ways to say or write it."""

    text: str
    pieces: tuple[str, ...]
    terms: dict[str, float]
    alternatives: tuple[Phrase, ...]
    corrections: tuple[str, ...] = ()
    variants: tuple[Phrase, ...] = ()  # Its pieces as other languages stem them.
    synonyms: tuple[Phrase, ...] = ()
    phrase_terms: frozenset[str] = frozenset()  # Those that it has only from a synonym of several words.


class Query(NamedTuple):
    text: str
    kind: Kind
    words: list[Word]
    sequence: list[str]  # The words' terms in reading order.
    literals: list[Literal]
    other_words: int  # How many words are neither literals, stop words nor filler such as "error".
    has_synonym: frozenset[str]  # The literals that have a configured synonym.
    idf: dict[str, float]  # Of each term. All are 1 until the index has been asked.
    corrections: Mapping[str, str] = {}  # The best correction of each misspelt word.
    language: str = "en"

    @property
    def terms(self) -> list[str]:
        return list({term: None for word in self.words for term in word.terms})


def query_text(typed: str) -> str:
    """What is read of it."""
    text = storable(_ends(typed.strip()))
    # NFKC can expand a character to eighteen.
    return _ends(normal) if len(normal := normalise(text)) > _LONGEST_QUERY else text


def read_query(text: str, analyser: Analyser, settings: Settings) -> Query:
    text = query_text(text)
    tokens = analyser.tokens(text)
    content = [token for token in tokens if not analyser.is_stop_word(token.text)]
    literals = find_literals(text, analyser)
    synonyms = dict(_synonyms(tokens, analyser, settings.synonyms))
    has_synonym = frozenset(literal.text for literal in literals if analyser.phrase(literal.text) in synonyms)
    in_literals = {piece for literal in literals for piece in analyser.phrase(literal.text)}
    other_words = sum(
        _word_count(token)
        for token in content
        if not in_literals.issuperset(token.pieces) and token.text.lower() not in TROUBLE_WORDS
    )
    chosen = (content if settings.stop_words else tokens) or tokens
    sequence = [piece for token in chosen for piece in token.pieces]
    words = _words(chosen, synonyms)
    idf = {term: 1.0 for word in words for term in word.terms}
    return Query(
        text,
        kind_of(text, settings),
        words,
        sequence,
        literals,
        other_words,
        has_synonym,
        idf,
        language=analyser.language,
    )


def prune(query: Query, counts: Callable[[Sequence[str]], list[int]]) -> Query:
    """Cut a pasted log down to the rarest of its words and literals that are indexed, which its timestamps are not."""
    if _within_limits(query.words) == query.words and len(query.literals) <= _MOST_LITERALS:
        return query
    count = dict(zip(query.terms, counts(query.terms), strict=True))
    rarest = {word.text: _rarest(word, count) or math.inf for word in query.words}
    words = sorted(query.words, key=lambda word: rarest[word.text])

    def is_unindexed(literal: Literal) -> bool:
        """A code within a path is no word of the query, but is one of its terms."""
        if literal.text in rarest:
            return rarest[literal.text] == math.inf
        return literal.shape is Shape.CODE and not count.get(literal.terms[0])

    literals = sorted(query.literals, key=lambda one: (is_unindexed(one), one.shape is not Shape.CODE))
    return query._replace(words=_within_limits(words), literals=literals[:_MOST_LITERALS])


def scaled_idf(count: int, chunks: int) -> float:
    """BM25's inverse document frequency, scaled so that a term in no chunk has 1."""
    return math.log((chunks + 1) / (count + 0.5)) / math.log((chunks + 1) / 0.5)


def _rarest(word: Word, count: dict[str, int]) -> int:
    stems = {stem for variant in word.variants for stem in variant}.difference(word.pieces)
    return min(count[term] for term in word.terms if term not in stems)


def _within_limits(words: list[Word]) -> list[Word]:
    """Terms are limited as well as words, because a path or a hash is one word of many terms."""
    before = accumulate((len(word.terms) for word in words), initial=0)
    return [word for word, terms in zip(words[:_MOST_WORDS], before, strict=False) if terms < _MOST_TERMS]


def _ends(text: str) -> str:
    half = _LONGEST_QUERY // 2
    return text if len(text) <= _LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"


def kind_of(text: str, settings: Settings) -> Kind:
    quotes = '"' in text or is_quoting(text) or (settings.apostrophe_quotes and "'" in text)
    return "lexical" if len(text.split()) <= _SHORT_QUERY or quotes or re.search(r"\d", text) else "descriptive"


def _word_count(token: Token) -> int:
    """Unspaced text has a word in about every two characters."""
    return 1 if token.forms else (len(token.pieces) + 1) // 2


def _words(tokens: list[Token], synonyms: dict[Phrase, list[Phrase]]) -> list[Word]:
    repeats = Counter(token.terms for token in tokens)
    words = []
    for token in {token.terms: token for token in tokens}.values():
        alike = [other for phrase, others in synonyms.items() if set(phrase) & set(token.pieces) for other in others]
        weighted = [(other, _SYNONYM_WEIGHT / len(other) ** 0.5) for other in alike]
        weighted += [(token.parts, _PART_WEIGHT), (token.respelt, _PART_WEIGHT), (token.wholes, _WHOLE_WEIGHT)]
        emphasis = repeats[token.terms] ** 0.5
        terms = {
            term: weight * emphasis for some, weight in (*weighted, (token.pieces, 1.0)) for term in some[:_MOST_WORDS]
        }
        alternatives = tuple(filter(None, (*alike, token.wholes[:1], token.respelt)))
        phrase_terms = frozenset(terms).difference(token.terms, *(other for other in alike if len(other) == 1))
        word = Word(token.text, token.pieces[:_MOST_WORDS], terms, alternatives)
        words.append(word._replace(synonyms=tuple(alike), phrase_terms=phrase_terms) if alike else word)
    return words


def _synonyms(tokens: list[Token], analyser: Analyser, entries: Sequence[str]) -> Iterator[tuple[Phrase, list[Phrase]]]:
    """Each phrase of a synonym entry that is in the query, with the entry's other phrases."""
    said = spaced(piece for token in tokens for piece in token.pieces)
    for entry in entries:
        phrases = list(filter(None, map(analyser.phrase, entry.split("="))))
        for phrase in phrases:
            if spaced(phrase) in said:
                yield phrase, [other for other in phrases if other != phrase]
