"""An inverted index: for each term and field, a posting list of the rows that have the term, and how often they do.

A posting's frequency is stored as its impact: a byte that holds BM25's factor for that frequency, rounded up, at the
segment's own average length. Impacts add up to an upper bound of a score. With the row's length, an impact also gives
the frequency back. Where it would not, as for one posting in a hundred, it is `MAX_IMPACT`, and the frequency is
stored apart, among the exceptions.

A sparse list is its rows in order, and beside them their impacts. A dense list, for a common term, has an impact for
every row of the segment, so it is added up and looked up without a search.

Lists are passed around as descriptors: rows of three integers, in the columns `SIZE`, `ROWS` and `IMPACTS`.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from twofold.caches import MB, Cache
from twofold.stores.embedded.snapshot.arrays import Array, Arrays, Mask, locate, ranges, utf8
from twofold.stores.embedded.snapshot.pairs import Pairs

K1, B = 1.2, 0.75
MAX_IMPACT = 100
ROW_BITS = 24
# A descriptor's columns: the list's number of rows, and the offsets of its rows and of its impacts in the file.
SIZE, ROWS, IMPACTS = range(3)
DENSE = -1  # What a dense list has in the column `ROWS`.
# A query's lists of up to this many rows are concatenated and scanned, which beats a binary search in each.
_SHORT_LIST = 8000
# A call into NumPy costs about as much as scanning this many postings, and a binary search as much as this many.
_CALL_COST, _SEARCH_COST = 200, 16
# `first_row` scans this many postings at first, and 16 times as many at each further step.
_FIRST_SCAN = 1024
_SCRATCH_BYTES_A_ROW, _MAX_SCRATCH_BYTES = 8, 30 * MB
_EMPTY = np.empty(0, np.uint8)
# For each impact, the ratio of the frequency to the length norm. `MAX_IMPACT` has 0.
_RATIOS = np.append(np.arange(MAX_IMPACT) / np.arange(MAX_IMPACT, 0, -1), 0)


def length_norm(lengths: Array, average_lengths: Array | float) -> Array:
    """BM25's length normalisation: the term frequency at which `saturation` is a half."""
    return K1 * (1 - B) + K1 * B * (lengths / average_lengths)


def saturation(frequencies: Array, norms: Array) -> Array:
    """BM25's factor for a term frequency, from 0 to 1."""
    return frequencies / (frequencies + norms)  # type: ignore[no-any-return]


def frequencies_of(impacts: Array, norms: Array) -> Array:
    """The highest term frequencies that give no more than these impacts, or 0 for `MAX_IMPACT`."""
    return np.floor(_RATIOS.take(impacts) * norms + 1e-9)  # type: ignore[no-any-return]


def averages_of(total_lengths: Array, rows: int) -> Array:
    averages: Array = np.maximum(total_lengths, 1) / rows
    return averages


