"""Words that one writer joins and another keeps apart: "log in" and "login", "Frist" and "Lieferfrist"."""

from twofold.search.query.corrections import replace_words, terms_of_forms, with_corrections
from twofold.search.query.lexicon import Lexicon, as_form
from twofold.search.query.parse import Query, Word
from twofold.stores.questions import Occurs
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import IN_TITLE, backwards
from twofold.text.folding import fold

_MOST_TOKENS = 8
_SHORTEST_HALF, _SHORTEST_PART = 2, 4
_MOST_COMPOUNDS = 6


def join_last_words(query: Query, lexicon: Lexicon) -> Query:
    """Replace the last two words by one, if titles write them only so. Elsewhere the "in" of "log in" may lead on."""
    said, analyser = query.text.rstrip("?!.").split(), query.analyser
    if lexicon.settings.typos == "off" or not 2 <= len(said) <= _MOST_TOKENS:
        return query
    first, second = said[-2:]
    if not (first + second).isalpha() or min(len(first), len(second)) < _SHORTEST_HALF or analyser.is_stop_word(first):
        return query
    apart, joined = f"{first} {second}", fold(first + second)
    as_one, as_two = as_form(IN_TITLE + joined), PhraseQuery(("title",), analyser.phrase(apart))
    lexicon.answers.prefetch([Occurs(as_two)])
    if not lexicon.occurs(as_one, usually=False) or lexicon.occurs(as_two, usually=False):
        return query
    query = replace_words(query, {apart: joined}, lexicon)
    halves = [half for half in (first, second) if not analyser.is_stop_word(half)]
    terms = terms_of_forms([joined, *halves], query)
    words = [with_corrections(word, terms) if word.text == joined else word for word in query.words]
    return query._replace(words=words)


def split(word: Word, query: Query, lexicon: Lexicon) -> str:
    """The word as two that a page has side by side, or nothing."""
    typed, analyser = fold(word.text), query.analyser
    halves = [(typed[:cut], typed[cut:]) for cut in range(_SHORTEST_PART - 1, len(typed) - _SHORTEST_HALF + 1)]
    texts = [f"{first} {second}" for first, second in halves if not analyser.is_stop_word(first)]
    phrases = [PhraseQuery(("text", "title"), analyser.phrase(text)) for text in texts]
    found = lexicon.occurring(phrases, usually=False)
    return texts[phrases.index(found[0])] if found else ""


def containing(word: Word, query: Query, lexicon: Lexicon) -> list[str]:
    """In a language that joins its nouns, the compounds that end or start with the word."""
    if not any(analyser.joins_nouns for analyser in query.analysers) or len(typed := fold(word.text)) < _SHORTEST_PART:
        return []
    # The compound may have a shorter inflection than the word.
    shortest = max(len(word.pieces[0]), len(typed) - 2, _SHORTEST_PART)
    stems = [typed[:end] for end in range(len(typed), shortest - 1, -1)]
    # A long word is also indexed in reverse, after a mark, so a completion of that finds words by their ends.
    ending = [form[:0:-1] for stem in stems for form in lexicon.completions(backwards(stem))]
    found = dict.fromkeys([*ending, *lexicon.completions(typed)])
    return [form for form in found if len(form) - len(typed) >= _SHORTEST_PART - 1][:_MOST_COMPOUNDS]
