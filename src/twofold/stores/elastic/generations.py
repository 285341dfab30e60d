"""Each generation is an index. The next one only ever holds pages that the active one has in the same version."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from twofold.records import Generation
from twofold.stores.elastic import documents, listing
from twofold.stores.elastic.head import Head
from twofold.stores.elastic.queries import PAGES, among
from twofold.stores.elastic.snapshots import Snapshot
from twofold.stores.elastic.writing import BatchWriter
from twofold.stores.errors import StaleGeneration
from twofold.stores.values import StoredPage


class ElasticWriter(BatchWriter):
    """Completes the `IndexWriter` protocol with rebuilds."""

    def begin_generation(self, wanted: Generation) -> Generation:
        def resumes(head: Head) -> bool:
            return head.next is not None and replace(head.next, id=wanted.id) == wanted

        self._catalog.raise_format()
        before = after = self._catalog.head()
        if not resumes(before):
            self._create_index(wanted)
            before, after = self._catalog.change_head(
                lambda head: head if resumes(head) else replace(head, next=wanted).committing()
            )
            self._delete_indexes([*before.generations, wanted], after)
        assert after.next
        return after.next

    def add_languages(self, generation: Generation, tags: Sequence[str]) -> None:
        def add(head: Head) -> Head:
            if head.active and head.active == generation:
                return replace(head, active=head.active.with_languages(tags))
            if head.next and head.next == generation:
                return replace(head, next=head.next.with_languages(tags))
            raise StaleGeneration

        self._catalog.change_head(add)

    def unchunked(self, generation: Generation, limit: int, after: str = "") -> list[StoredPage]:
        if not after and self._snapshots.read(generation, _is_complete):
            return []
        found: list[StoredPage] = []
        for hits in self._snapshots.pages(PAGES, after=after):
            ids = [hit["sort"][0] for hit in hits]
            found += self._snapshots.read(generation, partial(_missing, ids, limit - len(found)))
            if len(found) == limit:
                break
        return sorted(found, key=lambda stored: stored.page.id)

    def activate(self, generation: Generation, replacing: Generation | None) -> bool:
        is_active = False

        def switch(head: Head) -> Head:
            nonlocal is_active
            if head.active != replacing:
                # An earlier try may have succeeded, and only its response been lost.
                is_active = is_active and head.active == generation
                return head
            if not head.holds(generation):
                raise StaleGeneration
            is_active = _is_complete(self._snapshots.under(head, generation))
            if not is_active or head.active == generation:
                return head
            return replace(head, active=head.next, next=None).committing()

        _, after = self._commit(switch)
        if is_active and replacing:
            self._delete_indexes([replacing], after)
        return is_active

    def drop(self) -> None:
        self._has_written = False
        self._catalog.change_head(lambda head: replace(head, active=None, next=None).committing())
        for index in self._cluster.indexes(self._catalog.index_start):
            self._cluster.delete_index(index)
        self._catalog.remove()

    def _create_index(self, generation: Generation) -> None:
        address, dialect = self._cluster.address, self._cluster.dialect
        # Every write refreshes for itself. With no interval named, a shard that was idle makes its next search wait.
        settings = {"number_of_shards": address.shards, "refresh_interval": "30s", **dialect.settings(True)}
        mappings = documents.mappings(dialect.vector_field(generation.dimension))
        self._cluster.create_index(self._catalog.index_of(generation), settings, mappings)

    def _delete_indexes(self, generations: list[Generation], head: Head) -> None:
        for generation in generations:
            if not head.holds(generation):
                self._cluster.delete_index(self._catalog.index_of(generation))


def _is_complete(snapshot: Snapshot) -> bool:
    active = snapshot.head.active
    return active is None or snapshot.count(PAGES) == snapshot.of(active).count(PAGES)


def _missing(ids: list[str], limit: int, snapshot: Snapshot) -> list[StoredPage]:
    there = listing.versions(snapshot, ids)
    wanted = [page for page in ids if page not in there][:limit]
    return listing.stored_pages(snapshot.of(snapshot.head.active), among("page", wanted)) if wanted else []
