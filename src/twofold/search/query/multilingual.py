"""Reads a query in each language that the search may see. A knowledge base in one language skips all of this."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from twofold.search.inputs import Search
from twofold.search.query.parse import Query, Word, read_query, scaled_idf
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import Analyser, analyser_for, language_mark
from twofold.text.languages import code_of
from twofold.text.literals import Shape

# A longer text is a paste, and the rest of it is read in one language only.
_LONGEST = 1000
# One stop word may be another language's subject, as the French "car" and the German "war" are.
_LEAST_STOP_WORDS = 2


def in_each_language(search: Search, query: Query) -> tuple[Search, Query]:
    """The query as its likeliest language reads it, with each word's stems in the others as alternatives."""
    generation = search.reader.generation
    others = sorted({*map(code_of, generation.other_languages)} - {generation.language})
    if not others:
        return search, query
    # No stage of the trace, which would tell of restricted pages. If the index fails, the keyword leg reports that.
    with suppress(Exception):
        marks = search.reader.matches([PhraseQuery(("forms",), (language_mark(one),)) for one in others], 1)
        if seen := [one for one, chunks in zip(others, marks, strict=True) if chunks]:
            return _merged(search, query.text, [analyser_for(one) for one in (generation.language, *seen)])
    return search, query


def _merged(search: Search, text: str, analysers: Sequence[Analyser]) -> tuple[Search, Query]:
    readings = {analyser: read_query(text[:_LONGEST], analyser, search.settings) for analyser in analysers}
    stems = list({piece: None for one in readings.values() for word in one.words for piece in word.pieces})
    chunks, found = search.reader.frequencies(stems)
    counts = dict(zip(stems, found, strict=True))

    def fit(analyser: Analyser) -> tuple[int, int]:
        stop_words = sum(analyser.is_stop_word(token.text) for token in analyser.tokens(text[:_LONGEST]))
        indexed = sum(all(map(counts.get, word.pieces)) for word in readings[analyser].words)
        return stop_words if stop_words >= _LEAST_STOP_WORDS else 0, stop_words + indexed

    lead, *rest = ordered = sorted(analysers, key=fit, reverse=True)
    query = readings[lead] if len(text) <= _LONGEST else read_query(text, lead, search.settings)
    by_text = [{word.text: word for word in readings[analyser].words} for analyser in rest]
    words = [
        _with_stems(word, [some[word.text] for some in by_text if word.text in some], counts, chunks)
        for word in query.words
    ]
    literals = [
        one._replace(variants=tuple(sorted({analyser.phrase(one.text) for analyser in rest} - {one.terms})))
        if one.shape is Shape.PHRASE
        else one
        for one in query.literals
    ]
    idf = {term: 1.0 for word in words for term in word.terms}
    return search._replace(analysers=tuple(ordered)), query._replace(words=words, literals=literals, idf=idf)


def _with_stems(word: Word, others: Sequence[Word], counts: Mapping[str, int], chunks: int) -> Word:
    """A word's stems count as one term, or the stem of a language with few pages would seem rare, and win."""
    terms = {term: weight for one in (*others, word) for term, weight in one.terms.items()}
    variants = list({one.pieces: None for one in (word, *others) if len(one.pieces) == len(word.pieces)})
    for stems in map(set, zip(*variants, strict=True)):
        together = min(sum(counts.get(stem, 0) for stem in stems), chunks)
        for stem in stems if len(stems) > 1 else ():
            terms[stem] *= scaled_idf(together, chunks) / scaled_idf(counts.get(stem, 0), chunks)
    alternatives = dict.fromkeys([*(phrase for one in (word, *others) for phrase in one.alternatives), *variants[1:]])
    word = word._replace(
        synonyms=tuple({phrase: None for one in (word, *others) for phrase in one.synonyms}),
        phrase_terms=word.phrase_terms.union(*(one.phrase_terms for one in others)),
    )
    return word._replace(terms=terms, alternatives=tuple(alternatives), variants=tuple(variants[1:]))
