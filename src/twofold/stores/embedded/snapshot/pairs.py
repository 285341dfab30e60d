"""For each row, a Bloom filter of its pairs of neighbouring terms.

Postings have no positions, so a phrase is checked in SQLite. Most chunks hold all the words of "of the and", and this
saves that check for about 99 in 100 of those that lack the phrase. A row's filter is 32 words of 64 bits, and a pair
sets a few bits in one of them. Each word is stored as an array over all rows, so a phrase reads one array for each of
its pairs.
"""

from collections.abc import Sequence
from typing import IO

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array, Arrays, ArrayWriter

# A smaller segment has no filters, as all of it is soon checked.
FROM_ROWS = 512
_WORDS, _BITS_A_PAIR = 32, 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Pairs:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self._arrays, self._name = arrays, name

    def narrowed(self, rows: Array, terms: Sequence[int]) -> Array:
        """Of these rows, those that may have the terms as a phrase. Terms are given by their numbers."""
        if f"{self._name}.pairs.numbers" in self._arrays:
            words, bits = _hashed(self._arrays[f"{self._name}.pairs.numbers"].take(terms))
            for word, pair_bits in zip(words.tolist(), bits, strict=True):
                filters = self._arrays.picked(f"{self._name}.pairs.{word}", rows)
                rows = rows[(filters & pair_bits) == pair_bits]
        return rows


class PairWriter:
    """Takes the rows in batches, each with all of its fields before the next. `spill` is a scratch file."""

    def __init__(self, spill: IO[bytes]) -> None:
        self._spill, self._first_row = spill, -1
        self._filters = np.empty((_WORDS, 0), np.uint64)
        self._spilled: list[tuple[int, int]] = []  # Each batch's offset, and the bytes of one of its words.

    def add(self, first_row: int, terms: Array, lengths: Sequence[int]) -> None:
        """`terms` are the rows' terms as numbers, joined."""
        if first_row != self._first_row:
            self._spill_batch()
            self._first_row, self._filters = first_row, np.zeros((_WORDS, len(lengths)), np.uint64)
        rows, (words, bits) = np.arange(len(lengths)).repeat(lengths), _hashed(terms)
        bits[rows[1:] != rows[:-1]] = 0
        np.bitwise_or.at(self._filters.reshape(-1), words * len(lengths) + rows[1:], bits)

    def write(self, writer: ArrayWriter, name: str, numbers: Array) -> None:
        """`numbers` gives, for each term of the postings, the number that `add` knew it by."""
        self._spill_batch()
        writer.add(f"{name}.pairs.numbers", numbers.astype(np.uint32))
        for word in range(_WORDS):
            pieces = [self._read(start + word * size, size) for start, size in self._spilled]
            writer.add(f"{name}.pairs.{word}", np.frombuffer(b"".join(pieces), np.uint64))

    def _spill_batch(self) -> None:
        self._spilled.append((self._spill.seek(0, 2), self._filters[0].nbytes))
        self._spill.write(self._filters.tobytes())

    def _read(self, start: int, size: int) -> bytes:
        self._spill.seek(start)
        return self._spill.read(size)


def _hashed(terms: Array) -> tuple[Array, Array]:
    """For each pair of neighbours, its word and its bits."""
    mixed = (terms[:-1].astype(np.uint64) << 32 | terms[1:]) + 1
    for _ in range(2):
        mixed *= _MIXER
        mixed ^= mixed >> 32
    bits = np.zeros(len(mixed), np.uint64)
    for _ in range(_BITS_A_PAIR):
        bits |= np.uint64(1) << (mixed & 63)
        mixed >>= 6
    return (mixed % _WORDS).astype(np.intp), bits
