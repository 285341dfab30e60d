"""A snapshot: immutable segments, without the rows that have been deleted (are dead) since each was written.

Any change to a chunk, to its vector, to its questions' vectors or to who may see its page marks its row as dead, and
gives the chunk a row in a new segment.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from twofold.batches import in_batches
from twofold.caches import MB, Cache
from twofold.stores.embedded.snapshot.arrays import Array, Mask
from twofold.stores.embedded.snapshot.inverting import MOST_ROWS
from twofold.stores.embedded.snapshot.postings import SIZE, averages_of
from twofold.stores.embedded.snapshot.segment import SCOPES_CACHED, Segment
from twofold.stores.embedded.snapshot.views import VIEW_CACHE_BYTES, View

NO_ROWS = np.empty(0, np.uint32)
# A segment is merged with all the later ones unless it is this many times their size, so a million chunks have four
# segments at most. It is merged too if it is tiny, or if this share of it is dead.
_RATIO, _TINY, _MOST_DEAD = 8, 128, 0.25
# Builds a segment of the chunks with these keys. It is also given the largest segment that it replaces.
Build = Callable[[Array, Segment | None], Segment]


class Part:
    """A segment and its dead rows. It is kept, with its caches, through every write that deletes none of its rows."""

    def __init__(self, segment: Segment, dead: Array = NO_ROWS) -> None:
        self.segment, self.dead, self.size = segment, dead, segment.size - len(dead)
        # By the digest of their scope. A view has a cache, and a few masks and lists of rows.
        questions = len(segment.questions.chunk_rows) if segment.questions else 0
        view_size = VIEW_CACHE_BYTES + 4 * (segment.size + questions)
        self.views = Cache[bytes, View](SCOPES_CACHED * view_size, size=lambda *_: view_size)
        self._dead_frequencies = Cache[str, Array](4 * MB)

    @cached_property
    def is_dead(self) -> Mask:
        mask = np.zeros(self.segment.size, bool)
        mask[self.dead] = True
        return mask

    @cached_property
    def total_lengths(self) -> Array:
        scored = self.segment.scored
        lengths: Array = scored.total_lengths - scored.lengths[:, self.dead].sum(axis=1, dtype=np.int64)
        return lengths

    @cached_property
    def counted_pages(self) -> Mask:
        """A page's chunks may lie in several parts. It counts in the one where its first is alive."""
        firsts = self.segment.first_rows[:-1]
        is_counted: Mask = (self.segment.positions[firsts] == 0) & ~self.is_dead[firsts]
        return is_counted

    def document_frequencies(self, terms: Sequence[str], lists: Array) -> Array:
        """How many live rows have each term in each scored field, given the terms' descriptors."""
        if not len(self.dead) or not terms:
            return lists[:, :, SIZE]
        return lists[:, :, SIZE] - [
            self._dead_frequencies.get_or_make(term, partial(self._count_dead, term)) for term in terms
        ]

    def _count_dead(self, term: str) -> Array:
        scored = self.segment.scored
        return scored.count(scored.lists([term])[0], self.dead, self.is_dead)

    def states(self) -> Array:
        """The live chunks' keys and states, in the form of `ChangeLog.states`."""
        segment = self.segment
        questions = np.bincount(segment.questions.chunk_rows if segment.questions else NO_ROWS, minlength=segment.size)
        states = [segment.keys, segment.pages.is_withheld[segment.page_of], segment.is_embedded, questions]
        return np.column_stack(states)[~self.is_dead]

    def without(self, keys: Array) -> "Part":
        """This part with the rows of these chunks marked as dead."""
        rows = self.segment.rows_of(keys)
        rows = rows[~self.is_dead[rows]]
        return Part(self.segment, np.sort(np.concatenate([self.dead, rows]))) if len(rows) else self


class Snapshot:
    """Every chunk of a generation, as of the change `applied`. Its parts are in the order of their age."""

    def __init__(self, parts: Sequence[Part], applied: int) -> None:
        self.parts, self.applied = [part for part in parts if part.size], applied
        self.size = sum(part.size for part in self.parts)

    @property
    def tail(self) -> list[Part]:
        """The parts that are only in memory."""
        return [part for part in self.parts if not part.segment.name]

    @cached_property
    def average_lengths(self) -> Array:
        return averages_of(np.sum([part.total_lengths for part in self.parts], axis=0), self.size)

    def changed(self, applied: int, dead: Array, added: Array, build: Build, mergeable: int) -> "Snapshot":
        """The next snapshot. The last `mergeable` parts may be merged with the added chunks."""
        parts = [part.without(dead) for part in self.parts]
        fixed = len(parts) - mergeable
        later = [part for part in parts[fixed:] if part.size]
        first = first_to_merge(later, len(added))
        merged = later[first:]
        keys = np.sort(np.concatenate([added, *(part.segment.keys[~part.is_dead] for part in merged)]))
        largest = max(merged, key=lambda part: part.size).segment if merged else None
        new = [Part(build(batch, largest)) for batch in in_batches(keys, MOST_ROWS)]
        return Snapshot([*parts[:fixed], *later[:first], *new], applied)


def first_to_merge(parts: Sequence[Part], added: int) -> int:
    """The index of the first part that is due to be merged with all the later ones and with `added` new chunks."""
    first, later_rows = len(parts), added
    for index, part in reversed(list(enumerate(parts))):
        is_small = later_rows > 0 and part.size <= max(_RATIO * later_rows, _TINY)
        has_many_dead = len(part.dead) > _MOST_DEAD * part.segment.size
        later_rows += part.size
        if (is_small or has_many_dead) and later_rows <= MOST_ROWS:
            first = index
    return first
