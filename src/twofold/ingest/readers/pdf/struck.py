"""Drops the struck-out text of a PDF, which is ordinary text with a line or an annotation over it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from pdfminer.pdftypes import resolve1
from pdfplumber.page import Page

from twofold.ingest.readers.pdf.characters import Box

_THICKEST_LINE = 2
# How far above the baseline a line strikes a letter, in units of the font's size. An underline is below this band.
_LOWEST, _HIGHEST = 0.15, 0.5

# The left end, the right end and the height of a horizontal line.
_Stroke = tuple[float, float, float]


def without_struck(page: Page, chars: list[Box]) -> list[Box]:
    """A line strikes text only if it ends where the text does. A rule of a table or a chart runs further."""
    strokes = [*_drawn(page), *_annotated(page)]
    if not strokes:
        return chars
    rows: defaultdict[int, list[Box]] = defaultdict(list)
    for char in sorted(chars, key=_middle):
        if char["upright"]:
            rows[round(char["matrix"][5])].append(char)
    baselines = sorted(rows)
    largest = max((char["size"] for char in chars), default=0)
    struck: set[int] = set()
    for left, right, height in strokes:
        nearby = baselines[bisect_left(baselines, height - largest * _HIGHEST - 1) : bisect_right(baselines, height)]
        for row in (rows[baseline] for baseline in nearby):
            under = row[bisect_left(row, left, key=_middle) : bisect_right(row, right, key=_middle)]
            crossed = [
                char for char in under if _LOWEST * char["size"] < height - char["matrix"][5] < _HIGHEST * char["size"]
            ]
            if len(crossed) > 1 and max(crossed[0]["x0"] - left, right - crossed[-1]["x1"]) < crossed[0]["size"] / 2:
                struck.update(map(id, crossed))
    return [char for char in chars if id(char) not in struck]


def _middle(char: Box) -> float:
    return float(char["x0"] + char["x1"]) / 2


def _drawn(page: Page) -> Iterator[_Stroke]:
    for line in (*page.lines, *page.rects):
        if line["height"] <= _THICKEST_LINE < line["width"]:
            yield line["x0"], line["x1"], (line["y0"] + line["y1"]) / 2


def _annotated(page: Page) -> Iterator[_Stroke]:
    """A StrikeOut annotation gives the four corners of each line of text that it covers."""
    annotations = resolve1(page.page_obj.annots)
    for annotation in map(resolve1, annotations if isinstance(annotations, list) else []):
        if isinstance(annotation, dict) and getattr(annotation.get("Subtype"), "name", "") == "StrikeOut":
            points = resolve1(annotation.get("QuadPoints")) or []
            for start in range(0, len(points) - 7, 8):
                across, up = points[start : start + 8 : 2], points[start + 1 : start + 8 : 2]
                yield min(across), max(across), (min(up) + max(up)) / 2
