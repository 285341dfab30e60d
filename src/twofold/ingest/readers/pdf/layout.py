"""Reads what stands on one page of a PDF: its lines of text and its ruled tables, in reading order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from pdfplumber.page import Page
from pdfplumber.table import merge_edges

_FIXED_WIDTH = re.compile(r"mono|courier|consol|cmtt", re.I)
_BOLD = re.compile(r"bold|cmbx", re.I)
# The gap between two words grows with the font, and TeX writes no space characters.
_TOUCHING = 0.15
_SPACING: dict[str, Any] = {"x_tolerance_ratio": _TOUCHING}
_WIDEST_UNDERSCORE = 10


@dataclass(frozen=True)
class Line:
    """A table is one line, with `rows` and no text."""

    text: str
    top: float
    bottom: float
    left: float = 0
    size: float = 0
    is_bold: bool = False
    is_code: bool = False
    in_margin: bool = False
    rows: tuple[tuple[str, ...], ...] = ()


def lines_of(page: Page) -> list[Line]:
    """Text comes in the order in which it was written, which keeps columns apart."""
    page.chars[:] = _with_drawn_underscores(page)
    found = page.find_tables({"explicit_vertical_lines": list(_missing_sides(page))})
    tables = [table for table in found if len(table.rows) > 1 and len(table.columns) > 1]
    boxes = [table.bbox for table in tables]
    words = page.extract_words(use_text_flow=True, return_chars=True, **_SPACING)
    lines: list[Line] = []
    unplaced = dict(enumerate(tables))
    for box, run in groupby(words, lambda word: next((n for n, box in enumerate(boxes) if _within(word, box)), None)):
        if box is None:
            lines += map(_line, _by_line(list(run)))
        elif table := unplaced.pop(box, None):
            rows = (tuple(cell or "" for cell in row) for row in table.extract(**_SPACING))
            lines.append(Line("", table.bbox[1], table.bbox[3], rows=tuple(filter(any, rows))))
    top, bottom = page.bbox[1] + page.height * 0.12, page.bbox[3] - page.height * 0.12
    kept = (line for line in lines if line.text or line.rows)
    return [replace(line, in_margin=not line.rows and (line.bottom < top or line.top > bottom)) for line in kept]


def _with_drawn_underscores(page: Page) -> list[dict[str, Any]]:
    """TeX draws an underscore as a short rule on the baseline, which would split `max_size` into two words."""
    rules = defaultdict(list)
    for rule in (*page.lines, *page.rects):
        if rule["height"] < 1 and 1 < rule["width"] < _WIDEST_UNDERSCORE:
            rules[round(rule["y0"])].append(rule)

    def beside(char: dict[str, Any], side: str, facing: str) -> Iterator[dict[str, Any]]:
        baseline, size = char["matrix"][5], char["size"]
        for level in (round(baseline), round(baseline) + 1):
            for rule in rules.get(level, ()):
                if -0.1 < rule["y0"] - baseline < 0.7 and abs(rule[facing] - char[side]) < size * _TOUCHING:
                    rules[level].remove(rule)
                    underscore = char | {"text": "_", "x0": rule["x0"], "x1": rule["x1"], "width": rule["width"]}
                    yield underscore
                    yield from beside(underscore, side, facing)
                    return

    if not rules:
        return page.chars
    return [one for char in page.chars for one in (*[*beside(char, "x0", "x1")][::-1], char, *beside(char, "x1", "x0"))]


def _missing_sides(page: Page) -> Iterator[dict[str, Any]]:
    """Many tables are ruled between their columns and not at their sides, which would lose the outer columns."""
    edges = merge_edges([edge for edge in page.edges if edge["orientation"]], 3, 3, 3, 3)
    rules = [edge for edge in edges if edge["orientation"] == "h"]
    for divider in (edge for edge in edges if edge["orientation"] == "v"):
        top, bottom, across = divider["top"], divider["bottom"], divider["x0"]
        crossed = [
            rule for rule in rules if top - 3 < rule["top"] < bottom + 3 and rule["x0"] + 9 < across < rule["x1"] - 9
        ]
        if len(crossed) > 1:
            for side in (max(rule["x0"] for rule in crossed), min(rule["x1"] for rule in crossed)):
                yield divider | {"x0": side, "x1": side, "object_type": "line"}


def _within(word: dict[str, Any], box: tuple[float, float, float, float]) -> bool:
    across, down = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
    return bool(box[0] <= across < box[2] and box[1] <= down < box[3])


def _by_line(words: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    lines: list[list[dict[str, Any]]] = []
    for word in words:
        if not lines or abs(word["bottom"] - lines[-1][-1]["bottom"]) > word["height"] * 0.6:
            lines.append([])
        lines[-1].append(word)
    return lines


def _line(words: list[dict[str, Any]]) -> Line:
    chars = [char for word in words for char in word["chars"]]
    fonts = {str(char["fontname"]) for char in chars}
    return Line(
        # A glyph that its font maps to no character comes as "(cid:12)".
        re.sub(r"\(cid:\d+\)", "", " ".join(word["text"] for word in words)).strip(),
        min(word["top"] for word in words),
        max(word["bottom"] for word in words),
        words[0]["x0"],
        Counter(round(char["size"] * 2) / 2 for char in chars).most_common(1)[0][0],
        all(map(_BOLD.search, fonts)),
        all(map(_FIXED_WIDTH.search, fonts)),
    )
