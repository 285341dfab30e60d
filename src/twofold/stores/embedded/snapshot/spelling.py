"""Finds the forms that are spelt like a word, without comparing it with the whole vocabulary."""

from collections.abc import Sequence

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array, Arrays, ArrayWriter


class Speller:
    """The forms that are made of letters, by length, each with the set of its letters as 32 bits."""

    def __init__(self, arrays: Arrays) -> None:
        self._numbers, self._lengths = arrays["speller.numbers"], arrays["speller.lengths"]
        self._letters = arrays["speller.letters"]

    def candidates(self, word: str, edits: int) -> Array:
        """The numbers of all forms within so many edits of the word, and of some false positives.

        One edit adds at most one letter to a word's set of letters, and removes at most one.
        """
        first, last = self._lengths.searchsorted([len(word) - edits, len(word) + edits + 1])
        of_word = np.uint32(sum({1 << (ord(letter) % 32) for letter in word}))
        of_forms = self._letters[first:last]
        added, removed = np.bitwise_count(of_forms & ~of_word), np.bitwise_count(of_word & ~of_forms)
        is_near = (added <= edits) & (removed <= edits)
        numbers: Array = self._numbers[first:last][is_near]
        return numbers


def write(writer: ArrayWriter, forms: Sequence[bytes]) -> None:
    words = {number: word for number, word in enumerate(map(bytes.decode, forms)) if word.isalpha()}
    lengths = np.fromiter(map(len, words.values()), np.int64, len(words))
    bits = np.uint32(1) << np.fromiter(map(ord, "".join(words.values())), np.uint32) % 32
    order = lengths.argsort(kind="stable")
    writer.add("speller.numbers", np.fromiter(words, np.int32, len(words))[order])
    writer.add("speller.lengths", lengths[order])
    writer.add("speller.letters", np.bitwise_or.reduceat(bits, lengths.cumsum() - lengths)[order])
