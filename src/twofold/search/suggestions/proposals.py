"""Picks the few passages that are read for suggestions. The keyword index proposes them by titles and headings."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from twofold.search.families import recency, with_families_from_ids
from twofold.search.request import SuggestRequest
from twofold.search.suggestions.words import Word
from twofold.settings import Settings
from twofold.stores.filter_parsing import version_preference
from twofold.stores.protocol import IndexReader
from twofold.stores.questions import Legs, Passages
from twofold.stores.values import Found, KeywordQuery, Passage

_BOOSTS = {"title": 1.0, "search_terms": 1.0}
# For a query of one word, a title that has it beats any heading. For a longer query, a title with only some of the
# words should not.
_BOOSTS_OF_ONE_WORD = {"title": 10.0, "search_terms": 1.0}
# Every chunk of a page has its title, so a pool has far fewer pages than chunks.
_POOL_PER_HIT, _DEEPEST_POOL = 12, 2000
_READ_PER_HIT = 1.5


def propose(
    reader: IndexReader, words: Sequence[Word], request: SuggestRequest, settings: Settings, largest_family: int
) -> list[Passage]:
    """The best chunks of the best pages, from the newest matching version of each."""
    if not words:
        return []
    size, is_chosen = request.size, version_preference(request.filter)
    boosts = _BOOSTS_OF_ONE_WORD if len(words) == 1 else _BOOSTS
    query = KeywordQuery([word.terms for word in words], boosts, min_words=len(words))
    versions = largest_family if settings.collapse_identical else 1
    pool = min(_POOL_PER_HIT * size * versions, _DEEPEST_POOL)
    while True:
        [(leg, *_)] = reader.read([Legs(query, None, pool, settings.leg_timeout_seconds)])
        if leg.error:
            raise leg.error
        found = leg.found
        is_cut = len(found) >= pool and pool < _DEEPEST_POOL
        if settings.collapse_identical:
            found = _of_newest_versions(
                with_families_from_ids(found) if reader.generation.has_old_format else found, is_cut, is_chosen
            )
        if not is_cut or len({chunk.page for chunk in found}) >= size:
            break
        pool = min(4 * pool, _DEEPEST_POOL)
    to_read = int(_READ_PER_HIT * size) + 1
    keys = tuple(chunk.key for chunk in islice(_in_turns(found), to_read))
    [read] = reader.read([Passages(keys)]) if keys else [{}]
    return [read[key] for key in keys if key in read]


def _of_newest_versions(found: list[Found], is_cut: bool, is_chosen: Callable[[str], bool]) -> list[Found]:
    """Versions tie, so the newest of those with the pool's last score may be missing. They are all left out."""
    versioned = {chunk.page: chunk for chunk in found if chunk.family}
    if not versioned:
        return found
    best_last = sorted(versioned.values(), key=lambda chunk: (is_chosen(chunk.version), recency(chunk)))
    newest = {chunk.family: chunk.page for chunk in best_last}
    last_score = found[-1].score if is_cut else None
    return [
        chunk
        for chunk in found
        if not chunk.family or (chunk.page == newest[chunk.family] and chunk.score != last_score)
    ]


def _in_turns(found: Sequence[Found]) -> Iterator[Found]:
    """Each page's best chunk, then each one's second best, and so on."""
    by_page = defaultdict[str, list[Found]](list)
    for one in found:
        by_page[one.page].append(one)
    return filter(None, chain.from_iterable(zip_longest(*by_page.values())))
