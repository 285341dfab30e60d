"""What twofold asks of a store. A store keeps pages and answers narrow questions. It never analyses or ranks.

Every method is safe to call from any thread, beside any other process. `tests/conformance` holds every store to this.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from twofold.caches import Cache
from twofold.records import Generation, GivenBy, Page, Standing, Vector
from twofold.stores.errors import Conflict, retry_after_writes
from twofold.stores.facet_counts import FacetCounts
from twofold.stores.filters import Scope
from twofold.stores.lineage import PageLineage
from twofold.stores.questions import Answer, Question
from twofold.stores.values import (
    Counts,
    Expected,
    PageVersion,
    PageWrite,
    RestrictedPage,
    StoredPage,
    StoredQuestion,
    Unembedded,
)


class IndexReader(Protocol):
    """All that a search asks of a store. It answers only about the chunks of one generation that one scope may see.

    It sees every write that was committed before it was made, and passages are checked against later ones too.
    It raises `StaleGeneration` if the generation is gone.
    """

    @property
    def generation(self) -> Generation: ...

    @property
    def scope(self) -> Scope: ...

    @property
    def is_remote(self) -> bool:
        """Whether each call costs a network round trip."""

    def read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        """Answer the questions, in their order, in one round trip. `questions.py` says what each one means.

        A leg's error is part of its answer. Any other failure is raised, and fails the whole read.
        """


def ask(reader: IndexReader, question: Question[Answer]) -> Answer:
    """A read of one question."""
    answer: Answer = reader.read([question])[0]
    return answer


class Records(Protocol):
    def record(self, name: str) -> Any:
        """A small JSON value kept with the knowledge base, or None."""

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        """Compare and swap: set a record if it still equals `expected`. None removes it."""


class Metadata(Records, Protocol):
    """The small facts about a knowledge base: its name, its active generation, and records such as its settings."""

    cache: Cache[Any, Any]
    """Holds what searches derive from the knowledge base, such as its parsed rules, until it is closed."""

    @property
    def kb(self) -> str: ...

    def kbs(self) -> list[str]:
        """The names of all the knowledge bases in this store, but for those that start with a dot."""

    def generation(self) -> Generation | None:
        """The active generation."""

    def generation_and(self, *names: str) -> tuple[Generation | None, list[Any]]:
        """`generation` and these records, in one round trip."""

    def records(self) -> dict[str, Any]: ...


class PageReader(Protocol):
    """Reads whole pages, for indexing, exports and `status`."""

    def page(self, page_id: str, scope: Scope) -> Page | None: ...

    def page_versions(self, prefixes: Sequence[str]) -> dict[str, PageVersion]:
        """Every page whose id starts with one of the prefixes, visible or not."""

    def pages_at(self, urls: Sequence[str]) -> dict[str, str]:
        """The URL of each page, visible or not, whose URL without its anchor is one of these."""

    def restricted_pages(self) -> dict[str, RestrictedPage]:
        """Every page that has groups, visible or not."""

    def stored_pages(self, ids: Sequence[str]) -> list[StoredPage]:
        """Those of the pages that exist, visible or not."""

    def dump(self, generation: Generation, after: str, limit: int) -> list[PageWrite]:
        """The pages whose ids follow `after`, in order, as `put_pages` would take them back, with their vectors."""

    def whole_pages(self, generation: Generation, ids: Sequence[str]) -> list[PageWrite]:
        """Those of the pages that exist, as `dump` gives them."""

    def page_questions(
        self, ids: Sequence[str] | None, by: GivenBy | None = None
    ) -> dict[str, tuple[StoredQuestion, ...]]:
        """The `questions` of these pages, or of all pages, visible or not. A page without any is left out.

        With `by`, so is a page without any from that giver.
        """

    def lineages(self, generation: Generation, ids: Sequence[str], keys: Sequence[int] | None) -> list[PageLineage]:
        """The pages with a family, visible or not, that have one of the ids, or one of the keys for path or title.

        With None for `keys`, every page that has a family.
        """

    def chunk_contexts(self, digests: Sequence[str]) -> dict[str, str]:
        """The stored `ChunkContext` texts with these digests, so that none is written twice."""

    def hidden_pages(self, scope: Scope) -> dict[str, Standing]:
        """Each page that the scope cannot see because of its state. The scope's filter and groups play no part."""

    def pages_by_source(self, scope: Scope) -> dict[str, int]:
        """For each source that has any, the number of pages that `hidden_pages` leaves out."""

    def counts(self, generation: Generation | None, scope: Scope | None = None) -> Counts:
        """Count all pages and chunks, or only those that a scope's filter and groups may see."""

    def facet_counts(self, keys: Sequence[str] | None, scope: Scope) -> FacetCounts:
        """For each of these metadata keys, or for every key, how many visible pages have each of its commonest values.

        Every value of `version` is counted. A key that was asked for is in the answer even if no visible page has it.
        `$source` may be asked for too.
        """


