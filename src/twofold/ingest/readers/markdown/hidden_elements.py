"""Finds the HTML elements in markdown that a browser does not show."""

import re
from collections import defaultdict
from functools import cached_property

_ATTRIBUTES = r"""(?=[\s/>])(?:[^<>"']++|"[^"<]*+"|'[^'<]*+'){0,200}+>"""
# A name with a capital and then small letters is a component, whose properties mean what its author likes.
_NAME = r"[a-z][a-z0-9]*+|[A-Z][A-Z0-9]*+"
OPENING_TAG = rf"<(?:{_NAME}){_ATTRIBUTES}"
MAY_BE_HIDDEN = r"<(?i:script|style)|<\w++\s[^<>]{0,2000}?(?i:hidden|none|sr-only|screen-reader)"
_TAG = re.compile(rf"<(?P<closes>/)?(?P<name>[A-Za-z][\w-]*+){_ATTRIBUTES}")
_RAW_TEXT = ("script", "style")
_VOID = ("img", "input", "br", "hr", "meta", "link", "source")
_JSX_STYLE = re.compile(r"""style=\{\{[^{}]{0,500}?display\s*+:\s*+["']none""")
_CONTROLS = re.compile(r"""aria-controls\s*+=\s*+["']?([^"'<>]*+)""")


class HiddenElements:
    def __init__(self, text: str) -> None:
        self._text = text

    def hides(self, tag: str) -> bool:
        """Whether the tag opens a hidden element. As in HTML files, a closed tab or accordion is not hidden."""
        if not re.match(MAY_BE_HIDDEN, tag) or tag.endswith("/>") or not (found := _TAG.match(tag)):
            return False
        if (name := found["name"].lower()) in _RAW_TEXT + _VOID:
            return name in _RAW_TEXT
        from twofold.ingest.readers.html.hiding import is_hidden
        from twofold.ingest.readers.html.tree import parse

        element = parse(f"<div{tag[found.end('name') :]}").find(".//div")
        if element is None or element.get("id", "") in self._openable:
            return False
        return is_hidden(element) or bool(_JSX_STYLE.search(tag))

    def end_of(self, start: int) -> int | None:
        """Where the element that opens here is closed, if it is."""
        return self._ends.get(start)

    @cached_property
    def _openable(self) -> set[str]:
        return {name for names in _CONTROLS.findall(self._text) for name in names.split()}

    @cached_property
    def _ends(self) -> dict[int, int]:
        ends, opened = {}, defaultdict[str, list[int]](list)
        for tag in _TAG.finditer(self._text):
            starts = opened[name := tag["name"].lower()]
            if not tag["closes"] and not tag[0].endswith("/>"):
                starts.append(tag.start())
            while tag["closes"] and starts:
                ends[starts.pop()] = tag.end()
                if name not in _RAW_TEXT:  # Scripts and styles do not nest.
                    break
        return ends
