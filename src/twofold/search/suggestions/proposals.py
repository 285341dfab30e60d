"""Picks the few passages that are read for suggestions. The keyword index proposes them by titles and headings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest

from twofold.caches import until_close
from twofold.records import Page
from twofold.search.copies import Copy, copy_of
from twofold.search.suggestions.words import Word
from twofold.search.versions import by_preference
from twofold.settings import Settings
from twofold.stores.protocol import IndexReader
from twofold.stores.values import Found, KeywordQuery, PageHead, Passage
from twofold.text.versions import VERSION_KEY, version_of, without_version

_BOOSTS = {"title": 1.0, "search_terms": 1.0}
# A title with the word beats any heading, however rare that one's word is. One with only some of several does not.
_BOOSTS_OF_ONE_WORD = {"title": 10.0, "search_terms": 1.0}
# Every chunk of a page has its title, so a pool has far fewer pages than chunks.
_POOL_PER_HIT, _DEEPEST_POOL = 12, 2000
_READ_PER_HIT = 1.5


def propose(reader: IndexReader, words: Sequence[Word], size: int, settings: Settings) -> list[Passage]:
    """The best chunks of the best pages, from one version of each."""
    if not words:
        return []
    boosts = _BOOSTS_OF_ONE_WORD if len(words) == 1 else _BOOSTS
    query = KeywordQuery([word.terms for word in words], boosts, min_words=len(words))
    pool, to_read = _POOL_PER_HIT * size, int(_READ_PER_HIT * size) + 1
    while True:
        leg, _ = reader.retrieve(query, None, pool, settings.leg_timeout_ms / 1000 or None)
        if leg.error:
            raise leg.error
        found, is_cut = leg.found, len(leg.found) >= pool and pool < _DEEPEST_POOL
        if settings.collapse_identical:
            found = _of_newest_folders(found, is_cut)
        if not is_cut or len({one.page for one in found}) >= size:
            break
        pool = min(4 * pool, _DEEPEST_POOL)
    keys = [one.key for one in islice(_in_turns(found), to_read)]
    read = reader.passages(keys) if keys else {}
    passages = [read[key] for key in keys if key in read]
    return _of_newest_sources(passages) if settings.collapse_identical else passages


def _of_newest_folders(found: list[Found], is_cut: bool) -> list[Found]:
    """Versions that ids tell, which need no read. Versions tie, so a pool's end may have cut off the newest."""
    pages = list(map(_by_id, {one.page for one in found}))
    if not any(one.version for one in pages):
        return found
    newest, cut = _newest(pages), found[-1].score if is_cut else None
    return [one for one in found if one.page in newest and one.score != cut]


@until_close
@lru_cache(2**14)
def _by_id(page: str) -> Copy:
    return Copy(page, "", "", version_of(Page(page, "")), "", without_version(page))


def _of_newest_sources(passages: list[Passage]) -> list[Passage]:
    """A version that came with a page's source is known only once the page is read."""
    pages = {one.page: one for one in passages}.values()
    if len({one.title for one in pages}) == len(pages) or not any(VERSION_KEY in one.metadata for one in pages):
        return passages
    newest = _newest(copy_of(PageHead.of(one.page, one.title, one.url, one.metadata, 0)) for one in pages)
    return [one for one in passages if one.page in newest]


def _newest(pages: Iterable[Copy]) -> set[str]:
    families = defaultdict[tuple[str, str], list[Copy]](list)
    for one in pages:
        families[one.path, one.title].append(one)
    return {_preferred(frozenset(family)) if len(family) > 1 else family[0].page for family in families.values()}


@until_close
@lru_cache(2**12)
def _preferred(family: frozenset[Copy]) -> str:
    return by_preference(list(family))[0].page


def _in_turns(found: Sequence[Found]) -> Iterator[Found]:
    """Each page's best chunk, then each one's second best, and so on."""
    by_page = defaultdict[str, list[Found]](list)
    for one in found:
        by_page[one.page].append(one)
    return filter(None, chain.from_iterable(zip_longest(*by_page.values())))
