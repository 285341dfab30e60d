"""Corrects typos and completes the last word, from the words of visible pages.

Where it is clear what was meant, the query is parsed again as if that had been typed. Otherwise the guesses are only
added to the word. By default a word that a page contains is not corrected, so that no correction outranks it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twofold.search.query import compounds
from twofold.search.query.corrections import replace_words, terms_of_forms, with_corrections
from twofold.search.query.lexicon import ANYWHERE, Lexicon, anywhere, as_form
from twofold.search.query.parse import Query, Word, scaled_idf
from twofold.stores.questions import Occurs
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import IN_TITLE
from twofold.text.folding import fold
from twofold.text.spelling import allowed_edits, completing, is_plain_slip, may_complete, starts_alike

_MOST_CORRECTED = 6
_COMPLETION_WEIGHT = 0.3
_MOST_SIMILAR, _MOST_COMPLETIONS = 3, 4
# In a longer query the other words say enough, and a short unknown word is more often a real one. So beyond
# `_FEW_WORDS` the correction of a short word is only a guess, and beyond `_MANY_WORDS` it is not corrected.
_FEW_WORDS, _MANY_WORDS, _LONG_WORD = 4, 8, 7
# With fewer letters, the end of a sentence is more likely a whole word.
_CLEAR_START = 4
# A query with more words that could be typos is a paste, and their corrections are not asked for in advance.
_MOST_PREFETCHED = 20


class _Guess(NamedTuple):
    """What a word may stand for."""

    forms: list[str]  # Likeliest first.
    is_clear: bool = False  # The first form replaces the word.
    is_known: bool = False  # Pages have the word as it was typed.
    is_part: bool = False  # The forms are compounds that contain the word.


def correct_words(query: Query, lexicon: Lexicon) -> Query:
    if lexicon.settings.typos == "off" or not (guesses := _guesses(query, lexicon)):
        return query
    replacements = {typed: guess.forms[0] for typed, guess in guesses.items() if guess.is_clear}
    query = replace_words(query, replacements, lexicon)
    by_text = {replacements.get(typed, typed): guess for typed, guess in guesses.items()}
    words = [
        _with_guess(word, by_text[word.text], query, lexicon) if word.text in by_text else word for word in query.words
    ]
    reported = {typed: guess.forms[0] for typed, guess in guesses.items() if not (guess.is_known or guess.is_part)}
    return query._replace(words=words, corrections={**reported, **query.corrections})


def _guesses(query: Query, lexicon: Lexicon) -> dict[str, _Guess]:
    """The guess for each word that has one, by the word's text."""
    quoted = {term for literal in query.literals for term in query.analyser.phrase(literal.text)}
    plain = [word for word in query.words if _is_plain(word) and word.pieces[0] not in quoted]
    suspects = [word for word in plain if allowed_edits(word.text) or _singular(word, query)]
    if lexicon.settings.typos == "always":
        return {word.text: _Guess(forms) for word in suspects if (forms := _nearest(word, query, lexicon))}

    last = _unfinished_word(plain, query)
    checked = [*suspects, last] if last else suspects
    if lexicon.answers.is_batching:
        _prefetch_corrections(suspects, last, query, lexicon)
    known_terms = lexicon.known_terms({term: None for word in checked for term in word.terms}, usually=True)
    unknown = [word for word in suspects if known_terms.isdisjoint(word.terms)]

    guesses: dict[str, _Guess] = {}
    for word in suspects if len(query.words) == 1 else unknown[:_MOST_CORRECTED]:
        if forms := compounds.containing(word, query, lexicon):
            guesses[word.text] = _Guess(forms, is_known=word not in unknown, is_part=True)
    if last and last.text not in guesses:
        is_known = not known_terms.isdisjoint(last.terms)
        if guess := _completion(last, is_known, query, lexicon):
            guesses[last.text] = guess
    for word in unknown[:_MOST_CORRECTED]:
        if word.text not in guesses and _may_correct(word, query) and (guess := _correction(word, query, lexicon)):
            guesses[word.text] = guess

    # A word that stays unknown, or a proper name, suggests that the query is about something else.
    is_off_topic = any(word.text not in guesses for word in unknown)
    return {
        typed: guess._replace(is_clear=False)
        if is_off_topic or _is_proper_name(typed, query)
        else _in_context(typed, guesses, query, lexicon)
        for typed, guess in guesses.items()
    }


