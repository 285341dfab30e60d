"""Looks up a query's literals (identifiers and quoted phrases) in the index."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from twofold.records import Terms
from twofold.search.copies import families, read_copies
from twofold.search.inputs import Search
from twofold.search.query import members
from twofold.search.query.lexicon import Lexicon
from twofold.search.query.parse import Query
from twofold.stores.questions import Matches
from twofold.stores.values import Found, PhraseQuery
from twofold.text.analysis import IN_HEADING, IN_TITLE, spaced
from twofold.text.literals import Literal, Shape

# A literal on more pages than this is common vocabulary, like the product's name, even if a title has it.
COMMON_PAGES = 10
# A literal that is rare but for its page's copies is looked up in this many copies of each.
_MOST_COPIES = 30
# A query with more literals is a paste.
_MOST_TYPED = 3


class LiteralMatch(NamedTuple):
    """The visible chunks that contain a literal: in the title, in a heading, and anywhere.

    `originals` maps each page that is a copy to the one that it is counted as.
    """

    literal: Literal
    in_title: list[Found]
    in_heading: list[Found]
    anywhere: list[Found]
    originals: Mapping[str, str]

    def count_pages(self, chunks: Sequence[Found]) -> int:
        return len({self.originals.get(found.page, found.page) for found in chunks})


def look_up(search: Search, query: Query, lexicon: Lexicon) -> list[LiteralMatch]:
    if not query.literals:
        return []
    enough_pages = _enough_pages(lexicon)
    matches = _matches(search, query.literals, enough_pages, lexicon)
    crowded = [
        one.literal for one in matches if one.count_pages(one.anywhere) < enough_pages <= _count_pages(one.anywhere)
    ]
    deeper = {one.literal: one for one in _matches(search, crowded, enough_pages * _MOST_COPIES, lexicon)}
    matches = [deeper.get(one.literal, one) for one in matches]
    if len(matches) > _MOST_TYPED:
        return matches
    return [_with_members(match, query, lexicon) for match in matches]


def prefetch(literal: Literal, lexicon: Lexicon) -> None:
    """Have the next read look up a literal that a rewrite may add to the query."""
    phrases = (phrase for place in _phrase_queries(literal) for phrase in place)
    lexicon.answers.prefetch(Matches(phrase, _enough_pages(lexicon)) for phrase in phrases)


def _enough_pages(lexicon: Lexicon) -> int:
    """With matches from so many pages, a literal is known to be common."""
    return max(lexicon.settings.rare_pages, COMMON_PAGES) + 1


def _with_members(match: LiteralMatch, query: Query, lexicon: Lexicon) -> LiteralMatch:
    """A method under its class counts as a heading with the qualified name."""
    if match.in_title or match.in_heading:
        return match
    found = members.defining(match.literal, query.analyser, lexicon)
    return match._replace(in_heading=found, anywhere=found + match.anywhere) if found else match


def _matches(search: Search, literals: Sequence[Literal], pages: int, lexicon: Lexicon) -> list[LiteralMatch]:
    places = [place for literal in literals for place in _phrase_queries(literal)]
    found = [
        list({chunk.key: chunk for phrase in place for chunk in lexicon.matches(phrase, pages)}.values())
        for place in places
    ]
    # Copies matter only where they could make a rare literal look common.
    many = [chunks for chunks in found if _count_pages(chunks) > search.settings.rare_pages]
    originals = _originals(search, many) if search.settings.collapse_identical else {}
    each = iter(found)
    return [LiteralMatch(one, next(each), next(each), next(each), originals) for one in literals]


def _originals(search: Search, matches: Sequence[Sequence[Found]]) -> dict[str, str]:
    """The first pages of each list are read first. If none is a copy, the literal is common whatever the rest are."""
    sample = [one for chunks in matches for one in list({one.page: one for one in chunks}.values())[: COMMON_PAGES + 1]]
    if not families(search, (pages := read_copies(search, sample, {})).values()):
        return {}
    pages = read_copies(search, (one for chunks in matches for one in chunks), pages)
    return {copy.page: family[0].page for family in families(search, pages.values()) for copy in family[1:]}


def containing_any(literals: Sequence[Literal]) -> Callable[[Terms], bool]:
    """A test of whether a chunk's terms hold one of the literals."""
    anywhere = (phrase for literal in literals for phrase in _phrase_queries(literal)[-1])
    wanted = [(spaced(phrase.terms), field) for phrase in anywhere for field in phrase.fields]
    return lambda terms: bool(wanted) and any(text in getattr(terms, field) for text, field in wanted)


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


def _count_pages(chunks: Sequence[Found]) -> int:
    return len({found.page for found in chunks})


def _phrase_queries(literal: Literal) -> list[list[PhraseQuery]]:
    """For the title, the headings, and anywhere, each in every language."""
    if literal.shape is Shape.PHRASE:
        places = ("title",), ("search_terms",), ("text", "title")
        return [[PhraseQuery(fields, terms) for terms in (literal.terms, *literal.variants)] for fields in places]
    return [[PhraseQuery(("forms",), (mark + literal.terms[0],))] for mark in (IN_TITLE, IN_HEADING, "")]
