"""Step 1: reads a query. It is text, never syntax."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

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


@dataclass(frozen=True)
class Word:
    """One token of the query, with the weight of each term that matches it. A stand-in, whole, matches it too."""

    text: str
    pieces: tuple[str, ...]
    terms: dict[str, float]
    stand_ins: tuple[Phrase, ...]
    corrections: tuple[str, ...] = ()


@dataclass(frozen=True)
class Query:
    """`sequence` is its words' terms in order. `other_words` counts those that say more than its literals do."""

    text: str
    kind: Kind
    words: list[Word]
    sequence: list[str]
    literals: list[Literal]
    other_words: int
    has_synonym: frozenset[str]

    @property
    def terms(self) -> list[str]:
        return list({term: None for word in self.words for term in word.terms})


def read_query(text: str, analyser: Analyser, settings: Settings) -> Query:
    text = storable(_ends(text.strip()))
    if len(normal := normalise(text)) > _LONGEST_QUERY:  # One character can stand for eighteen.
        text = _ends(normal)
    tokens = analyser.tokens(text)
    telling = [token for token in tokens if not analyser.is_stop_word(token.text)]
    literals = find_literals(text, analyser)
    synonyms = dict(_synonyms(tokens, analyser, settings.synonyms))
    has_synonym = frozenset(literal.text for literal in literals if analyser.phrase(literal.text) in synonyms)
    in_literals = {piece for literal in literals for piece in analyser.phrase(literal.text)}
    other_words = sum(
        _word_count(token)
        for token in telling
        if not in_literals.issuperset(token.pieces) and token.text.lower() not in TROUBLE_WORDS
    )
    chosen = (telling if settings.stop_words else tokens) or tokens
    sequence = [piece for token in chosen for piece in token.pieces]
    return Query(text, _kind(text, settings), _words(chosen, synonyms), sequence, literals, other_words, has_synonym)


def focus(query: Query, counts: Callable[[Sequence[str]], list[int]]) -> Query:
    """Cut a pasted log down to its rarest words and literals that pages hold. Its ids and timestamps match nothing."""
    if _fitting(query.words) == query.words and len(query.literals) <= _MOST_LITERALS:
        return query
    count = dict(zip(query.terms, counts(query.terms), strict=True))
    rarest = {word.text: min(count[term] for term in word.terms) or math.inf for word in query.words}
    words = sorted(query.words, key=lambda word: rarest[word.text])

    def is_unheld(literal: Literal) -> bool:
        """A code within a path is no word of the query, but is one of its terms."""
        if literal.text in rarest:
            return rarest[literal.text] == math.inf
        return literal.shape is Shape.CODE and not count.get(literal.terms[0])

    literals = sorted(query.literals, key=lambda one: (is_unheld(one), one.shape is not Shape.CODE))
    return replace(query, words=_fitting(words), literals=literals[:_MOST_LITERALS])


def _fitting(words: list[Word]) -> list[Word]:
    """A path or a hash is one word of many terms, and it is terms that cost."""
    before = accumulate((len(word.terms) for word in words), initial=0)
    return [word for word, terms in zip(words[:_MOST_WORDS], before, strict=False) if terms < _MOST_TERMS]


def _ends(text: str) -> str:
    half = _LONGEST_QUERY // 2
    return text if len(text) <= _LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"


def _kind(text: str, settings: Settings) -> Kind:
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
        weighted += [(token.parts, _PART_WEIGHT), (token.wholes, _WHOLE_WEIGHT)]
        emphasis = repeats[token.terms] ** 0.5
        terms = {
            term: weight * emphasis for some, weight in (*weighted, (token.pieces, 1.0)) for term in some[:_MOST_WORDS]
        }
        stand_ins = tuple(filter(None, (*alike, token.wholes[:1])))
        words.append(Word(token.text, token.pieces[:_MOST_WORDS], terms, stand_ins))
    return words


def _synonyms(tokens: list[Token], analyser: Analyser, entries: Sequence[str]) -> Iterator[tuple[Phrase, list[Phrase]]]:
    """Each phrase of an entry that the query holds, with the entry's other phrases."""
    said = spaced(piece for token in tokens for piece in token.pieces)
    for entry in entries:
        phrases = list(filter(None, map(analyser.phrase, entry.split("="))))
        for phrase in phrases:
            if spaced(phrase) in said:
                yield phrase, [other for other in phrases if other != phrase]
