"""Puts columns of prose one after the other, where a PDF draws them row by row."""

from itertools import pairwise
from statistics import median

from twofold.ingest.readers.pdf.words import Words

_FEWEST_LINES = 3
_MOST_COLUMNS = 6
# In units of the font's size.
_NARROWEST_GUTTER = 0.9
_NARROWEST_COLUMN = 9
_WIDEST_BREAK = 4


def by_column(lines: list[Words], is_rtl: bool, columns: int = _MOST_COLUMNS) -> list[Words]:
    ordered: list[Words] = []
    start = 0
    while start < len(lines):
        end, middle = _gutter(lines, start)
        block = lines[start:end]
        if len(block) >= _FEWEST_LINES and columns > 1:
            left, right = (by_column(_side(block, middle, is_left), is_rtl, columns // 2) for is_left in (True, False))
            if is_prose(left) and is_prose(right) and 0.7 < _usual_width(left) / _usual_width(right) < 1 / 0.7:
                block = right + left if is_rtl else left + right
        ordered += block
        start = end
    return ordered


def _gutter(lines: list[Words], start: int) -> tuple[int, float]:
    """Follows the widest gap of a line down the page. Gives the line at which it ends, and its middle."""
    size = lines[start][0]["height"]
    gap = _widest_gap(lines[start], *_span(lines[start]))
    end = start + 1
    while end < len(lines) and gap[1] - gap[0] > size * _NARROWEST_GUTTER:
        narrowed = _widest_gap(lines[end], *gap)
        drop = abs(lines[end][0]["top"] - lines[end - 1][0]["top"])
        if narrowed[1] - narrowed[0] <= size * _NARROWEST_GUTTER or drop > size * _WIDEST_BREAK:
            break
        gap, end = narrowed, end + 1
    return end, sum(gap) / 2


def _widest_gap(words: Words, left: float, right: float) -> tuple[float, float]:
    gaps = []
    for start, end in sorted((word["x0"], word["x1"]) for word in words):
        gaps.append((left, min(start, right)))
        left = max(left, end)
    return max([*gaps, (left, right)], key=lambda gap: gap[1] - gap[0])


def _side(lines: list[Words], middle: float, is_left: bool) -> list[Words]:
    return [side for line in lines if (side := [word for word in line if (word["x0"] < middle) == is_left])]


def _span(words: Words) -> tuple[float, float]:
    return min(word["x0"] for word in words), max(word["x1"] for word in words)


def _usual_width(lines: list[Words]) -> float:
    return median(right - left for left, right in map(_span, lines))


def is_prose(lines: list[Words]) -> bool:
    """In a table without rules, cells are short or ragged, and each starts anew."""
    if len(lines) < _FEWEST_LINES or _usual_width(lines) <= lines[0][0]["height"] * _NARROWEST_COLUMN:
        return False
    full = max(right - left for left, right in map(_span, lines)) * 0.75
    runs_on = sum(
        _span(above)[1] - _span(above)[0] > full
        and not above[-1]["text"].endswith((".", "?", "!", ";", "。"))
        and line[0]["text"][:1].isalpha()
        and not (line[0]["text"][0].isupper() and above[0]["text"][:1].isupper())
        for above, line in pairwise(lines)
    )
    return runs_on * 2 >= len(lines) - 1
