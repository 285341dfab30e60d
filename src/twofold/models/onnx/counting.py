"""Counts a text's tokens about ten times as fast as its tokeniser does, by remembering the count of each word."""

import re
from functools import lru_cache, partial

from tokenizers import Tokenizer
from tokenizers.normalizers import NFC
from tokenizers.pre_tokenizers import ByteLevel

from twofold.caches import MB, Cache, until_close

_WORD = re.compile(r" ?\S+|\s+(?!\S)|\s")
# A blank line straight after a word, where no token can reach across.
_BLANK_LINE = re.compile(r"\n\n(?<=\S\n\n)")
# How a byte-level tokeniser splits an ASCII word, before it looks for the tokens of each part.
_BYTE_LEVEL_PART = re.compile(r"'(?:[stmd]|re|ve|ll)| ?(?:[A-Za-z]+|[0-9]+|[^ A-Za-z0-9]+)")
# Longer words are not cached, which bounds the cache's size in bytes.
_LONGEST_CACHED_WORD = 80
_CACHED_WORDS = 2**17


class TokenCounter:
    """It relies on this: no token reaches across the space before a word."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._cached_word = until_close(lru_cache(_CACHED_WORDS)(self._count_word))
        self._by_paragraph_hash = until_close(Cache[int, int](8 * MB, size=lambda *_: 64))
        self._is_byte_level = _is_plain_byte_level(tokenizer)
        added_tokens = (token.content for token in tokenizer.get_added_tokens_decoder().values())
        self._added_token_starts = frozenset(token.strip()[:1] for token in added_tokens)

    def count(self, text: str) -> int:
        """A context counts its passages, and then all of them together. So each paragraph's count is remembered."""
        if "\n\n" not in text:
            return self._count_words(text)
        first, *others = _BLANK_LINE.split(text)
        return sum(
            self._by_paragraph_hash.get_or_make(hash(paragraph), partial(self._count_words, paragraph))
            for paragraph in (first, *(f"\n\n{other}" for other in others))
        )

    def _count_words(self, text: str) -> int:
        return self._total(_words(text))

    def _total(self, words: list[str]) -> int:
        if max(map(len, words), default=0) <= _LONGEST_CACHED_WORD:
            return sum(map(self._cached_word, words))
        return sum(
            self._cached_word(word) if len(word) <= _LONGEST_CACHED_WORD else self._count_word(word) for word in words
        )

    def _count_word(self, word: str) -> int:
        # The parts of a URL, or of a word with punctuation, have usually been counted already.
        if self._is_byte_level and word.isascii() and word.isprintable() and self._added_token_starts.isdisjoint(word):
            parts = _BYTE_LEVEL_PART.findall(word)
            if len(parts) > 1:
                return self._total(parts)
        return len(self._tokenizer.encode_batch_fast([word], add_special_tokens=False)[0])


def _is_plain_byte_level(tokenizer: Tokenizer) -> bool:
    """Whether it leaves ASCII text as it is, and splits it as `_BYTE_LEVEL_PART` does. The English default does."""
    splitter = tokenizer.pre_tokenizer
    keeps_ascii = tokenizer.normalizer is None or isinstance(tokenizer.normalizer, NFC)
    return keeps_ascii and isinstance(splitter, ByteLevel) and splitter.use_regex and not splitter.add_prefix_space


def _words(text: str) -> list[str]:
    """Each word with the space before it, and any other white space by itself."""
    on_one_line = text.replace("\n", " ")
    if "  " in on_one_line or not on_one_line.isprintable():
        return _WORD.findall(text)
    # The text has only single spaces and line breaks, and splitting at those is several times as fast.
    return text.replace(" ", "\0 ").replace("\n", "\0\n\0").split("\0")
