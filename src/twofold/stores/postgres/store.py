"""The Store protocol on a schema in a PostgreSQL database."""

import json
from collections.abc import Iterator, Mapping, Sequence

from twofold.caches import new_store_cache
from twofold.records import Generation, GivenBy, Page, Standing, Vector
from twofold.stores import states
from twofold.stores.facet_counts import FacetCache, FacetCounts, PageGroup
from twofold.stores.filters import Scope
from twofold.stores.lineage import NO_LINEAGE, PageLineage
from twofold.stores.postgres import checking, maintenance, schema, tallies, writing
from twofold.stores.postgres.address import read_address
from twofold.stores.postgres.catalog import UNCHUNKED, Catalog, Live
from twofold.stores.postgres.database import Database
from twofold.stores.postgres.generation_reads import GenerationReads
from twofold.stores.postgres.page_lookups import as_page_groups
from twofold.stores.postgres.reader import PostgresReader
from twofold.stores.postgres.statements import Binder, Statement, key_of, run
from twofold.stores.postgres.stored_pages import as_whole_pages, select_pages, select_whole_pages
from twofold.stores.postgres.visibility import ID_HEAD, page_test, starts_with, state_test
from twofold.stores.rows import LINEAGE_COLUMNS, is_same_version, page_lineage, questions_by_page, stored_page
from twofold.stores.schema import UNEMBEDDED
from twofold.stores.values import (
    Counts,
    Expected,
    PageVersion,
    PageWrite,
    RestrictedPage,
    StoredPage,
    StoredQuestion,
    Unembedded,
    as_read,
)
from twofold.text.versions import VERSION_KEY

# Statistics from before a load would have each batch or prefix read the whole table.
_BY_INDEX = Statement("SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true)")


