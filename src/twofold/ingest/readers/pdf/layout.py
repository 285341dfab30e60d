"""Reads what stands on one page of a PDF: its lines of text and its ruled tables, in reading order."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

from pdfplumber.page import Page

from twofold.ingest.readers.pdf.bidi import is_mostly_rtl
from twofold.ingest.readers.pdf.characters import Box, characters_of, turns_of, upright
from twofold.ingest.readers.pdf.columns import by_column
from twofold.ingest.readers.pdf.forms import with_field_values
from twofold.ingest.readers.pdf.struck import without_struck
from twofold.ingest.readers.pdf.tables import is_within, rows_of, tables_of
from twofold.ingest.readers.pdf.words import Words, text_of, word_lines

_FIXED_WIDTH = re.compile(r"mono|courier|consol|cmtt", re.I)
_BOLD = re.compile(r"bold|cmbx", re.I)
_MARGIN = 0.12


@dataclass(frozen=True)
class Line:
    """A table is one line, with `rows` and no text."""

    text: str
    top: float
    bottom: float
    left: float = 0
    width: float = 0
    size: float = 0
    is_bold: bool = False
    is_code: bool = False
    in_margin: bool = False
    rows: tuple[tuple[str, ...], ...] = ()


def lines_of(page: Page) -> list[Line]:
    """Text comes in the order in which it was drawn, which mostly keeps columns apart."""
    chars = with_field_values(page, without_struck(page, characters_of(page)))
    is_rtl = is_mostly_rtl("".join(char["text"] for char in chars))
    tables = tables_of(page, chars)
    boxes = [table.bbox for table in tables]

    def place(char: Box) -> tuple[int | None, int]:
        return next((n for n, box in enumerate(boxes) if is_within(char, box)), None) if boxes else None, turns_of(char)

    runs = [(table, turns, list(run)) for (table, turns), run in groupby(chars, place)]
    in_table: defaultdict[int | None, list[Box]] = defaultdict(list)
    for table, _, run in runs:
        in_table[table] += run
    lines: list[Line] = []
    for table, turns, run in runs:
        if table is None:
            sheet = upright(dict(zip(("x0", "top", "x1", "bottom"), page.bbox, strict=True)), turns)
            lines += (_line(words, sheet, is_rtl) for words in by_column(word_lines(run, turns), is_rtl))
        elif held := in_table.pop(table, None):
            lines.append(Line("", boxes[table][1], boxes[table][3], rows=rows_of(tables[table], held, is_rtl)))
    return [line for line in lines if line.text or line.rows]


def _line(words: Words, sheet: Box, is_rtl: bool) -> Line:
    chars = [char for word in words for char in word["chars"]]
    fonts = {str(char["fontname"]) for char in chars}
    top, bottom = min(word["top"] for word in words), max(word["bottom"] for word in words)
    margin = (sheet["bottom"] - sheet["top"]) * _MARGIN
    return Line(
        text_of(words, is_rtl),
        top,
        bottom,
        words[0]["x0"],
        max(word["x1"] for word in words) - min(word["x0"] for word in words),
        Counter(round(char["size"] * 2) / 2 for char in chars).most_common(1)[0][0],
        all(map(_BOLD.search, fonts)),
        all(map(_FIXED_WIDTH.search, fonts)),
        bottom < sheet["top"] + margin or top > sheet["bottom"] - margin,
    )
