"""The Store protocol on an OpenSearch or Elasticsearch cluster."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from twofold.caches import new_store_cache
from twofold.records import Generation, GivenBy, Page, Standing
from twofold.stores.elastic import garbage, listing, queries
from twofold.stores.elastic.address import parse_address
from twofold.stores.elastic.catalog import Catalog
from twofold.stores.elastic.cluster import Cluster
from twofold.stores.elastic.documents import (
    EVERYONE,
    FACET_PARTS,
    page_group,
    page_head,
    standing,
    url_term,
)
from twofold.stores.elastic.generations import ElasticWriter
from twofold.stores.elastic.memory import Memory
from twofold.stores.elastic.queries import CHUNKS, HAS_QUESTIONS, PAGES, QUESTIONS, among
from twofold.stores.elastic.reader import ElasticReader
from twofold.stores.elastic.snapshots import Snapshot, Snapshots, blocks
from twofold.stores.elastic.transport import Json
from twofold.stores.facet_counts import FacetCache, FacetCounts, PageGroup
from twofold.stores.filters import Scope
from twofold.stores.lineage import PageLineage
from twofold.stores.rows import questions_by_page
from twofold.stores.values import Counts, PageVersion, PageWrite, RestrictedPage, StoredPage, StoredQuestion, Unembedded

_PREFIXES_PER_QUERY = 500


class ElasticStore(ElasticWriter):
    def __init__(self, location: str, kb: str, create_store: bool, create_kb: bool) -> None:
        self.kb = kb
        cluster = Cluster(parse_address(location))
        try:
            super().__init__(Snapshots(cluster, Catalog(cluster, kb, create_store, create_kb)))
        except BaseException:
            cluster.transport.close()
            raise
        self._read, self._facets = self._snapshots.read, FacetCache()
        self.cache = new_store_cache()
        self._memory = Memory(self.cache)

    def __repr__(self) -> str:
        return f"<ElasticStore {self.kb!r} in {self._cluster.address}>"

    def kbs(self) -> list[str]:
        return self._catalog.kbs()

    def close(self) -> None:
        self.cache.cache_clear()
        self._facets.clear()
        self._memory.words.clear()
        if self._has_written:
            self._collect_garbage(at_once=True)
        self._has_written = False
        self._cluster.transport.close()

    def record(self, name: str) -> Any:
        return self._catalog.record(name)

    def generation_and(self, *names: str) -> tuple[Generation | None, list[Any]]:
        return self._catalog.state(names).of(names)

    def records(self) -> dict[str, Any]:
        return self._catalog.records()

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        return self._catalog.swap_record(name, expected, value)

    def generation(self) -> Generation | None:
        return self._catalog.head().active

    def page(self, page_id: str, scope: Scope) -> Page | None:
        tests = among("page", [page_id]), queries.page_test(scope)
        found = self._read(None, lambda snapshot: listing.stored_pages(snapshot, *tests))
        return found[0].page if found else None

    def page_versions(self, prefixes: Sequence[str]) -> dict[str, PageVersion]:
        rows = (
            hit["sort"]
            for some in blocks(prefixes, _PREFIXES_PER_QUERY)
            for hit in self._pages(PAGES, queries.starting(some), sort=["page", "origin", "digest"])
        )
        return {page: PageVersion(source, digest) for page, source, digest in rows}

    def pages_at(self, urls: Sequence[str]) -> dict[str, str]:
        generation, wanted = self.generation(), set(urls)
        # Formats 1 and 2 have no terms for URLs, so every page is read.
        tests = [] if generation and generation.has_old_format else [among("facets", map(url_term, wanted))]
        heads = (page_head(hit["_source"]) for hit in self._pages(PAGES, *tests, _source=["page", "shown"]))
        return {head.page: head.url for head in heads if head.url.partition("#")[0] in wanted}

    def restricted_pages(self) -> dict[str, RestrictedPage]:
        restricted = queries.all_of(but=[among("groups", [EVERYONE])])
        hits = self._pages(PAGES, restricted, sort=["page", "origin", "digest"], _source=["group_names"])
        rows = ((*hit["sort"], hit["_source"]["group_names"]) for hit in hits)
        return {page: RestrictedPage(source, digest, groups) for page, source, digest, groups in rows}

    def stored_pages(self, ids: Sequence[str]) -> list[StoredPage]:
        return self._read(None, lambda snapshot: listing.stored_pages(snapshot, among("page", ids)))

    def dump(self, generation: Generation, after: str, limit: int) -> list[PageWrite]:
        later = {"range": {"page": {"gt": after}}}
        return self._read(generation, lambda snapshot: listing.whole_pages(snapshot, limit, later))

    def whole_pages(self, generation: Generation, ids: Sequence[str]) -> list[PageWrite]:
        def read(snapshot: Snapshot) -> list[PageWrite]:
            return [
                write
                for some in blocks(sorted(set(ids)))
                for write in listing.whole_pages(snapshot, len(some), among("page", some))
            ]

        return self._read(generation, read)

    def page_questions(
        self, ids: Sequence[str] | None, by: GivenBy | None = None
    ) -> dict[str, tuple[StoredQuestion, ...]]:
        wanted = [] if ids is None else [among("page", ids)]
        hits = self._pages(HAS_QUESTIONS, *wanted, _source=["questions"])
        return questions_by_page(((hit["sort"][0], hit["_source"]["questions"]) for hit in hits), by)

    def lineages(self, generation: Generation, ids: Sequence[str], keys: Sequence[int] | None) -> list[PageLineage]:
        return self._read(generation, lambda snapshot: listing.lineages(snapshot, ids, keys))

    def chunk_contexts(self, digests: Sequence[str]) -> dict[str, str]:
        return self._read(None, lambda snapshot: listing.look_up(snapshot, "basis", digests, "situation"))

    def hidden_pages(self, scope: Scope) -> dict[str, Standing]:
        hits = self._pages(PAGES, queries.hidden_by_state(scope), _source=["withheld", "junk"])
        return {hit["sort"][0]: standing(hit["_source"]) for hit in hits}

    def pages_by_source(self, scope: Scope) -> dict[str, int]:
        return self._read(None, lambda snapshot: listing.pages_by_source(snapshot, scope))

    def counts(self, generation: Generation | None, scope: Scope | None = None) -> Counts:
        return self._read(generation, lambda snapshot: listing.counts(snapshot, scope, generation is not None))

    def facet_counts(self, keys: Sequence[str] | None, scope: Scope) -> FacetCounts:
        def read() -> Iterator[PageGroup]:
            hits = self._pages(PAGES, queries.page_test(scope), _source=FACET_PARTS)
            return (page_group(hit["_source"]) for hit in hits)

        head = self._catalog.head()
        return self._facets.counts(keys, scope, (head.epoch, head.commits), read)

    def unembedded(self, generation: Generation, after: str, limit: int, only_first: bool = False) -> list[Unembedded]:
        tests = [CHUNKS, among("position", [0])] if only_first else [CHUNKS]
        return self._read(generation, lambda snapshot: listing.unembedded(snapshot, after, limit, *tests))

    def unembedded_questions(self, generation: Generation, after: str, limit: int) -> list[Unembedded]:
        return self._read(generation, lambda snapshot: listing.unembedded(snapshot, after, limit, QUESTIONS))

    def check(self) -> list[str]:
        return garbage.check(self._snapshots)

    def reader(self, generation: Generation, scope: Scope) -> ElasticReader:
        return ElasticReader(self._snapshots, self._memory, generation, scope)

    def _pages(self, *filters: Json, **body: Any) -> Iterator[Json]:
        return chain.from_iterable(self._snapshots.pages(*filters, **body))