class Postings:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self.arrays = arrays
        self.terms = arrays.strings(f"{name}.terms")
        # Descriptors, by term and field. An empty last entry stands for every unknown term, whose number is -1.
        self.table = arrays[f"{name}.lists"]
        # By field and row. In the file, a row's lengths lie together.
        self.lengths = arrays[f"{name}.lengths"].T
        self.total_lengths = arrays[f"{name}.totals"]
        self.size: int = self.lengths.shape[1]
        self.average_lengths = averages_of(self.total_lengths, self.size)
        # An exception's key is its list's `IMPACTS`, followed by its row in `ROW_BITS` bits. The keys are sorted.
        self.exception_keys = arrays[f"{name}.exceptions"]
        self.exception_frequencies = arrays[f"{name}.exceptional"]
        # glibc hands freed memory back to the system unless it has once freed a larger block. A query would then spend
        # more time on page faults for its arrays than on its postings.
        np.empty(min(_SCRATCH_BYTES_A_ROW * self.size, _MAX_SCRATCH_BYTES), np.uint8)
        self._rows = arrays.whole(np.uint32)
        self._impacts = arrays.whole(np.uint8)
        find = self.terms.find
        self._term_numbers = Cache[str, int](4 * MB, lambda term: find(utf8(term)))
        self._pairs = Pairs(arrays, name)

    def lists(self, terms: Sequence[str]) -> Array:
        """The terms' descriptors, by term and field."""
        numbers = np.array([self._term_numbers[term] for term in terms], np.intp)
        return self.table.take(numbers, axis=0).astype(np.int64)

    def first_row(self, term: str, field: int, mask: Mask | None) -> int:
        """The first row that has the term in the field and is in the mask. If there is none, the number of rows."""
        number = self._term_numbers[term]
        if number < 0:
            return self.size
        size, rows_at, impacts_at = self.table[number, field].tolist()
        is_dense = rows_at == DENSE
        if size and not is_dense:
            row = int(self._rows.item(rows_at))
            if mask is None or mask.item(row):
                return row
        start, length = 0, self.size if is_dense else size
        while start < length:
            end = min(max(16 * start, _FIRST_SCAN), length)
            if is_dense:
                rows = self._impacts[impacts_at + start : impacts_at + end].astype(bool).nonzero()[0] + start
            else:
                rows = self._rows[rows_at + start : rows_at + end]
            if mask is not None:
                rows = rows[mask.take(rows)]
            if len(rows):
                return int(rows.item(0))
            start = end
        return self.size

    def rows(self, descriptor: Array, start: int = 0, end: int | None = None) -> Array:
        """A list's rows from `start` to before `end`, in order."""
        size, rows_at, impacts_at = descriptor.tolist()
        end = self.size if end is None else min(end, self.size)
        if rows_at == DENSE:
            has_term = self._impacts[impacts_at + start : impacts_at + end].astype(bool)
            dense_rows: Array = (has_term.nonzero()[0] + start).astype(np.uint32)
            return dense_rows
        rows = self._rows[rows_at : rows_at + size]
        if end - start == self.size:
            return rows
        first, last = rows.searchsorted(np.array([start, end], np.uint32))
        return rows[first:last]

    def contains(self, descriptor: Array, rows: Array) -> Mask:
        """Whether a list, which must not be empty, has each of the rows."""
        if descriptor[ROWS] == DENSE:
            return self._impacts[descriptor[IMPACTS] :].take(rows) > 0
        return locate(self.rows(descriptor), rows)[1]

    def may_have_phrase(self, terms: Sequence[str], rows: Array) -> Array:
        """Narrow rows that have all these terms to those that have them as a phrase, and a few false positives."""
        if len(terms) < 2 or not len(rows):
            return rows
        return self._pairs.narrowed(rows, [self._term_numbers[term] for term in terms])

    def count(self, lists: Array, rows: Array, mask: Mask) -> Array:
        """How many of a set of rows each list has. The set is given twice: as sorted `rows`, and as a `mask`."""
        counts = np.zeros(len(lists), np.int64)
        # A short list is scanned against the mask. In a long one, each of the rows is searched for.
        is_scanned = (lists[:, ROWS] != DENSE) & (lists[:, SIZE] <= _SEARCH_COST * len(rows) + _CALL_COST)
        scanned = (is_scanned & (lists[:, SIZE] > 0)).nonzero()[0]
        if len(scanned):
            sizes = lists[scanned, SIZE]
            is_in_set = mask.take(self._rows.take(ranges(lists[scanned, ROWS], sizes)))
            counts[scanned] = np.add.reduceat(is_in_set, sizes.cumsum() - sizes, dtype=np.int64)
        for number in (~is_scanned).nonzero()[0].tolist():
            counts[number] = np.count_nonzero(self.contains(lists[number], rows))
        return counts

    def any_of(self, lists: Array) -> Mask:
        """Whether each row is in at least one of the lists."""
        mask = np.zeros(self.size, bool)
        is_dense = lists[:, ROWS] == DENSE
        sparse = lists[~is_dense]
        mask[self._rows.take(ranges(sparse[:, ROWS], sparse[:, SIZE]))] = True
        for start in lists[is_dense, IMPACTS].tolist():
            mask |= self._impacts[start : start + self.size] > 0
        return mask


