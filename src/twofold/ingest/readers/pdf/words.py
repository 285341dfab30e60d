"""Groups characters into lines of words, and gives their text."""

import re
from collections.abc import Iterable

from pdfplumber.utils.text import extract_words

from twofold.ingest.readers.pdf.bidi import RTL, reading_order
from twofold.ingest.readers.pdf.characters import TOUCHING, Box, upright

# The words of one line.
Words = list[Box]


def word_lines(chars: Iterable[Box], turns: int, as_drawn: bool = True) -> list[Words]:
    level = [upright(char, turns) for char in chars]
    lines: list[Words] = []
    for word in extract_words(level, use_text_flow=as_drawn, return_chars=True, x_tolerance_ratio=TOUCHING):
        if not lines or abs(word["bottom"] - lines[-1][-1]["bottom"]) > word["height"] * 0.6:
            lines.append([])
        lines[-1].append(word)
    return lines


def text_of(words: Words, is_rtl: bool) -> str:
    """`is_rtl` is whether most of the page is written from right to left."""
    text = " ".join(word["text"] for word in words)
    if RTL.search(text):
        text = reading_order([char for word in words for char in word["chars"]], is_rtl)
    # A glyph that its font maps to no character comes as "(cid:12)".
    return re.sub(r"\(cid:\d+\)", "", text).strip()
