"""Reads CSV, TSV and XLSX exports, a page a row."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from datetime import datetime, time
from functools import partial
from typing import Any
from warnings import catch_warnings
from zipfile import ZipFile

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.columns import find, no_body
from twofold.ingest.readers.limits import LARGEST_FILE, MOST_CELLS, check_office_file
from twofold.ingest.readers.rows import Record, failing_closed, is_groups, pages_of
from twofold.records import Page
from twofold.text.decoding import decode
from twofold.text.tables import Row, Table, read_table, table_of

_GROUPS_CELL = re.compile(r"""(?:^|[,;\t|])[^\w,;\t|\n]*+groups[^\w,;\t|\n]*+(?:$|[,;\t|])""", re.I | re.M)
# Cells that show a value and yet read as empty: those merged with one above, and formulas never worked out.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(?!\2")\d+"')
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+)\d+"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<>]*</f>(?:<v ?/>|<v></v>|</c>)')


def read_delimited(page_id: str, content: bytes, columns: Columns) -> list[Page]:
    text = decode(content)
    with failing_closed(bool(_GROUPS_CELL.search(text[:20_000]))):
        table = read_table(text, partial(_known_columns, columns)) or read_table(text, partial(_is_lone_body, columns))
        if table is None:
            raise no_body(columns)
        if table.padded and any(map(is_groups, table.header)):
            raise InvalidInput(f"line {table.padded[0]} has fewer cells than the header. Give it every cell")
        return pages_of(page_id, _records(table, "line"), columns)


def read_xlsx(page_id: str, content: bytes, columns: Columns) -> list[Page]:
    """Each visible sheet with a body column is read. If there are several, ids include the name of the sheet."""
    from openpyxl import load_workbook

    check_office_file(content, LARGEST_FILE)
    tables = {}
    # openpyxl warns of each feature that it would lose on saving.
    with catch_warnings(action="ignore"), closing(load_workbook(io.BytesIO(content), True, data_only=True)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible" and (table := _sheet_table(sheet, columns)):
                tables[sheet.title] = table
    if not tables:
        raise no_body(columns)
    groups = {index + 1 for table in tables.values() for index, name in enumerate(table.header) if is_groups(name)}
    with failing_closed(bool(groups)):
        if groups and not groups.isdisjoint(_unreadable_columns(content)):
            raise InvalidInput("the groups column has merged cells or unsaved formulas. Give each row its own value")
        return [
            page
            for name, table in tables.items()
            for page in pages_of(f"{page_id}/{name}" if len(tables) > 1 else page_id, _records(table, "row"), columns)
        ]


def _known_columns(columns: Columns, cells: list[str]) -> int:
    """None count without a body column."""
    if sum(bool(cell.strip()) for cell in cells) < 2 or not find(cells, "body", columns):
        return 0
    return sum(bool(find(cells, role, columns)) for role in asdict(columns)) + any(map(is_groups, cells))


def _is_lone_body(columns: Columns, cells: list[str]) -> bool:
    return len(cells) == 1 and bool(find(cells, "body", columns))


def _records(table: Table, unit: str) -> list[Record]:
    if repeated := [name for name, count in Counter(table.header).items() if name and count > 1]:
        raise InvalidInput(f"two columns are named {repeated[0]}. Rename one")
    return [
        Record(f"{unit} {line}", {name: cell.strip() for name, cell in zip(table.header, cells, strict=True) if name})
        for line, cells in table.rows
    ]


def _sheet_table(sheet: Any, columns: Columns) -> Table | None:
    sheet.reset_dimensions()  # Exporters often declare the wrong ones.
    rows = list(_sheet_rows(sheet.values))
    width = max((len(cells) for _, cells in rows), default=0)
    if width * len(rows) > MOST_CELLS:
        raise _too_many_cells()
    # A note beside the table is no stray separator, and so every row is as wide as the widest.
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in rows)
    return table_of(padded, partial(_known_columns if width > 1 else _is_lone_body, columns))


def _sheet_rows(rows: Iterable[tuple[Any, ...]]) -> Iterator[Row]:
    cells = 0
    for line, row in enumerate(rows, 1):
        if (cells := cells + max(len(row), 1)) > MOST_CELLS:
            raise _too_many_cells()
        if any(value is not None for value in row):
            yield line, list(map(_cell, row))


def _too_many_cells() -> InvalidInput:
    return InvalidInput(f"a sheet has over {MOST_CELLS:,} cells. Split it, or delete its empty rows and columns")


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    # Excel's spelling of a carriage return.
    return "" if value is None else str(value).replace("_x000D_", "")


def _unreadable_columns(content: bytes) -> Iterator[int]:
    from openpyxl.utils import column_index_from_string as number

    with ZipFile(io.BytesIO(content)) as archive:
        for xml in (archive.read(name) for name in archive.namelist() if re.search(r"worksheets/.*\.xml$", name)):
            for first, last in {(first, last) for first, _, last in _MERGED.findall(xml)}:
                yield from range(number(first.decode()), number(last.decode()) + 1)
            yield from (number(column.decode()) for column in _UNCOMPUTED.findall(xml))
