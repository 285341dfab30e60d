"""Looks up a query's literals (identifiers and quoted phrases) in the index."""

from collections.abc import Sequence
from dataclasses import dataclass

from twofold.records import Terms
from twofold.search.inputs import Search
from twofold.search.query.parse import Query
from twofold.stores.protocol import Found, PhraseQuery
from twofold.text.analysis import IN_HEADING, IN_TITLE, spaced
from twofold.text.literals import Literal, Shape, shape_of

# A literal on more pages than this is common vocabulary, like the product's name, even if a title has it.
COMMON_PAGES = 10


@dataclass(frozen=True)
class LiteralMatch:
    """The visible chunks that contain a literal: in the title, in a heading, and anywhere."""

    literal: Literal
    in_title: list[Found]
    in_heading: list[Found]
    anywhere: list[Found]


def look_up(search: Search, query: Query) -> list[LiteralMatch]:
    phrases = [phrase for literal in query.literals for place in _phrase_queries(literal) for phrase in place]
    enough_pages = max(search.settings.rare_pages, COMMON_PAGES) + 1
    answers = iter(search.reader.matches(phrases, enough_pages) if phrases else ())
    found = (
        list({one.key: one for _ in place for one in next(answers)}.values())
        for literal in query.literals
        for place in _phrase_queries(literal)
    )
    return [LiteralMatch(one, _most_specific(search, next(found)), next(found), next(found)) for one in query.literals]


def contains_any(terms: Terms, literals: Sequence[Literal]) -> bool:
    anywhere = (phrase for literal in literals for phrase in _phrase_queries(literal)[-1])
    return any(spaced(phrase.terms) in getattr(terms, field) for phrase in anywhere for field in phrase.fields)


def dominates(literal: Literal, query: Query) -> bool:
    """Whether the query is little more than this literal. A bare number is no sure code: it may be an order number."""
    return query.other_words <= (2 if literal.shape is Shape.CODE and not literal.text.isdigit() else 1)


def unknown(query: Query, matches: Sequence[LiteralMatch]) -> list[str]:
    """The literals that no visible page contains, except hyphenated words, and dates or versions given in passing."""
    return [
        literal.text
        for literal in (match.literal for match in matches if not match.anywhere)
        if literal.text not in query.has_synonym
        and (literal.shape is not Shape.INCIDENTAL or (dominates(literal, query) and not literal.terms[0].isalpha()))
    ]


def asks_for_unknown(query: Query, matches: Sequence[LiteralMatch]) -> bool:
    """Whether the query is little more than an identifier that no visible page contains."""
    missing = unknown(query, matches)
    is_alone = len(query.literals) == 1 and not query.other_words
    return not has_known_code(matches) and any(
        literal.text in missing and (is_alone or (literal.shape is Shape.CODE and dominates(literal, query)))
        for literal in query.literals
    )


def has_known_code(matches: Sequence[LiteralMatch]) -> bool:
    return any(match.anywhere and match.literal.shape is Shape.CODE for match in matches)


def count_pages(chunks: Sequence[Found]) -> int:
    return len({found.page for found in chunks})


def _phrase_queries(literal: Literal) -> list[list[PhraseQuery]]:
    """For the title, the headings, and anywhere, each in every language."""
    if literal.shape is Shape.PHRASE:
        places = ("title",), ("search_terms",), ("text", "title")
        return [[PhraseQuery(fields, terms) for terms in (literal.terms, *literal.variants)] for fields in places]
    return [[PhraseQuery(("forms",), (mark + literal.terms[0],))] for mark in (IN_TITLE, IN_HEADING, "")]


def _most_specific(search: Search, in_title: list[Found]) -> list[Found]:
    """Of a few titles with the literal, those that name the fewest codes. The others list or compare several."""
    if not 1 < count_pages(in_title) <= COMMON_PAGES:
        return in_title
    codes = {
        passage.page: sum(shape_of(token.text) is Shape.CODE for token in search.analyser.tokens(passage.title))
        for passage in search.reader.passages(list({one.page: one.key for one in in_title}.values())).values()
    }
    return [one for one in in_title if codes.get(one.page) == min(codes.values(), default=0)]
