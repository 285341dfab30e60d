"""Reads delimited text as spreadsheets save it: any common separator, with titles and empty rows around."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from twofold.errors import InvalidInput

Row = tuple[int, list[str]]
# How much a row's cells look like a header, with 0 for not at all.
HeaderScore = Callable[[list[str]], int]
_HEADER_WITHIN = 30
_END = "\0"  # No decoded text holds it.
csv.field_size_limit(max(csv.field_size_limit(), 50_000_000))


class Table(NamedTuple):
    """Each row comes with its line number, and is as wide as the header. `padded` has the lines that were not."""

    header: list[str]
    rows: list[Row]
    padded: list[int]


def read_table(text: str, header_score: HeaderScore) -> Table | None:
    """The separator is the one that gives the best header score."""

    def best_under(separator: str) -> int:
        top = islice(_non_empty(_rows(text, separator)), _HEADER_WITHIN)
        return max((header_score(cells) for _, cells in top), default=0)

    separator = max(",;\t|", key=best_under)
    return table_of(_checked_for_open_quote(_rows(text, separator)), header_score) if best_under(separator) else None


def table_of(rows: Iterable[Row], header_score: HeaderScore) -> Table | None:
    """The header is the top row that is most like one, since a title above it may hold a column's name too."""
    non_empty = _non_empty(rows)
    top = list(islice(non_empty, _HEADER_WITHIN))
    scores = [header_score(cells) for _, cells in top]
    if not any(scores):
        return None
    (_, header), *below = top[scores.index(max(scores)) :]
    table = Table([cell.strip() for cell in header], [], [])
    for line, cells in chain(below, non_empty):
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


def _non_empty(rows: Iterable[Row]) -> Iterator[Row]:
    return ((line, cells) for line, cells in rows if any(cell.strip() for cell in cells))


def _rows(text: str, separator: str) -> Iterator[Row]:
    """A quote that is never closed swallows the rest of the file, and so leaves the end mark in a cell."""
    reader = csv.reader(chain(io.StringIO(text), [_END]), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells != [_END]:
            yield line, cells
        line = reader.line_num + 1


def _checked_for_open_quote(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        if cells and cells[-1].endswith(_END):
            raise InvalidInput(f"line {line} opens a quote that is never closed. The file may be cut short")
        yield line, cells
