"""The `IndexReader` on a folder. The derived indexes propose candidates, and SQLite says which are visible."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from tantivy import Query

from twofold.records import Generation, Vector
from twofold.stores.embedded import keyword_queries as queries
from twofold.stores.embedded.database import IN_LIST, Database, listed
from twofold.stores.embedded.keyword_index import KeywordIndex
from twofold.stores.embedded.page_ids import PageIds
from twofold.stores.embedded.vector_index import VectorIndex, read_vectors
from twofold.stores.embedded.visibility import AllowLists, Visible
from twofold.stores.errors import Overtaken, retry_after_writes
from twofold.stores.filters import Scope
from twofold.stores.protocol import Found, KeywordQuery, Leg, Passage, PhraseQuery, best_first
from twofold.stores.rows import CHUNK_COLUMNS, passage
from twofold.text.spelling import commonest_first, completing, completions_in, within_edits

# How many chunks spelling candidates are read from.
_SPELLING_SAMPLE = 200
_Index = KeywordIndex | VectorIndex


class Indexes:
    """What all readers of a generation share in one process."""

    def __init__(self, database: Database, generation: int, folder: Path) -> None:
        self.database, self.allow_lists = database, AllowLists(database, generation)
        self.page_ids = PageIds()
        self.keywords = KeywordIndex(database, generation, folder)
        self.vectors = VectorIndex(database, generation, folder)

    def maintain(self) -> None:
        applied, saved = self.keywords.save(), self.vectors.save()
        with self.database.write() as db:
            self.keywords.log.forget(db, applied)
            if saved is not None:
                self.vectors.log.forget(db, saved)

    def repair(self) -> list[str]:
        indexes = {"keyword": self.keywords.repair(), "vector": self.vectors.repair()}
        return [f"Rebuilt the {leg} index" for leg, was_rebuilt in indexes.items() if was_rebuilt]


class EmbeddedReader:
    is_remote = False

    def __init__(self, indexes: Indexes, kb: str, generation: Generation, scope: Scope) -> None:
        self.generation, self.scope, self._kb = generation, scope, kb
        self._database, self._allow_lists = indexes.database, indexes.allow_lists
        self._keywords, self._vectors, self._page_ids = indexes.keywords, indexes.vectors, indexes.page_ids

    def retrieve(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        def attempts(index: _Index, search: Callable[[Visible], list[Found]]) -> Callable[[], Leg]:
            running = [self._start(index, search, seconds)]  # Now, so that both legs run at the same time.
            return lambda: (running.pop() if running else self._start(index, search, seconds))()

        bm25 = Leg if keyword is None else attempts(self._keywords, partial(self._by_keyword, keyword, pool))
        knn = Leg if vector is None else attempts(self._vectors, partial(self._by_vector, vector, pool))
        return retry_after_writes(bm25), retry_after_writes(knn)

    def _start(
        self, index: _Index, search: Callable[[Visible], list[Found]], seconds: float | None
    ) -> Callable[[], Leg]:
        """Start a leg on a thread, and return a function that waits for it. Loading the index is not timed."""

        def timed() -> Leg:
            visible = Visible(self._allow_lists, self.scope, abandoned=abandoned)
            leg = Leg(search(visible), None, 1000 * (time.perf_counter() - started))
            return visible.unless_overtaken(leg, index.log, applied)

        def finish() -> Leg:
            try:
                return running.result(None if seconds is None else max(started + seconds - time.perf_counter(), 0))
            except Overtaken:
                raise
            except Exception as error:
                running.cancel()
                abandoned.set()
                return Leg([], error, 1000 * (time.perf_counter() - started))

        try:
            applied = index.refresh()
        except Exception as error:
            return partial(Leg, [], error)
        started, abandoned = time.perf_counter(), threading.Event()
        running = _legs(os.getpid()).submit(timed)
        return finish

    def _by_keyword(self, keyword: KeywordQuery, pool: int, visible: Visible) -> list[Found]:
        # Terms found only in restricted pages are left out. They would reorder tantivy's sums, and show in a score.
        terms = list({term: None for word in keyword.words for term in word})
        secret = self._unseen(visible.permitted(), list(keyword.boosts), terms)
        words = [{term: weight for term, weight in word.items() if term not in secret} for word in keyword.words]
        rank = partial(self._keywords.rank, queries.bm25(replace(keyword, words=words)))
        # Over-fetch a little, so that ties at the pool's end break by id, and a few hidden chunks cost no new search.
        wanted, enough = pool + pool // 4 + 1, pool + 1
        while len(found := visible.best(rank, wanted, enough)) >= enough and found[-1].score == found[pool - 1].score:
            wanted = enough = 4 * wanted  # More chunks may tie with the pool's last.
        found = found[:pool]
        below = list(set(keyword.always) - {one.key for one in found})
        return found + (visible.among(rank(len(below), below)) if below else [])

    def _by_vector(self, vector: Vector, pool: int, visible: Visible) -> list[Found]:
        depth = self._vectors.depth(pool)
        rough = visible.best(partial(self._vectors.rank, vector), depth, depth - (depth - pool) // 4)
        with visible.read() as db:
            keys, vectors = read_vectors(db, [one.key for one in rough])
        visible.rejected.update({one.key for one in rough}.difference(keys) if len(keys) < len(rough) else ())
        cosines = dict(zip(keys, np.einsum("ij,j->i", vectors, vector).tolist(), strict=True)) if keys else {}
        return best_first([Found._make((*one[:4], cosines[one.key])) for one in rough if one.key in cosines])[:pool]

    def matches(self, phrases: Sequence[PhraseQuery], pages: int) -> list[list[Found]]:
        if not phrases:
            return []
        applied = self._keywords.refresh()

        def attempt(phrase: PhraseQuery) -> list[Found]:
            nonlocal applied
            visible = self._visible(phrase if len(phrase.terms) > 1 else None)
            try:
                return visible.unless_overtaken(self._matches(visible, phrase, pages), self._keywords.log, applied)
            except Overtaken:
                applied = self._keywords.refresh()
                raise

        known = self._first_matches(self._visible(), phrases) if pages == 1 else {}
        return [[known[one]] if one in known else retry_after_writes(partial(attempt, one)) for one in phrases]

    def _first_matches(self, visible: Visible, phrases: Sequence[PhraseQuery]) -> dict[PhraseQuery, Found]:
        """A shortcut for single terms, which every search looks up: an index's first hit is nearly always visible."""
        firsts = {
            phrase: self._keywords.rank(queries.term(phrase.fields[0], phrase.terms[0]), 1, None)
            for phrase in phrases
            if len(phrase.terms) == 1
        }
        seen = {one.key: one for one in visible.among({k: 0 for hit in firsts.values() for k in hit})}
        return {phrase: seen[key] for phrase, hit in firsts.items() for key in hit if key in seen}

    def _matches(self, visible: Visible, phrase: PhraseQuery, pages: int) -> list[Found]:
        rank, wanted = partial(self._keywords.rank, queries.containing(phrase)), 4 * pages - 3
        found = visible.best(rank, wanted, pages)
        while len({one.page for one in found}) < pages <= len(found):  # A few long pages took up the limit.
            wanted *= 8
            found = visible.best(rank, wanted)
            if len(found) < wanted:
                break
        return found

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        self._keywords.refresh()
        chunks, counts = self._keywords.frequencies(terms)
        unseen = self._unseen(self._visible().permitted(), ["text"], terms)
        return chunks, [0 if term in unseen else count for term, count in zip(terms, counts, strict=True)]

    def _unseen(self, visible: Visible, fields: Sequence[str], terms: Sequence[str]) -> set[str]:
        """The terms that the index has in these fields, but in no visible chunk."""
        # A term in more chunks than are hidden or deleted must be in a visible one.
        if not (most_unseen := visible.most_hidden() + self._keywords.churn()):
            return set()
        counts = zip(terms, *(self._keywords.frequencies(terms, field)[1] for field in fields), strict=True)
        phrases = [
            PhraseQuery(tuple(compress(fields, each)), (term,))
            for term, *each in counts
            if 0 < max(each, default=0) <= most_unseen
        ]
        seen = self._first_matches(visible, phrases)
        return {one.terms[0] for one in phrases if one not in seen and not self._matches(visible, one, 1)}

    def similar_forms(self, word: str, edits: int) -> list[str]:
        """A fuzzy query returns chunks, not terms, so the terms are read from those chunks."""
        self._keywords.refresh()
        counts = Counter(self._sampled_forms(queries.fuzzy(word, edits)).split())
        return commonest_first(within_edits(word, list(counts), edits), counts)

    def completions(self, start: str) -> list[str]:
        self._keywords.refresh()
        forms = completing(start, self._keywords.forms_starting(start))
        return completions_in(self._sampled_forms(queries.with_form(forms)), start) if forms else []

    def _sampled_forms(self, query: Query) -> str:
        """Those of the first visible chunks that match, however many hidden ones lie among them."""

        def in_turn(limit: int, allowed: Sequence[int] | None) -> dict[int, float]:
            return {key: -at for at, key in enumerate(self._keywords.rank(query, limit, allowed))}

        found = self._visible().best(in_turn, _SPELLING_SAMPLE * 5 // 4, _SPELLING_SAMPLE)[:_SPELLING_SAMPLE]
        with self._database.read() as db:
            rows = db.execute(f"SELECT forms FROM chunk_texts WHERE chunk {IN_LIST}", [listed(f.key for f in found)])
            return " ".join(forms for (forms,) in rows)

    def passages(self, keys: Sequence[int]) -> dict[int, Passage]:
        start = "json_each(?) j CROSS JOIN chunks c ON c.key = j.value CROSS JOIN pages p ON p.key = c.page"
        return self._passages(start, [listed(keys)]) if keys else {}

    def neighbours(self, page: str, first: int, last: int) -> list[Passage]:
        start = """pages p CROSS JOIN chunks c ON p.kb = (SELECT key FROM kbs WHERE name = ?) AND p.id = ?
                   AND c.page = p.key AND c.position BETWEEN ? AND ?"""
        return sorted(self._passages(start, [self._kb, page, first, last]).values(), key=lambda one: one.position)

    def first_chunks(self, ends: Sequence[tuple[str, str]]) -> list[Found]:
        visible = self._visible()
        with self._database.read() as db:
            self._keywords.log.span(db)
            rows = db.execute(
                f"""SELECT c.key, p.id, min(c.position), c.fingerprint FROM json_each(?) j
                    CROSS JOIN pages p ON p.key = j.value CROSS JOIN chunks c ON c.page = p.key
                    WHERE {visible.test} GROUP BY p.key""",
                [listed(self._page_ids.keys(db, self._kb, ends)), *visible.values],
            ).fetchall()
        return best_first(Found(*row) for row in rows)

    def _passages(self, start: str, values: list[Any]) -> dict[int, Passage]:
        visible = self._visible()
        with self._database.read() as db:
            self._keywords.log.span(db)  # Raises if the generation is gone, which would look like no hits.
            rows = db.execute(
                f"""SELECT c.key, p.id, c.position, d.title, d.url, d.metadata, {CHUNK_COLUMNS}
                    FROM {start} CROSS JOIN page_texts d ON d.page = p.key CROSS JOIN chunk_texts x ON x.chunk = c.key
                    WHERE {visible.test}""",
                values + visible.values,
            ).fetchall()
        return {key: passage(*row) for key, *row in rows}

    def _visible(self, phrase: PhraseQuery | None = None) -> Visible:
        return Visible(self._allow_lists, self.scope, phrase)


@cache
def _legs(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a forked one inherits no threads."""
    return ThreadPoolExecutor(64, thread_name_prefix="twofold-leg")
