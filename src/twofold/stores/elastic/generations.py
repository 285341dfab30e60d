"""Each generation is an index. The next one only ever holds pages that the active one has in the same version."""

from dataclasses import replace
from functools import partial

from twofold.records import Generation
from twofold.stores.elastic import documents, listing
from twofold.stores.elastic.head import Head
from twofold.stores.elastic.queries import PAGES, among
from twofold.stores.elastic.snapshots import Snapshot, Snapshots
from twofold.stores.elastic.writing import Writing
from twofold.stores.errors import StaleGeneration
from twofold.stores.protocol import StoredPage


class Generations:
    def __init__(self, snapshots: Snapshots, writing: Writing) -> None:
        self._snapshots, self._writing = snapshots, writing
        self._cluster, self._catalog = snapshots.cluster, snapshots.catalog
        # Where `unchunked` last found pages, so that a rebuild does not pass its finished ones again and again.
        self._resume_after: dict[str, str] = {}

    def begin(self, wanted: Generation) -> Generation:
        def resumes(head: Head) -> bool:
            return head.next is not None and replace(head.next, id=wanted.id) == wanted

        before = after = self._catalog.head()
        if not resumes(before):
            self._create_index(wanted)
            before, after = self._catalog.change_head(
                lambda head: head if resumes(head) else replace(head, next=wanted, commits=head.commits + 1)
            )
            self._delete_indexes([*before.generations, wanted], after)
        assert after.next
        return after.next

    def unchunked(self, generation: Generation, limit: int) -> list[StoredPage]:
        if self._snapshots.read(generation, _is_complete):
            return []
        found: dict[str, StoredPage] = {}
        for after in dict.fromkeys((self._resume_after.get(generation.id, ""), "")):
            for hits in self._snapshots.pages(PAGES, after=after):
                ids = [page for hit in hits if (page := hit["sort"][0]) not in found]
                missing = self._snapshots.read(generation, partial(_missing, ids, limit - len(found)))
                found |= {stored.page.id: stored for stored in missing}
                if missing and len(found) == limit:
                    self._resume_after = {generation.id: max(stored.page.id for stored in missing)}
                    return list(found.values())
        return list(found.values())

    def activate(self, generation: Generation, replacing: Generation | None) -> bool:
        is_active = False

        def switch(head: Head) -> Head:
            nonlocal is_active
            if head.active != replacing:
                # It is still true if an earlier swap went through, and its answer was lost.
                is_active = is_active and head.active == generation
                return head
            if not head.holds(generation):
                raise StaleGeneration
            is_active = _is_complete(self._snapshots.under(head, generation))
            if not is_active or head.active == generation:
                return head
            return replace(head, active=generation, next=None, commits=head.commits + 1)

        _, after = self._writing.commit(switch)
        if is_active and replacing:
            self._delete_indexes([replacing], after)
        return is_active

    def drop_all(self) -> None:
        self._catalog.change_head(lambda head: replace(head, active=None, next=None, commits=head.commits + 1))
        for index in self._cluster.indexes(self._catalog.index_start):
            self._cluster.delete_index(index)

    def _create_index(self, generation: Generation) -> None:
        address, dialect = self._cluster.address, self._cluster.dialect
        copies = (
            {"auto_expand_replicas": "0-1"} if address.replicas is None else {"number_of_replicas": address.replicas}
        )
        # Every write refreshes for itself. With no interval named, a shard that was idle makes its next search wait.
        settings = {"number_of_shards": address.shards, "refresh_interval": "30s", **copies, **dialect.settings(True)}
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
