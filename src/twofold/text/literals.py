"""Finds a query's literals, which are matched exactly: quoted phrases, and tokens shaped like identifiers."""

from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple

import regex

from twofold.text import tokens
from twofold.text.analysis import Analyser, form_of
from twofold.text.folding import normalise
from twofold.text.languages import TROUBLE_WORDS


class Shape(Enum):
    PHRASE = "words in quotation marks"
    CODE = "ERR-4021, C2064, E42, 23505, 0x8007"
    SYMBOL = "max_idle_conns, getPool, /etc/hosts, --force, ECONNRESET, FileNotFoundError"
    NAME = "S3, TLS12, PayPal: as often a product as an identifier"
    INCIDENTAL = "a version, date, year, quantity or hyphenated word: often only background to a question"


class Literal(NamedTuple):
    """`terms` is one unstemmed form, or the terms of a phrase in order."""

    text: str
    shape: Shape
    terms: tuple[str, ...]
    variants: tuple[tuple[str, ...], ...] = ()  # A phrase as other languages stem it, or with its unit in words.

    @property
    def is_phrase(self) -> bool:
        """A quantity is looked up as a phrase too, so that `25MB` finds "25 MB"."""
        return self.shape is Shape.PHRASE or len(self.terms) > 1


# An apostrophe inside or after a word opens nothing.
_QUOTED = regex.compile(
    r"""["“„«]([^"“”„«»]{1,300})["”“»]|(?<![\w'])'(\w(?:[^'\n]|\b'\b){0,300}?)'(?!\w)|`([^`]{1,300})`"""
)
_OPENS_KEY = regex.compile(r"(?r)[{,]\s*")
_YEAR = regex.compile(r"\b(?:in|of|since|until) (1\d{3})\b")
_NUMBER_AMID_WORDS = regex.compile(r"(?<!\p{L})(\p{Ll}++) (\d++) (?=(\p{Ll}++))")
_SHAPES = [
    (shape, regex.compile(pattern))
    for shape, pattern in [
        (None, r"\d{1,3}|(?:\p{L}\.)+\p{L}|\p{L}+/\p{L}+"),
        (Shape.SYMBOL, r"--?\p{L}.*|\d+(?:\.\d{1,3}){3}:\d+"),
        (Shape.INCIDENTAL, r"(?:19|20)\d\d|\d+00|\d[\d,]*,\d{3}|[vV]?\d{1,4}(?:[-./:](?:\d{1,4}|x))+|[vV]\d+"),
        (Shape.INCIDENTAL, r"\d[\d.]*-?\p{L}{1,7}|\p{L}+(?:-\p{L}+)+"),
        (Shape.CODE, r"(?:\D*\d){3}.*|\p{Lu}-?\d\d"),
        (Shape.SYMBOL, r".*(?:[_./\\:@]|\p{Ll}\p{Lu}.*\p{Ll}\p{Lu}).*|\p{Ll}{2,}\p{Lu}\p{Ll}.*|\p{Lu}{7,}"),
        (Shape.NAME, r".*(?:[\d+#]|\p{Ll}\p{Lu}|\p{Lu}{3}\p{Ll}{3}).*"),
    ]
]


def find_literals(query: str, analyser: Analyser) -> list[Literal]:
    query = normalise(query)
    found = {literal.terms: literal for literal in (*_identifiers(query, analyser), *_phrases(query, analyser))}
    return list(found.values())


def is_quoting(query: str) -> bool:
    return bool(_QUOTED.search(normalise(query)))


def shape_of(token: str) -> Shape | None:
    # Most words are plain, and skip the patterns.
    if token.isascii() and token.isalpha() and (token.islower() or token.istitle()):
        return None
    return next((shape for shape, pattern in _SHAPES if pattern.fullmatch(token)), None)


def _phrases(query: str, analyser: Analyser) -> Iterator[Literal]:
    brace = query.find("{")
    for quoted in _QUOTED.finditer(query):
        # The quotes of a key in pasted JSON are its syntax, and ask for no exact match.
        is_key = 0 <= brace < quoted.start() and query.startswith(":", quoted.end())
        if is_key and _OPENS_KEY.match(query, endpos=quoted.start()):
            continue
        text = quoted[quoted.lastindex or 0].strip()
        inside = analyser.tokens(text)
        if len(inside) == 1 and inside[0].forms and not analyser.is_quantity(inside[0].text):
            shape = Shape.CODE if shape_of(inside[0].text) is Shape.CODE else Shape.SYMBOL
            yield Literal(inside[0].text, shape, inside[0].forms[:1])
        elif inside:
            yield Literal(text, Shape.PHRASE, analyser.phrase(text))


def _quantities(query: str, analyser: Analyser) -> set[str]:
    """Numbers that are no codes, as in "up to 5012 seats" or "in 1562", and unlike "error 5012 appears"."""
    is_quantity: dict[str, bool] = {}
    for before, number, after in _NUMBER_AMID_WORDS.findall(query):
        is_quantity.setdefault(number, TROUBLE_WORDS.isdisjoint((before, after)) and not analyser.is_stop_word(after))
    return {*filter(is_quantity.get, is_quantity), *_YEAR.findall(query)}


def _identifiers(query: str, analyser: Analyser) -> Iterator[Literal]:
    shouting = query.isupper() and " " in query.strip()
    quantities = _quantities(query, analyser)
    is_path = cache(lambda text: f"/{text}" in query)
    for token in {token.text: token for token in analyser.tokens(query)}.values():
        text = token.text.removesuffix("'s")
        if not token.forms or (shouting and text.isalpha()):
            continue
        if analyser.is_quantity(token.text):
            yield Literal(text, Shape.INCIDENTAL, token.pieces, (token.respelt,) if token.respelt else ())
            continue
        shape = Shape.SYMBOL if "/" in text and is_path(text) else shape_of(text)
        if shape:
            shape = Shape.INCIDENTAL if text in quantities else shape
            yield Literal(text, shape, (form_of(text),))
        # A code counts even when it is stuck to something else, as in main.cpp:C2064.
        for name in tokens.names(text)[1:] if shape is not Shape.INCIDENTAL and not text.isalpha() else ():
            if shape_of(name) is Shape.CODE and not name[0].isdigit() and not _ends_a_constant(name, text):
                yield Literal(name, Shape.CODE, (form_of(name),))


def _ends_a_constant(name: str, token: str) -> bool:
    """`FULL_9000` is no code of its own in `ERR_DISK_FULL_9000`, and must not match `ERR_CACHE_FULL_9000`."""
    return "_" in name and f"_{name}" in token
