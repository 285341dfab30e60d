"""The `PageReader` protocol on a folder."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from twofold.records import Generation, GivenBy, Page, Standing
from twofold.stores import states
from twofold.stores.embedded import facets, lineages, page_questions, reading
from twofold.stores.embedded.catalog import Catalog
from twofold.stores.embedded.database import IN_LIST, Connection, listed, total
from twofold.stores.embedded.indexes import key_of
from twofold.stores.embedded.visibility import page_test, prefix_range, state_test
from twofold.stores.errors import retry_after_writes
from twofold.stores.facet_counts import FacetCounts, commonest
from twofold.stores.filters import Scope
from twofold.stores.lineage import PageLineage
from twofold.stores.rows import stored_page
from twofold.stores.values import Counts, PageVersion, PageWrite, RestrictedPage, StoredPage, StoredQuestion


class EmbeddedPageReader(Catalog):
    def page(self, page_id: str, scope: Scope) -> Page | None:
        test, values = page_test(scope)
        with self._database.read() as db:
            query = f"{reading.select_pages(db)} AND p.id = ? AND {test}"
            row = db.execute(query, (self._key(db), page_id, *values)).fetchone()
        return stored_page(*row).page if row else None

    def page_versions(self, prefixes: Sequence[str]) -> dict[str, PageVersion]:
        query = "SELECT id, source, digest FROM pages WHERE kb = ? AND id BETWEEN ? AND ?"
        with self._database.read() as db:
            kb = self._key(db)
            return {
                page: PageVersion(source, digest)
                for prefix in prefixes
                for page, source, digest in db.execute(query, (kb, *prefix_range(prefix)))
            }

    def pages_at(self, urls: Sequence[str]) -> dict[str, str]:
        with self._database.read() as db:
            return reading.pages_at(db, self._key(db), urls)

    def restricted_pages(self) -> dict[str, RestrictedPage]:
        with self._database.read() as db:
            query = "SELECT id, source, digest, groups FROM pages WHERE kb = ? AND groups != '[]'"
            rows = db.execute(query, [self._key(db)])
            return {page: RestrictedPage(source, digest, json.loads(groups)) for page, source, digest, groups in rows}

    def stored_pages(self, ids: Sequence[str]) -> list[StoredPage]:
        with self._database.read() as db:
            return reading.stored_pages(db, self._key(db), ids)

    def dump(self, generation: Generation, after: str, limit: int) -> list[PageWrite]:
        with self._database.read() as db:
            kb, key = self._key(db), key_of(db, generation)
            rows = db.execute(f"{reading.select_pages(db)} AND p.id > ? ORDER BY p.id LIMIT ?", (kb, after, limit))
            return reading.whole_pages(db, kb, key, [stored_page(*row) for row in rows])

    def whole_pages(self, generation: Generation, ids: Sequence[str]) -> list[PageWrite]:
        with self._database.read() as db:
            kb, key = self._key(db), key_of(db, generation)
            return reading.whole_pages(db, kb, key, reading.stored_pages(db, kb, ids))

    def page_questions(
        self, ids: Sequence[str] | None, by: GivenBy | None = None
    ) -> dict[str, tuple[StoredQuestion, ...]]:
        with self._database.read() as db:
            return page_questions.of_pages(db, self._key(db), ids, by)

    def lineages(self, generation: Generation, ids: Sequence[str], keys: Sequence[int] | None) -> list[PageLineage]:
        with self._database.read() as db:
            return lineages.find(db, self._key(db), key_of(db, generation), ids, keys)

    def chunk_contexts(self, digests: Sequence[str]) -> dict[str, str]:
        query = f"""SELECT s.basis, s.text FROM situations s CROSS JOIN chunks c ON c.key = s.chunk
                    CROSS JOIN pages p ON p.key = c.page WHERE p.kb = ? AND s.basis {IN_LIST}"""
        with self._database.read() as db:
            return dict(db.execute(query, (self._key(db), listed(digests))))

    def hidden_pages(self, scope: Scope) -> dict[str, Standing]:
        test, values = state_test(scope)
        query = f"SELECT id, junk, withheld FROM pages p WHERE kb = ? AND NOT ({test}) ORDER BY id"
        with self._database.read() as db:
            rows = db.execute(query, (self._key(db), *values))
            return {page: states.from_fields(junk, withheld) for page, junk, withheld in rows}

    def pages_by_source(self, scope: Scope) -> dict[str, int]:
        test, values = state_test(scope)

        def read(db: Connection) -> dict[str, int]:
            query = f"SELECT source, count(*) FROM pages p WHERE kb = ? AND ({test}) GROUP BY source"
            return dict(db.execute(query, (self._key(db), *values)))

        return dict(self._cached(("pages by source", scope.digest), read))

    def counts(self, generation: Generation | None, scope: Scope | None = None) -> Counts:
        def read(db: Connection) -> Counts:
            return reading.counts(db, self._key(db), key_of(db, generation) if generation else None, scope)

        return self._cached(("counts", generation, scope and scope.digest), read)

    def facet_counts(self, keys: Sequence[str] | None, scope: Scope) -> FacetCounts:
        def attempt() -> facets.Counts:
            generation = self.generation()
            if generation is None or facets.names_pages(scope):
                return in_sqlite(scope)
            counts, counted = self._indexes.of(generation).keeper.ask(partial(facets.in_snapshot, keys, scope))
            if counted == self._cached("pages", lambda db: total(db, "pages", self._key(db))):
                return counts
            empty = self._cached("empty pages", lambda db: facets.without_chunks(db, key_of(db, generation)))
            return counts + in_sqlite(replace(scope, conditions=(*scope.conditions, empty)))

        def in_sqlite(scope: Scope) -> facets.Counts:
            with self._database.read() as db:
                return facets.in_sqlite(db, self._key(db), keys, scope)

        return commonest(keys, ((*value, pages) for value, pages in retry_after_writes(attempt).items()))
