"""Counts tokens without the model's tokenizer. It errs high, since a server may silently truncate a long input."""

import re
from bisect import bisect_right

_PIECE = re.compile(r"[A-Z]?[a-z]{1,3}|\S|\n|[ \t]{2,8}")
_SPECIAL_TOKENS = 2


def estimate_tokens(text: str) -> int:
    """Three letters are a token, as is each digit and sign. A character beyond Latin and Cyrillic is two or more."""
    return len(_PIECE.findall(text)) + (0 if text.isascii() else sum(ord(one) >= 0x800 for one in text))


def room_for_text(window: int, prompt: str) -> int:
    return window - _SPECIAL_TOKENS - estimate_tokens(prompt)


def cut_to(text: str, tokens: int) -> str:
    if estimate_tokens(text) <= tokens:
        return text
    return text[: bisect_right(range(1, len(text) + 1), tokens, key=lambda end: estimate_tokens(text[:end]))]
