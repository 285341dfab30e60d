"""Reads CSV, TSV and XLSX exports, a page a row."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from warnings import catch_warnings
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from twofold.errors import InvalidInput
from twofold.ingest.options import Columns
from twofold.ingest.readers.exports.audience import Table as RecordTable
from twofold.ingest.readers.exports.columns import find, no_body
from twofold.ingest.readers.exports.marks import kind_of
from twofold.ingest.readers.exports.records import Record
from twofold.ingest.readers.exports.restrictions import (
    failing_closed,
    gives_groups,
    groups_in_doubt,
    is_groups,
    maybe_groups,
)
from twofold.ingest.readers.exports.rows import joined, listed, read_rows
from twofold.ingest.readers.exports.struck_cells import mark_cells, struck_cells
from twofold.ingest.readers.limits import LARGEST_FILE, MOST_CELLS, check_office_file
from twofold.ingest.readers.reading import Reading
from twofold.text.decoding import decode
from twofold.text.tables import Row, Table, read_table, table_of

_GROUPS_CELL = re.compile(r"""(?:^|[,;\t|])[^\w,;\t|\n]*+groups[^\w,;\t|\n]*+(?:$|[,;\t|])""", re.I | re.M)
# Cells that show a value and yet read as empty: those merged with one above, and formulas never worked out.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(?!\2")\d+"')
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+)\d+"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<>]*</f>(?:<v ?/>|<v></v>|</c>)')
_MOST_COLUMNS = 16_384


def read_delimited(page_id: str, content: bytes, columns: Columns) -> Reading:
    text = decode(content)
    with failing_closed(bool(_GROUPS_CELL.search(text[:20_000]))):
        table = read_table(text, partial(_known_columns, columns)) or read_table(text, partial(_is_lone_body, columns))
        if table is None:
            raise no_body(columns)
        if table.padded and any(map(gives_groups, table.header)):
            raise InvalidInput(f"line {table.padded[0]} has fewer cells than the header. Give it every cell")
        return read_rows(page_id, [RecordTable(_records(table, "line"), columns)])


def read_xlsx(page_id: str, content: bytes, columns: Columns) -> Reading:
    """Each visible sheet with a body column is read. If there are several, ids include the name of the sheet."""
    from openpyxl import load_workbook

    check_office_file(content, LARGEST_FILE)
    tables, hidden_sheets, other_sheets = {}, [], []
    # openpyxl warns of each feature that it would lose on saving.
    with catch_warnings(action="ignore"), closing(load_workbook(io.BytesIO(content), True, data_only=True)) as book:
        struck = struck_cells(content, _cell)
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                hidden_sheets.append(sheet.title)
            elif table := _sheet_table(sheet, columns):
                mark_cells(table, struck.get(sheet.title, {}), partial(_holds_text, columns))
                tables[sheet.title] = table, hidden_in(sheet)
            elif any(map(any, islice(sheet.values, 100))):
                other_sheets.append(sheet.title)
    if not tables and not hidden_sheets:
        raise no_body(columns)
    warnings = [f"its hidden sheets are left out: {listed(hidden_sheets)}"] if hidden_sheets else []
    if other_sheets:
        warnings.append(f"its sheets without a body column are not read: {listed(other_sheets)}")
    headers = [(number, name) for table, _ in tables.values() for number, name in enumerate(table.header, 1)]
    guarded = {number: name for number, name in headers if gives_groups(name)}
    with failing_closed(bool(guarded)):
        readings = [
            _read_sheet(f"{page_id}/{name}" if len(tables) > 1 else page_id, table, hidden, columns)
            for name, (table, hidden) in tables.items()
        ]
    if any(reading.left_out or reading.unknown_audience for reading in readings):
        guarded |= {number: name for number, name in headers if kind_of(name)}
    if guarded and (unreadable := guarded.keys() & set(_unreadable_columns(content))):
        name = guarded[min(unreadable)]
        raise groups_in_doubt(f"the {name} column has merged cells or unsaved formulas. Give each row its own value")
    return joined(readings, warnings)


def _read_sheet(page_id: str, table: Table, hidden: "Hidden", columns: Columns) -> Reading:
    """A hidden column may give the ids, and say who may see a row. Nothing more of it is read."""
    header = _header(table)
    covered = [name for number, name in enumerate(header, 1) if name and number in hidden.columns]
    id_column = find(header, "id", columns)
    unread = [name for name in covered if name != id_column]
    warnings = [f"its hidden columns are left out: {listed(covered)}"] if covered else []
    visible = [name for name in header if name not in unread]
    if not find(visible, "body", columns):
        return Reading(warnings=warnings)
    records = []
    for (line, _), record in zip(table.rows, _records(table, "row"), strict=True):
        values = {name: cell for name in unread if (cell := record.values.pop(name))}
        if values and (near := maybe_groups(values)):
            raise groups_in_doubt(f"its hidden column {min(near)} may mean groups. Name it groups, or unhide it")
        unpublished = "its row is hidden" if line in hidden.rows else ""
        records.append(record._replace(governed_by=(values,) if values else (), unpublished=unpublished))
    return joined([read_rows(page_id, [RecordTable(records, columns)], hidden_id=id_column in covered)], warnings)


def _known_columns(columns: Columns, cells: list[str]) -> int:
    """How many known column names a row has: none, unless a body column is among them."""
    if sum(bool(cell.strip()) for cell in cells) < 2 or not find(cells, "body", columns):
        return 0
    return sum(bool(find(cells, role, columns)) for role in asdict(columns)) + any(map(is_groups, cells))


def _holds_text(columns: Columns, name: str) -> bool:
    return not (find([name], "id", columns) or find([name], "url", columns) or gives_groups(name) or kind_of(name))


def _is_lone_body(columns: Columns, cells: list[str]) -> bool:
    return len(cells) == 1 and bool(find(cells, "body", columns))


def _header(table: Table) -> list[str]:
    """A column without a name gets one if it holds words."""
    return [
        name or (f"column {at + 1}" if any(re.search(r"[^\W\d]", cells[at]) for _, cells in table.rows) else "")
        for at, name in enumerate(table.header)
    ]


def _records(table: Table, unit: str) -> list[Record]:
    header = _header(table)
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InvalidInput(f"two columns are named {repeated[0]}. Rename one")
    return [
        Record(f"{unit} {line}", {name: cell.strip() for name, cell in zip(header, cells, strict=True) if name})
        for line, cells in table.rows
    ]


def _sheet_table(sheet: Any, columns: Columns) -> Table | None:
    sheet.reset_dimensions()  # Exporters often declare the wrong ones.
    rows = list(_sheet_rows(sheet.values))
    width = max((len(cells) for _, cells in rows), default=0)
    if width * len(rows) > MOST_CELLS:
        raise _too_many_cells()
    # Rows are padded to the widest, or a note beside the table would look like a misplaced separator.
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


class Hidden(NamedTuple):
    """Rows and columns count from 1."""

    rows: set[int]
    columns: set[int]


def hidden_in(sheet: Any) -> Hidden:
    rows = set()
    columns = bytearray(_MOST_COLUMNS + 1)
    row = 0

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row
        if tag.endswith(" row"):
            row = int(float(attributes.get("r", row + 1)))
            if _is_hidden(attributes, "ht"):
                rows.add(row)
        elif tag.endswith(" col") and _is_hidden(attributes, "width"):
            # One element stands for a whole range, such as a collapsed group.
            span = slice(int(attributes["min"]), int(attributes.get("max", attributes["min"])) + 1)
            columns[span] = b"\1" * len(columns[span])

    parser = ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = opened
    with sheet._get_source() as xml:
        parser.ParseFile(xml)
    return Hidden(rows, {number for number, hidden in enumerate(columns) if hidden})


def _is_hidden(attributes: dict[str, str], size: str) -> bool:
    return attributes.get("hidden") in ("1", "true") or float(attributes.get(size, 1)) == 0
