"""Finds the site's own names in a question, and takes them out. Nearly every page is about the product."""

from collections.abc import Collection, Sequence

import regex

from twofold.text.analysis import Analyser
from twofold.text.folding import fold, normalise

LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{M}\d]"
# A word by itself, with its possessive. The "jest" of jest.mock, jest-cli and @jest/globals is part of another name.
_WORD = rf"(?<!{LETTER}|[-_./\\@'’])(?P<word>{LETTER}{{2,40}}+)(?:['’]s)?+(?!{LETTER}|[_/\\@(]|[-.:]{LETTER})"
_QUOTATION_OR_WORD = regex.compile(rf"""["“„«`][^"“”„«»`]{{1,300}}["”“»`]|{_WORD}""")
_REST_OF_A_NAME = regex.compile(rf" \p{{Lu}}{LETTER}+")
_LEFTOVER_SPACE = regex.compile(r"(?<![^ ]) | (?=[,.:?!](?:\s|$))")
Mention = regex.Match[str]


def mentions_in(text: str, names: Collection[str]) -> list[Mention]:
    """Each place where the text has one of these folded names as a word, outside quotations."""
    if not names:
        return []
    folded = fold(normalise(text))
    if not any(name in folded for name in names):
        return []
    return [found for found in _QUOTATION_OR_WORD.finditer(text) if name_of(found) in names]


def name_of(mention: Mention) -> str:
    """The folded word, or nothing for a quotation."""
    return fold(normalise(mention["word"] or ""))


def longer_name(mention: Mention) -> str:
    """The name with the capitalised word after it, as in "Acme Cloud". It is empty if no such word follows."""
    is_possessive = mention[0] != mention["word"]
    rest = None if is_possessive else _REST_OF_A_NAME.match(mention.string, mention.end())
    return name_of(mention) + rest[0] if rest else ""


def without_mentions(text: str, mentions: Sequence[Mention], analyser: Analyser) -> str:
    """The text comes back whole if it would have only stop words left."""
    if not mentions:
        return text
    bounds = [0, *(bound for mention in mentions for bound in mention.span()), None]
    rest = "".join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    if not any(map(analyser.content_terms, rest.split())):
        return text
    return _LEFTOVER_SPACE.sub("", rest).lstrip(":, ")
