"""Turns text into terms."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import regex

from twofold.caches import MB, Cache, until_close
from twofold.records import Generation, Terms
from twofold.text import tokens
from twofold.text.folding import fold, normalise
from twofold.text.languages import JOINING_NOUNS, LANGUAGE_KEY, code_of, stemmer, stop_words
from twofold.text.respelling import ascii_digits, kanji_pairs, respelt, respelt_japanese
from twofold.text.symbols import symbols

# Raise this when the same text would get other terms. Stored pages are then analysed again.
VERSION = 3
IN_TITLE, IN_HEADING = "^", "~"
_LONGEST_TERM = 80
_LONGEST_NAME = 300
_SHORTEST_COMPOUND = 7
_PUNCTUATION = '.,;:!?()[]{}"*|'
_PLAIN_WORD = regex.compile(r"[A-Za-z][a-z]{0,40}|[0-9]{1,40}")
_HAN = regex.compile(r"\p{Han}")


class Token(NamedTuple):
    """A word or identifier, such as `pool.getSize`, and its terms."""

    text: str
    pieces: tuple[str, ...]  # Split at separators, in reading order: pool, getsize.
    wholes: tuple[str, ...]  # Pieces joined up: poolgetsize.
    parts: tuple[str, ...]  # Pieces split at case changes and digits: get, size.
    forms: tuple[str, ...]  # Unstemmed, for literals and spelling correction.
    respelt: tuple[str, ...] = ()  # The pieces as others write them, if that differs.

    @property
    def extras(self) -> tuple[str, ...]:
        """The terms that have no place in the reading order."""
        extras = self.wholes + self.parts
        return (
            extras + tuple(one for one in self.respelt if one not in self.pieces + extras) if self.respelt else extras
        )

    @property
    def terms(self) -> tuple[str, ...]:
        return self.pieces + self.extras


def title_mark(title: Sequence[Token]) -> str:
    """Among the forms of a page whose title is nothing but stop words, such as "While" or "About us"."""
    return "title=" + "_".join(piece for token in title for piece in token.pieces)[:_LONGEST_TERM]


def backwards(form: str) -> str:
    """A long word is also a form in reverse, so that compounds can be looked up by their ends."""
    return f"<{form[::-1]}"


def language_mark(language: str) -> str:
    """Among the forms of each chunk that is in another language than its knowledge base. No text gives this form."""
    return f"language={language}"


def spaced(terms: Iterable[str]) -> str:
    """With a space around each term, a substring test finds a term or a phrase."""
    return f" {' '.join(terms)} "


def form_of(token: str) -> str:
    """The form under which a literal is looked up. A flag keeps its dashes."""
    name = token.lstrip("-")
    return (token[: len(token) - len(name)] + tokens.whole(tokens.tidy(ascii_digits(name))))[:_LONGEST_TERM]


class Analyser:
    def __init__(self, language: str) -> None:
        self.language, self.joins_nouns = language, language in JOINING_NOUNS
        self._stem, self._stemming = stemmer(language), threading.Lock()
        self._stop_words = stop_words(language)
        self._cached_word = until_close(lru_cache(maxsize=2**17)(self._tokens_of_word))
        self._cached_token = until_close(lru_cache(maxsize=2**12)(self._token))
        terms_by_word = Cache(24 * MB, self._terms_of_word, lambda word, terms: 3 * len(word) + 60 * (len(terms) + 2))
        self.word_terms = until_close(terms_by_word).__getitem__

    def tokens(self, text: str) -> list[Token]:
        return [
            token
            for word in text.split()
            for token in (self._cached_word(word) if len(word) <= _LONGEST_TERM else self._tokens_of_word(word))
        ]

    def term_set(self, text: str) -> set[str]:
        return set(chain.from_iterable(map(self.word_terms, {*text.split()})))

    def is_stop_word(self, word: str) -> bool:
        # Capitals mark an abbreviation: IT, US, CAN.
        return word.lower() in self._stop_words and not (len(word) > 1 and word.isupper())

    def phrase(self, text: str) -> tuple[str, ...]:
        return tuple(piece for token in self.tokens(text) for piece in token.pieces)

    def terms(self, title: str, section: str, headings: Iterable[str], text: str) -> Terms:
        of_title, of_section, of_text = map(self._with_symbols, (title, section, text))
        of_headings = self._with_symbols("\n".join(heading for heading in headings if heading != title))
        is_marked = of_title and all(self.is_stop_word(token.text) for token in of_title)
        marks = [title_mark(of_title)] if is_marked else []
        anywhere = _forms(chain(of_text, of_title, of_section, of_headings))
        compounds = (one for one in anywhere if len(one) >= _SHORTEST_COMPOUND and one.isalpha())
        forms = chain(
            anywhere,
            marks,
            map(backwards, compounds) if self.joins_nouns else (),
            (IN_TITLE + form for form in (*_forms(of_title), *marks)),
            (IN_HEADING + form for form in _forms(of_headings)),
        )
        return Terms(
            _field(of_title + of_headings), _field(of_text), _field(of_title), _field(of_section), spaced(forms)
        )

    def _with_symbols(self, text: str) -> list[Token]:
        """Each symbol counts once, or a page of code would seem much longer than it is."""
        return self.tokens(text) + [Token(one, (), (one,), (), (one,)) for one in dict.fromkeys(symbols(text))]

    def _term(self, folded: str) -> str:
        if folded.isalpha() or not folded.isascii():
            with self._stemming:  # The stemmer keeps state between calls.
                folded = self._stem(folded) or folded
        return folded[:_LONGEST_TERM]

    def _terms_of_word(self, word: str) -> tuple[str, ...]:
        return (*(term for token in self.tokens(word) for term in token.terms), *symbols(word))

    def _tokens_of_word(self, word: str) -> tuple[Token, ...]:
        bare = word.strip(_PUNCTUATION)
        if bare != word:  # The word is probably cached without its punctuation.
            return self._cached_word(bare) if len(bare) <= _LONGEST_TERM else self._tokens_of_word(bare)
        if _PLAIN_WORD.fullmatch(word):
            return (Token(word, (self._term(word.lower()),), (), (), (word.lower(),)),)
        return tuple(map(self._token_found, tokens.TOKEN.finditer(normalise(word))))

    def _token_found(self, found: regex.Match[str]) -> Token:
        """Minified code is one word, too long to cache, but its short tokens repeat and are cached."""
        text = found[0]
        if found["unspaced"]:
            return self._unspaced(text)
        return self._cached_token(text) if len(text) <= _LONGEST_TERM else self._token(text)

    @staticmethod
    def _unspaced(run: str) -> Token:
        """Text without spaces, such as Chinese, is indexed as bigrams, and each Han character also by itself."""
        parts = (*_HAN.findall(run), *kanji_pairs(run)) if len(run) > 1 else ()
        other = respelt_japanese(run)
        return Token(
            run, tuple(tokens.bigrams(run)), (), parts, (), tuple(tokens.bigrams(other)) if other != run else ()
        )

    def _token(self, text: str) -> Token:
        name = tokens.tidy(text.lstrip("-"))
        if self.language == "en":  # Elsewhere an apostrophe joins two words, as in l'erreur.
            name = name.removesuffix("'s").replace("'", "")
        pieces = tokens.pieces(name)
        folded = [fold(piece) for piece in pieces]
        if len(name) > _LONGEST_NAME:
            return Token(text, tuple(map(self._term, folded)), (), (), ())
        wholes = [whole for whole in map(tokens.whole, tokens.names(name)) if whole not in folded]
        parts = [fold(part) for piece in pieces for part in tokens.parts(piece)]
        # 8.5 is a part of 8.5.5, but another version, so a search for the literal 8.5 must not match.
        named_parts = [part for part in parts if "." not in part or name[0].isalpha()]
        forms = [form_of(text), *folded, *wholes, *named_parts, *map(tokens.whole, tokens.ends(name))]
        in_order, joined, split = (tuple(map(self._term, kind)) for kind in (folded, dict.fromkeys(wholes), parts))
        others = [respelt(piece) or piece for piece in pieces]
        other_terms: tuple[str, ...] = ()
        if others != pieces or not name.isascii():
            forms += map(fold, others)
            # A stemmer knows an ending such as -ções only with its accents.
            other_terms = tuple(fold(self._term(one.casefold())) or fold(one) for one in others)
        unique = tuple(dict.fromkeys(form[:_LONGEST_TERM] for form in forms))
        return Token(text, in_order, joined, split, unique, other_terms if other_terms != in_order else ())


@cache
def analyser_for(language: str) -> Analyser:
    return Analyser(language)


def all_analysers(generation: Generation) -> list[Analyser]:
    return [
        analyser_for(one) for one in dict.fromkeys([generation.language, *map(code_of, generation.other_languages)])
    ]


def page_analyser(generation: Generation, metadata: Mapping[str, Any]) -> Analyser:
    """The one that made the terms of a page with this metadata."""
    tag = metadata.get(LANGUAGE_KEY)
    return analyser_for(code_of(tag) if tag in generation.other_languages else generation.language)


def _field(found: list[Token]) -> str:
    """Pieces come first and in order, so that phrases can be found in them."""
    in_order = [piece for token in found for piece in token.pieces]
    extras = [term for token in found if token.wholes or token.parts or token.respelt for term in token.extras]
    return spaced(in_order + extras)


def _forms(found: Iterable[Token]) -> Iterable[str]:
    return dict.fromkeys([form for token in found for form in token.forms])
