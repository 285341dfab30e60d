"""Snapshot isolation, which the engines lack: a read is filtered by one head, and validated afterwards."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from twofold.errors import NotFound, StoreError
from twofold.records import Generation
from twofold.stores.elastic.catalog import Catalog
from twofold.stores.elastic.cluster import BLOCK, NO_INDEX, Cluster, Search
from twofold.stores.elastic.head import Head
from twofold.stores.elastic.queries import all_of
from twofold.stores.elastic.transport import Json, Refused
from twofold.stores.errors import StaleGeneration

T = TypeVar("T")
_TRIES = 20


@dataclass(frozen=True)
class Snapshot:
    """One generation's live documents. Without a generation there are none."""

    cluster: Cluster
    catalog: Catalog
    head: Head
    generation: Generation | None

    @property
    def index(self) -> str:
        assert self.generation
        return self.catalog.index_of(self.generation)

    def of(self, generation: Generation | None) -> "Snapshot":
        return Snapshot(self.cluster, self.catalog, self.head, generation)

    def where(self, *filters: Json) -> Json:
        return all_of(self.head.live(), *filters)

    def hits(self, *filters: Json, may_lack: bool = False, **body: Any) -> list[Json]:
        body["query"] = self.where(*filters)
        return self.cluster.search(self.index, body, may_lack).hits if self.generation else []

    def scan(self, *filters: Json, may_lack: bool = False, **body: Any) -> list[Json]:
        """Every hit, by key unless another sort is given."""
        body = {"query": self.where(*filters), "sort": ["key"], **body}
        return list(self.cluster.scan(self.index, body, may_lack)) if self.generation else []

    def counting(self, *filters: Json) -> Search:
        return Search(self.index, {"query": self.where(*filters), "size": 0, "track_total_hits": True})

    def count(self, *filters: Json) -> int:
        return self.cluster.searches([self.counting(*filters)])[0].total if self.generation else 0


class Snapshots:
    def __init__(self, cluster: Cluster, catalog: Catalog) -> None:
        self.cluster, self.catalog = cluster, catalog

    def under(self, head: Head, generation: Generation | None) -> Snapshot:
        return Snapshot(self.cluster, self.catalog, head, generation)

    def read(self, generation: Generation | None, ask: Callable[[Snapshot], T]) -> T:
        """Run `ask` on a consistent snapshot of a generation, or of the active one.

        The cached head is tried first and validated afterwards, which costs one small request when nothing changed.
        After any write the cache is out of date, so this repeats the one request here rather than the whole search.
        """
        head, is_current = self.catalog.last_seen, False
        if generation and not head.holds(generation):
            head, is_current = self._head_containing(generation), True
        for _ in range(_TRIES):
            try:
                answer = ask(self.under(head, generation or head.active))
            except StoreError as error:
                # An index that is deleted mid-search fails in several ways.
                if (after := self._head_containing(generation)).generations == head.generations:
                    raise self._explained(error) from None
            else:
                after = self._head_containing(generation)
                is_intact = after.horizon <= head.commits and after.generations == head.generations
                if is_intact and (is_current or after.commits == head.commits):
                    return answer
            head, is_current = after, True
        raise StoreError(f"The knowledge base {self.catalog.kb!r} changes faster than it can be read. Run this again.")

    def pages(self, *filters: Json, after: str = "", **body: Any) -> Iterator[list[Json]]:
        """Blocks of the active generation's hits by page. Each has its own snapshot, so no writer can starve this."""
        body.setdefault("sort", ["page"])

        def block(snapshot: Snapshot) -> list[Json]:
            return snapshot.hits(*filters, {"range": {"page": {"gt": after}}}, size=BLOCK, **body)

        while hits := self.read(None, block):
            yield hits
            if len(hits) < BLOCK:
                return
            after = hits[-1]["sort"][0]

    def _head_containing(self, generation: Generation | None) -> Head:
        try:
            head = self.catalog.head()
        except NotFound as dropped:
            raise StaleGeneration() if generation else dropped from None
        if generation and not head.holds(generation):
            raise StaleGeneration
        return head

    def _explained(self, error: StoreError) -> StoreError:
        if isinstance(error, Refused) and error.kind == NO_INDEX:
            return StoreError(f"{error} Restore it, or drop the knowledge base {self.catalog.kb!r} and index again.")
        return error


def blocks(values: Sequence[T], size: int = BLOCK) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
