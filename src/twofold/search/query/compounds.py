"""Words that one writer joins and another keeps apart: "log in" and "login", "Frist" and "Lieferfrist"."""

import math
from itertools import pairwise

from twofold.search.query.corrections import replace_words, terms_of_forms, with_alternatives, with_corrections
from twofold.search.query.lexicon import Lexicon, as_form
from twofold.search.query.parse import Query, Word
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import IN_TITLE, backwards
from twofold.text.folding import fold

_MOST_TOKENS = 8
_SHORTEST_HALF, _SHORTEST_PART = 2, 4
_MOST_COMPOUNDS = 6


def join_last_words(query: Query, lexicon: Lexicon) -> Query:
    """Replace the last two words by one, if titles write them only so. Elsewhere the "in" of "log in" may lead on."""
    if lexicon.settings.typos == "off" or not (pairs := _joinable_pairs(query)):
        return query
    last_pair = tuple(query.text.rstrip("?!.").split()[-2:])
    if not (joined := pairs.get(last_pair)):
        return query
    apart = " ".join(last_pair)
    as_one, as_two = as_form(IN_TITLE + joined), PhraseQuery(("title",), query.analyser.phrase(apart))
    if lexicon.occurring([as_one, as_two], usually=False) != [as_one]:
        return query
    halves = [half for half in last_pair if not query.analyser.is_stop_word(half)]
    query = replace_words(query, {apart: joined}, lexicon)
    terms = terms_of_forms([joined, *halves], query)
    return query._replace(
        words=[with_corrections(word, terms) if word.text == joined else word for word in query.words]
    )


def add_joined_words(query: Query, lexicon: Lexicon) -> Query:
    """Where a page writes two neighbouring words as one, search for that too."""
    if lexicon.settings.typos == "off" or not (pairs := _joinable_pairs(query)):
        return query
    lexicon.prefetch_frequencies(term for joined in pairs.values() for term in query.analyser.phrase(joined))
    known, words = lexicon.known_forms(pairs.values(), usually=False), query.words
    for pair, joined in pairs.items():
        if joined in known:
            terms, share = terms_of_forms([joined], query), _usage(pair, joined, query, lexicon)
            words = [
                with_corrections(with_alternatives(word, terms), terms, share) if word.text in pair else word
                for word in words
            ]
    return query._replace(words=words) if known else query


def _joinable_pairs(query: Query) -> dict[tuple[str, ...], str]:
    """Each pair of neighbouring words that were typed in a short query and could be one word, with that word."""
    said = query.text.rstrip("?!.").split()
    if len(said) > _MOST_TOKENS:
        return {}
    corrected = set(query.corrections.values())
    return {
        (first, second): fold(first + second)
        for first, second in pairwise(said)
        if (first + second).isalpha()
        and min(len(first), len(second)) >= _SHORTEST_HALF
        and not query.analyser.is_stop_word(first)
        and corrected.isdisjoint((first, second))
    }


def _usage(pair: tuple[str, ...], joined: str, query: Query, lexicon: Lexicon) -> float:
    """From 0 to 1, how usual the joined form is beside its halves. A rare `logFiles` must not outscore "log files"."""
    analyser = query.analyser
    halves = " ".join(half for half in pair if not analyser.is_stop_word(half))
    as_one, *apart = lexicon.frequencies([*analyser.phrase(joined)[:1], *analyser.phrase(halves)])[1]
    return math.sqrt(min((as_one + 1) / (min(apart, default=0) + 1), 1.0))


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
