"""The exact rule: a page that is about one of the query's literals, or is one of few that contain it, goes first."""

from collections.abc import Sequence
from dataclasses import replace

from twofold.search.inputs import Search
from twofold.search.query.literals import COMMON_PAGES, LiteralMatch, dominates
from twofold.search.query.parse import Query
from twofold.search.ranking.candidate import Candidate, Ranking, passages_by_key
from twofold.settings import Settings
from twofold.stores.questions import Heads
from twofold.stores.values import Found
from twofold.text.literals import Literal, Shape, shape_of

# A query with at most this many other words is about its literals. The limit is lower for a name such as PayPal.
_OTHER_WORDS, _OTHER_WORDS_BESIDE_A_NAME = 5, 3
# A query with several matching literals is taken for a pasted log, in which most are noise. If all of them are error
# codes, it may have this many and still be a question about them.
_MOST_CODES = 2


def plan(search: Search, query: Query, matches: Sequence[LiteralMatch]) -> list[int]:
    """The keys of all the chunks that may be pinned, which the keyword leg must score.

    The pages' titles, which decide among some of them, are read together with the legs.
    """
    search.answers.prefetch(question for match in matches if (question := _titles_to_compare(match)))
    most_titles = max(search.settings.rare_pages, COMMON_PAGES)
    return [chunk.key for tier in _tiers(query, matches, search.settings, most_titles) for chunk in tier]


def choose_tiers(search: Search, ranking: Ranking) -> Ranking:
    """Settle which chunks may be pinned, and drop the others that the keyword leg scored only in case they would be."""
    if not ranking.literals:
        return ranking
    matches = [_most_specific(match, ranking.query, search) for match in ranking.literals]
    tiers = _tiers(ranking.query, matches, search.settings, search.settings.rare_pages)
    ranking = ranking._replace(literals=matches, pin_tiers=tiers)
    keys, found, pool = set(ranking.pin_keys), ranking.bm25_found, search.pool
    # A chunk that the keyword leg did not score may have been replaced since the literal was looked up.
    passages_by_key(search, list(keys.difference(chunk.key for chunk in found)), "hit")
    if not ranking.bm25 or len(found) <= pool:
        return ranking
    kept = found[:pool] + [chunk for chunk in found[pool:] if chunk.key in keys]
    return ranking._replace(bm25=ranking.bm25._replace(found=kept))


def _titles_to_compare(match: LiteralMatch) -> Heads | None:
    if not 1 < match.title_pages <= COMMON_PAGES:
        return None
    return Heads(tuple({chunk.page: chunk.key for chunk in match.in_title}.values()))


def _most_specific(match: LiteralMatch, query: Query, search: Search) -> LiteralMatch:
    """Of a few titles with the literal, keep those that name the fewest codes. The others list or compare several."""
    if not (question := _titles_to_compare(match)):
        return match
    titles = {page: head.title for page, head in search.answers.get(question, {}).items()}
    codes = {
        title: sum(shape_of(token.text) is Shape.CODE for token in query.analyser.tokens(title))
        for title in set(titles.values())
    }
    fewest = min(codes.values(), default=0)
    kept = {page for page, title in titles.items() if codes[title] == fewest}
    return replace(match, in_title=[chunk for chunk in match.in_title if chunk.page in kept])


def _tiers(query: Query, matches: Sequence[LiteralMatch], settings: Settings, most_titles: int) -> list[list[Found]]:
    """The chunks that may be pinned, best tier first: title and heading matches, then others, rarest literal first."""
    matched = [match for match in matches if match.anywhere and settings.max_pins]
    shapes = [match.literal.shape for match in matched if match.literal.shape not in (Shape.NAME, Shape.INCIDENTAL)]
    is_log = len(shapes) > (_MOST_CODES if set(shapes) == {Shape.CODE} else 1)
    about: list[list[Found]] = []
    containing: list[list[Found]] = []
    for match in sorted(matched, key=lambda match: match.pages):
        is_subject = _is_subject(match.literal, query, is_log)
        is_code = match.literal.shape is Shape.CODE
        may_name_a_page = is_code or not query.other_words or (is_subject and match.pages <= COMMON_PAGES)
        if may_name_a_page and match.title_pages <= most_titles:
            about.append(match.in_title)
            if match.heading_pages <= settings.rare_pages:
                about.append(match.in_heading)
        if is_subject and match.pages <= settings.rare_pages:
            containing.append(match.anywhere)
    return [tier for tier in about + containing if tier]


def _is_subject(literal: Literal, query: Query, is_log: bool) -> bool:
    """Whether the query is about the literal, and does not only mention it."""
    if literal.shape is Shape.INCIDENTAL:
        return dominates(literal, query)
    if literal.shape is Shape.NAME:
        return query.other_words <= _OTHER_WORDS_BESIDE_A_NAME
    return query.other_words <= _OTHER_WORDS or not is_log


def pin(search: Search, ranking: Ranking) -> Ranking:
    """Move each page's best chunk in each tier to the front. Within a tier, the earlier stages' order stands."""
    ranked, most = ranking.candidates, search.settings.max_pins
    pinned: dict[str, Candidate] = {}
    with search.trace.stage("exact") as stage:
        for tier in ranking.pin_tiers:
            keys = {found.key for found in tier}
            # Identical chunks on several pages share one pin.
            pinned_texts = {pin.chunk.fingerprint for pin in pinned.values() if pin.chunk.key in keys}
            for candidate in ranked:
                chunk = candidate.chunk
                if chunk.key in keys and chunk.fingerprint not in pinned_texts and len(pinned) < most:
                    pin_of_page = pinned.setdefault(chunk.page, candidate)
                    pinned_texts.add(pin_of_page.chunk.fingerprint)
        if not pinned:
            return ranking
        best = max((one.score for one in ranked), default=0.0)
        pins = [one._replace(score=best) for one in pinned.values()]
        rest = [one for one in ranked if pinned.get(one.chunk.page) is not one]
        stage.hits = len(pins)
    return ranking._replace(candidates=pins + rest, pinned=len(pins))
