"""Finds the scanned pages of a PDF: those that are an image, with no text on it but a stamp such as a page number."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pdfplumber.page import Page

from twofold.ingest.readers.pdf.layout import Line

# The share of a page that images cover. A scan may be shrunk to fit within margins, or fill the sheet.
_MOST_OF_PAGE, _WHOLE_PAGE = 0.5, 0.85
# The share of the page's height, at its top and its bottom, in which typed text does not stand.
_EDGE = 0.1
_MOST_WORDS_IN_A_STAMP = 8
_PAGE_NUMBER = re.compile(r"\W*(?:\w+\W+)?\d+(?:\W+(?:\w+\W+)?\d+)?\W*")
_MOST_RANGES_NAMED = 20


class Sheet(NamedTuple):
    """What is kept of a page once it is closed."""

    lines: list[Line]
    top: float
    bottom: float
    image_share: float


def sheet_of(page: Page, lines: list[Line]) -> Sheet:
    """The areas of the images are added up, as a scanner may store a page in strips."""
    left, top, right, bottom = page.bbox
    covered = sum(
        max(min(image["x1"], right) - max(image["x0"], left), 0)
        * max(min(image["bottom"], bottom) - max(image["top"], top), 0)
        for image in page.images
    )
    return Sheet(lines, top, bottom, covered / max((right - left) * (bottom - top), 1))


def scan_warnings(sheets: Sequence[Sheet]) -> list[str]:
    pages_with = Counter(wording for sheet in sheets for wording in set(map(_wording, sheet.lines)))
    numbers = [number for number, sheet in enumerate(sheets, 1) if _is_scan(sheet, pages_with)]
    if not numbers:
        return []
    if len(numbers) == 1:
        return [f"page {numbers[0]} seems to be a scan, and cannot be searched. Run OCR on the file"]
    return [f"pages {_ranges(numbers)} seem to be scans, and cannot be searched. Run OCR on the file"]


def _is_scan(sheet: Sheet, pages_with: Counter[str]) -> bool:
    edge = (sheet.bottom - sheet.top) * _EDGE

    def is_stamp(line: Line) -> bool:
        if line.rows:
            return False
        is_at_edge = line.bottom < sheet.top + edge or line.top > sheet.bottom - edge
        if pages_with[_wording(line)] > 1:
            return is_at_edge or len(line.text.split()) <= _MOST_WORDS_IN_A_STAMP
        # Beside a smaller image, a line that no other page has may be its caption or its heading.
        is_number = line.in_margin and bool(_PAGE_NUMBER.fullmatch(line.text))
        return is_number or (is_at_edge and sheet.image_share >= _WHOLE_PAGE)

    return sheet.image_share >= _MOST_OF_PAGE and all(map(is_stamp, sheet.lines))


def _wording(line: Line) -> str:
    """A stamp in the margin may count the pages. Elsewhere, a number tells captions apart, as in `Figure 2`."""
    return re.sub(r"\d+", "0", line.text) if line.in_margin else line.text


def _ranges(numbers: list[int]) -> str:
    """`[2, 3, 4, 9]` gives `2-4, 9`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    named = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RANGES_NAMED])
    others = sum(map(len, runs[_MOST_RANGES_NAMED:]))
    return f"{named} and {others} more" if others else named
