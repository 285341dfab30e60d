"""Reads a PDF into markdown, with a `<!-- page 3 -->` line where each page starts."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from statistics import median, mode
from threading import Lock

import pdfplumber
import pypdfium2
from pdfplumber.utils.exceptions import PdfminerException

from twofold.errors import InvalidInput
from twofold.ingest.readers import writing
from twofold.ingest.readers.header_ids import header_metadata
from twofold.ingest.readers.markdown.opening import check_converted_opening
from twofold.ingest.readers.pdf.layout import Line, lines_of
from twofold.ingest.readers.pdf.running import without_running_lines
from twofold.ingest.readers.pdf.scans import Sheet, scan_warnings, sheet_of
from twofold.ingest.readers.pdf.streams import bounded_document
from twofold.ingest.readers.reading import Reading
from twofold.records import Page

_BULLET = re.compile(r"[•◦▪‣●■\uf0a7\uf0b7]\s*")
_NUMBERED = re.compile(r"\d{1,3}[.)] ")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5}\s*(?:\d+|[ivx]+)$")
_BROKEN_WORD = re.compile(r"\b([^\W\d_]++)[-\u00ad\u2010]\n([^\W\d_]++)")
# Thai, Chinese and Japanese have no spaces between words, and wrap anywhere.
_UNSPACED = "[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]"
_UNSPACED_WRAP = re.compile(f"(?<={_UNSPACED})\n(?={_UNSPACED})")
_LONGEST_HEADING = 200
_HEADING_SCALE = 1.15
# In units of the font's size. A shorter line was ended on purpose. A script without capitals gives no other sign.
_NARROWEST_WRAP = 12
_NARROWEST_CASELESS_WRAP = 18
_PDFIUM = Lock()  # PDFium is not thread-safe.
# Without a handler, each flaw in a font is printed among the run's own messages.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())


def read_pdf(page_id: str, content: bytes, charset: str | None) -> Reading:
    sheets = _sheets(content)
    whole = [sheet.lines for sheet in sheets]
    if not any(whole):
        raise InvalidInput("it has no text, and may be a scan. Run OCR on it first")
    pages = without_running_lines(whole, _body_size([line for lines in whole for line in lines]) * _HEADING_SCALE)
    kept = {id(line) for lines in pages for line in lines}
    metadata = header_metadata(line.text for lines in whole for line in lines if id(line) not in kept)
    pages = [[line for line in lines if not _CONTENTS_ENTRY.search(line.text)] for lines in pages]
    typesetting = _Typesetting([line for lines in pages for line in lines], _outline(content))
    blocks = []
    for number, lines in enumerate(pages, 1):
        blocks += [f"<!-- page {number} -->", *typesetting.blocks(number, lines)]
    check_converted_opening(text := "\n\n".join(blocks) + "\n")
    page = Page(page_id, text, typesetting.title(pages[0]), metadata=metadata)
    return Reading([page], warnings=scan_warnings(sheets))


def _sheets(content: bytes) -> list[Sheet]:
    document, pages = bounded_document(content), []
    try:
        with pdfplumber.open(io.BytesIO(content)) as pdf:
            pdf.doc = document
            for page in pdf.pages:
                pages.append(sheet_of(page, lines_of(page)))
                page.close()
    except PdfminerException as error:
        raise error.args[0] from None
    return pages


def _outline(content: bytes) -> dict[tuple[int, str], int]:
    """The level of each bookmark, by its page and its words."""
    with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as pdf:
        marks = ((mark, mark.get_dest()) for mark in pdf.get_toc())
        return {((to.get_index() or 0) + 1, _words(mark.get_title())): mark.level + 1 for mark, to in marks if to}


def _words(heading: str) -> str:
    """A bookmark may leave out the number of its section."""
    return re.sub(r"^(?:(?:chapter|appendix) \w{1,2}\b|[a-z](?=\.\d))?[\d. ]*|\W", "", heading.casefold())


def _body_size(lines: list[Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text) * (1 if line.is_code else 10)
    return max(sizes, key=sizes.__getitem__, default=0)


class _Typesetting:
    """Tells headings, code and paragraphs apart, by how the whole document sets them."""

    def __init__(self, lines: list[Line], outline: dict[tuple[int, str], int]) -> None:
        self._outline, self._body = outline, _body_size(lines)
        self._large = sorted({line.size for line in lines if line.size > self._body * _HEADING_SCALE}, reverse=True)
        unbroken = _BROKEN_WORD.sub("", "\n".join(line.text for line in lines)).lower()
        self._known = {*re.findall(r"\b\w++-\w+", unbroken), *re.findall(r"\w+", unbroken)}
        self._has_prose = any(line.text and not line.is_code for line in lines)

    def title(self, first_page: list[Line]) -> str:
        """The largest text of the first page. The title in a PDF's properties is too often that of a template."""
        largest = max(_runs(first_page), key=lambda run: run[0].size, default=None)
        return self._joined(largest)[:_LONGEST_HEADING] if largest and largest[0].size in self._large else ""

    def blocks(self, page: int, lines: list[Line]) -> Iterator[str]:
        for run in _runs(lines):
            first, text = run[0], self._joined(run)
            if first.rows:
                yield writing.table([[writing.escaped(self._mended(cell)) for cell in row] for row in first.rows])
            elif level := self._level(page, first, text):
                yield writing.heading(level, text)
            elif first.is_code and self._has_prose:
                margin, width = min(line.left for line in run), max(first.size, 1) * 0.6
                indents = (min(round((line.left - margin) / width), 80) for line in run)
                yield writing.fence("\n".join(" " * n + line.text for n, line in zip(indents, run, strict=True)))
            elif marker := _BULLET.match(text) or _NUMBERED.match(text):
                item = writing.paragraph(writing.escaped(text[marker.end() :]))
                yield (marker[0] if marker.re is _NUMBERED else "- ") + item
            else:
                yield writing.paragraph(writing.escaped(text))

    def _level(self, page: int, line: Line, text: str) -> int:
        if len(text) > _LONGEST_HEADING or not any(map(str.isalpha, text)):
            return 0
        stands_out = line.is_bold or line.size > self._body
        if stands_out and (level := self._outline.get((page, _words(text)))):
            return level
        return self._large.index(line.size) + 1 if line.size in self._large else 0

    def _joined(self, run: list[Line]) -> str:
        return self._mended("\n".join(line.text for line in run))

    def _mended(self, text: str) -> str:
        """A hyphen at the end of a line stays if the document has the compound, or has its halves and not the whole."""

        def mend(word: re.Match[str]) -> str:
            first, second, known = word[1].lower(), word[2].lower(), self._known
            stays = f"{first}-{second}" in known or ({first, second} <= known and first + second not in known)
            return f"{word[1]}-{word[2]}" if stays or word[2][0].isupper() else word[1] + word[2]

        return _UNSPACED_WRAP.sub("", _BROKEN_WORD.sub(mend, text)).replace("\n", " ")


