"""Corrects typos and completes the last word, from the words of visible pages.

Where it is clear what was meant, the query is read again as if that had been typed. Otherwise the guesses are only
added to the word. By default a word that a page contains is not corrected, so that no correction outranks it.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import regex

from twofold.search.inputs import Search
from twofold.search.query import compounds, mistyped_names
from twofold.search.query.multilingual import in_each_language
from twofold.search.query.parse import Query, Word, read_query, scaled_idf
from twofold.search.query.widening import held_forms
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import IN_TITLE, analyser_for
from twofold.text.folding import fold, normalise
from twofold.text.spelling import allowed_edits, completing, is_plain_slip, may_complete, starts_alike

_MOST_CORRECTED = 6
_CORRECTION_WEIGHT, _COMPLETION_WEIGHT = 0.5, 0.3
_NEIGHBOURS, _COMPLETIONS = 3, 4
# In a longer query, the other words say enough, and a short word that no page holds is more often a real one. Past a
# few words its correction is only a guess, and past many it gets none.
_FEW_WORDS, _MANY_WORDS, _LONG_WORD = 4, 8, 7
# With fewer letters, the end of a sentence is more likely a whole word.
_CLEAR_START = 4
_ANYWHERE = ("text", "title", "section")


class _Guess(NamedTuple):
    forms: list[str]  # Likeliest first.
    is_clear: bool
    is_whole: bool = False  # Pages hold the word as it was typed.
    is_part: bool = False  # The forms are compounds that hold the word.
    share: float = 1.0  # Of the weight that a correction gets.


def correct(search: Search, query: Query) -> Query:
    if search.settings.typos == "off":
        return query
    guesses, pairs = _guesses(search, query), compounds.joined(search, query)
    for (first, second), form in pairs.items():
        # Elsewhere in a query, the "in" of "log in" may lead the next words.
        is_last = query.text.rstrip("?!.").endswith(f"{first} {second}")
        if is_last and compounds.is_titled_as_one(search, (first, second), form):
            guesses = {typed: one for typed, one in guesses.items() if typed not in (first, second)}
            halves = [half for half in (first, second) if not search.analyser.is_stop_word(half)]
            guesses[f"{first} {second}"] = _Guess([form, *halves], True)
    meant = mistyped_names.meant(search, query)
    meant |= {typed: one.forms[0] for typed, one in guesses.items() if one.is_clear}
    if meant:
        query = _read_again(search, query.text, meant)
    by_text = {meant.get(typed, typed): one for typed, one in guesses.items()}
    words = [_with_guess(search, word, by_text[word.text]) if word.text in by_text else word for word in query.words]
    for pair, form in pairs.items():
        guess = _Guess([form], False, is_part=True, share=compounds.usage(search, pair, form))
        words = [_with_guess(search, word, guess) if word.text in pair else word for word in words]
    named = {typed: one.forms[0] for typed, one in guesses.items() if not one.is_whole and not one.is_part}
    return query._replace(words=words, corrections=named | meant)


def _guesses(search: Search, query: Query) -> dict[str, _Guess]:
    quoted = {term for literal in query.literals for term in search.analyser.phrase(literal.text)}
    plain = [word for word in query.words if _is_plain(word) and word.pieces[0] not in quoted]
    suspects = [word for word in plain if allowed_edits(word.text) or _singular(search, word)]
    if search.settings.typos == "always":
        return {word.text: _Guess(near, False) for word in suspects if (near := _nearest(search, word))}
    last = next((word for word in plain if may_complete(word.text) and _is_last(search, query, word)), None)
    phrases = [PhraseQuery(_ANYWHERE, (stem,)) for word in (*suspects, *filter(None, [last])) for stem in word.terms]
    phrases = list(dict.fromkeys(phrases))
    known = {one.terms[0] for one in _held(search, phrases)}
    unknown = [word for word in suspects if known.isdisjoint(word.terms)]
    guesses = {
        word.text: _Guess(forms, False, is_whole=word not in unknown, is_part=True)
        for word in (suspects if len(query.words) == 1 else unknown[:_MOST_CORRECTED])
        if (forms := compounds.containing(search, word))
    }
    if (
        last
        and last.text not in guesses
        and (completed := _completed(search, query, last, not known.isdisjoint(last.terms)))
    ):
        guesses[last.text] = completed
    is_short = len(query.words) <= _FEW_WORDS
    for word in unknown[:_MOST_CORRECTED]:
        if word.text in guesses or (len(query.words) > _MANY_WORDS and len(word.text) < _LONG_WORD):
            continue
        if is_short and (halves := compounds.split(search, word)):
            guesses[word.text] = _Guess(halves, True)
        elif near := _nearest(search, word):
            is_slip = (is_short or len(word.text) >= _LONG_WORD) and is_plain_slip(fold(word.text), near[0])
            guesses[word.text] = _Guess(near, is_slip or len(query.words) == 1)
    # A word that stays unknown, or a proper name, suggests that the query is about something else.
    is_foreign = any(word.text not in guesses for word in unknown)
    return {
        typed: guess._replace(is_clear=False)
        if is_foreign or (typed.istitle() and not query.text.istitle() and not query.text.startswith(typed))
        else _in_context(search, query, typed, guesses)
        for typed, guess in guesses.items()
    }


def _is_plain(word: Word) -> bool:
    return len(word.pieces) == 1 and not word.synonyms


def _singular(search: Search, word: Word) -> str:
    """Stemmers leave the s on a short acronym, as in "vms"."""
    is_acronym = may_complete(word.text) and word.text.endswith("s") and word.pieces[0] == word.text.lower()
    return word.pieces[0][:-1] if is_acronym and not search.analyser.is_stop_word(word.text[:-1]) else ""


def _is_last(search: Search, query: Query, word: Word) -> bool:
    """A word that a space or a question mark follows is finished."""
    is_open = not search.request.query[-1:].isspace() and not search.analyser.is_stop_word(word.text)
    return is_open and query.text.rsplit(maxsplit=1)[-1] == word.text


def _held(search: Search, phrases: Sequence[PhraseQuery]) -> list[PhraseQuery]:
    return list(compress(phrases, search.reader.matches(phrases, 1))) if phrases else []


def _nearest(search: Search, word: Word) -> list[str]:
    typed, singular = fold(word.text), _singular(search, word)
    if singular and held_forms(search, [singular]):
        return [singular]
    for edits in range(1, allowed_edits(word.text) + 1):
        similar = (form for form in search.reader.similar_forms(typed, edits) if starts_alike(typed, form))
        if near := [form for form in similar if form != typed and not search.analyser.is_stop_word(form)]:
            return near[:_NEIGHBOURS]
    return []


def _completed(search: Search, query: Query, word: Word, is_known: bool) -> _Guess | None:
    """Words of titles come first. They alone complete a word that pages hold, and only in a short query."""
    typed, analyser = fold(word.text), search.analyser
    if is_known and len(query.words) > _FEW_WORDS:
        return None
    forms = completing(typed, (form[1:] for form in search.reader.completions(IN_TITLE + typed)))
    forms += [] if is_known else search.reader.completions(typed)
    by_stem: dict[tuple[str, ...], str] = {}
    for form in forms:
        if not analyser.is_stop_word(form):
            by_stem.setdefault(analyser.phrase(form), form)
    is_titled = by_stem.pop(word.pieces, None)
    if not (forms := list(by_stem.values())[:_COMPLETIONS]):
        return None
    if not is_known:
        return _Guess(forms, len(typed) >= _CLEAR_START or len(query.words) == 1)
    # `troubl` is known only as the stem of "trouble". It is half typed if its completion is the commoner word.
    if not is_titled and not held_forms(search, [typed]):
        own, completed = search.reader.frequencies([word.pieces[0], analyser.phrase(forms[0])[0]])[1]
        if completed > own:
            return _Guess([*forms, typed], True)
    return _Guess(forms, False, is_whole=True)


def _in_context(search: Search, query: Query, typed: str, guesses: Mapping[str, _Guess]) -> _Guess:
    """Prefer the form that pages write beside its neighbour in the query: `boiler mode` may be "boiler models"."""
    guess, phrase = guesses[typed], search.analyser.phrase
    if guess.is_part or (guess.is_clear and len(guess.forms) == 1):
        return guess
    said = [token.text for token in search.analyser.tokens(query.text)]
    at = said.index(typed)
    # A stop word stands beside any word, so it may choose among clear guesses, but makes none clear.
    is_telling = guess.is_clear or guess.is_whole
    before, after = (
        tuple(
            term
            for one in beside
            if is_telling or not search.analyser.is_stop_word(one)
            for term in phrase(guesses[one].forms[0] if one in guesses and guesses[one].is_clear else one)
        )
        for beside in (said[:at][-1:], said[at + 1 : at + 2])
    )
    if not before and not after:
        return guess

    def placed(form: str, fields: tuple[str, ...]) -> PhraseQuery:
        return PhraseQuery(fields, before[-1:] + phrase(form) if before else phrase(form) + after[:1])

    places = [("title",)] if guess.is_whole else [("title",), ("text",)]
    asked = {placed(form, fields): form for fields in places for form in guess.forms}
    held = _held(search, list(asked))
    if not held or (guess.is_whole and _held(search, [placed(typed, _ANYWHERE)])):
        return guess
    return _Guess(list(dict.fromkeys([asked[held[0]], *guess.forms])), True)


def _read_again(search: Search, text: str, meant: Mapping[str, str]) -> Query:
    typed = regex.compile(r"(?<![\w-])\L<typed>(?![\w-])", typed=list(meant))
    text = typed.sub(lambda found: meant[found[0]], normalise(text))
    query = read_query(text, analyser_for(search.reader.generation.language), search.settings)
    return in_each_language(search, query)[1]


def _with_guess(search: Search, word: Word, guess: _Guess) -> Word:
    terms = list({term: None for form in guess.forms for one in search.analysers for term in one.phrase(form)})
    if guess.is_part:
        word = word._replace(alternatives=(*word.alternatives, *((term,) for term in terms)))
    if not guess.is_whole:
        weights = dict.fromkeys(terms, _CORRECTION_WEIGHT * guess.share)
        return word._replace(terms=weights | word.terms, corrections=tuple(terms))
    # A rare completion must not outscore the word itself.
    chunks, counts = search.reader.frequencies([word.pieces[0], *terms])
    own, *others = (scaled_idf(count, chunks) for count in counts)
    weights = {term: _COMPLETION_WEIGHT * min(1.0, own / idf) for term, idf in zip(terms, others, strict=True)}
    return word._replace(terms=weights | word.terms)
