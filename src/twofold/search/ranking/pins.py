"""Step 5: the page that is about a literal of the query, or one of the few that hold it, goes first."""

from collections.abc import Sequence
from dataclasses import dataclass

from twofold.records import Terms
from twofold.search.query.parse import Query
from twofold.search.ranking.candidate import Candidate
from twofold.search.view import View
from twofold.settings import Settings
from twofold.stores.protocol import Found, PhraseQuery
from twofold.text.analysis import IN_HEADING, IN_TITLE, spaced
from twofold.text.literals import Literal, Shape, shape_of

# A name on more pages than this is the kb's vocabulary, like its product's name, whatever a title says.
_COMMON_PAGES = 10
# A question with at most this many other words is about its literals. For a mere name, it must be terse.
_SHORT_QUESTION, _TERSE_QUESTION = 5, 3
# A query with several literals that pages hold is a pasted log, in which most are scenery. A few codes are not.
_FEW_CODES = 2


@dataclass(frozen=True)
class Holding:
    """The visible chunks that hold a literal: in the title, in a heading, and anywhere."""

    literal: Literal
    in_title: list[Found]
    in_heading: list[Found]
    anywhere: list[Found]


def needles(literal: Literal) -> list[PhraseQuery]:
    if literal.shape is Shape.PHRASE:
        return [PhraseQuery(fields, literal.terms) for fields in (("title",), ("search_terms",), ("text", "title"))]
    return [PhraseQuery(("forms",), (mark + literal.terms[0],)) for mark in (IN_TITLE, IN_HEADING, "")]


def holds(terms: Terms, literals: Sequence[Literal]) -> bool:
    anywhere = (needles(literal)[-1] for literal in literals)
    return any(spaced(needle.terms) in getattr(terms, field) for needle in anywhere for field in needle.fields)


def look_up(query: Query, view: View, settings: Settings) -> list[Holding]:
    enough = max(settings.rare_pages, _COMMON_PAGES) + 1
    found = iter(view.reader.matches([needle for literal in query.literals for needle in needles(literal)], enough))
    return [Holding(literal, _narrowest(next(found), view), next(found), next(found)) for literal in query.literals]


def _narrowest(in_title: list[Found], view: View) -> list[Found]:
    """Of a few titles with the literal, those that name the fewest codes: the rest list or compare several."""
    if not 1 < _pages(in_title) <= _COMMON_PAGES:
        return in_title
    codes = {
        passage.page: sum(shape_of(token.text) is Shape.CODE for token in view.analyser.tokens(passage.title))
        for passage in view.reader.passages(list({one.page: one.key for one in in_title}.values())).values()
    }
    return [one for one in in_title if codes.get(one.page) == min(codes.values(), default=0)]


def is_essence(literal: Literal, query: Query) -> bool:
    """Whether the query is little more than this literal. A bare number may be the asker's own, such as an order's."""
    return query.other_words <= (2 if literal.shape is Shape.CODE and not literal.text.isdigit() else 1)


def choose_pins(query: Query, holdings: Sequence[Holding], settings: Settings) -> list[list[Found]]:
    """Tiers of chunks, of which each page's best is pinned. The rarest literal comes first."""
    held = [holding for holding in holdings if holding.anywhere and settings.max_pins]
    shapes = [holding.literal.shape for holding in held if holding.literal.shape not in (Shape.NAME, Shape.INCIDENTAL)]
    is_log = len(shapes) > (_FEW_CODES if set(shapes) == {Shape.CODE} else 1)
    about: list[list[Found]] = []
    holding_it: list[list[Found]] = []
    for holding in sorted(held, key=lambda holding: _pages(holding.anywhere)):
        shape, pages = holding.literal.shape, _pages(holding.anywhere)
        if shape is Shape.INCIDENTAL:
            is_subject = is_essence(holding.literal, query)
        elif shape is Shape.NAME:
            is_subject = query.other_words <= _TERSE_QUESTION
        else:
            is_subject = query.other_words <= _SHORT_QUESTION or not is_log
        if shape is Shape.CODE or not query.other_words or (is_subject and pages <= _COMMON_PAGES):
            for tier in (holding.in_title, holding.in_heading):
                if _pages(tier) > settings.rare_pages:
                    break
                about.append(tier)
        if is_subject and pages <= settings.rare_pages:
            holding_it.append(holding.anywhere)
    return [tier for tier in about + holding_it if tier]


def pin(ranked: list[Candidate], tiers: Sequence[Sequence[Found]], most: int) -> tuple[list[Candidate], int]:
    """The list with its pins in front, and how many they are. Within a tier, the earlier stages' order stands."""
    pinned: dict[str, Candidate] = {}
    for tier in tiers:
        keys = {found.key for found in tier}
        # Copies of a passage take one pin for each literal.
        copies = {one.chunk.fingerprint for one in pinned.values() if one.chunk.key in keys}
        for one in ranked:
            if one.chunk.key in keys and one.chunk.fingerprint not in copies and len(pinned) < most:
                copies.add(pinned.setdefault(one.chunk.page, one).chunk.fingerprint)
    best = max((candidate.score for candidate in ranked), default=0.0)
    rest = [candidate for candidate in ranked if pinned.get(candidate.chunk.page) is not candidate]
    return [candidate._replace(score=best) for candidate in pinned.values()] + rest, len(pinned)


def unknown(query: Query, holdings: Sequence[Holding]) -> list[str]:
    """The literals that no visible page holds. A hyphenated word is only wording, and so is a passing date."""
    return [
        literal.text
        for literal in (holding.literal for holding in holdings if not holding.anywhere)
        if literal.text not in query.has_synonym
        and (literal.shape is not Shape.INCIDENTAL or (is_essence(literal, query) and not literal.terms[0].isalpha()))
    ]


def asks_for_the_unknown(query: Query, holdings: Sequence[Holding]) -> bool:
    """Whether the query is in essence an identifier that no visible page holds."""
    missing = unknown(query, holdings)
    is_alone = len(query.literals) == 1 and not query.other_words
    return not has_code(holdings) and any(
        literal.text in missing and (is_alone or (literal.shape is Shape.CODE and is_essence(literal, query)))
        for literal in query.literals
    )


def has_code(holdings: Sequence[Holding]) -> bool:
    return any(holding.anywhere and holding.literal.shape is Shape.CODE for holding in holdings)


def _pages(chunks: Sequence[Found]) -> int:
    return len({found.page for found in chunks})
