"""Reads delimited text as spreadsheets save it: any common separator, with titles and empty rows around."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from twofold.errors import InvalidInput

Row = tuple[int, list[str]]
_HEADER_WITHIN = 30
csv.field_size_limit(max(csv.field_size_limit(), 50_000_000))


class Table(NamedTuple):
    """Each row comes with its line number, and is as wide as the header. `padded` has the lines that were not."""

    header: list[str]
    rows: list[Row]
    padded: list[int]


def read_table(text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The separator is the one under which a header shows."""
    tables = (table_of(_rows(text, separator), is_header) for separator in ",;\t|")
    return next(filter(None, tables), None)


def table_of(rows: Iterable[Row], is_header: Callable[[list[str]], bool]) -> Table | None:
    filled = ((line, cells) for line, cells in rows if any(cell.strip() for cell in cells))
    header = next((cells for _, cells in islice(filled, _HEADER_WITHIN) if is_header(cells)), None)
    if header is None:
        return None
    table = Table([cell.strip() for cell in header], [], [])
    for line, cells in filled:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise InvalidInput(f"line {line} has more cells than the header. Put quotes around text with a separator")
        if len(cells) < len(header):
            table.padded.append(line)
        if cells != header:
            table.rows.append((line, (cells + [""] * len(header))[: len(header)]))
    return table


def column_named(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The column with the first of the names that is there, whatever its case and spacing."""
    keys = [_key(cell) for cell in header]
    return next((keys.index(key) for key in map(_key, names) if key in keys), None)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        # A quote that is never closed swallows the rest of the file into one cell.
        if cells and cells[-1].count("\n") > 1 and text.endswith(cells[-1][-200:]) and text.count('"') % 2:
            raise InvalidInput(f"line {line} opens a quote that is never closed")
        yield line, cells
        line = reader.line_num + 1
