"""Finds the versions that a question names, as in "v1.2", "version 3" or "jest 29"."""

import re
from collections.abc import Collection

from twofold.search.inputs import Search
from twofold.search.query.parse import Query
from twofold.text.languages import TROUBLE_WORDS
from twofold.text.versions import is_within, version_order

_NUMBER = re.compile(r"(v?)\d{1,4}((?:\.(?:\d{1,3}|x)){0,3})(?:-?[a-z]+\.?\d*)?")
_MARKS = frozenset(("version", "versión", "versione", "versão", "versie", "release", "v", "ver"))
_COUNTED = frozenset(("code", "status", "step", "line", "page", "level", "port", "option", "part", "chapter", "top"))
_UNIT = re.compile(r"ms|[kmgt]b|percent|factor|(?:time|second|sec|minute|min|hour|day|week|month|year|user|item)s?")
# A word in this share of the chunks is taken for the product's name.
_PRODUCT_SHARE = 0.2


def named_versions(search: Search, query: Query, versions: Collection[str], paths: str) -> dict[str, set[str]]:
    """For each word of the query that names any of these versions, which. `paths` may hold the product's name."""
    words = ["", *(token.text.lower() for token in query.analyser.tokens(query.text)), ""]
    named: dict[str, set[str]] = {}
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        is_marked = before in _MARKS
        if not (number := _NUMBER.fullmatch(word)):
            # "The next version" names one, and "the next step" does not.
            meant = {one for one in versions if one.lower() == word} if is_marked or after in _MARKS else set()
        elif (meant := {one for one in versions if is_within(one, word)}) and not (is_marked or number[1]):
            is_count = _UNIT.fullmatch(after) or before in _COUNTED or before in TROUBLE_WORDS
            if is_count or not (number[2] or named or _introduces_version(search, query, before, after, paths)):
                continue
        if meant:
            named[word] = {one for one in meant if version_order(one) == version_order(word) and "." in word} or meant
    return named


def _introduces_version(search: Search, query: Query, before: str, after: str, paths: str) -> bool:
    """A bare number is a version after the product's name, or in a closing "in 29"."""
    if not before.isalpha() or query.analyser.is_stop_word(before):
        return before in ("in", "on", "for") and not after
    chunks, counts = search.answers.frequencies(query.analyser.phrase(before))
    return before in re.split(r"[\W_]", paths.lower()) or min(counts, default=0) >= _PRODUCT_SHARE * chunks
