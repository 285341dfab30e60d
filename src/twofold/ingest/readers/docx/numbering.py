"""Counts list items as Word does. The converter starts at 1 after every interruption.

An item whose number it would get wrong takes a bookmark with the right one, which `with_starts` finds in the HTML.
"""

import re
from collections import defaultdict

from lxml import etree

from twofold.ingest.readers.docx.styles import Styles, child, first, number, set_value, value
from twofold.ingest.readers.html.tree import Element

_BOOKMARK = "twofold-item-"
_MARKED = re.compile(rf'<li><a id="{_BOOKMARK}(\d+)"></a>')


def with_starts(html: str) -> str:
    return _MARKED.sub(r'</ol><ol start="\1"><li>', html)


class Numbering:
    def __init__(self, roots: list[Element], styles: Styles) -> None:
        self._styles = styles
        self._lists = {value(one, "numId"): one for root in roots for one in root.iterchildren("{*}num")}
        kinds = [one for root in roots for one in root.iterchildren("{*}abstractNum")]
        by_style = {value(one.find("{*}styleLink")): one for one in kinds if one.find("{*}styleLink") is not None}
        self._kinds = {
            value(one, "abstractNumId"): by_style.get(value(one.find("{*}numStyleLink")), one) for one in kinds
        }

    def mark(self, root: Element, headings: set[Element]) -> None:
        # The last number at each level: as Word counts for each kind of list, and as the converter does.
        counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)
        converted: dict[int, int] = {}
        started: set[tuple[str, int]] = set()
        for paragraph in list(root.iter("{*}p")):
            holders = self._styles.of(paragraph)
            name = value(first(holders, "{*}pPr/{*}numPr/{*}numId"))
            depth = number(first(holders, "{*}pPr/{*}numPr/{*}ilvl"), 0)
            level = self._level(name, depth)
            has_text = any(text.text for text in paragraph.iter("{*}t"))
            if level is None or (not has_text and first([paragraph], "{*}pPr/{*}rPr/{*}del") is not None):
                converted = {} if has_text else converted
                continue
            count = counts[self._kinds[value(self._lists[name].find("{*}abstractNumId"))]]
            start = number(level.find("{*}start"), 1)
            restart = None if (name, depth) in started else first(self._overrides(name, depth), "{*}startOverride")
            started.add((name, depth))
            _advance(count, depth, number(restart, count.get(depth, start - 1) + 1))
            if paragraph in headings:
                converted = {}
            elif has_text:
                is_bullet = value(level.find("{*}numFmt")) == "bullet"
                _list_item(paragraph, name, depth)
                if not is_bullet and count[depth] != converted.get(depth, 0) + 1:
                    word = f"{{{etree.QName(paragraph).namespace}}}"
                    bookmark = paragraph.makeelement(
                        f"{word}bookmarkStart", {f"{word}name": f"{_BOOKMARK}{count[depth]}"}
                    )
                    paragraph.insert(1, bookmark)
                _advance(converted, depth, 0 if is_bullet else count[depth])

    def _overrides(self, name: str, depth: int) -> list[Element]:
        return [one for one in self._lists[name].iterchildren("{*}lvlOverride") if value(one, "ilvl") == str(depth)]

    def _level(self, name: str, depth: int) -> Element | None:
        kind = self._kinds.get(value(self._lists[name].find("{*}abstractNumId"))) if name in self._lists else None
        levels = () if kind is None else kind.iterchildren("{*}lvl")
        return next((level for level in levels if value(level, "ilvl") == str(depth)), None)


def _advance(count: dict[int, int], depth: int, to: int) -> None:
    """Set the number of one level. The deeper levels start again."""
    for deeper in [level for level in count if level > depth]:
        del count[deeper]
    count[depth] = to


def _list_item(paragraph: Element, name: str, depth: int) -> None:
    """The converter does not see numbering that a style inherits."""
    numbering = child(child(paragraph, "pPr"), "numPr")
    set_value(numbering, "numId", name)
    set_value(numbering, "ilvl", str(depth))
