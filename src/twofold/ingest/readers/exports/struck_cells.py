"""Marks the struck-out text of a workbook's cells with `~~`, as markdown does."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any
from zipfile import ZipFile

from twofold.text.struck import marked
from twofold.text.tables import Table

_STRIKE = re.compile(rb"""<(?:\w+:)?strike\b(?! val=["'](?:0|false))""")

# By the name of the sheet, and then by row and column, which count from 1.
StruckCells = dict[str, dict[tuple[int, int], str]]


def struck_cells(content: bytes, text_of: Callable[[Any], str]) -> StruckCells:
    """The marked text of each cell that has struck text. Reading fonts is slow, so most workbooks are spared it."""
    from openpyxl import load_workbook

    with ZipFile(io.BytesIO(content)) as archive:
        if not any(_STRIKE.search(archive.read(name)) for name in archive.namelist() if name.endswith(".xml")):
            return {}
    with closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True, rich_text=True)) as book:
        return {sheet.title: dict(_struck_in(sheet, text_of)) for sheet in book.worksheets}


def mark_cells(table: Table, struck: dict[tuple[int, int], str], is_text: Callable[[str], bool]) -> None:
    """`is_text` takes a column's name. Marks would spoil a value that a program reads, such as an id."""
    text_columns = [index for index, name in enumerate(table.header) if is_text(name)]
    for line, cells in table.rows if struck else ():
        for index in text_columns:
            cells[index] = struck.get((line, index + 1), cells[index])


def _struck_in(sheet: Any, text_of: Callable[[Any], str]) -> Iterator[tuple[tuple[int, int], str]]:
    for cell in _cells(sheet):
        # A cell with mixed formatting is a list of runs. One without a font of its own has that of the cell.
        runs = cell.value if isinstance(cell.value, list) else [cell.value]
        fonts = [getattr(run, "font", None) or cell.font for run in runs]
        pieces = [(text_of(getattr(run, "text", run)), font.strike) for run, font in zip(runs, fonts, strict=True)]
        if any(is_struck for _, is_struck in pieces):
            texts = (_marked_lines(text) if is_struck else text for text, is_struck in pieces)
            yield (cell.row, cell.column), "".join(texts).replace("~~~~", "")


def _cells(sheet: Any) -> Iterator[Any]:
    """The cells that have a value. A read-only sheet's own `iter_rows` loses the formatting within inline strings."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    with sheet._get_source() as xml:
        parser = WorkSheetParser(
            xml,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            rich_text=True,
        )
        for _, row in parser.parse():
            yield from (ReadOnlyCell(sheet, **cell) for cell in row if cell["value"] is not None)


def _marked_lines(text: str) -> str:
    return "\n".join(marked(line, following="") for line in text.split("\n"))