class QueryLists:
    """A query's posting lists in one segment, each with its field, from the shortest to the longest.

    The short sparse lists come first, and are held concatenated. The long sparse ones follow, and then the dense ones,
    from number `first_dense`.
    """

    def __init__(self, postings: Postings, lists: Array, fields: Array) -> None:
        self._postings = postings
        self._lists = lists
        self._fields = fields
        self._file = postings.arrays.whole(np.uint8)
        sizes, row_offsets, impact_offsets = lists.T.tolist()
        self.first_dense = len(lists) - row_offsets.count(DENSE)
        sparse_sizes = sizes[: self.first_dense]
        rows = postings.arrays.runs(np.uint32, row_offsets, sparse_sizes)
        impacts = postings.arrays.runs(np.uint8, impact_offsets, sparse_sizes)
        short = bisect_right(sparse_sizes, _SHORT_LIST)
        self._short_sizes = lists[:short, SIZE]
        self._short_rows = np.concatenate(rows[:short] or [_EMPTY], dtype=np.intp)
        self._short_impacts = np.concatenate(impacts[:short] or [_EMPTY])
        self._long = [(number, rows[number], impacts[number]) for number in range(short, self.first_dense)]

    def add_sparse_impacts(self, sums: Array, weights: Array) -> None:
        """Add each sparse list's impacts, times its weight, to the sums of its rows."""
        weighted = weights[: len(self._short_sizes)].repeat(self._short_sizes)
        weighted *= self._short_impacts
        np.add.at(sums, self._short_rows, weighted)
        for number, rows, impacts in self._long:
            np.add.at(sums, rows.astype(np.intp), impacts * weights[number])

    def dense_impacts(self, number: int) -> Array:
        start = self._lists.item(number, IMPACTS)
        return self._file[start : start + self._postings.size]

    def term_frequencies(self, rows: Array, lengths: Array) -> Array:
        """By list and by row, for sorted rows whose fields have these lengths."""
        postings = self._postings
        impacts = self._impacts_of(rows)
        norms = length_norm(lengths, postings.average_lengths[:, None]).take(self._fields, axis=0)
        frequencies = frequencies_of(impacts, norms)
        exceptions = (impacts.ravel() == MAX_IMPACT).nonzero()[0]
        if len(exceptions):
            numbers, columns = np.divmod(exceptions, len(rows))
            keys = (self._lists[numbers, IMPACTS] << ROW_BITS) | rows.take(columns)
            frequencies.put(exceptions, postings.exception_frequencies.take(postings.exception_keys.searchsorted(keys)))
        return frequencies

    def _impacts_of(self, rows: Array) -> Array:
        """By list and by row, with 0 where a list lacks a row."""
        found = np.zeros((len(self._lists), len(rows)), np.uint8)

        # Scan the short lists against a table that gives each wanted row its column, counted from 1.
        column_of_row = np.zeros(self._postings.size, np.min_scalar_type(len(rows)))
        column_of_row[rows] = np.arange(1, len(rows) + 1)
        columns = column_of_row.take(self._short_rows)
        wanted = columns.astype(bool).nonzero()[0]
        numbers = self._short_sizes.cumsum().searchsorted(wanted, "right")
        found.ravel()[numbers * len(rows) + columns.take(wanted) - 1] = self._short_impacts.take(wanted)

        for number, list_rows, impacts in self._long:
            places, is_present = locate(list_rows, rows.astype(np.uint32))
            np.multiply(impacts.take(places), is_present, out=found[number])
        if self.first_dense < len(self._lists):
            found[self.first_dense :] = self._file.take(self._lists[self.first_dense :, IMPACTS, None] + rows)
        return found
