"""Builds `Postings` in bounded memory: each batch of rows is sorted into a run on disk, and the runs are merged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import IO

import numpy as np

from twofold.stores.embedded.snapshot import pairs
from twofold.stores.embedded.snapshot.arrays import Array, ArrayWriter
from twofold.stores.embedded.snapshot.postings import (
    DENSE,
    IMPACTS,
    MAX_IMPACT,
    ROW_BITS,
    ROWS,
    SIZE,
    averages_of,
    frequencies_of,
    length_norm,
    saturation,
)

# A posting is sorted as one number: 32 bits for its term, 24 for its row and 8 for its frequency.
MOST_ROWS, _MOST_FREQUENCY = 1 << ROW_BITS, 255
# The runs are merged one bucket of terms at a time. A term's lowest bits are its bucket, so they are sorted first.
_BUCKET_BITS = 6
_ROWS_A_BUCKET = 8192
# A list is dense if it has more than this share of the rows, in a segment large enough for that to save time.
_DENSE_SHARE, _DENSE_FROM = 1 / 16, 2048


class Inverter:
    """`spill` is a scratch file. An index that is not `scored` has only sparse lists of rows."""

    def __init__(self, fields: int, size: int, spill: IO[bytes], scored: bool) -> None:
        self._size, self._spill, self._is_scored = size, spill, scored
        self._numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
        self._lengths = np.zeros((fields, size), np.uint32)
        buckets = min(1 << (size // _ROWS_A_BUCKET).bit_length(), 1 << _BUCKET_BITS)
        self._cuts = np.array([(at << 64) // buckets for at in range(buckets)], np.uint64)
        self._runs: list[list[Array]] = [[] for _ in range(fields)]  # The offsets of each run's buckets.
        self._exceptions = [(np.empty(0, np.int64), np.empty(0, np.uint8))]  # Keys, and their frequencies.
        self._pairs = pairs.PairWriter(spill) if scored and size >= pairs.FROM_ROWS else None

    def add(self, field: int, first_row: int, texts: Sequence[bytes]) -> None:
        lengths: list[int] = []

        def split() -> Iterator[list[bytes]]:
            for text in texts:
                lengths.append(len(terms := text.split()))
                yield terms

        terms = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(split())), np.uint32)
        rows = np.arange(first_row, first_row + len(texts), dtype=np.uint64)
        self._lengths[field, rows] = lengths
        if self._pairs:
            self._pairs.add(first_row, terms, lengths)
        postings = (terms >> _BUCKET_BITS | terms << 32 - _BUCKET_BITS).astype(np.uint64)
        postings <<= 32
        postings |= (rows << 8).repeat(lengths)
        postings.sort()
        firsts, repeats = _runs_in(postings)
        postings = postings[firsts] | np.minimum(repeats, _MOST_FREQUENCY).astype(np.uint64)
        start = self._spill.seek(0, 2)
        self._spill.write(postings.data)
        self._runs[field].append(start + 8 * np.append(postings.searchsorted(self._cuts), len(postings)))

    def write(self, writer: ArrayWriter, name: str) -> list[bytes]:
        """Returns the terms, in the order of their numbers."""
        terms = sorted(self._numbers)
        places = np.empty(len(terms), np.intp)
        places[np.fromiter(map(self._numbers.__getitem__, terms), np.intp, len(terms))] = np.arange(len(terms))
        self._numbers.clear()
        table = np.zeros((len(terms) + 1, len(self._runs), 3), np.int64)
        totals = self._lengths.sum(axis=1, dtype=np.int64)
        for field, runs in enumerate(self._runs):
            norms = length_norm(self._lengths[field], averages_of(totals, self._size)[field])
            for bucket in range(len(self._cuts)):
                postings = np.concatenate([self._read(*run[bucket : bucket + 2]) for run in runs])
                postings.sort()
                keys, lists = self._write_lists(writer, postings, norms)
                table[places[keys << _BUCKET_BITS | keys >> 32 - _BUCKET_BITS], field] = lists
        writer.add_strings(f"{name}.terms", terms)
        writer.add(f"{name}.lists", table.astype(np.int32) if table.max() < 1 << 31 else table)
        writer.add(f"{name}.lengths", self._lengths.T.astype(np.min_scalar_type(self._lengths.max())))
        keys, frequencies = map(np.concatenate, zip(*self._exceptions, strict=True))
        writer.add(f"{name}.exceptions", keys[order := keys.argsort()])
        writer.add(f"{name}.exceptional", frequencies[order])
        writer.add(f"{name}.totals", totals)
        if self._pairs:
            self._pairs.write(writer, name, places.argsort())
        return terms

    def _read(self, start: int, end: int) -> Array:
        self._spill.seek(start)
        return np.frombuffer(self._spill.read(end - start), np.uint64)

    def _write_lists(self, writer: ArrayWriter, postings: Array, norms: Array) -> tuple[Array, Array]:
        keys, rows = (postings >> 32).astype(np.uint32), postings.astype(np.uint32) >> 8
        firsts, sizes = _runs_in(keys)
        lists = np.zeros((len(firsts), 3), np.int64)
        lists[:, SIZE] = sizes
        if not self._is_scored:
            lists[:, ROWS] = writer.append(rows) // 4 + firsts
            return keys[firsts], lists
        frequencies, norms = postings.astype(np.uint8), norms[rows]
        impacts = np.ceil(MAX_IMPACT * saturation(frequencies, norms)).astype(np.uint8)
        impacts[exceptions := (frequencies_of(impacts, norms) != frequencies).nonzero()[0]] = MAX_IMPACT
        is_dense = (sizes > _DENSE_SHARE * self._size) & (self._size >= _DENSE_FROM)
        for number in is_dense.nonzero()[0]:
            own, dense = slice(firsts[number], firsts[number] + sizes[number]), np.zeros(self._size, np.uint8)
            dense[rows[own]] = impacts[own]
            lists[number, ROWS], lists[number, IMPACTS] = DENSE, writer.append(dense)
        is_sparse, sizes = (~is_dense).repeat(sizes), sizes[~is_dense]
        for column, values in ((ROWS, rows), (IMPACTS, impacts)):
            lists[~is_dense, column] = writer.append(values[is_sparse]) // values.itemsize + sizes.cumsum() - sizes
        offsets = lists[firsts.searchsorted(exceptions, "right") - 1, IMPACTS]
        self._exceptions.append((offsets << ROW_BITS | rows[exceptions], frequencies[exceptions]))
        return keys[firsts], lists


def _runs_in(ordered: Array) -> tuple[Array, Array]:
    """Where each run of equal values starts, and its length."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]
