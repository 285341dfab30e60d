"""Forgives typos in words. A word that a visible page holds is left alone, so no correction outranks it."""

from dataclasses import replace

from twofold.search.query.parse import Query, Word
from twofold.search.view import View
from twofold.settings import Settings
from twofold.stores.protocol import PhraseQuery
from twofold.text.folding import fold
from twofold.text.spelling import allowed_edits

_MOST_CORRECTED = 6
_CORRECTION_WEIGHT = 0.5
_NEIGHBOURS = 3


def correct(query: Query, view: View, settings: Settings) -> tuple[Query, dict[str, str]]:
    """The query with corrections beside its words, and the best correction of each."""
    quoted = {term for literal in query.literals for term in view.analyser.phrase(literal.text)}
    suspects = [
        word
        for word in query.words
        if settings.typos != "off"
        and allowed_edits(word.text)
        and len(word.terms) == 1
        and word.pieces[0] not in quoted
    ]
    if settings.typos == "unknown":
        holders = view.reader.matches([PhraseQuery(("text", "title", "section"), word.pieces) for word in suspects], 1)
        suspects = [word for word, held in zip(suspects, holders, strict=True) if not held][:_MOST_CORRECTED]
    neighbours = {word.text: near for word in suspects if (near := _nearest(word, view))}
    words = [_with_neighbours(word, neighbours.get(word.text, []), view) for word in query.words]
    return replace(query, words=words), {typed: near[0] for typed, near in neighbours.items()}


def _nearest(word: Word, view: View) -> list[str]:
    typed = fold(word.text)
    for edits in range(1, allowed_edits(word.text) + 1):
        similar = view.reader.similar_forms(typed, edits)
        # People seldom mistype a first letter, unless they swap it. Without this, "settlers" would mean "letters".
        similar = [form for form in similar if form[0] == typed[0] or form[:2] == typed[1::-1]]
        if near := [form for form in similar if form != typed and not view.analyser.is_stop_word(form)]:
            return near[:_NEIGHBOURS]
    return []


def _with_neighbours(word: Word, near: list[str], view: View) -> Word:
    corrections = {term: _CORRECTION_WEIGHT for form in near for term in view.analyser.phrase(form)}
    return replace(word, terms=corrections | word.terms, corrections=tuple(corrections))
