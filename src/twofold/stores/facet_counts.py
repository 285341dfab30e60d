"""Puts the counts of metadata values in one order and under one limit, whichever store made them."""

import heapq
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from twofold.caches import MB, Cache
from twofold.stores.filters import Scope, facets
from twofold.text.folding import composed, storable
from twofold.text.versions import VERSION_KEY

FacetCounts = dict[str, dict[str, int]]
# Gives pages' metadata, each with the number of pages that it stands for.
ReadMetadata = Callable[[], Iterable[tuple[Mapping[str, Any], int]]]
# A key such as a description has a value for every page.
MOST_VALUES = 100


def stored_key(key: str) -> str:
    return storable(composed(key))


def commonest(keys: Sequence[str] | None, rows: Iterable[tuple[str, str, int]]) -> FacetCounts:
    """From rows of a key, a value and its number of pages. Ties break by value. A range of versions needs them all."""
    by_key: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for key, text, pages in rows:
        by_key[key].append((-pages, text))

    def kept(key: str) -> list[tuple[int, str]]:
        return sorted(by_key[key]) if key == VERSION_KEY else heapq.nsmallest(MOST_VALUES, by_key[key])

    return {
        key: {text: -pages for pages, text in kept(stored_key(key))}
        for key in (sorted(by_key) if keys is None else keys)
    }


class FacetCache:
    """For a store that keeps only digests of values, and so must read each page's metadata to count them."""

    def __init__(self) -> None:
        self._state: object = None
        self._by_scope = Cache[bytes, FacetCounts](8 * MB)
        self._lock = threading.Lock()

    def counts(self, keys: Sequence[str] | None, scope: Scope, state: object, read: ReadMetadata) -> FacetCounts:
        """`state` differs after every write of a page. Callers who arrive during a count wait for its answer."""
        with self._lock:
            if state != self._state:
                self._state = state
                self._by_scope.cache_clear()
            found = self._by_scope.get_or_make(scope.digest, lambda: count_values(None, read()))
        return {key: dict(found.get(stored_key(key), {})) for key in (found if keys is None else keys)}

    def clear(self) -> None:
        self._by_scope.cache_clear()


def count_values(keys: Sequence[str] | None, groups: Iterable[tuple[Mapping[str, Any], int]]) -> FacetCounts:
    """From pages' metadata, each with the number of pages that it stands for."""
    counts = Counter[tuple[str, str]]()
    for metadata, pages in groups:
        for value in {(one.key, one.text) for one in facets(metadata)}:
            counts[value] += pages
    return commonest(keys, ((stored_key(key), text, pages) for (key, text), pages in counts.items()))
