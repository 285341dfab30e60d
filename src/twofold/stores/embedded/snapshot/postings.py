"""An inverted index: for each term and field, the rows that hold the term, and how often they do.

A sparse list has its rows in order, and beside them their impacts. A dense list, for a common term, has an impact for
every row of the segment, so it is added up and looked up without a search.
An impact is a byte: BM25's share for the term's frequency, rounded up, at the segment's own average length. It bounds
a score, and with the row's length it gives the frequency back. Where it would not, as for one posting in a hundred,
it is `MOST_IMPACT`, and the frequency is among the exceptions.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from twofold.caches import MB, Cache
from twofold.stores.embedded.snapshot.arrays import Array, Arrays, Mask, locate, ranges, utf8
from twofold.stores.embedded.snapshot.pairs import Pairs

K1, B = 1.2, 0.75
MOST_IMPACT = 100
ROW_BITS = 24
# The columns that describe a list: its number of rows, and two offsets into the file. A dense one has no `ROWS`.
SIZE, ROWS, IMPACTS = range(3)
DENSE = -1
# A query's lists of up to this many rows are joined and scanned. That beats a few calls and a binary search for each.
_JOINED = 8000
# A call into NumPy costs about as much as this many postings.
_SHORT = 200
# A binary search costs about as much as testing this many postings against a mask.
_SEARCH_COST = 16
_FIRST_LOOK = 1024
_SCRATCH_A_ROW, _MOST_SCRATCH = 8, 30 << 20
_NONE = np.empty(0, np.uint8)
_ODDS = np.append(np.arange(MOST_IMPACT) / np.arange(MOST_IMPACT, 0, -1), 0)


def damping(lengths: Array, averages: Array | float) -> Array:
    """The frequency at which a term gets half its share of BM25."""
    return K1 * (1 - B) + K1 * B * (lengths / averages)


def saturation(frequencies: Array, dampings: Array) -> Array:
    """BM25's factor for a term's frequency, from 0 to 1."""
    return frequencies / (frequencies + dampings)  # type: ignore[no-any-return]


def frequencies_of(impacts: Array, dampings: Array) -> Array:
    """The highest that have no more than these impacts, or 0 for `MOST_IMPACT`."""
    return np.floor(_ODDS.take(impacts) * dampings + 1e-9)  # type: ignore[no-any-return]


def averages_of(total_lengths: Array, rows: int) -> Array:
    return np.maximum(total_lengths, 1) / rows


class Postings:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self.terms = arrays.strings(f"{name}.terms")
        # By term, field and column. An empty last entry stands for every unknown term, whose number is -1.
        self.table = arrays[f"{name}.lists"]
        # By field and row. In the file, a row's lengths lie together.
        self.lengths, self.total_lengths = arrays[f"{name}.lengths"].T, arrays[f"{name}.totals"]
        self.size: int = self.lengths.shape[1]
        self.averages = averages_of(self.total_lengths, self.size)
        # Each exception's key is its list's `IMPACTS`, and then its row in `ROW_BITS`.
        self.exceptions, self.exceptional = arrays[f"{name}.exceptions"], arrays[f"{name}.exceptional"]
        # glibc hands freed memory back to the system unless it has once freed a larger block. A query would then spend
        # more time on page faults for its arrays than on its postings.
        np.empty(min(_SCRATCH_A_ROW * self.size, _MOST_SCRATCH), np.uint8)
        self.arrays, self._rows, self._bytes = arrays, arrays.whole(np.uint32), arrays.whole(np.uint8)
        find = self.terms.find
        self._numbers = Cache[str, int](4 * MB, lambda term: find(utf8(term)))
        self._pairs = Pairs(arrays, name)

    def lists(self, terms: Sequence[str]) -> Array:
        return self.table.take(np.array([self._numbers[term] for term in terms], np.intp), axis=0).astype(np.int64)

    def first_row(self, term: str, field: int, mask: Mask | None) -> int:
        """The first row of a list that the mask has, or else the number of rows."""
        if (number := self._numbers[term]) < 0:
            return self.size
        size, first, impacts = self.table[number, field].tolist()
        if first != DENSE and size and mask is None:
            return int(self._rows.item(first))
        start, end, total = 0, _FIRST_LOOK, self.size if first == DENSE else size
        while start < (end := min(end, total)):
            if first == DENSE:
                is_held = self._bytes[impacts + start : impacts + end].astype(bool)
                is_held = is_held if mask is None else is_held & mask[start:end]
            elif mask is not None:
                is_held = mask.take(self._rows[first + start : first + end])
            if is_held[at := int(is_held.argmax())]:
                return start + at if first == DENSE else int(self._rows.item(first + start + at))
            start, end = end, 16 * end
        return self.size

    def rows(self, one: Array, start: int = 0, end: int | None = None) -> Array:
        """Those of one list that lie from `start` to before `end`, in order."""
        size, first, impacts = one.tolist()
        end = self.size if end is None else min(end, self.size)
        if first == DENSE:
            is_held = self._bytes[impacts + start : impacts + end].astype(bool)
            return (is_held.nonzero()[0] + start).astype(np.uint32)
        rows = self._rows[first : first + size]
        return rows if end - start == self.size else rows[slice(*rows.searchsorted(np.array([start, end], np.uint32)))]

    def holds(self, one: Array, rows: Array) -> Mask:
        """Whether one list, which is not empty, has each of the rows."""
        if one[ROWS] == DENSE:
            return self._bytes[one[IMPACTS] :].take(rows) > 0
        return locate(self.rows(one), rows)[1]

    def may_adjoin(self, terms: Sequence[str], rows: Array) -> Array:
        """Of rows that have all these terms, those that have them in a row, and a few more."""
        if len(terms) < 2 or not len(rows):
            return rows
        return self._pairs.narrowed(rows, [self._numbers[term] for term in terms])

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
        for start in lists[is_dense, IMPACTS].tolist():
            mask |= self._bytes[start : start + self.size] > 0
        return mask


class Chosen:
    """A query's lists, from the shortest to the longest. So the dense ones come last, from number `first_dense`."""

    def __init__(self, postings: Postings, lists: Array, fields: Array) -> None:
        self._postings, self._lists, self._fields = postings, lists, fields
        sizes, rows, impacts = lists.T.tolist()
        self.first_dense = len(rows) - rows.count(DENSE)
        del sizes[self.first_dense :]
        self._joined = joined = bisect_right(sizes, _JOINED)
        rows, impacts = postings.arrays.runs(np.uint32, rows, sizes), postings.arrays.runs(np.uint8, impacts, sizes)
        self._rows = np.concatenate(rows[:joined] or [_NONE], dtype=np.intp)
        self._impacts = np.concatenate(impacts[:joined] or [_NONE])
        self._long = list(zip(range(joined, len(sizes)), rows[joined:], impacts[joined:], strict=True))
        self._bytes = postings.arrays.whole(np.uint8)

    def add_sparse_impacts(self, sums: Array, weights: Array) -> None:
        """Add each list's impacts, times its weight, to the sums of its rows."""
        weighted = weights[: self._joined].repeat(self._lists[: self._joined, SIZE])
        weighted *= self._impacts
        np.add.at(sums, self._rows, weighted)
        for number, rows, impacts in self._long:
            np.add.at(sums, rows.astype(np.intp), impacts * weights[number])

    def dense_impacts(self, number: int) -> Array:
        start = self._lists.item(number, IMPACTS)
        return self._bytes[start : start + self._postings.size]

    def frequencies(self, rows: Array, lengths: Array) -> Array:
        """By list, and by each of these rows, which are in order and have these lengths."""
        postings, impacts = self._postings, self._impacts_of(rows)
        found = frequencies_of(impacts, damping(lengths, postings.averages[:, None]).take(self._fields, 0))
        if len(cells := (impacts.ravel() == MOST_IMPACT).nonzero()[0]):
            numbers, columns = np.divmod(cells, len(rows))
            keys = self._lists[numbers, IMPACTS] << ROW_BITS | rows.take(columns)
            found.put(cells, postings.exceptional.take(postings.exceptions.searchsorted(keys)))
        return found

    def _impacts_of(self, rows: Array) -> Array:
        found = np.zeros((len(self._lists), len(rows)), np.uint8)
        columns = np.zeros(self._postings.size, np.min_scalar_type(len(rows)))
        columns[rows] = np.arange(1, len(rows) + 1)
        held = (columns := columns.take(self._rows)).astype(bool).nonzero()[0]
        numbers = self._lists[: self._joined, SIZE].cumsum().searchsorted(held, "right")
        found.ravel()[numbers * len(rows) + columns.take(held) - 1] = self._impacts.take(held)
        for number, own, impacts in self._long:
            places, is_held = locate(own, rows.astype(np.uint32))
            np.multiply(impacts.take(places), is_held, out=found[number])
        if self.first_dense < len(self._lists):
            found[self.first_dense :] = self._bytes.take(self._lists[self.first_dense :, IMPACTS, None] + rows)
        return found
