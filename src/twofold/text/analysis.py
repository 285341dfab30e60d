"""Turns text into terms."""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import regex

from twofold.caches import MB, Cache, until_close
from twofold.records import Generation, Terms
from twofold.text import tokens
from twofold.text.british import AMBIGUOUS
from twofold.text.folding import fold, normalise
from twofold.text.languages import JOINING_NOUNS, LANGUAGE_KEY, code_of, stemmer, stop_words
from twofold.text.prefixes import WITHOUT_PREFIXES, detach_from_latin, without_prefixes
from twofold.text.quantities import is_number_and_unit, split_unit, unit_in_words
from twofold.text.respelling import ascii_digits, kanji_pairs, respelt, respelt_japanese
from twofold.text.symbols import symbols

# Raise this when the same text would get other terms. Stored pages are then analysed again.
VERSION = 4
# From this version on, British spellings, joined units and prefixes of Latin words change a text's pieces. A query
# for an older generation must do without that, or it would miss the terms that are stored.
_UNIFIES_FROM = 4
IN_TITLE, IN_HEADING = "^", "~"
_LONGEST_TERM = 80
_LONGEST_NAME = 300
_SHORTEST_COMPOUND = 7
_PUNCTUATION = '.,;:!?()[]{}"*|'
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,40}|[0-9]{1,40}")
_HAN = regex.compile(r"\p{Han}")


class Token(NamedTuple):
    """A word or identifier, such as `pool.getSize`, and its terms."""

    text: str
    pieces: tuple[str, ...]  # Split at separators, in reading order: pool, getsize.
    wholes: tuple[str, ...]  # Pieces joined up: poolgetsize.
    parts: tuple[str, ...]  # Pieces split at case changes and digits: get, size.
    forms: tuple[str, ...]  # Unstemmed, for literals and spelling correction.
    respelt: tuple[str, ...] = ()  # The pieces as others write them, if that differs.
    unprefixed: tuple[str, ...] = ()  # Each way to read a Hebrew or Arabic piece without its prefixes.

    @property
    def extras(self) -> tuple[str, ...]:
        """The terms that have no place in the reading order."""
        extras = self.wholes + self.parts + self.unprefixed
        if not self.respelt:
            return extras
        return extras + tuple(term for term in self.respelt if term not in self.pieces + extras)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.pieces + self.extras


class _Analysed(NamedTuple):
    """The terms of a word or a text, in the shape in which they are stored. Each term is followed by a space."""

    pieces: str
    extras: str
    forms: tuple[str, ...]


def title_mark(title: Sequence[Token]) -> str:
    """The marker that is indexed for a page whose title is only stop words, such as "While" or "About us"."""
    return "title=" + "_".join(piece for token in title for piece in token.pieces)[:_LONGEST_TERM]


def backwards(form: str) -> str:
    """The reversed form, which is indexed for a long word so that compounds can be looked up by their ends."""
    return f"<{form[::-1]}"


def language_mark(language: str) -> str:
    """The marker that is indexed for a chunk outside the knowledge base's main language. No text gives this form."""
    return f"language={language}"


def spaced(terms: Iterable[str]) -> str:
    """With a space around each term, a substring test finds a term or a phrase."""
    return f" {' '.join(terms)} "


def form_of(token: str) -> str:
    """The form under which a literal is looked up. A flag keeps its dashes."""
    name = token.lstrip("-")
    return (token[: len(token) - len(name)] + tokens.whole(tokens.tidy(ascii_digits(name))))[:_LONGEST_TERM]