class IndexWriter(Protocol):
    """Changes pages and their vectors. A call that names a generation raises `StaleGeneration` once that is gone.

    A rebuild calls `begin_generation`, fills that one with `unchunked` and `put_chunks`, and calls `activate`.
    """

    def put_pages(
        self, generation: Generation, writes: Sequence[PageWrite], expected: Mapping[str, Expected] | None = None
    ) -> None:
        """Add or replace pages, each atomically. A chunk or question whose digest has a vector gets that vector.

        It raises `Conflict`, and writes nothing, unless what is `expected` of each of those pages holds.
        """

    def delete_pages(self, ids: Sequence[str]) -> int: ...

    def withhold(self, ids: Sequence[str], reason: str) -> None:
        """Hide pages from every scope, and blank their digests, until they are put again."""

    def put_lineages(self, generation: Generation, changes: Sequence[PageLineage]) -> None:
        """Replace the lineage of each of these pages, unless its digest has changed or it is not in the generation."""

    def unembedded(self, generation: Generation, after: str, limit: int, only_first: bool = False) -> list[Unembedded]:
        """Pending and failed texts, each once, in the order of their digests: all, or those of pages' first chunks."""

    def unembedded_questions(self, generation: Generation, after: str, limit: int) -> list[Unembedded]:
        """The questions that have no vector, each once, in the order of their digests."""

    def put_vectors(self, generation: Generation, vectors: Mapping[str, Vector]) -> int:
        """Give a unit vector to each chunk that still waits for its digest, and count them."""

    def put_question_vectors(self, generation: Generation, vectors: Mapping[str, Vector]) -> int:
        """Give a unit vector to each question that still waits for its digest, and count them."""

    def fail_vectors(self, generation: Generation, digests: Sequence[str], error: str) -> None: ...

    def maintain(self, generation: Generation) -> None:
        """Update and compact the derived indexes after writes, so that the next search need not."""

    def begin_generation(self, wanted: Generation) -> Generation:
        """Start the next generation, or resume one that differs from `wanted` only by its id.

        A store of an older format is first marked as one of `FORMAT`, so that older releases refuse it.
        """

    def add_languages(self, generation: Generation, tags: Sequence[str]) -> None:
        """Add to the generation's `other_languages`."""

    def unchunked(self, generation: Generation, limit: int, after: str = "") -> list[StoredPage]:
        """The pages whose ids follow `after` and whose current version is not in the generation yet, in order."""

    def put_chunks(self, generation: Generation, writes: Sequence[PageWrite], read: Sequence[StoredPage] = ()) -> None:
        """Add pages to the next generation, passing over those that changed since `unchunked`.

        A write may give its page other metadata or another standing. `read` then has each page as `unchunked` gave it.
        """

    def activate(self, generation: Generation, replacing: Generation | None) -> bool:
        """Switch atomically, unless a page is unchunked or `replacing` is no longer the active one."""


class Store(Metadata, PageReader, IndexWriter, Protocol):
    """One knowledge base in a store."""

    def reader(self, generation: Generation, scope: Scope) -> IndexReader:
        """Making one costs no round trip once the store has seen the generation. It needs no closing."""

    def check(self) -> list[str]:
        """Verify the knowledge base, repair what is derived or left over, and say what was repaired.

        Damage that cannot be repaired raises `StoreError`.
        """

    def drop(self) -> None: ...

    def close(self) -> None: ...


def update_record(store: Records, name: str, change: Callable[[Any], Any]) -> Any:
    """Change a record without losing another writer's change."""

    def attempt() -> Any:
        current = store.record(name)
        changed = change(current)
        if changed != current and not store.swap_record(name, current, changed):
            raise Conflict
        return changed

    return retry_after_writes(attempt, rebuilds=1)
