"""The exact rule: a page that is about one of the query's literals, or is one of few that contain it, goes first."""

from collections.abc import Sequence

from twofold.search.inputs import Search
from twofold.search.query.literals import COMMON_PAGES, LiteralMatch, dominates
from twofold.search.query.parse import Query
from twofold.search.ranking.candidate import Candidate, Ranking, passages_by_key
from twofold.settings import Settings
from twofold.stores.questions import Heads
from twofold.stores.values import Found
from twofold.text.literals import Shape, shape_of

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
    if not 1 < match.count_pages(match.in_title) <= COMMON_PAGES:
        return None
    return Heads(tuple({chunk.page: chunk.key for chunk in match.in_title}.values()))


def _most_specific(match: LiteralMatch, query: Query, search: Search) -> LiteralMatch:
    """Of a few titles with the literal, keep those that name the fewest codes. The others list or compare several."""
    if not (question := _titles_to_compare(match)):
        return match
    codes = {
        head.page: sum(shape_of(token.text) is Shape.CODE for token in query.analyser.tokens(head.title))
        for head in search.answers.get(question, {}).values()
    }
    fewest = min(codes.values(), default=0)
    return match._replace(in_title=[chunk for chunk in match.in_title if codes.get(chunk.page) == fewest])


def _tiers(query: Query, matches: Sequence[LiteralMatch], settings: Settings, most_titles: int) -> list[list[Found]]:
    """The chunks that may be pinned, best tier first: title and heading matches, then others, rarest literal first."""
    matched = [match for match in matches if match.anywhere and settings.max_pins]
    shapes = [match.literal.shape for match in matched if match.literal.shape not in (Shape.NAME, Shape.INCIDENTAL)]
    is_log = len(shapes) > (_MOST_CODES if set(shapes) == {Shape.CODE} else 1)
    about: list[list[Found]] = []
    containing: list[list[Found]] = []
    for match in sorted(matched, key=lambda match: match.count_pages(match.anywhere)):
        shape, pages = match.literal.shape, match.count_pages(match.anywhere)
        if shape is Shape.INCIDENTAL:
            is_subject = dominates(match.literal, query)
        elif shape is Shape.NAME:
            is_subject = query.other_words <= _OTHER_WORDS_BESIDE_A_NAME
        else:
            is_subject = query.other_words <= _OTHER_WORDS or not is_log
        if shape is Shape.CODE or not query.other_words or (is_subject and pages <= COMMON_PAGES):
            for tier, most_pages in ((match.in_title, most_titles), (match.in_heading, settings.rare_pages)):
                if match.count_pages(tier) > most_pages:
                    break
                about.append(tier)
        if is_subject and pages <= settings.rare_pages:
            containing.append(match.anywhere)
    return [tier for tier in about + containing if tier]


def pin(search: Search, ranking: Ranking) -> Ranking:
    """Move each page's best chunk in each tier to the front. Within a tier, the earlier stages' order stands."""
    ranked, most = ranking.candidates, search.settings.max_pins
    pinned: dict[str, Candidate] = {}
    with search.trace.stage("exact") as stage:
        for tier in ranking.pin_tiers:
            keys = {found.key for found in tier}
            # Identical chunks on several pages share one pin.
            copies = {one.chunk.fingerprint for one in pinned.values() if one.chunk.key in keys}
            for one in ranked:
                if one.chunk.key in keys and one.chunk.fingerprint not in copies and len(pinned) < most:
                    copies.add(pinned.setdefault(one.chunk.page, one).chunk.fingerprint)
        if not pinned:
            return ranking
        best = max((one.score for one in ranked), default=0.0)
        pins = [one._replace(score=best) for one in pinned.values()]
        rest = [one for one in ranked if pinned.get(one.chunk.page) is not one]
        stage.hits = len(pins)
    return ranking._replace(candidates=pins + rest, pinned=len(pins))
