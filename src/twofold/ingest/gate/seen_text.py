"""Finds the parts of a page that its readers could already see in other pages. Those give nothing away."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator

import numpy as np

from twofold.ingest.derived import with_derived
from twofold.ingest.indexer import Indexer
from twofold.ingest.shingles import PHRASE_WORDS, Hashes, Mask, Shingles, are_among
from twofold.records import Page
from twofold.stores.filters import Scope
from twofold.stores.questions import Matches
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import page_analyser

_QUERIES = 12
_PAGES_A_QUERY = 2
# A longer query is more likely to find the one page that has the whole text. The shorter serves for what is left.
QUERY_LENGTHS = (6, 6, PHRASE_WORDS, PHRASE_WORDS)
_RECENT_PAGES = 8


def can_all_see(readers: Collection[str], groups: Collection[str]) -> bool:
    """Whether everyone who can see a page with the groups `readers` can also see one with `groups`."""
    return not groups or (bool(readers) and set(readers) <= set(groups))


class SeenText:
    """Each method marks some of a text's distinct phrases as seen."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        # Pages that share a footer all find it in the same few pages.
        self._recent: deque[tuple[tuple[str, ...], Hashes]] = deque(maxlen=_RECENT_PAGES)
        # The phrases that this run has taken out of pages, by those pages' groups. The index no longer has them.
        self._removed: defaultdict[tuple[str, ...], list[Hashes]] = defaultdict(list)

    def note_removed(self, groups: Collection[str], phrases: Hashes) -> None:
        self._removed[tuple(groups)].append(phrases)

    def from_memory(self, text: Shingles, readers: Collection[str]) -> Mask:
        seen = np.zeros(len(text.phrases), bool)
        for groups, phrases in (*self._recent, *self._merged_removals()):
            if can_all_see(readers, groups):
                seen |= are_among(text.phrases, phrases)
        return seen

    def from_index(self, page: Page, text: Shingles, positions: Mask, query_length: int) -> Mask:
        """Search for runs of words that start at some of the marked positions, and compare the pages that have them."""
        seen = np.zeros(len(text.phrases), bool)
        reader = self._indexer.reader(Scope(groups=tuple(page.groups), hide_junk=False))
        starts = np.flatnonzero(positions)
        if reader is None or not len(starts):
            return seen
        analyser = page_analyser(reader.generation, with_derived(page, reader.generation.language).metadata)
        spread = np.unique(starts[np.linspace(0, len(starts) - 1, _QUERIES, dtype=int)])
        phrases = (analyser.phrase(text.words(start, query_length)) for start in spread.tolist())
        queries = [PhraseQuery(("text",), phrase) for phrase in phrases if phrase]
        matches = reader.read([Matches(query, _PAGES_A_QUERY) for query in queries]) if queries else []
        found = {other for chunks in matches for other in list(dict.fromkeys(c.page for c in chunks))[:_PAGES_A_QUERY]}
        for stored in self._indexer.store.stored_pages(sorted(found)):
            if can_all_see(page.groups, stored.page.groups):
                other = Shingles(stored.page).phrases
                self._recent.append((tuple(stored.page.groups), other))
                seen |= are_among(text.phrases, other)
        return seen

    def _merged_removals(self) -> Iterator[tuple[tuple[str, ...], Hashes]]:
        for groups, arrays in self._removed.items():
            if len(arrays) > 1:
                arrays[:] = [np.unique(np.concatenate(arrays))]
            yield groups, arrays[0]
