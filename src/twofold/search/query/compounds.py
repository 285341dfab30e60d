"""Words that one writer joins and another keeps apart: "log in" and "login", "Frist" and "Lieferfrist"."""

import math
from itertools import pairwise

from twofold.search.inputs import Search
from twofold.search.query.parse import Query, Word
from twofold.search.query.widening import held_forms
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import IN_TITLE, backwards
from twofold.text.folding import fold

_MOST_TOKENS = 8
_SHORTEST_HALF, _SHORTEST_PART = 2, 4
_MOST_COMPOUNDS = 6


def joined(search: Search, query: Query) -> dict[tuple[str, str], str]:
    """The pairs of neighbouring words that a page writes as one."""
    said = query.text.rstrip("?!.").split()
    pairs = {
        (first, second): fold(first + second)
        for first, second in (pairwise(said) if len(said) <= _MOST_TOKENS else ())
        if (first + second).isalpha()
        and min(len(first), len(second)) >= _SHORTEST_HALF
        and not search.analyser.is_stop_word(first)
    }
    held = held_forms(search, list(pairs.values()))
    return {pair: form for pair, form in pairs.items() if form in held}


def usage(search: Search, pair: tuple[str, str], form: str) -> float:
    """From 0 to 1, how usual the joined form is beside its halves. A rare `logFiles` must not outscore "log files"."""
    halves = " ".join(half for half in pair if not search.analyser.is_stop_word(half))
    as_one, *apart = search.reader.frequencies([*search.analyser.phrase(form)[:1], *search.analyser.phrase(halves)])[1]
    return math.sqrt(min((as_one + 1) / (min(apart, default=0) + 1), 1.0))


def is_titled_as_one(search: Search, pair: tuple[str, str], form: str) -> bool:
    apart = PhraseQuery(("title",), search.analyser.phrase(" ".join(pair)))
    as_one, as_two = search.reader.matches([PhraseQuery(("forms",), (IN_TITLE + form,)), apart], 1)
    return bool(as_one) and not as_two


def split(search: Search, word: Word) -> list[str]:
    """The word as two that a page has side by side."""
    typed = fold(word.text)
    halves = [(typed[:at], typed[at:]) for at in range(_SHORTEST_PART - 1, len(typed) - _SHORTEST_HALF + 1)]
    ways = [" ".join(pair) for pair in halves if not search.analyser.is_stop_word(pair[0])]
    phrases = [PhraseQuery(("text", "title"), search.analyser.phrase(way)) for way in ways]
    found = search.reader.matches(phrases, 1) if phrases else []
    return [way for way, chunks in zip(ways, found, strict=True) if chunks][:1]


def containing(search: Search, word: Word) -> list[str]:
    """In a language that joins its nouns, the compounds that end or start with the word."""
    typed, reader = fold(word.text), search.reader
    if len(typed) < _SHORTEST_PART or not any(one.joins_nouns for one in search.analysers):
        return []
    # The compound may have a shorter ending than the word.
    parts = [typed[:end] for end in range(len(typed), max(len(word.pieces[0]), len(typed) - 2, _SHORTEST_PART) - 1, -1)]
    ending = [form[:0:-1] for part in parts for form in reader.completions(backwards(part))]
    found = dict.fromkeys([*ending, *reader.completions(typed)])
    return [form for form in found if len(form) - len(typed) >= _SHORTEST_PART - 1][:_MOST_COMPOUNDS]
