"""Reads a half-typed query as words, each with the terms that it may stand for."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from twofold.caches import until_close
from twofold.stores.protocol import IndexReader, ask
from twofold.stores.questions import Completions, Occurs, SimilarForms
from twofold.stores.values import PhraseQuery
from twofold.text import tokens
from twofold.text.analysis import IN_HEADING, IN_TITLE, Analyser, all_analysers, form_of
from twofold.text.folding import fold
from twofold.text.spelling import allowed_edits, starts_alike

_MOST_WORDS = 12
# How many completions are taken from the words of titles, and again from those of headings.
_COMPLETIONS = 12
# More are taken after other words, because the commonest completions may not be those that follow these words.
_AFTER_WORDS = 60
_CORRECTIONS = 4


class Word(NamedTuple):
    """`starts` are the folded texts that a word of a heading may start with, and `stems` those that it may have."""

    typed: str
    starts: tuple[str, ...]
    stems: tuple[str, ...]
    terms: dict[str, float]  # The weighted terms for the keyword search.
    is_stop_word: bool = False
    correction: str = ""


def read_words(reader: IndexReader, analyser: Analyser, query: str) -> list[Word]:
    """The last word is completed."""
    found, words = analyser.tokens(query)[:_MOST_WORDS], []
    for at, token in enumerate(found, 1):
        if not token.forms:  # Unspaced text, in which any character may start a word.
            words.append(Word(token.text, (fold(token.text),), (), dict.fromkeys(token.pieces, 1.0)))
            continue
        name = tokens.tidy(token.text).removesuffix("'s")
        pieces = tokens.pieces(name)[:_MOST_WORDS]
        for number, piece in enumerate(pieces, 1):
            start, forms = fold(piece), [piece]
            is_last = at == len(found) and number == len(pieces)
            if is_last:
                # `jest.sp` is looked up as a whole first, as few words start so.
                forms += _completions(reader, form_of(name), _COMPLETIONS) if number > 1 else []
                forms += (
                    _completions(reader, start, _AFTER_WORDS if words else _COMPLETIONS, not words)
                    if len(forms) == 1
                    else []
                )
            stems = tuple(_terms(reader, [piece]) if len(start) > 1 else ())
            is_stop_word = not is_last and analyser.is_stop_word(piece)
            words.append(Word(piece, (start,), stems, _terms(reader, forms), is_stop_word))
    return words


def forgiving(reader: IndexReader, words: Sequence[Word], typos: bool) -> list[Word]:
    """Stop words are dropped. A word that no title or heading has is completed, or failing that corrected."""
    words = [word for word in words if not word.is_stop_word]
    # A word's own term comes first, and then its commonest completion.
    terms = [term for word in words for term in list(word.terms)[:2]]
    known = set(compress(terms, reader.read([Occurs(PhraseQuery(("search_terms",), (term,))) for term in terms])))
    return [_forgiven(reader, word, typos) if known.isdisjoint(word.terms) else word for word in words]


def _forgiven(reader: IndexReader, word: Word, typos: bool) -> Word:
    [typed] = word.starts
    if forms := _completions(reader, typed, _COMPLETIONS):
        return word._replace(terms=_terms(reader, forms))
    if not typos or not (edits := allowed_edits(typed)):
        return word
    for start in (typed[:2], typed[1::-1], typed[0]):
        if near := _starting_nearly(typed, _completions(reader, start), edits):
            break
    else:  # A store that reads completions from a sample of its chunks may lack a rare word.
        similar = ask(reader, SimilarForms(typed, edits)) or []
        near = _starting_nearly(typed, [form for form in similar if starts_alike(typed, form)], edits)
    if not near:
        return word
    starts = tuple(dict.fromkeys(near.values()))
    return Word(word.typed, starts, (), _terms(reader, near), correction=next(iter(near)))


def _starting_nearly(typed: str, forms: Sequence[str], edits: int) -> dict[str, str]:
    """The forms whose starts are the fewest edits from what was typed, each with that start."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    found = [
        (distance, at, -len(start), start)
        for size in range(len(typed) - edits, len(typed) + edits + 1)
        for start, distance, at in process.extract(
            typed, [form[:size] for form in forms], scorer=OSA.distance, score_cutoff=edits, limit=None
        )
    ]
    near: dict[str, str] = {}
    found.sort()
    for distance, at, _, start in found:
        if distance == found[0][0] and len(near) < _CORRECTIONS:
            near.setdefault(forms[at], start)
    return near


def _completions(reader: IndexReader, start: str, most: int | None = None, titles_suffice: bool = False) -> list[str]:
    """Words of titles, then words of headings. With `titles_suffice`, the latter only if the former are too few."""
    forms = (ask(reader, Completions(IN_TITLE + start)) or [])[:most]
    if not (titles_suffice and len(forms) == most):
        forms += (ask(reader, Completions(IN_HEADING + start)) or [])[:most]
    return list({form[1:]: None for form in forms})


def _terms(reader: IndexReader, forms: Iterable[str]) -> dict[str, float]:
    analysers = all_analysers(reader.generation)
    return {term: 1.0 for form in forms for one in analysers for term in _stems(form, one)}


@until_close
@lru_cache(2**14)
def _stems(form: str, analyser: Analyser) -> tuple[str, ...]:
    return analyser.phrase(form)
