"""Reads passages from SQLite. Every read passes the scope's test there, so a stale snapshot shows no hidden text."""

from collections.abc import Sequence

from twofold.caches import MB, Cache, size_of
from twofold.stores.embedded import lineages
from twofold.stores.embedded.changes import ChangeLog
from twofold.stores.embedded.database import Connection, Database, last_write, listed
from twofold.stores.embedded.visibility import chunk_test, page_test
from twofold.stores.filters import Scope
from twofold.stores.rows import CHUNK_COLUMNS, passage
from twofold.stores.values import Member, Passage, Span

_CACHE_BYTES = 16 * MB
_BY_KEY = "json_each(?) j CROSS JOIN chunks c ON c.key = j.value CROSS JOIN pages p ON p.key = c.page"
_IN_SPANS = """SELECT c.key FROM json_each(?2) j CROSS JOIN pages p CROSS JOIN chunks c
               ON p.kb = (SELECT kb FROM generations WHERE key = ?1) AND p.id = json_extract(j.value, '$[0]')
               AND c.page = p.key AND c.generation = ?1
               AND c.position BETWEEN json_extract(j.value, '$[1]') AND json_extract(j.value, '$[2]')"""
_COLUMNS = f"c.key, p.id, c.position, d.title, d.url, d.metadata, {CHUNK_COLUMNS}"
_TEXTS = "CROSS JOIN page_texts d ON d.page = p.key CROSS JOIN chunk_texts x ON x.chunk = c.key"


def _size(_: int, passage: Passage) -> int:
    """The chunk's sections take about as much as its text, and its other objects about a kilobyte."""
    size = 1000 + size_of(passage.title, passage.url, passage.chunk.text, passage.chunk.text, *passage.chunk.terms)
    return size + size_of(passage.metadata) if passage.metadata else size


class Passages:
    """Those of one generation. Decoding one costs several times its test, so recent ones are kept until a write."""

    def __init__(self, database: Database, generation: int) -> None:
        self._database, self._generation = database, generation
        self._recent: tuple[int, Cache[int, Passage]] = -1, Cache(0)

    def of_chunks(self, keys: Sequence[int], scope: Scope) -> dict[int, Passage]:
        with self._database.read() as db:
            return self._read(db, keys, scope)

    def of_spans(self, spans: Sequence[Span], scope: Scope) -> dict[int, Passage]:
        with self._database.read() as db:
            return self._read(
                db, [*{key for (key,) in db.execute(_IN_SPANS, [self._generation, listed(spans)])}], scope
            )

    def members(self, families: Sequence[int], scope: Scope) -> list[Member]:
        with self._database.read() as db:
            return lineages.members(db, self._generation, scope, families)

    def on_visible_pages(self, keys: Sequence[int], scope: Scope) -> list[int]:
        test, values = page_test(scope)
        with self._database.read() as db:
            return [key for (key,) in db.execute(f"SELECT c.key FROM {_BY_KEY} WHERE {test}", [listed(keys), *values])]

    def _read(self, db: Connection, keys: Sequence[int], scope: Scope) -> dict[int, Passage]:
        test, values = chunk_test(self._generation, scope)
        write, (seen, recent) = last_write(db), self._recent
        if seen != write:
            _, recent = self._recent = write, Cache(_CACHE_BYTES, size=_size)
        found, known = {}, recent.get_many(keys)
        if known:
            query = f"SELECT c.key FROM {_BY_KEY} WHERE {test}"
            found = {key: known[key] for (key,) in db.execute(query, [listed(known), *values]).fetchall()}
        if unread := [key for key in keys if key not in known]:
            query = f"SELECT {_COLUMNS} FROM {_BY_KEY} {_TEXTS} WHERE {test}"
            read = {key: passage(*row) for key, *row in db.execute(query, [listed(unread), *values]).fetchall()}
            recent.put_many(read)
            found |= read
        if not found:
            ChangeLog(self._generation).span(db)  # Raises if the generation is gone, which would look like no hits.
        return {key: found[key] for key in keys if key in found} if known and unread else found
