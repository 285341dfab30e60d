"""The `IndexReader` on a folder. The snapshot finds and ranks, and SQLite says whether a passage may be read."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from twofold.errors import ModelError
from twofold.records import Generation, Vector
from twofold.stores.embedded.database import Database
from twofold.stores.embedded.passages import Passages
from twofold.stores.embedded.snapshot import bm25
from twofold.stores.embedded.snapshot.arrays import Array
from twofold.stores.embedded.snapshot.keeper import Keeper
from twofold.stores.embedded.snapshot.parts import NO_ROWS, Snapshot
from twofold.stores.embedded.snapshot.scopes import containing, views_of
from twofold.stores.embedded.snapshot.segment import SCORED
from twofold.stores.embedded.snapshot.top_rows import TopRows
from twofold.stores.embedded.snapshot.views import View
from twofold.stores.errors import Overtaken, retry_after_writes
from twofold.stores.filters import Scope
from twofold.stores.one_by_one import read_one_by_one
from twofold.stores.protocol import Store
from twofold.stores.questions import Question
from twofold.stores.values import (
    Found,
    KeywordQuery,
    Leg,
    Member,
    PageHead,
    Passage,
    PhraseQuery,
    Span,
    best_first,
    in_order,
)
from twofold.text.spelling import commonest_first

T = TypeVar("T")
# Raises `TimeoutError` once a leg is late. A leg calls it between its steps, none of which waits for anything.
CheckTime = Callable[[], None]
# A phrase's matches have at least this many chunks for each page that was asked for, if there are so many.
_CHUNKS_A_PAGE = 4
_TRIES_IF_OVERTAKEN = 5


class EmbeddedReader:
    is_remote = False

    def __init__(self, store: Store, keeper: Keeper, passages: Passages, generation: Generation, scope: Scope) -> None:
        self._store = store
        self.generation, self.scope, self._passages = generation, scope, passages
        self._keeper, self._database = keeper, keeper.database
        self._seen: tuple[Snapshot | None, list[View]] = None, []

    def read(self, questions: Sequence[Question[Any]]) -> list[Any]:
        return read_one_by_one(self._store, self, questions)

    def retrieve(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        by_keyword = Leg() if keyword is None else self._leg(partial(self._by_keyword, keyword, pool), seconds)
        return by_keyword, Leg() if vector is None else self._leg(partial(self._by_vector, vector, pool), seconds)

    def _leg(self, search: Callable[[Snapshot, list[View], CheckTime], list[Found]], seconds: float | None) -> Leg:
        started = time.perf_counter()

        def timed(snapshot: Snapshot, views: list[View]) -> list[Found]:
            nonlocal started
            started = time.perf_counter()  # Loading the snapshot is not timed.
            return search(snapshot, views, check_time)

        def check_time() -> None:
            if seconds is not None and time.perf_counter() - started > seconds:
                raise TimeoutError

        try:
            return Leg(self._ask(timed), None, 1000 * (time.perf_counter() - started))
        except Exception as error:
            return Leg([], error, 1000 * (time.perf_counter() - started))

    def _by_keyword(
        self, keyword: KeywordQuery, pool: int, snapshot: Snapshot, views: list[View], check_time: CheckTime
    ) -> list[Found]:
        return bm25.search(snapshot, views, keyword, pool, check_time)

    def _by_vector(
        self, vector: Vector, pool: int, _: Snapshot, views: list[View], check_time: CheckTime
    ) -> list[Found]:
        if vector.shape != (self.generation.dimension,):
            raise ModelError(f"The query's vector has {len(vector)} dimensions, not {self.generation.dimension}.")
        best = TopRows(pool)
        for view in views:
            check_time()
            if view.size:
                best.add(view.segment, *view.segment.vectors.search(vector, pool, view.allowed))
        return best.found()

    def matches(self, phrases: Sequence[PhraseQuery], pages: int) -> list[list[Found]]:
        def attempt(_: Snapshot, views: list[View]) -> list[list[Found]]:
            deleted: list[int] = []
            answer = [self._matches(views, phrase, pages, deleted) for phrase in phrases]
            if deleted:
                self._seen = None, []
                raise Overtaken(answer, _TRIES_IF_OVERTAKEN)
            return answer

        return retry_after_writes(partial(self._ask, attempt), rebuilds=1) if phrases else []

    def _matches(self, views: list[View], phrase: PhraseQuery, pages: int, deleted: list[int]) -> list[Found]:
        """The first by page and position, so that they do not depend on the segments."""
        if pages == 1 and len(phrase.terms) == 1:
            first_rows = ((view, view.first_row_with(phrase)) for view in views)
            firsts = [view.segment.chunk(row) for view, row in first_rows if row is not None]
            return firsts if len(firsts) < 2 else best_first(firsts)[:1]
        found = []
        for view in views:
            if (rows := view.matches.get((phrase, pages))) is None:
                rows, gone = _first_matches(view, phrase, pages, self._database)
                deleted += gone
                if not gone:
                    view.matches.put((phrase, pages), rows)
            if len(rows):
                found.append(view.segment.found(rows))
        if len(found) < 2:
            return found[0] if found else []
        merged = best_first(one for some in found for one in some)
        return merged[: _enough(np.array([one.page for one in merged], object), pages)]

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        return self._ask(partial(self._frequencies, terms))

    def _frequencies(self, terms: Sequence[str], snapshot: Snapshot, _: list[View]) -> tuple[int, list[int]]:
        counts = np.zeros(len(terms), np.int64)
        for part in snapshot.parts:
            counts += part.document_frequencies(terms, part.segment.scored.lists(terms))[:, SCORED["text"]]
        views = views_of(snapshot, self.scope.permitted, self._database)
        hidden = snapshot.size - sum(view.size for view in views)

        def is_secret(term: str) -> bool:
            return all(view.first_row_with(PhraseQuery(("text",), (term,))) is None for view in views)

        return snapshot.size, [
            0 if 0 < count <= hidden and is_secret(term) else count
            for term, count in zip(terms, counts.tolist(), strict=True)
        ]

    def similar_forms(self, word: str, edits: int) -> list[str]:
        return self._commonest(lambda view: view.similar_forms(word, edits))

    def completions(self, start: str) -> list[str]:
        return self._commonest(lambda view: view.completions(start))

    def _commonest(self, count: Callable[[View], dict[str, int]]) -> list[str]:
        counts: Counter[str] = Counter()
        for some in self._ask(lambda _, views: [count(view) for view in views]):
            counts.update(some)
        return commonest_first(counts, counts)

    def first_chunks(self, ends: Sequence[tuple[str, str]]) -> list[Found]:
        def in_each(_: Snapshot, views: list[View]) -> list[Found]:
            return [one for view in views for one in view.segment.found(view.first_rows(ends))]

        firsts: dict[str, Found] = {}
        for one in best_first(self._ask(in_each)):
            firsts.setdefault(one.page, one)
        return list(firsts.values())

    def passages(self, keys: Sequence[int]) -> dict[int, Passage]:
        return self._passages.of_chunks(keys, self.scope) if keys else {}

    def heads(self, keys: Sequence[int], to_show: bool = False) -> dict[str, PageHead]:
        wanted = np.array(self._passages.on_visible_pages(keys, self.scope) if to_show else keys, np.int64)

        def in_each(_: Snapshot, views: list[View]) -> dict[str, PageHead]:
            # A head's own key may be that of a chunk out of scope. Those to show have had their pages checked.
            rows = ((view, view.segment.rows_of(wanted)) for view in views)
            found = (view.segment.heads(some if to_show else view.visible(some)) for view, some in rows)
            return {one.page: one for some in found for one in some}

        return self._ask(in_each)

    def members(self, families: Sequence[int]) -> list[Member]:
        return self._passages.members(families, self.scope) if families else []

    def neighbours(self, spans: Sequence[Span]) -> list[Passage]:
        return in_order(self._passages.of_spans(spans, self.scope).values())

    def _ask(self, question: Callable[[Snapshot, list[View]], T]) -> T:
        """A reader keeps to one snapshot, which spares each call a look at SQLite."""

        def with_views(snapshot: Snapshot) -> T:
            seen, views = self._seen
            if seen is not snapshot:
                _, views = self._seen = snapshot, views_of(snapshot, self.scope, self._database)
            return question(snapshot, views)

        return self._keeper.ask(with_views, self._seen[0])


def _first_matches(view: View, phrase: PhraseQuery, pages: int, database: Database) -> tuple[Array, list[int]]:
    """Enough rows with the phrase, and those that may have had it but have been deleted meanwhile."""
    rows, enough, deleted = NO_ROWS, None, []
    for holders, gone in containing(view, phrase, database):
        rows = np.concatenate([rows, holders]) if len(rows) else holders
        deleted += gone.tolist()
        if enough := _enough(view.segment.page_of[rows], pages):
            break
    return rows[:enough].copy(), deleted


def _enough(page_of: Array, pages: int) -> int | None:
    """How many of the first chunks are needed for so many pages. None if all are too few."""
    if len(page_of) < (chunks := _CHUNKS_A_PAGE * (pages - 1) + 1):
        return None
    if pages <= 1:
        return 1
    later_pages = (page_of[1:] != page_of[:-1]).nonzero()[0]
    return max(int(later_pages[pages - 2]) + 2, chunks) if len(later_pages) >= pages - 1 else None
