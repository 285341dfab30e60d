"""Finds a PDF's running headers and footers: lines that repeat at one height in the margin of many pages."""

import re
from collections import Counter

from twofold.ingest.readers.pdf.layout import Line

_PAGE_NUMBER = re.compile(r"\b(?:\d+|[ivx]+)\b")
_SHARE_OF_PAGES = 0.4
_OPENING_WORDS = 3

# Identifies a running header: its height on the page, and its text.
Mark = tuple[int, str]


def without_running_lines(pages: list[list[Line]], largest: float) -> list[list[Line]]:
    """A line in a font above `largest` is a heading, and stays."""
    marked = [[(line, _marks(line, lines)) for line in lines] for lines in pages]
    seen = Counter(mark for page in marked for mark in {mark for _, marks in page for mark in marks})

    def repeats_at(marks: list[Mark]) -> set[int]:
        return {mark[0] for mark in marks if seen[mark] > 1}

    # A header's height varies with its font.
    heights = ({at + near for _, marks in page for at in repeats_at(marks) for near in (-1, 0, 1)} for page in marked)
    pages_at = Counter(height for found in heights for height in found)
    running = {height for height, count in pages_at.items() if count > len(pages) * _SHARE_OF_PAGES}

    def runs(line: Line, marks: list[Mark]) -> bool:
        is_number = line.in_margin and _PAGE_NUMBER.fullmatch(line.text)
        return line.size <= largest and bool(is_number or running & repeats_at(marks))

    return [[line for line, marks in page if not runs(line, marks)] for page in marked]


def _marks(line: Line, page: list[Line]) -> list[Mark]:
    """A running header repeats but for its numbers, or changes with the section and is set apart from the body."""
    if not line.in_margin:
        return []
    texts = [_PAGE_NUMBER.sub("0", line.text)]
    near = (one for one in page if one.top - line.size < line.bottom and line.top < one.bottom + line.size)
    if all(one is line for one in near):
        texts.append(" ".join(line.text.split()[:_OPENING_WORDS]))
    return [(round(line.top / 3), text) for text in texts]