class Analyser:
    def __init__(self, language: str, version: int = VERSION) -> None:
        self._version, self._unifies = version, version >= _UNIFIES_FROM
        self.language, self.joins_nouns = language, language in JOINING_NOUNS
        self._stem, self._stemming = stemmer(language, self._unifies), threading.Lock()
        self._stop_words = stop_words(language)
        self._cached_word = until_close(lru_cache(maxsize=2**17)(self._tokens_of_word))
        self._cached_token = until_close(lru_cache(maxsize=2**14)(self._token))
        terms_by_word = Cache(24 * MB, self._terms_of_word, lambda word, terms: 3 * len(word) + 60 * (len(terms) + 2))
        self._cached_analysis = until_close(lru_cache(maxsize=2**17)(self._analyse_word))
        self._cached_term = until_close(lru_cache(maxsize=2**15)(self._stemmed))
        self.word_terms = until_close(terms_by_word).__getitem__

    def in_language(self, language: str) -> "Analyser":
        """The analyser of the same version for another language."""
        return analyser_for(language, self._version)

    def tokens(self, text: str) -> list[Token]:
        return [
            token
            for word in text.split()
            for token in (self._cached_word(word) if len(word) <= _LONGEST_TERM else self._tokens_of_word(word))
        ]

    def term_set(self, text: str) -> set[str]:
        return set(chain.from_iterable(map(self.word_terms, {*text.split()})))

    def content_terms(self, text: str) -> set[str]:
        return {piece for token in self.tokens(text) if not self.is_stop_word(token.text) for piece in token.pieces}

    def is_stop_word(self, word: str) -> bool:
        # Capitals mark an abbreviation: IT, US, CAN.
        return word.lower() in self._stop_words and not (len(word) > 1 and word.isupper())

    def phrase(self, text: str) -> tuple[str, ...]:
        return tuple(piece for token in self.tokens(text) for piece in token.pieces)

    def is_quantity(self, token: str) -> bool:
        """Whether the token is a number with its unit, such as `25MB`, `25-MB` or `100MB/s`."""
        if not self._unifies or not token[:1].isdigit():
            return False
        amount, _, per = token.partition("/")
        pieces = self._pieces(tokens.tidy(amount))
        return is_number_and_unit(pieces) and (not per or per.isalpha())

    def terms(self, title: str, section: str, headings: Iterable[str], text: str) -> Terms:
        of_title, of_section, of_text = map(self._analyse, (title, section, text))
        of_headings = self._analyse("\n".join(heading for heading in headings if heading != title))
        marks = self._title_marks(title)
        forms = list(dict.fromkeys(of_text.forms + of_title.forms + of_section.forms + of_headings.forms))
        compounds = (form for form in forms if len(form) >= _SHORTEST_COMPOUND and form.isalpha())
        reversed_compounds = list(map(backwards, compounds)) if self.joins_nouns else []
        in_title = [IN_TITLE + form for form in (*dict.fromkeys(of_title.forms), *marks)]
        in_headings = [IN_HEADING + form for form in dict.fromkeys(of_headings.forms)]
        return Terms(
            _field(of_title, of_headings),
            _field(of_text),
            _field(of_title),
            _field(of_section),
            spaced(forms + marks + reversed_compounds + in_title + in_headings),
        )

    def _title_marks(self, title: str) -> list[str]:
        found = self.tokens(title)
        has_only_stop_words = found and all(self.is_stop_word(token.text) for token in found) and not symbols(title)
        return [title_mark(found)] if has_only_stop_words else []

    def _analyse(self, text: str) -> _Analysed:
        """This is indexing's inner loop, so it only joins what is cached for each word."""
        cached, uncached = self._cached_analysis, self._analyse_word
        words = [cached(word) if len(word) <= _LONGEST_TERM else uncached(word) for word in text.split()]
        # Each symbol counts once, or a page of code would seem much longer than it is.
        words += [_Analysed("", f"{symbol} ", (symbol,)) for symbol in dict.fromkeys(symbols(text))]
        if not words:
            return _Analysed("", "", ())
        pieces, extras, forms = zip(*words, strict=True)
        return _Analysed("".join(pieces), "".join(extras), tuple(chain.from_iterable(forms)))

    def _analyse_word(self, word: str) -> _Analysed:
        bare = word.strip(_PUNCTUATION)
        if bare != word and len(bare) <= _LONGEST_TERM:  # The word is probably cached without its punctuation.
            return self._cached_analysis(bare)
        pieces: list[str] = []
        extras: list[str] = []
        forms: list[str] = []
        for token in self._tokens_of_word(bare):
            pieces += token.pieces
            extras += token.extras
            forms += token.forms
        return _Analysed(" ".join([*pieces, ""]), " ".join([*extras, ""]), tuple(forms))

    def _term(self, folded: str) -> str:
        return self._cached_term(folded) if len(folded) <= _LONGEST_TERM else self._stemmed(folded)

    def _stemmed(self, folded: str) -> str:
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
        if _PLAIN_WORD.fullmatch(word) and word.lower() not in AMBIGUOUS:
            return (Token(word, (self._term(word.lower()),), (), (), (word.lower(),)),)
        if word.isascii() and word.isalnum():  # It is one token, which the slow pattern need not look for.
            return (self._token(word),)
        word = detach_from_latin(normalise(word)) if self._unifies else normalise(word)
        return tuple(map(self._token_found, tokens.TOKEN.finditer(word)))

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

    def _pieces(self, name: str) -> list[str]:
        pieces = tokens.pieces(name)
        return list(chain.from_iterable(map(split_unit, pieces))) if self._unifies else pieces

    def _unprefixed(self, folded: Sequence[str], own_terms: Sequence[str]) -> tuple[str, ...]:
        if self.language in WITHOUT_PREFIXES:
            return ()
        terms = (self._term(rest) for piece in folded for rest in without_prefixes(piece))
        return tuple(term for term in dict.fromkeys(terms) if term not in own_terms)

    def _token(self, text: str) -> Token:
        name = tokens.tidy(text.lstrip("-"))
        if self.language == "en":  # Elsewhere an apostrophe joins two words, as in l'erreur.
            name = name.removesuffix("'s").replace("'", "")
        pieces = self._pieces(name)
        folded = list(map(fold, pieces))
        in_order = tuple(map(self._term, folded))
        if len(name) > _LONGEST_NAME:
            return Token(text, in_order, (), (), ())
        wholes = [whole for whole in map(tokens.whole, tokens.names(name)) if whole not in folded]
        parts = [fold(part) for piece in pieces for part in tokens.parts(piece)]
        # 8.5 is a part of 8.5.5, but another version, so a search for the literal 8.5 must not match.
        named_parts = [part for part in parts if "." not in part or name[0].isalpha()]
        forms = [form_of(text), *folded, *wholes, *named_parts, *map(tokens.whole, tokens.ends(name))]
        respelt_pieces = [respelt(piece) or piece for piece in pieces]
        respelt_terms: tuple[str, ...] = ()
        if respelt_pieces != pieces or not name.isascii():
            forms += map(fold, respelt_pieces)
            # A stemmer knows an ending such as -ções only with its accents.
            respelt_terms = tuple(fold(self._term(piece.casefold())) or fold(piece) for piece in respelt_pieces)
        if len(pieces) == 2 and self.is_quantity(text):
            respelt_terms = (fold(respelt_pieces[0]), self._term(unit_in_words(folded[1])))
        return Token(
            text,
            in_order,
            tuple(map(self._term, dict.fromkeys(wholes))),
            tuple(map(self._term, parts)),
            tuple({form[:_LONGEST_TERM]: None for form in forms}),
            respelt_terms if respelt_terms != in_order else (),
            () if name.isascii() else self._unprefixed(folded, in_order),
        )


_cached_analyser = cache(Analyser)


def analyser_for(language: str, version: int = VERSION) -> Analyser:
    return _cached_analyser(language, version)


def main_analyser(generation: Generation) -> Analyser:
    """The analyser that made the terms of the generation's pages in its main language."""
    return analyser_for(generation.language, generation.analyser)


def all_analysers(generation: Generation) -> list[Analyser]:
    languages = dict.fromkeys([generation.language, *map(code_of, generation.other_languages)])
    return [analyser_for(language, generation.analyser) for language in languages]


def page_analyser(generation: Generation, metadata: Mapping[str, Any]) -> Analyser:
    """The analyser that made the terms of a page with this metadata."""
    tag = metadata.get(LANGUAGE_KEY)
    language = code_of(tag) if tag in generation.other_languages else generation.language
    return analyser_for(language, generation.analyser)


def _field(*texts: _Analysed) -> str:
    """Pieces come first and in order, so that phrases can be found in them."""
    terms = "".join([text.pieces for text in texts] + [text.extras for text in texts])
    return f" {terms or ' '}"
