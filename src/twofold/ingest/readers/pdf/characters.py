"""Mends the characters of a page: those that are printed twice, drawn as a rule, or turned."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pdfplumber.page import Page

# A character, a word or a rectangle as pdfplumber gives it, with `x0`, `x1`, `top` and `bottom`.
Box = dict[str, Any]
# The gap between two words grows with the font, and TeX writes no space characters.
TOUCHING = 0.15
_WIDEST_UNDERSCORE = 10


def characters_of(page: Page) -> list[Box]:
    return list(_printed_once(_with_drawn_underscores(page)))


def turns_of(char: Box) -> int:
    """By how many quarters it is turned, anticlockwise."""
    a, b, _, d = char["matrix"][:4]
    turns = (1 if b > 0 else 3) if abs(b) > 2 * abs(a) else 2 if a < 0 and d < 0 else 0
    return (turns + 2) % 4 if char["adv"] < 0 else turns


def upright(box: Box, turns: int) -> Box:
    """The box as it stands once the sheet is turned back, about its corner."""
    for _ in range(turns):
        box = box | {"x0": -box["bottom"], "x1": -box["top"], "top": box["x0"], "bottom": box["x1"]}
    return box | {"size": box["bottom"] - box["top"], "upright": True} if turns else box


def _printed_once(chars: list[Box]) -> Iterator[Box]:
    """Bold type and shadows are faked by printing twice. pdfplumber's `dedupe_chars` takes quadratic time."""
    seen: defaultdict[tuple[str, int, float, float], list[Box]] = defaultdict(list)
    for char in chars:
        x, y, sides = char["x0"], char["top"], (char["width"], char["height"])
        near = min(max(sides) / 10, min(sides) / 3)
        if near > 0:
            text, step = char["text"], round(max(sides)) + 1
            others = seen.get((text, step, x // step, y // step), ())
            if any(abs(other["x0"] - x) < near and abs(other["top"] - y) < near for other in others):
                continue
            for across in {(x - near) // step, (x + near) // step}:
                for down in {(y - near) // step, (y + near) // step}:
                    seen[text, step, across, down].append(char)
        yield char


def _with_drawn_underscores(page: Page) -> list[Box]:
    """TeX draws an underscore as a short rule on the baseline, which would split `max_size` into two words."""
    rules = defaultdict(list)
    for rule in (*page.lines, *page.rects):
        if rule["height"] < 1 and 1 < rule["width"] < _WIDEST_UNDERSCORE:
            rules[round(rule["y0"])].append(rule)

    def beside(char: Box, side: str, facing: str) -> Iterator[Box]:
        baseline, size = char["matrix"][5], char["size"]
        for level in (round(baseline), round(baseline) + 1):
            for rule in rules.get(level, ()):
                if -0.1 < rule["y0"] - baseline < 0.7 and abs(rule[facing] - char[side]) < size * TOUCHING:
                    rules[level].remove(rule)
                    underscore = char | {"text": "_", "x0": rule["x0"], "x1": rule["x1"], "width": rule["width"]}
                    yield underscore
                    yield from beside(underscore, side, facing)
                    return

    if not rules:
        return page.chars
    return [one for char in page.chars for one in (*[*beside(char, "x0", "x1")][::-1], char, *beside(char, "x1", "x0"))]