def _runs(lines: list[Line]) -> list[list[Line]]:
    """Groups the lines that have one style and stand close together."""
    runs: list[list[Line]] = []
    spacing, full = _spacing(lines)

    def is_close(last: Line, line: Line) -> bool:
        gap = (line.top - last.bottom) / max(line.size, 1)
        return -1 < gap < 0.6 or (abs(gap - spacing) < 0.15 and last.width > full * 0.75)

    for line in lines:
        last = runs[-1][-1] if runs else None
        if (
            last is None
            or line.rows
            or (last.size, last.is_bold, last.is_code) != (line.size, line.is_bold, line.is_code)
            or not is_close(last, line)
            or (not line.is_code and (_BULLET.match(line.text) or _NUMBERED.match(line.text)))
        ):
            runs.append([])
        runs[-1].append(line)
    return runs


def _spacing(lines: list[Line]) -> tuple[float, float]:
    """The usual gap below a line that ends in mid-sentence, in units of its size, and the width of such a line."""
    wrapped = [
        (round((line.top - last.bottom) / line.size, 1), last.width)
        for last, line in pairwise(lines)
        if 0
        < line.size
        == last.size
        < last.width / (_NARROWEST_WRAP if line.text[:1].islower() else _NARROWEST_CASELESS_WRAP)
        and 0 < line.top - last.top < line.size * 3
        and not last.is_code
        and not last.text.endswith((".", "?", "!", ":", "。"))
        and line.text[0].isalpha()
        and not line.text[0].isupper()
    ]
    return (mode(gap for gap, _ in wrapped), median(width for _, width in wrapped)) if wrapped else (0, 0)