def _is_plain(word: Word) -> bool:
    """A word of one piece, which has no synonym, and which no earlier rewrite has corrected."""
    return len(word.pieces) == 1 and not word.synonyms and not word.corrections


def _may_correct(word: Word, query: Query) -> bool:
    return len(query.words) <= _MANY_WORDS or len(word.text) >= _LONG_WORD


def _is_proper_name(typed: str, query: Query) -> bool:
    return typed.istitle() and not query.text.istitle() and not query.text.startswith(typed)


def _singular(word: Word, query: Query) -> str:
    """Stemmers leave the s on a short acronym, as in "vms". Empty for any other word."""
    is_acronym = word.text.endswith("s") and may_complete(word.text) and word.pieces[0] == word.text.lower()
    return word.pieces[0][:-1] if is_acronym and not query.analyser.is_stop_word(word.text[:-1]) else ""


def _unfinished_word(words: Sequence[Word], query: Query) -> Word | None:
    """The last word, if it may be half typed. A word that a space or a question mark follows is finished."""
    if query.is_finished or not words:
        return None
    last = query.text.rsplit(maxsplit=1)[-1]
    if not may_complete(last) or query.analyser.is_stop_word(last):
        return None
    return next((word for word in words if word.text == last), None)


def _prefetch_corrections(suspects: Sequence[Word], last: Word | None, query: Query, lexicon: Lexicon) -> None:
    """Ask what a correction would need along with whether each word is known, which saves a typo a round trip."""
    correctable = [word for word in suspects if _may_correct(word, query)]
    if len(correctable) <= _MOST_PREFETCHED:
        for word in correctable:
            lexicon.prefetch_similar_forms(fold(word.text), allowed_edits(word.text), anywhere(word.pieces[0]))
    if last:
        lexicon.prefetch_completions(fold(last.text), anywhere(last.pieces[0]))
        if len(query.words) > _FEW_WORDS:
            lexicon.prefetch_completions(IN_TITLE + fold(last.text), anywhere(last.pieces[0]))
        else:  # Titles complete even a known word, so `_completion` asks for that itself, and may then ask this.
            lexicon.answers.prefetch([Occurs(as_form(fold(last.text)))])


def _correction(word: Word, query: Query, lexicon: Lexicon) -> _Guess | None:
    """For a word that no page has: the word split in two, or the forms that are spelt most like it."""
    is_short = len(query.words) <= _FEW_WORDS
    if is_short and (halves := compounds.split(word, query, lexicon)):
        return _Guess([halves], is_clear=True)
    if not (forms := _nearest(word, query, lexicon)):
        return None
    is_slip = (is_short or len(word.text) >= _LONG_WORD) and is_plain_slip(fold(word.text), forms[0])
    return _Guess(forms, is_clear=is_slip or len(query.words) == 1)


def _nearest(word: Word, query: Query, lexicon: Lexicon) -> list[str]:
    typed, singular = fold(word.text), _singular(word, query)
    if singular and lexicon.occurs(as_form(singular), usually=False):
        return [singular]
    for edits in range(1, allowed_edits(word.text) + 1):
        similar = (form for form in lexicon.similar_forms(typed, edits) if starts_alike(typed, form))
        if nearest := [form for form in similar if form != typed and not query.analyser.is_stop_word(form)]:
            return nearest[:_MOST_SIMILAR]
    return []


