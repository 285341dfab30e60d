"""Snapshot isolation, which the engines lack. A read is filtered by one head, and the head is read again after it.

That second reading shows two things. If it has the same commits as the head that was cached, the read missed no write
that was committed before it began. If its `horizon` has not passed the read's head, garbage collection deleted nothing
that the read should have seen. The latter is why it must come after the read, and cannot be made beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from twofold.batches import in_batches
from twofold.errors import NotFound, StoreError
from twofold.records import Generation
from twofold.stores.elastic.catalog import Catalog, CatalogState
from twofold.stores.elastic.cluster import BLOCK, NO_INDEX, Answer, Cluster, Search
from twofold.stores.elastic.head import Head
from twofold.stores.elastic.queries import all_of
from twofold.stores.elastic.transport import Json, Refused
from twofold.stores.errors import Conflict, StaleGeneration, retry_after_writes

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

    def search_then_read_state(
        self, searches: Sequence[Search], records: Sequence[str], seconds: float | None
    ) -> tuple[list[Answer], CatalogState]:
        """Run the searches, and then read the head and these records. It is one round trip if nothing was committed."""
        state_search = self.catalog.state_search(records)
        answers = self.cluster.try_searches(searches, seconds=seconds, last=state_search)
        state = self.catalog.state_if_unchanged(answers.pop(), records, self.head) if state_search else None
        for answer in answers:
            if answer.error and answer.error.kind == NO_INDEX:
                raise answer.error
        return answers, state or self.catalog.state(records)


class Snapshots:
    def __init__(self, cluster: Cluster, catalog: Catalog) -> None:
        self.cluster, self.catalog = cluster, catalog

    def under(self, head: Head, generation: Generation | None) -> Snapshot:
        return Snapshot(self.cluster, self.catalog, head, generation)

    def read(self, generation: Generation | None, ask: Callable[[Snapshot], T]) -> T:
        """Run `ask` on a consistent snapshot of a generation, or of the active one. It may make several requests."""
        answer, _ = self.read_with_state(generation, lambda snapshot: (ask(snapshot), self.catalog.state(())))
        return answer

    def read_with_state(
        self, generation: Generation | None, ask: Callable[[Snapshot], tuple[T, CatalogState]]
    ) -> tuple[T, CatalogState]:
        """Like `read`, for an `ask` that reads the catalog's state itself, as its last step.

        The cached head is tried first. After a commit that is out of date, and `ask` runs again under the new head.
        """
        head, is_current = self.catalog.last_seen, False
        if generation and not head.holds(generation):
            head, is_current = self._head_containing(generation), True

        def attempt() -> tuple[T, CatalogState]:
            nonlocal head, is_current
            try:
                answer, state = ask(self.under(head, generation or head.active))
            except StoreError as error:
                # An index that is deleted during a search fails in several ways.
                after = self._head_containing(generation)
                if after.generations == head.generations:
                    raise self._explained(error) from None
            except NotFound:
                after = self._head_containing(generation)
            else:
                after = state.head
                if generation and not after.holds(generation):
                    raise StaleGeneration
                is_intact = after.horizon <= head.commits and after.generations == head.generations
                if is_intact and (is_current or after.commits == head.commits):
                    return answer, state
            head, is_current = after, True
            message = f"The knowledge base {self.catalog.kb!r} changes faster than it can be read. Run this again."
            raise Conflict(message, _TRIES)

        return retry_after_writes(attempt, rebuilds=1)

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
    return in_batches(values, size)
