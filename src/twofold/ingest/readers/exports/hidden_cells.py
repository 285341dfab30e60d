"""Finds the hidden rows and columns of a worksheet, which openpyxl does not tell while it streams one."""

from typing import Any, NamedTuple
from xml.parsers.expat import ParserCreate

_MOST_COLUMNS = 16_384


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
