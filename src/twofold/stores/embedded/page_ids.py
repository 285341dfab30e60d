"""Finds pages by how their ids end, which no index of SQLite's can serve."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from twofold.stores.embedded.database import Connection, last_write
from twofold.stores.embedded.visibility import prefix_range


class PageIds:
    """Every id of a knowledge base, spelt backwards and sorted. It is read on first use, and again after a write."""

    def __init__(self) -> None:
        self._listing: tuple[int, list[tuple[str, int]]] = -1, []

    def keys(self, db: Connection, kb: str, ends: Sequence[tuple[str, str]]) -> Iterator[int]:
        write, (listed_at, backwards) = last_write(db), self._listing
        if listed_at != write:
            rows = db.execute("SELECT id, key FROM pages WHERE kb = (SELECT key FROM kbs WHERE name = ?)", [kb])
            backwards = sorted((page[::-1], key) for page, key in rows)
            self._listing = write, backwards
        for start, end in ends:
            low, high = (bisect_left(backwards, (bound,)) for bound in prefix_range(end[::-1]))
            yield from (key for page, key in backwards[low:high] if page.endswith(start[::-1]))
