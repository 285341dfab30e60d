"""Takes the line numbers out of highlighted code, and makes one <pre> of code that is laid out as a table."""

import re
from itertools import islice, pairwise

from twofold.ingest.readers.html.tree import Element, class_words, empty, text_of

_GUTTER = re.compile(r"\b(?:ln[tr]?|lnum|line ?(?:nos?|nums?|numbers?|nr)|gutter|blob num|select none)\b")
_UNSELECTABLE = re.compile(r"user-select\s*:\s*none")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_CODE_CELL = re.compile(r"\b(?:code|blob|source)\b")


def drop_line_numbers(root: Element) -> None:
    for table in list(root.iter("table")):
        if cells := _code_cells(table):
            _make_pre(table, cells)
    for code in list(root.iter("pre")):
        beside = (*islice(code.itersiblings(preceding=True), 1), *islice(code.itersiblings(), 1))
        for element in [*code.iterdescendants("span", "a", "div", "code"), *beside]:
            if _is_gutter(element):
                empty(element)
    for element in list(root.iter("span")):  # Some listings have no <pre>.
        if element.get("class") in ("lineno", "linenos") and _is_gutter(element):
            empty(element)


def _is_gutter(element: Element) -> bool:
    is_marked = _GUTTER.search(class_words(element)) or _UNSELECTABLE.search(element.get("style", ""))
    if not is_marked or not _NUMBERS.fullmatch(text_of(element)):
        return False
    # The same names are given to a whole block or line that has numbers, and its code may be a number too.
    if element.tag in ("pre", "code") or element.find(".//code") is not None:
        return element.tag == "code" and element.getnext() is not None
    return element.find(".//pre") is None


def _code_cells(table: Element) -> list[Element]:
    """The second cell of each row, if the first holds only line numbers."""
    cells: list[Element] = []
    for row in table.iter("tr"):
        if not cells and _is_title(row):
            continue
        if [cell.tag for cell in row] != ["td", "td"] or not _NUMBERS.fullmatch(text_of(row[0])):
            return []
        gutter, code = row
        is_marked = any(_GUTTER.search(class_words(one)) or "data-line-number" in one.attrib for one in gutter.iter())
        has_code = _CODE_CELL.search(class_words(code)) or next(code.iter("pre", "code"), None) is not None
        is_column = code.find(".//pre") is not None and _counts_up(gutter)
        if not (is_marked and has_code) and not is_column:
            return []
        cells.append(code)
    return cells


def _is_title(row: Element) -> bool:
    return [cell.tag for cell in row] == ["th"]


def _counts_up(gutter: Element) -> bool:
    numbers = [int(number) for text in gutter.itertext() for number in re.findall(r"\d{1,9}", str(text))]
    is_listing = len(numbers) > 1 or (len(numbers) == 1 and gutter.find(".//pre") is not None)
    return is_listing and all(after == before + 1 for before, after in pairwise(numbers))


def _make_pre(table: Element, cells: list[Element]) -> None:
    lines = [
        next((pre for pre in islice(cell.iter("pre"), 1) if text_of(pre) == text_of(cell)), cell) for cell in cells
    ]
    for title in [row[0] for row in table.iter("tr") if _is_title(row)]:
        title.tag = "p"
        table.addprevious(title)
    names = " ".join(one.get("class", "") for one in (table, *islice(lines[0].iter("pre", "code"), 2)))
    empty(table)
    table.tag = "pre"
    table.set("class", names)
    for line in lines:
        line.tag, line.tail = "div", None
        line.attrib.clear()
        table.append(line)
