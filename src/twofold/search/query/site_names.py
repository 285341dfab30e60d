"""Takes the site's own names out of a query. Nearly every page is about the product, so its name picks none out."""

from collections.abc import Sequence

import regex

from twofold.search.query.lexicon import Lexicon
from twofold.search.query.parse import Query, read_query
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import Analyser
from twofold.text.folding import fold, normalise

LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{M}\d]"
# A word by itself, with its possessive. The "jest" of jest.mock, jest-cli and @jest/globals is part of another name.
_WORD = rf"(?<!{LETTER}|[-_./\\@'’])(?P<word>{LETTER}{{2,40}}+)(?:['’]s)?+(?!{LETTER}|[_/\\@(]|[-.:]{LETTER})"
_QUOTATION_OR_WORD = regex.compile(rf"""["“„«`][^"“”„«»`]{{1,300}}["”“»`]|{_WORD}""")
_REST_OF_A_NAME = regex.compile(rf" \p{{Lu}}{LETTER}+")
_LEFTOVER_SPACE = regex.compile(r"(?<![^ ]) | (?=[,.:?!](?:\s|$))")
_MOST_LONGER_NAMES = 8  # To look up for one query.


def drop_site_names(query: Query, lexicon: Lexicon) -> Query:
    """The query as if it had not named the site, unless that is all that it asks. A quotation stays whole."""
    if not lexicon.site_names:
        return query
    folded, analyser = fold(normalise(query.text)), query.analyser
    if not any(name in folded for name in lexicon.site_names):
        return query
    mentions = [found for found in _QUOTATION_OR_WORD.finditer(query.text) if _name(found) in lexicon.site_names]
    if not (dropped := _standing_alone(mentions, analyser, lexicon)):
        return query
    bounds = [0, *(bound for mention in dropped for bound in mention.span()), None]
    text = "".join(query.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    if all(analyser.is_stop_word(token.text) for token in analyser.tokens(text)):
        return query
    shorter = read_query(_LEFTOVER_SPACE.sub("", text).lstrip(":, "), analyser, lexicon.settings)
    return shorter._replace(kind=query.kind, is_finished=query.is_finished)


def _standing_alone(
    mentions: Sequence[regex.Match[str]], analyser: Analyser, lexicon: Lexicon
) -> list[regex.Match[str]]:
    """The mentions that are not the start of a longer name that a title has too, as in "Acme Cloud Drive"."""

    def longer_name(mention: regex.Match[str]) -> PhraseQuery | None:
        is_possessive = mention[0] != mention["word"]
        rest = None if is_possessive else _REST_OF_A_NAME.match(mention.string, mention.end())
        return PhraseQuery(("title",), analyser.phrase(_name(mention) + rest[0])) if rest else None

    # The pages that gave a name may have been restricted since.
    visible = {name for name in set(map(_name, mentions)) if any(lexicon.frequencies(analyser.phrase(name))[1])}
    longer_names = list(map(longer_name, mentions))
    asked = list(dict.fromkeys(filter(None, longer_names)))[:_MOST_LONGER_NAMES]
    # The query with the name has more words, so what is asked about it also serves the query without it.
    in_titles = lexicon.occurring(asked, usually=True)
    return [
        mention
        for mention, longer in zip(mentions, longer_names, strict=True)
        if _name(mention) in visible and longer not in in_titles
    ]


def _name(found: regex.Match[str]) -> str:
    """The folded word, or nothing for a quotation."""
    return fold(normalise(found["word"] or ""))
