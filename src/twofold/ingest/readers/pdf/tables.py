"""Finds the ruled tables of a page, and reads their rows."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise

from pdfplumber.page import Page
from pdfplumber.table import Table, merge_edges

from twofold.ingest.readers.pdf.characters import Box, turns_of, upright
from twofold.ingest.readers.pdf.columns import is_prose
from twofold.ingest.readers.pdf.words import Words, text_of, word_lines

_SIDES = ("x0", "top", "x1", "bottom")
_TALLEST_HEADER = 45
# Its width, and its lines.
_Cell = tuple[float, list[Words]]


def tables_of(page: Page, chars: list[Box]) -> list[Table]:
    edges = merge_edges([edge for edge in page.edges if edge["orientation"]], 3, 3, 3, 3)
    rules, dividers = ([edge for edge in edges if edge["orientation"] == way] for way in "hv")
    # A rule may be drawn as a thin rectangle, whose ends divide nothing.
    tall = [divider for divider in dividers if divider["height"] > 3]
    missing = [*_missing_sides(rules, dividers), *_missing_dividers(rules, tall, chars)]
    found = page.find_tables({"explicit_vertical_lines": missing})
    return [table for table in found if len(table.rows) > 1 and len(table.columns) > 1]


def is_within(char: Box, box: tuple[float, float, float, float]) -> bool:
    across, down = (char["x0"] + char["x1"]) / 2, (char["top"] + char["bottom"]) / 2
    return bool(box[0] <= across < box[2] and box[1] <= down < box[3])


def rows_of(table: Table, chars: list[Box], is_rtl: bool) -> tuple[tuple[str, ...], ...]:
    """The table is read the way up that most of its text stands."""
    turns = Counter(map(turns_of, chars)).most_common(1)[0][0]
    cells = {}
    for row in table.rows:
        bounds = row.bbox
        in_row = [char for char in chars if is_within(char, bounds)]
        for cell in filter(None, row.cells):
            box = upright(dict(zip(_SIDES, cell, strict=True)), turns)
            cells[box["top"], box["x0"]] = box["x1"] - box["x0"], _lines([c for c in in_row if is_within(c, cell)])
    lefts = sorted({left for _, left in cells}, reverse=is_rtl)
    bands = [[cells.get((top, left), (0, [])) for left in lefts] for top in sorted({top for top, _ in cells})]
    rows = []
    for number, band in enumerate(bands):
        # In a table that is ruled between all its rows, the lines of a cell are no rows.
        cut = _cut(band) if number else []
        rows += cut if len(cut) >= len(bands) else [[lines for _, lines in band]]
    texts = (tuple("\n".join(text_of(line, is_rtl) for line in cell) for cell in row) for row in rows)
    return tuple(filter(any, texts))


def _lines(chars: list[Box]) -> list[Words]:
    turned = groupby(sorted(chars, key=turns_of), turns_of)
    return [line for turns, run in turned for line in word_lines(run, turns, as_drawn=False)]


def _cut(band: list[_Cell]) -> list[list[list[Words]]]:
    """Cuts the text between two rules into rows. One starts where the first cell and most others start anew."""
    fresh = [
        {round(line[0]["bottom"]) for above, line in pairwise(lines) if not _is_wrapped(above, line, width)}
        for width, lines in band
    ]
    starts = [
        level - 3
        for level in sorted(fresh[0])
        if sum(not levels.isdisjoint(range(level - 2, level + 3)) for levels in fresh) >= max(2, len(band) / 2)
    ]
    rows: list[list[list[Words]]] = [[[] for _ in band] for _ in range(len(starts) + 1)]
    for column, (_, lines) in enumerate(band):
        for line in lines:
            rows[bisect(starts, line[0]["bottom"])][column].append(line)
    return rows


def _is_wrapped(above: Words, line: Words, width: float) -> bool:
    """Whether a phrase goes on in `line`, for lack of room above."""
    is_full = above[-1]["x1"] - above[0]["x0"] + line[0]["width"] + line[0]["height"] > width
    goes_on = len(above) > 1 and line[0]["text"][:1].isalpha() and not line[0]["text"][0].isupper()
    return bool(is_full and (goes_on or above[-1]["text"].endswith(("-", ","))))


def _missing_sides(rules: list[Box], dividers: list[Box]) -> Iterator[Box]:
    """Many tables are ruled between their columns and not at their sides, which would lose the outer columns."""
    for divider in dividers:
        top, bottom, across = divider["top"], divider["bottom"], divider["x0"]
        crossed = [
            rule for rule in rules if top - 3 < rule["top"] < bottom + 3 and rule["x0"] + 9 < across < rule["x1"] - 9
        ]
        if len(crossed) > 1:
            for side in (max(rule["x0"] for rule in crossed), min(rule["x1"] for rule in crossed)):
                yield divider | {"x0": side, "x1": side, "object_type": "line"}


def _missing_dividers(rules: list[Box], dividers: list[Box], chars: list[Box]) -> Iterator[Box]:
    """Books rule a table only across, often just at its header and its foot. Blank strips then part its columns."""
    alike = defaultdict(list)
    for rule in sorted(rules, key=lambda rule: rule["top"]):
        alike[round(rule["x0"] / 3), round(rule["x1"] / 3)].append(rule)
    for stack in (stack for stack in alike.values() if len(stack) > 2):
        left, right, levels = stack[0]["x0"], stack[0]["x1"], [rule["top"] for rule in stack]
        between: list[list[Box]] = [[] for _ in levels[1:]]
        for char in chars:
            if is_within(char, (left, levels[0], right, levels[-1])):
                between[bisect(levels, (char["top"] + char["bottom"]) / 2) - 1].append(char)
        for divider in dividers:
            if left - 3 < divider["x0"] < right + 3:
                for at in range(
                    max(bisect(levels, divider["top"] + 3) - 1, 0), bisect(levels[:-1], divider["bottom"] - 3)
                ):
                    between[at] = []
        bands = [word_lines(held, 0, as_drawn=False) for held in between]
        parted = [bool(_strips(band)) for band in bands]
        for has_columns, run in groupby(range(len(bands)), parted.__getitem__):
            first, *others = run
            if has_columns and others and levels[first + 1] - levels[first] < _TALLEST_HEADER:
                cuts = _column_cuts(bands[first], [line for at in others for line in bands[at]])
                top, bottom = levels[first], levels[others[-1] + 1]
                edge = {"top": top, "bottom": bottom, "height": bottom - top, "object_type": "line"}
                yield from (edge | {"x0": across, "x1": across} for across in ([left, *cuts, right] if cuts else ()))


def _column_cuts(header: list[Words], body: list[Words]) -> list[float]:
    """Each column but the first must have a name in the header, and they may not all be prose."""
    cuts = _strips(header + body)
    named = {0, *(bisect(cuts, word["x0"]) for line in header for word in line)}
    if len(body) < 2 or len(named) <= len(cuts):
        return []
    columns = ([[word for word in line if bisect(cuts, word["x0"]) == column] for line in body] for column in named)
    return [] if all(is_prose(list(filter(None, column))) for column in columns) else cuts


def _strips(lines: list[Words]) -> list[float]:
    """The right edges of the strips in which no line has text."""
    words = sorted((word for line in lines for word in line), key=lambda word: word["x0"])
    ends = accumulate((word["x1"] for word in words), max)
    return [
        word["x0"] - 1 for end, word in zip(ends, words[1:], strict=False) if word["x0"] - end > word["height"] * 0.8
    ]