def _completion(word: Word, is_known: bool, query: Query, lexicon: Lexicon) -> _Guess | None:
    """Words of titles come first. They alone complete a word that pages have, and only in a short query."""
    typed, analyser = fold(word.text), query.analyser
    if len(query.words) > _FEW_WORDS and is_known:
        return None
    forms = completing(typed, (form.removeprefix(IN_TITLE) for form in lexicon.completions(IN_TITLE + typed)))
    if not is_known:
        forms += lexicon.completions(typed)
    by_stem: dict[tuple[str, ...], str] = {}
    for form in forms:
        if not analyser.is_stop_word(form):
            by_stem.setdefault(analyser.phrase(form), form)
    has_inflection = by_stem.pop(word.pieces, None) is not None
    if not (forms := list(by_stem.values())[:_MOST_COMPLETIONS]):
        return None
    if not is_known:
        return _Guess(forms, is_clear=len(typed) >= _CLEAR_START or len(query.words) == 1)
    # `troubl` is known only as the stem of "trouble". It is half typed if its completion is the commoner word.
    if not has_inflection and not lexicon.occurs(as_form(typed), usually=True):
        own, completed = lexicon.frequencies([word.pieces[0], analyser.phrase(forms[0])[0]])[1]
        if completed > own:
            return _Guess([*forms, typed], is_clear=True)
    return _Guess(forms, is_known=True)


def _in_context(typed: str, guesses: Mapping[str, _Guess], query: Query, lexicon: Lexicon) -> _Guess:
    """Prefer the form that pages write beside its neighbour in the query: `boiler mode` may be "boiler models"."""
    guess, analyser = guesses[typed], query.analyser
    if guess.is_part or (guess.is_clear and len(guess.forms) == 1):
        return guess
    said = [token.text for token in analyser.tokens(query.text)]
    position = said.index(typed)

    def terms_at(index: int) -> tuple[str, ...]:
        """A stop word stands beside any word, so it may choose among clear guesses, but makes none clear."""
        if not 0 <= index < len(said):
            return ()
        neighbour = said[index]
        if analyser.is_stop_word(neighbour) and not (guess.is_clear or guess.is_known):
            return ()
        is_replaced = neighbour in guesses and guesses[neighbour].is_clear
        return analyser.phrase(guesses[neighbour].forms[0] if is_replaced else neighbour)

    before, after = terms_at(position - 1)[-1:], terms_at(position + 1)[:1]
    if not before and not after:
        return guess

    def beside_neighbour(form: str, fields: tuple[str, ...]) -> PhraseQuery:
        return PhraseQuery(fields, before + analyser.phrase(form) if before else analyser.phrase(form) + after)

    # A word that pages have is replaced only for a title's sake, and only if no page has the pair as it was typed.
    places = [("title",)] if guess.is_known else [("title",), ("text",)]
    forms = {beside_neighbour(form, fields): form for fields in places for form in guess.forms}
    if guess.is_known and lexicon.occurs(beside_neighbour(typed, ANYWHERE), usually=False):
        return guess
    if not (found := lexicon.occurring(forms, usually=False)):
        return guess
    return _Guess(list(dict.fromkeys([forms[found[0]], *guess.forms])), is_clear=True)


def _with_guess(word: Word, guess: _Guess, query: Query, lexicon: Lexicon) -> Word:
    terms = terms_of_forms(guess.forms, query)
    if guess.is_part:  # A chunk with one of the compounds then counts as having the word.
        word = word._replace(alternatives=(*word.alternatives, *((term,) for term in terms)))
    if not guess.is_known:
        return with_corrections(word, terms)
    # No scaled IDF is over 1, so with this weight even the rarest completion cannot outscore the word itself.
    chunks, [frequency] = lexicon.frequencies(word.pieces)
    weight = _COMPLETION_WEIGHT * scaled_idf(frequency, chunks)
    return word._replace(terms=dict.fromkeys(terms, weight) | word.terms)
