"""Corrects typos. By default a word that a visible page contains is left alone, so that no correction outranks it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from twofold.search.inputs import Search
from twofold.search.query.parse import Query, Word
from twofold.stores.protocol import PhraseQuery
from twofold.text.analysis import Analyser
from twofold.text.folding import fold
from twofold.text.spelling import allowed_edits

_MOST_CORRECTED = 6
_CORRECTION_WEIGHT = 0.5
_NEIGHBOURS = 3


def correct(search: Search, query: Query) -> Query:
    """The query with the nearest indexed words added to each of its misspelt ones."""
    typos, analyser = search.settings.typos, search.analyser
    quoted = {term for literal in query.literals for term in analyser.phrase(literal.text)}
    suspects = [
        word
        for word in query.words
        if typos != "off" and allowed_edits(word.text) and _is_plain(word) and word.pieces[0] not in quoted
    ]
    if suspects and typos == "unknown":
        stems = [stem for word in suspects for stem in word.terms]
        found = search.reader.matches([PhraseQuery(("text", "title", "section"), (stem,)) for stem in stems], 1)
        known = set(compress(stems, found))
        suspects = [word for word in suspects if known.isdisjoint(word.terms)][:_MOST_CORRECTED]
    neighbours = {word.text: near for word in suspects if (near := _nearest(search, word))}
    words = [_with_neighbours(word, neighbours.get(word.text, []), search.analysers) for word in query.words]
    return replace(query, words=words, corrections={typed: near[0] for typed, near in neighbours.items()})


def _is_plain(word: Word) -> bool:
    """Whether it is one term in each language: no identifier, and without a synonym."""
    return len(word.terms) == 1 + len(word.variants)


def _nearest(search: Search, word: Word) -> list[str]:
    typed = fold(word.text)
    for edits in range(1, allowed_edits(word.text) + 1):
        similar = search.reader.similar_forms(typed, edits)
        # People seldom mistype a first letter, unless they swap it. Without this, "settlers" would mean "letters".
        similar = [form for form in similar if form[0] == typed[0] or form[:2] == typed[1::-1]]
        if near := [form for form in similar if form != typed and not search.analyser.is_stop_word(form)]:
            return near[:_NEIGHBOURS]
    return []


def _with_neighbours(word: Word, near: list[str], analysers: Sequence[Analyser]) -> Word:
    corrections = {term: _CORRECTION_WEIGHT for form in near for one in analysers for term in one.phrase(form)}
    return replace(word, terms=corrections | word.terms, corrections=tuple(corrections))
