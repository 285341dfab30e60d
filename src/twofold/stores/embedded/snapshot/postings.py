"""An inverted index: for each term and field, the rows that hold the term, and how often they do.

A sparse list has its rows in order, and beside them their term frequencies and impacts. A dense list, for a common
term, has a frequency and an impact for every row of the segment, so it is added up and looked up without a search.
An impact is BM25's share for the frequency, rounded up, at the segment's own average length. It only bounds a score.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array, Arrays, Mask, locate, ranges, utf8
from twofold.stores.embedded.snapshot.cache import Cache
from twofold.stores.embedded.snapshot.pairs import Pairs

K1, B = 1.2, 0.75
MOST_IMPACT = 63
# The columns that describe a list: its number of rows, and three offsets into the file. A dense one has no `ROWS`.
SIZE, ROWS, FREQUENCIES, IMPACTS = range(4)
DENSE = -1
# A query's lists of up to this many rows are joined and scanned. That beats a few calls and a binary search for each.
_JOINED = 20_000
# A call into NumPy costs about as much as this many postings.
_SHORT = 200
# A binary search costs about as much as testing this many postings against a mask.
_SEARCH_COST = 16
_FIRST_LOOK = 1024
_SCRATCH_A_ROW, _MOST_SCRATCH = 8, 30 << 20
_TERMS_REMEMBERED = 20_000


def saturation(frequencies: Array, relative_lengths: Array) -> Array:
    """BM25's factor for a term's frequency, from 0 to 1."""
    return frequencies / (frequencies + (K1 * (1 - B) + K1 * B * relative_lengths))


class Postings:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self.terms = arrays.strings(f"{name}.terms")
        # By term, field and column. An empty last entry stands for every unknown term, whose number is -1.
        self.table = arrays[f"{name}.lists"]
        self.lengths, self.total_lengths = arrays[f"{name}.lengths"], arrays[f"{name}.totals"]
        self.size: int = self.lengths.shape[1]
        # glibc hands freed memory back to the system unless it has once freed a larger block. A query would then spend
        # more time on page faults for its arrays than on its postings.
        np.empty(min(_SCRATCH_A_ROW * self.size, _MOST_SCRATCH), np.uint8)
        self._rows, self._bytes = arrays.whole(np.uint32), arrays.whole(np.uint8)
        self._numbers: Cache[str, int] = Cache(_TERMS_REMEMBERED)
        self._pairs = Pairs(arrays, name)

    def lists(self, terms: Sequence[str]) -> Array:
        number, find = self._numbers.get, self._find
        return self.table.take([number(term, find) for term in terms], axis=0) if terms else self.table[:0]

    def first_row(self, term: str, field: int, mask: Mask | None) -> int:
        """The first row of a list that the mask has, or else the number of rows."""
        if (number := self._numbers.get(term, self._find)) < 0:
            return self.size
        size, first, frequencies, _ = self.table[number, field].tolist()
        if first != DENSE and size and mask is None:
            return int(self._rows.item(first))
        start, end, total = 0, _FIRST_LOOK, self.size if first == DENSE else size
        while start < (end := min(end, total)):
            if first == DENSE:
                is_held = self._bytes[frequencies + start : frequencies + end].astype(bool)
                is_held = is_held if mask is None else is_held & mask[start:end]
            elif mask is not None:
                is_held = mask.take(self._rows[first + start : first + end])
            if is_held[at := int(is_held.argmax())]:
                return start + at if first == DENSE else int(self._rows.item(first + start + at))
            start, end = end, 16 * end
        return self.size

    def _find(self, term: str) -> int:
        return self.terms.find(utf8(term))

    def rows(self, one: Array, start: int = 0, end: int | None = None) -> Array:
        """Those of one list that lie from `start` to before `end`, in order."""
        size, first, frequencies, _ = one.tolist()
        end = self.size if end is None else min(end, self.size)
        if first == DENSE:
            is_held = self._bytes[frequencies + start : frequencies + end].astype(bool)
            return (is_held.nonzero()[0] + start).astype(np.uint32)
        rows = self._rows[first : first + size]
        return rows if end - start == self.size else rows[slice(*rows.searchsorted(np.array([start, end], np.uint32)))]

    def holds(self, one: Array, rows: Array) -> Mask:
        """Whether one list, which is not empty, has each of the rows."""
        if one[ROWS] == DENSE:
            return self._bytes[one[FREQUENCIES] :].take(rows) > 0
        return locate(self.rows(one), rows)[1]

    def may_adjoin(self, terms: Sequence[str], rows: Array) -> Array:
        """Of rows that have all these terms, those that have them in a row, and a few more."""
        if len(terms) < 2 or not len(rows):
            return rows
        return self._pairs.narrowed(rows, [self._numbers.get(term, self._find) for term in terms])

    def count(self, lists: Array, rows: Array, mask: Mask) -> Array:
        """How many of some rows each list has. They are given both in order and as a mask."""
        counts = np.zeros(len(lists), np.int64)
        is_scanned = (lists[:, ROWS] != DENSE) & (lists[:, SIZE] <= _SEARCH_COST * len(rows) + _SHORT)
        if len(scanned := (is_scanned & (lists[:, SIZE] > 0)).nonzero()[0]):
            sizes = lists[scanned, SIZE]
            held = mask.take(self._rows.take(ranges(lists[scanned, ROWS], sizes)))
            counts[scanned] = np.add.reduceat(held, sizes.cumsum() - sizes, dtype=np.int64)
        for number in (~is_scanned).nonzero()[0].tolist():
            counts[number] = np.count_nonzero(self.holds(lists[number], rows))
        return counts

    def any_of(self, lists: Array) -> Mask:
        """Whether each row is in one of the lists."""
        mask, is_dense = np.zeros(self.size, bool), lists[:, ROWS] == DENSE
        mask[self._rows.take(ranges(lists[~is_dense, ROWS], lists[~is_dense, SIZE]))] = True
        for start in lists[is_dense, FREQUENCIES].tolist():
            mask |= self._bytes[start : start + self.size] > 0
        return mask

    def chosen(self, lists: Array) -> "Chosen":
        return Chosen(self._rows, self._bytes, self.size, lists)


class Chosen:
    """A query's lists, from the shortest to the longest. So the dense ones come last, from number `first_dense`."""

    def __init__(self, rows: Array, content: Array, size: int, lists: Array) -> None:
        self._rows, self._bytes, self._size, self._table = rows, content, size, lists
        self._lists: list[list[int]] = lists.tolist()
        self.first_dense = bisect_left(self._lists, True, key=lambda one: one[ROWS] == DENSE)
        self._joined = bisect_left(self._lists, True, hi=self.first_dense, key=lambda one: one[SIZE] > _JOINED)
        self._joined_rows = self._join(rows, ROWS, np.intp)

    def _join(self, values: Array, column: int, dtype: type[np.generic]) -> Array:
        parts = [values[one[column] : one[column] + one[SIZE]] for one in self._lists[: self._joined]]
        return np.concatenate(parts or [values[:0]], dtype=dtype)

    def add_sparse_impacts(self, sums: Array, weights: Array) -> None:
        """Add each list's impacts, times its weight, to the sums of its rows."""
        weighted = weights[: self._joined].repeat(self._table[: self._joined, SIZE])
        weighted *= self._join(self._bytes, IMPACTS, np.uint8)
        np.add.at(sums, self._joined_rows, weighted)
        for number in range(self._joined, self.first_dense):
            size, rows, _, impacts = self._lists[number]
            places = self._rows[rows : rows + size].astype(np.intp)
            np.add.at(sums, places, self._bytes[impacts : impacts + size] * weights[number])

    def dense_impacts(self, number: int) -> Array:
        start = self._lists[number][IMPACTS]
        return self._bytes[start : start + self._size]

    def frequencies(self, rows: Array) -> Array:
        """By list, and by each of these rows, which are in order."""
        found = np.zeros((len(self._lists), len(rows)), np.uint8)
        if self._joined:
            columns = np.zeros(self._size, np.min_scalar_type(len(rows)))
            columns[rows] = np.arange(1, len(rows) + 1)
            held = (columns := columns.take(self._joined_rows)).astype(bool).nonzero()[0]
            sizes, _, frequencies, _ = self._table[: self._joined].T
            numbers = (ends := sizes.cumsum()).searchsorted(held, "right")
            places = held + (frequencies - ends + sizes).take(numbers)
            found.ravel()[numbers * len(rows) + columns.take(held) - 1] = self._bytes.take(places)
        if lists := self._lists[searched := slice(self._joined, self.first_dense)]:
            own, table = rows.astype(np.uint32), self._table[searched]
            places = np.array([self._rows[first : first + size - 1].searchsorted(own) for size, first, *_ in lists])
            is_held = self._rows.take(places + table[:, ROWS, None]) == own
            found[searched][is_held] = self._bytes.take((places + table[:, FREQUENCIES, None])[is_held])
        if self.first_dense < len(self._lists):
            found[self.first_dense :] = self._bytes.take(self._table[self.first_dense :, FREQUENCIES, None] + rows)
        return found