class PostgresStore(Catalog):
    def __init__(self, location: str, kb: str, create_store: bool, create_kb: bool) -> None:
        self.database = Database(read_address(location), create_store)
        self._known, self._facets = Live(), FacetCache()
        self._saw_page_questions = False
        self.cache = new_store_cache()
        try:
            super().__init__(self.database, kb, create_kb)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.cache.cache_clear()
        self._facets.clear()
        self.database.close()

    def unchunked(self, generation: Generation, limit: int, after: str = "") -> list[StoredPage]:
        reads = self._reads_of(generation)
        # A probe for each page. As a join, it would read the whole of `chunked` for every batch.
        keys = _following("key", f"(SELECT true FROM {reads.tables.chunked} WHERE page = p.key) IS NULL")
        query = f"{select_pages(reads.tables.has_questions)} p.key = ANY(ARRAY({keys})) ORDER BY p.id"
        _, rows = reads.read(_BY_INDEX, Statement(query, [self.kb, after, limit]))
        return [stored_page(*row) for row in rows]

    def put_chunks(self, generation: Generation, writes: Sequence[PageWrite], read: Sequence[StoredPage] = ()) -> None:
        old = {stored.page.id: stored for stored in as_read(writes, read)}
        with self.write() as (db, live):
            tables = live[generation.id]
            query = (
                f"{select_pages(tables.has_questions)} p.key = ANY($1::uuid[]) AND {UNCHUNKED.format(tables.chunked)}"
            )
            found = [stored_page(*row) for row in run(db, query, writing.lock_pages(db, self.kb, list(old)))]
            same = {now.page.id: now for now in found if is_same_version(now, old[now.page.id])}
            kept = [write for write in writes if write.stored.page.id in same]
            # A page with a version is written in any case, as formats 1 and 2 did not store its sortable form.
            changed = [
                stored for stored, *_ in kept if stored != same[stored.page.id] or VERSION_KEY in stored.page.metadata
            ]
            writing.put_metadata_and_standing(db, self.kb, changed)
            writing.put_chunks(db, tables, list(live.values()), kept)

    def put_pages(
        self, generation: Generation, writes: Sequence[PageWrite], expected: Mapping[str, Expected] | None = None
    ) -> None:
        with self.write() as (db, live):
            writing.put_pages(db, live[generation.id], list(live.values()), writes, expected or {})

    def delete_pages(self, ids: Sequence[str]) -> int:
        with self.write() as (db, live):
            return writing.delete_pages(db, self.kb, list(live.values()), ids)

    def withhold(self, ids: Sequence[str], reason: str) -> None:
        with self.write() as (db, _):
            query = "UPDATE pages SET junk = '', withheld = $1, digest = '' WHERE key = ANY($2::uuid[])"
            run(db, query, reason or "withheld", writing.lock_pages(db, self.kb, ids))

    def page(self, page_id: str, scope: Scope) -> Page | None:
        bind = Binder()
        test = f"p.key = {bind(key_of(self.kb, page_id), 'uuid')} AND {page_test(bind, self.kb, scope)}"
        [rows] = self.read(Statement(f"{select_pages(with_questions=False)} {test}", bind.values))
        return stored_page(*rows[0]).page if rows else None

    def page_versions(self, prefixes: Sequence[str]) -> dict[str, PageVersion]:
        query = f"""SELECT p.* FROM unnest($2::text[]) prefix, LATERAL (
                        SELECT id, source, digest FROM pages p WHERE kb = $1 AND {starts_with("prefix")} OFFSET 0) p"""
        _, rows = self.read(_BY_INDEX, Statement(query, [self.kb, list(prefixes)]))
        return {page: PageVersion(source, digest) for page, source, digest in sorted(rows)}

    def pages_at(self, urls: Sequence[str]) -> dict[str, str]:
        query = """SELECT p.id, d.url FROM pages p JOIN page_texts d ON d.page = p.key
                   WHERE p.kb = $1 AND split_part(d.url, '#', 1) = ANY($2::text[])"""
        return dict(self.read(Statement(query, [self.kb, list(urls)]))[0])

    def restricted_pages(self) -> dict[str, RestrictedPage]:
        query = "SELECT id, source, digest, to_json(groups)::text FROM pages WHERE kb = $1 AND groups != '{}'"
        [rows] = self.read(Statement(query, [self.kb]))
        return {page: RestrictedPage(source, digest, json.loads(groups)) for page, source, digest, groups in rows}

    def stored_pages(self, ids: Sequence[str]) -> list[StoredPage]:
        keys = [key_of(self.kb, page) for page in ids]
        [rows] = self.read(Statement(f"{select_pages(self._has_page_questions())} p.key = ANY($1::uuid[])", [keys]))
        return [stored_page(*row) for row in rows]

    def dump(self, generation: Generation, after: str, limit: int) -> list[PageWrite]:
        return self._whole_pages(generation, Statement(_following("*"), [self.kb, after, limit]))

    def whole_pages(self, generation: Generation, ids: Sequence[str]) -> list[PageWrite]:
        keys = [key_of(self.kb, page) for page in ids]
        return self._whole_pages(generation, Statement("SELECT * FROM pages WHERE key = ANY($1::uuid[])", [keys]))

    def page_questions(
        self, ids: Sequence[str] | None, by: GivenBy | None = None
    ) -> dict[str, tuple[StoredQuestion, ...]]:
        if not self._has_page_questions():
            return {}
        bind = Binder()
        if ids is None:
            test = f"p.kb = {bind(self.kb, 'text')}"
        else:
            test = f"q.page = ANY({bind((key_of(self.kb, page) for page in ids), 'uuid[]')})"
        query = f"SELECT p.id, q.questions FROM page_questions q JOIN pages p ON p.key = q.page WHERE {test}"
        [rows] = self.read(Statement(query, bind.values))
        return questions_by_page(sorted(rows), by)

    def lineages(self, generation: Generation, ids: Sequence[str], keys: Sequence[int] | None) -> list[PageLineage]:
        reads, bind = self._reads_of(generation), Binder()
        if not reads.tables.has_lineages:
            return []
        query = f"""SELECT p.id, p.digest, {LINEAGE_COLUMNS} FROM {reads.tables.chunked} k,
                        LATERAL (SELECT id, digest FROM pages WHERE key = k.page OFFSET 0) p WHERE family != 0"""
        if keys is not None:
            pages, listed = bind((key_of(self.kb, page) for page in ids), "uuid[]"), bind(keys, "bigint[]")
            query += f" AND (k.page = ANY({pages}) OR path_key = ANY({listed}) OR title_key = ANY({listed}))"
        return [page_lineage(*row) for row in reads.read(Statement(query, bind.values))[0]]

    def put_lineages(self, generation: Generation, changes: Sequence[PageLineage]) -> None:
        with self.write() as (db, live):
            writing.put_lineages(db, live[generation.id], changes)

    def chunk_contexts(self, digests: Sequence[str]) -> dict[str, str]:
        query = "SELECT basis, situation FROM {} WHERE basis = ANY($1::text[])"
        with self.write() as (db, live):  # The lock keeps the generations from going.
            return dict(row for tables in live.values() for row in run(db, query.format(tables.texts), list(digests)))

    def hidden_pages(self, scope: Scope) -> dict[str, Standing]:
        bind = Binder()
        # The second test repeats the condition of the partial index `pages_hidden`, so that the planner can use it.
        query = f"""SELECT id, junk, withheld FROM pages p WHERE kb = {bind(self.kb, "text")}
                    AND (junk != '' OR withheld != '') AND NOT ({state_test(bind, scope)}) ORDER BY id"""
        [rows] = self.read(Statement(query, bind.values))
        return {page: states.from_fields(junk, withheld) for page, junk, withheld in rows}

    def pages_by_source(self, scope: Scope) -> dict[str, int]:
        bind = Binder()
        query = f"""SELECT source, count(*) FROM pages p WHERE kb = {bind(self.kb, "text")}
                    AND ({state_test(bind, scope)}) GROUP BY source"""
        return dict(self.read(Statement(query, bind.values))[0])

    def counts(self, generation: Generation | None, scope: Scope | None = None) -> Counts:
        bind = Binder()
        seen = f"p.kb = {bind(self.kb, 'text')} AND {page_test(bind, self.kb, scope)}" if scope else ""
        pages = Statement(f"SELECT 'pages', count(*) FROM pages p WHERE {seen}", bind.values)
        if not scope:
            pages = tallies.totals(self.kb, tallies.OF_KB)
        if generation is None:
            return Counts(dict(self.read(pages)[0]).get("pages", 0), 0, 0, 0, "")
        reads = self._reads_of(generation)
        tables = reads.tables
        rows = f"FROM {tables.chunks} c JOIN pages p ON p.key = c.page WHERE {seen}"
        chunks = Statement(f"SELECT 'chunks', count(*) {rows}", bind.values)
        waiting = f"SELECT count(*) - count(error), count(error), coalesce(max(error), '') FROM {tables.waiting}"
        of_pages, of_chunks, [states] = reads.read(
            pages,
            chunks if scope else tallies.totals(self.kb, tables.key),
            Statement(f"{waiting} WHERE chunk IN (SELECT c.key {rows})" if scope else waiting, bind.values),
        )
        return Counts(dict(of_pages).get("pages", 0), dict(of_chunks).get("chunks", 0), *states)

    def facet_counts(self, keys: Sequence[str] | None, scope: Scope) -> FacetCounts:
        def read() -> Iterator[PageGroup]:
            bind = Binder()
            query = f"""SELECT d.metadata, p.source, count(*) FROM pages p JOIN page_texts d ON d.page = p.key
                        WHERE p.kb = {bind(self.kb, "text")} AND {page_test(bind, self.kb, scope)} GROUP BY 1, 2"""
            return as_page_groups(self.read(Statement(query, bind.values))[0])

        # xmin is the transaction that last wrote a row.
        state = "SELECT sum(hashtextextended(xmin::text, 0)) FROM pages WHERE kb = $1"
        return self._facets.counts(keys, scope, self.read(Statement(state, [self.kb])), read)

    def unembedded(self, generation: Generation, after: str, limit: int, only_first: bool = False) -> list[Unembedded]:
        reads = self._reads_of(generation)
        first = f"AND (SELECT position FROM {reads.tables.chunks} WHERE key = chunk) = 0" if only_first else ""
        query = f"""SELECT DISTINCT ON (digest) digest, text FROM {reads.tables.waiting}
                    WHERE digest > $1 {first} ORDER BY digest LIMIT $2"""
        return [UNEMBEDDED.from_row(row) for row in reads.read(_BY_INDEX, Statement(query, [after, limit]))[1]]

    def unembedded_questions(self, generation: Generation, after: str, limit: int) -> list[Unembedded]:
        reads = self._reads_of(generation)
        if not reads.tables.has_questions:
            return []
        query = f"""SELECT DISTINCT ON (digest) digest, text FROM {reads.tables.questions}
                    WHERE vector IS NULL AND digest > $1 ORDER BY digest LIMIT $2"""
        return [UNEMBEDDED.from_row(row) for row in reads.read(_BY_INDEX, Statement(query, [after, limit]))[1]]

    def put_vectors(self, generation: Generation, vectors: Mapping[str, Vector]) -> int:
        with self.write() as (db, live):
            return writing.put_vectors(db, live[generation.id], vectors)

    def put_question_vectors(self, generation: Generation, vectors: Mapping[str, Vector]) -> int:
        with self.write() as (db, live):
            tables = live[generation.id]
            return writing.put_question_vectors(db, tables, vectors) if tables.has_questions else 0

    def fail_vectors(self, generation: Generation, digests: Sequence[str], error: str) -> None:
        with self.write() as (db, live):
            writing.fail_vectors(db, live[generation.id], digests, error)

    def maintain(self, generation: Generation) -> None:
        maintenance.maintain(self, generation, self._reads_of(generation))

    def check(self) -> list[str]:
        return checking.check(self)

    def reader(self, generation: Generation, scope: Scope) -> PostgresReader:
        return PostgresReader(self, self._reads_of(generation), generation, scope)

    def _whole_pages(self, generation: Generation, pages: Statement) -> list[PageWrite]:
        """`pages` is a query for the wanted rows of the table `pages`."""
        reads = self._reads_of(generation)
        [rows] = reads.read(Statement(select_whole_pages(reads.tables, pages.text), pages.values))
        writes = as_whole_pages(rows)
        found = self.lineages(generation, [write.stored.page.id for write in writes], ())
        lineages = {page: lineage for page, _digest, lineage in found}
        return [write._replace(lineage=lineages.get(write.stored.page.id, NO_LINEAGE)) for write in writes]

    def _has_page_questions(self) -> bool:
        """A store of an older format is asked each time, because another process may have migrated it."""
        if not self._saw_page_questions:
            self._saw_page_questions = bool(self.read(Statement(schema.HAS_PAGE_QUESTIONS))[0])
        return self._saw_page_questions

    def _reads_of(self, generation: Generation) -> GenerationReads:
        if generation.id not in (known := self._known):
            self._known = known = self.live()
        return GenerationReads(self.database, known[generation.id])


def _following(columns: str, test: str = "true") -> str:
    """The first $3 pages of the knowledge base $1 whose ids follow $2."""
    head = f"left(id, {ID_HEAD})"
    return f"""SELECT {columns} FROM pages p WHERE kb = $1 AND {head} >= left($2, {ID_HEAD}) AND id > $2 AND {test}
               ORDER BY {head}, id LIMIT $3"""
